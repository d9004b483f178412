//! The token of one attempt. It is a signature, so a repeated claim can be given the same one by any server.

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use weft_protocol::worker::AttemptKey;
use weft_protocol::{AttemptId, RepoId, RunId, Sha};

use super::bearer;
use crate::app::App;
use crate::error::{Error, Result};

pub(crate) fn attempt_key(app: &App, id: AttemptId) -> AttemptKey {
    AttemptKey { id, token: app.keys.sign(&subject(id)) }
}

fn subject(id: AttemptId) -> String {
    format!("attempt {id}")
}

pub(crate) fn attempt_gone(id: AttemptId) -> Error {
    Error::Gone(format!("attempt {id} has ended; stop its job"))
}

/// The attempt in the path's `{attempt}`, whose token came with the request. It may have ended, so a write must check
/// `status = 'running'` in the statement that writes.
pub(crate) struct AttemptToken(pub AttemptId);

impl FromRequestParts<App> for AttemptToken {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let path = RawPathParams::from_request_parts(parts, app).await.ok();
        let id = path.iter().flatten().find(|(name, _)| *name == "attempt").and_then(|(_, id)| id.parse().ok());
        match id {
            Some(id) if app.keys.verify(&subject(id), bearer(parts)?) => Ok(Self(id)),
            _ => Err(Error::Unauthorized("this needs the token of that attempt".into())),
        }
    }
}

/// An [`AttemptToken`] whose attempt was running when the request came, with what it may read.
pub(crate) struct LiveAttempt {
    pub id: AttemptId,
    pub run: RunId,
    pub repo: RepoId,
    /// The commit that it tests.
    pub commit: Sha,
    pub fork: bool,
}

impl FromRequestParts<App> for LiveAttempt {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let AttemptToken(id) = AttemptToken::from_request_parts(parts, app).await?;
        let live = sqlx::query_as!(
            Self,
            r#"select a.id, r.id as run, r.repo_id as repo, r.tested as "commit!: Sha", r.fork
               from attempts a join runs r on r.id = a.run_id where a.id = $1 and a.status = 'running'"#,
            id.0
        );
        live.fetch_optional(&app.db).await?.ok_or_else(|| attempt_gone(id))
    }
}
