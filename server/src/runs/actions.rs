//! What people do to a run. Callers check that they may.

use std::collections::HashSet;

use sqlx::types::Json;
use weft_pipelines::{CellId, Selector};
use weft_protocol::{CellStatus, Changed, RunId, RunStatus};

use super::cells::{self, Stored};
use super::{Locked, finish, lock};
use crate::app::App;
use crate::database::Tx;
use crate::error::{Error, Result};
use crate::tasks::Task;
use crate::{audit, text};

const MAX_REASON: usize = 500;
const MAX_REQUESTS: i32 = 50;

async fn lock_current(tx: &mut Tx, id: RunId) -> Result<Locked> {
    let run = lock(tx, id).await?;
    if run.superseded {
        return Err(Error::Conflict(format!("run {id} was superseded; use the newest one in `weft runs`")));
    }
    let active = sqlx::query_scalar!("select active from repos where id = $1", run.repo.0);
    if !active.fetch_one(&mut **tx).await? {
        return Err(Error::Conflict(format!("the repository of run {id} was removed; add it again first")));
    }
    Ok(run)
}

/// Runs cells again, on the same merge: those that match, else those that did not pass, else all.
pub(crate) async fn retry(app: &App, actor: &str, id: RunId, selector: Option<&Selector>) -> Result<Changed> {
    let mut tx = app.begin().await?;
    let run = lock_current(&mut tx, id).await?;
    let cells = restart(&mut tx, run.clone(), selector).await?;
    audit::record(
        &mut tx,
        actor,
        Some(run.repo),
        "run.retry",
        &format!("run {id}, {}", text::count(cells.len(), "cell")),
    )
    .await?;
    tx.commit().await?;
    Ok(Changed { run: id, cells })
}

/// Cancels a run for a person. One that has ended stays as it is.
pub(crate) async fn cancel_by(app: &App, actor: &str, id: RunId) -> Result<()> {
    let repo = super::repo_of(app, id).await?;
    let mut tx = app.begin().await?;
    finish::cancel(&mut tx, id, &format!("{actor} cancelled it")).await?;
    audit::record(&mut tx, actor, Some(repo), "run.cancel", &format!("run {id}")).await?;
    tx.commit().await
}

/// Starts a run again that failed because its repository did not answer.
pub(crate) async fn revive(app: &App, id: RunId) -> Result<()> {
    let mut tx = app.begin().await?;
    let run = lock(&mut tx, id).await?;
    if run.status == RunStatus::Failed && !run.planned && !run.superseded {
        restart(&mut tx, run, None).await?;
    }
    tx.commit().await
}

async fn restart(tx: &mut Tx, mut run: Locked, selector: Option<&Selector>) -> Result<Vec<CellId>> {
    let stored = cells::load(tx, run.id).await?;
    let again = to_retry(&stored, selector, run.planned && run.status.is_finished());
    let has_no_plan = !run.planned && run.status.is_finished();
    if again.is_empty() && !has_no_plan && run.status != RunStatus::Cancelled {
        return Err(match selector {
            Some(selector) => Error::BadRequest(format!("no finished cell of run {} matches `{selector}`", run.id)),
            None => Error::Conflict(format!("run {} has nothing to retry yet", run.id)),
        });
    }
    if has_no_plan {
        tx.enqueue(Task::Prepare { repo: run.repo, run: run.id });
    }
    let keys: Vec<_> = again.iter().map(|row| row.cell.id.to_string()).collect();
    sqlx::query!(
        "delete from waivers where repo_id = $1 and commit = $2 and branch = $3 and cell = any($4)",
        run.repo.0,
        run.commit.as_str(),
        run.branch,
        &keys
    )
    .execute(&mut **tx)
    .await?;
    finish::reopen(tx, &mut run).await?;
    cells::reset(tx, &Vec::from_iter(again.iter().map(|row| row.id))).await?;
    cells::advance(tx, &run, None).await?;
    finish::settle(tx, &run).await?;
    Ok(keys.into_iter().map(CellId::from).collect())
}

/// The chosen cells, the cells that were held up by them, and the needs that cannot serve as they are.
fn to_retry<'a>(cells: &'a [Stored], selector: Option<&Selector>, ended: bool) -> Vec<&'a Stored> {
    let unpassed = |row: &Stored| row.status.is_finished() && !row.status.satisfies_gate();
    let everything = ended && !cells.iter().any(unpassed);
    let chosen = |row: &Stored| match selector {
        Some(selector) => row.status.is_finished() && selector.matches(&row.cell),
        None => unpassed(row) || (everything && row.status == CellStatus::Passed),
    };
    let (mut again, mut needed) = (HashSet::new(), HashSet::new());
    for row in cells.iter().rev() {
        // Only naming a cell takes back its waiver.
        if chosen(row) || (needed.contains(&row.cell.id) && (unpassed(row) || row.expired)) {
            again.insert(&row.cell.id);
            needed.extend(&row.cell.needs);
        }
    }
    for row in cells.iter().filter(|row| matches!(row.status, CellStatus::Blocked | CellStatus::Queued)) {
        if row.cell.needs.iter().any(|need| again.contains(need)) {
            again.insert(&row.cell.id);
        }
    }
    cells.iter().filter(|row| again.contains(&row.cell.id)).collect()
}

/// Lets a fork's commit run. Approving twice changes nothing.
pub(crate) async fn approve(app: &App, actor: &str, id: RunId) -> Result<()> {
    let mut tx = app.begin().await?;
    let mut run = lock_current(&mut tx, id).await?;
    if !run.fork {
        return Err(Error::Conflict(format!("run {id} is not from a fork, so it needs no approval")));
    }
    if run.approved {
        return Ok(());
    }
    if run.status == RunStatus::AwaitingApproval {
        (run.status, run.queued_at) = (RunStatus::Running, tx.now);
    }
    sqlx::query!(
        "update runs set approved_by = $2, status = $3, queued_at = $4 where id = $1",
        id.0,
        actor,
        run.status.as_str(),
        run.queued_at
    )
    .execute(&mut *tx)
    .await?;
    audit::record(&mut tx, actor, Some(run.repo), "run.approve", &format!("run {id}, commit {}", run.commit)).await?;
    cells::advance(&mut tx, &run, None).await?;
    finish::settle(&mut tx, &run).await?;
    tx.commit().await
}

/// Lifts the matching required cells that have not passed, on this commit.
pub(crate) async fn waive(app: &App, actor: &str, id: RunId, selector: &Selector, reason: &str) -> Result<Changed> {
    let reason = text::line("the reason", reason, MAX_REASON)?;
    let mut tx = app.begin().await?;
    let mut run = lock_current(&mut tx, id).await?;
    if !run.planned {
        return Err(Error::Conflict(format!("run {id} has no plan, so it has no cells to waive")));
    }
    let mut waived = cells::load(&mut tx, id).await?;
    waived.retain(|row| row.cell.required && row.status != CellStatus::Passed && selector.matches(&row.cell));
    if waived.is_empty() {
        return Err(Error::BadRequest(format!(
            "`{selector}` matches no required cell of run {id} that has not passed"
        )));
    }
    let (ids, keys): (Vec<_>, Vec<_>) = waived.iter().map(|row| (row.id, row.cell.id.to_string())).unzip();
    let why = cells::waived_because(actor, reason);
    cells::stop(&mut tx, id, Some(&ids), CellStatus::Waived, &why).await?;
    sqlx::query!(
        "with lifted as (update cells set status = 'waived', why = $2 where id = any($1) returning key)
         insert into waivers (repo_id, commit, branch, cell, actor, reason, at)
         select $3, $4, $5, key, $6, $7, $8 from lifted
         on conflict (repo_id, commit, branch, cell) do update set actor = $6, reason = $7, at = $8",
        &ids,
        why,
        run.repo.0,
        run.commit.as_str(),
        run.branch,
        actor,
        reason,
        tx.now
    )
    .execute(&mut *tx)
    .await?;
    let detail = format!("run {id}, commit {}, {}: {reason}", run.commit, text::list(&keys, 20));
    audit::record(&mut tx, actor, Some(run.repo), "run.waive", &detail).await?;
    finish::reopen(&mut tx, &mut run).await?;
    cells::advance(&mut tx, &run, None).await?;
    finish::settle(&mut tx, &run).await?;
    tx.commit().await?;
    Ok(Changed { run: id, cells: keys.into_iter().map(CellId::from).collect() })
}

/// Adds the matching cells to a run's plan.
pub(crate) async fn request(app: &App, actor: &str, id: RunId, selector: Selector) -> Result<()> {
    let mut tx = app.begin().await?;
    let run = lock_current(&mut tx, id).await?;
    if run.status == RunStatus::Cancelled {
        return Err(Error::Conflict(format!("run {id} was cancelled; retry it first")));
    }
    let requests = sqlx::query_scalar!(
        r#"update runs set inputs = case when inputs->'requested' @> $2 then inputs
               else jsonb_set(inputs, '{requested}', (inputs->'requested') || $2) end
           where id = $1 returning jsonb_array_length(inputs->'requested') as "requests!""#,
        id.0,
        Json([&selector]) as _
    );
    if requests.fetch_one(&mut *tx).await? > MAX_REQUESTS {
        return Err(Error::BadRequest(format!("a run takes {MAX_REQUESTS} requests for cells at most; push again")));
    }
    audit::record(&mut tx, actor, Some(run.repo), "run.request", &format!("run {id}, {selector}")).await?;
    tx.enqueue(Task::Prepare { repo: run.repo, run: id });
    tx.commit().await
}
