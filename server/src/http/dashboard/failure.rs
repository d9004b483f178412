//! Turns a failure into a page: a refused form's own page again, or else an error page.

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use tower::ServiceExt;
use weft_protocol::ErrorBody;
use weft_web::{RefusedForm, pages};

use super::{Visitor, form, session};
use crate::platform::text;

const MAX_ERROR: usize = 64 * 1024;
/// The most characters of an address that a message repeats.
const MAX_QUOTED: usize = 100;

/// `is_read` says that the request was a GET, so that a link can repeat it.
pub(super) async fn show(
    pages: Router,
    visitor: Visitor,
    is_read: bool,
    failure: Response,
) -> Response {
    let status = failure.status();
    let context = &visitor.context;
    let body = axum::body::to_bytes(failure.into_body(), MAX_ERROR)
        .await
        .unwrap_or_default();
    let cause = match serde_json::from_slice::<ErrorBody>(&body) {
        Ok(body) => body.error,
        Err(_) => explain_rejection(status, &context.address, &String::from_utf8_lossy(&body)),
    };
    let fields = visitor.sent_fields.get().map_or(&[][..], Vec::as_slice);
    let form_page = form::field(fields, "page").map(|page| session::safe_next(Some(page)));
    // A script that sent the form still has it, and wants only the cause.
    if let Some(address) = form_page.filter(|_| !visitor.refreshing) {
        let refused = RefusedForm {
            action: context.address.clone(),
            fields: fields.to_vec(),
            cause: cause.clone(),
        };
        if let Some(page) = page_again(pages, visitor.clone(), address, refused).await {
            return (status, page).into_response();
        }
    }
    let again = form_page.or(is_read.then_some(&context.address));
    let page = pages::error::page(status.as_u16(), &cause, again);
    (status, Html(page.render(context))).into_response()
}

/// The page at `address`, with the form that was refused. `None` if that page fails too.
async fn page_again(
    pages: Router,
    mut visitor: Visitor,
    address: &str,
    refused: RefusedForm,
) -> Option<Response> {
    visitor.context.address = address.to_owned();
    visitor.context.refused = Some(refused);
    let request = Request::get(address).extension(visitor).body(Body::empty());
    let Ok(page) = pages.oneshot(request.ok()?).await;
    (page.status() == StatusCode::OK).then_some(page)
}

/// Says what is wrong with an address that the router refused. The router's own `words` are for programmers, and only
/// serve to find the part of the query that is at fault.
fn explain_rejection(status: StatusCode, address: &str, words: &str) -> String {
    let quoted = |text: &str| format!("`{}`", text::clip(&text.replace('`', ""), MAX_QUOTED));
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let query: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
    let at_fault = query
        .iter()
        .find(|(name, _)| words.contains(&format!(": {name}: ")));
    match (status, at_fault) {
        (StatusCode::METHOD_NOT_ALLOWED, _) => {
            "this address does not take such a request; go back, and use the page's own buttons"
                .to_owned()
        }
        (StatusCode::BAD_REQUEST, Some((name, value))) => format!(
            "the address gives {} the value {}, which it cannot have; correct it, or leave it out",
            quoted(name),
            quoted(value)
        ),
        (StatusCode::BAD_REQUEST, None) if words.contains("query string") => {
            "the part of the address after `?` lacks a value, or gives one twice; check the link"
                .to_owned()
        }
        (StatusCode::BAD_REQUEST, None) => format!(
            "the address {} has a part that is not the number or the name that belongs there; check the link",
            quoted(path)
        ),
        _ => status.canonical_reason().unwrap_or_default().to_owned(),
    }
}
