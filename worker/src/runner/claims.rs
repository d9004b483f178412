//! Keeps one claim open while a runner has room for a job.

use std::collections::HashSet;

use backon::BackoffBuilder;
use futures::FutureExt;
use futures::future::BoxFuture;
use weft_pipelines::Resources;
use weft_protocol::Machine;
use weft_protocol::worker::{Assignment, Claim};

use super::Presence;
use crate::attempt::backoff;

pub(crate) struct Claims<'a> {
    presence: &'a Presence,
    /// Kept until it yields a job, so that a claim whose reply was lost or cut off gets that job with the next.
    key: String,
    open: Option<(Offer, BoxFuture<'a, Assignment>)>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Offer {
    machine: Machine,
    free_gpus: Vec<String>,
    taken: Resources,
}

impl Offer {
    /// `jobs` gives the GPUs of each job in hand. `None` if they fill every slot.
    pub(crate) fn new<'a>(
        machine: Machine,
        jobs: impl Iterator<Item = &'a Vec<String>> + Clone,
    ) -> Option<Self> {
        (jobs.clone().count() < machine.slots as usize).then(|| {
            let taken: HashSet<&String> = jobs.flatten().collect();
            let free_gpus = machine
                .gpus
                .iter()
                .map(|gpu| &gpu.id)
                .filter(|id| !taken.contains(id))
                .cloned()
                .collect();
            Self {
                machine,
                free_gpus,
                taken: Resources::default(),
            }
        })
    }

    /// Leaves out what the jobs in hand have asked for.
    pub(crate) fn less<'a>(mut self, asked: impl Iterator<Item = &'a Resources>) -> Self {
        for job in asked {
            self.taken.cpus = self.taken.cpus.saturating_add(job.cpus);
            self.taken.memory_mib = self.taken.memory_mib.saturating_add(job.memory_mib);
        }
        self
    }
}

impl<'a> Claims<'a> {
    pub(crate) fn new(presence: &'a Presence) -> Self {
        Self {
            presence,
            key: new_key(),
            open: None,
        }
    }

    /// The next job, which never comes without an offer. Drop this and call it again whenever the offer may differ.
    pub(crate) async fn next(&mut self, offer: Option<Offer>) -> Assignment {
        // Any new offer closes the claim, and with it a connection. So an unchanged one keeps both.
        if offer.as_ref() != self.open.as_ref().map(|(offer, _)| offer) {
            self.open = offer.map(|offer| {
                (
                    offer.clone(),
                    claim(self.presence, offer, self.key.clone()).boxed(),
                )
            });
        }
        let Some((_, claim)) = &mut self.open else {
            return std::future::pending().await;
        };
        let assignment = claim.await;
        (self.open, self.key) = (None, new_key());
        assignment
    }
}

async fn claim(
    presence: &Presence,
    Offer {
        machine,
        free_gpus,
        taken,
    }: Offer,
    key: String,
) -> Assignment {
    let Some(runner) = presence.runner() else {
        return std::future::pending().await;
    };
    let mut claim = Claim {
        runner,
        key,
        machine,
        free_gpus,
        taken,
    };
    let mut waits = backoff(presence.pulse()).build();
    loop {
        let asked = tokio::time::Instant::now();
        match presence.client.claim(&claim).await {
            Ok(Some(assignment)) => return assignment,
            // A heartbeat finds out whether the refusal is for good.
            Err(error) if !error.is_transient() => presence.hurry(),
            Ok(None) | Err(_) => {}
        }
        // A server that holds no claim open, because it is stopping or away, must not be asked in a tight loop.
        if asked.elapsed() < presence.pulse() {
            tokio::time::sleep(waits.next().unwrap_or(presence.pulse())).await;
        } else {
            waits = backoff(presence.pulse()).build();
        }
        claim.runner = presence.runner().unwrap_or(runner);
    }
}

fn new_key() -> String {
    format!("{:032x}", fastrand::u128(..))
}
