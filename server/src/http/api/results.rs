//! The API's routes for tests, branch health, workarounds, usage and exports.

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::{
    AttemptId, AttemptTests, BranchHealth, BranchQuery, ExportQuery, FlakyTest, FleetUsage,
    HeatMap, MAX_TEST_BATCH, MAX_TEST_MESSAGE, MAX_TEST_NAME, Role, RunId, TestFilter, TestHistory,
    TestPage, TestQuery, TestResult, UsageQuery, WorkaroundReport,
};

use crate::analysis;
use crate::auth::{Actor, LiveAttempt};
use crate::http::App;
use crate::http::body::{self, Json};
use crate::http::files;
use crate::platform::error::Result;

/// JSON's escapes can double a text.
const MAX_UPLOAD: usize =
    (MAX_TEST_BATCH * 2 * (MAX_TEST_NAME + MAX_TEST_MESSAGE + 100)).next_multiple_of(1 << 20);

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(upload_tests))
        .layer(body::limit(MAX_UPLOAD))
        .routes(routes!(list_tests))
        .routes(routes!(export_run))
        .routes(routes!(find_tests))
        .routes(routes!(test_history))
        .routes(routes!(flaky_tests))
        .routes(routes!(list_workarounds))
        .routes(routes!(branch_health))
        .routes(routes!(heat_map))
        .routes(routes!(fleet_usage))
}

/// Add a batch of an attempt's tests. The first result of each name is kept. Needs the attempt's token.
#[utoipa::path(
    post, path = "/worker/attempts/{attempt}/tests", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = NO_CONTENT))
)]
async fn upload_tests(
    State(app): State<App>,
    attempt: LiveAttempt,
    Json(tests): Json<Vec<TestResult>>,
) -> Result<StatusCode> {
    analysis::store_tests(&app, &attempt, &tests)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// An attempt's tests, failures first. Role: viewer.
#[utoipa::path(
    get, path = "/attempts/{attempt}/tests", tag = "results", params(TestFilter),
    responses((status = OK, body = AttemptTests))
)]
async fn list_tests(
    State(app): State<App>,
    actor: Actor,
    Path(attempt): Path<AttemptId>,
    Query(filter): Query<TestFilter>,
) -> Result<Json<AttemptTests>> {
    actor
        .require_for_attempt(&app, Role::Viewer, attempt)
        .await?;
    analysis::attempt_tests(&app, attempt, &filter)
        .await
        .map(Json)
}

/// A run's tests or cells, as CSV or as a JSON list. Role: viewer.
#[utoipa::path(
    get, path = "/runs/{run}/export", tag = "results", params(ExportQuery),
    responses((status = OK, content((String = "text/csv"), (Vec<Object> = "application/json"))))
)]
async fn export_run(
    State(app): State<App>,
    actor: Actor,
    Path(run): Path<RunId>,
    Query(query): Query<ExportQuery>,
) -> Result<Response> {
    actor.require_for_run(&app, Role::Viewer, run).await?;
    files::export(&app, run, &query).await
}

/// The test names that hold some text, sorted, a hundred at a time. Role: viewer.
#[utoipa::path(
    get, path = "/repos/{owner}/{name}/tests", tag = "results", params(TestQuery, TestPage),
    responses((status = OK, body = Vec<String>))
)]
async fn find_tests(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Query(query): Query<TestQuery>,
    Query(page): Query<TestPage>,
) -> Result<Json<Vec<String>>> {
    let repo = actor.repo(&app, Role::Viewer, &owner, &name).await?;
    Ok(Json(
        analysis::find_tests(&app, &repo, &query, &page)
            .await?
            .names,
    ))
}

/// One test in a branch's latest runs, by architecture. Role: viewer.
#[utoipa::path(
    get, path = "/repos/{owner}/{name}/tests/history", tag = "results", params(TestQuery),
    responses((status = OK, body = TestHistory))
)]
async fn test_history(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Query(query): Query<TestQuery>,
) -> Result<Json<TestHistory>> {
    analysis::test_history(
        &app,
        &actor.repo(&app, Role::Viewer, &owner, &name).await?,
        &query,
    )
    .await
    .map(Json)
}

/// The flaky tests of the last 30 days. Role: viewer.
#[utoipa::path(
    get, path = "/repos/{owner}/{name}/tests/flaky", tag = "results", responses((status = OK, body = Vec<FlakyTest>))
)]
async fn flaky_tests(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
) -> Result<Json<Vec<FlakyTest>>> {
    analysis::flaky_tests(&app, &actor.repo(&app, Role::Viewer, &owner, &name).await?)
        .await
        .map(Json)
}

/// A branch's workarounds, and whether each can go. Role: viewer.
#[utoipa::path(
    get, path = "/repos/{owner}/{name}/workarounds", tag = "results", params(BranchQuery),
    responses((status = OK, body = Vec<WorkaroundReport>))
)]
async fn list_workarounds(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Query(on): Query<BranchQuery>,
) -> Result<Json<Vec<WorkaroundReport>>> {
    analysis::workarounds(
        &app,
        &actor.repo(&app, Role::Viewer, &owner, &name).await?,
        on.branch.as_deref(),
    )
    .await
    .map(Json)
}

/// The health of each recently run branch, by architecture. Role: viewer.
#[utoipa::path(
    get, path = "/repos/{owner}/{name}/health", tag = "results", responses((status = OK, body = Vec<BranchHealth>))
)]
async fn branch_health(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
) -> Result<Json<Vec<BranchHealth>>> {
    analysis::branches(&app, &actor.repo(&app, Role::Viewer, &owner, &name).await?)
        .await
        .map(Json)
}

/// The health of a branch's last 50 tested commits, by architecture. Role: viewer.
#[utoipa::path(
    get, path = "/repos/{owner}/{name}/health/history", tag = "results", params(BranchQuery),
    responses((status = OK, body = HeatMap))
)]
async fn heat_map(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
    Query(on): Query<BranchQuery>,
) -> Result<Json<HeatMap>> {
    analysis::heat_map(
        &app,
        &actor.repo(&app, Role::Viewer, &owner, &name).await?,
        on.branch.as_deref(),
    )
    .await
    .map(Json)
}

/// GPU hours used and saved, with queue time and utilisation by architecture. Role: viewer.
#[utoipa::path(get, path = "/usage", tag = "results", params(UsageQuery), responses((status = OK, body = FleetUsage)))]
async fn fleet_usage(
    State(app): State<App>,
    actor: Actor,
    Query(query): Query<UsageQuery>,
) -> Result<Json<FleetUsage>> {
    actor.require(Role::Viewer, None)?;
    analysis::usage(&app, &query).await.map(Json)
}
