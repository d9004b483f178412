//! Sees one attempt through the cluster. While its job queues, the launcher holds the lease; once the job runs, the
//! worker inside it does, so that a lost node is noticed as any lost worker is.

use std::time::Duration;

use tokio::time::Instant;
use weft_protocol::ClientError;
use weft_protocol::worker::{Assignment, AttemptKey, Outcome, Renewal, Verdict};

use super::launcher::Launcher;
use super::{Cluster, Native};

/// A registry may have a bad minute.
const PATIENCE_WHEN_STUCK: Duration = Duration::from_secs(120);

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

fn step(job: Option<&Native>, stuck_for: Duration) -> Step {
    match job.cloned() {
        Some(Native::Stuck(why)) if stuck_for >= PATIENCE_WHEN_STUCK => {
            Step::End(Verdict::Errored, why)
        }
        Some(Native::Queued(why) | Native::Stuck(why)) => Step::Renew(why),
        Some(Native::Invalid(why)) => Step::End(Verdict::Failed, why),
        Some(Native::Running) => Step::Watch,
        Some(Native::Ended(why)) => Step::End(Verdict::Errored, why),
        None => Step::End(
            Verdict::Errored,
            "its job was removed from the cluster".to_owned(),
        ),
    }
}

impl<C: Cluster> Shepherd<'_, C> {
    pub(super) async fn start(self, pool: &str, assignment: Assignment) {
        // Tried once: after an unclear failure, a second job might run beside the first.
        match self
            .launcher
            .cluster
            .submit(&self.launcher.pool(pool), &assignment)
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
        self.let_go();
    }

    pub(super) async fn adopt(self) {
        self.follow().await;
        self.let_go();
    }

    /// Its job is now an orphan, which the next listing removes.
    fn let_go(&self) {
        self.launcher.held.borrow_mut().remove(&self.attempt.id);
    }

    async fn follow(&self) {
        let (since, mut listing) = (Instant::now(), self.launcher.listing.subscribe());
        let (mut next, mut stuck_since) = (Step::Renew("handed to the cluster".to_owned()), None);
        loop {
            let changed = async {
                while listing.changed().await.is_ok() {
                    let listing = listing.borrow_and_update();
                    // While the cluster does not answer, the last word stands.
                    let Some(jobs) = listing
                        .jobs
                        .as_ref()
                        .ok()
                        .filter(|_| listing.asked_at > since)
                    else {
                        continue;
                    };
                    let job = jobs.get(&self.attempt.id);
                    stuck_since = matches!(job, Some(Native::Stuck(_)))
                        .then(|| stuck_since.unwrap_or_else(Instant::now));
                    let step = step(
                        job,
                        stuck_since.map(|since| since.elapsed()).unwrap_or_default(),
                    );
                    if step != next {
                        return next = step;
                    }
                }
            };
            tokio::time::timeout(self.pulse, changed).await.ok();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_may_take_any_time_but_a_stuck_job_is_given_up() {
        let (why, day) = (String::from("why"), Duration::from_secs(86_400));
        assert_eq!(
            step(Some(&Native::Queued(why.clone())), day),
            Step::Renew(why.clone())
        );
        assert_eq!(
            step(Some(&Native::Stuck(why.clone())), Duration::ZERO),
            Step::Renew(why.clone())
        );
        assert_eq!(
            step(Some(&Native::Stuck(why.clone())), day),
            Step::End(Verdict::Errored, why)
        );
    }
}
