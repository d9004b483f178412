//! Finds repositories on GitHub, and follows their renames and transfers.

use anyhow::Context;
use weft_protocol::RepoName;

use super::client::Client;
use super::credentials::GitHubApp;
use super::error::{GitHubError, Result, optional};
use super::model::{self, Id, Repository};
use crate::audit;
use crate::forge::Pull;
use crate::github::GitHub;
use crate::platform::error::Error;
use crate::repos::{self, Origin, Repo};

/// In the audit log, the author of what Weft only followed.
pub(super) const ACTOR: &str = "GitHub";

/// Where a repository lives, and its latest open pull requests. Reconciliation tells the older ones by their dates, but
/// those cannot tell whether one changed in the very second in which the repository was added.
pub(super) async fn gather(
    client: &Client<'_>,
    repository: &Repository,
    installation_id: Option<i64>,
) -> (Origin, Vec<Pull>) {
    let origin = Origin {
        name: repository.full_name.clone(),
        github_id: Some(repository.id),
        installation_id,
        git_url: repository.clone_url.clone(),
        default_branch: repository.default_branch.clone(),
    };
    let path = format!(
        "/repos/{}/pulls?state=open&sort=updated&direction=desc&per_page=100",
        repository.full_name
    );
    let latest = client
        .get::<Vec<model::Pull>>(&path)
        .await
        .unwrap_or_default();
    (origin, latest.into_iter().map(Pull::from).collect())
}

/// The repository now called `name`, or renamed from that, if Weft's credentials can see it.
pub(super) async fn find(github: &GitHub, name: &RepoName) -> Result<Option<(Origin, Vec<Pull>)>> {
    let mut installation = None;
    if let Some(github_app) = GitHubApp::of(github).await? {
        let client = github_app.client(github);
        installation = optional(
            client
                .get::<Id>(&format!("/repos/{name}/installation"))
                .await,
        )?
        .map(|found| found.id);
    }
    let client = Client::for_installation(github, installation)
        .await
        .map_err(|error| match error {
            // Nothing has failed, and trying again would not help.
            GitHubError::NoAccess { .. } => {
                Error::Conflict(format!("cannot add {name}: {error}")).into()
            }
            other => other,
        })?;
    let Some(repository) = optional(client.get::<Repository>(&format!("/repos/{name}")).await)?
    else {
        return Ok(None);
    };
    Ok(Some(gather(&client, &repository, installation).await))
}

/// Reads `repo` by its id, which still finds it after another repository has taken its name.
pub(super) async fn refresh(github: &GitHub, repo: &Repo) -> Result<()> {
    let id = repo.github_id.context("it is not on GitHub")?;
    let client = Client::for_installation(github, repo.installation_id).await?;
    let repository = client.get(&format!("/repositories/{id}")).await?;
    follow(github, repo, &repository, repo.installation_id).await
}

/// Brings what is stored of `repo` in line with GitHub.
pub(super) async fn follow(
    github: &GitHub,
    repo: &Repo,
    now: &Repository,
    installation: Option<i64>,
) -> Result<()> {
    if (&repo.name, &repo.default_branch, repo.installation_id)
        == (&now.full_name, &now.default_branch, installation)
    {
        return Ok(());
    }
    let own_remote = !repo.git_url.starts_with(&format!("{}/", github.hosts.web));
    let mut tx = github.begin().await?;
    if repo.name != now.full_name {
        repos::free_name(&mut tx, &now.full_name, now.id).await?;
        let change = format!("{} is now {}", repo.name, now.full_name);
        audit::record(&mut tx, ACTOR, Some(repo.id), "repo.rename", &change).await?;
    }
    let origin = Origin {
        name: now.full_name.clone(),
        github_id: repo.github_id,
        installation_id: installation,
        git_url: if own_remote {
            repo.git_url.clone()
        } else {
            now.clone_url.clone()
        },
        default_branch: now.default_branch.clone(),
    };
    repos::move_to(&mut tx, repo.id, &origin).await?;
    Ok(tx.commit().await?)
}
