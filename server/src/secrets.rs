//! Repository secrets. They are encrypted at rest, and leave the server only for a job that names them.

use std::collections::BTreeMap;

use weft_protocol::{RepoId, Secret};

use crate::app::App;
use crate::audit;
use crate::error::{Error, Result};

const MAX_NAME: usize = 100;
/// Well under what Linux allows one variable.
const MAX_VALUE: usize = 64 << 10;

fn purpose(repo: RepoId, name: &str) -> String {
    format!("secret {repo} {name}")
}

pub(crate) async fn list(app: &App, repo: RepoId) -> Result<Vec<Secret>> {
    let secrets =
        sqlx::query_as!(Secret, "select name, updated_at from secrets where repo_id = $1 order by name", repo.0);
    Ok(secrets.fetch_all(&app.db).await?)
}

pub(crate) async fn set(app: &App, actor: &str, repo: RepoId, name: &str, value: &str) -> Result<()> {
    let is_variable =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_variable || name.len() > MAX_NAME {
        let rule =
            format!("a secret is named like a variable: up to {MAX_NAME} letters, digits and '_', no digit first");
        return Err(Error::BadRequest(rule));
    }
    if value.is_empty() || value.len() > MAX_VALUE || value.contains('\0') {
        let rule = format!("a secret holds 1 byte to {} KiB of text; encode anything else in base64", MAX_VALUE >> 10);
        return Err(Error::BadRequest(rule));
    }
    let sealed = app.keys.seal(&purpose(repo, name), value.as_bytes())?;
    let mut tx = app.begin().await?;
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

pub(crate) async fn remove(app: &App, actor: &str, repo: RepoId, name: &str) -> Result<()> {
    let mut tx = app.begin().await?;
    let removed = sqlx::query!("delete from secrets where repo_id = $1 and name = $2", repo.0, name);
    if removed.execute(&mut *tx).await?.rows_affected() == 0 {
        return Err(Error::NotFound("there is no secret of that name; see `weft secret list`".into()));
    }
    audit::record(&mut tx, actor, Some(repo), "secret.remove", name).await?;
    tx.commit().await
}

/// The values of `names`. Fails with `Conflict` if one is not set, or cannot be decrypted.
pub(crate) async fn open(app: &App, repo: RepoId, names: &[String]) -> Result<BTreeMap<String, String>> {
    if names.is_empty() {
        return Ok(BTreeMap::new());
    }
    let rows = sqlx::query!("select name, sealed from secrets where repo_id = $1 and name = any($2)", repo.0, names);
    let rows = rows.fetch_all(&app.db).await?;
    let open = |name: &String| {
        let unset = || format!("the secret {name} is not set; set it with `weft secret set {name}`, then retry");
        let row = rows.iter().find(|row| row.name == *name).ok_or_else(unset)?;
        let value = app.keys.open(&purpose(repo, name), &row.sealed);
        let value = value.map_err(|error| format!("cannot read the secret {name}: {error}"))?;
        Ok((name.clone(), String::from_utf8_lossy(&value).into_owned()))
    };
    names.iter().map(open).collect::<Result<_, String>>().map_err(Error::Conflict)
}
