//! Keeps a runner known to the server, with what it offers now. The runner is a machine, or a cluster's pool.

use std::time::Duration;

use backon::Retryable;
use itertools::Itertools;
use parking_lot::Mutex;
use reqwest::StatusCode;
use tokio::sync::Notify;
use tokio::time::Instant;
use weft_protocol::worker::{AttemptKey, Heartbeat, HeartbeatReply, Phase};
use weft_protocol::{Client, ClientError, Machine, RunnerId};

use crate::attempt::{self, FAREWELL};

pub(crate) struct Presence {
    pub client: Client,
    pub name: String,
    instance: String,
    hurry: Notify,
    /// The server's last reply.
    known: Mutex<Option<HeartbeatReply>>,
}

/// What to do when another process has the runner's name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfTaken {
    Fail,
    /// Until the server counts that one as gone.
    Wait,
}

impl Presence {
    /// By `instance` the server knows the same runner again after a restart.
    pub(crate) fn new(client: Client, name: String, instance: String) -> Self {
        Self {
            client,
            name,
            instance,
            hurry: Notify::new(),
            known: None.into(),
        }
    }

    pub(super) fn runner(&self) -> Option<RunnerId> {
        self.known.lock().as_ref().map(|reply| reply.runner)
    }

    pub(crate) fn pulse(&self) -> Duration {
        self.known
            .lock()
            .as_ref()
            .map_or(Duration::from_secs(1), |reply| {
                attempt::pulse(reply.lease_ms)
            })
    }

    /// Brings the next heartbeat forward.
    pub(super) fn hurry(&self) {
        self.hurry.notify_one();
    }

    /// Waits for the server, and gives the attempts that it takes to be running here.
    pub(crate) async fn register(
        &self,
        machine: impl Fn() -> Machine,
        if_taken: IfTaken,
    ) -> anyhow::Result<Vec<AttemptKey>> {
        let is_worth_waiting = |error: &ClientError| {
            error.is_transient()
                || (if_taken == IfTaken::Wait && error.status() == Some(StatusCode::CONFLICT))
        };
        let mut warned = false;
        let warn_once = |error: &ClientError, _| {
            if !std::mem::replace(&mut warned, true) {
                let causes = anyhow::Chain::new(error).join(": ");
                tracing::warn!(
                    runner = self.name,
                    "waiting for {}: {causes}",
                    self.client.server()
                );
            }
        };
        let beat = || self.beat(machine(), Phase::Starting);
        let answer = beat
            .retry(attempt::backoff(self.pulse()))
            .when(is_worth_waiting)
            .notify(warn_once)
            .await;
        answer.map_err(|error| self.refused(error))
    }

    /// Sends heartbeats until the server refuses this runner, and gives its reason.
    pub(crate) async fn keep_up(
        &self,
        machine: impl Fn() -> Machine,
        on_resume: impl Fn(),
    ) -> anyhow::Error {
        let resumes = || self.known.lock().as_ref().map(|reply| reply.resumes);
        let (mut due, mut was_away) = (Instant::now() + self.pulse(), false);
        loop {
            tokio::time::timeout_at(due, self.hurry.notified())
                .await
                .ok();
            due = Instant::now() + self.pulse();
            let resumed_before = resumes();
            let is_away =
                match tokio::time::timeout_at(due, self.beat(machine(), Phase::Working)).await {
                    Ok(Err(error)) if is_dismissal(&error) => return self.refused(error),
                    answer => !matches!(answer, Ok(Ok(_))),
                };
            if resumes() != resumed_before {
                on_resume();
            }
            match (std::mem::replace(&mut was_away, is_away), is_away) {
                (false, true) => tracing::warn!(
                    runner = self.name,
                    "the server is away; running jobs carry on"
                ),
                (true, false) => tracing::info!(runner = self.name, "the server is back"),
                _ => {}
            }
        }
    }

    pub(crate) async fn leave(&self, machine: Machine) {
        // The server then also takes back a cell that it granted to a claim which the stop cut off.
        tokio::time::timeout(FAREWELL, self.beat(machine, Phase::Stopped))
            .await
            .ok();
    }

    async fn beat(&self, machine: Machine, phase: Phase) -> Result<Vec<AttemptKey>, ClientError> {
        let (name, instance) = (self.name.clone(), self.instance.clone());
        let mut reply = self
            .client
            .heartbeat(&Heartbeat {
                name,
                instance,
                machine,
                phase,
            })
            .await?;
        let live = std::mem::take(&mut reply.live);
        *self.known.lock() = Some(reply);
        Ok(live)
    }

    fn refused(&self, error: ClientError) -> anyhow::Error {
        anyhow::Error::from(error).context(format!("the server refuses the runner {}", self.name))
    }
}

/// A revoked token, or another worker with this name. Any other refusal may be a proxy's while the server is away.
fn is_dismissal(error: &ClientError) -> bool {
    matches!(
        error.status(),
        Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::CONFLICT)
    )
}
