//! The runners, for people.

use std::collections::HashMap;

use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_pipelines::Cell;
use weft_protocol::{ArchQueue, Role, Runner, RunnerName, Unmatched};

use crate::auth::Actor;
use crate::fleet::{self, Capacity, Requirement};
use crate::http::App;
use crate::http::body::{self, Json};
use crate::platform::error::Result;

/// Room for the largest plan.
const MAX_CELLS_BODY: usize = 32 << 20;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(match_cells))
        .layer(body::limit(MAX_CELLS_BODY))
        .routes(routes!(list_runners))
        .routes(routes!(list_queue))
        .routes(routes!(drain_runner))
        .routes(routes!(resume_runner))
}

/// The runners seen in the last week. Role: viewer.
#[utoipa::path(get, path = "/runners", tag = "runners", responses((status = OK, body = Vec<Runner>)))]
async fn list_runners(State(app): State<App>, actor: Actor) -> Result<Json<Vec<Runner>>> {
    actor.require(Role::Viewer, None)?;
    Ok(Json(fleet::list(&app).await?))
}

/// The cells that wait for a runner now, by architecture, with the worst first. Role: viewer.
#[utoipa::path(get, path = "/queue", tag = "runners", responses((status = OK, body = Vec<ArchQueue>)))]
async fn list_queue(State(app): State<App>, actor: Actor) -> Result<Json<Vec<ArchQueue>>> {
    actor.require(Role::Viewer, None)?;
    Ok(Json(fleet::queue(&app, None).await?))
}

/// Which of these cells no runner online could take. Role: viewer.
#[utoipa::path(post, path = "/runners/match", tag = "runners", responses((status = OK, body = Vec<Unmatched>)))]
async fn match_cells(
    State(app): State<App>,
    actor: Actor,
    Json(cells): Json<Vec<Cell>>,
) -> Result<Json<Vec<Unmatched>>> {
    actor.require(Role::Viewer, None)?;
    let capacity = Capacity::read(&app).await?;
    let mut lacks = HashMap::new();
    let unmatched = cells.into_iter().filter_map(|cell| {
        let requirement = Requirement::of(&cell, false);
        let why = lacks
            .entry(requirement.class())
            .or_insert_with(|| capacity.lack(&requirement))
            .clone()?;
        Some(Unmatched { cell: cell.id, why })
    });
    Ok(Json(unmatched.collect()))
}

/// Let a runner finish its jobs and take no more. Role: maintainer.
#[utoipa::path(post, path = "/runners/drain", tag = "runners", responses((status = NO_CONTENT)))]
async fn drain_runner(
    State(app): State<App>,
    actor: Actor,
    Json(runner): Json<RunnerName>,
) -> Result<StatusCode> {
    actor.require(Role::Maintainer, None)?;
    fleet::set_draining(&app, &actor.name, &runner.name, true).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Undo a drain, and lift the runner's quarantines. Role: maintainer.
#[utoipa::path(post, path = "/runners/resume", tag = "runners", responses((status = NO_CONTENT)))]
async fn resume_runner(
    State(app): State<App>,
    actor: Actor,
    Json(runner): Json<RunnerName>,
) -> Result<StatusCode> {
    actor.require(Role::Maintainer, None)?;
    fleet::set_draining(&app, &actor.name, &runner.name, false).await?;
    Ok(StatusCode::NO_CONTENT)
}
