//! The API's routes for the values of benchmarks.

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_model::benchmarks::rounds::Rounds;
use weft_protocol::{AttemptId, BenchmarkHistory, BenchmarkQuery, Measurement, Role};

use crate::analysis;
use crate::auth::{Actor, LiveAttempt};
use crate::http::App;
use crate::http::body::{self, Json};
use crate::platform::error::Result;

/// The most benchmarks fit this, with the longest names and the most rounds.
const MAX_UPLOAD: usize = 20 << 20;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(upload_benchmarks))
        .routes(routes!(upload_rounds))
        .layer(body::limit(MAX_UPLOAD))
        .routes(routes!(list_benchmarks))
        .routes(routes!(find_benchmarks))
        .routes(routes!(benchmark_history))
}

/// Store the values that an attempt measured. Needs the attempt's token.
#[utoipa::path(
    put, path = "/worker/attempts/{attempt}/benchmarks", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = NO_CONTENT))
)]
async fn upload_benchmarks(
    State(app): State<App>,
    attempt: LiveAttempt,
    Json(values): Json<Vec<Measurement>>,
) -> Result<StatusCode> {
    analysis::store_benchmarks(&app, attempt.id, &values).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Store the values that a comparison measured on its base and on its change. Needs the attempt's token.
#[utoipa::path(
    put, path = "/worker/attempts/{attempt}/rounds", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = NO_CONTENT))
)]
async fn upload_rounds(
    State(app): State<App>,
    attempt: LiveAttempt,
    Json(rounds): Json<Rounds>,
) -> Result<StatusCode> {
    analysis::store_rounds(&app, &attempt, &rounds).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The values that an attempt measured, by name. Role: viewer.
#[utoipa::path(
    get, path = "/attempts/{attempt}/benchmarks", tag = "results", responses((status = OK, body = Vec<Measurement>))
)]
async fn list_benchmarks(
    State(app): State<App>,
    actor: Actor,
    Path(attempt): Path<AttemptId>,
) -> Result<Json<Vec<Measurement>>> {
    actor
        .require_for_attempt(&app, Role::Viewer, attempt)
        .await?;
    analysis::attempt_benchmarks(&app, attempt).await.map(Json)
}

/// The first 500 names of a branch's benchmarks that hold a text. Role: viewer.
#[utoipa::path(
    get, path = "/repos/{owner}/{name}/benchmarks", tag = "results", params(BenchmarkQuery),
    responses((status = OK, body = Vec<String>))
)]
async fn find_benchmarks(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Query(query): Query<BenchmarkQuery>,
) -> Result<Json<Vec<String>>> {
    let repo = actor.repo(&app, Role::Viewer, &owner, &name).await?;
    analysis::find_benchmarks(&app, &repo, &query)
        .await
        .map(Json)
}

/// One benchmark's values in a branch's latest runs, for each cell and GPU product. Role: viewer.
#[utoipa::path(
    get, path = "/repos/{owner}/{name}/benchmarks/history", tag = "results", params(BenchmarkQuery),
    responses((status = OK, body = BenchmarkHistory))
)]
async fn benchmark_history(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Query(query): Query<BenchmarkQuery>,
) -> Result<Json<BenchmarkHistory>> {
    let repo = actor.repo(&app, Role::Viewer, &owner, &name).await?;
    analysis::benchmark_history(&app, &repo, &query)
        .await
        .map(Json)
}
