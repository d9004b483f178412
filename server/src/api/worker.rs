//! The workers' protocol. Every request is safe to repeat, and one about an attempt that has ended gets 410.

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::AttemptId;
use weft_protocol::worker::{
    Assignment, Claim, Heartbeat, HeartbeatReply, LogOffset, LogReceipt, MAX_LOG_CHUNK, Outcome, Renewal,
};

use crate::app::App;
use crate::auth::{AttemptToken, LiveAttempt, OnceValid, WorkerToken, attempt_gone};
use crate::body::{self, Json, Received};
use crate::error::Result;
use crate::{artifacts, attempts, dispatch, fleet, logs};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(heartbeat))
        .routes(routes!(claim))
        .routes(routes!(get_assignment))
        .routes(routes!(renew))
        .routes(routes!(append_log))
        .routes(routes!(upload_artifacts))
        .routes(routes!(download_need))
        .routes(routes!(finish))
        .layer(body::limit(MAX_LOG_CHUNK))
}

/// Register a runner, and keep it online. Role: worker.
#[utoipa::path(post, path = "/worker/heartbeat", tag = "worker", responses((status = OK, body = HeartbeatReply)))]
async fn heartbeat(
    State(app): State<App>,
    token: WorkerToken,
    Json(beat): Json<Heartbeat>,
) -> Result<Json<HeartbeatReply>> {
    Ok(Json(fleet::heartbeat(&app, &token, &beat).await?))
}

/// Wait up to 20 seconds for a cell. Role: worker.
#[utoipa::path(post, path = "/worker/claim", tag = "worker", responses((status = OK, body = Option<Assignment>)))]
async fn claim(
    State(app): State<App>,
    OnceValid(token): OnceValid,
    Json(claim): Json<Claim>,
) -> Result<Json<Option<Assignment>>> {
    Ok(Json(dispatch::claim(&app, &token, claim).await?))
}

/// What an attempt is to run. Needs the attempt's token.
#[utoipa::path(
    get, path = "/worker/attempts/{attempt}", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = OK, body = Assignment))
)]
async fn get_assignment(State(app): State<App>, AttemptToken(attempt): AttemptToken) -> Result<Json<Assignment>> {
    dispatch::assignment(&app, attempt).await?.map(Json).ok_or_else(|| attempt_gone(attempt))
}

/// Extend an attempt's lease. Needs the attempt's token.
#[utoipa::path(
    post, path = "/worker/attempts/{attempt}/renew", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = NO_CONTENT))
)]
async fn renew(
    State(app): State<App>,
    AttemptToken(attempt): AttemptToken,
    Json(renewal): Json<Renewal>,
) -> Result<StatusCode> {
    attempts::renew(&app, attempt, &renewal).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Add up to 1 MiB to an attempt's log. Needs the attempt's token.
#[utoipa::path(
    post, path = "/worker/attempts/{attempt}/log", tag = "worker", params(("attempt" = i64, Path), LogOffset),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = OK, body = LogReceipt))
)]
async fn append_log(
    State(app): State<App>,
    AttemptToken(attempt): AttemptToken,
    Query(at): Query<LogOffset>,
    bytes: Received,
) -> Result<Json<LogReceipt>> {
    Ok(Json(LogReceipt { next: logs::append(&app, attempt, at.offset, &bytes).await? }))
}

/// Store an attempt's artifacts. Needs the attempt's token.
#[utoipa::path(
    put, path = "/worker/attempts/{attempt}/artifacts", tag = "worker", params(("attempt" = i64, Path)),
    request_body(content = String, content_type = "application/zstd"),
    responses((status = NO_CONTENT))
)]
async fn upload_artifacts(State(app): State<App>, attempt: LiveAttempt, archive: Body) -> Result<StatusCode> {
    artifacts::upload(&app, attempt.id, archive).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The artifacts of one of an attempt's needs. Needs the attempt's token.
#[utoipa::path(
    get, path = "/worker/attempts/{attempt}/needs/{need}", tag = "worker",
    responses((status = OK, content_type = "application/zstd"))
)]
async fn download_need(
    State(app): State<App>,
    _live: LiveAttempt,
    Path((attempt, need)): Path<(AttemptId, AttemptId)>,
) -> Result<Response> {
    artifacts::download_need(&app, attempt, need).await
}

/// End an attempt. Needs the attempt's token.
#[utoipa::path(
    post, path = "/worker/attempts/{attempt}/finish", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = NO_CONTENT))
)]
async fn finish(
    State(app): State<App>,
    AttemptToken(attempt): AttemptToken,
    Json(outcome): Json<Outcome>,
) -> Result<StatusCode> {
    attempts::finish(&app, attempt, &outcome).await?;
    Ok(StatusCode::NO_CONTENT)
}
