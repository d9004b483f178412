//! The ways in which a request to GitHub fails, and what a task does about each.

use http::StatusCode;
use weft_protocol::Timestamp;

use crate::tasks::Next;

#[derive(Debug, thiserror::Error)]
pub(crate) enum GitHubError {
    /// Nothing was changed.
    #[error("GitHub's rate limit allows no request before {}", .0.format("%H:%M:%S UTC"))]
    Wait(Timestamp),
    /// Nothing was changed, and asking again will not help.
    #[error("GitHub refused ({status}): {message}")]
    Refused { status: StatusCode, message: String },
    /// A write may or may not have been applied.
    #[error("GitHub did not answer properly: {0}")]
    Unclear(String),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

impl GitHubError {
    pub(super) fn from_reply(status: StatusCode, message: String) -> Self {
        if status.is_client_error() && status != StatusCode::REQUEST_TIMEOUT {
            Self::Refused { status, message }
        } else {
            Self::Unclear(status.to_string())
        }
    }

    pub(crate) fn is(&self, wanted: StatusCode) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == wanted)
    }
}

impl From<octocrab::Error> for GitHubError {
    fn from(error: octocrab::Error) -> Self {
        if let octocrab::Error::GitHub { source, .. } = &error {
            return Self::from_reply(source.status_code, source.message.clone());
        }
        // The outer messages name only the layer that passed it on.
        Self::Unclear(anyhow::Error::new(error).root_cause().to_string())
    }
}

impl From<sqlx::Error> for GitHubError {
    fn from(error: sqlx::Error) -> Self {
        Self::Other(error.into())
    }
}

/// Turns "not found" into `None`.
pub(crate) fn optional<T>(result: Result<T, GitHubError>) -> Result<Option<T>, GitHubError> {
    match result {
        Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
        other => other.map(Some),
    }
}

/// Puts a task off until a limit has passed, and ends one that GitHub will never accept.
pub(crate) fn settle(outcome: anyhow::Result<Next>) -> anyhow::Result<Next> {
    let Err(error) = outcome else { return outcome };
    match error.downcast_ref() {
        Some(GitHubError::Wait(until)) => Ok(Next::At(*until)),
        Some(GitHubError::Refused { status, .. }) if *status != StatusCode::UNAUTHORIZED => {
            tracing::warn!("{error:#}; `weft doctor --github` checks Weft's permissions");
            Ok(Next::Done)
        }
        _ => Err(error),
    }
}
