//! Stores a plan as cells. On a re-plan, unchanged cells carry over, running ones too.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use sqlx::types::Json;
use weft_git::PipelineFile;
use weft_pipelines::{Cell, CellId, PLANNER_VERSION, Plan};
use weft_protocol::{AttemptId, CellStatus, PlanNotes, RunEvent, RunId, RunStatus, Sha};

use super::fingerprint::fingerprints;
use super::{Locked, cells, finish, lock};
use crate::app::App;
use crate::database::Tx;
use crate::dispatch::{Class, Priority, Requirement, delays};
use crate::error::Result;
use crate::signals::Signal;

/// Bounds the memory that one statement takes, here and in Postgres.
const CELLS_AT_ONCE: usize = 1000;

pub(super) struct Prepared {
    pub tested: Sha,
    pub base: Option<Sha>,
    pub tree: Sha,
    pub title: Option<String>,
    pub ancestors: Vec<Sha>,
    pub plan: Plan,
    pub pipeline: PipelineFile,
    /// It is on or into a release branch, or serves a pick.
    pub for_release: bool,
    pub needs_no_approval: bool,
    pub reuse: bool,
}

pub(super) async fn store(app: &App, id: RunId, prepared: &Prepared) -> Result<()> {
    let mut tx = app.begin().await?;
    let mut run = lock(&mut tx, id).await?;
    // A cancelled run keeps its plan up to date, or its gate could stay green on an older, smaller one.
    let cancelled = run.status == RunStatus::Cancelled;
    if run.superseded || (cancelled && !run.planned) {
        return Ok(());
    }
    let stored = cells::load(&mut tx, id).await?;
    let changes = compare(&stored, &prepared.plan.cells);
    let active_runs = record(&mut tx, &run, prepared).await?;
    if run.planned && !changes.alters_verdict {
        redefine(&mut tx, &changes.kept).await?;
        return tx.commit().await;
    }

    if !cancelled {
        if prepared.for_release && run.pr.is_some() {
            crate::picks::on_plan(&mut tx, &run);
        }
        run.planned = true;
        finish::reopen(&mut tx, &mut run).await?;
        if prepared.needs_no_approval {
            run.status = RunStatus::Running;
        }
    }
    if !changes.dropped.is_empty() {
        cells::stop(&mut tx, id, Some(&changes.dropped), CellStatus::Cancelled, "a new plan dropped it").await?;
        sqlx::query!("update cells set planned = false where id = any($1)", &changes.dropped).execute(&mut *tx).await?;
    }
    redefine(&mut tx, &changes.kept).await?;
    insert(&mut tx, &run, prepared, &changes.added, active_runs).await?;
    if cancelled {
        cells::stop(&mut tx, id, None, CellStatus::Cancelled, "the run was cancelled").await?;
    }
    cells::advance(&mut tx, &run, None).await?;
    finish::settle(&mut tx, &run).await?;
    tx.commit().await
}

struct Changes<'a> {
    /// Rows, with their new places and definitions.
    kept: Vec<(i64, usize, &'a Cell)>,
    added: HashSet<&'a CellId>,
    dropped: Vec<i64>,
    alters_verdict: bool,
}

fn compare<'a>(stored: &[cells::Stored], plan: &'a [Cell]) -> Changes<'a> {
    let mut before: HashMap<_, _> = stored.iter().map(|row| (&row.cell.id, row)).collect();
    let new_cells = plan.iter().filter(|cell| !before.contains_key(&cell.id));
    let newly_needed: HashSet<_> = new_cells.flat_map(|cell| &cell.needs).collect();
    let (mut kept, mut added, mut requires_others) = (Vec::new(), HashSet::new(), false);
    for (position, cell) in plan.iter().enumerate() {
        let same = |old: &Cell| old.spec == cell.spec && old.needs == cell.needs && old.workarounds == cell.workarounds;
        match before.get(&cell.id).copied().filter(|row| !(row.expired && newly_needed.contains(&cell.id))) {
            Some(row) if same(&row.cell) && !cell.needs.iter().any(|need| added.contains(need)) => {
                requires_others |= row.cell.required != cell.required;
                kept.push((row.id, position, cell));
                before.remove(&cell.id);
            }
            _ => drop(added.insert(&cell.id)),
        }
    }
    let dropped: Vec<_> = before.values().map(|row| row.id).collect();
    Changes { alters_verdict: requires_others || !added.is_empty() || !dropped.is_empty(), kept, added, dropped }
}

/// Stores all of the plan but its cells, and counts the repository's unfinished runs.
async fn record(tx: &mut Tx, run: &Locked, prepared: &Prepared) -> Result<i64> {
    let Plan { code, skipped, warnings, .. } = &prepared.plan;
    let notes = PlanNotes { code: code.clone(), skipped: skipped.clone(), warnings: warnings.clone() };
    let ancestors: Vec<_> = prepared.ancestors.iter().map(Sha::to_string).collect();
    let active = sqlx::query_scalar!(
        r#"update runs set tested = $2, base = $3, tree = $4, title = coalesce($5, title), ancestors = $6, plan = $7,
               pipeline = $8, planner_version = $9, evidence = $10
           where id = $1
           returning (select count(*) from runs other
                      where other.repo_id = runs.repo_id and other.finished_at is null and other.status = 'running')
               as "active!""#,
        run.id.0,
        prepared.tested.as_str(),
        prepared.base.as_ref().map(Sha::as_str),
        prepared.tree.as_str(),
        prepared.title,
        &ancestors,
        Json(notes) as _,
        prepared.pipeline.bytes,
        PLANNER_VERSION,
        prepared.for_release
    );
    Ok(active.fetch_one(&mut **tx).await?)
}

async fn redefine(tx: &mut Tx, kept: &[(i64, usize, &Cell)]) -> Result<()> {
    for kept in kept.chunks(CELLS_AT_ONCE) {
        // Claims pass over these, where they would wait for the cells' own rows.
        let ids = Vec::from_iter(kept.iter().map(|(id, ..)| *id));
        sqlx::query!("select cell_id from ready where cell_id = any($1) for update", &ids).fetch_all(&mut **tx).await?;
        sqlx::query!(
            "update cells set position = (kept->1)::int, definition = kept->2, required = (kept->2->'required')::bool
             from jsonb_array_elements($1) kept
             where id = (kept->0)::bigint and (position, definition) <> ((kept->1)::int, kept->2)",
            Json(kept) as _
        )
        .execute(&mut **tx)
        .await?;
    }
    Ok(())
}

#[derive(Serialize)]
struct NewCell<'a> {
    position: usize,
    definition: &'a Cell,
    requirement: &'a Requirement,
    #[serde(skip)]
    class: Class,
    fingerprint: Option<String>,
    delay: f64,
    status: CellStatus,
    why: Option<String>,
    attempt: Option<AttemptId>,
    reused_from: Option<RunId>,
}

async fn insert(tx: &mut Tx, run: &Locked, prepared: &Prepared, added: &HashSet<&CellId>, active: i64) -> Result<()> {
    let cells = &prepared.plan.cells;
    let fingerprints = fingerprints(run.repo, &prepared.tree, cells);
    let passes = if prepared.reuse { earlier_passes(tx, run, &fingerprints).await? } else { HashMap::new() };
    let waivers = waivers(tx, run).await?;
    let requirements: Vec<_> = cells.iter().map(|cell| Requirement::of(cell, run.fork)).collect();
    let classes: Vec<_> = cells.iter().zip(&requirements).map(|(cell, it)| (it.class(), cell.required)).collect();
    let delays = delays(Priority::of(run.event, prepared.for_release), active, &classes);

    let (mut rows, mut reused) = (Vec::new(), HashSet::new());
    for (position, cell) in cells.iter().enumerate().filter(|(_, cell)| added.contains(&cell.id)) {
        let fingerprint = fingerprints[position].as_ref();
        let runs_anew = |need| added.contains(need) && !reused.contains(need);
        let pass = fingerprint.and_then(|it| passes.get(it)).filter(|_| !cell.needs.iter().any(runs_anew));
        let (status, why) = match (pass, waivers.get(cell.id.as_str())) {
            (Some(pass), _) => (CellStatus::Passed, Some(pass.why())),
            (None, Some(why)) => (CellStatus::Waived, Some(why.clone())),
            (None, None) if cell.needs.is_empty() && run.status == RunStatus::Running => (CellStatus::Queued, None),
            (None, None) => (CellStatus::Waiting, None),
        };
        reused.extend(pass.map(|_| &cell.id));
        rows.push(NewCell {
            position,
            definition: cell,
            requirement: &requirements[position],
            class: classes[position].0,
            fingerprint: fingerprint.map(hex::encode),
            delay: delays[position].as_secs_f64(),
            status,
            why,
            attempt: pass.map(|pass| pass.attempt),
            reused_from: pass.map(|pass| pass.run),
        });
    }
    for rows in rows.chunks(CELLS_AT_ONCE) {
        insert_rows(tx, run, rows).await?;
    }
    Ok(())
}

async fn insert_rows(tx: &mut Tx, run: &Locked, rows: &[NewCell<'_>]) -> Result<()> {
    let classes: HashMap<_, _> = rows.iter().map(|row| (row.position, row.class)).collect();
    let ids = sqlx::query_scalar!(
        "with added as (
             insert into cells (run_id, key, position, job, vendor, arch, archs, toolkit, gpus, required, definition,
                 requirement, fingerprint, delay_secs, status, why, attempt_id, reused_from, finished_at)
             select $1, c.id, n.position, c.job, c.vendor, c.arch, c.archs, c.toolkit, c.gpus, c.required, n.definition,
                 n.requirement, decode(n.fingerprint, 'hex'), n.delay, n.status, n.why, n.attempt, n.reused_from,
                 case when n.status not in ('waiting', 'queued') then $3::timestamptz end
             from jsonb_to_recordset($2) as n (position int, definition jsonb, requirement jsonb, fingerprint text,
                     delay float8, status text, why text, attempt bigint, reused_from bigint),
                 jsonb_to_record(n.definition)
                     as c (id text, job text, vendor text, arch text, archs text[], toolkit text, gpus int, required bool)
             returning id, position, requirement, delay_secs, status),
         queued as (
             insert into ready (cell_id, run_id, class, requirement, rank, since)
             select id, $1, ($5::jsonb->position::text)::bigint, requirement,
                 $4::timestamptz + make_interval(secs => delay_secs), $3
             from added where status = 'queued')
         select id from added",
        run.id.0,
        Json(rows) as _,
        tx.now,
        run.queued_at,
        Json(classes) as _
    );
    let ids = ids.fetch_all(&mut **tx).await?;
    if rows.iter().any(|row| row.status == CellStatus::Queued) {
        tx.signal(Signal::Ready);
    }
    if rows.iter().any(|row| !row.definition.needs.is_empty()) {
        // A look-up for each need: statistics know nothing of these rows yet, and a join may be planned badly.
        sqlx::query!(
            "insert into cell_needs
             select c.id, (select id from cells where run_id = $1 and key = need and planned)
             from cells c, jsonb_array_elements_text(c.definition->'needs') need where c.id = any($2)
             on conflict do nothing",
            run.id.0,
            &ids
        )
        .execute(&mut **tx)
        .await?;
    }
    Ok(())
}

struct Pass {
    fingerprint: Vec<u8>,
    attempt: AttemptId,
    run: RunId,
    declared: bool,
}

impl Pass {
    fn why(&self) -> String {
        let hardware = if self.declared { ", on declared hardware" } else { "" };
        format!("reused from run {}, where it passed on the same tree{hardware}", self.run)
    }
}

/// What a fork's run produced serves only later runs of the same pull request, and what was built from the caches of
/// pull requests serves only pull requests.
async fn earlier_passes(tx: &mut Tx, run: &Locked, prints: &[Option<Vec<u8>>]) -> Result<HashMap<Vec<u8>, Pass>> {
    let prints: Vec<_> = prints.iter().flatten().cloned().collect();
    let passes = sqlx::query_as!(
        Pass,
        r#"select print as "fingerprint!", pass.id as "attempt!", pass.run_id as "run!", pass.declared as "declared!"
           from unnest($1::bytea[]) print, lateral (
               select a.id, a.run_id, a.declared
               from cells c join attempts a on a.id = c.attempt_id join runs r on r.id = a.run_id
               where c.fingerprint = print and c.status = 'passed' and c.reused_from is null and r.swept = 0
                   and not a.log_dropped and (a.artifacts_blob is null) = (a.artifacts_bytes is null)
                   and (not r.fork or ($2 and r.pr = $3))
                   and (r.event <> 'pull_request' or $4 or c.definition->'cache' = '[]')
               order by a.id desc limit 1) pass"#,
        &prints,
        run.fork,
        run.pr.map(|pr| pr.0),
        run.event == RunEvent::PullRequest
    );
    Ok(passes.fetch_all(&mut **tx).await?.into_iter().map(|pass| (pass.fingerprint.clone(), pass)).collect())
}

/// The cells that were waived on this commit, each with what to say of it.
async fn waivers(tx: &mut Tx, run: &Locked) -> Result<HashMap<String, String>> {
    let waivers = sqlx::query!(
        "select cell, actor, reason from waivers where repo_id = $1 and commit = $2 and branch = $3",
        run.repo.0,
        run.commit.as_str(),
        run.branch
    );
    let waivers = waivers.fetch_all(&mut **tx).await?;
    Ok(waivers.into_iter().map(|it| (it.cell, cells::waived_because(&it.actor, &it.reason))).collect())
}
