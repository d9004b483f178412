//! Renews and ends attempts, and hears what holds them up.

use weft_model::exit::is_crash;
use weft_model::outputs;
use weft_model::run::{Command, OUTAGE_LIMIT};
use weft_protocol::worker::{MAX_WARNINGS, Outcome, Renewal, Verdict};
use weft_protocol::{AttemptId, AttemptStatus, Diagnosis, RunId, RunnerId, Timestamp};

use super::store::{self, AttemptEnding};
use crate::auth::{AttemptToken, LiveAttempt, attempt_gone};
use crate::fleet::Capacity;
use crate::platform::error::Result;
use crate::platform::{Platform, text};

const MAX_WHY: usize = 1000;
const MAX_DIAGNOSIS_PART: usize = 500;
const MAX_LOG_END: usize = 4000;

pub(crate) async fn renew(platform: &Platform, id: AttemptId, renewal: &Renewal) -> Result<()> {
    let until = platform.clock.now() + platform.settings.lease;
    let why = renewal
        .waiting
        .as_deref()
        .map(|why| text::clip(why, MAX_WHY));
    if store::renew_lease(&platform.db, id, until, why).await? {
        Ok(())
    } else {
        Err(attempt_gone(id))
    }
}

/// Cuts back the leases that were given while the clock was ahead, or a lost worker would keep its cell that long.
pub(crate) async fn follow_clock_back(platform: &Platform) -> Result<()> {
    let until = platform.clock.now() + platform.settings.lease;
    store::shorten_leases(&platform.db, until + platform.settings.lease, until).await
}

/// Frees the key of a claim whose attempt ended before the worker heard of it.
pub(crate) async fn free_claim_key(platform: &Platform, id: AttemptId) -> Result<()> {
    store::free_claim_key(&platform.db, id).await
}

/// Ends an attempt as its runner says. A repeat of the outcome that ended it succeeds, and any other is refused.
pub(crate) async fn finish(platform: &Platform, id: AttemptId, outcome: &Outcome) -> Result<()> {
    if end(platform, id, outcome, EndedBy::Runner).await? {
        return Ok(());
    }
    let status = sqlx::query_scalar!(
        r#"select status as "status: AttemptStatus" from attempts where id = $1"#,
        id.0
    );
    if status.fetch_optional(&platform.db).await? == Some(fit_to_store(outcome).verdict.into()) {
        Ok(())
    } else {
        Err(attempt_gone(id))
    }
}

/// Ends all that a runner is running.
pub(crate) async fn end_all(
    platform: &Platform,
    runner: RunnerId,
    verdict: Verdict,
    why: &str,
) -> Result<()> {
    for attempt in live(platform, runner).await? {
        end(
            platform,
            attempt.attempt,
            &Outcome::new(verdict, Some(why.to_owned())),
            EndedBy::Runner,
        )
        .await?;
    }
    Ok(())
}

/// The attempts that a runner is running.
pub(crate) async fn live(platform: &Platform, runner: RunnerId) -> Result<Vec<AttemptToken>> {
    // `+ 0` hides the runner from the planner, so that it reads the small index of live attempts and not the runner's
    // whole history.
    let live = sqlx::query_as!(
        AttemptToken,
        "select id as attempt, nonce from attempts where status = 'running' and runner_id + 0 = $1",
        runner.0
    );
    Ok(live.fetch_all(&platform.db).await?)
}

/// Who ends an attempt.
#[derive(Clone, Copy)]
pub(crate) enum EndedBy<'a> {
    Runner,
    /// Its lease, if that had run out by `at` and has not been renewed since. Runners are often lost together, so the
    /// fleet is read once for all their attempts.
    Lease {
        at: Timestamp,
        fleet: &'a Capacity,
    },
    /// The server, which cannot give any runner what the cell needs. The cell does not run again.
    Server,
}

/// Returns whether it was this call that ended the attempt.
pub(crate) async fn end(
    platform: &Platform,
    id: AttemptId,
    outcome: &Outcome,
    by: EndedBy<'_>,
) -> Result<bool> {
    let outcome = &fit_to_store(outcome);
    let run = sqlx::query_scalar!(
        r#"select run_id as "run: RunId" from attempts where id = $1 and status = 'running'"#,
        id.0
    );
    let Some(run) = run.fetch_optional(&platform.db).await? else {
        return Ok(false);
    };
    // Read first: a transaction that waits for a second connection can starve the pool.
    let just_read;
    let (lease_expired_by, capacity) = match by {
        EndedBy::Lease { at, fleet } => (Some(at), Some(fleet)),
        _ if outcome.verdict == Verdict::Errored => {
            just_read = Capacity::read(platform).await?;
            (None, Some(&just_read))
        }
        _ => (None, None),
    };
    let ending = AttemptEnding {
        attempt: id,
        outcome,
        lease_expired_by,
        is_final: matches!(by, EndedBy::Server),
        capacity,
    };
    // Many ends of one run wait here, and not each on a connection of its own.
    let _turn = platform.turns.take(format!("run {run}")).await;
    let mut tx = platform.begin().await?;
    let Some(cell) = store::lock(&mut tx, run).await?.end_attempt(ending).await? else {
        return Ok(false);
    };
    tx.commit().await?;
    count_end(platform, run, cell.as_str(), id, outcome.verdict);
    Ok(true)
}

/// Logs the end of an attempt, and counts it for the metrics.
pub(super) fn count_end(
    platform: &Platform,
    run: RunId,
    cell: &str,
    attempt: AttemptId,
    verdict: Verdict,
) {
    tracing::info!(
        run = run.0,
        cell,
        attempt = attempt.0,
        verdict = verdict.as_str(),
        "an attempt ended"
    );
    platform
        .counters
        .attempts
        .get_or_create(&[("outcome", verdict.to_string())])
        .inc();
}

/// The outcome as it is stored, with its texts cut to their limits.
///
/// An older worker lets `expect_failure` excuse a crash, and that pass is made a failure here.
pub(super) fn fit_to_store(outcome: &Outcome) -> Outcome {
    let clip = |part: &String| text::clip(part, MAX_DIAGNOSIS_PART);
    let diagnosis = outcome.diagnosis.as_ref().map(|found| Diagnosis {
        file: found.file.as_ref().map(clip),
        explanation: found.explanation.as_ref().map(clip),
        message: clip(&found.message),
        ..*found
    });
    let warnings = outcome.warnings.iter().take(MAX_WARNINGS);
    let mut stored = Outcome {
        why: outcome.why.as_deref().map(|why| text::clip(why, MAX_WHY)),
        diagnosis,
        log_end: outcome
            .log_end
            .as_deref()
            .map(|lines| text::clip(lines, MAX_LOG_END)),
        warnings: warnings
            .map(|warning| text::clip(warning, MAX_WHY))
            .collect(),
        ..outcome.clone()
    };
    if let Err(invalid) = outputs::check(&stored.outputs) {
        stored.verdict = Verdict::Failed;
        stored.why = Some(invalid.to_string());
    }
    if stored.verdict == Verdict::Passed
        && let Some(code) = stored.exit_code.filter(|code| is_crash(*code))
    {
        stored.verdict = Verdict::Failed;
        stored.why = Some(format!(
            "its script exited with code {code}, which `expect_failure` does not excuse"
        ));
    }
    if stored.verdict != Verdict::Passed {
        stored.outputs.clear();
    }
    stored
}

/// Does work for an attempt that needs git or the blob store. While that is away, the attempt's run says so; the worker
/// keeps asking, so nothing that the job has done is lost.
pub(crate) async fn noting_outages<T>(
    platform: &Platform,
    attempt: &LiveAttempt,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let answer = work.await;
    let outage = attempt.outage.as_deref();
    let is_own = outage.is_some_and(|outage| outage.cell.as_ref() == Some(&attempt.cell));
    let is_news = outage.is_none_or(|outage| platform.clock.now() - outage.since >= OUTAGE_LIMIT);
    match &answer {
        Ok(_) if is_own => {
            command_cell(platform, attempt, |cell| Command::OutageOver { cell }).await?;
        }
        Err(error) if error.is_outage() && is_news => {
            let why = text::clip(&text::one_line(&error.to_string()), MAX_WHY);
            command_cell(platform, attempt, |cell| Command::Outage {
                why,
                cell: Some(cell),
            })
            .await?;
        }
        _ => {}
    }
    answer
}

/// Applies a command about an attempt's cell, unless the attempt has ended.
pub(super) async fn command_cell(
    platform: &Platform,
    attempt: &LiveAttempt,
    command: impl FnOnce(weft_pipelines::CellId) -> Command,
) -> Result<()> {
    let _turn = platform.turns.take(format!("run {}", attempt.run)).await;
    let mut tx = platform.begin().await?;
    if let Some((mut run, cell)) = store::lock_by_attempt(&mut tx, attempt.run, attempt.id).await? {
        run.apply(command(cell)).await?;
    }
    tx.commit().await
}
