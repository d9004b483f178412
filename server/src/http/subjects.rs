//! Checks a role in the repository that a request's subject belongs to.

use weft_protocol::{AttemptId, Role, RunId};

use crate::auth::Actor;
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::repos::{self, Repo};
use crate::runs;

impl Actor {
    /// The repository of that name, if it has `role` there.
    pub(crate) async fn repo(
        &self,
        platform: &Platform,
        role: Role,
        owner: &str,
        name: &str,
    ) -> Result<Repo> {
        let repo = repos::by_name(platform, &format!("{owner}/{name}")).await?;
        self.require(role, Some(repo.id)).map(|()| repo)
    }

    pub(crate) async fn require_for_run(
        &self,
        platform: &Platform,
        role: Role,
        run: RunId,
    ) -> Result<()> {
        self.require(role, Some(runs::repo_of(platform, run).await?))
    }

    pub(crate) async fn require_for_attempt(
        &self,
        platform: &Platform,
        role: Role,
        attempt: AttemptId,
    ) -> Result<()> {
        self.require(role, Some(repos::of_attempt(platform, attempt).await?))
    }
}
