//! The API's routes for the shares of a job with `split`.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_model::split::MAX_LIST_BYTES;
use weft_protocol::split::{ItemList, Share, ShareResults};
use weft_protocol::{AttemptId, Role};

use crate::auth::{Actor, LiveAttempt};
use crate::http::App;
use crate::http::body::{self, Json};
use crate::platform::error::{Error, Result};
use crate::split;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(ask_for_share))
        .routes(routes!(upload_share_results))
        // Results name an item twice, and JSON adds to each.
        .layer(body::limit(3 * MAX_LIST_BYTES))
        .routes(routes!(get_share))
}

/// Send all that a job's `split` printed, and get the attempt's share of it. Needs the attempt's token.
#[utoipa::path(
    post, path = "/worker/attempts/{attempt}/share", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = OK, body = Share))
)]
async fn ask_for_share(
    State(app): State<App>,
    attempt: LiveAttempt,
    Json(list): Json<ItemList>,
) -> Result<Json<Share>> {
    split::give_share(&app, &attempt, &list).await.map(Json)
}

/// Say what became of each item of the share, after sending the tests. Needs the attempt's token.
#[utoipa::path(
    put, path = "/worker/attempts/{attempt}/share/results", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = NO_CONTENT))
)]
async fn upload_share_results(
    State(app): State<App>,
    attempt: LiveAttempt,
    Json(results): Json<ShareResults>,
) -> Result<StatusCode> {
    split::store_results(&app, &attempt, &results).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// What an attempt of a job with `split` found in `$WEFT_TESTS`. Role: viewer.
#[utoipa::path(get, path = "/attempts/{attempt}/share", tag = "results", responses((status = OK, body = Share)))]
async fn get_share(
    State(app): State<App>,
    actor: Actor,
    Path(attempt): Path<AttemptId>,
) -> Result<Json<Share>> {
    actor
        .require_for_attempt(&app, Role::Viewer, attempt)
        .await?;
    let share = split::share_of(&mut app.db.acquire().await?, attempt).await?;
    let no_share = || {
        Error::NotFound(format!(
            "attempt {attempt} has no share; only a job with `split` gets one"
        ))
    };
    share.map(Json).ok_or_else(no_share)
}
