//! Runs the tasks of one lane.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use tokio::task::JoinSet;
use tracing::Instrument;
use weft_protocol::{RepoId, Timestamp};

use super::queue::{self, Busy, Held};
use super::{Lane, Next, Task};
use crate::app::App;
use crate::signals::Signal;
use crate::text;

const AT_ONCE: usize = 32;
const AT_ONCE_PER_REPO: usize = 6;
/// How long a dead server's tasks wait for another, at most.
const HOLD: Duration = Duration::from_secs(10);
/// Finds what a dead server left, and what no signal announced.
const POLL: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

pub(crate) async fn work(app: App, lane: Lane) {
    let mut signals = app.signals.subscribe();
    let mut worker = LaneWorker { app: app.clone(), lane, running: JoinSet::new(), held: HashMap::new() };
    while !app.stopping.is_cancelled() {
        let poll = app.clock.now() + POLL;
        let due = worker.start_due().await.unwrap_or_else(|error| {
            tracing::debug!("cannot read the {} tasks: {error}", lane.as_str());
            None
        });
        tokio::select! {
            () = signals.wait_for(Signal::Tasks(lane)) => {}
            () = app.clock.sleep_until(due.map_or(poll, |due| due.min(poll))) => {}
            () = app.stopping.cancelled() => {}
            Some(Ok(key)) = worker.running.join_next() => drop(worker.held.remove(&key)),
        }
    }
    worker.running.join_all().await;
}

struct LaneWorker {
    app: App,
    lane: Lane,
    running: JoinSet<String>,
    held: HashMap<String, Option<RepoId>>,
}

impl LaneWorker {
    /// Starts what is due and has room, and says when more falls due.
    async fn start_due(&mut self) -> sqlx::Result<Option<Timestamp>> {
        while self.held.len() < AT_ONCE {
            let now = self.app.clock.now();
            let Some(task) = queue::take(&self.app.db, self.lane, &self.busy(), now, now + hold(&self.app)).await?
            else {
                return queue::next_due(&self.app.db, self.lane, now).await;
            };
            self.held.insert(task.key.clone(), task.repo);
            let span = tracing::info_span!("task", key = task.key);
            self.running.spawn(run(self.app.clone(), task).instrument(span));
        }
        Ok(None)
    }

    fn busy(&self) -> Busy {
        let repos = || self.held.values().flatten();
        let full = repos().filter(|repo| repos().filter(|other| other == repo).count() >= AT_ONCE_PER_REPO);
        Busy { keys: self.held.keys().cloned().collect(), repos: full.map(|repo| repo.0).collect() }
    }
}

fn hold(app: &App) -> Duration {
    app.config.lease.min(HOLD)
}

async fn run(app: App, task: Held) -> String {
    let failures = task.failures.unsigned_abs();
    let perform = async { serde_json::from_value::<Task>(task.payload.clone())?.perform(&app, failures).await };
    let outcome = tokio::select! {
        outcome = AssertUnwindSafe(perform).catch_unwind() => outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("it panicked"))),
        never = keep_holding(&app, &task) => match never {},
        () = app.stopping.cancelled() => Ok(Next::At(app.clock.now())),
    };
    let (next, error) = match outcome {
        Ok(next) => (next, None),
        Err(error) => {
            let pause = backoff(failures);
            tracing::warn!("a task failed, and runs again in {} s: {error:#}", pause.as_secs());
            (Next::At(app.clock.now() + pause), Some(text::clip(&format!("{error:#}"), 1000)))
        }
    };
    if let Err(error) = task.release(&app.db, next, error).await {
        tracing::warn!("cannot record a task's end, so it will run again: {error}");
    }
    task.key
}

async fn keep_holding(app: &App, task: &Held) -> std::convert::Infallible {
    loop {
        app.clock.sleep(hold(app) / 3).await;
        if let Err(error) = task.extend(&app.db, app.clock.now() + hold(app)).await {
            tracing::debug!("cannot keep hold of a task: {error}");
        }
    }
}

fn backoff(failures: u32) -> Duration {
    Duration::from_secs(2u64.saturating_pow(failures)).min(LONGEST_BACKOFF)
}
