//! Runs the tasks of one lane.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use serde_json::Value;
use tokio::task::JoinSet;
use tracing::Instrument;
use weft_protocol::{RepoId, Timestamp};

use super::queue::{self, Busy, Held};
use super::{Lane, Next, Track, Try};
use crate::platform::error::{Error, Result};
use crate::platform::signals::Signal;
use crate::platform::{Platform, text};

/// On each track of a lane.
const AT_ONCE: usize = 32;
const AT_ONCE_PER_REPO: usize = 6;
/// How long a dead server's tasks wait for another, at most.
const HOLD: Duration = Duration::from_secs(10);
/// Finds what a dead server left, and what no signal announced.
const POLL: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const MAX_ERROR: usize = 1000;

/// Runs a lane's tasks until the server stops. `perform` carries one out, given its payload.
pub(crate) async fn work(
    platform: Platform,
    lane: Lane,
    perform: impl Fn(Value, Try) -> BoxFuture<'static, Result<Next>>,
) {
    let mut signals = platform.signals.subscribe();
    let mut worker = LaneWorker {
        platform: platform.clone(),
        lane,
        perform,
        running: JoinSet::new(),
        held: HashMap::new(),
    };
    while !platform.stopping.is_cancelled() {
        let due = worker.start_due().await.unwrap_or_else(|error| {
            tracing::debug!("cannot read the {} tasks: {error}", lane.as_str());
            None
        });
        let until_due = due.map(|due| (due - platform.clock.now()).to_std().unwrap_or_default());
        tokio::select! {
            () = signals.wait_for(Signal::Tasks(lane)) => {}
            () = platform.clock.sleep(until_due.unwrap_or(POLL).min(POLL)) => {}
            () = platform.stopping.cancelled() => {}
            Some(Ok(key)) = worker.running.join_next() => {
                worker.held.remove(&key);
            }
        }
    }
    while worker.running.join_next().await.is_some() {}
}

struct LaneWorker<Perform> {
    platform: Platform,
    lane: Lane,
    perform: Perform,
    running: JoinSet<String>,
    /// The running tasks, by key.
    held: HashMap<String, (Track, Option<RepoId>)>,
}

impl<Perform: Fn(Value, Try) -> BoxFuture<'static, Result<Next>>> LaneWorker<Perform> {
    /// Starts what is due and has room, and says when more falls due.
    async fn start_due(&mut self) -> sqlx::Result<Option<Timestamp>> {
        let platform = self.platform.clone();
        loop {
            let now = platform.clock.now();
            let busy = self.busy();
            let Some(task) =
                queue::take(&platform.db, self.lane, &busy, now, now + hold(&platform)).await?
            else {
                return queue::next_due(&platform.db, self.lane, now).await;
            };
            self.held.insert(task.key.clone(), (task.track, task.repo));
            let span = tracing::info_span!("task", key = task.key);
            let work = (self.perform)(task.payload.clone(), task.history());
            self.running
                .spawn(run(platform.clone(), task, work).instrument(span));
        }
    }

    fn busy(&self) -> Busy {
        let mut busy = Busy {
            keys: self.held.keys().cloned().collect(),
            ..Busy::default()
        };
        for (track, running) in self.held.values().counts_by(|(track, _)| *track) {
            if running >= AT_ONCE {
                busy.tracks.push(track as i16);
            }
        }
        for (&(track, repo), running) in self.held.values().counts() {
            if let Some(repo) = repo
                && running >= AT_ONCE_PER_REPO
            {
                busy.repos.push(repo.0);
                busy.repo_tracks.push(track as i16);
            }
        }
        busy
    }
}

fn hold(platform: &Platform) -> Duration {
    platform.settings.lease.min(HOLD)
}

/// Carries out one task, records what became of it, and gives its key.
async fn run(platform: Platform, task: Held, work: BoxFuture<'static, Result<Next>>) -> String {
    let panicked = |_| Err(anyhow::anyhow!("it panicked").into());
    let outcome = tokio::select! {
        outcome = AssertUnwindSafe(work).catch_unwind() => outcome.unwrap_or_else(panicked),
        never = keep_holding(&platform, &task) => match never {},
        () = platform.stopping.cancelled() => Ok(Next::At(platform.clock.now())),
    };
    let now = platform.clock.now();
    let (next, error) = match outcome {
        Ok(next) => (next, None),
        // This counts as a failure only so that an urgent task stays urgent.
        Err(error @ Error::RateLimited(until)) if task.track == Track::Urgent => {
            (Next::At(until), Some(error.to_string()))
        }
        Err(Error::RateLimited(until)) => (Next::At(until), None),
        Err(error) => {
            let pause = backoff(task.history().failures);
            let error = format!("{:#}", anyhow::Error::from(error));
            tracing::warn!(
                "a task failed, and runs again in {} s: {error}",
                pause.as_secs()
            );
            (Next::At(now + pause), Some(text::clip(&error, MAX_ERROR)))
        }
    };
    if let Err(error) = task.release(&platform.db, now, next, error).await {
        tracing::warn!("cannot record a task's end, so it will run again: {error}");
    }
    task.key
}

async fn keep_holding(platform: &Platform, task: &Held) -> std::convert::Infallible {
    loop {
        platform.clock.sleep(hold(platform) / 3).await;
        let now = platform.clock.now();
        if let Err(error) = task.extend(&platform.db, now, now + hold(platform)).await {
            tracing::debug!("cannot keep hold of a task: {error}");
        }
    }
}

fn backoff(failures: u32) -> Duration {
    Duration::from_secs(2u64.saturating_pow(failures)).min(LONGEST_BACKOFF)
}
