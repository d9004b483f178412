//! Frees what old runs hold: first their logs and artifacts, later their passed and skipped tests and their kernels.
//!
//! Verdicts, failed tests, approvals and waivers stay. Release evidence loses only its artifacts, and the runs of a tagged
//! commit lose nothing for as long as the tag stands.

use std::time::Duration;

use itertools::Itertools;
use weft_protocol::{AttemptId, RepoId, RunId, Sha, Timestamp};

use crate::analysis::{drop_benchmarks, drop_unused_kernels};
use crate::caches;
use crate::mirrors::drop_made_commit;
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::platform::tasks::{Lane, Next, Place, Task};
use crate::runs::logs;
use crate::runs::{self, Swept};
use crate::split;

const EVERY: Duration = Duration::from_secs(60 * 60);
/// Rows in one statement, so that no transaction is long.
const BATCH: i64 = 5000;
const RUNS_AT_ONCE: i64 = 100;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub(crate) enum Retention {
    Retention,
}

impl Task for Retention {
    fn place(&self) -> Place {
        Place::new(Lane::Upkeep, None, "retention")
    }
}

struct OldRun {
    id: RunId,
    evidence: bool,
}

pub(crate) async fn sweep(platform: &Platform) -> Result<Next> {
    let now = platform.clock.now();
    for (stage, keep) in [
        (Swept::Blobs, platform.settings.keep_logs),
        (Swept::Tests, platform.settings.keep_tests),
    ] {
        let mut after = 0;
        loop {
            let old = old_runs(platform, stage, now - keep, after).await?;
            let Some(last) = old.last() else { break };
            after = last.id.0;
            for run in old {
                match stage {
                    Swept::Blobs => drop_blobs(platform, &run, now - keep).await?,
                    Swept::Tests if run.evidence => {}
                    Swept::Tests => drop_details(platform, run.id).await?,
                }
                runs::mark_swept(&platform.db, run.id, stage, now - keep).await?;
            }
        }
    }
    drop_merges(platform, now - platform.settings.keep_logs).await?;
    drop_unused_kernels(platform, now - platform.settings.keep_tests).await?;
    runs::forget_times(platform, now - platform.settings.keep_tests).await?;
    caches::sweep(platform).await?;
    Ok(Next::At(now + EVERY))
}

/// The next runs that are old enough for a stage. A run whose results others have reused is as young as the youngest of
/// those, and is evidence or tagged if one of them is.
async fn old_runs(
    platform: &Platform,
    stage: Swept,
    before: Timestamp,
    after: i64,
) -> Result<Vec<OldRun>> {
    let runs = sqlx::query_as!(
        OldRun,
        r#"select r.id, r.evidence or coalesce(reuse.evidence, false) as "evidence!"
           from runs r, lateral (
               select bool_or(evidence) as evidence, bool_or(finished_at is null or finished_at >= $2) as young
               from runs where id in (select run_id from cells where reused_from = r.id)) reuse
           where r.swept < 2 and r.swept = $1::smallint - 1 and r.id > $3 and r.finished_at < $2
               and reuse.young is not true
               and not exists (
                   select from runs kept join tags t on t.repo_id = kept.repo_id and t.commit = kept.commit
                   where kept.id = any(array(select distinct run_id from cells where reused_from = r.id) || r.id)
                       and kept.event in ('push', 'manual', 'tag'))
           order by r.id limit $4"#,
        stage as i16,
        before,
        after,
        RUNS_AT_ONCE
    );
    Ok(runs.fetch_all(&platform.db).await?)
}

/// Deletes a run's artifacts and logs. Each blob goes before the row that names it, so that an interrupted sweep leaves none behind.
async fn drop_blobs(platform: &Platform, run: &OldRun, before: Timestamp) -> Result<()> {
    let attempts = sqlx::query!(
        "select id, artifacts_blob, log_archived from attempts where run_id = $1 and finished_at < $2",
        run.id.0,
        before
    );
    let attempts = attempts.fetch_all(&platform.db).await?;
    for attempt in &attempts {
        let log =
            (attempt.log_archived && !run.evidence).then(|| logs::blob_key(AttemptId(attempt.id)));
        for key in attempt.artifacts_blob.iter().chain(&log) {
            platform.blobs.delete(key).await?;
        }
    }
    let ids = attempts.iter().map(|attempt| attempt.id).collect_vec();
    runs::forget_blobs(&platform.db, &ids, !run.evidence).await
}

/// Drops a run's passed and skipped tests, its shards' shares, its benchmarks' values, and its kernels' changes.
async fn drop_details(platform: &Platform, run: RunId) -> Result<()> {
    split::drop_items(platform, run).await?;
    drop_benchmarks(platform, run).await?;
    sqlx::query!("delete from kernel_changes where run_id = $1", run.0)
        .execute(&platform.db)
        .await?;
    loop {
        let dropped = sqlx::query!(
            "delete from test_results where ctid = any(array(
                 select ctid from test_results
                 where attempt_id = any(array(select attempt_id from test_reports where run_id = $1))
                     and outcome in ('passed', 'skipped')
                 limit $2))",
            run.0,
            BATCH
        );
        if dropped.execute(&platform.db).await?.rows_affected() < BATCH.unsigned_abs() {
            return Ok(());
        }
    }
}

/// Drops the merges and picks that no run needs any more. An open pull request keeps its merge, since a retry must test the same one.
async fn drop_merges(platform: &Platform, before: Timestamp) -> Result<()> {
    let unused = sqlx::query!(
        r#"select repo_id, commit as "commit: Sha" from made_commits m
           where kept_at < $1
               and not exists (select from made_commits later where later.repo_id = m.repo_id and later.base = m.commit)
               and (select id from runs r
                    where r.repo_id = m.repo_id and r.tested = m.commit
                        and (r.swept = 0 or r.evidence or (select bool_or(open) from pulls where run_id = r.id))
                    limit 1) is null
           limit $2"#,
        before,
        BATCH
    );
    for made in unused.fetch_all(&platform.db).await? {
        drop_made_commit(platform, RepoId(made.repo_id), &made.commit).await?;
    }
    Ok(())
}
