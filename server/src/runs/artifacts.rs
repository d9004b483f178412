//! What jobs leave for the cells that need them. The server streams each archive, and never opens one.

use std::io;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use sqlx::types::Json;
use weft_model::outputs::Outputs;
use weft_model::run::Command;
use weft_pipelines::CellId;
use weft_protocol::AttemptId;
use weft_protocol::worker::ArtifactDigests;

use super::{attempts, store};
use crate::auth::{LiveAttempt, attempt_gone};
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, keys};

/// Where the blob store keeps them.
pub(crate) const FOLDER: &str = "artifacts";
const MAX_BYTES: u64 = 64 << 30;

/// A tar archive, compressed with zstd.
pub(crate) struct Archive {
    pub attempt: AttemptId,
    pub bytes: i64,
    pub content: BoxStream<'static, io::Result<Bytes>>,
}

/// Refuses an archive of more than the limit.
pub(crate) fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(Error::TooLarge(format!(
            "a job's artifacts take {} GiB at most; keep fewer",
            MAX_BYTES >> 30
        )));
    }
    Ok(())
}

pub(crate) async fn upload(
    platform: &Platform,
    attempt: AttemptId,
    archive: impl Stream<Item = Result<Bytes>> + Send,
) -> Result<()> {
    // Each upload has a key of its own, so that a late one cannot overwrite what an ended attempt left.
    let key = format!("{FOLDER}/{attempt}-{}", &keys::random_token()?[..16]);
    let mut received = 0;
    let archive = archive.map(move |chunk| {
        let chunk = chunk?;
        received += chunk.len() as u64;
        check_size(received).map(|()| chunk)
    });
    let mut archive = std::pin::pin!(archive.map_err(io::Error::other).fuse());
    let stored = platform.blobs.put(&key, &mut archive).await;
    if stored.as_ref().is_err_and(Error::is_outage) {
        // A worker that is cut off in the middle of its upload never hears that it should try again.
        while let Some(Ok(_)) = archive.next().await {}
    }
    match store::set_artifacts(&platform.db, attempt, &key, stored?.cast_signed()).await? {
        Some(None) => Ok(()),
        Some(Some(replaced)) => platform.blobs.delete(&replaced).await,
        None => platform
            .blobs
            .delete(&key)
            .await
            .and(Err(attempt_gone(attempt))),
    }
}

pub(crate) async fn download(platform: &Platform, attempt: AttemptId) -> Result<Archive> {
    let none = || {
        Error::NotFound(format!(
            "attempt {attempt} has no artifacts, or they are no longer kept"
        ))
    };
    open(platform, attempt).await?.ok_or_else(none)
}

async fn open(platform: &Platform, attempt: AttemptId) -> Result<Option<Archive>> {
    let stored = sqlx::query!(
        r#"select artifacts_blob as "key!", artifacts_bytes as "bytes!" from attempts
           where id = $1 and artifacts_blob is not null"#,
        attempt.0
    );
    let Some(stored) = stored.fetch_optional(&platform.db).await? else {
        return Ok(None);
    };
    let content = platform.blobs.get(&stored.key, None).await?;
    Ok(content.map(|content| Archive {
        attempt,
        bytes: stored.bytes,
        content,
    }))
}

/// Gives an attempt the artifacts of one of its cell's needs, and of nothing else. If they are lost, the attempt ends,
/// and its cell waits for them to be made again.
pub(crate) async fn download_need(
    platform: &Platform,
    attempt: &LiveAttempt,
    need: AttemptId,
) -> Result<Archive> {
    let needs = sqlx::query!(
        r#"select bool_or(n.attempt_id = $2 or n.id = (select cell_id from attempts where id = $2)) as is_needed,
               bool_or(n.status <> 'passed' or n.attempt_id > $1) as has_restarted_need
           from attempts a join cell_needs e on e.cell_id = a.cell_id join cells n on n.id = e.need_id where a.id = $1"#,
        attempt.change.unwrap_or(attempt.id).0,
        need.0
    );
    let needs = needs.fetch_one(&platform.db).await?;
    if needs.is_needed == Some(true) {
        if let Some(archive) = open(platform, need).await? {
            return Ok(archive);
        }
    // A need that was reused, and has since been restarted, no longer names the attempt that it reused.
    } else if needs.has_restarted_need != Some(true) {
        return Err(Error::Forbidden(format!(
            "attempt {} does not need attempt {need}",
            attempt.id
        )));
    }
    if attempt.change.is_some() {
        // They are another run's, which is not started again for the sake of a comparison.
        return Err(Error::NotFound(format!(
            "the artifacts of attempt {need} are no longer kept"
        )));
    }
    forget_lost_needs(platform, attempt.id).await?;
    attempts::command_cell(platform, attempt, |cell| Command::NeedsLost { cell }).await?;
    Err(attempt_gone(attempt.id))
}

/// Looks for the artifacts of all of an attempt's needs, so that those which are lost are made again together.
async fn forget_lost_needs(platform: &Platform, attempt: AttemptId) -> Result<()> {
    let kept = sqlx::query!(
        r#"select result.id, result.artifacts_blob as "key!"
           from attempts a join cell_needs e on e.cell_id = a.cell_id join cells n on n.id = e.need_id
               join attempts result on result.id = n.attempt_id
           where a.id = $1 and n.finished_at is not null and result.artifacts_blob is not null"#,
        attempt.0
    );
    for need in kept.fetch_all(&platform.db).await? {
        if !platform.blobs.has(&need.key).await? {
            tracing::warn!(attempt = need.id, "the blob store has lost {}", need.key);
            store::forget_lost_artifacts(&platform.db, need.id.into()).await?;
        }
    }
    Ok(())
}

/// Keeps the digests of an attempt's artifacts, for `reuse: inputs`.
pub(crate) async fn store_digests(
    platform: &Platform,
    attempt: AttemptId,
    digests: &ArtifactDigests,
) -> Result<()> {
    if digests
        .iter()
        .any(|(name, digest)| name.contains('\0') || digest.contains('\0'))
    {
        return Err(Error::BadRequest(
            "a file's name and digest cannot hold a NUL".to_owned(),
        ));
    }
    sqlx::query!(
        "insert into artifact_digests select id, $2 from attempts where id = $1 and status = 'running'
         on conflict do nothing",
        attempt.0,
        Json(digests) as _
    )
    .execute(&platform.db)
    .await?;
    Ok(())
}

/// What an attempt left for the cells that need its own.
pub(crate) struct Left {
    pub cell: CellId,
    /// Empty if it left no artifacts, and `None` if it left some with no digests.
    pub digests: Option<ArtifactDigests>,
    pub outputs: Outputs,
}

pub(crate) async fn left_by(platform: &Platform, attempt: AttemptId) -> Result<Left> {
    let row = sqlx::query!(
        r#"select c.key, case when a.artifacts_bytes is null then '{}' else d.digests end as "digests: Json<ArtifactDigests>",
               coalesce(a.outputs, '{}') as "outputs!: Json<Outputs>"
           from attempts a join cells c on c.id = a.cell_id left join artifact_digests d on d.attempt_id = a.id
           where a.id = $1"#,
        attempt.0
    );
    let row = row.fetch_one(&platform.db).await?;
    Ok(Left {
        cell: row.key.into(),
        digests: row.digests.map(|digests| digests.0),
        outputs: row.outputs.0,
    })
}
