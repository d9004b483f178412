//! Makes and revokes tokens.

use axum::extract::{Path, State};
use axum::response::{Redirect, Response};
use serde::Deserialize;
use weft_protocol::{CreateToken, CreatedToken, Role, TokenId};
use weft_web::pages::admin::tokens as page;

use super::{Admin, NoFields};
use crate::auth::tokens;
use crate::dispatch;
use crate::http::App;
use crate::http::dashboard::Posted;
use crate::platform::error::Result;

async fn show(app: &App, admin: &Admin, created: Option<&CreatedToken>) -> Result<Response> {
    let tokens = tokens::list(app).await?;
    admin
        .visitor
        .show(page::page(&admin.visitor.context, &tokens, created))
}

pub(super) async fn list(State(app): State<App>, admin: Admin) -> Result<Response> {
    show(&app, &admin, None).await
}

#[derive(Deserialize)]
pub(super) struct Form {
    role: Role,
    #[serde(default)]
    name: String,
    forks: Option<String>,
}

/// Answers with the page itself, since the token cannot be shown again.
pub(super) async fn create(
    State(app): State<App>,
    admin: Admin,
    Posted(form): Posted<Form>,
) -> Result<Response> {
    let request = CreateToken {
        role: form.role,
        name: Some(form.name).filter(|name| !name.trim().is_empty()),
        forks: form.forks.is_some(),
    };
    let created = tokens::create(&app, &admin.name, &request).await?;
    show(&app, &admin, Some(&created)).await
}

pub(super) async fn revoke(
    State(app): State<App>,
    admin: Admin,
    Path(token): Path<TokenId>,
    _: Posted<NoFields>,
) -> Result<Redirect> {
    tokens::revoke(&app, &admin.name, token).await?;
    dispatch::disown(&app, token).await?;
    Ok(Redirect::to(page::ADDRESS))
}
