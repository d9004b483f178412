//! The tasks that concern GitHub alone.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use weft_protocol::{PullNumber, RepoId, Sha, Timestamp};

use super::commands::{Answer, Order, Press};
use super::credentials::GitHubApp;
use super::error::settle;
use super::repositories::ACTOR;
use super::{deliveries, installations, report};
use crate::app::App;
use crate::error::Result;
use crate::repos::{self, Repo};
use crate::tasks::{Lane, Next, Task};

/// GitHub can deliver an event again for seven days at most.
const KEEP_DELIVERIES: TimeDelta = TimeDelta::days(8);
const KEEP_CHECKS: TimeDelta = TimeDelta::days(90);

/// Stored as JSON, so a released variant must stay readable.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub(crate) enum Job {
    Archs {
        repo: RepoId,
        commit: Sha,
    },
    Comment {
        repo: RepoId,
        number: PullNumber,
    },
    Order(Order),
    Answer(Answer),
    Press(Press),
    Remove {
        repo: RepoId,
    },
    Installations,
    /// A pull request's event that came before the event of its repository's installation.
    EarlyPull {
        github_id: i64,
        number: PullNumber,
        until: Timestamp,
    },
    /// Comes round as often as reconciliation.
    Upkeep,
}

impl Job {
    /// Its lane, its repository and its key.
    pub(crate) fn place(&self) -> (Lane, Option<RepoId>, String) {
        match self {
            Self::Archs { repo, commit } => (Lane::Outbox, Some(*repo), format!("archs {repo} {commit}")),
            Self::Comment { repo, number } => (Lane::Outbox, Some(*repo), format!("comment {repo} {number}")),
            // Not in the inbox, where it could take the place of the task that it waits for.
            Self::Order(Order { repo, comment, .. }) => (Lane::Work, Some(*repo), format!("order {repo} {comment}")),
            Self::Answer(Answer { repo, number, topic, .. }) => {
                (Lane::Outbox, Some(*repo), format!("answer {repo} {number} {topic}"))
            }
            Self::Press(Press { repo, commit, user, check, button, .. }) => {
                (Lane::Inbox, Some(*repo), format!("press {repo} {commit} {} {check:?} {button:?}", user.id))
            }
            Self::Remove { repo } => (Lane::Inbox, Some(*repo), format!("remove {repo}")),
            Self::Installations => (Lane::Inbox, None, "installations".to_owned()),
            Self::EarlyPull { github_id, number, .. } => (Lane::Inbox, None, format!("early {github_id} {number}")),
            Self::Upkeep => (Lane::Upkeep, None, "github upkeep".to_owned()),
        }
    }

    pub(crate) async fn perform(self, app: &App) -> anyhow::Result<Next> {
        settle(match self {
            Self::Archs { repo, commit } => report::send_archs(app, repo, &commit).await,
            Self::Comment { repo, number } => report::send_comment(app, repo, number).await,
            Self::Order(order) => order.carry_out(app).await,
            Self::Answer(answer) => answer.send(app).await,
            Self::Press(press) => press.carry_out(app).await,
            Self::Remove { repo } => remove(app, repo).await,
            Self::Installations => installations::sync(app).await,
            Self::EarlyPull { github_id, number, until } => early_pull(app, github_id, number, until).await,
            Self::Upkeep => upkeep(app).await,
        })
    }

    pub(crate) async fn enqueue(self, app: &App) -> Result<()> {
        let mut tx = app.begin().await?;
        tx.enqueue(Task::GitHub(self));
        tx.commit().await
    }
}

/// Catches up with what happened while no server ran.
pub(crate) async fn resume(app: &App) -> Result<()> {
    Job::Upkeep.enqueue(app).await
}

/// The repository, unless it was removed or is a plain git remote.
pub(super) async fn on_github(app: &App, repo: RepoId) -> Result<Option<Repo>> {
    Ok(repos::active(app, repo).await?.filter(|repo| repo.github_id.is_some()))
}

async fn remove(app: &App, repo: RepoId) -> anyhow::Result<Next> {
    if let Some(repo) = on_github(app, repo).await? {
        repos::remove(app, ACTOR, &repo).await?;
    }
    Ok(Next::Done)
}

async fn early_pull(app: &App, github_id: i64, number: PullNumber, until: Timestamp) -> anyhow::Result<Next> {
    let Some(repo) = repos::by_github_id(app, github_id).await?.filter(|repo| repo.active) else {
        let soon = app.clock.now() + TimeDelta::seconds(1);
        return Ok(if soon < until { Next::At(soon) } else { Next::Done });
    };
    let mut tx = app.begin().await?;
    tx.enqueue(Task::SyncPull { repo: repo.id, number });
    tx.commit().await?;
    Ok(Next::Done)
}

async fn upkeep(app: &App) -> anyhow::Result<Next> {
    let now = app.clock.now();
    sqlx::query!(
        "with checks as (delete from github_checks where written_at < $1),
             people as (delete from github_users where checked_at < $2)
         delete from deliveries where received_at < $2",
        now - KEEP_CHECKS,
        now - KEEP_DELIVERIES
    )
    .execute(&app.db)
    .await?;
    if let Some(github_app) = GitHubApp::of(app).await? {
        Job::Installations.enqueue(app).await?;
        if let Err(error) = deliveries::recover(app, github_app).await {
            tracing::warn!("cannot ask for the webhooks that were missed: {error:#}");
        }
    }
    Ok(Next::At(now + app.config.reconcile))
}
