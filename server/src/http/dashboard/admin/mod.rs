//! The pages on which admins manage the server.

mod notifications;
mod repos;
mod runners;
mod tokens;

use axum::Router;
use axum::extract::{FromRequestParts, Query, State};
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::{get, post};
use serde::Deserialize;
use weft_protocol::Role;
use weft_web::pages;

use super::Visitor;
use crate::audit;
use crate::http::App;
use crate::platform::error::{Error, Result};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/admin", get(repos::list).post(repos::add))
        .route(
            "/admin/repos/{owner}/{name}",
            get(repos::show).post(repos::change),
        )
        .route(
            "/admin/repos/{owner}/{name}/public",
            post(repos::make_public),
        )
        .route(
            "/admin/repos/{owner}/{name}/secrets",
            post(repos::set_secret),
        )
        .route(
            "/admin/repos/{owner}/{name}/secrets/remove",
            post(repos::remove_secret),
        )
        .route("/admin/tokens", get(tokens::list).post(tokens::create))
        .route("/admin/tokens/{token}/revoke", post(tokens::revoke))
        .route(
            "/admin/notifications",
            get(notifications::list).post(notifications::add),
        )
        .route(
            "/admin/notifications/{receiver}/test",
            post(notifications::test),
        )
        .route(
            "/admin/notifications/{receiver}/remove",
            post(notifications::remove),
        )
        .route(
            "/admin/runners",
            get(runners::list).post(runners::set_draining),
        )
        .route("/admin/audit", get(audit_log))
}

/// A visitor who is an admin of the server.
struct Admin {
    visitor: Visitor,
    name: String,
}

impl FromRequestParts<App> for Admin {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let visitor = Visitor::from_request_parts(parts, app).await?;
        let name = visitor.require(Role::Admin, None)?.name.clone();
        Ok(Self { visitor, name })
    }
}

/// A form whose address says all.
#[derive(Deserialize)]
struct NoFields {}

#[derive(Deserialize)]
struct AuditPage {
    before: Option<i64>,
}

async fn audit_log(
    State(app): State<App>,
    admin: Admin,
    Query(page): Query<AuditPage>,
) -> Result<Response> {
    let entries = audit::list(&app, page.before).await?;
    let has_more = entries.len() == audit::PAGE;
    admin.visitor.show(pages::admin::audit::page(
        &admin.visitor.context,
        &entries,
        has_more,
    ))
}
