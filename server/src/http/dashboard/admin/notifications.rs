//! Adds, tests and removes the receivers of notifications.

use axum::extract::{Path, State};
use axum::response::{Redirect, Response};
use weft_protocol::{AddReceiver, AddedReceiver, NoticeEvent, ReceiverId};
use weft_web::pages::admin::notifications as page;

use super::{Admin, NoFields};
use crate::http::App;
use crate::http::dashboard::Posted;
use crate::http::dashboard::form::{field, optional};
use crate::notify::receivers;
use crate::platform::error::{Error, Result};

async fn show(app: &App, admin: &Admin, added: Option<&AddedReceiver>) -> Result<Response> {
    let receivers = receivers::list(app).await?;
    admin
        .visitor
        .show(page::page(&admin.visitor.context, &receivers, added))
}

pub(super) async fn list(State(app): State<App>, admin: Admin) -> Result<Response> {
    show(&app, &admin, None).await
}

/// Answers with the page itself, since the signing secret cannot be shown again.
pub(super) async fn add(
    State(app): State<App>,
    admin: Admin,
    Posted(fields): Posted<Vec<(String, String)>>,
) -> Result<Response> {
    let is_ticked = |event: &NoticeEvent| field(&fields, event.as_str()).is_some();
    let request = AddReceiver {
        url: field(&fields, "url").unwrap_or_default().to_owned(),
        events: NoticeEvent::OFFERED.into_iter().filter(is_ticked).collect(),
        repo: optional("repository", field(&fields, "repo").unwrap_or_default())?,
    };
    let added = receivers::add(&app, &admin.name, &request).await?;
    show(&app, &admin, Some(&added)).await
}

pub(super) async fn test(
    State(app): State<App>,
    _: Admin,
    Path(receiver): Path<ReceiverId>,
    _: Posted<NoFields>,
) -> Result<Redirect> {
    match receivers::test(&app, receiver).await?.problem {
        Some(problem) => Err(Error::Upstream(format!(
            "the notice did not arrive: {problem}"
        ))),
        None => Ok(Redirect::to(page::ADDRESS)),
    }
}

pub(super) async fn remove(
    State(app): State<App>,
    admin: Admin,
    Path(receiver): Path<ReceiverId>,
    _: Posted<NoFields>,
) -> Result<Redirect> {
    receivers::remove(&app, &admin.name, receiver).await?;
    Ok(Redirect::to(page::ADDRESS))
}
