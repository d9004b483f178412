//! A worker's request for a cell.

use std::time::Duration;

use weft_protocol::worker::{Assignment, Claim};

use super::assignment::assignment_over;
use super::matching::Offer;
use super::{assignment, ready};
use crate::app::App;
use crate::auth::{WorkerToken, tokens};
use crate::error::{Error, Result};
use crate::{fleet, text};

/// Shorter than the idle timeouts of common proxies.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// Lets whoever has locked a granted cell finish with it.
const PAUSE_AFTER_MISS: Duration = Duration::from_millis(10);
const MAX_KEY: usize = 100;

/// Waits for a cell that the runner can take. A repeat of a claim that got one gets that same one.
pub(crate) async fn claim(app: &App, token: &WorkerToken, claim: Claim) -> Result<Option<Assignment>> {
    text::line("a claim's key", &claim.key, MAX_KEY)?;
    fleet::check(&claim.machine)?;
    let deadline = app.clock.now() + LONGEST_WAIT.min(app.config.lease / 3);
    loop {
        let known = sqlx::query!(
            r#"select r.draining or r.stopped as "resting!", a.id as "attempt?", a.status as "status?"
               from runners r left join attempts a on a.runner_id = r.id and a.claim_key = $3
               where r.id = $1 and r.token_id = $2 and (select revoked_at from tokens where id = $2) is null"#,
            claim.runner.0,
            token.id.0,
            claim.key
        );
        let Some(known) = known.fetch_optional(&app.dispatch_db).await? else { return Err(refusal(app, token).await?) };
        match known.attempt {
            Some(attempt) if known.status.as_deref() == Some("running") => {
                if let Some(assignment) = assignment(app, attempt.into()).await? {
                    return Ok(Some(assignment));
                }
                continue;
            }
            // It ended before the worker heard of it, so the key is free again.
            Some(attempt) => {
                sqlx::query!("update attempts set claim_key = 'unheard ' || id where id = $1", attempt)
                    .execute(&app.db)
                    .await?;
            }
            None => {}
        }

        let mut machine = claim.machine.clone();
        machine.paused = machine.paused.or_else(|| known.resting.then(String::new));
        let offer = Offer { runner: claim.runner, machine, forks: token.forks, free_gpus: claim.free_gpus.clone() };
        let mut grant = tokio::select! {
            biased;
            grant = app.dispatcher.offer(offer) => match grant {
                Ok(grant) => grant,
                Err(_) => return Ok(None),
            },
            () = app.clock.sleep_until(deadline) => return Ok(None),
            () = app.stopping.cancelled() => return Ok(None),
        };
        let mut db = app.dispatch_db.acquire().await?;
        let Some(attempt) = ready::take(app, &mut db, &grant.matched, &claim.machine, &claim.key).await? else {
            drop(db);
            tokio::time::sleep(PAUSE_AFTER_MISS).await;
            if app.clock.now() >= deadline {
                return Ok(None);
            }
            continue;
        };
        grant.taken = true;
        drop(grant);
        if let Some(assignment) = assignment_over(app, db, attempt).await? {
            tracing::info!(run = assignment.run.0, cell = %assignment.cell.id, attempt = attempt.0, "an attempt started");
            return Ok(Some(assignment));
        }
    }
}

async fn refusal(app: &App, token: &WorkerToken) -> Result<Error> {
    let revoked = sqlx::query_scalar!("select revoked_at from tokens where id = $1", token.id.0);
    Ok(match revoked.fetch_one(&app.db).await? {
        Some(_) => tokens::unknown(),
        None => Error::NotFound("this token has no such runner; send a heartbeat first".into()),
    })
}
