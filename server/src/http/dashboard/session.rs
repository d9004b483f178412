//! Sessions. The browser holds a random secret in a cookie, and the database only its hash.

use std::time::Duration;

use axum::http::HeaderName;
use axum::http::header::SET_COOKIE;
use axum::response::AppendHeaders;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sqlx::types::Json;
use weft_protocol::{Role, TokenId};

use crate::auth::{Access, Actor};
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::platform::keys;
use crate::services::Services;

pub(crate) type SetCookie = AppendHeaders<[(HeaderName, String); 1]>;

pub(crate) enum Owner {
    Token(TokenId),
    Person { name: String, github_id: i64 },
}

#[derive(Debug, Serialize, Deserialize)]
struct Person {
    name: String,
    github_id: i64,
}

fn hash(secret: &str) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}

fn is_https(platform: &Platform) -> bool {
    platform.public_url.starts_with("https:")
}

/// The name of the session's cookie. The prefix keeps a neighbouring host from planting the cookie,
/// and browsers allow it only over HTTPS.
pub(super) fn cookie_name(platform: &Platform) -> &'static str {
    if is_https(platform) {
        "__Host-weft_session"
    } else {
        "weft_session"
    }
}

pub(super) fn cookie(platform: &Platform, secret: &str, lifetime: Duration) -> SetCookie {
    let name = cookie_name(platform);
    let secure = if is_https(platform) { "; Secure" } else { "" };
    let cookie = format!(
        "{name}={secret}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}",
        lifetime.as_secs()
    );
    AppendHeaders([(SET_COOKIE, cookie)])
}

/// Signs a browser in, always under a new secret.
pub(crate) async fn start(
    platform: &Platform,
    owner: Owner,
    lifetime: Duration,
) -> Result<SetCookie> {
    let secret = keys::random_token()?;
    let now = platform.clock.now();
    let (token, person) = match owner {
        Owner::Token(token) => (Some(token.0), None),
        Owner::Person { name, github_id } => (None, Some(Json(Person { name, github_id }))),
    };
    sqlx::query!(
        "with expired as (delete from sessions where expires_at < $5) insert into sessions values ($1, $2, $3, $4)",
        hash(&secret),
        token,
        person as _,
        now + lifetime,
        now
    )
    .execute(&platform.db)
    .await?;
    Ok(cookie(platform, &secret, lifetime))
}

pub(super) async fn find(services: &Services, secret: &str) -> Result<Option<Actor>> {
    let session = sqlx::query!(
        r#"select t.name as "name?", t.role as "role?: Role", s.person as "person: Json<Person>"
           from sessions s left join tokens t on t.id = s.token_id and t.revoked_at is null
           where s.hash = $1 and s.expires_at > $2"#,
        hash(secret),
        services.clock.now()
    );
    let Some(session) = session.fetch_optional(&services.db).await? else {
        return Ok(None);
    };
    let (name, access) = match session.person {
        Some(Json(person)) => (
            Some(person.name),
            services
                .forge
                .roles(person.github_id)
                .await?
                .map(Access::Repos),
        ),
        None => (session.name, session.role.map(Access::Everywhere)),
    };
    Ok(name
        .zip(access)
        .map(|(name, access)| Actor { name, access }))
}

pub(super) async fn end(platform: &Platform, secret: &str) -> Result<()> {
    sqlx::query!("delete from sessions where hash = $1", hash(secret))
        .execute(&platform.db)
        .await?;
    Ok(())
}

/// Where to go next: the address asked for if it is on this server, else the overview.
pub(crate) fn safe_next(asked: Option<&str>) -> &str {
    // Browsers read `//host` and `/\host` as other servers, and skip tabs and line ends.
    let is_local = |next: &&str| {
        next.starts_with('/')
            && !next[1..].starts_with(['/', '\\'])
            && next.bytes().all(|byte| byte.is_ascii_graphic())
    };
    asked.filter(is_local).unwrap_or("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_page_is_always_on_this_server() {
        assert_eq!(
            safe_next(Some("/runs/7?cells=sm%3E%3D80")),
            "/runs/7?cells=sm%3E%3D80"
        );
        for elsewhere in [
            "",
            "https://example.com",
            "//example.com",
            "/\\example.com",
            "/\t/example.com",
            "/é\r\n",
        ] {
            assert_eq!(safe_next(Some(elsewhere)), "/", "{elsewhere:?}");
        }
    }
}
