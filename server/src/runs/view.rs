//! Runs as the API shows them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use itertools::Itertools;
use sqlx::types::Json;
use weft_git::PipelineFile;
use weft_model::gate::{self, GateState};
use weft_model::outputs::Outputs;
use weft_model::{CellRow, Tally, summary};
use weft_pipelines::{Cell, CellId, Skipped, Spec};
use weft_protocol::{
    Attempt, AttemptId, AttemptStatus, CellStatus, Finding, Gpu, PickVerdict, PlanNotes, RepoId,
    RepoName, Run, RunCell, RunId, RunStatus, RunSummary, Sha,
};

use super::{Detached, RunRecord, not_found, store};
use crate::fleet::{self, Capacity, Requirement};
use crate::platform::error::Result;
use crate::platform::signals::Signal;
use crate::platform::{Connection, Platform, text};

/// The parts of a cell's definition that only its runner needs. They can make up nearly all of a run, so an outline
/// leaves them out.
pub(super) const BULKY_KEYS: &[&str] = &[
    "run",
    "shell",
    "env",
    "artifacts",
    "reports",
    "cache",
    "split",
];
/// How long a reader waits for the findings of a run that has just ended.
const WAIT_FOR_FINDINGS: Duration = Duration::from_secs(10);

pub(crate) async fn repo_of(platform: &Platform, run: RunId) -> Result<RepoId> {
    let repo = sqlx::query_scalar!("select repo_id from runs where id = $1", run.0)
        .fetch_optional(&platform.db)
        .await?;
    repo.map(RepoId).ok_or_else(|| not_found(run))
}

pub(crate) async fn summary(platform: &Platform, run: RunId) -> Result<RunSummary> {
    Ok(Overview::read(&mut platform.db.snapshot().await?, run)
        .await?
        .summary)
}

/// Waits a while for the findings of a run that has just ended, so that a reader sees its end together with them.
pub(crate) async fn until_explained(platform: &Platform, run: RunId) -> Result<()> {
    let mut signals = platform.signals.subscribe();
    if store::record(platform, run).await?.is_explaining {
        let explained =
            tokio::time::timeout(WAIT_FOR_FINDINGS, signals.wait_for(Signal::RunEnded(run)));
        platform.stopping.run_until_cancelled(explained).await;
    }
    Ok(())
}

/// A run without its cells, with all that its gate goes by.
pub(crate) struct Overview {
    pub record: RunRecord,
    pub tally: Tally,
    pub summary: RunSummary,
}

impl Overview {
    /// `db` must be a snapshot, or the counts might be from another moment than the status.
    pub(crate) async fn read(db: &mut Connection, run: RunId) -> Result<Self> {
        overviews(db, &[run.0])
            .await?
            .pop()
            .ok_or_else(|| not_found(run))
    }

    pub(crate) fn gate(&self) -> GateState {
        gate::of_run(&self.record.head, &self.tally)
    }

    /// What the gate says. That is the run's summary, unless the run has ended otherwise than its gate stands.
    pub(crate) fn gate_description(&self) -> String {
        let head = &self.record.head;
        match self.gate() {
            GateState::Pending => summary::ongoing(head, &self.record.commit, &self.tally),
            GateState::Passed | GateState::Draft if head.is_stopped() => {
                summary::ongoing(head, &self.record.commit, &self.tally)
            }
            _ => self.summary.summary.clone(),
        }
    }
}

/// Reads runs, newest first. `db` must be a snapshot.
pub(crate) async fn overviews(db: &mut Connection, runs: &[i64]) -> Result<Vec<Overview>> {
    let rows = sqlx::query!(
        r#"select r.id, p.name as "repo: RepoName", r.base as "base: Sha", r.tested as "tested: Sha", r.title, r.actor,
               r.inputs->'detached' as "detached: Json<Detached>",
               case when r.finished_at is not null then coalesce(r.explanation, r.summary) end as summary,
               r.head_branch, (date_part('epoch', r.idle) * 1000)::bigint as "idle_ms!",
               r.front_rank is not null as "at_front!",
               case when r.event = 'pick' then
                   (select case when judged_end = r.finished_at then report->>'verdict' else 'applies' end
                    from validations where run_id = r.id) end as "pick_verdict?: PickVerdict",
               case when r.event = 'pick' then
                   (select report->>'summary' from validations where run_id = r.id and judged_end = r.finished_at)
                   end as "pick_summary?",
               r.created_at, r.finished_at, cell_tally(r.id) as "counts!: Json<Vec<(bool, CellStatus, u32)>>"
           from runs r join repos p on p.id = r.repo_id where r.id = any($1)"#,
        runs
    );
    let mut rows: HashMap<_, _> = rows
        .fetch_all(&mut *db)
        .await?
        .into_iter()
        .map(|row| (RunId(row.id), row))
        .collect();
    let mut overviews = Vec::new();
    for record in store::records(db, runs).await? {
        let row = rows
            .remove(&record.id)
            .ok_or_else(|| not_found(record.id))?;
        let mut tally = Tally::from_iter(row.counts.0);
        // A run that passed has this in its stored summary already.
        if tally.is_satisfied() && tally.total() > 0 && record.head.status != RunStatus::Passed {
            tally.rests_on_declared_gpus = rests_on_declared_gpus(db, record.id).await?;
        }
        let summary = RunSummary {
            id: record.id,
            repo: row.repo,
            event: record.event,
            pr: record.pr,
            parent: record.parent,
            branch: record.branch.clone(),
            head_branch: row.head_branch,
            tag: row.detached.and_then(|it| it.tag().map(str::to_owned)),
            commit: record.commit.clone(),
            base: row.base,
            tested: row.tested,
            title: row.title,
            actor: row.actor,
            fork: record.head.fork,
            status: record.head.status,
            cause: record.head.cause,
            summary: row
                .summary
                .unwrap_or_else(|| summary::ongoing(&record.head, &record.commit, &tally)),
            pick_verdict: row.pick_verdict,
            pick_summary: row.pick_summary,
            counts: tally.by_status(),
            created_at: row.created_at,
            finished_at: row.finished_at,
            idle_ms: row.idle_ms.try_into().unwrap_or(0),
            at_front: row.at_front,
        };
        overviews.push(Overview {
            record,
            tally,
            summary,
        });
    }
    Ok(overviews)
}

/// Counts a run's cells.
pub(crate) async fn tally(db: &mut Connection, run: RunId) -> Result<Tally> {
    let counts = sqlx::query_scalar!(
        r#"select cell_tally($1) as "counts!: Json<Vec<(bool, CellStatus, u32)>>""#,
        run.0
    );
    let mut tally = Tally::from_iter(counts.fetch_one(&mut *db).await?.0);
    tally.rests_on_declared_gpus = rests_on_declared_gpus(db, run).await?;
    Ok(tally)
}

async fn rests_on_declared_gpus(db: &mut Connection, run: RunId) -> Result<bool> {
    let declared = sqlx::query_scalar!(
        "select id from cells where run_id = $1 and planned and required and gpus > 0 and status = 'passed'
             and (select declared from attempts where id = attempt_id) limit 1",
        run.0
    );
    Ok(declared.fetch_optional(db).await?.is_some())
}

/// A run with its cells, less their [`BULKY_KEYS`], and the row of each cell for [`specs`]. It has no findings.
pub(crate) async fn outline(platform: &Platform, id: RunId) -> Result<(Run, Vec<CellRow>)> {
    read(platform, id, None).await
}

/// The pipeline that a run followed, if it is one that is stored on the server. Its includes come from the commit.
pub(crate) async fn stored_pipeline(platform: &Platform, run: RunId) -> Result<Option<String>> {
    let stored = sqlx::query_scalar!(
        "select pipeline from runs where id = $1 and pipeline_is_stored",
        run.0
    );
    let stored = stored.fetch_optional(&platform.db).await?.flatten();
    Ok(stored.and_then(|bytes| String::from_utf8(PipelineFile::from_stored(bytes).bytes).ok()))
}

/// How each of these cells runs, in full. A cell's spec never changes.
pub(crate) async fn specs(
    platform: &Platform,
    cells: &[CellRow],
) -> Result<HashMap<CellRow, Spec>> {
    let rows = sqlx::query!(
        r#"select id, definition - 'needs' as "spec!: Json<Spec>" from cells where id = any($1)"#,
        cells as _
    );
    Ok(rows
        .fetch_all(&platform.db)
        .await?
        .into_iter()
        .map(|row| (CellRow(row.id), row.spec.0))
        .collect())
}

/// A run with only one of its cells, planned or skipped, and the cells that it needs.
pub(crate) async fn around_cell(platform: &Platform, id: RunId, cell: &CellId) -> Result<Run> {
    let ids = sqlx::query_scalar!(
        r#"select n.id from cells c,
               lateral (select c.key union all select jsonb_array_elements_text(c.definition->'needs')) wanted (key),
               lateral (select id from cells where run_id = $1 and planned and key = wanted.key limit 1) n
           where c.run_id = $1 and c.planned and c.key = $2"#,
        id.0,
        cell.as_str()
    );
    let ids = ids.fetch_all(&platform.db).await?;
    let (mut run, _) = read(platform, id, Some(&ids)).await?;
    if ids.is_empty() {
        let skipped = sqlx::query_scalar!(
            r#"select it as "it!: Json<Skipped>" from runs, jsonb_array_elements(plan->'skipped') it
               where id = $1 and it->>'id' = $2"#,
            id.0,
            cell.as_str()
        );
        run.notes.skipped.extend(
            skipped
                .fetch_optional(&platform.db)
                .await?
                .map(|skipped| skipped.0),
        );
    }
    Ok(run)
}

/// Reads a run from one snapshot. With `only`, it has just those cells, in full, and no notes of the plan.
async fn read(platform: &Platform, id: RunId, only: Option<&[i64]>) -> Result<(Run, Vec<CellRow>)> {
    let mut db = platform.db.snapshot().await?;
    let Overview {
        record,
        summary: head,
        ..
    } = Overview::read(&mut db, id).await?;
    let row = sqlx::query!(
        r#"select problem, approved_by, planner_version, case when $2 then plan end as "plan: Json<PlanNotes>",
               coalesce(inputs->'given', '{}') as "inputs!: Json<BTreeMap<String, String>>"
           from runs where id = $1"#,
        id.0,
        only.is_none()
    );
    let row = row.fetch_one(&mut db).await?;
    let (rows, cells) = cells(platform, db, &head, only).await?.into_iter().unzip();
    let run = Run {
        cells,
        head,
        problem: row.problem,
        superseded: record.head.superseded,
        approved_by: row.approved_by,
        planner_version: row.planner_version,
        inputs: row.inputs.0,
        expected_end: None,
        notes: row.plan.map(|plan| plan.0).unwrap_or_default(),
    };
    Ok((run, rows))
}

async fn cells(
    platform: &Platform,
    mut db: Connection,
    run: &RunSummary,
    only: Option<&[i64]>,
) -> Result<Vec<(CellRow, RunCell)>> {
    let rows = sqlx::query!(
        r#"select c.id, c.definition - $3::text[] as "cell!: Json<Cell>", c.status as "status: CellStatus", c.why,
               c.finding as "finding: Finding", c.attempt_id, c.reused_from,
               c.gpus > 0 and result.declared as declared_gpu,
               (select not_reused from cell_inputs where cell_id = c.id) as not_reused,
               result.warnings, result.gpus as "gpus?: Json<Vec<Gpu>>", result.outputs as "outputs: Json<Outputs>",
               (select requirement from ready where cell_id = c.id and c.status = 'queued')
                   as "requirement: Json<Requirement>"
           from cells c
               left join lateral (select declared, warnings, gpus, outputs from attempts where id = c.attempt_id limit 1)
                   result on true
           where c.run_id = $1 and c.planned and ($2::bigint[] is null or c.id = any($2))
           order by c.position"#,
        run.id.0,
        only,
        (if only.is_none() { BULKY_KEYS } else { &[] }) as _
    );
    let rows = rows.fetch_all(&mut db).await?;
    let mut attempts = attempts(&mut db, run.id, only).await?;
    // Holding it while waiting for a second connection could starve the pool.
    drop(db);
    let capacity = if rows.iter().any(|row| row.requirement.is_some()) {
        Some(Capacity::read(platform).await?)
    } else {
        None
    };
    let finished: HashSet<_> = rows
        .iter()
        .filter(|row| row.status.is_finished())
        .map(|row| row.cell.id.clone())
        .collect();
    let mut explained = HashMap::new();

    let cells = rows.into_iter().map(|row| {
        let mut cell = row.cell.0;
        let why = match (row.status, row.requirement, &capacity) {
            (CellStatus::Queued, Some(Json(it)), Some(capacity)) => Some(
                explained
                    .entry(it.class())
                    .or_insert_with(|| capacity.why_queued(&it))
                    .clone(),
            ),
            (CellStatus::Queued, ..) if cell.spec.deploy => row
                .why
                .or_else(|| Some("waiting for its turn to deploy".to_owned())),
            (CellStatus::Queued, ..) => {
                Some("comparing its inputs with those of earlier passes".to_owned())
            }
            (CellStatus::Waiting, ..) if run.status == RunStatus::AwaitingApproval => {
                Some("waiting for a maintainer to approve this commit".to_owned())
            }
            (CellStatus::Waiting, ..) => {
                let needs = cell
                    .needs
                    .iter()
                    .filter(|need| !finished.contains(need))
                    .map(|need| need.as_str());
                let needs: Vec<_> = needs.collect();
                (!needs.is_empty()).then(|| format!("waiting for {}", text::list(&needs, 3)))
            }
            // A cluster may be holding it in its own queue.
            (CellStatus::Running, ..) => attempts
                .get(&row.id)
                .and_then(|all| all.last()?.why.clone()),
            _ => row.why,
        };
        let why_planned = cell.why.clone();
        cell.why = why.unwrap_or(cell.why);
        // A cell that waits to run again still points at its last attempt.
        let has_result = row.status == CellStatus::Passed || row.status.is_script_failure();
        let ran_on = match &row.gpus {
            Some(gpus) if has_result => fleet::family_members_used(&cell, gpus),
            _ => Vec::new(),
        };
        let not_reused = row.not_reused.filter(|_| row.reused_from.is_none());
        let remarks = [
            (!ran_on.is_empty()).then(|| format!("it ran on {}", text::list(&ran_on, 3))),
            not_reused.as_deref().map(RunCell::not_reused_remark),
        ];
        let remarks = remarks.into_iter().flatten().join("; ");
        if row.status == CellStatus::Passed && !remarks.is_empty() {
            let said = if cell.why == why_planned {
                "it passed"
            } else {
                &cell.why
            };
            cell.why = format!("{said}; {remarks}");
        }
        let mut warnings = row.warnings.filter(|_| has_result).unwrap_or_default();
        if run.fork && has_result && !cell.spec.secrets.is_empty() {
            warnings.push(format!(
                "a fork's run gets no secrets, so it ran without {}",
                text::list(&cell.spec.secrets, 3)
            ));
        }
        let outputs = row.outputs.filter(|_| row.status == CellStatus::Passed);
        let is_build = cell.is_gpu_build() || cell.proves_its_archs();
        let cell = RunCell {
            proved: (row.status == CellStatus::Passed && is_build).then(|| cell.proves_its_archs()),
            binaries: None,
            benchmarks: None,
            not_reused,
            cell,
            why_planned,
            status: row.status,
            queue_place: None,
            finding: row.finding,
            attempts: attempts.remove(&row.id).unwrap_or_default(),
            result: row.attempt_id.map(AttemptId),
            reused_from: row.reused_from.map(RunId),
            declared_gpu: row.declared_gpu == Some(true),
            failed_tests: Vec::new(),
            failure_messages: Default::default(),
            tests: None,
            log_end: None,
            warnings,
            outputs: outputs.map(|outputs| outputs.0).unwrap_or_default(),
            ran_on,
            diagnosis: None,
            evidence: None,
            bisection: None,
        };
        (CellRow(row.id), cell)
    });
    Ok(cells.collect())
}

/// The attempts of a run by their cells, oldest first.
async fn attempts(
    db: &mut Connection,
    run: RunId,
    cells: Option<&[i64]>,
) -> Result<HashMap<i64, Vec<Attempt>>> {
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
    for row in rows.fetch_all(db).await? {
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
