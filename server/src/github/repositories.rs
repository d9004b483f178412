//! Finds repositories on GitHub, and follows their renames and transfers.

use anyhow::Context;
use weft_protocol::RepoName;

use super::client::Client;
use super::credentials::GitHubApp;
use super::error::optional;
use super::model::{Id, Repository};
use super::pulls::OldPulls;
use crate::app::App;
use crate::audit;
use crate::database::Tx;
use crate::error::Error;
use crate::repos::{self, Repo};

/// In the audit log, the author of what Weft only followed.
pub(super) const ACTOR: &str = "GitHub";

#[derive(Clone, Debug)]
pub(crate) struct RepositoryFacts {
    pub id: i64,
    pub name: RepoName,
    pub installation_id: Option<i64>,
    pub clone_url: String,
    pub default_branch: String,
    pub old_pulls: OldPulls,
}

impl RepositoryFacts {
    pub(super) async fn gather(client: &Client<'_>, repository: &Repository, installation_id: Option<i64>) -> Self {
        Self {
            id: repository.id,
            name: repository.full_name.clone(),
            installation_id,
            clone_url: repository.clone_url.clone(),
            default_branch: repository.default_branch.clone(),
            old_pulls: OldPulls::read(client, repository).await,
        }
    }
}

/// The repository now called `name`, or renamed from that, if Weft's credentials can see it.
pub(crate) async fn repository(app: &App, name: &RepoName) -> anyhow::Result<Option<RepositoryFacts>> {
    let mut installation = None;
    if let Some(github_app) = GitHubApp::of(app).await? {
        let client = github_app.client(app);
        installation = optional(client.get::<Id>(&format!("/repos/{name}/installation")).await)?.map(|found| found.id);
    }
    let client = Client::for_installation(app, installation).await.map_err(|error| match installation {
        // Nothing has failed, and trying again would not help.
        None => Error::Conflict(format!("cannot add {name}: {error}")).into(),
        Some(_) => error.context(format!("cannot add {name}")),
    })?;
    let Some(repository) = optional(client.get::<Repository>(&format!("/repos/{name}")).await)? else {
        return Ok(None);
    };
    Ok(Some(RepositoryFacts::gather(&client, &repository, installation).await))
}

/// Reads `repo` by its id, which still finds it after another repository has taken its name.
pub(super) async fn refresh(app: &App, repo: &Repo) -> anyhow::Result<Repo> {
    let id = repo.github_id.context("it is not on GitHub")?;
    let client = Client::for_installation(app, repo.installation_id).await?;
    let repository = client.get(&format!("/repositories/{id}")).await?;
    follow(app, repo, &repository, repo.installation_id).await?;
    Ok(repos::get(app, repo.id).await?)
}

/// Brings what is stored of `repo` in line with GitHub.
pub(super) async fn follow(app: &App, repo: &Repo, now: &Repository, installation: Option<i64>) -> anyhow::Result<()> {
    if (&repo.name, &repo.default_branch, repo.installation_id) == (&now.full_name, &now.default_branch, installation) {
        return Ok(());
    }
    let own_remote = !repo.git_url.starts_with(&format!("{}/", app.github.hosts.web));
    let mut tx = app.begin().await?;
    if repo.name != now.full_name {
        vacate(&mut tx, &now.full_name, now.id).await?;
        let change = format!("{} is now {}", repo.name, now.full_name);
        audit::record(&mut tx, ACTOR, Some(repo.id), "repo.rename", &change).await?;
    }
    sqlx::query!(
        "update repos set name = $2, default_branch = $3, installation_id = $4, git_url = $5 where id = $1",
        repo.id.0,
        now.full_name.as_str(),
        now.default_branch,
        installation,
        if own_remote { &repo.git_url } else { &now.clone_url }
    )
    .execute(&mut *tx)
    .await?;
    Ok(tx.commit().await?)
}

/// Moves aside another repository that is stored under `name`, so that the name's new holder, `github_id`, inherits
/// neither its secrets nor its history. A plain remote of that name is left to become the GitHub one, if that is new.
pub(crate) async fn vacate(tx: &mut Tx, name: &RepoName, github_id: i64) -> sqlx::Result<()> {
    sqlx::query!(
        "update repos set name = split_part(name, '/', 1) || '/' || left(split_part(name, '/', 2), 70) || '.former-' || id
         where lower(name) = lower($1) and github_id is distinct from $2
             and (github_id is not null or exists (select from repos where github_id = $2))",
        name.as_str(),
        github_id
    )
    .execute(&mut **tx)
    .await
    .map(drop)
}
