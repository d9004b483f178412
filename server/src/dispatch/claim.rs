//! A worker's request for a cell.

use parking_lot::Mutex;
use std::collections::HashSet;
use std::time::Duration;

use serde::Serialize;
use sqlx::types::Json;
use weft_protocol::worker::{Assignment, Claim};
use weft_protocol::{AttemptId, RunnerId, TokenId};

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
    let request = LookUp {
        runner: claim.runner,
        token: token.id,
        key: claim.key.clone(),
    };
    let for_batch = platform.clone();
    let in_batch = move |requests| look_up_all(for_batch.clone(), requests);
    let Some(known) = dispatcher.look_ups.ask(request, in_batch).await? else {
        tokens::refuse_if_revoked(platform, token.id).await?;
        return Err(Error::NotFound(
            "this token has no such runner; send a heartbeat first".into(),
        ));
    };
    if !known.resting {
        dispatcher.in_service.lock().insert(runner);
    }
    if let Some(attempt) = known.attempt {
        if let Some(assignment) = assignment::assignment(platform, attempt).await? {
            return Ok(ClaimState::Served(Box::new(assignment)));
        }
        // It ended before the worker heard of it, so the key is free again.
        attempts::free_claim_key(platform, attempt).await?;
    }
    Ok(ClaimState::Unserved {
        resting: known.resting,
    })
}

/// Asks what is stored of a claim and its runner.
#[derive(Clone, Serialize)]
pub(super) struct LookUp {
    runner: RunnerId,
    token: TokenId,
    key: String,
}

pub(super) struct Known {
    /// The runner is draining or stopped.
    resting: bool,
    /// The one that the claim has got already.
    attempt: Option<AttemptId>,
}

/// Gives `None` for a runner that is not its token's, or whose token has been revoked.
async fn look_up_all(platform: Platform, requests: Vec<LookUp>) -> Result<Vec<Option<Known>>> {
    let rows = sqlx::query!(
        r#"select (select draining or stopped from runners where id = asked.runner and token_id = asked.token
                       and (select revoked_at is null from tokens where id = asked.token)) as resting,
               (select id from attempts where runner_id = asked.runner and claim_key = asked.key) as "attempt: AttemptId"
           from rows from (jsonb_to_recordset($1) as (runner bigint, token bigint, key text))
               with ordinality asked (runner, token, key, place)
           order by place"#,
        Json(requests) as _
    );
    let rows = rows.fetch_all(&platform.dispatch_db).await?.into_iter();
    let known = rows.map(|row| {
        Some(Known {
            resting: row.resting?,
            attempt: row.attempt,
        })
    });
    Ok(known.collect())
}
