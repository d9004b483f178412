//! The tasks that concern GitHub alone.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use weft_protocol::{PullNumber, RepoId, Sha, Timestamp};

use super::commands::{Answer, Order, Press};
use super::credentials::GitHubApp;
use super::error::Result;
use super::repositories::ACTOR;
use super::{deliveries, installations, report};
use crate::github::GitHub;
use crate::platform::error::{self, Error};
use crate::platform::tasks::{Lane, Next, Place, Task, Track, Try};
use crate::repos::{self, Repo};
use crate::services::Services;
use crate::sync::SyncTask;

/// GitHub can deliver an event again for seven days at most.
const KEEP_DELIVERIES: TimeDelta = TimeDelta::days(8);
const KEEP_REPLIES: TimeDelta = TimeDelta::days(2);
const KEEP_CHECKS: TimeDelta = TimeDelta::days(90);

/// How soon a restore of the database is noticed.
const WATCH_DATABASE_EVERY: TimeDelta = TimeDelta::seconds(15);

/// The tasks of this module.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub(crate) enum GitHubTask {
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
    WatchDatabase,
}

impl Task for GitHubTask {
    const FAMILY: Option<&'static str> = Some("github");

    fn place(&self) -> Place {
        let (lane, repo, key) = match self {
            Self::Archs { repo, commit } => {
                (Lane::Outbox, Some(*repo), format!("archs {repo} {commit}"))
            }
            Self::Comment { repo, number } => (
                Lane::Outbox,
                Some(*repo),
                format!("comment {repo} {number}"),
            ),
            // Not in the inbox, where it could take the place of the task that it waits for.
            Self::Order(Order { repo, comment, .. }) => {
                (Lane::Work, Some(*repo), format!("order {repo} {comment}"))
            }
            Self::Answer(Answer {
                repo,
                number,
                topic,
                ..
            }) => (
                Lane::Outbox,
                Some(*repo),
                format!("answer {repo} {number} {topic}"),
            ),
            Self::Press(Press {
                repo,
                commit,
                user,
                check,
                button,
                ..
            }) => (
                Lane::Inbox,
                Some(*repo),
                format!("press {repo} {commit} {} {check:?} {button:?}", user.id),
            ),
            Self::Remove { repo } => (Lane::Inbox, Some(*repo), format!("remove {repo}")),
            Self::Installations => (Lane::Inbox, None, "installations".to_owned()),
            Self::EarlyPull {
                github_id, number, ..
            } => (Lane::Inbox, None, format!("early {github_id} {number}")),
            Self::Upkeep => (Lane::Upkeep, None, "github upkeep".to_owned()),
            Self::WatchDatabase => (Lane::Upkeep, None, "watch database".to_owned()),
        };
        // A command may fetch.
        let track = if matches!(self, Self::Order(_)) {
            Track::Slow
        } else {
            Track::Ordinary
        };
        Place::new(lane, repo, key).on(track)
    }
}

impl GitHubTask {
    pub(crate) async fn perform(
        self,
        github: &GitHub,
        services: &Services,
        history: Try,
    ) -> error::Result<Next> {
        let outcome = match self {
            Self::Archs { repo, commit } => report::send_archs(github, repo, &commit).await,
            Self::Comment { repo, number } => report::send_comment(github, repo, number).await,
            Self::Order(order) => order.carry_out(github, services, history).await,
            Self::Answer(answer) if reported_on(github, answer.repo).await?.is_none() => {
                Ok(Next::Done)
            }
            Self::Answer(answer) => answer.send(github).await,
            Self::Press(press) => press.carry_out(github).await,
            Self::Remove { repo } => remove(github, repo).await,
            Self::Installations => installations::sync(github).await,
            Self::EarlyPull {
                github_id,
                number,
                until,
            } => early_pull(github, github_id, number, until).await,
            Self::Upkeep => upkeep(github).await,
            Self::WatchDatabase => report::watch_database(github)
                .await
                .map(|()| Next::At(github.clock.now() + WATCH_DATABASE_EVERY)),
        };
        outcome.map_err(Error::from).or_else(Error::unless_declined)
    }
}

/// Catches up with what happened while no server ran.
pub(crate) async fn resume(github: &GitHub) -> error::Result<()> {
    github.enqueue(GitHubTask::WatchDatabase).await?;
    github.enqueue(GitHubTask::Upkeep).await
}

/// The repository, unless it was removed or is a plain git remote.
pub(super) async fn on_github(github: &GitHub, repo: RepoId) -> Result<Option<Repo>> {
    Ok(repos::active(github, repo).await?.filter(Repo::is_on_forge))
}

/// The same, unless it is quiet.
pub(super) async fn reported_on(github: &GitHub, repo: RepoId) -> Result<Option<Repo>> {
    Ok(repos::active(github, repo).await?.filter(Repo::is_reported))
}

async fn remove(github: &GitHub, repo: RepoId) -> Result<Next> {
    if let Some(repo) = on_github(github, repo).await? {
        crate::sync::remove_repo(github, ACTOR, &repo).await?;
    }
    Ok(Next::Done)
}

async fn early_pull(
    github: &GitHub,
    github_id: i64,
    number: PullNumber,
    until: Timestamp,
) -> Result<Next> {
    let Some(repo) = repos::by_github_id(github, github_id)
        .await?
        .filter(|repo| repo.active)
    else {
        let soon = github.clock.now() + TimeDelta::seconds(1);
        return Ok(if soon < until {
            Next::At(soon)
        } else {
            Next::Done
        });
    };
    github.enqueue(SyncTask::pull(repo.id, number)).await?;
    Ok(Next::Done)
}

async fn upkeep(github: &GitHub) -> Result<Next> {
    let now = github.clock.now();
    sqlx::query!(
        "with checks as (delete from github_checks where written_at < $1),
             people as (delete from github_users where checked_at < $2),
             replies as (delete from github_replies where used_at < $3)
         delete from deliveries where received_at < $2",
        now - KEEP_CHECKS,
        now - KEEP_DELIVERIES,
        now - KEEP_REPLIES
    )
    .execute(&github.db)
    .await?;
    if let Some(github_app) = GitHubApp::of(github).await? {
        if !github_app.is_short_of_quota(github) {
            github.enqueue(GitHubTask::Installations).await?;
        }
        if let Err(error) = deliveries::recover(github, github_app).await {
            tracing::warn!("cannot ask for the webhooks that were missed: {error:#}");
        }
    }
    Ok(Next::At(now + github.settings.reconcile))
}
