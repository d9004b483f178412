//! What surrounds every handler: it learns who is asking, turns failures into pages, and sets the security headers.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use weft_web::links;

use super::{Visitor, failure};
use crate::http::App;

/// It ends with the places that forms may be sent to.
pub(crate) const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; frame-ancestors 'none'; form-action 'self'";

/// `pages` are the dashboard's routes without this frame, for showing a refused form's page again.
pub(super) async fn around(
    State((app, pages)): State<(App, Router)>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let mut visitor = Visitor::anonymous(&app, &parts);
    let is_read = parts.method == Method::GET;
    let can_sign_in = is_read && !visitor.has_bearer;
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
            failure::show(pages, visitor, is_read, response).await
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
