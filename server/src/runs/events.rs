//! What a change to a run leads to. Each event is a task, committed with that change; `wiring` says who reacts.

use serde::{Deserialize, Serialize};
use weft_protocol::{AttemptId, RepoId, RunId, Sha};

use crate::platform::tasks::{Lane, Place, Task, Track};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub(crate) enum Event {
    /// The run has no plan, or one that is older than its inputs.
    #[serde(rename = "prepare")]
    PlanWanted {
        repo: RepoId,
        run: RunId,
        /// False from a release that did not count a run's inputs, where this event alone says that they changed.
        #[serde(default)]
        is_counted: bool,
        #[serde(skip)]
        track: Track,
    },
    /// A pull request into a release branch has its plan.
    PlannedForRelease { repo: RepoId, run: RunId },
    /// Cells with `reuse: inputs` have been queued, and are held back until their inputs have been compared.
    ComparisonWanted { repo: RepoId, run: RunId },
    /// A deploy has been queued or has ended, so that it may be the turn of one.
    DeploysChanged { repo: RepoId },
    /// The guards' cells that `fail_fast` spared have had their time.
    GraceOver { repo: RepoId, run: RunId },
    /// What is to be said of a commit may have changed.
    #[serde(rename = "report")]
    GateChanged {
        repo: RepoId,
        commit: Sha,
        #[serde(skip)]
        track: Track,
    },
    /// What is to be said of a commit's push, tag or scheduled runs may have changed.
    MarkChanged { repo: RepoId, commit: Sha },
    /// A run has ended. After a retry, a waiver or a new plan, it ends again.
    RunEnded { repo: RepoId, run: RunId },
    /// A run that had ended goes on again.
    RunReopened { repo: RepoId, run: RunId },
    /// An attempt has ended, with a log that is too long to stay in Postgres.
    #[serde(rename = "archive_log")]
    LogClosed { attempt: AttemptId },
}

impl Event {
    pub(crate) fn mark_changed(repo: RepoId, commit: &Sha) -> Self {
        Self::MarkChanged {
            repo,
            commit: commit.clone(),
        }
    }

    /// A change that cannot take a green gate back.
    pub(crate) fn gate_changed(repo: RepoId, commit: &Sha) -> Self {
        Self::GateChanged {
            repo,
            commit: commit.clone(),
            track: Track::Ordinary,
        }
    }

    /// A change that may take a green gate back, and so goes before all others.
    pub(crate) fn gate_may_fall(repo: RepoId, commit: &Sha) -> Self {
        Self::GateChanged {
            repo,
            commit: commit.clone(),
            track: Track::Urgent,
        }
    }
}

impl Task for Event {
    fn place(&self) -> Place {
        match self {
            Self::PlanWanted {
                repo, run, track, ..
            } => Place::new(Lane::Work, *repo, format!("prepare {run}")).on(*track),
            Self::PlannedForRelease { repo, run } => {
                Place::new(Lane::Work, *repo, format!("planned {run}"))
            }
            Self::ComparisonWanted { repo, run } => {
                Place::new(Lane::Work, *repo, format!("compare {run}"))
            }
            Self::DeploysChanged { repo } => {
                Place::new(Lane::Work, *repo, format!("deploys {repo}"))
            }
            Self::GraceOver { repo, run } => Place::new(Lane::Work, *repo, format!("grace {run}")),
            Self::GateChanged {
                repo,
                commit,
                track,
            } => Place::new(Lane::Outbox, *repo, format!("report {repo} {commit}")).on(*track),
            Self::MarkChanged { repo, commit } => {
                Place::new(Lane::Outbox, *repo, format!("marks {repo} {commit}"))
            }
            Self::RunEnded { repo, run } => Place::new(Lane::Work, *repo, format!("ended {run}")),
            Self::RunReopened { repo, run } => {
                Place::new(Lane::Work, *repo, format!("reopened {run}"))
            }
            Self::LogClosed { attempt } => Place::new(Lane::Upkeep, None, format!("log {attempt}")),
        }
    }
}
