//! Ends runs, and opens them again.

use weft_protocol::{CellStatus, RunId, RunStatus};

use super::standing::{self, Unpassed};
use super::{Locked, cells, lock, view};
use crate::app::App;
use crate::database::Tx;
use crate::error::Result;
use crate::signals::Signal;
use crate::text;

const MAX_PROBLEM: usize = 20_000;
const MAX_SUMMARY: usize = 500;

/// Call this after any change to a run's cells. It ends the run if they have all finished.
pub(crate) async fn settle(tx: &mut Tx, run: &Locked) -> Result<()> {
    run.report(tx);
    if run.status != RunStatus::Running || !run.planned {
        return Ok(());
    }
    let unfinished =
        sqlx::query_scalar!("select id from cells where run_id = $1 and finished_at is null limit 1", run.id.0);
    if unfinished.fetch_optional(&mut **tx).await?.is_some() {
        return Ok(());
    }
    let tally = view::tally(tx, run.id).await?;
    let summary = match tally.total() {
        0 => standing::nothing_to_run(first_reason_to_skip(tx, run.id).await?),
        _ if tally.satisfied() => tally.passed(),
        _ => standing::failed(&unpassed(tx, run.id).await?),
    };
    end(tx, run, if tally.satisfied() { RunStatus::Passed } else { RunStatus::Failed }, &summary, None).await
}

async fn first_reason_to_skip(tx: &mut Tx, run: RunId) -> Result<Option<String>> {
    let why = sqlx::query_scalar!(
        r#"select jsonb_path_query_first(plan, '$.skipped[*] ? (@.kind == "not_selected").why') #>> '{}'
           from runs where id = $1"#,
        run.0
    );
    Ok(why.fetch_one(&mut **tx).await?)
}

async fn unpassed(tx: &mut Tx, run: RunId) -> Result<Vec<Unpassed>> {
    let cells = sqlx::query_as!(
        Unpassed,
        r#"select key as id, status as "status: CellStatus", why from cells
           where run_id = $1 and planned and required and status not in ('passed', 'waived') order by position"#,
        run.0
    );
    Ok(cells.fetch_all(&mut **tx).await?)
}

async fn end(tx: &mut Tx, run: &Locked, status: RunStatus, summary: &str, problem: Option<&str>) -> Result<()> {
    sqlx::query!(
        "update runs set status = $2, summary = $3, problem = $4, finished_at = $5 where id = $1",
        run.id.0,
        status.as_str(),
        text::clip(summary, MAX_SUMMARY),
        problem.map(|problem| text::clip(problem, MAX_PROBLEM)),
        tx.now
    )
    .execute(&mut **tx)
    .await?;
    run.report(tx);
    tx.signal(Signal::RunEnded(run.id));
    on_end(tx, &Locked { status, ..run.clone() }).await
}

/// What else follows from a run's end, in the same transaction. A retry or a waiver makes a run end again.
async fn on_end(tx: &mut Tx, run: &Locked) -> Result<()> {
    tracing::info!(run = run.id.0, status = run.status.as_str(), "a run ended");
    crate::picks::on_end(tx, run).await?;
    crate::results::on_end(tx, run).await
}

/// Ends a run that can have no plan. One that is `unreachable` starts again once its repository answers.
pub(super) async fn fail(app: &App, id: RunId, problem: &str, unreachable: bool) -> Result<()> {
    let mut tx = app.begin().await?;
    let run = lock(&mut tx, id).await?;
    if run.superseded || run.status == RunStatus::Cancelled {
        return Ok(());
    }
    cells::stop(&mut tx, id, None, CellStatus::Cancelled, "the run has no plan").await?;
    sqlx::query!("update runs set plan = null, unreachable = $2 where id = $1", id.0, unreachable)
        .execute(&mut *tx)
        .await?;
    let run = Locked { planned: false, ..run };
    end(&mut tx, &run, RunStatus::Failed, problem.lines().next().unwrap_or_default(), Some(problem)).await?;
    tx.commit().await
}

/// Cancels a run and the runs that help to explain it. Does nothing to one that has ended.
pub(crate) async fn cancel(tx: &mut Tx, id: RunId, why: &str) -> Result<()> {
    let run = lock(tx, id).await?;
    if !run.status.is_finished() {
        cells::stop(tx, id, None, CellStatus::Cancelled, why).await?;
        end(tx, &run, RunStatus::Cancelled, &format!("Cancelled: {why}."), Some(why)).await?;
    }
    let children =
        sqlx::query_scalar!("select id from runs where parent_id = $1 and finished_at is null order by id", id.0);
    for child in children.fetch_all(&mut **tx).await? {
        Box::pin(cancel(tx, child.into(), why)).await?;
    }
    Ok(())
}

/// Cancels a run for good: it cannot be retried, approved or waived.
pub(crate) async fn supersede(tx: &mut Tx, id: RunId, why: &str) -> Result<()> {
    cancel(tx, id, why).await?;
    sqlx::query!("update runs set superseded = true, unreachable = false where id = $1", id.0)
        .execute(&mut **tx)
        .await?;
    lock(tx, id).await?.report(tx);
    Ok(())
}

/// Lets a run that has ended go on, at the back of the queue.
pub(super) async fn reopen(tx: &mut Tx, run: &mut Locked) -> Result<()> {
    if !run.status.is_finished() {
        return Ok(());
    }
    run.status = if run.fork && !run.approved { RunStatus::AwaitingApproval } else { RunStatus::Running };
    run.queued_at = tx.now;
    sqlx::query!(
        "update runs set status = $2, queued_at = $3, finished_at = null, summary = null, problem = null,
             unreachable = false, swept = 0
         where id = $1",
        run.id.0,
        run.status.as_str(),
        tx.now
    )
    .execute(&mut **tx)
    .await?;
    run.report(tx);
    Ok(())
}
