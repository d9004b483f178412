//! The API's routes for quarantined tests.

use axum::extract::{Path, Query, State};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::{AddQuarantine, Quarantine, QuarantineReport, RemoveQuarantine, Role};

use crate::auth::Actor;
use crate::http::App;
use crate::http::body::Json;
use crate::platform::error::Result;
use crate::quarantine;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_quarantines, add_quarantine, remove_quarantine))
}

/// The quarantined tests, and whether each quarantine can go. Role: viewer.
#[utoipa::path(
    get, path = "/repos/{owner}/{name}/quarantine", tag = "results", responses((status = OK, body = Vec<QuarantineReport>))
)]
async fn list_quarantines(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
) -> Result<Json<Vec<QuarantineReport>>> {
    let repo = actor.repo(&app, Role::Viewer, &owner, &name).await?;
    quarantine::reports(&app, &repo).await.map(Json)
}

/// Excuse a test's failures in some cells for a while, or renew that. Role: maintainer.
#[utoipa::path(post, path = "/repos/{owner}/{name}/quarantine", tag = "results", responses((status = OK, body = Quarantine)))]
async fn add_quarantine(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Json(add): Json<AddQuarantine>,
) -> Result<Json<Quarantine>> {
    let repo = actor.repo(&app, Role::Maintainer, &owner, &name).await?;
    quarantine::add(&app, (&actor.name).into(), &repo, &add)
        .await
        .map(Json)
}

/// End a test's quarantines, and get those that were ended. Role: maintainer.
#[utoipa::path(
    delete, path = "/repos/{owner}/{name}/quarantine", tag = "results", params(RemoveQuarantine),
    responses((status = OK, body = Vec<Quarantine>))
)]
async fn remove_quarantine(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Query(which): Query<RemoveQuarantine>,
) -> Result<Json<Vec<Quarantine>>> {
    let repo = actor.repo(&app, Role::Maintainer, &owner, &name).await?;
    quarantine::remove(&app, (&actor.name).into(), &repo, &which)
        .await
        .map(Json)
}
