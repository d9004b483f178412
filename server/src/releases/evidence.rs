//! What has run on a branch's tip or on a tag, and before it.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use sqlx::types::Json;
use weft_model::Waiver;
use weft_model::reuse::is_same_work;
use weft_pipelines::{Cell, CellId, Plan, SkipKind, Version};
use weft_protocol::{AttemptId, CellStatus, Gpu, RepoId, RunId, Sha};

use super::subject::Subject;
use crate::fleet::family_members_used;
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::runs;

/// How far back a stale result is looked for.
const EARLIER_RUNS: i64 = 50;

#[derive(Default)]
pub(super) struct BranchResults {
    /// Of each cell, its latest pass or failure on the tip, and else its latest state there.
    pub on_tip: Vec<Outcome>,
    /// Who waived each cell, and why.
    pub waivers: HashMap<CellId, Waiver>,
    /// The latest result on another commit of the branch, by cell less its shard.
    pub earlier: HashMap<CellId, Earlier>,
}

pub(super) struct Outcome {
    pub cell: Cell,
    pub status: CellStatus,
    pub why: String,
    pub run: RunId,
    pub attempt: Option<AttemptId>,
    pub declared: bool,
    /// The version that its runner had.
    pub toolkit: Option<Version>,
    /// For a family target, the chips that it ran on.
    pub ran_on: Vec<String>,
    /// How many tests its reports list, and how many of those were skipped.
    pub tests: i64,
    pub skipped_tests: i64,
}

pub(super) struct Earlier {
    pub passed: bool,
    pub commit: Sha,
    pub run: RunId,
}

/// Reads what is known of the cells of `plan`, and of any others that ran on the commit.
pub(super) async fn read(
    platform: &Platform,
    repo: RepoId,
    subject: &Subject,
    plan: &Plan,
) -> Result<BranchResults> {
    let mut on_tip = on_tip(platform, repo, subject, &plan.cells).await?;
    if subject.tag.is_some() {
        // A tag's own run is on no branch, so it also has what the branch rules out, such as the job that publishes it.
        let skipped = plan.skipped.iter();
        let unsupported = skipped.filter(|cell| cell.kind == SkipKind::Unsupported);
        let unsupported: HashSet<CellId> = unsupported.map(|it| it.id.without_shard()).collect();
        on_tip.retain(|outcome| !unsupported.contains(&outcome.cell.id.without_shard()));
    }
    let mut waivers = HashMap::new();
    for branch in subject.run_branches() {
        let db = &mut platform.db.acquire().await?;
        waivers.extend(runs::waivers_on_branch(db, repo, &branch, &subject.commit).await?);
    }
    // Only a cell with no result on the tip is shown with an earlier one.
    let has_result =
        |it: &&Outcome| it.status == CellStatus::Passed || it.status.is_script_failure();
    let settled: HashSet<&CellId> = on_tip
        .iter()
        .filter(has_result)
        .map(|it| &it.cell.id)
        .collect();
    let is_complete = plan.cells.iter().all(|cell| settled.contains(&cell.id));
    let earlier = match is_complete || subject.tag.is_some() {
        true => HashMap::new(),
        false => earlier(platform, repo, subject).await?,
    };
    Ok(BranchResults {
        on_tip,
        waivers,
        earlier,
    })
}

/// The newest run of the commit that has not ended.
pub(super) async fn running(
    platform: &Platform,
    repo: RepoId,
    subject: &Subject,
) -> Result<Option<RunId>> {
    let run = sqlx::query_scalar!(
        r#"select max(id) as "id: RunId" from runs
           where repo_id = $1 and branch = any($2) and commit = $3 and finished_at is null
               and event in ('push', 'manual', 'schedule', 'tag')"#,
        repo.0,
        &subject.run_branches(),
        subject.commit.as_str()
    );
    Ok(run.fetch_one(&platform.db).await?)
}

/// The best outcome of each cell on the tip. A stored pipeline, or the default branch's, can change while the tip stands
/// still, so an outcome counts only if the cell and its needs were then as they are `planned` now.
///
/// The shards of a `split` all come from one run, since shares of different deals may miss an item. That is the latest in
/// which all passed, or else the latest. Of other runs, only later failures count.
async fn on_tip(
    platform: &Platform,
    repo: RepoId,
    tip: &Subject,
    planned: &[Cell],
) -> Result<Vec<Outcome>> {
    let rows = sqlx::query!(
        r#"with runs_on_tip as materialized (
               select id, dense_rank() over (order by sha256(pipeline)) as pipeline from runs
               where repo_id = $1 and branch = any($2) and commit = $3 and tested = $3 and not fork
                   and not inputs ? 'comparisons'),
           best_deals as materialized (
               select distinct on (d.cell, r.pipeline) d.cell, r.pipeline, r.id as run_id,
                   (select min(attempt_id) from shares where deal_id = d.id) as first_attempt
               from runs_on_tip r join deals d on d.run_id = any(array(
                   select distinct reused_from from cells where run_id = r.id) || r.id)
               where exists (select from shares s join cells c on c.attempt_id = s.attempt_id
                             where s.deal_id = d.id and c.run_id = r.id and c.planned)
               order by d.cell, r.pipeline, is_passed_deal(d.id) desc, d.id desc, r.id desc)
           select cell as "cell: Json<Cell>", status as "status: CellStatus", why, run_id, declared as "declared?",
               attempt_id, toolkit, gpus as "gpus?: Json<Vec<Gpu>>", pipeline as "pipeline!",
               (select passed + failed + expected_failures + skipped from test_reports t
                where t.attempt_id = best.attempt_id) as "tests?",
               (select skipped from test_reports t where t.attempt_id = best.attempt_id) as "skipped_tests?"
           from (select distinct on (c.key, r.pipeline) c.definition as cell, c.status, c.why, c.run_id, c.attempt_id, a.declared,
                     a.toolkit, a.gpus, r.pipeline, c.key, c.id, c.status in ('passed', 'failed', 'timed_out') as has_result,
                     coalesce(a.finished_at, c.finished_at) as ended_at
                 from runs_on_tip r join cells c on c.run_id = r.id and c.planned
                     left join attempts a on a.id = c.attempt_id
                     left join best_deals b on b.pipeline = r.pipeline
                         and b.cell = regexp_replace(c.key, '/shard=[0-9]+(/[a-z]+)?$', '\1')
                 where b.run_id is null or b.run_id = c.run_id
                     or c.status in ('failed', 'timed_out') and a.id > b.first_attempt
                 order by c.key, r.pipeline, has_result desc, ended_at desc nulls first, c.id desc) best
           order by key, has_result desc, ended_at desc nulls first, id desc"#,
        repo.0,
        &tip.run_branches(),
        tip.commit.as_str()
    );
    let rows = rows.fetch_all(&platform.db).await?;
    let by_id: HashMap<&CellId, &Cell> = planned.iter().map(|cell| (&cell.id, cell)).collect();
    let is_redefined = |cell: &Cell| {
        by_id
            .get(&cell.id)
            .is_some_and(|now| !is_same_work(cell, now))
    };
    let mut outdated: HashSet<(i64, &CellId)> = rows
        .iter()
        .filter(|row| is_redefined(&row.cell))
        .map(|row| (row.pipeline, &row.cell.id))
        .collect();
    let pipelines = rows.iter().map(|row| row.pipeline).unique().collect_vec();
    for (cell, &pipeline) in planned.iter().cartesian_product(&pipelines) {
        if cell
            .needs
            .iter()
            .any(|need| outdated.contains(&(pipeline, need)))
        {
            outdated.insert((pipeline, &cell.id));
        }
    }
    let current = rows
        .iter()
        .filter(|row| !outdated.contains(&(row.pipeline, &row.cell.id)));
    let outcomes = current.unique_by(|row| &row.cell.id).map(|row| Outcome {
        cell: row.cell.0.clone(),
        status: row.status,
        why: row.why.clone().unwrap_or_default(),
        run: row.run_id.into(),
        attempt: row.attempt_id.map(AttemptId),
        ran_on: row
            .gpus
            .as_ref()
            .map(|gpus| family_members_used(&row.cell, gpus))
            .unwrap_or_default(),
        declared: row.declared.unwrap_or(false),
        tests: row.tests.map_or(0, i64::from),
        skipped_tests: row.skipped_tests.map_or(0, i64::from),
        toolkit: row
            .toolkit
            .as_ref()
            .and_then(|version| version.parse().ok()),
    });
    Ok(outcomes.collect())
}

async fn earlier(
    platform: &Platform,
    repo: RepoId,
    tip: &Subject,
) -> Result<HashMap<CellId, Earlier>> {
    let rows = sqlx::query!(
        r#"select * from (
               select distinct on (c.key) c.key, c.status = 'passed' as "passed!", r.commit as "commit: Sha", r.id
               from (select id, commit from runs
                     where repo_id = $1 and branch = $2 and commit <> $3
                         and event in ('push', 'manual', 'schedule', 'baseline') and not inputs ? 'comparisons'
                     order by id desc limit $4) r
               join cells c on c.run_id = r.id and c.planned and c.status in ('passed', 'failed', 'timed_out')
               order by c.key, r.id desc) latest
           order by id"#,
        repo.0,
        tip.name,
        tip.commit.as_str(),
        EARLIER_RUNS
    );
    let mut earlier: HashMap<CellId, Earlier> = HashMap::new();
    for row in rows.fetch_all(&platform.db).await? {
        let run = RunId(row.id);
        let cell = CellId::from(row.key).without_shard();
        // A cell has passed only if each of its shards in that run did.
        let other_shards_passed = earlier
            .get(&cell)
            .is_none_or(|shards| shards.run != run || shards.passed);
        earlier.insert(
            cell,
            Earlier {
                passed: row.passed && other_shards_passed,
                commit: row.commit,
                run,
            },
        );
    }
    Ok(earlier)
}
