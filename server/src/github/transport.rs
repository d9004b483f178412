//! Carries octocrab's requests through reqwest, which honours `HTTPS_PROXY` and never sends a failed write again.

use http::header::{ACCEPT, HeaderName, HeaderValue};
use http::{HeaderMap, Method, Request, Response, Uri};
use octocrab::service::middleware::base_uri::BaseUriLayer;
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};
use weft_protocol::client_builder;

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
    client_builder(base.scheme_str().unwrap_or_default(), base.host())
        .default_headers(HeaderMap::from_iter(
            headers.map(|(name, value)| (name, HeaderValue::from_static(value))),
        ))
        .build()
}
