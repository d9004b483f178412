//! Moves the cells of a locked run between states.

use std::collections::HashMap;

use sqlx::types::Json;
use weft_pipelines::{Cell, Cpu};
use weft_protocol::{CellStatus, RunId, RunStatus};

use super::Locked;
use crate::database::Tx;
use crate::dispatch::Requirement;
use crate::error::Result;
use crate::logs;
use crate::signals::Signal;

pub(super) struct Stored {
    pub id: i64,
    pub cell: Json<Cell>,
    pub status: CellStatus,
    /// Retention has taken the artifacts that it left.
    pub expired: bool,
}

/// The planned cells, needs first.
pub(super) async fn load(tx: &mut Tx, run: RunId) -> Result<Vec<Stored>> {
    let cells = sqlx::query_as!(
        Stored,
        r#"select c.id, c.definition as "cell: Json<Cell>", c.status as "status: CellStatus",
               exists (select from attempts a where a.id = c.attempt_id and a.artifacts_blob is null
                   and a.artifacts_bytes is not null) as "expired!"
           from cells c where c.run_id = $1 and c.planned order by c.position"#,
        run.0
    );
    Ok(cells.fetch_all(&mut **tx).await?)
}

pub(crate) fn waived_because(actor: &str, reason: &str) -> String {
    format!("waived by {actor}, not tested: {reason}")
}

/// Gives unfinished cells, or else all of them, a final `status`, and cancels their live attempts.
pub(crate) async fn stop(tx: &mut Tx, run: RunId, cells: Option<&[i64]>, status: CellStatus, why: &str) -> Result<()> {
    // Separate statements, so that each sees a claim that the one before had to wait for.
    sqlx::query!("delete from ready where run_id = $1 and ($2::bigint[] is null or cell_id = any($2))", run.0, cells)
        .execute(&mut **tx)
        .await?;
    let attempts = sqlx::query!(
        "with stopped as (
             update cells set status = $3, why = $4, finished_at = $5
             where run_id = $1 and finished_at is null and ($2::bigint[] is null or id = any($2)) returning attempt_id)
         update attempts set status = 'cancelled', why = $4, finished_at = $5
         where id in (select attempt_id from stopped) and status = 'running' returning id, log_bytes",
        run.0,
        cells,
        status.as_str(),
        why,
        tx.now
    );
    for attempt in attempts.fetch_all(&mut **tx).await? {
        logs::close(tx, attempt.id.into(), attempt.log_bytes);
    }
    Ok(())
}

/// Queues the waiting cells whose needs have passed, and blocks those with a need that never will. Looks only at
/// `among`, if given, and at what depends on the cells that it blocks.
pub(crate) async fn advance(tx: &mut Tx, run: &Locked, among: Option<Vec<i64>>) -> Result<()> {
    if run.status != RunStatus::Running || !run.planned {
        return Ok(());
    }
    let mut among = match among {
        Some(among) => among,
        None => {
            let waiting = sqlx::query_scalar!(
                "select id from cells where run_id = $1 and finished_at is null and status = 'waiting'",
                run.id.0
            );
            waiting.fetch_all(&mut **tx).await?
        }
    };
    while !among.is_empty() {
        let (mut ready, mut blocked) = (Vec::new(), Vec::new());
        for cell in waiting(tx, &among).await? {
            match cell.obstacle {
                Some(need) => blocked.push((cell.id, format!("it needs {need}"))),
                None if cell.unfinished == 0 => {
                    // Artifacts from several kinds of CPU are being collected, not run.
                    let built_on = cell.cpus.first().filter(|_| cell.cpus.len() == 1);
                    ready
                        .push((cell.id, cell.requirement.0.built_on(built_on.and_then(|cpu| cpu.parse::<Cpu>().ok()))));
                }
                None => {}
            }
        }
        queue(tx, run, &ready).await?;
        among = block(tx, blocked).await?;
    }
    Ok(())
}

struct Waiting {
    id: i64,
    requirement: Json<Requirement>,
    unfinished: i64,
    /// A need that ended without passing, and how.
    obstacle: Option<String>,
    cpus: Vec<String>,
}

async fn waiting(tx: &mut Tx, among: &[i64]) -> Result<Vec<Waiting>> {
    let cells = sqlx::query_as!(
        Waiting,
        r#"select c.id, c.requirement as "requirement: Json<Requirement>", needs.unfinished as "unfinished!",
               needs.obstacle, coalesce(needs.cpus, '{}') as "cpus!"
           from cells c, lateral (
               select count(*) filter (where n.finished_at is null) as unfinished,
                   min(n.key || ' (' || replace(n.status, '_', ' ') || ')')
                       filter (where n.finished_at is not null and n.status <> 'passed') as obstacle,
                   array_agg(distinct a.cpu) filter (where a.artifacts_blob is not null) as cpus
               from cell_needs e,
                   lateral (select key, status, finished_at, attempt_id from cells where id = e.need_id limit 1) n
                   left join lateral (select cpu, artifacts_blob from attempts where id = n.attempt_id limit 1) a on true
               where e.cell_id = c.id) needs
           where c.id = any($1) and c.status = 'waiting'"#,
        among
    );
    Ok(cells.fetch_all(&mut **tx).await?)
}

async fn queue(tx: &mut Tx, run: &Locked, cells: &[(i64, Requirement)]) -> Result<()> {
    if cells.is_empty() {
        return Ok(());
    }
    let ids: Vec<_> = cells.iter().map(|(id, _)| *id).collect();
    let requirements: HashMap<_, _> = cells.iter().map(|(id, it)| (id, (it.class(), it))).collect();
    sqlx::query!(
        "with queued as (update cells set status = 'queued' where id = any($2) returning id, delay_secs)
         insert into ready (cell_id, run_id, class, requirement, rank, since)
         select id, $1, ($3::jsonb->id::text->0)::bigint, $3::jsonb->id::text->1,
             $4::timestamptz + make_interval(secs => delay_secs), $5
         from queued",
        run.id.0,
        &ids,
        Json(requirements) as _,
        run.queued_at,
        tx.now
    )
    .execute(&mut **tx)
    .await?;
    tx.signal(Signal::Ready);
    Ok(())
}

/// Returns the cells that need the blocked ones.
async fn block(tx: &mut Tx, cells: Vec<(i64, String)>) -> Result<Vec<i64>> {
    if cells.is_empty() {
        return Ok(Vec::new());
    }
    let (ids, whys): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
    let dependants = sqlx::query_scalar!(
        "with blocked as (
             update cells set status = 'blocked', why = ($2::text[])[array_position($1, id)], finished_at = $3
             where id = any($1))
         select distinct cell_id from cell_needs where need_id = any($1)",
        &ids,
        &whys,
        tx.now
    );
    Ok(dependants.fetch_all(&mut **tx).await?)
}

/// Makes finished or queued cells wait again, with their retries renewed.
pub(super) async fn reset(tx: &mut Tx, cells: &[i64]) -> Result<()> {
    sqlx::query!("delete from ready where cell_id = any($1)", cells).execute(&mut **tx).await?;
    sqlx::query!(
        "update cells set status = 'waiting', why = null, finding = null, finished_at = null, failures = 0, errors = 0,
             attempt_id = case when reused_from is null then attempt_id end, reused_from = null
         where id = any($1) and status <> 'running'",
        cells
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
