//! The health of branches, commit by commit and architecture by architecture.

mod lineage;

use std::collections::HashMap;

use itertools::Itertools;
use weft_model::rollup::{self, CellOutcome};
use weft_pipelines::catalog::arch_order;
use weft_pipelines::text::nearest;
use weft_pipelines::{CellId, Os, Vendor};
use weft_protocol::{
    ArchHealth, BranchHealth, CellStatus, CommitHealth, Health, HeatMap, RunId, Sha, Timestamp,
};

use self::lineage::Lineage;
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, text};
use crate::repos::Repo;

const MAX_BRANCHES: i64 = 12;
const MAX_COMMITS: i64 = 50;
/// Of a branch, or for the list of branches of a repository: how many of the latest runs are looked at.
const MAX_RUNS: i64 = 1000;
/// A branch that stands still is run night after night.
const RUNS_PER_COMMIT: i32 = 5;
/// The most characters of a mistyped name that a message repeats.
const MAX_QUOTED: usize = 200;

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

/// The branch that was asked for, or else the default one. A name that the repository does not have, and that no run
/// had, is refused, so that a mistyped branch does not read as one without results.
pub(super) async fn known_branch<'a>(
    platform: &Platform,
    repo: &'a Repo,
    asked: Option<&'a str>,
) -> Result<&'a str> {
    let Some(branch) = asked.filter(|branch| *branch != repo.default_branch) else {
        return Ok(&repo.default_branch);
    };
    let may_exist = sqlx::query_scalar!(
        r#"select not tips_known or exists (select from branches where repo_id = $1 and name = $2)
               or exists (select from runs where repo_id = $1 and branch = $2) as "may_exist!"
           from repos where id = $1"#,
        repo.id.0,
        branch
    );
    if may_exist.fetch_one(&platform.db).await? {
        return Ok(branch);
    }
    let names = sqlx::query_scalar!("select name from branches where repo_id = $1", repo.id.0);
    let names = names.fetch_all(&platform.db).await?;
    let branch = text::clip(branch, MAX_QUOTED);
    let advice = match nearest(&branch, names.iter().map(String::as_str)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "check its spelling, or push it first".to_owned(),
    };
    Err(Error::NotFound(format!(
        "{} has no branch {branch:?}; {advice}",
        repo.name
    )))
}

pub(crate) async fn heat_map(
    platform: &Platform,
    repo: &Repo,
    branch: Option<&str>,
) -> Result<HeatMap> {
    let branch = known_branch(platform, repo, branch).await?;
    let mut commits = commits(platform, repo, branch, MAX_COMMITS).await?;
    let blamed = sqlx::query!(
        r#"select distinct b.culprit->>'commit' as "commit!: Sha", (select key from cells where id = b.cell_id) as "cell!"
           from (select id from runs where repo_id = $1 and branch = $2 and event in ('push', 'manual', 'schedule')
                 order by id desc limit $3) r
               join bisections b on b.run_id = r.id and b.status = 'found'
           order by 2"#,
        repo.id.0,
        branch,
        MAX_RUNS
    );
    for blamed in blamed.fetch_all(&platform.db).await? {
        if let Some(culprit) = commits.iter_mut().find(|it| it.commit == blamed.commit) {
            culprit.broke.push(CellId::from(blamed.cell));
        }
    }
    Ok(HeatMap {
        commits,
        branch: branch.to_owned(),
    })
}

/// A commit that a run of its branch, or a bisection, has tried.
struct TriedCommit {
    commit: Sha,
    title: String,
    at: Timestamp,
    latest: RunId,
    runs: Vec<i64>,
    only_bisected: bool,
}

async fn tried_commits(
    platform: &Platform,
    repo: &Repo,
    branch: &str,
    most: i64,
) -> Result<Vec<TriedCommit>> {
    let lineage = Lineage::read(platform, repo.id, branch).await?;
    // A commit outside the lineage is older than all of it, unless it has an ancestor there. Then it was removed.
    let commits = sqlx::query_as!(
        TriedCommit,
        r#"with own as materialized (
               select id, commit, title, created_at, inputs ? 'given' as has_inputs from runs
               where repo_id = $1 and branch = $2 and event in ('push', 'manual', 'schedule')
               order by id desc limit $3),
           tried as (
               select *, true as is_own from own
               union all
               select id, commit, title, created_at, inputs ? 'given', false from runs
               where parent_id = any(array(select id from own)) and event = 'bisect' and plan is not null
                   and not inputs ? 'comparisons')
           select commit as "commit!: Sha", title as "title!", at as "at!", latest as "latest!: RunId", runs as "runs!",
               only_bisected as "only_bisected!"
           from (select commit, max(title) as title, min(created_at) as at, not bool_or(is_own) as only_bisected,
                     coalesce(max(id) filter (where is_own), max(id)) as latest,
                     (array_agg(id order by is_own desc, has_inputs, id desc))[:$5] as runs
                 from tried where commit <> all($7)
                 group by commit order by array_position($6, commit), min(id) desc offset 0) c
           where commit = any($6) or not exists (
               select from unnest((select ancestors || base from runs where id = c.latest)) ancestor
               where ancestor in (select unnest($6)) offset 0)
           limit $4"#,
        repo.id.0,
        branch,
        MAX_RUNS,
        most,
        RUNS_PER_COMMIT,
        &lineage.commits,
        &lineage.removed
    );
    Ok(commits.fetch_all(&platform.db).await?)
}

/// Each cell counts with its latest state on the commit. One that gave no result, as in a run that was cancelled, hides
/// no earlier result; the release board goes by the same rule. Nor does a run that was given inputs, since its result may
/// be about those.
async fn commits(
    platform: &Platform,
    repo: &Repo,
    branch: &str,
    most: i64,
) -> Result<Vec<CommitHealth>> {
    let commits = tried_commits(platform, repo, branch, most).await?;
    let runs = commits
        .iter()
        .map(|commit| serde_json::json!({"commit": commit.commit, "runs": commit.runs}));
    let tallies = sqlx::query!(
        r#"select r.commit as "commit!: Sha", t.run_id as run, t.vendor, t.archs, t.status as "status: CellStatus",
               t.on_gpu as "on_gpu!", t.cells as "cells!", t.declared as "declared!", t.required, t.os as "os!"
           from jsonb_to_recordset($1) r (commit text, runs bigint[]), lateral (
               select run_id, vendor, archs, status, required, gpus > 0 as on_gpu, os, count(*) as cells,
                   count(*) filter (where gpus > 0 and case
                       when reused_from is null
                           then attempt_id in (select id from attempts where run_id = any(r.runs) and declared)
                       else (select declared from attempts where id = attempt_id) end) > 0 as declared
               from (select distinct on (key collate "C")
                         run_id, vendor, archs, status, required, gpus, reused_from, attempt_id, requirement->>'os' as os
                     from cells
                     where run_id = any(r.runs) and planned and (required or definition->>'probe_of' is null)
                     order by key collate "C", status in ('cancelled', 'errored', 'no_runner', 'blocked'),
                         run_id in (select id from runs where id = any(r.runs) and inputs ? 'given'),
                         finished_at desc nulls first, id desc) c
               group by 1, 2, 3, 4, 5, 6, 7) t
           order by t.run_id desc"#,
        serde_json::Value::from_iter(runs)
    );
    let mut by_commit = HashMap::<Sha, HashMap<_, Vec<AlikeCells>>>::new();
    for row in tallies.fetch_all(&platform.db).await? {
        let archs = by_commit.entry(row.commit).or_default();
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
            archs
                .entry((vendor, arch, Os::new(&row.os)))
                .or_default()
                .push(cells);
        }
    }
    let commits = commits.into_iter().map(|commit| {
        let archs = by_commit
            .remove(&commit.commit)
            .unwrap_or_default()
            .into_iter()
            .filter_map(|((vendor, arch, os), cells)| arch_health(vendor, arch, os, cells));
        let archs = archs
            .sorted_by_cached_key(|arch| {
                (
                    arch_order(arch.vendor, arch.arch.as_deref()),
                    arch.os.clone(),
                )
            })
            .collect();
        CommitHealth {
            commit: commit.commit,
            title: commit.title,
            run: commit.latest,
            at: commit.at,
            archs,
            only_bisected: commit.only_bisected,
            broke: Vec::new(),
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
    os: Os,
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
        os,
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
