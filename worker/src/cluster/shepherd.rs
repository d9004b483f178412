//! Sees one attempt through the cluster. While its job queues, the launcher holds the lease; once the job runs, the
//! worker inside it does, so that a lost node is noticed as any lost worker is.

use std::time::Duration;

use tokio::time::Instant;
use weft_protocol::ClientError;
use weft_protocol::worker::{Assignment, AttemptKey, Outcome, Renewal, Verdict};

use super::launcher::Launcher;
use super::patience::WaitTimer;
use super::{Cluster, Native, Order};

pub(super) struct Shepherd<'a, C: Cluster> {
    pub launcher: &'a Launcher<'a, C>,
    pub attempt: AttemptKey,
    pub pulse: Duration,
}

#[derive(Debug, PartialEq)]
enum Step {
    Renew(String),
    /// Only find out whether the attempt has ended.
    Watch,
    /// This changes nothing if the job's own worker has reported.
    End(Verdict, String),
}

fn step(job: &Native, timer: &mut WaitTimer) -> Step {
    match (timer.check(job, Instant::now()), job.clone()) {
        (Some(why), _) | (_, Native::Ended(why)) => Step::End(Verdict::Errored, why),
        (_, Native::Waiting(_, why)) => Step::Renew(why),
        (_, Native::Failed(why)) => Step::End(Verdict::Failed, why),
        (_, Native::Running) => Step::Watch,
    }
}

impl<C: Cluster> Shepherd<'_, C> {
    pub(super) async fn start(self, pool: &str, assignment: Assignment) {
        let order = Order::for_attempt(&assignment, &self.launcher.url_for_jobs);
        // Tried once: after an unclear failure, a second job might run beside the first.
        match self
            .launcher
            .cluster
            .submit(&self.launcher.pool(pool), &order)
            .await
        {
            Ok(()) => {
                tracing::info!(run = assignment.run.0, cell = %assignment.cell.id, attempt = self.attempt.id.0, "submitted");
                self.follow().await;
            }
            Err(error) => {
                let end = Step::End(
                    Verdict::Errored,
                    format!("the cluster did not take its job: {error:#}"),
                );
                while !self.take(&end).await {
                    tokio::time::sleep(self.pulse).await;
                }
            }
        }
        self.let_go().await;
    }

    pub(super) async fn adopt(self) {
        self.follow().await;
        self.let_go().await;
    }

    /// Removes its job at once, so that a cancelled one does not start. If that fails, the next listing finds an orphan.
    async fn let_go(&self) {
        self.launcher.remove(self.attempt.id).await;
        self.launcher.held.borrow_mut().remove(&self.attempt.id);
    }

    async fn follow(&self) {
        let (since, mut listing) = (Instant::now(), self.launcher.listing.subscribe());
        let mut timer = WaitTimer::new(self.launcher.patience);
        let mut job = Native::queued(Native::JUST_SUBMITTED);
        let mut is_known = false;
        loop {
            let changed = async {
                while listing.changed().await.is_ok() {
                    let listing = listing.borrow_and_update();
                    // While the cluster does not answer, the last word stands.
                    let jobs = listing
                        .jobs
                        .as_ref()
                        .ok()
                        .filter(|_| listing.asked_at > since);
                    is_known = jobs.is_some();
                    let latest = jobs.map(|jobs| Native::among(jobs, self.attempt.id));
                    if let Some(latest) = latest.filter(|latest| *latest != job) {
                        return job = latest;
                    }
                }
            };
            tokio::time::timeout(self.pulse, changed).await.ok();
            let next = match &job {
                // It may have started meanwhile, so it is not given up.
                Native::Waiting(_, why) if !is_known => Step::Renew(why.clone()),
                job => step(job, &mut timer),
            };
            if self.take(&next).await {
                return;
            }
        }
    }

    /// Returns whether the attempt has ended.
    async fn take(&self, step: &Step) -> bool {
        let (client, attempt) = (&self.launcher.client, &self.attempt);
        let asking = async {
            match step {
                Step::Renew(why) => client
                    .renew(
                        attempt,
                        &Renewal {
                            waiting: Some(why.clone()),
                        },
                    )
                    .await
                    .map(|()| false),
                Step::Watch => client.assignment(attempt).await.map(|_| false),
                Step::End(verdict, why) => client
                    .finish(attempt, &Outcome::new(*verdict, Some(why.clone())))
                    .await
                    .map(|()| true),
            }
        };
        let answer = tokio::time::timeout(self.pulse, asking).await;
        answer.is_ok_and(|answer| answer.unwrap_or_else(|error: ClientError| error.is_gone()))
    }
}
