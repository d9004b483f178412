//! The workers' protocol. Every request is safe to repeat, and one about an attempt that has ended gets 410.

use axum::body::{Body, HttpBody};
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::AttemptId;
use weft_protocol::worker::{
    Assignment, Claim, Heartbeat, HeartbeatReply, LogOffset, LogReceipt, MAX_LOG_CHUNK, Outcome,
    Renewal,
};

use crate::auth::{AttemptToken, LiveAttempt, attempt_gone};
use crate::dispatch;
use crate::http::App;
use crate::http::body::{self, Json, Received};
use crate::http::extract::OnceValid;
use crate::http::files;
use crate::platform::error::Result;
use crate::runs::artifacts;
use crate::runs::attempts;
use crate::runs::logs;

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
    OnceValid(token): OnceValid,
    Json(beat): Json<Heartbeat>,
) -> Result<impl IntoResponse> {
    let reply = dispatch::heartbeat(&app.dispatcher, &token, &beat).await?;
    // An idle runner then holds one connection, for its claim. A second would cost a file and buffers for every runner.
    Ok(([(header::CONNECTION, "close")], Json(reply)))
}

/// Wait up to 20 seconds for a cell. Role: worker.
#[utoipa::path(post, path = "/worker/claim", tag = "worker", responses((status = OK, body = Option<Assignment>)))]
async fn claim(
    State(app): State<App>,
    OnceValid(token): OnceValid,
    Json(claim): Json<Claim>,
) -> Result<Json<Option<Assignment>>> {
    Ok(Json(dispatch::claim(&app.dispatcher, &token, claim).await?))
}

/// What an attempt is to run. Needs the attempt's token.
#[utoipa::path(
    get, path = "/worker/attempts/{attempt}", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = OK, body = Assignment))
)]
async fn get_assignment(State(app): State<App>, token: AttemptToken) -> Result<Json<Assignment>> {
    let attempt = token.attempt(&app).await?;
    dispatch::assignment(&app, attempt)
        .await?
        .map(Json)
        .ok_or_else(|| attempt_gone(attempt))
}

/// Extend an attempt's lease. Needs the attempt's token.
#[utoipa::path(
    post, path = "/worker/attempts/{attempt}/renew", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = NO_CONTENT))
)]
async fn renew(
    State(app): State<App>,
    token: AttemptToken,
    Json(renewal): Json<Renewal>,
) -> Result<StatusCode> {
    attempts::renew(&app, token.attempt(&app).await?, &renewal).await?;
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
    token: AttemptToken,
    Query(at): Query<LogOffset>,
    bytes: Received,
) -> Result<Json<LogReceipt>> {
    Ok(Json(LogReceipt {
        next: logs::append(&app, token.attempt(&app).await?, at.offset, &bytes).await?,
    }))
}

/// Store an attempt's artifacts. Needs the attempt's token.
#[utoipa::path(
    put, path = "/worker/attempts/{attempt}/artifacts", tag = "worker", params(("attempt" = i64, Path)),
    request_body(content = String, content_type = "application/zstd"),
    responses((status = NO_CONTENT))
)]
async fn upload_artifacts(
    State(app): State<App>,
    attempt: LiveAttempt,
    archive: Body,
) -> Result<StatusCode> {
    artifacts::check_size(archive.size_hint().lower())?;
    let upload = artifacts::upload(
        &app,
        attempt.id,
        archive.into_data_stream().map_err(body::broke_off),
    );
    attempts::noting_outages(&app, &attempt, upload).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The artifacts of one of an attempt's needs. Needs the attempt's token.
#[utoipa::path(
    get, path = "/worker/attempts/{attempt}/needs/{need}", tag = "worker",
    responses((status = OK, content_type = "application/zstd"))
)]
async fn download_need(
    State(app): State<App>,
    live: LiveAttempt,
    Path(attempt_and_need): Path<(AttemptId, AttemptId)>,
) -> Result<Response> {
    let (_, need) = attempt_and_need;
    attempts::noting_outages(&app, &live, artifacts::download_need(&app, &live, need))
        .await
        .map(files::archive)
}

/// End an attempt. Needs the attempt's token.
#[utoipa::path(
    post, path = "/worker/attempts/{attempt}/finish", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = NO_CONTENT))
)]
async fn finish(
    State(app): State<App>,
    token: AttemptToken,
    Json(outcome): Json<Outcome>,
) -> Result<StatusCode> {
    app.dispatcher.finish(token, &outcome).await?;
    Ok(StatusCode::NO_CONTENT)
}
