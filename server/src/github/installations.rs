//! Keeps Weft's repositories in step with where the App is installed.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::client::Client;
use super::credentials::GitHubApp;
use super::error::{Result, optional};
use super::model::Repository;
use super::repositories::{self, ACTOR};
use crate::github::{GitHub, digest};
use crate::platform::tasks::Next;
use crate::repos::{self, Repo};
use crate::sync;

#[derive(Deserialize)]
pub(super) struct Installation {
    pub id: i64,
    /// An enterprise has no login.
    pub account: Option<Value>,
    pub suspended_at: Option<String>,
    /// Those that its owner has accepted.
    pub permissions: Map<String, Value>,
}

pub(super) async fn list(github: &GitHub, github_app: &GitHubApp) -> Result<Vec<Installation>> {
    github_app
        .client(github)
        .list("/app/installations?per_page=100")
        .await
}

/// Reads every installation, whatever event led here: events come late, twice or not at all.
pub(super) async fn sync(github: &GitHub) -> Result<Next> {
    let Some(github_app) = GitHubApp::of(github).await? else {
        return Ok(Next::Done);
    };
    let mut installed = HashSet::new();
    let mut failure = None;
    for installation in list(github, github_app)
        .await?
        .iter()
        .filter(|installation| installation.suspended_at.is_none())
    {
        // One installation's trouble does not hold up the others.
        if let Err(error) = take_in(github, installation.id, &mut installed).await {
            failure = Some(error);
        }
    }
    if let Some(error) = failure {
        return Err(error);
    }
    for repo in repos::list(github).await? {
        let Some(id) = repo
            .github_id
            .filter(|id| repo.installation_id.is_some() && !installed.contains(id))
        else {
            continue;
        };
        // A list that changes while it is read can skip an item, so its silence is not enough.
        if still_reachable(github, &repo).await? {
            installed.insert(id);
        } else {
            sync::remove_repo(github, ACTOR, &repo).await?;
        }
    }
    sqlx::query!(
        "delete from github_installed where github_id <> all($1)",
        &Vec::from_iter(installed)
    )
    .execute(&github.db)
    .await?;
    Ok(Next::Done)
}

async fn still_reachable(github: &GitHub, repo: &Repo) -> Result<bool> {
    let Some(github_app) = GitHubApp::of(github).await? else {
        return Ok(false);
    };
    let found = github_app
        .client(github)
        .get::<Installation>(&format!("/repos/{}/installation", repo.name))
        .await;
    let Some(installation) =
        optional(found)?.filter(|installation| installation.suspended_at.is_none())
    else {
        return Ok(false);
    };
    let client = Client::for_installation(github, Some(installation.id)).await?;
    let now = optional(
        client
            .get::<Repository>(&format!("/repos/{}", repo.name))
            .await,
    )?;
    Ok(now.is_some_and(|now| Some(now.id) == repo.github_id && !now.archived))
}

async fn take_in(github: &GitHub, installation: i64, installed: &mut HashSet<i64>) -> Result<()> {
    let client = Client::for_installation(github, Some(installation)).await?;
    let listed: Vec<Repository> = Client::for_installation(github, Some(installation))
        .await?
        .repeating()
        .list("/installation/repositories?per_page=100")
        .await?;
    for repository in listed.iter().filter(|repository| !repository.archived) {
        installed.insert(repository.id);
        let known = repos::by_github_id(github, repository.id).await?;
        let seen = sqlx::query!(
            "select private, activity from github_installed where github_id = $1",
            repository.id
        );
        let seen = seen
            .fetch_optional(&github.db)
            .await?
            .map(|seen| (seen.private, seen.activity));
        if let Some(known) = &known {
            repositories::follow(github, known, repository, Some(installation)).await?;
        }
        let activity = digest(&json!([repository.pushed_at, repository.open_issues_count]));
        if seen == Some((repository.private, Some(activity.clone()))) {
            continue;
        }
        let known = known.filter(|repo| repo.active);
        let found = match (&seen, &known) {
            (None, None) => {
                Some(repositories::gather(&client, repository, Some(installation)).await)
            }
            _ => None,
        };
        let mut tx = github.begin().await?;
        if let Some(found) = found {
            sync::register_repo(&mut tx, ACTOR, &found).await?;
        }
        if let Some(known) = &known {
            sync::poll_soon(github, &mut tx, known).await?;
        }
        sqlx::query!(
            "insert into github_installed values ($1, $2, $3) on conflict (github_id) do update set private = $2, activity = $3",
            repository.id,
            repository.private,
            activity
        )
        .execute(&mut *tx)
        .await?;
        tx.commit().await?;
    }
    Ok(())
}
