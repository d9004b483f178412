//! Renews and ends attempts, and decides what each end means for its cell.

mod passes;

use sqlx::types::Json;
use weft_protocol::worker::{Outcome, Renewal, Verdict};
use weft_protocol::{AttemptId, AttemptStatus, CellStatus, RunId, RunnerId, Timestamp};

pub(crate) use self::passes::Passes;
use crate::app::App;
use crate::auth::attempt_gone;
use crate::database::Tx;
use crate::dispatch::Requirement;
use crate::error::Result;
use crate::fleet::{self, Capacity};
use crate::runs::{self, Locked, cells};
use crate::{logs, text};

const INFRASTRUCTURE_RETRIES: i32 = 3;
/// A cell that leaves a GPU sick this often is the cause, not the victim.
const SICKENINGS_PER_CELL: i64 = 2;
/// After this many, a run's other GPU cells do not start: one bad commit must not quarantine the fleet.
const SICKENINGS_PER_RUN: i64 = 3;
const MAX_WHY: usize = 1000;

pub(crate) async fn renew(app: &App, id: AttemptId, renewal: &Renewal) -> Result<()> {
    let renewed = sqlx::query!(
        "update attempts set lease_until = greatest(lease_until, $2), why = $3 where id = $1 and status = 'running'",
        id.0,
        app.clock.now() + app.config.lease,
        renewal.waiting.as_deref().map(|why| text::clip(why, MAX_WHY))
    );
    if renewed.execute(&app.db).await?.rows_affected() == 0 { Err(attempt_gone(id)) } else { Ok(()) }
}

/// A repeat of the outcome that ended the attempt succeeds. Any other is refused.
pub(crate) async fn finish(app: &App, id: AttemptId, outcome: &Outcome) -> Result<()> {
    fleet::check_gpus(outcome.gpus.as_deref().unwrap_or_default())?;
    fleet::check_gpus(&outcome.sickened)?;
    if passes::record(app, id, outcome).await? || Box::pin(end(app, id, outcome, Ender::Runner)).await? {
        return Ok(());
    }
    let status = sqlx::query_scalar!(r#"select status as "status: AttemptStatus" from attempts where id = $1"#, id.0);
    if status.fetch_optional(&app.db).await? == Some(status_of(outcome.verdict)) {
        Ok(())
    } else {
        Err(attempt_gone(id))
    }
}

/// Ends all that a runner is running.
pub(crate) async fn end_all(app: &App, runner: RunnerId, verdict: Verdict, why: &str) -> Result<()> {
    for attempt in live(app, runner).await? {
        end(app, attempt, &Outcome::new(verdict, Some(why.to_owned())), Ender::Runner).await?;
    }
    Ok(())
}

pub(crate) async fn live(app: &App, runner: RunnerId) -> Result<Vec<AttemptId>> {
    // Filtered here, so that only the small index of live attempts is read, never a runner's whole history.
    let live = sqlx::query_scalar!("select id from attempts where status = 'running' and runner_id + 0 = $1", runner.0);
    Ok(live.fetch_all(&app.db).await?.into_iter().map(AttemptId).collect())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ender {
    Runner,
    /// Only if its lease had run out by then, and has not been renewed since.
    Lease(Timestamp),
    /// No other runner would do better.
    Hopeless,
}

/// Returns whether it was this call that ended the attempt.
pub(crate) async fn end(app: &App, id: AttemptId, outcome: &Outcome, ender: Ender) -> Result<bool> {
    // Read first: a transaction that waits for a second connection can starve the pool.
    let capacity = if outcome.verdict == Verdict::Errored { Some(Capacity::read(app).await?) } else { None };
    let mut tx = app.begin().await?;
    let Some(run) = runs::lock_by_attempt(&mut tx, id).await? else { return Ok(false) };
    let why = outcome.why.as_deref().map(|why| text::clip(why, MAX_WHY));
    let ended = sqlx::query!(
        r#"with a as (
               update attempts set status = $2, why = $3, exit_code = $4, gpus = coalesce($5, gpus),
                   toolkit = coalesce($6, toolkit), sickened = $7, finished_at = $8, diagnosis = $10,
                   declared = coalesce($11, declared)
               where id = $1 and finished_at is null and ($9::timestamptz is null or lease_until < $9)
               returning cell_id, runner_id, log_bytes)
           select a.cell_id, a.runner_id, a.log_bytes, c.key, c.failures, c.errors,
               coalesce((c.definition->'retries')::bigint, 0) as "retries!",
               array(select cell_id from cell_needs where need_id = c.id) as "dependants!"
           from a join cells c on c.id = a.cell_id"#,
        id.0,
        status_of(outcome.verdict).as_str(),
        why,
        outcome.exit_code,
        outcome.gpus.as_ref().map(Json) as _,
        outcome.toolkit.as_ref().map(|version| version.as_str()),
        &outcome.sickened,
        tx.now,
        if let Ender::Lease(by) = ender { Some(by) } else { None },
        outcome.diagnosis.clone().map(crate::results::fit_to_store).map(Json) as _,
        outcome.declared
    );
    let Some(ended) = ended.fetch_optional(&mut *tx).await? else { return Ok(false) };
    logs::close(&mut tx, id, ended.log_bytes);

    let (by_cell, by_run) =
        if outcome.sickened.is_empty() { (0, 0) } else { sickenings(&mut tx, &run, ended.cell_id).await? };
    let record = Record { failures: ended.failures, errors: ended.errors, retries: ended.retries, sickenings: by_cell };
    let (status, why) = match ender {
        Ender::Hopeless => (CellStatus::Errored, why),
        _ => consequence(outcome.verdict, why, &record),
    };
    sqlx::query!(
        "update cells set status = $2, why = $3, finished_at = $4, failures = failures + $5, errors = errors + $6
         where id = $1",
        ended.cell_id,
        status.as_str(),
        why,
        status.is_finished().then_some(tx.now),
        i32::from(outcome.verdict == Verdict::Failed),
        i32::from(outcome.verdict == Verdict::Errored)
    )
    .execute(&mut *tx)
    .await?;

    if by_run >= SICKENINGS_PER_RUN {
        protect_fleet(&mut tx, &run, by_run).await?;
    }
    cells::advance(&mut tx, &run, Some(if status.is_finished() { ended.dependants } else { vec![ended.cell_id] }))
        .await?;
    if let Some(capacity) = capacity {
        avoid(&mut tx, &capacity, ended.cell_id, ended.runner_id.into()).await?;
    }
    runs::settle(&mut tx, &run).await?;
    tx.commit().await?;
    announce(app, run.id, &ended.key, id, outcome.verdict);
    Ok(true)
}

fn announce(app: &App, run: RunId, cell: &str, attempt: AttemptId, verdict: Verdict) {
    tracing::info!(run = run.0, cell, attempt = attempt.0, verdict = verdict.as_str(), "an attempt ended");
    app.metrics.attempt_ended(verdict);
}

fn status_of(verdict: Verdict) -> AttemptStatus {
    match verdict {
        Verdict::Passed => AttemptStatus::Passed,
        Verdict::Failed => AttemptStatus::Failed,
        Verdict::TimedOut => AttemptStatus::TimedOut,
        Verdict::Errored | Verdict::HandedBack => AttemptStatus::Errored,
    }
}

/// What a cell has been through. Only `sickenings` counts the attempt that has just ended.
#[derive(Default)]
struct Record {
    failures: i32,
    errors: i32,
    retries: i64,
    sickenings: i64,
}

/// The cell's next status, which is `Waiting` if it runs again, and the reason.
fn consequence(verdict: Verdict, why: Option<String>, record: &Record) -> (CellStatus, Option<String>) {
    let last = |lead: &str| Some(format!("{lead}; the last time, {}", why.as_deref().unwrap_or("no reason was given")));
    match verdict {
        Verdict::Passed => (CellStatus::Passed, why),
        _ if record.sickenings >= SICKENINGS_PER_CELL => {
            (CellStatus::Failed, last(&format!("it left a healthy GPU sick {} times", record.sickenings)))
        }
        Verdict::Failed if i64::from(record.failures) < record.retries => (CellStatus::Waiting, None),
        Verdict::Failed => (CellStatus::Failed, why),
        Verdict::TimedOut => (CellStatus::TimedOut, why),
        Verdict::Errored if record.errors >= INFRASTRUCTURE_RETRIES => {
            (CellStatus::Errored, last(&format!("its runner failed {} times", record.errors + 1)))
        }
        Verdict::Errored | Verdict::HandedBack => (CellStatus::Waiting, None),
    }
}

/// How many attempts of the cell, and of its run, have left a GPU sick since the run was last queued.
async fn sickenings(tx: &mut Tx, run: &Locked, cell: i64) -> Result<(i64, i64)> {
    let counts = sqlx::query!(
        r#"select count(*) filter (where cell_id = $2) as "cell!", count(*) as "run!" from attempts
           where run_id = $1 and sickened <> '{}' and started_at >= $3"#,
        run.id.0,
        cell,
        run.queued_at
    );
    let counts = counts.fetch_one(&mut **tx).await?;
    Ok((counts.cell, counts.run))
}

async fn protect_fleet(tx: &mut Tx, run: &Locked, sickenings: i64) -> Result<()> {
    let unstarted = sqlx::query_scalar!(
        "select id from cells where run_id = $1 and finished_at is null and status <> 'running' and gpus > 0",
        run.id.0
    );
    let unstarted = unstarted.fetch_all(&mut **tx).await?;
    let why = format!("not started, because this run has left a healthy GPU sick {sickenings} times");
    cells::stop(tx, run.id, Some(&unstarted), CellStatus::Errored, &why).await?;
    cells::advance(tx, run, None).await
}

/// Keeps a queued cell off the runner that has just failed it, if another could take it.
async fn avoid(tx: &mut Tx, capacity: &Capacity, cell: i64, runner: RunnerId) -> Result<()> {
    let queued =
        sqlx::query_scalar!(r#"select requirement as "it: Json<Requirement>" from ready where cell_id = $1"#, cell);
    if queued.fetch_optional(&mut **tx).await?.is_some_and(|it| capacity.able(&it).any(|other| other != runner)) {
        sqlx::query!("update ready set avoid_runner = $2 where cell_id = $1", cell, runner.0)
            .execute(&mut **tx)
            .await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(verdict: Verdict, record: Record) -> CellStatus {
        consequence(verdict, None, &record).0
    }

    #[test]
    fn infrastructure_retries_stop_at_three_and_spend_none_of_the_job() {
        assert_eq!(next(Verdict::Errored, Record { errors: 2, ..Record::default() }), CellStatus::Waiting);
        assert_eq!(next(Verdict::Errored, Record { errors: 3, retries: 9, ..Record::default() }), CellStatus::Errored);
        assert_eq!(next(Verdict::Failed, Record { errors: 3, retries: 1, ..Record::default() }), CellStatus::Waiting);
        assert_eq!(next(Verdict::HandedBack, Record { errors: 3, ..Record::default() }), CellStatus::Waiting);
    }

    #[test]
    fn a_cell_that_sickens_a_second_gpu_is_to_blame() {
        assert_eq!(next(Verdict::Errored, Record { sickenings: 1, ..Record::default() }), CellStatus::Waiting);
        assert_eq!(next(Verdict::Errored, Record { sickenings: 2, ..Record::default() }), CellStatus::Failed);
    }
}
