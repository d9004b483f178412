//! Repository secrets. They are encrypted at rest, and leave the server only for a job that names them.

use std::collections::{BTreeMap, HashMap};

use weft_protocol::{RepoId, Secret};

use crate::audit;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};

const MAX_NAME: usize = 100;
/// Well under what Linux allows one variable.
const MAX_VALUE: usize = 64 << 10;

fn purpose(repo: RepoId, name: &str) -> String {
    format!("secret {repo} {name}")
}

pub(crate) async fn list(platform: &Platform, repo: RepoId) -> Result<Vec<Secret>> {
    let secrets = sqlx::query_as!(
        Secret,
        "select name, updated_at from secrets where repo_id = $1 order by name",
        repo.0
    );
    Ok(secrets.fetch_all(&platform.db).await?)
}

pub(crate) async fn set(
    platform: &Platform,
    actor: &str,
    repo: RepoId,
    name: &str,
    value: &str,
) -> Result<()> {
    let is_variable = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_variable || name.len() > MAX_NAME {
        let rule = format!(
            "a secret is named like a variable: up to {MAX_NAME} letters, digits and '_', no digit first"
        );
        return Err(Error::BadRequest(rule));
    }
    if value.is_empty() || value.len() > MAX_VALUE || value.contains('\0') {
        let rule = format!(
            "a secret holds 1 byte to {} KiB of text; encode anything else in base64",
            MAX_VALUE >> 10
        );
        return Err(Error::BadRequest(rule));
    }
    let sealed = platform.keys.seal(&purpose(repo, name), value.as_bytes())?;
    let mut tx = platform.begin().await?;
    sqlx::query!(
        "insert into secrets values ($1, $2, $3, $4)
         on conflict (repo_id, name) do update set sealed = $3, updated_at = $4",
        repo.0,
        name,
        sealed,
        tx.now
    )
    .execute(&mut *tx)
    .await?;
    audit::record(&mut tx, actor, Some(repo), "secret.set", name).await?;
    tx.commit().await
}

pub(crate) async fn remove(
    platform: &Platform,
    actor: &str,
    repo: RepoId,
    name: &str,
) -> Result<()> {
    let mut tx = platform.begin().await?;
    let removed = sqlx::query!(
        "delete from secrets where repo_id = $1 and name = $2",
        repo.0,
        name
    );
    if removed.execute(&mut *tx).await?.rows_affected() == 0 {
        return Err(Error::NotFound(
            "there is no secret of that name; see `weft secret list`".into(),
        ));
    }
    audit::record(&mut tx, actor, Some(repo), "secret.remove", name).await?;
    tx.commit().await
}

/// For each secret that is set, bytes that change whenever it is set again, and that tell nothing of its value.
pub(crate) async fn versions(
    platform: &Platform,
    repo: RepoId,
) -> Result<HashMap<String, Vec<u8>>> {
    let rows = sqlx::query!(
        r#"select name, sha256(sealed) as "version!" from secrets where repo_id = $1"#,
        repo.0
    );
    Ok(rows
        .fetch_all(&platform.db)
        .await?
        .into_iter()
        .map(|row| (row.name, row.version))
        .collect())
}

/// Why a job cannot be given a secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unusable {
    #[error("the secret {0} is not set; set it with `weft secret set {0}`, then retry")]
    NotSet(String),
    #[error("cannot read the secret {0}: {1}")]
    Unreadable(String, anyhow::Error),
}

/// The values of `names`.
pub(crate) async fn open(
    platform: &Platform,
    repo: RepoId,
    names: &[String],
) -> Result<Result<BTreeMap<String, String>, Unusable>> {
    if names.is_empty() {
        return Ok(Ok(BTreeMap::new()));
    }
    let rows = sqlx::query!(
        "select name, sealed from secrets where repo_id = $1 and name = any($2)",
        repo.0,
        names
    );
    let rows = rows.fetch_all(&platform.db).await?;
    let open = |name: &String| {
        let row = rows
            .iter()
            .find(|row| row.name == *name)
            .ok_or_else(|| Unusable::NotSet(name.clone()))?;
        let value = platform.keys.open(&purpose(repo, name), &row.sealed);
        let value = value.map_err(|error| Unusable::Unreadable(name.clone(), error))?;
        Ok((name.clone(), String::from_utf8_lossy(&value).into_owned()))
    };
    Ok(names.iter().map(open).collect())
}
