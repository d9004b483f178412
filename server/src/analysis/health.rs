//! The health of branches, commit by commit and architecture by architecture.

use std::collections::HashMap;

use itertools::Itertools;
use weft_model::rollup::{self, CellOutcome};
use weft_pipelines::Vendor;
use weft_pipelines::catalog::arch_order;
use weft_protocol::{
    ArchHealth, BranchHealth, CellStatus, CommitHealth, Health, HeatMap, RunId, Sha,
};

use crate::platform::Platform;
use crate::platform::error::Result;
use crate::repos::Repo;

const MAX_BRANCHES: i64 = 12;
const MAX_COMMITS: i64 = 50;
/// Of a branch, or for the list of branches of a repository: how many of the latest runs are looked at.
const MAX_RUNS: i64 = 1000;
/// A branch that stands still is run night after night.
const RUNS_PER_COMMIT: i32 = 5;

/// How each branch stands by architecture: the default branch first, then those that were run last.
pub(crate) async fn branches(platform: &Platform, repo: &Repo) -> Result<Vec<BranchHealth>> {
    let names = sqlx::query_scalar!(
        r#"select branch as "branch!" from (
               (select branch, id from runs where repo_id = $1 and event in ('push', 'manual', 'schedule')
                    and inputs->'detached' is null
                order by id desc limit $3)
               union all select $2, null) latest
           group by branch order by branch <> $2, max(id) desc limit $4"#,
        repo.id.0,
        repo.default_branch,
        MAX_RUNS,
        MAX_BRANCHES
    );
    let mut branches = Vec::new();
    for branch in names.fetch_all(&platform.db).await? {
        branches.extend(
            commits(platform, repo, &branch, 1)
                .await?
                .pop()
                .map(|latest| BranchHealth { branch, latest }),
        );
    }
    Ok(branches)
}

pub(crate) async fn heat_map(
    platform: &Platform,
    repo: &Repo,
    branch: Option<&str>,
) -> Result<HeatMap> {
    let branch = branch.unwrap_or(&repo.default_branch);
    Ok(HeatMap {
        commits: commits(platform, repo, branch, MAX_COMMITS).await?,
        branch: branch.to_owned(),
    })
}

async fn commits(
    platform: &Platform,
    repo: &Repo,
    branch: &str,
    most: i64,
) -> Result<Vec<CommitHealth>> {
    let commits = sqlx::query!(
        r#"select commit as "commit: Sha", max(title) as "title!", min(created_at) as "at!", max(id) as "latest!",
               (array_agg(id order by id desc))[:$5] as "runs!"
           from (select id, commit, title, created_at from runs
                 where repo_id = $1 and branch = $2 and event in ('push', 'manual', 'schedule')
                 order by id desc limit $3) latest
           group by commit order by min(id) desc limit $4"#,
        repo.id.0,
        branch,
        MAX_RUNS,
        most,
        RUNS_PER_COMMIT
    );
    let commits = commits.fetch_all(&platform.db).await?;
    let with_later = commits.iter().flat_map(|commit| {
        commit
            .runs
            .iter()
            .enumerate()
            .map(|(at, run)| (run, &commit.runs[..at]))
    });
    let with_later: Vec<_> = with_later
        .map(|(run, later)| serde_json::json!({"id": run, "later": later}))
        .collect();
    let tallies = sqlx::query!(
        r#"select r.id as "run!", t.vendor, t.archs, t.status as "status: CellStatus", t.on_gpu as "on_gpu!", t.cells as "cells!",
               t.declared as "declared!", t.required
           from jsonb_to_recordset($1) r (id bigint, later bigint[]), lateral (
               select vendor, archs, status, required, gpus > 0 as on_gpu, count(*) as cells, count(*) filter (where gpus > 0 and case
                   when reused_from is null then attempt_id in (select id from attempts where run_id = r.id and declared)
                   else (select declared from attempts where id = attempt_id) end) > 0 as declared
               from cells c
               where run_id = r.id and planned and (required or definition->>'probe_of' is null) and (r.later = '{}' or key not in (
                   select key from cells where run_id = any(r.later) and planned))
               group by 1, 2, 3, 4, 5) t
           order by r.id desc"#,
        serde_json::Value::Array(with_later)
    );
    let place: HashMap<i64, usize> = commits
        .iter()
        .enumerate()
        .flat_map(|(at, commit)| commit.runs.iter().map(move |run| (*run, at)))
        .collect();
    let mut by_commit = vec![HashMap::<_, Vec<AlikeCells>>::new(); commits.len()];
    for row in tallies.fetch_all(&platform.db).await? {
        let vendor: Option<Vendor> = row.vendor.and_then(|vendor| vendor.parse().ok());
        let cells = AlikeCells {
            outcome: CellOutcome {
                required: row.required,
                status: row.status,
                uses_gpus: row.on_gpu,
            },
            count: row.cells.try_into().unwrap_or(u32::MAX),
            declared: row.declared,
            run: row.run.into(),
        };
        for arch in row
            .archs
            .iter()
            .cloned()
            .map(Some)
            .chain(row.archs.is_empty().then_some(None))
        {
            by_commit[place[&row.run]]
                .entry((vendor, arch))
                .or_default()
                .push(cells);
        }
    }
    let commits = commits.into_iter().zip(by_commit).map(|(commit, archs)| {
        let archs = archs
            .into_iter()
            .filter_map(|((vendor, arch), cells)| arch_health(vendor, arch, cells));
        let archs = archs
            .sorted_by_cached_key(|arch| arch_order(arch.vendor, arch.arch.as_deref()))
            .collect();
        CommitHealth {
            commit: commit.commit,
            title: commit.title,
            run: commit.latest.into(),
            at: commit.at,
            archs,
        }
    });
    Ok(commits.collect())
}

/// Cells of one run and one architecture that stand alike.
#[derive(Clone, Copy)]
struct AlikeCells {
    outcome: CellOutcome,
    count: u32,
    declared: bool,
    run: RunId,
}

/// Rolls up the cells of one architecture, of which those of the newest run come first.
fn arch_health(
    vendor: Option<Vendor>,
    arch: Option<String>,
    cells: Vec<AlikeCells>,
) -> Option<ArchHealth> {
    let cells = rollup::deciding(
        cells,
        |alike| alike.outcome.required,
        |alike| alike.outcome.health() == Health::Tested,
    );
    let worst = cells.iter().min_by_key(|alike| alike.outcome.health())?;
    Some(ArchHealth {
        vendor,
        arch,
        health: worst.outcome.health(),
        declared: cells.iter().any(|alike| alike.declared),
        cells: cells.iter().map(|alike| alike.count).sum(),
        failed: cells
            .iter()
            .filter(|alike| alike.outcome.health() == Health::Failing)
            .map(|alike| alike.count)
            .sum(),
        run: worst.run,
    })
}
