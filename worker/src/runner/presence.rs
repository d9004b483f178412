//! Keeps a runner known to the server, with what it offers now.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use reqwest::StatusCode;
use tokio::sync::Notify;
use weft_protocol::worker::{AttemptKey, Heartbeat, HeartbeatReply, Phase};
use weft_protocol::{Client, ClientError, Machine, RunnerId};

use crate::attempt::{self, Backoff, FAREWELL};
use crate::host::Host;
use crate::job::Fault;
use crate::{Config, Stop};

pub(super) struct Presence {
    pub client: Client,
    pub host: Arc<Host>,
    pub stop: Stop,
    /// Brings the next heartbeat forward.
    pub doubt: Notify,
    name: String,
    instance: String,
    slots: Option<u32>,
    tags: Vec<String>,
    /// The server's last reply.
    known: std::sync::Mutex<Option<HeartbeatReply>>,
}

impl Presence {
    pub(super) fn new(config: &Config, client: Client, host: Arc<Host>, stop: Stop) -> anyhow::Result<Self> {
        let file = host.data_dir.join("instance");
        let saved = fs::read_to_string(&file).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let instance = saved.clone().unwrap_or_else(|| format!("{:032x}", fastrand::u128(..)));
        if saved.is_none() {
            fs::write(&file, &instance).with_context(|| format!("cannot write {}", file.display()))?;
        }
        let (name, slots, tags) = (config.name.clone(), config.slots, config.tags.clone());
        Ok(Self { client, host, stop, doubt: Notify::new(), name, instance, slots, tags, known: None.into() })
    }

    pub(super) fn machine(&self) -> Machine {
        let mut machine = self.host.machine();
        machine.slots = self.slots.unwrap_or(machine.slots);
        machine.tags.extend(self.tags.iter().cloned());
        machine.tags.sort();
        machine.tags.dedup();
        if self.stop.draining.is_cancelled() {
            machine.paused = Some("its worker is finishing its jobs, and will then stop".to_owned());
        }
        machine
    }

    pub(super) fn runner(&self) -> Option<RunnerId> {
        crate::lock(&self.known).as_ref().map(|reply| reply.runner)
    }

    pub(super) fn pulse(&self) -> Duration {
        crate::lock(&self.known).as_ref().map_or(Duration::from_secs(1), |reply| attempt::pulse(reply.lease_ms))
    }

    pub(super) async fn register(&self) -> anyhow::Result<()> {
        let (mut backoff, mut warned) = (Backoff::new(), false);
        let left = loop {
            match self.beat(Phase::Starting).await {
                Ok(left) => break left,
                Err(error) if !error.is_transient() => return Err(self.refused(error)),
                Err(error) if !warned => {
                    tracing::warn!("waiting for {}: {:#}", self.client.server(), anyhow::Error::from(error))
                }
                Err(_) => {}
            }
            warned = true;
            backoff.wait(self.pulse()).await;
        };
        let lost = Fault::Runner("its worker was restarted".to_owned()).outcome();
        futures::future::join_all(left.iter().map(|key| attempt::decline(&self.client, key, &lost))).await;
        let machine = self.machine();
        let how = if machine.declared { "declared" } else { "detected" };
        let gpus = machine.gpus.iter().map(|gpu| gpu.arch.as_str()).collect::<Vec<_>>().join(",");
        let toolkits = machine.toolkits.iter().map(|kit| format!("{}-{}", kit.vendor.toolkit_name(), kit.version));
        let toolkits = toolkits.collect::<Vec<_>>().join(",");
        tracing::info!(gpus, toolkits, how, slots = machine.slots, "{} is ready for jobs", self.name);
        Ok(())
    }

    /// Sends heartbeats until the server refuses this worker, and gives its reason.
    pub(super) async fn keep_up(&self) -> anyhow::Error {
        let (mut condition, mut was_away, mut draining) = (self.host.condition.subscribe(), false, false);
        let mut due = tokio::time::Instant::now() + self.pulse();
        loop {
            tokio::select! {
                () = tokio::time::sleep_until(due) => {}
                () = self.doubt.notified() => {}
                _ = condition.changed() => {}
                () = self.stop.draining.cancelled(), if !draining => draining = true,
            }
            due = tokio::time::Instant::now() + self.pulse();
            let is_away = match tokio::time::timeout_at(due, self.beat(Phase::Working)).await {
                Ok(Err(error)) if is_dismissal(&error) => return self.refused(error),
                answer => !matches!(answer, Ok(Ok(_))),
            };
            match (was_away, is_away) {
                (false, true) => tracing::warn!("the server is away; running jobs carry on"),
                (true, false) => tracing::info!("the server is back"),
                _ => {}
            }
            was_away = is_away;
        }
    }

    pub(super) async fn leave(&self) {
        // The server then also takes back a cell that it granted to a claim which the stop cut off.
        tokio::time::timeout(FAREWELL, self.beat(Phase::Stopped)).await.ok();
    }

    /// Gives the attempts that the server takes to be running here.
    async fn beat(&self, phase: Phase) -> Result<Vec<AttemptKey>, ClientError> {
        let (name, instance) = (self.name.clone(), self.instance.clone());
        let mut reply = self.client.heartbeat(&Heartbeat { name, instance, machine: self.machine(), phase }).await?;
        let (live, resumes) = (std::mem::take(&mut reply.live), reply.resumes);
        if crate::lock(&self.known).replace(reply).is_some_and(|last| last.resumes != resumes) {
            tracing::info!("resumed: any quarantine is lifted");
            self.host.condition.send_modify(|condition| condition.health.resume());
        }
        Ok(live)
    }

    fn refused(&self, error: ClientError) -> anyhow::Error {
        anyhow::Error::from(error).context(format!("the server refuses the runner {}", self.name))
    }
}

/// A revoked token, or another worker with this name. Any other refusal may be a proxy's while the server is away.
pub(crate) fn is_dismissal(error: &ClientError) -> bool {
    matches!(error.status(), Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::CONFLICT))
}
