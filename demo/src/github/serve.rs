//! Sorts requests among the API, git and the pages.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use serde_json::Value;

use super::model::{Caller, World};
use super::{Site, TOKEN, api, keys, smart_http, web};

pub(super) struct Request {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub query: BTreeMap<String, String>,
    pub body: Bytes,
}

impl Request {
    pub(super) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    }

    pub(super) fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    /// The body, whether it is JSON or a form.
    pub(super) fn fields(&self) -> Value {
        if self.header("content-type").contains("form") {
            let fields: Vec<(String, String)> =
                serde_urlencoded::from_bytes(&self.body).unwrap_or_default();
            return fields.into_iter().collect();
        }
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

impl World {
    pub(super) fn caller(&self, token: &str) -> Option<Caller> {
        match token {
            "" => Some(Caller::Anonymous),
            TOKEN => Some(Caller::PersonalToken),
            _ if self.tokens.contains_key(token) => self.tokens.get(token).cloned(),
            _ => (self.app.is_some() && keys::jwt_issuer(token) == Some(self.app_id()))
                .then_some(Caller::App),
        }
    }

    pub(super) fn can_see(&self, caller: &Caller, repo: usize) -> bool {
        let repo = &self.repos[repo];
        match caller {
            Caller::Anonymous => !repo.private,
            Caller::App => false,
            Caller::Installation(id) => {
                repo.installation() == Some(*id) || (!repo.private && !repo.installed)
            }
            Caller::PersonalToken | Caller::Person(_) => {
                !repo.private || repo.granted(caller.login()) != "none"
            }
        }
    }
}

pub(super) fn router(site: Arc<Site>) -> Router {
    Router::new()
        .fallback(serve)
        .layer(DefaultBodyLimit::max(1 << 30))
        .with_state(site)
}

pub(super) fn bad_gateway() -> Response {
    (
        StatusCode::BAD_GATEWAY,
        Html("<html><body><h1>502 Bad Gateway</h1></body></html>"),
    )
        .into_response()
}

async fn serve(
    State(site): State<Arc<Site>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let query = serde_urlencoded::from_str(uri.query().unwrap_or_default()).unwrap_or_default();
    let request = Request {
        method,
        uri,
        headers,
        query,
        body,
    };
    match request.uri.path().split_once(".git/") {
        Some((name, path)) => {
            smart_http::serve(&site, &request, name.trim_start_matches('/'), path).await
        }
        None => answer(&site, &request).await,
    }
}

async fn answer(site: &Arc<Site>, request: &Request) -> Response {
    if request.uri.path().ends_with("/issues") && site.world().faults.hang_issue_lists {
        return std::future::pending().await;
    }
    let (response, opened, due) = {
        let mut world = site.world();
        let deliveries = world.deliveries.len();
        let counts: Vec<_> = world.repos.iter().map(|repo| repo.pulls.len()).collect();
        let response =
            web::page(&mut world, request).unwrap_or_else(|| api::answer(&mut world, request));
        let grown = world
            .repos
            .iter()
            .zip(counts)
            .position(|(repo, before)| repo.pulls.len() > before);
        let due = if world.deliveries.len() > deliveries {
            world.take_due()
        } else {
            Vec::new()
        };
        (
            response,
            grown.map(|repo| (repo, world.repos[repo].pulls.len() as i64)),
            due,
        )
    };
    if let Some((repo, number)) = opened
        && let Err(error) = site.publish_unless_delayed(repo, number).await
    {
        tracing::warn!("the stand-in cannot publish a pull request's refs: {error:#}");
    }
    // The reply does not wait for the webhooks that its request caused.
    let site = Arc::clone(site);
    tokio::spawn(async move { site.deliver(due).await });
    response
}
