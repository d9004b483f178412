//! Validates cherry-picks: runs the picked tree, compares it with the untouched branch, and finds whom to blame.
//!
//! A validation keeps no state between its steps. Whenever its run or one of that run's children ends, a task reads
//! them all again, and either starts the next round or gives the verdict.

mod choose;
mod compare;
mod land;
mod markdown;
mod pull_requests;
mod start;
mod store;
mod validate;
mod verdict;

use serde::{Deserialize, Serialize};
use weft_git::pick::PickError;
use weft_protocol::{PullNumber, RepoId, RunId};

pub(crate) use choose::{as_choice, route, unknown_name};
pub(crate) use land::comparison;
pub(crate) use start::{from_comment, start, start_on_branches};
pub(crate) use store::{get, latest, of_run};

use crate::platform::Platform;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::{Lane, Next, Place, Task, Track, Try};
use crate::services::Services;

/// The tasks of this module.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub(crate) enum PickTask {
    /// Moves a validation on. For the run of a pull request into a release branch, it first makes the validation.
    Validate { repo: RepoId, run: RunId },
    /// Puts the picks of a pull request on record, if it was merged.
    Record { repo: RepoId, number: PullNumber },
}

impl Task for PickTask {
    const FAMILY: Option<&'static str> = Some("picks");

    fn place(&self) -> Place {
        let (repo, key) = match self {
            Self::Validate { repo, run } => (repo, format!("validate {run}")),
            Self::Record { repo, number } => (repo, format!("record {repo} {number}")),
        };
        Place::new(Lane::Work, *repo, key).on(Track::Slow)
    }
}

impl PickTask {
    pub(crate) async fn perform(self, services: &Services, history: Try) -> Result<Next> {
        let outcome = match self {
            Self::Validate { repo, run } => {
                validate::advance(services, repo, run, history.failures).await
            }
            Self::Record { repo, number } => {
                pull_requests::record(services, repo, number, history.failures).await
            }
        };
        outcome.or_else(Error::unless_declined)
    }
}

/// Has a pull request into a release branch validated like a batch.
pub(crate) async fn on_plan(platform: &Platform, repo: RepoId, run: RunId) -> Result<Next> {
    platform.enqueue(PickTask::Validate { repo, run }).await?;
    Ok(Next::Done)
}

/// Moves on the validation that `run` belongs to, if there is one.
pub(crate) async fn on_end(platform: &Platform, repo: RepoId, run: RunId) -> Result<Next> {
    let validated = sqlx::query_scalar!(
        r#"select v.run_id as "run!: RunId" from runs r join validations v on v.run_id = coalesce(r.parent_id, r.id)
           where r.id = $1"#,
        run.0
    );
    if let Some(run) = validated.fetch_optional(&platform.db).await? {
        platform.enqueue(PickTask::Validate { repo, run }).await?;
    }
    Ok(Next::Done)
}

/// Has the picks of a closed pull request recorded, if it went into a release branch.
pub(crate) async fn on_close(
    platform: &Platform,
    repo: RepoId,
    number: PullNumber,
) -> Result<Next> {
    let into_other_branch = sqlx::query_scalar!(
        "select r.id from runs r join repos p on p.id = r.repo_id
         where r.repo_id = $1 and r.pr = $2 and r.branch <> p.default_branch limit 1",
        repo.0,
        number.0
    );
    if into_other_branch
        .fetch_optional(&platform.db)
        .await?
        .is_some()
    {
        platform.enqueue(PickTask::Record { repo, number }).await?;
    }
    Ok(Next::Done)
}

impl From<PickError> for Error {
    fn from(error: PickError) -> Self {
        match error {
            PickError::Git(error @ weft_git::Error::Unrelated(..)) => {
                Self::BadRequest(error.to_string())
            }
            PickError::Git(error) => error.into(),
            refusal => Self::BadRequest(refusal.to_string()),
        }
    }
}
