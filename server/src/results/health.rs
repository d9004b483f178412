//! The health of branches, commit by commit and architecture by architecture.

use std::collections::HashMap;

use weft_pipelines::{Vendor, catalog};
use weft_protocol::{ArchHealth, BranchHealth, CellStatus, CommitHealth, Health, HeatMap, Sha};

use crate::app::App;
use crate::error::Result;
use crate::repos::Repo;

const MAX_BRANCHES: i64 = 12;
const MAX_COMMITS: i64 = 50;
/// Of a branch, or for the list of branches of a repository: how many of the latest runs are looked at.
const MAX_RUNS: i64 = 1000;
/// A branch that stands still is run night after night.
const RUNS_PER_COMMIT: i32 = 5;

/// By vendor, then in the catalog's order, so that `sm_100` follows `sm_90`. What has no vendor comes last.
pub(super) fn arch_order(vendor: Option<Vendor>, arch: Option<&str>) -> impl Ord + use<> {
    let entry = arch.and_then(catalog::find);
    let place = catalog::architectures().position(|known| entry.is_some_and(|entry| entry.name == known.name));
    (vendor.is_none(), vendor, place.unwrap_or(usize::MAX), arch.map(str::to_owned))
}

/// The default branch first, then the branches that were run last.
pub(crate) async fn branches(app: &App, repo: &Repo) -> Result<Vec<BranchHealth>> {
    let names = sqlx::query_scalar!(
        r#"select branch as "branch!" from (
               (select branch, id from runs where repo_id = $1 and event in ('push', 'manual', 'schedule')
                order by id desc limit $3)
               union all select $2, null) latest
           group by branch order by branch <> $2, max(id) desc limit $4"#,
        repo.id.0,
        repo.default_branch,
        MAX_RUNS,
        MAX_BRANCHES
    );
    let mut branches = Vec::new();
    for branch in names.fetch_all(&app.db).await? {
        branches.extend(commits(app, repo, &branch, 1).await?.pop().map(|latest| BranchHealth { branch, latest }));
    }
    Ok(branches)
}

pub(crate) async fn heat_map(app: &App, repo: &Repo, branch: Option<&str>) -> Result<HeatMap> {
    let branch = branch.unwrap_or(&repo.default_branch);
    Ok(HeatMap { commits: commits(app, repo, branch, MAX_COMMITS).await?, branch: branch.to_owned() })
}

async fn commits(app: &App, repo: &Repo, branch: &str, most: i64) -> Result<Vec<CommitHealth>> {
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
    let commits = commits.fetch_all(&app.db).await?;
    let with_later = commits.iter().flat_map(|it| it.runs.iter().enumerate().map(|(at, run)| (run, &it.runs[..at])));
    let with_later: Vec<_> = with_later.map(|(run, later)| serde_json::json!({"id": run, "later": later})).collect();
    let tallies = sqlx::query!(
        r#"select r.id as "run!", t.vendor, t.archs, t.status as "status: CellStatus", t.on_gpu as "on_gpu!", t.cells as "cells!",
               t.declared as "declared!"
           from jsonb_to_recordset($1) r (id bigint, later bigint[]), lateral (
               select vendor, archs, status, gpus > 0 as on_gpu, count(*) as cells, count(*) filter (where gpus > 0 and case
                   when reused_from is null then attempt_id in (select id from attempts where run_id = r.id and declared)
                   else (select declared from attempts where id = attempt_id) end) > 0 as declared
               from cells c
               where run_id = r.id and planned and required and (r.later = '{}' or key not in (
                   select key from cells where run_id = any(r.later) and planned))
               group by 1, 2, 3, 4) t
           order by r.id desc"#,
        serde_json::Value::Array(with_later)
    );
    let place: HashMap<i64, usize> =
        commits.iter().enumerate().flat_map(|(at, it)| it.runs.iter().map(move |run| (*run, at))).collect();
    let mut archs: Vec<Vec<ArchHealth>> = vec![Vec::new(); commits.len()];
    for row in tallies.fetch_all(&app.db).await? {
        let (health, cells) = (health(row.status, row.on_gpu), row.cells.try_into().unwrap_or(u32::MAX));
        let (vendor, run) = (row.vendor.and_then(|vendor| vendor.parse().ok()), row.run.into());
        let failed = if health == Health::Failing { cells } else { 0 };
        let names = row.archs.iter().cloned().map(Some).chain(row.archs.is_empty().then_some(None));
        for arch in names {
            add(
                &mut archs[place[&row.run]],
                ArchHealth { vendor, arch, health, declared: row.declared, cells, failed, run },
            );
        }
    }
    let commits = commits.into_iter().zip(archs).map(|(it, mut archs)| {
        archs.sort_by_cached_key(|arch| arch_order(arch.vendor, arch.arch.as_deref()));
        CommitHealth { commit: it.commit, title: it.title, run: it.latest.into(), at: it.at, archs }
    });
    Ok(commits.collect())
}

fn health(status: CellStatus, on_gpu: bool) -> Health {
    match status {
        CellStatus::Failed | CellStatus::TimedOut => Health::Failing,
        CellStatus::Waiting | CellStatus::Queued | CellStatus::Running => Health::Running,
        CellStatus::Errored | CellStatus::NoRunner | CellStatus::Blocked | CellStatus::Cancelled => Health::Incomplete,
        CellStatus::Waived => Health::Waived,
        CellStatus::Passed if on_gpu => Health::Tested,
        CellStatus::Passed => Health::Built,
    }
}

fn add(archs: &mut Vec<ArchHealth>, more: ArchHealth) {
    let Some(known) = archs.iter_mut().find(|it| it.vendor == more.vendor && it.arch == more.arch) else {
        return archs.push(more);
    };
    known.declared |= more.declared;
    known.cells += more.cells;
    known.failed += more.failed;
    if more.health < known.health {
        (known.health, known.run) = (more.health, more.run);
    }
}
