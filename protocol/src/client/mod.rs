//! The HTTP client. It makes single requests; callers decide what to repeat.

mod benchmarks;
mod caches;
mod notify;
mod picks;
mod quarantine;
mod results;
mod source;
mod split;
mod user;
mod worker;

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use url::Url;
use utoipa::ToSchema;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Starts an HTTP client for one host. It honours `HTTPS_PROXY` and its like, unless the host is this machine.
pub fn client_builder(scheme: &str, host: Option<&str>) -> reqwest::ClientBuilder {
    let mut http = reqwest::Client::builder()
        .user_agent(concat!("weft/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT);
    if matches!(host, Some("localhost" | "127.0.0.1" | "[::1]")) {
        // A proxy would connect to its own machine instead.
        http = http.no_proxy();
        if scheme == "http" {
            // Reading the system's certificates is slow, and a bare container has none.
            http = http.tls_certs_only([]);
        }
    }
    http
}

/// The body of every refusal.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ErrorBody {
    pub error: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{0:?} is not a server's address; write it like https://weft.example.com")]
    Address(String),
    #[error("no answer from the Weft server")]
    Unreachable(#[from] reqwest::Error),
    #[error("{message}")]
    Refused { status: StatusCode, message: String },
}

impl ClientError {
    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Address(_) => false,
            Self::Unreachable(error) => !error.is_builder(),
            Self::Refused { status, .. } => {
                status.is_server_error()
                    || matches!(
                        *status,
                        StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS
                    )
            }
        }
    }

    /// Whether the server has ended the attempt that the request was about.
    pub fn is_gone(&self) -> bool {
        self.status() == Some(StatusCode::GONE)
    }
}

#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    server: Url,
    token: SecretString,
    /// See [`Self::for_change`].
    is_for_change: bool,
}

impl Client {
    pub fn new(server: &str, token: SecretString) -> Result<Self, ClientError> {
        let url = Url::parse(server.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let server = url.ok_or_else(|| ClientError::Address(server.to_owned()))?;
        let mut http = client_builder(server.scheme(), server.host_str())
            .redirect(reqwest::redirect::Policy::none());
        if server.scheme() == "http" {
            // No redirect can lead to HTTPS, so this needs no certificates on any host.
            http = http.tls_certs_only([]);
        }
        Ok(Self {
            http: http.build()?,
            server,
            token: token.expose_secret().trim().into(),
            is_for_change: false,
        })
    }

    pub fn server(&self) -> &Url {
        &self.server
    }

    /// A request to `/api/v1/PATH`. Each element of `path` is one segment, whatever it holds.
    pub(crate) fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.request_as(self.token.expose_secret(), method, path)
    }

    pub(crate) fn request_as(&self, token: &str, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.server.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["api", "v1"]).extend(path);
        }
        let request = self.http.request(method, url).bearer_auth(token);
        match self.is_for_change {
            true => request.header(crate::worker::CHANGE_HEADER, "true"),
            false => request,
        }
    }

    /// A request to `/api/v1/repos/OWNER/NAME/PATH`.
    pub(crate) fn repo_request(
        &self,
        method: Method,
        repo: &crate::RepoName,
        path: &[&str],
    ) -> RequestBuilder {
        let path: Vec<_> = ["repos"]
            .into_iter()
            .chain(repo.as_str().split('/'))
            .chain(path.iter().copied())
            .collect();
        self.request(method, &path)
    }
}

/// Sends a request, and turns a refusal into an error.
pub(crate) async fn send(request: RequestBuilder) -> Result<Response, ClientError> {
    let response = request.send().await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let message = match response.json::<ErrorBody>().await {
        Ok(body) => body.error,
        Err(_) => format!("the server answered {status}; check that WEFT_URL names a Weft server"),
    };
    Err(ClientError::Refused { status, message })
}

pub(crate) async fn json<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, ClientError> {
    Ok(send(request).await?.json().await?)
}
