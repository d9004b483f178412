//! Checks a role in the repository that a request's subject belongs to.

use weft_protocol::{AttemptId, Role, RunId};

use super::Actor;
use crate::app::App;
use crate::error::Result;
use crate::repos::{self, Repo};
use crate::runs;

impl Actor {
    /// The repository of that name, if it has `role` there.
    pub(crate) async fn repo(&self, app: &App, role: Role, owner: &str, name: &str) -> Result<Repo> {
        let repo = repos::by_name(app, &format!("{owner}/{name}")).await?;
        self.require(role, Some(repo.id)).map(|()| repo)
    }

    pub(crate) async fn require_for_run(&self, app: &App, role: Role, run: RunId) -> Result<()> {
        self.require(role, Some(runs::repo_of(app, run).await?))
    }

    pub(crate) async fn require_for_attempt(&self, app: &App, role: Role, attempt: AttemptId) -> Result<()> {
        self.require(role, Some(repos::of_attempt(app, attempt).await?))
    }
}
