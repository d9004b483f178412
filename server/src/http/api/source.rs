//! The routes by which an attempt gets its source.

use std::fs::File;

use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use tokio_util::io::ReaderStream;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::worker::{HistoryRequest, LfsQuery, MAX_HAVE, MAX_HISTORY_HAVE, SourceQuery};
use weft_protocol::{AttemptId, Sha};

use crate::auth::LiveAttempt;
use crate::http::App;
use crate::http::body::Json;
use crate::platform::error::{Error, Result};
use crate::source;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(source))
        .routes(routes!(source_history))
        .routes(routes!(lfs_file))
}

/// A git pack of an attempt's commit, or of one of its submodules, without history. Needs the attempt's token.
#[utoipa::path(get, path = "/worker/attempts/{attempt}/source", tag = "worker",
    params(("attempt" = AttemptId, Path), SourceQuery),
    responses((status = 200, description = "The pack", content_type = "application/octet-stream")))]
async fn source(
    State(app): State<App>,
    attempt: LiveAttempt,
    Query(query): Query<SourceQuery>,
) -> Result<Response> {
    let have = query
        .have
        .split(',')
        .filter(|id| !id.is_empty())
        .map(str::parse)
        .collect::<Result<Vec<Sha>, _>>();
    let have = have.map_err(|error| Error::BadRequest(error.to_string()))?;
    if have.len() > MAX_HAVE {
        return Err(Error::BadRequest(format!(
            "`have` takes {MAX_HAVE} commits at most"
        )));
    }
    download(source::pack(&app, &attempt, &query.path, have).await?)
}

/// A git bundle of the ancestors and tags of an attempt's commit, if its cell asks for them. Needs the attempt's token.
#[utoipa::path(post, path = "/worker/attempts/{attempt}/source/history", tag = "worker",
    params(("attempt" = AttemptId, Path)),
    responses((status = 200, description = "The bundle", content_type = "application/octet-stream")))]
async fn source_history(
    State(app): State<App>,
    attempt: LiveAttempt,
    Json(request): Json<HistoryRequest>,
) -> Result<Response> {
    if request.have.len() > MAX_HISTORY_HAVE {
        return Err(Error::BadRequest(format!(
            "`have` takes {MAX_HISTORY_HAVE} ids at most"
        )));
    }
    download(source::history(&app, &attempt, request.have).await?)
}

/// The content of an LFS file in an attempt's commit. Needs the attempt's token.
#[utoipa::path(get, path = "/worker/attempts/{attempt}/source/lfs", tag = "worker",
    params(("attempt" = AttemptId, Path), LfsQuery),
    responses((status = 200, description = "The file", content_type = "application/octet-stream")))]
async fn lfs_file(
    State(app): State<App>,
    attempt: LiveAttempt,
    Query(query): Query<LfsQuery>,
) -> Result<Response> {
    download(source::lfs_file(&app, &attempt, &query.path).await?)
}

fn download(file: File) -> Result<Response> {
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".into()),
        (CONTENT_LENGTH, file.metadata()?.len().to_string()),
    ];
    let body = Body::from_stream(ReaderStream::with_capacity(
        tokio::fs::File::from_std(file),
        1 << 18,
    ));
    Ok((headers, body).into_response())
}
