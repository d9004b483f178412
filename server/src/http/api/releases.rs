//! The routes of releases.

use axum::extract::{Path, Query, State};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::{
    AcceptPick, Green, NotesQuery, Release, ReleaseNotes, ReleaseQuery, Role, Support,
};

use crate::auth::Actor;
use crate::http::App;
use crate::http::body::Json;
use crate::platform::error::Result;
use crate::releases;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_release))
        .routes(routes!(accept_pick))
        .routes(routes!(get_notes))
        .routes(routes!(get_support))
        .routes(routes!(get_green))
}

/// Whether a branch or a tag is ready to ship, and why. Role: viewer.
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

/// The architectures and toolkits that a branch's tip or a tag was tested with. Role: viewer.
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

/// Keep a pick on a branch although the default branch has reverted it. Gives the board. Role: maintainer.
#[utoipa::path(post, path = "/repos/{owner}/{name}/release/accept", tag = "picks", responses((status = OK, body = Release)))]
async fn accept_pick(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Json(request): Json<AcceptPick>,
) -> Result<Json<Release>> {
    let repo = actor.repo(&app, Role::Maintainer, &owner, &name).await?;
    Ok(Json(
        releases::accept(&app, &actor.name, &repo, &request).await?,
    ))
}

/// How a release differs from an earlier one, with its notes in Markdown. Role: viewer.
#[utoipa::path(get, path = "/repos/{owner}/{name}/release/notes", tag = "picks", params(NotesQuery),
    responses((status = OK, body = ReleaseNotes)))]
async fn get_notes(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Query(query): Query<NotesQuery>,
) -> Result<Json<ReleaseNotes>> {
    let repo = actor.repo(&app, Role::Viewer, &owner, &name).await?;
    Ok(Json(releases::notes(&app, &repo, &query).await?))
}

/// The newest commit of a branch on which every required cell passed. Role: viewer.
#[utoipa::path(get, path = "/repos/{owner}/{name}/green", tag = "picks", params(ReleaseQuery),
    responses((status = OK, body = Green)))]
async fn get_green(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Query(query): Query<ReleaseQuery>,
) -> Result<Json<Green>> {
    let repo = actor.repo(&app, Role::Viewer, &owner, &name).await?;
    Ok(Json(releases::green(&app, &repo, &query.branch).await?))
}
