//! This machine as a runner: what it offers, and the jobs that it has in hand.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use anyhow::Context;
use itertools::Itertools;
use tokio::task::JoinSet;
use weft_pipelines::Resources;
use weft_protocol::{Client, Machine};

use super::{Claims, IfTaken, Offer, Presence};
use crate::host::Host;
use crate::job::Fault;
use crate::{Config, Stop, attempt};

pub(super) struct Worker<'a> {
    config: &'a Config,
    host: &'a Arc<Host>,
    stop: &'a Stop,
    presence: Presence,
}

impl<'a> Worker<'a> {
    pub(super) fn new(
        config: &'a Config,
        client: Client,
        host: &'a Arc<Host>,
        stop: &'a Stop,
    ) -> anyhow::Result<Self> {
        let file = host.data_dir.join("instance");
        let saved = fs::read_to_string(&file)
            .ok()
            .map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty());
        let instance = saved
            .clone()
            .unwrap_or_else(|| format!("{:032x}", fastrand::u128(..)));
        if saved.is_none() {
            fs::write(&file, &instance)
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(Self {
            config,
            host,
            stop,
            presence: Presence::new(client, config.name.clone(), instance),
        })
    }

    fn machine(&self) -> Machine {
        let mut machine = self.host.machine();
        machine.slots = self.config.slots.unwrap_or(machine.slots);
        machine.tags.extend(self.config.tags.iter().cloned());
        machine.tags.sort();
        machine.tags.dedup();
        if self.stop.draining.is_cancelled() {
            machine.paused =
                Some("its worker is finishing its jobs, and will then stop".to_owned());
        }
        machine
    }

    pub(super) async fn register(&self) -> anyhow::Result<()> {
        let left = self
            .presence
            .register(|| self.machine(), IfTaken::Fail)
            .await?;
        let lost = Fault::Runner("its worker was restarted".to_owned()).outcome();
        futures::future::join_all(
            left.iter()
                .map(|key| attempt::decline(&self.presence.client, key, &lost)),
        )
        .await;
        let machine = self.machine();
        let how = if machine.declared {
            "declared"
        } else {
            "detected"
        };
        let gpus = machine.gpus.iter().map(|gpu| gpu.arch.as_str()).join(",");
        let mut toolkits = machine
            .toolkits
            .iter()
            .map(|kit| format!("{}-{}", kit.vendor.toolkit_name(), kit.version));
        let toolkits = toolkits.join(",");
        tracing::info!(
            gpus,
            toolkits,
            how,
            slots = machine.slots,
            "{} is ready for jobs",
            self.presence.name
        );
        Ok(())
    }

    /// Returns only if the server refuses this worker.
    pub(super) async fn keep_up(&self) -> anyhow::Error {
        let resume = || {
            tracing::info!("resumed: any quarantine is lifted");
            self.host
                .condition
                .send_modify(|condition| condition.health.resume());
        };
        self.presence.keep_up(|| self.machine(), resume).await
    }

    /// Returns once the worker is draining and its last job has ended and its caches are stored.
    pub(super) async fn serve(&self) {
        let (mut claims, mut condition) =
            (Claims::new(&self.presence), self.host.condition.subscribe());
        let mut jobs = JoinSet::new();
        // The GPUs of each job, and what else it asked for.
        let mut held: HashMap<_, (Vec<String>, Resources)> = HashMap::new();
        let mut draining = false;
        while !(self.stop.draining.is_cancelled() && jobs.is_empty()) {
            let offer = Offer::new(self.machine(), held.values().map(|(gpus, _)| gpus))
                .map(|offer| offer.less(held.values().map(|(_, asked)| asked)));
            tokio::select! {
                assignment = claims.next(offer) => {
                    let (host, client, stop) = (Arc::clone(self.host), self.presence.client.clone(), self.stop.clone());
                    let share = (assignment.gpus.clone(), assignment.cell.spec.resources);
                    let job = jobs.spawn(Box::pin(async move {
                        attempt::run(&host, &client, &assignment, &attempt::job_of(&host, &assignment), &stop).await;
                    }));
                    held.insert(job.id(), share);
                }
                Some(ended) = jobs.join_next_with_id() => {
                    held.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
                    self.host.check_disk().await;
                }
                _ = condition.changed() => self.presence.hurry(),
                () = self.stop.draining.cancelled(), if !draining => {
                    draining = true;
                    self.presence.hurry();
                }
            }
        }
        let stored = self.host.storage.outbox.until_empty();
        self.stop.at_once.run_until_cancelled(stored).await;
    }

    pub(super) async fn leave(&self) {
        self.presence.leave(self.machine()).await;
    }
}
