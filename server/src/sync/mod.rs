//! Brings runs into line with the repositories: their pull requests, merge groups, branches, tags and schedules.

mod admission;
mod branch;
mod freshness;
pub(crate) mod gate;
mod groups;
mod manual;
mod pull;
mod reconcile;
mod repositories;
mod schedules;
mod sightings;
mod tags;

use serde::{Deserialize, Serialize};
use weft_protocol::{PullNumber, RepoId, Sha};

pub(crate) use branch::known_tip;
pub(crate) use groups::{GroupNews, hear_of_group};
pub(crate) use manual::{inputs_of, start_manual_run};
pub(crate) use pull::{current_run, hear_of_pull};
pub(crate) use reconcile::poll_soon;
pub(crate) use repositories::{
    add_repo, change_settings, register_repo, remove_repo, resolve_rules, resume_upkeep,
};

use crate::platform::error::Result;
use crate::platform::tasks::{Lane, Next, Place, Task, Track, Try};
use crate::repos;
use crate::services::Services;

/// Who starts the runs that nobody was seen to ask for.
const ACTOR: &str = "weft";

/// The tasks of this module.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub(crate) enum SyncTask {
    #[serde(rename = "sync_pull")]
    Pull {
        repo: RepoId,
        number: PullNumber,
        #[serde(skip)]
        track: Track,
    },
    /// Somebody has pushed to a branch, or deleted it.
    #[serde(rename = "sync_branch")]
    Branch {
        repo: RepoId,
        branch: String,
        actor: String,
    },
    /// A fetch of all branches has shown that one is no longer at `from`.
    BranchMoved {
        repo: RepoId,
        branch: String,
        from: Option<Sha>,
        to: Option<Sha>,
    },
    /// Somebody has pushed a tag, or deleted it.
    #[serde(rename = "sync_tag")]
    Tag {
        repo: RepoId,
        tag: String,
        actor: String,
    },
    /// News of a merge group, as an earlier release stored it.
    MergeGroup {
        repo: RepoId,
        head: Sha,
        branch: String,
        actor: String,
        live: bool,
    },
    Reconcile {
        repo: RepoId,
    },
    FireSchedules {
        repo: RepoId,
    },
}

impl SyncTask {
    pub(crate) fn pull(repo: RepoId, number: PullNumber) -> Self {
        Self::Pull {
            repo,
            number,
            track: Track::Ordinary,
        }
    }

    pub(crate) async fn perform(self, services: &Services, history: Try) -> Result<Next> {
        let (Self::Pull { repo, .. }
        | Self::Branch { repo, .. }
        | Self::BranchMoved { repo, .. }
        | Self::Tag { repo, .. }
        | Self::MergeGroup { repo, .. }
        | Self::Reconcile { repo }
        | Self::FireSchedules { repo }) = self;
        let Some(repo) = repos::active(services, repo).await? else {
            return Ok(Next::Done);
        };
        match self {
            Self::Pull { number, .. } => return pull::sync(services, &repo, number, history).await,
            Self::Reconcile { .. } => return reconcile::round(services, &repo).await,
            Self::BranchMoved { .. } | Self::Tag { .. } | Self::FireSchedules { .. }
                if repo.dormant => {}
            Self::FireSchedules { .. } => return schedules::fire_due(services, &repo).await,
            Self::Branch { branch, actor, .. } => {
                branch::sync(services, &repo, &branch, &actor).await?
            }
            Self::BranchMoved {
                branch, from, to, ..
            } => branch::follow(services, &repo, &branch, from, to, ACTOR).await?,
            Self::Tag { tag, actor, .. } => tags::sync(services, &repo, &tag, &actor).await?,
            Self::MergeGroup {
                head,
                branch,
                actor,
                live,
                ..
            } => {
                let mut tx = services.begin().await?;
                hear_of_group(
                    &mut tx,
                    repo.id,
                    GroupNews {
                        head,
                        target: branch,
                        pull: None,
                        actor,
                        is_queued: live,
                    },
                )
                .await?;
                tx.commit().await?;
            }
        }
        Ok(Next::Done)
    }
}

impl Task for SyncTask {
    fn place(&self) -> Place {
        match self {
            Self::Pull {
                repo,
                number,
                track,
            } => Place::new(Lane::Inbox, *repo, format!("pull {repo} {number}")).on(*track),
            Self::Branch { repo, branch, .. } => {
                Place::new(Lane::Inbox, *repo, format!("branch {repo} {branch}")).on(Track::Slow)
            }
            Self::BranchMoved { repo, branch, .. } => {
                Place::new(Lane::Inbox, *repo, format!("moved {repo} {branch}")).on(Track::Slow)
            }
            Self::Tag { repo, tag, .. } => {
                Place::new(Lane::Inbox, *repo, format!("tag {repo} {tag}")).on(Track::Slow)
            }
            Self::MergeGroup { repo, head, .. } => {
                Place::new(Lane::Inbox, *repo, format!("group {repo} {head}"))
            }
            Self::Reconcile { repo } => {
                Place::new(Lane::Upkeep, *repo, format!("reconcile {repo}"))
            }
            Self::FireSchedules { repo } => {
                Place::new(Lane::Upkeep, *repo, format!("schedules {repo}"))
            }
        }
    }
}

/// What a repository has seen happen. `wiring` says who reacts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub(crate) enum Event {
    /// A pull request was closed, and may have been merged.
    PullClosed { repo: RepoId, number: PullNumber },
    /// A tag is new, or has moved.
    TagPlaced { repo: RepoId, tag: String },
}

impl Task for Event {
    fn place(&self) -> Place {
        let (repo, key) = match self {
            Self::PullClosed { repo, number } => (repo, format!("closed {repo} {number}")),
            Self::TagPlaced { repo, tag } => (repo, format!("placed {repo} {tag}")),
        };
        Place::new(Lane::Work, *repo, key)
    }
}
