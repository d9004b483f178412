//! Work that must outlive a server: the inbox, the outbox and all that lies between.
//!
//! A task is stored with the change that calls for it. It runs at least once, so it must be safe to repeat, and it
//! reads the current state instead of carrying any. One task runs at a time for each key; one that is asked for again
//! meanwhile runs once more.

mod executor;
mod queue;

use serde::{Deserialize, Serialize};
use weft_protocol::{AttemptId, PullNumber, RepoId, RunId, Sha, Timestamp};

pub(crate) use executor::work;
pub(crate) use queue::store;

use crate::app::App;
use crate::{github, logs, mirrors, picks, results, runs, sync};

/// Stored as JSON, so a released variant must stay readable.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub(crate) enum Task {
    SyncPull {
        repo: RepoId,
        number: PullNumber,
    },
    SyncBranch {
        repo: RepoId,
        branch: String,
        actor: String,
    },
    /// `live` is false once GitHub has destroyed the group.
    MergeGroup {
        repo: RepoId,
        head: Sha,
        branch: String,
        actor: String,
        live: bool,
    },
    Prepare {
        repo: RepoId,
        run: RunId,
    },
    Report {
        repo: RepoId,
        commit: Sha,
    },
    #[serde(rename = "github")]
    GitHub(github::Job),
    Explain {
        repo: RepoId,
        run: RunId,
    },
    DateWorkarounds {
        repo: RepoId,
        run: RunId,
    },
    Picks(picks::Job),
    ArchiveLog {
        attempt: AttemptId,
    },
    Reconcile {
        repo: RepoId,
    },
    FireSchedules {
        repo: RepoId,
    },
    Retention,
    TidyMirror {
        repo: RepoId,
    },
}

/// Each lane has its own workers, so that slow work in one never holds up another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Lane {
    Inbox,
    Work,
    Upkeep,
    Outbox,
}

/// What becomes of a task that did not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    Done,
    At(Timestamp),
}

impl Lane {
    pub(crate) const ALL: [Self; 4] = [Self::Inbox, Self::Work, Self::Upkeep, Self::Outbox];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Inbox => "inbox",
            Self::Work => "work",
            Self::Upkeep => "upkeep",
            Self::Outbox => "outbox",
        }
    }
}

impl Task {
    /// Its lane, its repository and its key.
    fn place(&self) -> (Lane, Option<RepoId>, String) {
        match self {
            Self::SyncPull { repo, number } => (Lane::Inbox, Some(*repo), format!("pull {repo} {number}")),
            Self::SyncBranch { repo, branch, .. } => (Lane::Inbox, Some(*repo), format!("branch {repo} {branch}")),
            Self::MergeGroup { repo, head, .. } => (Lane::Inbox, Some(*repo), format!("group {repo} {head}")),
            Self::Prepare { repo, run } => (Lane::Work, Some(*repo), format!("prepare {run}")),
            Self::Report { repo, commit } => (Lane::Outbox, Some(*repo), format!("report {repo} {commit}")),
            Self::GitHub(job) => job.place(),
            Self::Explain { repo, run } => (Lane::Work, Some(*repo), format!("explain {run}")),
            Self::DateWorkarounds { repo, run } => (Lane::Upkeep, Some(*repo), format!("workarounds {run}")),
            Self::Picks(job) => job.place(),
            Self::ArchiveLog { attempt } => (Lane::Upkeep, None, format!("log {attempt}")),
            Self::Reconcile { repo } => (Lane::Upkeep, Some(*repo), format!("reconcile {repo}")),
            Self::FireSchedules { repo } => (Lane::Upkeep, Some(*repo), format!("schedules {repo}")),
            Self::Retention => (Lane::Upkeep, None, "retention".to_owned()),
            Self::TidyMirror { repo } => (Lane::Upkeep, Some(*repo), format!("tidy {repo}")),
        }
    }

    pub(crate) fn lane(&self) -> Lane {
        self.place().0
    }

    /// `failures` counts how often in a row it has failed. After an error it runs again, later each time.
    async fn perform(self, app: &App, failures: u32) -> anyhow::Result<Next> {
        match self {
            Self::SyncPull { repo, number } => sync::pull(app, repo, number).await,
            Self::SyncBranch { repo, branch, actor } => sync::branch(app, repo, &branch, &actor).await,
            Self::MergeGroup { repo, head, branch, actor, live } => {
                sync::merge_group(app, repo, head, branch, actor, live).await
            }
            Self::Prepare { run, .. } => runs::prepare(app, run, failures).await,
            Self::Report { repo, commit } => github::report(app, repo, &commit).await,
            Self::GitHub(job) => job.perform(app).await,
            Self::Explain { run, .. } => results::explain(app, run).await,
            Self::DateWorkarounds { run, .. } => results::date_workarounds(app, run).await,
            Self::Picks(job) => job.perform(app, failures).await,
            Self::ArchiveLog { attempt } => logs::archive(app, attempt).await,
            Self::Reconcile { repo } => sync::reconcile(app, repo).await,
            Self::FireSchedules { repo } => sync::schedules(app, repo).await,
            Self::Retention => crate::retention::sweep(app).await,
            Self::TidyMirror { repo } => mirrors::tidy(app, repo).await,
        }
    }
}
