//! Drains and resumes runners.

use axum::extract::State;
use axum::response::{Redirect, Response};
use serde::Deserialize;
use weft_web::pages::admin::runners as page;

use super::Admin;
use crate::fleet;
use crate::http::App;
use crate::http::dashboard::Posted;
use crate::platform::error::Result;

pub(super) async fn list(State(app): State<App>, admin: Admin) -> Result<Response> {
    let runners = fleet::list(&app).await?;
    admin
        .visitor
        .show(page::page(&admin.visitor.context, &runners))
}

#[derive(Deserialize)]
pub(super) struct Form {
    name: String,
    draining: bool,
}

pub(super) async fn set_draining(
    State(app): State<App>,
    admin: Admin,
    Posted(form): Posted<Form>,
) -> Result<Redirect> {
    fleet::set_draining(&app, &admin.name, &form.name, form.draining).await?;
    Ok(Redirect::to(page::ADDRESS))
}
