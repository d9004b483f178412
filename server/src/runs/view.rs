//! Runs as the API shows them.

use std::collections::{HashMap, HashSet};

use sqlx::PgConnection;
use sqlx::types::Json;
use weft_pipelines::{Cell, CellId, Skipped};
use weft_protocol::{
    Attempt, AttemptId, AttemptStatus, CellStatus, Finding, Gpu, PlanNotes, PullNumber, RepoId, RepoName, Run, RunCell,
    RunEvent, RunFilter, RunId, RunStatus, RunSummary, Sha,
};

use super::not_found;
use super::standing::{self, Tally};
use crate::app::App;
use crate::dispatch::Requirement;
use crate::error::{Error, Result};
use crate::fleet::Capacity;
use crate::{repos, text};

const DEFAULT_PAGE: u32 = 50;
const MAX_PAGE: u32 = 500;

pub(crate) async fn repo_of(app: &App, run: RunId) -> Result<RepoId> {
    let repo = sqlx::query_scalar!("select repo_id from runs where id = $1", run.0).fetch_optional(&app.db).await?;
    repo.map(RepoId).ok_or_else(|| not_found(run))
}

/// The run that speaks for a pull request.
pub(crate) async fn of_pull(app: &App, repo: RepoId, number: PullNumber) -> Result<Option<RunId>> {
    let run = sqlx::query_scalar!("select run_id from pulls where repo_id = $1 and number = $2", repo.0, number.0);
    Ok(run.fetch_optional(&app.db).await?.flatten().map(RunId))
}

pub(super) async fn tally(db: &mut PgConnection, run: RunId) -> Result<Tally> {
    Ok(sqlx::query_scalar!(r#"select cell_tally($1) as "tally!: Json<Tally>""#, run.0).fetch_one(db).await?.0)
}

/// Newest first. `visible` holds the repositories that the reader may see; `None` means all.
pub(crate) async fn list(app: &App, filter: &RunFilter, visible: Option<Vec<i64>>) -> Result<Vec<RunSummary>> {
    let limit = filter.limit.unwrap_or(DEFAULT_PAGE);
    if limit > MAX_PAGE {
        return Err(Error::BadRequest(format!("ask for {MAX_PAGE} runs at most, and use `before` for older ones")));
    }
    let repo = match &filter.repo {
        Some(name) => Some(repos::by_name(app, name.as_str()).await?.id.0),
        None => None,
    };
    // Not prepared once and for all: the best index depends on which filters are given.
    let ids: Vec<i64> = sqlx::query_scalar(
        "select id from runs
         where id < $1 and ($2::bigint is null or repo_id = $2) and ($3::bigint is null or pr = $3)
             and ($4::text is null or branch = $4) and ($5::text is null or status = $5)
             and ($5 is null or $5 not in ('running', 'awaiting_approval') or finished_at is null)
             and ($6::bigint[] is null or repo_id = any($6))
         order by id desc limit $7",
    )
    .persistent(false)
    .bind(filter.before.map_or(i64::MAX, |run| run.0))
    .bind(repo)
    .bind(filter.pr)
    .bind(&filter.branch)
    .bind(filter.status.map(RunStatus::as_str))
    .bind(visible)
    .bind(i64::from(limit))
    .fetch_all(&app.db)
    .await?;
    summaries(&mut *app.db.acquire().await?, &ids).await
}

pub(crate) async fn summary(app: &App, run: RunId) -> Result<RunSummary> {
    summaries(&mut *app.db.acquire().await?, &[run.0]).await?.pop().ok_or_else(|| not_found(run))
}

async fn summaries(db: &mut PgConnection, runs: &[i64]) -> Result<Vec<RunSummary>> {
    let rows = sqlx::query!(
        r#"select r.id, p.name as "repo: RepoName", r.event as "event: RunEvent", r.pr, r.parent_id, r.branch,
               r.commit as "commit: Sha", r.base as "base: Sha", r.tested as "tested: Sha", r.title, r.actor, r.fork,
               r.status as "status: RunStatus", r.summary, r.plan is not null as "planned!", r.created_at,
               r.finished_at, cell_tally(r.id) as "tally!: Json<Tally>"
           from runs r join repos p on p.id = r.repo_id where r.id = any($1) order by r.id desc"#,
        runs
    );
    let summaries = rows.fetch_all(db).await?.into_iter().map(|row| RunSummary {
        summary: row.summary.unwrap_or_else(|| standing::ongoing(row.status, row.planned, &row.commit, &row.tally)),
        counts: row.tally.by_status(),
        id: row.id.into(),
        repo: row.repo,
        event: row.event,
        pr: row.pr.map(PullNumber),
        parent: row.parent_id.map(RunId),
        branch: row.branch,
        commit: row.commit,
        base: row.base,
        tested: row.tested,
        title: row.title,
        actor: row.actor,
        fork: row.fork,
        status: row.status,
        created_at: row.created_at,
        finished_at: row.finished_at,
    });
    Ok(summaries.collect())
}

pub(crate) async fn get(app: &App, id: RunId) -> Result<Run> {
    read(app, id, None).await
}

/// A run with only one of its cells, planned or skipped, and the cells that it needs.
pub(crate) async fn around_cell(app: &App, id: RunId, cell: &CellId) -> Result<Run> {
    let ids = sqlx::query_scalar!(
        r#"select n.id from cells c,
               lateral (select c.key union all select jsonb_array_elements_text(c.definition->'needs')) wanted (key),
               lateral (select id from cells where run_id = $1 and planned and key = wanted.key limit 1) n
           where c.run_id = $1 and c.planned and c.key = $2"#,
        id.0,
        cell.as_str()
    );
    let ids = ids.fetch_all(&app.db).await?;
    let mut run = read(app, id, Some(&ids)).await?;
    if ids.is_empty() {
        let skipped = sqlx::query_scalar!(
            r#"select it as "it!: Json<Skipped>" from runs, jsonb_array_elements(plan->'skipped') it
               where id = $1 and it->>'id' = $2"#,
            id.0,
            cell.as_str()
        );
        run.notes.skipped.extend(skipped.fetch_optional(&app.db).await?.map(|skipped| skipped.0));
    }
    Ok(run)
}

/// With `only`, just the cells with those ids, and no notes of the plan.
async fn read(app: &App, id: RunId, only: Option<&[i64]>) -> Result<Run> {
    // The run is read before its cells, so one that shows as ended never has cells from before its end.
    let head = summary(app, id).await?;
    let row = sqlx::query!(
        r#"select problem, superseded, approved_by, planner_version, case when $2 then plan end as "plan: Json<PlanNotes>"
           from runs where id = $1"#,
        id.0,
        only.is_none()
    );
    let row = row.fetch_one(&app.db).await?;
    let mut run = Run {
        // Cells are stored with `tested`, so any others are of a plan that came after the run was read.
        cells: if head.tested.is_some() { cells(app, &head, only).await? } else { Vec::new() },
        head,
        problem: row.problem,
        superseded: row.superseded,
        approved_by: row.approved_by,
        planner_version: row.planner_version,
        notes: row.plan.map(|plan| plan.0).unwrap_or_default(),
    };
    crate::results::attach(app, &mut run).await?;
    Ok(run)
}

async fn cells(app: &App, run: &RunSummary, only: Option<&[i64]>) -> Result<Vec<RunCell>> {
    let rows = sqlx::query!(
        r#"select c.id, c.definition as "cell: Json<Cell>", c.status as "status: CellStatus", c.why,
               c.finding as "finding: Finding", c.attempt_id, c.reused_from,
               c.gpus > 0 and (select declared from attempts where id = c.attempt_id) as declared_gpu,
               (select requirement from ready where cell_id = c.id and c.status = 'queued')
                   as "requirement: Json<Requirement>"
           from cells c where c.run_id = $1 and c.planned and ($2::bigint[] is null or c.id = any($2))
           order by c.position"#,
        run.id.0,
        only
    );
    let rows = rows.fetch_all(&app.db).await?;
    let mut attempts = attempts(app, run.id, only).await?;
    let capacity =
        if rows.iter().any(|row| row.requirement.is_some()) { Some(Capacity::read(app).await?) } else { None };
    let passed: HashSet<_> =
        rows.iter().filter(|it| it.status == CellStatus::Passed).map(|it| it.cell.id.clone()).collect();
    let mut explained = HashMap::new();

    let cells = rows.into_iter().map(|row| {
        let mut cell = row.cell.0;
        let why = match (row.status, row.requirement, &capacity) {
            (CellStatus::Queued, Some(Json(it)), Some(capacity)) => {
                Some(explained.entry(it.class()).or_insert_with(|| capacity.why_queued(&it)).clone())
            }
            (CellStatus::Waiting, ..) if run.status == RunStatus::AwaitingApproval => {
                Some("waiting for a maintainer to approve this commit".to_owned())
            }
            (CellStatus::Waiting, ..) => {
                let needs = cell.needs.iter().filter(|need| !passed.contains(need)).map(|need| need.as_str());
                let needs: Vec<_> = needs.collect();
                (!needs.is_empty()).then(|| format!("waiting for {}", text::list(&needs, 3)))
            }
            // A cluster may be holding it in its own queue.
            (CellStatus::Running, ..) => attempts.get(&row.id).and_then(|all| all.last()?.why.clone()),
            _ => row.why,
        };
        let why_planned = cell.why.clone();
        cell.why = why.unwrap_or(cell.why);
        RunCell {
            cell,
            why_planned,
            status: row.status,
            finding: row.finding,
            attempts: attempts.remove(&row.id).unwrap_or_default(),
            result: row.attempt_id.map(AttemptId),
            reused_from: row.reused_from.map(RunId),
            declared_gpu: row.declared_gpu == Some(true),
            failed_tests: Vec::new(),
            tests: None,
            diagnosis: None,
            evidence: None,
            bisection: None,
        }
    });
    Ok(cells.collect())
}

/// By cell, oldest first.
async fn attempts(app: &App, run: RunId, cells: Option<&[i64]>) -> Result<HashMap<i64, Vec<Attempt>>> {
    let rows = sqlx::query!(
        r#"select a.id, a.cell_id, r.name, a.status as "status: AttemptStatus", a.why, a.exit_code,
               a.gpus as "gpus: Json<Vec<Gpu>>", a.toolkit, a.declared, a.log_bytes, a.artifacts_bytes, a.queued_at,
               a.started_at, a.finished_at
           from attempts a join runners r on r.id = a.runner_id
           where a.run_id = $1 and ($2::bigint[] is null or a.cell_id = any($2)) order by a.id"#,
        run.0,
        cells
    );
    let mut attempts: HashMap<_, Vec<_>> = HashMap::new();
    for row in rows.fetch_all(&app.db).await? {
        attempts.entry(row.cell_id).or_default().push(Attempt {
            id: row.id.into(),
            runner: row.name,
            status: row.status,
            why: row.why,
            exit_code: row.exit_code,
            diagnosis: None,
            gpus: row.gpus.0,
            toolkit: row.toolkit.and_then(|version| version.parse().ok()),
            declared: row.declared,
            log_bytes: row.log_bytes.unsigned_abs(),
            artifacts_bytes: row.artifacts_bytes.map(i64::unsigned_abs),
            queued_at: row.queued_at,
            started_at: row.started_at,
            finished_at: row.finished_at,
        });
    }
    Ok(attempts)
}
