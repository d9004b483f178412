//! The routes by which an attempt gets and stores its caches.

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::AttemptId;
use weft_protocol::caches::{CacheDownload, CacheOffer, CacheSearch, CacheUpload};

use crate::auth::AttemptToken;
use crate::caches::{self, Access};
use crate::http::App;
use crate::http::body::{self, Json};
use crate::platform::error::{Error, Result};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(find_caches))
        .routes(routes!(download_cache, upload_cache))
}

/// The stored caches that an attempt should start from. Needs the attempt's token.
#[utoipa::path(
    post, path = "/worker/attempts/{attempt}/caches", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = OK, body = CacheOffer))
)]
async fn find_caches(
    State(app): State<App>,
    token: AttemptToken,
    Json(search): Json<CacheSearch>,
) -> Result<Json<CacheOffer>> {
    let access = Access::to_read(&app, token.attempt(&app).await?).await?;
    Ok(Json(caches::find(&app, &access, &search).await?))
}

/// One of those caches. Needs the attempt's token.
#[utoipa::path(
    get, path = "/worker/attempts/{attempt}/caches/{name}", tag = "worker",
    params(("attempt" = i64, Path), ("name" = String, Path), CacheDownload),
    responses((status = OK, content_type = "application/zstd"))
)]
async fn download_cache(
    State(app): State<App>,
    token: AttemptToken,
    Path(attempt_and_name): Path<(AttemptId, String)>,
    Query(query): Query<CacheDownload>,
) -> Result<Response> {
    let access = Access::to_read(&app, token.attempt(&app).await?).await?;
    let (_, name) = attempt_and_name;
    let (content, bytes) = caches::download(&app, &access, &name, &query.workspace).await?;
    let headers = [
        (CONTENT_TYPE, "application/zstd".to_owned()),
        (CONTENT_LENGTH, bytes.to_string()),
    ];
    Ok((headers, Body::from_stream(content)).into_response())
}

/// Store a cache for an attempt's branch or pull request, until 30 minutes after it has passed. Needs the attempt's token.
#[utoipa::path(
    put, path = "/worker/attempts/{attempt}/caches/{name}", tag = "worker",
    params(("attempt" = i64, Path), ("name" = String, Path), CacheUpload),
    request_body(content = String, content_type = "application/zstd"),
    responses((status = NO_CONTENT))
)]
async fn upload_cache(
    State(app): State<App>,
    token: AttemptToken,
    Path(attempt_and_name): Path<(AttemptId, String)>,
    Query(about): Query<CacheUpload>,
    archive: Body,
) -> Result<StatusCode> {
    let access = Access::to_write(&app, token.attempt(&app).await?).await?;
    let (_, name) = attempt_and_name;
    let mut chunks = archive.into_data_stream();
    let archive = (&mut chunks).map_err(body::broke_off);
    let stored = caches::upload(&app, &access, &name, &about, archive).await;
    if matches!(stored, Err(Error::TooLarge(_))) {
        body::drain(chunks);
    }
    stored.map(|()| StatusCode::NO_CONTENT)
}
