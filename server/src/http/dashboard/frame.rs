//! What surrounds every handler: it learns who is asking, turns failures into pages, and sets the security headers.

use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};
use weft_protocol::ErrorBody;
use weft_web::{Context, links, pages};

use super::Visitor;
use crate::http::App;

/// It ends with the places that forms may be sent to.
pub(crate) const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; frame-ancestors 'none'; form-action 'self'";
const MAX_ERROR: usize = 64 * 1024;

pub(super) async fn around(State(app): State<App>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let mut visitor = Visitor::anonymous(&app, &parts);
    let can_sign_in = parts.method == Method::GET && !visitor.has_bearer;
    let response = match visitor.identify(&app, &parts).await {
        Ok(()) => {
            parts.extensions.insert(visitor.clone());
            next.run(Request::from_parts(parts, body)).await
        }
        Err(error) => error.into_response(),
    };
    let is_page = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    let mut response = match response.status() {
        StatusCode::UNAUTHORIZED if can_sign_in => {
            Redirect::to(&links::sign_in(&visitor.context.address)).into_response()
        }
        status if status.as_u16() >= 400 && !is_page => {
            error_page(&visitor.context, response).await
        }
        _ => response,
    };
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in headers {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Turns an error response into a page. A handler's error is JSON, and the rejection of a path or a
/// query is plain text.
async fn error_page(context: &Context, response: Response) -> Response {
    let status = response.status();
    let body = axum::body::to_bytes(response.into_body(), MAX_ERROR)
        .await
        .unwrap_or_default();
    let message = match serde_json::from_slice::<ErrorBody>(&body) {
        Ok(body) => body.error,
        Err(_) if body.is_empty() => status.canonical_reason().unwrap_or_default().to_lowercase(),
        Err(_) => String::from_utf8_lossy(&body).into_owned(),
    };
    (
        status,
        Html(pages::error::page(context, status.as_u16(), &message).render(context)),
    )
        .into_response()
}
