//! Reads who is asking from a request's bearer token.

use std::collections::HashMap;

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use parking_lot::Mutex;
use weft_protocol::Role;
use weft_protocol::worker::CHANGE_HEADER;

use super::App;
use crate::auth::{Actor, AttemptToken, LiveAttempt, WorkerToken, tokens};
use crate::platform::error::{Error, Result};

impl FromRequestParts<App> for Actor {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        tokens::find(app, bearer(parts)?).await?.try_into()
    }
}

/// A request with a token of any role.
pub(crate) struct AnyToken(pub weft_protocol::Token);

impl FromRequestParts<App> for AnyToken {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        tokens::find(app, bearer(parts)?).await.map(Self)
    }
}

impl FromRequestParts<App> for WorkerToken {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let token = tokens::find(app, bearer(parts)?).await?;
        if token.role != Role::Worker {
            return Err(Error::Forbidden(
                "a worker needs its own token: `weft token create --role worker`".into(),
            ));
        }
        Ok(Self {
            id: token.id,
            forks: token.forks,
        })
    }
}

/// A [`WorkerToken`] that may have been revoked since this server first saw it. It spares each claim and heartbeat a
/// query, as they check that in the queries that they make anyway.
pub(crate) struct OnceValid(pub WorkerToken);

/// The workers' tokens that this server has found valid, by their hashes.
#[derive(Default)]
pub(crate) struct SeenTokens(Mutex<HashMap<Vec<u8>, WorkerToken>>);

impl FromRequestParts<App> for OnceValid {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let hash = tokens::hash(bearer(parts)?);
        let seen = || app.seen_tokens.0.lock();
        if let Some(token) = seen().get(&hash) {
            return Ok(Self(*token));
        }
        let token = WorkerToken::from_request_parts(parts, app).await?;
        seen().insert(hash, token);
        Ok(Self(token))
    }
}

pub(crate) fn bearer(parts: &Parts) -> Result<&str> {
    let header = parts
        .headers
        .get(AUTHORIZATION)
        .and_then(|value| value.to_str().ok());
    match header.and_then(|header| header.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(Error::Unauthorized(
            "send a token as `Authorization: Bearer TOKEN`".into(),
        )),
    }
}

/// Reads the token of the attempt in the path's `{attempt}`.
impl FromRequestParts<App> for AttemptToken {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let path = RawPathParams::from_request_parts(parts, app).await.ok();
        let id = path
            .iter()
            .flatten()
            .find(|(name, _)| *name == "attempt")
            .and_then(|(_, id)| id.parse().ok());
        let text = bearer(parts)?;
        let token = id.and_then(|id| Self::verify(app, id, text));
        token.ok_or_else(|| Error::Unauthorized("this needs the token of that attempt".into()))
    }
}

impl FromRequestParts<App> for LiveAttempt {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let token = AttemptToken::from_request_parts(parts, app).await?;
        let attempt = token.live_attempt(app).await?;
        match parts.headers.contains_key(CHANGE_HEADER) {
            true => attempt.for_change(app).await,
            false => Ok(attempt),
        }
    }
}
