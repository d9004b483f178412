//! API tokens. Only their hashes are stored.

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use weft_protocol::{CreateToken, CreatedToken, Role, Token, TokenId};

use crate::audit;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};

use crate::platform::keys;
use crate::platform::text;

const MAX_NAME: usize = 100;

pub(crate) fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token.trim()).to_vec()
}

pub(crate) async fn find(platform: &Platform, token: &str) -> Result<Token> {
    let found = sqlx::query_as!(
        Token,
        r#"select id, name, role as "role: Role", forks, created_at, revoked_at from tokens
           where hash = $1 and revoked_at is null"#,
        hash(token)
    );
    found
        .fetch_optional(&platform.db)
        .await?
        .ok_or_else(unknown)
}

/// For a token that was found valid earlier.
pub(crate) async fn refuse_if_revoked(platform: &Platform, id: TokenId) -> Result<()> {
    let revoked = sqlx::query_scalar!("select revoked_at from tokens where id = $1", id.0);
    match revoked.fetch_one(&platform.db).await? {
        Some(_) => Err(unknown()),
        None => Ok(()),
    }
}

pub(crate) fn unknown() -> Error {
    Error::Unauthorized("this token is unknown or revoked; an admin can make a new one".into())
}

pub(crate) async fn list(platform: &Platform) -> Result<Vec<Token>> {
    let tokens = sqlx::query_as!(
        Token,
        r#"select id, name, role as "role: Role", forks, created_at, revoked_at from tokens order by id"#
    );
    Ok(tokens.fetch_all(&platform.db).await?)
}

pub(crate) async fn create(
    platform: &Platform,
    actor: &str,
    request: &CreateToken,
) -> Result<CreatedToken> {
    let CreateToken { role, forks, .. } = *request;
    if forks && role != Role::Worker {
        return Err(Error::BadRequest(
            "only a worker's token can be marked for forks".into(),
        ));
    }
    let name = request
        .name
        .as_deref()
        .map(|name| text::line("a token's name", name, MAX_NAME))
        .transpose()?;
    let token = format!("weft_{}", keys::random_token()?);
    let mut tx = platform.begin().await?;
    let details = sqlx::query_as!(
        Token,
        r#"insert into tokens (id, name, hash, role, forks, created_at) overriding system value
           select id, coalesce($1, $3 || '-' || id), $2, $3, $4, $5
           from nextval(pg_get_serial_sequence('tokens', 'id')) as id
           returning id, name, role as "role: Role", forks, created_at, revoked_at"#,
        name,
        hash(&token),
        role.as_str(),
        forks,
        tx.now
    )
    .fetch_one(&mut *tx)
    .await?;
    let detail = format!(
        "{} ({role}{})",
        details.name,
        if forks { ", for forks" } else { "" }
    );
    audit::record(&mut tx, actor, None, "token.create", &detail).await?;
    tx.commit().await?;
    Ok(CreatedToken { details, token })
}

/// Revokes a token. The caller takes the runners that used it out of service.
pub(crate) async fn revoke(platform: &Platform, actor: &str, id: TokenId) -> Result<()> {
    let mut tx = platform.begin().await?;
    let token = sqlx::query!(
        "update tokens set revoked_at = coalesce(revoked_at, $2) where id = $1 returning name, configured",
        id.0,
        tx.now
    );
    let token = token.fetch_optional(&mut *tx).await?;
    let token = token
        .ok_or_else(|| Error::NotFound(format!("there is no token {id}; see `weft token list`")))?;
    if token.configured {
        return Err(Error::Conflict(
            "this is WEFT_ADMIN_TOKEN; change that setting and restart the server".into(),
        ));
    }
    audit::record(&mut tx, actor, None, "token.revoke", &token.name).await?;
    tx.commit().await
}

/// Makes `WEFT_ADMIN_TOKEN` a token, in place of the one set before. With no such setting and no admin yet, makes a
/// token and returns it.
pub(crate) async fn ensure_admin(
    platform: &Platform,
    configured: Option<&SecretString>,
) -> Result<Option<SecretString>> {
    let Some(configured) = configured else {
        let exists = sqlx::query_scalar!(
            "select 1 from tokens where role = 'admin' and revoked_at is null limit 1"
        );
        if exists.fetch_optional(&platform.db).await?.is_some() {
            return Ok(None);
        }
        let request = CreateToken {
            role: Role::Admin,
            name: Some("admin".into()),
            forks: false,
        };
        return Ok(Some(create(platform, "weft", &request).await?.token.into()));
    };
    if configured.expose_secret().trim().is_empty() {
        return Err(Error::BadRequest(
            "WEFT_ADMIN_TOKEN is empty; set it, or unset it to have one made".into(),
        ));
    }
    sqlx::query!(
        "with replaced as (update tokens set revoked_at = $2 where configured and hash <> $1 and revoked_at is null)
         insert into tokens (name, hash, role, configured, created_at) values ('admin', $1, 'admin', true, $2)
         on conflict (hash) do update set revoked_at = null where tokens.configured",
        hash(configured.expose_secret()),
        platform.clock.now()
    )
    .execute(&platform.db)
    .await?;
    Ok(None)
}
