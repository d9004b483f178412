//! Finds repositories on GitHub, and follows their renames and transfers.

use anyhow::Context;
use http::Method;
use weft_git::PipelineFile;
use weft_protocol::RepoName;

use super::client::Client;
use super::credentials::GitHubApp;
use super::error::{GitHubError, Result, optional};
use super::model::{self, Id, Repository};
use super::report;
use crate::audit;
use crate::forge::{FoundRepo, Pull};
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
) -> FoundRepo {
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
    // In doubt it has one. Its mirror will tell.
    let has_pipeline = has_pipeline(client, &origin.name, &origin.default_branch)
        .await
        .unwrap_or(true);
    let latest: Vec<model::Pull> = match has_pipeline {
        true => client.get(&path).await.unwrap_or_default(),
        false => Vec::new(),
    };
    FoundRepo {
        origin,
        open_pulls: latest.into_iter().map(Pull::from).collect(),
        has_pipeline,
        is_private: Some(repository.private),
    }
}

/// Whether a branch or a commit holds a pipeline.
pub(super) async fn has_pipeline(
    client: &Client<'_>,
    name: &RepoName,
    revision: &str,
) -> Result<bool> {
    let query = serde_urlencoded::to_string([("ref", revision)]).map_err(anyhow::Error::new)?;
    for file in PipelineFile::NAMES {
        let path = format!("/repos/{name}/contents/{file}?{query}");
        if optional(client.send(Method::GET, &path, None).await)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether `git_url` is that of a public repository on this GitHub.
pub(super) async fn is_public(github: &GitHub, repo: &Repo, git_url: &str) -> Result<bool> {
    let path = git_url
        .strip_prefix(&format!("{}/", github.hosts.web))
        .unwrap_or_default();
    let path = path.trim_end_matches('/');
    let Ok(name) = path
        .strip_suffix(".git")
        .unwrap_or(path)
        .parse::<RepoName>()
    else {
        return Ok(false);
    };
    let client = Client::for_installation(github, repo.installation_id).await?;
    let found = optional(client.get::<Repository>(&format!("/repos/{name}")).await)?;
    Ok(found.is_some_and(|found| !found.private))
}

/// The repository now called `name`, or renamed from that, if Weft's credentials can see it.
pub(super) async fn find(github: &GitHub, name: &RepoName) -> Result<Option<FoundRepo>> {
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
    let repository = client.polling().get(&format!("/repositories/{id}")).await?;
    follow(github, repo, &repository, repo.installation_id).await
}

/// Brings what is stored of `repo` in line with GitHub.
pub(super) async fn follow(
    github: &GitHub,
    repo: &Repo,
    now: &Repository,
    installation: Option<i64>,
) -> Result<()> {
    if (
        &repo.name,
        &repo.default_branch,
        repo.installation_id,
        repo.private_on_forge,
    ) == (
        &now.full_name,
        &now.default_branch,
        installation,
        Some(now.private),
    ) {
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
    repos::note_privacy(&mut tx, ACTOR, repo.id, now.private).await?;
    if repo.installation_id != installation {
        report::doubt_gates(&mut tx, Some(repo.id)).await?;
    }
    Ok(tx.commit().await?)
}
