//! The routes of releases.

use axum::Json;
use axum::extract::{Path, Query, State};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::{Release, ReleaseQuery, Role, Support};

use crate::auth::Actor;
use crate::http::App;
use crate::platform::error::Result;
use crate::releases;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_release))
        .routes(routes!(get_support))
}

/// Whether a branch is ready to ship, and why. Role: viewer.
#[utoipa::path(get, path = "/repos/{owner}/{name}/release", tag = "picks", params(ReleaseQuery),
    responses((status = OK, body = Release)))]
async fn get_release(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Query(query): Query<ReleaseQuery>,
) -> Result<Json<Release>> {
    Ok(Json(
        releases::board(
            &app,
            &actor.repo(&app, Role::Viewer, &owner, &name).await?,
            &query.branch,
        )
        .await?,
    ))
}

/// The architectures and toolkits that a branch's tip was tested with. Role: viewer.
#[utoipa::path(get, path = "/repos/{owner}/{name}/support", tag = "picks", params(ReleaseQuery),
    responses((status = OK, body = Support)))]
async fn get_support(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Query(query): Query<ReleaseQuery>,
) -> Result<Json<Support>> {
    Ok(Json(
        releases::support(
            &app,
            &actor.repo(&app, Role::Viewer, &owner, &name).await?,
            &query.branch,
        )
        .await?,
    ))
}
