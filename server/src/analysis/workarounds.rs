//! A branch's workarounds, and the signs of whether each is still needed.

mod trials;

use std::collections::HashMap;

use itertools::Itertools;
use weft_git::PipelineFile;
use weft_pipelines::{Selector, Workaround};
use weft_protocol::{RunId, Sha, Timestamp, WorkaroundReport, WorkaroundStatus};

use super::AnalysisTask;
use super::health::known_branch;
use crate::platform::Platform;
use crate::platform::Tx;
use crate::platform::error::Result;
use crate::platform::text::list;
use crate::repos::{self, Repo};
use crate::runs::RunRecord;
use crate::services::Services;

/// Takes in a branch run's workarounds and trials. Returns the issues of those that this run shows to be removable.
pub(super) async fn record(tx: &mut Tx, run: &RunRecord) -> Result<Vec<String>> {
    // Runs of one branch can end at the same time.
    sqlx::query!(
        "select pg_advisory_xact_lock(hashtextextended($1, $2))",
        format!("workarounds {}", run.branch),
        run.repo.0
    )
    .execute(&mut **tx)
    .await?;
    let stored = sqlx::query!(
        r#"select pipeline, not exists (
               select from runs later where repo_id = r.repo_id and branch = r.branch and id > r.id and plan is not null
                   and event in ('push', 'manual', 'schedule') and status in ('passed', 'failed')
                   and pipeline <> r.pipeline) as "is_current!"
           from runs r where id = $1"#,
        run.id.0
    );
    let stored = stored.fetch_one(&mut **tx).await?;
    if !stored.is_current {
        return Ok(Vec::new());
    }
    let pipeline = stored
        .pipeline
        .and_then(|bytes| PipelineFile::from_stored(bytes).parse().ok());
    let Some(pipeline) = pipeline else {
        return Ok(Vec::new());
    };
    let rules: Vec<(&Selector, Workaround)> = pipeline.workarounds().collect();
    let ids = store_list(tx, run, &rules).await?;
    if rules.is_empty() {
        return Ok(Vec::new());
    }

    let rules = rules.iter().filter_map(|(selector, workaround)| {
        Some(trials::Rule {
            id: *ids.get(&(workaround.issue.clone(), selector.to_string()))?,
            selector,
            workaround,
        })
    });
    trials::record(tx, run.id, &rules.collect_vec()).await
}

/// Stores a pipeline's workarounds, and returns their ids by issue and selector.
async fn store_list(
    tx: &mut Tx,
    run: &RunRecord,
    rules: &[(&Selector, Workaround)],
) -> Result<HashMap<(String, String), i64>> {
    let listed =
        rules.iter().map(|(cells, rule)| serde_json::json!({"issue": rule.issue, "cells": cells, "until": rule.until}));
    let rows = sqlx::query!(
        r#"with listed as (
               select issue, cells, min(until) as until
               from jsonb_to_recordset($3) it (issue text, cells text, until date) group by 1, 2),
           gone as (
               delete from workarounds
               where repo_id = $1 and branch = $2 and (issue, cells) not in (select issue, cells from listed)),
           kept as (
               update workarounds w set until = listed.until from listed
               where repo_id = $1 and branch = $2 and (w.issue, w.cells) = (listed.issue, listed.cells)
               returning id, w.issue, w.cells),
           added as (
               insert into workarounds (repo_id, branch, issue, cells, since, until)
               select $1, $2, issue, cells, $4, until from listed where (issue, cells) not in (select issue, cells from kept)
               returning id, issue, cells)
           select id as "id!", issue as "issue!", cells as "cells!", false as "is_new!" from kept
           union all select *, true from added"#,
        run.repo.0,
        run.branch,
        serde_json::Value::from_iter(listed),
        tx.now
    );
    let rows = rows.fetch_all(&mut **tx).await?;
    if rows.iter().any(|row| row.is_new) {
        tx.enqueue(AnalysisTask::DateWorkarounds {
            repo: run.repo,
            run: run.id,
        });
    }
    Ok(rows
        .into_iter()
        .map(|row| ((row.issue, row.cells), row.id))
        .collect())
}

/// Dates the workarounds that a run brought to light by the commit that first named their issue.
pub(super) async fn date(services: &Services, run: RunId) -> Result<()> {
    let found = sqlx::query!(
        r#"select w.id, w.issue, r.repo_id, r.commit as "commit: Sha"
           from runs r join workarounds w on (w.repo_id, w.branch) = (r.repo_id, r.branch)
           where r.id = $1 and w.since >= r.created_at"#,
        run.0
    );
    for row in found.fetch_all(&services.db).await? {
        let Some(repo) = repos::active(services, row.repo_id.into()).await? else {
            break;
        };
        let mirror = services.mirrors.open(&repo).await?;
        mirror.ensure(&row.commit).await?;
        let since = mirror
            .with(move |git| git.first_in_pipeline(&row.commit, &row.issue))
            .await?;
        let since = since.and_then(|seconds| Timestamp::from_timestamp(seconds, 0));
        sqlx::query!(
            "update workarounds set since = least(since, $2) where id = $1",
            row.id,
            since
        )
        .execute(&services.db)
        .await?;
    }
    Ok(())
}

/// A branch's workarounds, oldest first.
pub(crate) async fn workarounds(
    platform: &Platform,
    repo: &Repo,
    branch: Option<&str>,
) -> Result<Vec<WorkaroundReport>> {
    let rows = sqlx::query!(
        r#"select w.issue, w.cells, w.since, w.until, max(t.run_id) as run,
               array_agg(t.why order by t.cell) filter (where t.needed) as needed,
               array_agg(t.why order by t.cell) filter (where not t.needed) as spare,
               array_agg(t.why order by t.cell) filter (where t.cell is not null and t.needed is null) as untried
           from workarounds w left join workaround_trials t on t.workaround_id = w.id
           where w.repo_id = $1 and w.branch = $2 group by w.id order by w.since, w.issue, w.cells"#,
        repo.id.0,
        known_branch(platform, repo, branch).await?
    );
    let today = platform.clock.now().date_naive();
    let reports = rows.fetch_all(&platform.db).await?.into_iter().map(|row| {
        let (status, why) = match (row.needed, row.spare) {
            (Some(needed), Some(spare)) => (
                WorkaroundStatus::Needed,
                format!(
                    "It could be narrowed: {}, but {}.",
                    list(&needed, 2),
                    list(&spare, 2)
                ),
            ),
            (Some(needed), None) => (
                WorkaroundStatus::Needed,
                format!("It is still needed: {}.", list(&needed, 2)),
            ),
            (None, Some(spare)) if let Some(untried) = row.untried => (
                WorkaroundStatus::Untried,
                format!(
                    "It was not tried {}. Elsewhere, {}.",
                    list(&untried, 2),
                    list(&spare, 2)
                ),
            ),
            (None, Some(spare)) => (
                WorkaroundStatus::Removable,
                format!("It can go: {}.", list(&spare, 2)),
            ),
            (None, None) if let Some(untried) = row.untried => (
                WorkaroundStatus::Untried,
                format!(
                    "It was not tried {}. Probes run only on a `schedule`.",
                    list(&untried, 2)
                ),
            ),
            (None, None) => (
                WorkaroundStatus::Untried,
                "No run has tried without it; a `schedule` trigger would.".to_owned(),
            ),
        };
        let expired = row.until.is_some_and(|until| until < today);
        let run = row.run.map(RunId);
        WorkaroundReport {
            issue: row.issue,
            cells: row.cells,
            since: row.since,
            until: row.until,
            expired,
            status,
            why,
            run,
        }
    });
    Ok(reports.collect())
}
