//! Runs, and what their attempts leave.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::{
    AttemptId, Changed, LogRange, Retry, Role, Run, RunFilter, RunId, RunSummary, StartRun, Wait,
    Waive,
};

use crate::auth::Actor;
use crate::http::App;
use crate::http::body::Json;
use crate::http::files;
use crate::platform::error::Result;
use crate::platform::signals::Signal;
use crate::repos;
use crate::runs::artifacts;
use crate::runs::logs;
use crate::runs::{self, ToRetry, ToWaive};
use crate::sync;

const LONGEST_WAIT_SECS: u32 = 30;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_runs, start_run))
        .routes(routes!(get_run))
        .routes(routes!(get_run_summary))
        .routes(routes!(retry_run))
        .routes(routes!(move_run_to_front))
        .routes(routes!(cancel_run))
        .routes(routes!(approve_run))
        .routes(routes!(waive_cells))
        .routes(routes!(read_log))
        .routes(routes!(download_artifacts))
}

/// Runs, newest first, without their cells. Role: viewer.
#[utoipa::path(get, path = "/runs", tag = "runs", params(RunFilter), responses((status = OK, body = Vec<RunSummary>)))]
async fn list_runs(
    State(app): State<App>,
    actor: Actor,
    Query(filter): Query<RunFilter>,
) -> Result<Json<Vec<RunSummary>>> {
    Ok(Json(
        runs::list(&app, &filter, actor.visible_repos()).await?,
    ))
}

/// Fetch a branch, a tag or a commit, and run it. Role: maintainer.
#[utoipa::path(post, path = "/runs", tag = "runs", responses((status = OK, body = RunSummary)))]
async fn start_run(
    State(app): State<App>,
    actor: Actor,
    Json(request): Json<StartRun>,
) -> Result<Json<RunSummary>> {
    let repo = repos::by_name(&app, request.repo.as_str()).await?;
    actor.require(Role::Maintainer, Some(repo.id))?;
    let run = sync::start_manual_run(&app, &actor.name, &repo, &request).await?;
    Ok(Json(runs::summary(&app, run).await?))
}

/// A run with its cells and attempts. Role: viewer.
#[utoipa::path(get, path = "/runs/{run}", tag = "runs", responses((status = OK, body = Run)))]
async fn get_run(State(app): State<App>, actor: Actor, Path(run): Path<RunId>) -> Result<Response> {
    actor.require_for_run(&app, Role::Viewer, run).await?;
    runs::until_explained(&app, run).await?;
    files::run_json(&app, run).await
}

/// A run without its cells, at once or when it ends. Role: viewer.
#[utoipa::path(get, path = "/runs/{run}/summary", tag = "runs", params(Wait), responses((status = OK, body = RunSummary)))]
async fn get_run_summary(
    State(app): State<App>,
    actor: Actor,
    Path(run): Path<RunId>,
    Query(wait): Query<Wait>,
) -> Result<Json<RunSummary>> {
    actor.require_for_run(&app, Role::Viewer, run).await?;
    let mut signals = app.signals.subscribe();
    let wait = Duration::from_secs(wait.wait.unwrap_or_default().min(LONGEST_WAIT_SECS).into());
    if !wait.is_zero() && !runs::record(&app, run).await?.head.status.is_finished() {
        app.stopping
            .run_until_cancelled(tokio::time::timeout(
                wait,
                signals.wait_for(Signal::RunEnded(run)),
            ))
            .await;
    }
    runs::until_explained(&app, run).await?;
    Ok(Json(runs::summary(&app, run).await?))
}

/// Run cells again, on the same merge. Role: maintainer.
#[utoipa::path(post, path = "/runs/{run}/retry", tag = "runs", responses((status = OK, body = Changed)))]
async fn retry_run(
    State(app): State<App>,
    actor: Actor,
    Path(run): Path<RunId>,
    Json(retry): Json<Retry>,
) -> Result<Json<Changed>> {
    actor.require_for_run(&app, Role::Maintainer, run).await?;
    let cells = retry.cells.as_deref().map(ToRetry::Selected);
    Ok(Json(
        runs::retry(&app, (&actor.name).into(), run, cells).await?,
    ))
}

/// Move a run that is going on to the front of the queue. No running cell is stopped for it. Role: maintainer.
#[utoipa::path(post, path = "/runs/{run}/front", tag = "runs", responses((status = OK, body = RunSummary)))]
async fn move_run_to_front(
    State(app): State<App>,
    actor: Actor,
    Path(run): Path<RunId>,
) -> Result<Json<RunSummary>> {
    actor.require_for_run(&app, Role::Maintainer, run).await?;
    runs::move_to_front(&app, (&actor.name).into(), run).await?;
    Ok(Json(runs::summary(&app, run).await?))
}

/// Cancel a run. One that has ended stays as it is. Role: maintainer.
#[utoipa::path(post, path = "/runs/{run}/cancel", tag = "runs", responses((status = OK, body = RunSummary)))]
async fn cancel_run(
    State(app): State<App>,
    actor: Actor,
    Path(run): Path<RunId>,
) -> Result<Json<RunSummary>> {
    actor.require_for_run(&app, Role::Maintainer, run).await?;
    runs::cancel_by(&app, (&actor.name).into(), run).await?;
    Ok(Json(runs::summary(&app, run).await?))
}

/// Let a fork's commit run. Role: maintainer.
#[utoipa::path(post, path = "/runs/{run}/approve", tag = "runs", responses((status = OK, body = RunSummary)))]
async fn approve_run(
    State(app): State<App>,
    actor: Actor,
    Path(run): Path<RunId>,
) -> Result<Json<RunSummary>> {
    actor.require_for_run(&app, Role::Maintainer, run).await?;
    runs::approve(&app, (&actor.name).into(), run).await?;
    Ok(Json(runs::summary(&app, run).await?))
}

/// Lift required cells, on record. Role: maintainer.
#[utoipa::path(post, path = "/runs/{run}/waive", tag = "runs", responses((status = OK, body = Changed)))]
async fn waive_cells(
    State(app): State<App>,
    actor: Actor,
    Path(run): Path<RunId>,
    Json(waive): Json<Waive>,
) -> Result<Json<Changed>> {
    actor.require_for_run(&app, Role::Maintainer, run).await?;
    Ok(Json(
        runs::waive(
            &app,
            (&actor.name).into(),
            run,
            ToWaive::Selected(&waive.cells),
            &waive.reason,
        )
        .await?,
    ))
}

/// An attempt's output, byte for byte. Role: viewer.
#[utoipa::path(
    get, path = "/attempts/{attempt}/log", tag = "runs", params(LogRange),
    responses((status = OK, content_type = "application/octet-stream"))
)]
async fn read_log(
    State(app): State<App>,
    actor: Actor,
    Path(attempt): Path<AttemptId>,
    Query(range): Query<LogRange>,
) -> Result<Response> {
    actor
        .require_for_attempt(&app, Role::Viewer, attempt)
        .await?;
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((
        headers,
        Body::from_stream(logs::read(&app, attempt, &range).await?),
    )
        .into_response())
}

/// An attempt's artifacts, as a tar archive compressed with zstd. Role: viewer.
#[utoipa::path(
    get, path = "/attempts/{attempt}/artifacts", tag = "runs",
    responses((status = OK, content_type = "application/zstd"))
)]
async fn download_artifacts(
    State(app): State<App>,
    actor: Actor,
    Path(attempt): Path<AttemptId>,
) -> Result<Response> {
    actor
        .require_for_attempt(&app, Role::Viewer, attempt)
        .await?;
    artifacts::download(&app, attempt).await.map(files::archive)
}
