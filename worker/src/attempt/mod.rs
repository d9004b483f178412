//! One attempt from its assignment to its outcome. It needs no token but that attempt's.

mod caches;
mod comparison;
mod link;
mod single;

use std::pin::pin;
use std::time::Duration;

use futures::future::maybe_done;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use weft_protocol::Client;
use weft_protocol::worker::{Assignment, AttemptKey, Outcome};

use self::link::Link;
pub(crate) use self::link::{backoff, pulse};
pub use self::single::{AttemptConfig, run_attempt};
use crate::Stop;
use crate::host::Host;
use crate::job::{Execution, Fault, Job, Log};
use crate::report::Reach;

/// How long a worker that must stop at once tries to tell the server.
pub(crate) const FAREWELL: Duration = Duration::from_secs(5);

/// The job of an assignment, on the GPUs that it names.
pub(crate) fn job_of(host: &Host, assignment: &Assignment) -> Job {
    let gpus = host
        .inventory
        .devices
        .iter()
        .filter(|device| assignment.gpus.contains(&device.gpu.id));
    Job {
        cell: assignment.cell.clone(),
        repo: assignment.repo_id.to_string(),
        commit: assignment.commit.clone(),
        gpus: gpus.cloned().collect(),
        placed: false,
        time_runs_out: None,
        shell: None,
        env: assignment.env.clone(),
        secrets: assignment.secrets.clone(),
        fork: assignment.fork,
        reach: Reach::of(&assignment.cell, assignment.fork),
        cache_scope: assignment.cache_scope.clone(),
        needs: assignment
            .needs
            .iter()
            .map(|need| need.cell.clone())
            .collect(),
    }
}

pub(crate) async fn run(
    host: &Host,
    client: &Client,
    assignment: &Assignment,
    job: &Job,
    stop: &Stop,
) {
    let (ended, cancel) = (CancellationToken::new(), stop.at_once.child_token());
    let (key, needs) = (&assignment.attempt, &assignment.needs);
    let link = Link {
        client,
        key,
        pulse: pulse(assignment.lease_ms),
        needs,
        stop: &cancel,
    };
    let lease = async {
        link.hold_lease().await;
        tracing::info!("the server ended the attempt");
        ended.cancel();
        cancel.cancel();
        std::future::pending().await
    };
    // Delivery may wait for the server without end, but not once nobody wants its result or the worker must go.
    let give_up = async {
        tokio::select! {
            () = ended.cancelled() => {}
            () = async { stop.at_once.cancelled().await; tokio::time::sleep(FAREWELL).await } => {}
        }
    };
    let span = tracing::info_span!("attempt", run = assignment.run.0, cell = %job.cell.id, attempt = key.id.0);
    let execution = Execution {
        host,
        job,
        origin: &link,
        stop: &cancel,
    };
    let attempt = async {
        tokio::select! {
            () = lease => {}
            () = work(&execution, assignment, give_up) => {}
        }
    };
    attempt.instrument(span).await;
}

async fn work(
    execution: &Execution<'_, Link<'_>>,
    assignment: &Assignment,
    give_up: impl Future<Output = ()>,
) {
    let (host, job, link) = (execution.host, execution.job, execution.origin);
    tracing::debug!("starting");
    let opened = host.slots.take(job.fork).and_then(|slot| {
        let log = Log::new(&slot.folder, host.config.max_log, job.secrets.values())?;
        Ok((slot, log))
    });
    let (mut slot, (log, reader)) = match opened {
        Ok(opened) => opened,
        Err(error) => {
            return unless(give_up, link.finish(&Fault::from(error).outcome()))
                .await
                .unwrap_or(());
        }
    };
    let mut give_up = pin!(maybe_done(give_up));
    let mut sending = pin!(maybe_done(link.send_log(reader)));
    let mut done = tokio::select! {
        done = comparison::run_or_compare(execution, assignment, &mut slot, log) => done,
        never = async { sending.as_mut().await; std::future::pending().await } => never,
    };
    let storing = caches::store(link, std::mem::take(&mut done.caches), job.placed);
    let outcome = unless(give_up.as_mut(), async {
        tokio::join!(sending, link.send_results(done), storing).1
    })
    .await;
    let report = async {
        let Some(outcome) = &outcome else { return };
        unless(give_up, link.finish(outcome)).await;
        tracing::info!(why = outcome.why, "{}", outcome.verdict);
    };
    tokio::join!(report, host.slots.give_back(slot, &host.storage));
}

/// Ends an attempt that this worker will not run.
pub(crate) async fn decline(client: &Client, key: &AttemptKey, outcome: &Outcome) {
    let link = Link {
        client,
        key,
        pulse: FAREWELL / 5,
        needs: &[],
        stop: &CancellationToken::new(),
    };
    // If this fails, the lease runs out with the same effect.
    tokio::time::timeout(FAREWELL, link.finish(outcome))
        .await
        .ok();
}

async fn unless<T>(give_up: impl Future<Output = ()>, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        () = give_up => None,
        done = work => Some(done),
    }
}
