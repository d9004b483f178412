//! What jobs leave for the cells that need them. The server streams each archive, and never opens one.

use std::io;

use axum::body::{Body, HttpBody};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, TryStreamExt};
use weft_protocol::AttemptId;

use crate::app::App;
use crate::auth::attempt_gone;
use crate::body::broke_off;
use crate::error::{Error, Result};
use crate::keys;

const MAX_BYTES: u64 = 64 << 30;

fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(Error::TooLarge(format!("a job's artifacts take {} GiB at most; keep fewer", MAX_BYTES >> 30)));
    }
    Ok(())
}

pub(crate) async fn upload(app: &App, attempt: AttemptId, body: Body) -> Result<()> {
    check_size(body.size_hint().lower())?;
    // Each upload has a key of its own, so that a late one cannot overwrite what an ended attempt left.
    let key = format!("artifacts/{attempt}-{}", &keys::random_token()?[..16]);
    let mut received = 0;
    let archive = body.into_data_stream().map(move |chunk| {
        let chunk = chunk.map_err(broke_off)?;
        received += chunk.len() as u64;
        check_size(received).map(|()| chunk)
    });
    let stored = app.blobs.put(&key, archive.map_err(io::Error::other)).await?;
    let replaced = sqlx::query_scalar!(
        "update attempts set artifacts_blob = $2, artifacts_bytes = $3
         from (select artifacts_blob from attempts where id = $1 for no key update) old
         where id = $1 and status = 'running' returning old.artifacts_blob",
        attempt.0,
        key,
        stored.cast_signed()
    );
    let (unused, outcome) = match replaced.fetch_optional(&app.db).await? {
        Some(old) => (old, Ok(())),
        None => (Some(key), Err(attempt_gone(attempt))),
    };
    if let Some(unused) = unused {
        app.blobs.delete(&unused).await?;
    }
    outcome
}

pub(crate) async fn download(app: &App, attempt: AttemptId) -> Result<Response> {
    let none = || Error::NotFound(format!("attempt {attempt} has no artifacts, or they are no longer kept"));
    let archive = sqlx::query!(
        r#"select artifacts_blob as "key!", artifacts_bytes as "bytes!" from attempts
           where id = $1 and artifacts_blob is not null"#,
        attempt.0
    );
    let archive = archive.fetch_optional(&app.db).await?.ok_or_else(none)?;
    let content = app.blobs.get(&archive.key, None).await?.ok_or_else(none)?;
    let headers = [
        (CONTENT_TYPE, "application/zstd".to_owned()),
        (CONTENT_LENGTH, archive.bytes.to_string()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"artifacts-{attempt}.tar.zst\"")),
    ];
    Ok((headers, Body::from_stream(content)).into_response())
}

/// Gives an attempt the artifacts of one of its cell's needs, and of nothing else.
pub(crate) async fn download_need(app: &App, attempt: AttemptId, need: AttemptId) -> Result<Response> {
    let needed = sqlx::query_scalar!(
        r#"select exists (
               select from attempts a join cell_needs e on e.cell_id = a.cell_id join cells n on n.id = e.need_id
               where a.id = $1 and (n.attempt_id = $2 or n.id = (select cell_id from attempts where id = $2)))
               as "needed!""#,
        attempt.0,
        need.0
    );
    if !needed.fetch_one(&app.db).await? {
        return Err(Error::Forbidden(format!("attempt {attempt} does not need attempt {need}")));
    }
    download(app, need).await
}
