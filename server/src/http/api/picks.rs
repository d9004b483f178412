//! The routes of picks.

use axum::extract::{Path, State};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::{PickId, PickReport, Role, RunId, StartPick, StartPicks};

use crate::auth::Actor;
use crate::http::App;
use crate::http::body::Json;
use crate::picks;
use crate::platform::error::{Error, Result};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(start_pick))
        .routes(routes!(start_picks))
        .routes(routes!(get_pick))
        .routes(routes!(get_pick_of_run))
}

/// Diagnose a batch of cherry-picks and, unless one conflicts, start its validation. Role: maintainer; for a dry run, viewer.
#[utoipa::path(post, path = "/repos/{owner}/{name}/picks", tag = "picks", responses((status = OK, body = PickReport)))]
async fn start_pick(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Json(request): Json<StartPick>,
) -> Result<Json<PickReport>> {
    let repo = actor.repo(&app, role_for(&request), &owner, &name).await?;
    Ok(Json(
        picks::start(&app, &actor.name, &repo, &request).await?,
    ))
}

/// Diagnose and validate one batch on several branches, with a report for each. Role: maintainer; for a dry run, viewer.
#[utoipa::path(post, path = "/repos/{owner}/{name}/picks/branches", tag = "picks",
    responses((status = OK, body = Vec<PickReport>)))]
async fn start_picks(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Json(request): Json<StartPicks>,
) -> Result<Json<Vec<PickReport>>> {
    let repo = actor
        .repo(&app, role_for(&request.batch), &owner, &name)
        .await?;
    Ok(Json(
        picks::start_on_branches(&app, &actor.name, &repo, &request).await?,
    ))
}

fn role_for(request: &StartPick) -> Role {
    if request.dry_run {
        Role::Viewer
    } else {
        Role::Maintainer
    }
}

/// A validation. Role: viewer.
#[utoipa::path(get, path = "/picks/{pick}", tag = "picks", responses((status = OK, body = PickReport)))]
async fn get_pick(
    State(app): State<App>,
    actor: Actor,
    Path(pick): Path<PickId>,
) -> Result<Json<PickReport>> {
    let (repo, report) = picks::get(&app, pick).await?;
    actor.require(Role::Viewer, Some(repo))?;
    Ok(Json(report))
}

/// The validation of a pick's run, or of the run of a pull request into a release branch. Role: viewer.
#[utoipa::path(get, path = "/runs/{run}/pick", tag = "picks", responses((status = OK, body = PickReport)))]
async fn get_pick_of_run(
    State(app): State<App>,
    actor: Actor,
    Path(run): Path<RunId>,
) -> Result<Json<PickReport>> {
    actor.require_for_run(&app, Role::Viewer, run).await?;
    picks::of_run(&app, run)
        .await?
        .map(Json)
        .ok_or_else(|| Error::NotFound(format!("run {run} validates no picks")))
}
