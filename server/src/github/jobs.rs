//! The tasks that concern GitHub alone.

use serde::{Deserialize, Serialize};
use weft_protocol::RepoId;

use super::error::settle;
use super::repositories::ACTOR;
use crate::app::App;
use crate::repos;
use crate::tasks::{Lane, Next};

/// Stored as JSON, so a released variant must stay readable.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub(crate) enum Job {
    Remove { repo: RepoId },
}

impl Job {
    /// Its lane, its repository and its key.
    pub(crate) fn place(&self) -> (Lane, Option<RepoId>, String) {
        match self {
            Self::Remove { repo } => (Lane::Inbox, Some(*repo), format!("remove {repo}")),
        }
    }

    pub(crate) async fn perform(self, app: &App) -> anyhow::Result<Next> {
        settle(match self {
            Self::Remove { repo } => remove(app, repo).await,
        })
    }
}

async fn remove(app: &App, repo: RepoId) -> anyhow::Result<Next> {
    if let Some(repo) = repos::active(app, repo).await? {
        repos::remove(app, ACTOR, &repo).await?;
    }
    Ok(Next::Done)
}
