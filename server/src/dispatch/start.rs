//! Starts the attempts of granted cells, in batches.

use weft_protocol::TokenId;
use weft_protocol::worker::Claim;

use super::Dispatcher;
use super::assignment::{self, RunningAttempt};
use super::matching::Match;
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::platform::signals::Signal;
use crate::runs::{self, Start};

/// An attempt on its way to its claim.
pub(super) struct Started {
    platform: Platform,
    attempt: Option<RunningAttempt>,
}

impl Drop for Started {
    /// Wakes the runner's next claim if this one has hung up, since that may be a repeat, which must look again.
    fn drop(&mut self) {
        if let Some(unheard) = &self.attempt {
            self.platform.signals.send(Signal::Runner(unheard.runner));
        }
    }
}

/// Starts an attempt at the cell that a claim was granted. `None` if the cell has been taken or
/// cancelled, the runner may no longer have one, or the claim has had its cell.
pub(super) async fn start(
    dispatcher: &Dispatcher,
    token: TokenId,
    claim: &Claim,
    matched: &Match,
) -> Result<Option<RunningAttempt>> {
    let start = Start {
        cell: matched.cell,
        class: matched.class,
        rank: matched.rank,
        runner: claim.runner,
        token,
        key: claim.key.clone(),
        nonce: fastrand::i64(0..),
        gpus: matched.gpus.clone(),
        toolkit: matched.requirement.toolkit_on(&claim.machine).cloned(),
        cpu: claim.machine.cpu,
        declared: claim.machine.declared,
    };
    let platform = dispatcher.platform.clone();
    let started = dispatcher
        .starts
        .ask(start, move |starts| start_all(platform.clone(), starts))
        .await?;
    Ok(started.and_then(|mut started| started.attempt.take()))
}

async fn start_all(platform: Platform, starts: Vec<Start>) -> Result<Vec<Option<Started>>> {
    let mut db = platform.dispatch_db.acquire().await?;
    let ids = runs::start_attempts(&platform, &mut db, &starts).await?;
    let mut attempts = assignment::running_attempts(&mut db, &ids).await?;
    let started = |start: &Start| {
        let place = attempts
            .iter()
            .position(|attempt| attempt.nonce == Some(start.nonce))?;
        Some(Started {
            platform: platform.clone(),
            attempt: Some(attempts.swap_remove(place)),
        })
    };
    Ok(starts.iter().map(started).collect())
}
