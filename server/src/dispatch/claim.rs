//! A worker's request for a cell.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use weft_protocol::worker::{Assignment, Claim};
use weft_protocol::{RunnerId, TokenId};

use super::matching::Offer;
use super::{Grant, assignment, start};
use crate::app::App;
use crate::auth::{WorkerToken, tokens};
use crate::error::{Error, Result};
use crate::{fleet, text};

/// Shorter than the idle timeouts of common proxies.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// A claim that has no cell by then is looked up, as it may be a repeat or come from a runner that was drained.
const AT_ONCE: Duration = Duration::from_millis(50);
/// Lets whoever has locked a granted cell finish with it.
const PAUSE_AFTER_MISS: Duration = Duration::from_millis(10);
const MAX_KEY: usize = 100;

/// The runners that were in service at their last look-up. Their claims try for a cell first, since starting an attempt
/// checks all that a look-up would.
pub(super) type Regulars = Mutex<HashSet<(RunnerId, TokenId)>>;

/// Waits for a cell that the runner can take. A repeat of a claim that got one gets that same one.
pub(crate) async fn claim(app: &App, token: &WorkerToken, claim: Claim) -> Result<Option<Assignment>> {
    text::line("a claim's key", &claim.key, MAX_KEY)?;
    fleet::check(&claim.machine)?;
    fleet::check_gpus(&claim.free_gpus)?;
    let deadline = app.clock.now() + LONGEST_WAIT.min(app.config.lease / 3);
    let offer = |resting: bool| {
        let mut machine = claim.machine.clone();
        machine.paused = machine.paused.or_else(|| resting.then(String::new));
        app.dispatcher.offer(Offer {
            runner: claim.runner,
            machine,
            forks: token.forks,
            free_gpus: claim.free_gpus.clone(),
        })
    };
    // The slow steps are boxed, or each of thousands of open claims would hold room for them.
    let is_regular = crate::lock(&app.dispatcher.regulars).contains(&(claim.runner, token.id));
    if is_regular
        && let Ok(Ok(grant)) = tokio::time::timeout(AT_ONCE, offer(false)).await
        && let Some(assignment) = Box::pin(take(app, token, &claim, grant)).await?
    {
        return Ok(Some(assignment));
    }
    loop {
        let resting = match Box::pin(look_up(app, token, &claim)).await? {
            Standing::Served(assignment) => return Ok(Some(*assignment)),
            Standing::Unserved { resting } => resting,
        };
        let grant = tokio::select! {
            biased;
            grant = offer(resting) => grant.ok(),
            () = app.clock.sleep_until(deadline) => None,
            () = app.stopping.cancelled() => None,
        };
        let Some(grant) = grant else { return Ok(None) };
        if let Some(assignment) = Box::pin(take(app, token, &claim, grant)).await? {
            return Ok(Some(assignment));
        }
        tokio::time::sleep(PAUSE_AFTER_MISS).await;
        if app.clock.now() >= deadline {
            return Ok(None);
        }
    }
}

async fn take(app: &App, token: &WorkerToken, claim: &Claim, mut grant: Grant) -> Result<Option<Assignment>> {
    let Some(brief) = start::start(app, token.id, claim, &grant.matched).await? else { return Ok(None) };
    grant.taken = true;
    drop(grant);
    tracing::info!(run = brief.run.0, cell = %brief.cell.id, attempt = brief.attempt.0, "an attempt started");
    brief.into_assignment(app).await
}

enum Standing {
    /// The claim is a repeat of one that got this.
    Served(Box<Assignment>),
    Unserved {
        resting: bool,
    },
}

async fn look_up(app: &App, token: &WorkerToken, claim: &Claim) -> Result<Standing> {
    let regular = (claim.runner, token.id);
    crate::lock(&app.dispatcher.regulars).remove(&regular);
    let known = sqlx::query!(
        r#"select draining or stopped as "resting!",
               (select id from attempts where runner_id = $1 and claim_key = $3) as attempt
           from runners where id = $1 and token_id = $2 and (select revoked_at from tokens where id = $2) is null"#,
        claim.runner.0,
        token.id.0,
        claim.key
    );
    let Some(known) = known.fetch_optional(&app.dispatch_db).await? else { return Err(refusal(app, token).await?) };
    if !known.resting {
        crate::lock(&app.dispatcher.regulars).insert(regular);
    }
    if let Some(attempt) = known.attempt {
        if let Some(assignment) = assignment::assignment(app, attempt.into()).await? {
            return Ok(Standing::Served(Box::new(assignment)));
        }
        // It ended before the worker heard of it, so the key is free again.
        sqlx::query!("update attempts set claim_key = 'unheard ' || id where id = $1", attempt)
            .execute(&app.db)
            .await?;
    }
    Ok(Standing::Unserved { resting: known.resting })
}

async fn refusal(app: &App, token: &WorkerToken) -> Result<Error> {
    let revoked = sqlx::query_scalar!("select revoked_at from tokens where id = $1", token.id.0);
    Ok(match revoked.fetch_one(&app.db).await? {
        Some(_) => tokens::unknown(),
        None => Error::NotFound("this token has no such runner; send a heartbeat first".into()),
    })
}
