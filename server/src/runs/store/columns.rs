//! Writes to the columns of runs, cells and attempts that are no part of their state: leases, logs, artifacts, findings
//! and retention.

use sqlx::types::Json;
use weft_model::CellRow;
use weft_protocol::{AttemptId, Finding, RunId, Timestamp};

use super::Locked;
use crate::platform::Database;
use crate::platform::error::Result;
use crate::platform::signals::Signal;

/// Extends a lease, and notes what the attempt is waiting for. Returns whether it is still running.
pub(in crate::runs) async fn renew_lease(
    db: &Database,
    attempt: AttemptId,
    until: Timestamp,
    why: Option<String>,
) -> Result<bool> {
    let renewed = sqlx::query!(
        "update attempts set lease_until = greatest(lease_until, $2), why = $3 where id = $1 and status = 'running'",
        attempt.0,
        until,
        why
    );
    Ok(renewed.execute(db).await?.rows_affected() == 1)
}

/// Cuts the leases that end after `latest` back to `until`.
pub(in crate::runs) async fn shorten_leases(
    db: &Database,
    latest: Timestamp,
    until: Timestamp,
) -> Result<()> {
    sqlx::query!(
        "update attempts set lease_until = $2
         where id in (select id from attempts where status = 'running' and lease_until > $1 for no key update skip locked)",
        latest,
        until
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Lets a runner use the key of an ended attempt's claim again.
pub(in crate::runs) async fn free_claim_key(db: &Database, attempt: AttemptId) -> Result<()> {
    sqlx::query!(
        "update attempts set claim_key = 'unheard ' || id where id = $1",
        attempt.0
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Stores what is new of `bytes`, and gives the log's length. `None` if the attempt has ended.
pub(in crate::runs) async fn append_log(
    db: &Database,
    attempt: AttemptId,
    offset: i64,
    bytes: &[u8],
) -> Result<Option<i64>> {
    let length = sqlx::query_scalar!(
        r#"with live as (
               select log_bytes, log_bytes >= $2 and log_bytes < $2 + length($3::bytea) as grows
               from attempts where id = $1 and status = 'running' for no key update),
           chunk as (
               insert into log_chunks select $1, log_bytes, substr($3, (log_bytes - $2)::int + 1) from live where grows),
           grown as (
               update attempts set log_bytes = $2 + length($3) where id = $1 and (select grows from live))
           select case when grows then $2 + length($3) else log_bytes end as "length!" from live"#,
        attempt.0,
        offset,
        bytes
    );
    Ok(length.fetch_optional(db).await?)
}

/// Notes that a log is in the blob store, and drops its copy here.
pub(in crate::runs) async fn mark_log_archived(db: &Database, attempt: AttemptId) -> Result<()> {
    sqlx::query!(
        "with moved as (update attempts set log_archived = true where id = $1)
         delete from log_chunks where attempt_id = $1",
        attempt.0
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Names the blob of an attempt's artifacts, and gives the one that it had. `None` if the attempt has ended.
pub(in crate::runs) async fn set_artifacts(
    db: &Database,
    attempt: AttemptId,
    key: &str,
    bytes: i64,
) -> Result<Option<Option<String>>> {
    let replaced = sqlx::query_scalar!(
        "update attempts set artifacts_blob = $2, artifacts_bytes = $3
         from (select artifacts_blob from attempts where id = $1 for no key update) old
         where id = $1 and status = 'running' returning old.artifacts_blob",
        attempt.0,
        key,
        bytes
    );
    Ok(replaced.fetch_optional(db).await?)
}

/// Notes that the blob store no longer has the artifacts of an attempt.
pub(in crate::runs) async fn forget_lost_artifacts(
    db: &Database,
    attempt: AttemptId,
) -> Result<()> {
    sqlx::query!(
        "update attempts set artifacts_blob = null where id = $1",
        attempt.0
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Notes that retention has taken the artifacts of these attempts, and with `logs_too`, drops their logs.
pub(crate) async fn forget_blobs(db: &Database, attempts: &[i64], logs_too: bool) -> Result<()> {
    sqlx::query!(
        "with chunks as (delete from log_chunks where attempt_id = any($1) and $2),
             digests as (delete from artifact_digests where attempt_id = any($1))
         update attempts set artifacts_blob = null, log_dropped = log_dropped or $2 where id = any($1)",
        attempts,
        logs_too
    )
    .execute(db)
    .await?;
    Ok(())
}

/// How far retention has dealt with a run: the values of `runs.swept`.
#[derive(Clone, Copy)]
pub(crate) enum Swept {
    Blobs = 1,
    Tests = 2,
}

/// Notes how far retention has dealt with a run, unless the run has gone on since `before`.
pub(crate) async fn mark_swept(
    db: &Database,
    run: RunId,
    swept: Swept,
    before: Timestamp,
) -> Result<()> {
    sqlx::query!(
        "update runs set swept = $2 where id = $1 and finished_at < $3",
        run.0,
        swept as i16,
        before
    )
    .execute(db)
    .await?;
    Ok(())
}

impl Locked<'_> {
    /// Replaces the findings of the run's cells.
    pub(crate) async fn set_findings(
        &mut self,
        findings: &std::collections::HashMap<CellRow, Finding>,
    ) -> Result<()> {
        sqlx::query!(
            "update cells set finding = $2::jsonb->>id::text
             where run_id = $1 and planned and finished_at is not null and finding is distinct from $2::jsonb->>id::text",
            self.record.id.0,
            Json(findings) as _
        )
        .execute(&mut **self.tx)
        .await?;
        Ok(())
    }

    /// Marks an ended run as explained. With a `sentence`, that is its summary from now on.
    pub(crate) async fn set_explanation(&mut self, sentence: Option<String>) -> Result<()> {
        sqlx::query!(
            "update runs set explaining = false, explanation = coalesce($2, explanation) where id = $1",
            self.record.id.0,
            sentence
        )
        .execute(&mut **self.tx)
        .await?;
        self.record.is_explaining = false;
        self.tx.signal(Signal::RunEnded(self.record.id));
        self.announce(false);
        Ok(())
    }
}
