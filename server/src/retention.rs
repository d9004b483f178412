//! Frees what old runs hold: first their logs and artifacts, later their passed and skipped tests.
//!
//! Verdicts, failed tests, approvals and waivers stay. Release evidence loses only its artifacts.

use std::time::Duration;

use weft_protocol::{AttemptId, RepoId, RunId, Sha, Timestamp};

use crate::app::App;
use crate::error::Result;
use crate::logs;
use crate::mirrors::pack_key;
use crate::tasks::Next;

const EVERY: Duration = Duration::from_secs(60 * 60);
/// Rows in one statement, so that no transaction is long.
const BATCH: i64 = 5000;
const RUNS_AT_ONCE: i64 = 100;

/// The values of `runs.swept`.
#[derive(Clone, Copy)]
enum Stage {
    Blobs = 1,
    Tests = 2,
}

struct OldRun {
    id: RunId,
    evidence: bool,
}

pub(crate) async fn sweep(app: &App) -> anyhow::Result<Next> {
    let now = app.clock.now();
    for (stage, keep) in [(Stage::Blobs, app.config.keep_logs), (Stage::Tests, app.config.keep_tests)] {
        let mut after = 0;
        loop {
            let runs = old_runs(app, stage, now - keep, after).await?;
            let Some(last) = runs.last() else { break };
            after = last.id.0;
            for run in runs {
                match stage {
                    Stage::Blobs => drop_blobs(app, &run, now - keep).await?,
                    Stage::Tests if run.evidence => {}
                    Stage::Tests => drop_tests(app, run.id).await?,
                }
                sqlx::query!(
                    "update runs set swept = $2 where id = $1 and finished_at < $3",
                    run.id.0,
                    stage as i16,
                    now - keep
                )
                .execute(&app.db)
                .await?;
            }
        }
    }
    drop_merges(app, now - app.config.keep_logs).await?;
    Ok(Next::At(now + EVERY))
}

/// A run whose results others have reused is as young as the youngest of those, and is evidence if one of them is.
async fn old_runs(app: &App, stage: Stage, before: Timestamp, after: i64) -> Result<Vec<OldRun>> {
    let runs = sqlx::query_as!(
        OldRun,
        r#"select r.id, r.evidence or coalesce(reuse.evidence, false) as "evidence!"
           from runs r, lateral (
               select bool_or(evidence) as evidence, bool_or(finished_at is null or finished_at >= $2) as young
               from runs where id in (select run_id from cells where reused_from = r.id)) reuse
           where r.swept < 2 and r.swept = $1::smallint - 1 and r.id > $3 and r.finished_at < $2
               and reuse.young is not true
           order by r.id limit $4"#,
        stage as i16,
        before,
        after,
        RUNS_AT_ONCE
    );
    Ok(runs.fetch_all(&app.db).await?)
}

/// Each blob goes before the row that names it, so that an interrupted sweep leaves none behind.
async fn drop_blobs(app: &App, run: &OldRun, before: Timestamp) -> Result<()> {
    let attempts = sqlx::query!(
        "select id, artifacts_blob, log_archived from attempts where run_id = $1 and finished_at < $2",
        run.id.0,
        before
    );
    let attempts = attempts.fetch_all(&app.db).await?;
    for attempt in &attempts {
        let log = (attempt.log_archived && !run.evidence).then(|| logs::blob_key(AttemptId(attempt.id)));
        for key in attempt.artifacts_blob.iter().chain(&log) {
            app.blobs.delete(key).await?;
        }
    }
    sqlx::query!(
        "with chunks as (delete from log_chunks where attempt_id = any($1) and $2)
         update attempts set artifacts_blob = null, log_dropped = log_dropped or $2 where id = any($1)",
        &Vec::from_iter(attempts.iter().map(|attempt| attempt.id)),
        !run.evidence
    )
    .execute(&app.db)
    .await?;
    Ok(())
}

async fn drop_tests(app: &App, run: RunId) -> Result<()> {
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
        if dropped.execute(&app.db).await?.rows_affected() < BATCH.unsigned_abs() {
            return Ok(());
        }
    }
}

/// An open pull request keeps its merge, since a retry must test the same one.
async fn drop_merges(app: &App, before: Timestamp) -> Result<()> {
    let unused = sqlx::query!(
        r#"select repo_id, commit as "commit: Sha" from made_commits m
           where kept_at < $1
               and not exists (select from made_commits later where later.repo_id = m.repo_id and later.base = m.commit)
               and not exists (
                   select from runs r left join pulls p on p.repo_id = r.repo_id and p.number = r.pr and p.run_id = r.id
                   where r.repo_id = m.repo_id and r.tested = m.commit and (r.swept = 0 or r.evidence or p.open))
           limit $2"#,
        before,
        BATCH
    );
    for made in unused.fetch_all(&app.db).await? {
        app.blobs.delete(&pack_key(RepoId(made.repo_id), &made.commit)).await?;
        sqlx::query!("delete from made_commits where repo_id = $1 and commit = $2", made.repo_id, made.commit.as_str())
            .execute(&app.db)
            .await?;
    }
    Ok(())
}
