//! Carries octocrab's requests through reqwest, which honours `HTTPS_PROXY` and never sends a failed write again.

use std::time::Duration;

use http::header::{ACCEPT, HeaderName, HeaderValue};
use http::{HeaderMap, Method, Request, Response, Uri};
use octocrab::service::middleware::base_uri::BaseUriLayer;
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Later versions leave out a pull request's merge commit.
const API_VERSION: &str = "2022-11-28";

/// A client of `base`. It signs only requests that name no host.
pub(super) fn connect(base: &str, auth: AuthState) -> anyhow::Result<Octocrab> {
    let base: Uri = base.parse()?;
    let http = http_client(&base)?;
    let send = tower::service_fn(move |request: Request<OctoBody>| {
        let http = http.clone();
        let is_read = request.method() == Method::GET;
        // A wrapped body cannot be sent twice, so the caller sees the redirect of a write.
        let request = request.map(|body| {
            if is_read {
                reqwest::Body::default()
            } else {
                reqwest::Body::wrap(body)
            }
        });
        async move {
            http.execute(request.try_into()?)
                .await
                .map(Response::<reqwest::Body>::from)
        }
    });
    let builder = OctocrabBuilder::new_empty()
        .with_service(send)
        .with_layer(&BaseUriLayer::new(base));
    Ok(builder.with_auth(auth).build()?)
}

fn http_client(base: &Uri) -> reqwest::Result<reqwest::Client> {
    let headers = [
        (ACCEPT, "application/json"),
        (HeaderName::from_static("x-github-api-version"), API_VERSION),
    ];
    let mut http = reqwest::Client::builder()
        .user_agent(concat!("weft/", env!("CARGO_PKG_VERSION")))
        .default_headers(HeaderMap::from_iter(
            headers.map(|(name, value)| (name, HeaderValue::from_static(value))),
        ))
        .connect_timeout(CONNECT_TIMEOUT);
    if matches!(base.host(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        // A proxy would take this machine's name for its own.
        http = http.no_proxy();
        if base.scheme_str() == Some("http") {
            http = http.tls_certs_only([]);
        }
    }
    http.build()
}
