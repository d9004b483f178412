//! A worker's request for a cell.

use parking_lot::Mutex;
use std::collections::HashSet;
use std::time::Duration;

use weft_protocol::worker::{Assignment, Claim};
use weft_protocol::{RunnerId, TokenId};

use super::matching::Offer;
use super::{Dispatcher, Grant, assignment, start};
use crate::auth::{WorkerToken, tokens};
use crate::fleet;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};
use crate::platform::text;
use crate::runs::attempts;

/// Shorter than the idle timeouts of common proxies.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// A claim that has no cell by then is looked up, as it may be a repeat or come from a runner that was drained.
const AT_ONCE: Duration = Duration::from_millis(50);
/// Lets whoever has locked a granted cell finish with it.
const PAUSE_AFTER_MISS: Duration = Duration::from_millis(10);
const MAX_KEY: usize = 100;

/// The runners that were in service at their last look-up. Their claims try for a cell first, since starting an attempt
/// checks all that a look-up would.
pub(super) type InService = Mutex<HashSet<(RunnerId, TokenId)>>;

/// Waits for a cell that the runner can take. A repeat of a claim that got one gets that same one.
pub(crate) async fn claim(
    dispatcher: &Dispatcher,
    token: &WorkerToken,
    claim: Claim,
) -> Result<Option<Assignment>> {
    let platform = &dispatcher.platform;
    text::line("a claim's key", &claim.key, MAX_KEY)?;
    fleet::check(&claim.machine)?;
    fleet::check_gpus(&claim.free_gpus)?;
    let deadline = platform.clock.instant() + LONGEST_WAIT.min(platform.settings.lease / 3);
    let offer = |resting: bool| {
        let mut machine = claim.machine.clone();
        if resting {
            machine
                .paused
                .get_or_insert_with(|| "it is draining or stopped".to_owned());
        }
        dispatcher.offer(Offer {
            runner: claim.runner,
            machine,
            forks: token.forks,
            free_gpus: claim.free_gpus.clone(),
            taken: claim.taken,
        })
    };
    // The slow steps are boxed, or each of thousands of open claims would hold room for them.
    let is_in_service = dispatcher
        .in_service
        .lock()
        .contains(&(claim.runner, token.id));
    if is_in_service
        && let Ok(Ok(grant)) = tokio::time::timeout(AT_ONCE, offer(false)).await
        && let Some(assignment) = Box::pin(take(dispatcher, token, &claim, grant)).await?
    {
        return Ok(Some(assignment));
    }
    loop {
        let resting = match Box::pin(look_up(dispatcher, token, &claim)).await? {
            ClaimState::Served(assignment) => return Ok(Some(*assignment)),
            ClaimState::Unserved { resting } => resting,
        };
        let grant = tokio::select! {
            biased;
            grant = offer(resting) => grant.ok(),
            () = platform.clock.sleep_until(deadline) => None,
            () = platform.stopping.cancelled() => None,
        };
        let Some(grant) = grant else { return Ok(None) };
        if let Some(assignment) = Box::pin(take(dispatcher, token, &claim, grant)).await? {
            return Ok(Some(assignment));
        }
        tokio::time::sleep(PAUSE_AFTER_MISS).await;
        if platform.clock.instant() >= deadline {
            return Ok(None);
        }
    }
}

async fn take(
    dispatcher: &Dispatcher,
    token: &WorkerToken,
    claim: &Claim,
    mut grant: Grant,
) -> Result<Option<Assignment>> {
    let Some(started) = start::start(dispatcher, token.id, claim, &grant.matched).await? else {
        return Ok(None);
    };
    grant.taken = true;
    drop(grant);
    tracing::info!(run = started.run.0, cell = %started.cell.id, attempt = started.id.0, "an attempt started");
    started.into_assignment(&dispatcher.platform).await
}

enum ClaimState {
    /// The claim is a repeat of one that got this.
    Served(Box<Assignment>),
    Unserved {
        resting: bool,
    },
}

async fn look_up(
    dispatcher: &Dispatcher,
    token: &WorkerToken,
    claim: &Claim,
) -> Result<ClaimState> {
    let platform = &dispatcher.platform;
    let runner = (claim.runner, token.id);
    dispatcher.in_service.lock().remove(&runner);
    let known = sqlx::query!(
        r#"select draining or stopped as "resting!",
               (select id from attempts where runner_id = $1 and claim_key = $3) as attempt
           from runners where id = $1 and token_id = $2 and (select revoked_at from tokens where id = $2) is null"#,
        claim.runner.0,
        token.id.0,
        claim.key
    );
    let Some(known) = known.fetch_optional(&platform.dispatch_db).await? else {
        return Err(refusal(platform, token).await?);
    };
    if !known.resting {
        dispatcher.in_service.lock().insert(runner);
    }
    if let Some(attempt) = known.attempt {
        if let Some(assignment) = assignment::assignment(platform, attempt.into()).await? {
            return Ok(ClaimState::Served(Box::new(assignment)));
        }
        // It ended before the worker heard of it, so the key is free again.
        attempts::free_claim_key(platform, attempt.into()).await?;
    }
    Ok(ClaimState::Unserved {
        resting: known.resting,
    })
}

async fn refusal(platform: &Platform, token: &WorkerToken) -> Result<Error> {
    let revoked = sqlx::query_scalar!("select revoked_at from tokens where id = $1", token.id.0);
    Ok(match revoked.fetch_one(&platform.db).await? {
        Some(_) => tokens::unknown(),
        None => Error::NotFound("this token has no such runner; send a heartbeat first".into()),
    })
}
