//! Validates cherry-picks: runs the picked tree, compares it with the untouched branch, and finds whom to blame.
//!
//! A validation keeps no state between its steps. Whenever its run or one of that run's children ends, a task reads
//! them all again, and either starts the next round or gives the verdict.

mod api;
mod choose;
mod compare;
mod land;
mod markdown;
mod pull_requests;
pub(crate) mod pulls;
mod search;
mod start;
mod store;
mod validate;

use serde::{Deserialize, Serialize};
use weft_git::pick::PickError;
use weft_protocol::{PullNumber, RepoId, RunId};

pub(crate) use api::routes;
pub(crate) use choose::{as_choice, route};
pub(crate) use land::comparison;
pub(crate) use start::{from_comment, start};
pub(crate) use store::{get, latest, of_run};

use crate::app::App;
use crate::database::Tx;
use crate::error::{Error, Result};
use crate::github;
use crate::runs::Locked;
use crate::tasks::{Lane, Next, Task};

/// Stored as JSON, so a released variant must stay readable.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub(crate) enum Job {
    /// For the run of a pull request into a release branch, it first makes the validation.
    Validate { repo: RepoId, run: RunId },
    /// A pull request was closed, and may have been merged.
    Record { repo: RepoId, number: PullNumber },
}

impl Job {
    /// Its lane, its repository and its key.
    pub(crate) fn place(&self) -> (Lane, Option<RepoId>, String) {
        match self {
            Self::Validate { repo, run } => (Lane::Work, Some(*repo), format!("validate {run}")),
            Self::Record { repo, number } => (Lane::Work, Some(*repo), format!("record {repo} {number}")),
        }
    }

    pub(crate) async fn perform(self, app: &App, failures: u32) -> anyhow::Result<Next> {
        github::settle(match self {
            Self::Validate { repo, run } => validate::advance(app, repo, run, failures).await,
            Self::Record { repo, number } => pull_requests::record(app, repo, number, failures).await,
        })
    }
}

/// Has a pull request into a release branch validated like a batch.
pub(crate) fn on_plan(tx: &mut Tx, run: &Locked) {
    tx.enqueue(Task::Picks(Job::Validate { repo: run.repo, run: run.id }));
}

/// Moves on the validation that `run` belongs to, if there is one.
pub(crate) async fn on_end(tx: &mut Tx, run: &Locked) -> Result<()> {
    let validated = sqlx::query_scalar!(
        r#"select v.run_id as "run!" from runs r join validations v on v.run_id = coalesce(r.parent_id, r.id)
           where r.id = $1"#,
        run.id.0
    );
    if let Some(validated) = validated.fetch_optional(&mut **tx).await? {
        tx.enqueue(Task::Picks(Job::Validate { repo: run.repo, run: validated.into() }));
    }
    Ok(())
}

/// Has the picks of a closed pull request recorded, if it went into a release branch.
pub(crate) async fn on_close(tx: &mut Tx, repo: RepoId, number: PullNumber) -> Result<()> {
    let into_other_branch = sqlx::query_scalar!(
        "select r.id from runs r join repos p on p.id = r.repo_id
         where r.repo_id = $1 and r.pr = $2 and r.branch <> p.default_branch limit 1",
        repo.0,
        number.0
    );
    if into_other_branch.fetch_optional(&mut **tx).await?.is_some() {
        tx.enqueue(Task::Picks(Job::Record { repo, number }));
    }
    Ok(())
}

impl From<PickError> for Error {
    fn from(error: PickError) -> Self {
        match error {
            PickError::Git(error @ weft_git::Error::Unrelated(..)) => Self::BadRequest(error.to_string()),
            PickError::Git(error) => error.into(),
            refusal => Self::BadRequest(refusal.to_string()),
        }
    }
}
