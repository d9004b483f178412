//! The error of every handler. A refusal's message is for the person who asked: it names the cause and the fix.
//! Internal causes go to the log only.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::{IntoResponse, Response};
use weft_protocol::ErrorBody;

/// A refusal may quote what was sent, which may be huge.
const MAX_MESSAGE: usize = 10_000;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    Unauthorized(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    /// The request is sound, but not in the state that things are in.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Gone(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    TooSlow(String),
    /// GitHub or a git remote failed.
    #[error("{0}")]
    Upstream(String),
    #[error("the database is unavailable; try again shortly")]
    Unavailable(#[source] sqlx::Error),
    #[error(transparent)]
    Internal(#[from] anyhow::Error),
}

impl Error {
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::BadRequest(_) => StatusCode::BAD_REQUEST,
            Self::Unauthorized(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Gone(_) => StatusCode::GONE,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow(_) => StatusCode::REQUEST_TIMEOUT,
            Self::Upstream(_) => StatusCode::BAD_GATEWAY,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// What to tell the person who asked. Logs the causes that it leaves out.
    pub(crate) fn into_message(self) -> String {
        match self {
            Self::Internal(cause) => {
                tracing::error!("a request failed: {cause:#}");
                "the server failed; its log has the cause".to_owned()
            }
            Self::Unavailable(ref cause) => {
                tracing::warn!("the database is unavailable: {cause}");
                self.to_string()
            }
            refusal => crate::text::clip(&refusal.to_string(), MAX_MESSAGE),
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let challenge = matches!(self, Self::Unauthorized(_)).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.status(), challenge, Json(ErrorBody { error: self.into_message() })).into_response()
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        // Postgres's classes for a lost connection, a deadlock, exhausted resources and a shutdown.
        const PASSING: [&str; 4] = ["08", "40", "53", "57"];
        const NUL_IN_TEXT: [&str; 2] = ["22021", "22P05"];
        let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default().into_owned();
        match error {
            sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed => Self::Unavailable(error),
            _ if PASSING.iter().any(|class| code.starts_with(class)) => Self::Unavailable(error),
            _ if NUL_IN_TEXT.contains(&code.as_str()) => Self::BadRequest("text cannot hold a NUL character".into()),
            _ => Self::Internal(error.into()),
        }
    }
}

macro_rules! internal {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::Internal(error.into())
            }
        }
    )*};
}

internal!(std::io::Error, serde_json::Error, tokio::task::JoinError, weft_git::Error);
