//! Keeps one claim open while there is room for a job, and runs what it yields.

use std::collections::HashMap;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, OptionFuture};
use tokio::task::{Id, JoinSet};
use weft_protocol::Machine;
use weft_protocol::worker::{Assignment, Claim};

use super::Presence;
use crate::attempt::{self, Backoff};

/// Returns once the worker is draining and its last job has ended.
pub(super) async fn serve(presence: &Presence) {
    let mut condition = presence.host.condition.subscribe();
    let mut jobs = Jobs::default();
    // Kept until it yields a job, so that a claim whose reply was lost or cut off gets that job with the next.
    let mut key = new_key();
    let mut open: Option<(Offer, BoxFuture<'_, Assignment>)> = None;
    loop {
        let draining = presence.stop.draining.is_cancelled();
        if draining && jobs.held.is_empty() {
            return;
        }
        // Any new offer closes the claim, and with it a connection. So an unchanged one keeps both.
        let offer = Some(jobs.offer(presence.machine())).filter(|offer| jobs.held.len() < offer.machine.slots as usize);
        if offer.as_ref() != open.as_ref().map(|(offer, _)| offer) {
            open = offer.map(|offer| (offer.clone(), claim(presence, offer, key.clone()).boxed()));
        }
        tokio::select! {
            Some(assignment) = OptionFuture::from(open.as_mut().map(|(_, claim)| claim)) => {
                (open, key) = (None, new_key());
                jobs.start(presence, assignment);
            }
            Some(ended) = jobs.tasks.join_next_with_id() => {
                jobs.held.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
                presence.host.check_disk().await;
            }
            _ = condition.changed() => {}
            () = presence.stop.draining.cancelled(), if !draining => {}
        }
    }
}

#[derive(Clone, PartialEq)]
struct Offer {
    machine: Machine,
    free_gpus: Vec<String>,
}

#[derive(Default)]
struct Jobs {
    tasks: JoinSet<()>,
    /// The GPUs of each.
    held: HashMap<Id, Vec<String>>,
}

impl Jobs {
    fn offer(&self, machine: Machine) -> Offer {
        let ids = machine.gpus.iter().map(|gpu| gpu.id.clone());
        Offer { free_gpus: ids.filter(|id| !self.held.values().any(|held| held.contains(id))).collect(), machine }
    }

    fn start(&mut self, presence: &Presence, assignment: Assignment) {
        let (host, client, stop) = (Arc::clone(&presence.host), presence.client.clone(), presence.stop.clone());
        let gpus = assignment.gpus.clone();
        let task = self.tasks.spawn(Box::pin(async move {
            attempt::run(&host, &client, &assignment, &attempt::job_of(&host, &assignment), &stop).await;
        }));
        self.held.insert(task.id(), gpus);
    }
}

async fn claim(presence: &Presence, Offer { machine, free_gpus }: Offer, key: String) -> Assignment {
    let Some(runner) = presence.runner() else { return std::future::pending().await };
    let (mut claim, mut backoff) = (Claim { runner, key, machine, free_gpus }, Backoff::new());
    loop {
        let asked = tokio::time::Instant::now();
        match presence.client.claim(&claim).await {
            Ok(Some(assignment)) => return assignment,
            // A heartbeat finds out whether the refusal is for good.
            Err(error) if !error.is_transient() => presence.doubt.notify_one(),
            Ok(None) | Err(_) => {}
        }
        // A server that holds no claim open, because it is stopping or away, must not be asked in a tight loop.
        if asked.elapsed() < presence.pulse() {
            backoff.wait(presence.pulse()).await;
        } else {
            backoff = Backoff::new();
        }
        claim.runner = presence.runner().unwrap_or(runner);
    }
}

fn new_key() -> String {
    format!("{:032x}", fastrand::u128(..))
}
