//! The HTTP API below `/api/v1`. Handlers check roles, and leave the rest to the modules that they call.

mod admin;
mod fleet;
mod runs;
mod worker;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Info, OpenApi, Ref, ResponseBuilder, Server};
use utoipa_axum::router::OpenApiRouter;
use weft_protocol::ErrorBody;

pub(crate) use self::runs::require_attempt;
use crate::app::App;
use crate::error::Error;

const PREFIX: &str = "/api/v1";
/// Routes that take more say so themselves.
const MAX_BODY: usize = 4 << 20;
const MAX_REJECTION: usize = 64 << 10;

#[derive(utoipa::OpenApi)]
#[openapi(components(schemas(ErrorBody, weft_protocol::RunStatus)))]
struct Shared;

pub(crate) fn routes() -> Router<App> {
    let (router, description) = OpenApiRouter::with_openapi(<Shared as utoipa::OpenApi>::openapi())
        .merge(admin::routes())
        .merge(fleet::routes())
        .merge(crate::results::routes())
        .merge(crate::github::api_routes())
        .merge(runs::routes())
        .merge(crate::source::routes())
        .merge(crate::picks::routes())
        .merge(crate::releases::routes())
        .merge(worker::routes())
        .split_for_parts();
    let description = Bytes::from(serde_json::json!(complete(description)).to_string());
    let router = router
        .route("/openapi.json", get(|| async { ([(CONTENT_TYPE, "application/json")], description) }))
        .fallback(|| async { Error::NotFound(format!("there is no such route; see {PREFIX}/openapi.json")) })
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .layer(middleware::map_response(explain_rejection));
    Router::new().nest(PREFIX, router)
}

/// Adds what every route has in common.
fn complete(mut api: OpenApi) -> OpenApi {
    api.info = Info::new("Weft", env!("CARGO_PKG_VERSION"));
    api.servers = Some(vec![Server::new(PREFIX)]);
    api.security = Some(vec![SecurityRequirement::new("token", Vec::<String>::new())]);
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", token);
    let refusal = ResponseBuilder::new()
        .description("A refusal, with its cause")
        .content("application/json", Content::new(Some(Ref::from_schema_name("ErrorBody"))))
        .build();
    for item in api.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".to_owned(), refusal.clone().into());
        }
    }
    api
}

/// Gives the refusals of axum's own extractors the body that all others have.
async fn explain_rejection(response: Response) -> Response {
    let is_json = response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    if !response.status().is_client_error() || is_json {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let text = axum::body::to_bytes(body, MAX_REJECTION).await.unwrap_or_default();
    let error = match head.status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            "the request is too large; the manual's page of limits has the sizes".to_owned()
        }
        status if text.is_empty() => status.to_string(),
        _ => crate::text::clip(&String::from_utf8_lossy(&text), 1000),
    };
    if head.status == StatusCode::UNPROCESSABLE_ENTITY {
        head.status = StatusCode::BAD_REQUEST;
    }
    head.headers.remove(CONTENT_TYPE);
    head.headers.remove(axum::http::header::CONTENT_LENGTH);
    (head, Json(ErrorBody { error })).into_response()
}
