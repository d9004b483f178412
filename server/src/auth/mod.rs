//! Who is asking, and what they may do.

mod attempt;
mod subjects;
pub(crate) mod tokens;

use std::collections::HashMap;
use std::sync::Mutex;

use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use weft_protocol::{RepoId, Role, TokenId};

pub(crate) use attempt::{AttemptToken, LiveAttempt, attempt_gone, attempt_key};

use crate::app::App;
use crate::error::{Error, Result};

/// A person or a script. As an extractor, it reads a bearer token of any role but `worker`.
#[derive(Clone, Debug)]
pub(crate) struct Actor {
    pub name: String,
    pub access: Access,
}

#[derive(Clone, Debug)]
pub(crate) enum Access {
    Everywhere(Role),
    /// A role in each of some repositories, and nothing beyond them.
    Repos(HashMap<RepoId, Role>),
}

impl Actor {
    /// Whether it has `role` or better in `repo`; without a repository, across the server.
    pub(crate) fn may(&self, role: Role, repo: Option<RepoId>) -> bool {
        let held = match &self.access {
            Access::Everywhere(held) => Some(held),
            Access::Repos(roles) => repo.and_then(|repo| roles.get(&repo)),
        };
        match held {
            Some(Role::Admin) => role != Role::Worker,
            Some(Role::Maintainer) => matches!(role, Role::Maintainer | Role::Viewer),
            Some(Role::Viewer) => role == Role::Viewer,
            Some(Role::Worker) | None => false,
        }
    }

    pub(crate) fn require(&self, role: Role, repo: Option<RepoId>) -> Result<()> {
        if self.may(role, repo) {
            return Ok(());
        }
        Err(Error::Forbidden(format!("this needs the {role} role, which {} does not have", self.name)))
    }

    /// The repositories that it may read; `None` means all.
    pub(crate) fn visible_repos(&self) -> Option<Vec<i64>> {
        match &self.access {
            Access::Everywhere(_) => None,
            Access::Repos(roles) => Some(roles.keys().map(|repo| repo.0).collect()),
        }
    }
}

impl TryFrom<weft_protocol::Token> for Actor {
    type Error = Error;

    fn try_from(token: weft_protocol::Token) -> Result<Self> {
        if token.role == Role::Worker {
            return Err(Error::Forbidden("a worker's token only runs jobs; use a viewer's token, or better".into()));
        }
        Ok(Self { name: token.name, access: Access::Everywhere(token.role) })
    }
}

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

/// A request with a worker's token.
#[derive(Clone, Copy)]
pub(crate) struct WorkerToken {
    pub id: TokenId,
    pub forks: bool,
}

impl FromRequestParts<App> for WorkerToken {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let token = tokens::find(app, bearer(parts)?).await?;
        if token.role != Role::Worker {
            return Err(Error::Forbidden("a worker needs its own token: `weft token create --role worker`".into()));
        }
        Ok(Self { id: token.id, forks: token.forks })
    }
}

/// A [`WorkerToken`] that may have been revoked since this server first saw it. It spares each claim a query, as a claim
/// checks that in the queries that it makes anyway.
pub(crate) struct OnceValid(pub WorkerToken);

/// By their hashes.
#[derive(Default)]
pub(crate) struct SeenTokens(Mutex<HashMap<Vec<u8>, WorkerToken>>);

impl FromRequestParts<App> for OnceValid {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let (hash, seen) = (tokens::hash(bearer(parts)?), || crate::lock(&app.seen_tokens.0));
        if let Some(token) = seen().get(&hash) {
            return Ok(Self(*token));
        }
        let token = WorkerToken::from_request_parts(parts, app).await?;
        seen().insert(hash, token);
        Ok(Self(token))
    }
}

pub(crate) fn bearer(parts: &Parts) -> Result<&str> {
    let header = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    match header.and_then(|header| header.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(Error::Unauthorized("send a token as `Authorization: Bearer TOKEN`".into())),
    }
}
