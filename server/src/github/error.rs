//! The ways in which a request to GitHub fails.

use http::StatusCode;
use weft_protocol::Timestamp;

use crate::platform::error::Error;

pub(super) type Result<T, E = GitHubError> = std::result::Result<T, E>;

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
    #[error(
        "Weft has no access to it on GitHub; create and install the App at {setup_url}, or set WEFT_GITHUB_TOKEN"
    )]
    NoAccess { setup_url: String },
    /// The failure was not GitHub's.
    #[error(transparent)]
    Other(#[from] Error),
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

impl From<anyhow::Error> for GitHubError {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error.into())
    }
}

impl From<GitHubError> for Error {
    fn from(error: GitHubError) -> Self {
        match error {
            GitHubError::Wait(until) => Self::RateLimited(until),
            // A credential that is refused may be accepted later, or be replaced.
            GitHubError::Refused { status, .. } if status != StatusCode::UNAUTHORIZED => {
                Self::Declined(error.to_string())
            }
            GitHubError::Other(error) => error,
            _ => Self::Upstream(error.to_string()),
        }
    }
}
