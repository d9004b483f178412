//! The HTTP API below `/api/v1`. Handlers check roles, and leave the rest to the modules that they call.

mod admin;
mod benchmarks;
mod binaries;
mod caches;
mod description;
mod fleet;
mod notify;
mod picks;
mod quarantine;
mod releases;
mod results;
mod runs;
mod source;
mod split;
mod worker;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use utoipa_axum::router::OpenApiRouter;
use weft_protocol::ErrorBody;

use crate::http::App;
use crate::http::body;
use crate::platform::error::Error;
use crate::platform::text;

const PREFIX: &str = "/api/v1";
/// Routes that take more say so themselves.
const MAX_BODY: usize = 4 << 20;
const MAX_REJECTION: usize = 64 << 10;

pub(super) fn routes(forge: OpenApiRouter<App>) -> Router<App> {
    let (router, description) = OpenApiRouter::with_openapi(description::start())
        .merge(admin::routes())
        .merge(notify::routes())
        .merge(fleet::routes())
        .merge(results::routes())
        .merge(binaries::routes())
        .merge(split::routes())
        .merge(quarantine::routes())
        .merge(benchmarks::routes())
        .merge(forge)
        .merge(runs::routes())
        .merge(source::routes())
        .merge(caches::routes())
        .merge(picks::routes())
        .merge(releases::routes())
        .merge(worker::routes())
        .split_for_parts();
    let description =
        Bytes::from(serde_json::json!(description::complete(description)).to_string());
    let router = router
        .route(
            "/openapi.json",
            get(|| async { ([(CONTENT_TYPE, "application/json")], description) }),
        )
        .fallback(|| async {
            Error::NotFound(format!("there is no such route; see {PREFIX}/openapi.json"))
        })
        .layer(body::limit(MAX_BODY))
        .layer(middleware::map_response(explain_rejection));
    Router::new().nest(PREFIX, router)
}

/// Gives the refusals of axum's own extractors the body that all others have.
async fn explain_rejection(response: Response) -> Response {
    let is_json = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind == "application/json");
    if !response.status().is_client_error() || is_json {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let text = axum::body::to_bytes(body, MAX_REJECTION)
        .await
        .unwrap_or_default();
    let error = if text.is_empty() {
        head.status.to_string()
    } else {
        text::clip(&String::from_utf8_lossy(&text), 1000)
    };
    head.headers.remove(CONTENT_TYPE);
    head.headers.remove(axum::http::header::CONTENT_LENGTH);
    (head, Json(ErrorBody { error })).into_response()
}
