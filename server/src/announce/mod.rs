//! Finds the changes of state that people should hear of, and words them for `notify` and for pull requests.

mod branches;
mod culprits;
mod deploys;
mod fleet;
mod releases;
mod steps;

use serde::{Deserialize, Serialize};
use weft_protocol::{RepoId, RunId};

pub(crate) use culprits::tell_of_culprits;
pub(crate) use steps::tell_of_steps;

use crate::platform::Platform;
use crate::platform::error::Result;
use crate::platform::tasks::{Lane, Next, Place, Task, Track};
use crate::services::Services;
use crate::{repos, runs};

/// The tasks of this module.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub(crate) enum AnnounceTask {
    WatchFleet,
    WatchRelease {
        repo: RepoId,
        branch: String,
    },
    /// Gives a branch that an earlier release ran its record, from its latest runs.
    StartStanding {
        repo: RepoId,
        run: RunId,
    },
}

impl Task for AnnounceTask {
    fn place(&self) -> Place {
        match self {
            Self::WatchFleet => Place::new(Lane::Upkeep, None, "watch fleet"),
            Self::WatchRelease { repo, branch } => Place::new(
                Lane::Upkeep,
                *repo,
                format!("watch release {repo} {branch}"),
            )
            .on(Track::Slow),
            Self::StartStanding { repo, run } => {
                Place::new(Lane::Upkeep, *repo, format!("standing {run}"))
            }
        }
    }
}

impl AnnounceTask {
    pub(crate) async fn perform(self, services: &Services) -> Result<Next> {
        match self {
            Self::WatchFleet => fleet::watch(services).await,
            Self::WatchRelease { repo, branch } => releases::watch(services, repo, &branch).await,
            Self::StartStanding { run, .. } => branches::start(services, run).await,
        }
    }
}

/// Catches up with what happened while no server ran.
pub(crate) async fn resume(platform: &Platform) -> Result<()> {
    let mut tx = platform.begin().await?;
    tx.enqueue(AnnounceTask::WatchFleet);
    let unrecorded = sqlx::query!(
        r#"select b.repo_id, latest.id from branches b, lateral (
               select id from runs where repo_id = b.repo_id and branch = b.name
                   and event in ('push', 'manual', 'schedule') and finished_at is not null order by id desc limit 1) latest
           where not exists (select from branch_cells where repo_id = b.repo_id and branch = b.name)
               and not exists (select from tasks where key = 'ended ' || latest.id)"#
    );
    for row in unrecorded.fetch_all(&mut *tx).await? {
        tx.enqueue(AnnounceTask::StartStanding {
            repo: row.repo_id.into(),
            run: row.id.into(),
        });
    }
    tx.commit().await
}

/// Tells what the end of a run has changed. Its findings are there by now.
pub(crate) async fn on_end(platform: &Platform, id: RunId) -> Result<()> {
    let run = runs::record(platform, id).await?;
    if !run.head.status.is_finished() || !(run.event.tests_branch() || run.event.marks_commit()) {
        return Ok(());
    }
    let repo = repos::get(platform, run.repo).await?;
    let mut tx = platform.begin().await?;
    branches::on_end(platform, &mut tx, &repo, &run).await?;
    deploys::on_end(platform, &mut tx, &repo, &run).await?;
    releases::on_end(&mut tx, &run).await?;
    culprits::on_end(&mut tx, &run).await?;
    if run.event.marks_commit() {
        tx.enqueue(runs::Event::mark_changed(run.repo, &run.commit));
    }
    tx.commit().await
}
