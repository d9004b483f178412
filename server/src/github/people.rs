//! What someone who signed in with GitHub may do here: what their access to each repository allows.

use std::collections::HashMap;

use anyhow::Context;
use chrono::TimeDelta;
use http::StatusCode;
use serde::Deserialize;
use sqlx::types::Json;
use weft_protocol::{RepoId, Role};

use super::account::Account;
use super::client::Client;
use super::credentials::GitHubApp;
use super::error::GitHubError;
use super::model::{Id, User};
use crate::github::GitHub;
use crate::platform::error::{Error, Result};

/// How soon a change of access on GitHub holds here.
const RECHECK: TimeDelta = TimeDelta::minutes(5);
/// While GitHub does not answer, people keep their access for this long.
const GRACE: TimeDelta = TimeDelta::hours(1);
const RETRY: TimeDelta = TimeDelta::minutes(1);

#[derive(Deserialize)]
struct Granted {
    id: i64,
    #[serde(default)]
    permissions: Permissions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Permissions {
    admin: bool,
    push: bool,
}

fn purpose(user: i64) -> String {
    format!("github user {user}")
}

/// A client that acts as a signed-in person. It spends the person's own quota, so the number of
/// people costs the App nothing.
async fn client<'a>(github: &'a GitHub, token: &str) -> Result<Client<'a>, GitHubError> {
    let github_app = GitHubApp::of(github)
        .await?
        .context("the server has no App")?;
    Ok(Client::new(
        github,
        Account::new(github_app.account.crab.user_access_token(token)?, None),
    ))
}

/// Asks GitHub for the person's role in each repository, by GitHub's id of it.
async fn read_roles(client: &Client<'_>) -> Result<HashMap<i64, Role>, GitHubError> {
    let mut roles = HashMap::new();
    for Id { id } in client.list("/user/installations?per_page=100").await? {
        let path = format!("/user/installations/{id}/repositories?per_page=100");
        let granted: Vec<Granted> = client.list(&path).await?;
        roles.extend(granted.into_iter().map(|repo| match repo.permissions {
            Permissions { admin: true, .. } => (repo.id, Role::Admin),
            Permissions { push: true, .. } => (repo.id, Role::Maintainer),
            _ => (repo.id, Role::Viewer),
        }));
    }
    Ok(roles)
}

/// Learns whose `token` this is, and keeps it to check their access with.
pub(super) async fn admit(github: &GitHub, token: &str) -> Result<User, GitHubError> {
    let client = client(github, token).await?;
    let user: User = client.get("/user").await?;
    let roles = read_roles(&client).await?;
    sqlx::query!(
        "insert into github_users values ($1, $2, $3, $4, $4)
         on conflict (id) do update set sealed_token = $2, roles = $3, checked_at = $4, tried_at = $4",
        user.id,
        github.keys.seal(&purpose(user.id), token.as_bytes())?,
        Json(roles) as _,
        github.clock.now()
    )
    .execute(&github.db)
    .await?;
    Ok(user)
}

/// A signed-in person's role in each repository. `None` if they must sign in again. Anyone may read
/// what is public on GitHub.
pub(crate) async fn roles(github: &GitHub, user: i64) -> Result<Option<HashMap<RepoId, Role>>> {
    recheck(github, user).await?;
    let stored = sqlx::query_scalar!(
        r#"select roles as "roles: Json<HashMap<i64, Role>>" from github_users where id = $1 and checked_at > $2"#,
        user,
        github.clock.now() - GRACE
    );
    let Some(Json(granted)) = stored.fetch_optional(&github.db).await? else {
        return Ok(None);
    };
    let repos = sqlx::query!(
        "select r.id, i.github_id, i.private from repos r join github_installed i using (github_id)"
    );
    let roles = repos
        .fetch_all(&github.db)
        .await?
        .into_iter()
        .filter_map(|repo| {
            Some((
                RepoId(repo.id),
                granted
                    .get(&repo.github_id)
                    .copied()
                    .or((!repo.private).then_some(Role::Viewer))?,
            ))
        });
    Ok(Some(roles.collect()))
}

/// Reads a person's roles again if they are out of date. Of several requests that find them so,
/// only one asks GitHub.
async fn recheck(github: &GitHub, user: i64) -> Result<()> {
    let now = github.clock.now();
    let due = sqlx::query_scalar!(
        "update github_users set tried_at = $2 where id = $1 and checked_at < $3 and tried_at < $4 returning sealed_token",
        user,
        now,
        now - RECHECK,
        now - RETRY
    );
    let Some(sealed) = due.fetch_optional(&github.db).await? else {
        return Ok(());
    };
    let token = String::from_utf8(github.keys.open(&purpose(user), &sealed)?)
        .map_err(|error| Error::Internal(error.into()))?;
    match read_roles(&client(github, &token).await?).await {
        Ok(roles) => {
            sqlx::query!(
                "update github_users set roles = $2, checked_at = $3 where id = $1",
                user,
                Json(roles) as _,
                now
            )
            .execute(&github.db)
            .await?;
        }
        Err(error) if error.is(StatusCode::UNAUTHORIZED) => {
            sqlx::query!("delete from github_users where id = $1", user)
                .execute(&github.db)
                .await?;
        }
        Err(error) => tracing::warn!("cannot check a person's access: {error}"),
    }
    Ok(())
}
