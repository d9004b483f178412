//! The kinds of failure that any module can have. A refusal's message is for the person who asked: it names the cause
//! and the fix. Internal causes go to the log only.

use weft_protocol::Timestamp;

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
    /// The forge or a git remote failed, and may do better later.
    #[error("{0}")]
    Upstream(String),
    /// The forge refused, and asking again will not help.
    #[error("{0}")]
    Declined(String),
    /// The forge takes no request before then. A task that fails so runs again at that time.
    #[error("GitHub's rate limit allows no request before {}", .0.format("%H:%M:%S UTC"))]
    RateLimited(Timestamp),
    /// The blob store or a mirror failed, and may do better later.
    #[error("{0}")]
    Storage(String),
    #[error("the database is unavailable; try again shortly")]
    Unavailable(#[source] sqlx::Error),
    #[error(transparent)]
    Internal(#[from] anyhow::Error),
}

impl Error {
    /// Whether something that Weft relies on is away, so that the same work may succeed later.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(
            self,
            Self::Upstream(_) | Self::RateLimited(_) | Self::Storage(_)
        )
    }

    /// Ends a task that the forge has declined, since it would be declined again. Any other error fails it.
    pub(crate) fn unless_declined(self) -> Result<super::tasks::Next> {
        let Self::Declined(why) = self else {
            return Err(self);
        };
        tracing::warn!("{why}; `weft doctor --github` checks Weft's permissions");
        Ok(super::tasks::Next::Done)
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
            refusal => crate::platform::text::clip(&refusal.to_string(), MAX_MESSAGE),
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        // Postgres's classes for a lost connection, a deadlock, exhausted resources and a shutdown.
        const PASSING: [&str; 4] = ["08", "40", "53", "57"];
        const NUL_IN_TEXT: [&str; 2] = ["22021", "22P05"];
        let code = error
            .as_database_error()
            .and_then(|error| error.code())
            .unwrap_or_default()
            .into_owned();
        match error {
            sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed => {
                Self::Unavailable(error)
            }
            _ if PASSING.iter().any(|class| code.starts_with(class)) => Self::Unavailable(error),
            _ if NUL_IN_TEXT.contains(&code.as_str()) => {
                Self::BadRequest("text cannot hold a NUL character".into())
            }
            _ => Self::Internal(super::database::advise_on_pooler(error.into())),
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

internal!(
    std::io::Error,
    serde_json::Error,
    tokio::task::JoinError,
    weft_git::Error
);

impl From<weft_model::Refusal> for Error {
    fn from(refusal: weft_model::Refusal) -> Self {
        use weft_model::Refusal::{NoFinishedMatch, NoUnpassedMatch};
        match refusal {
            NoFinishedMatch(..) | NoUnpassedMatch(..) => Self::BadRequest(refusal.to_string()),
            _ => Self::Conflict(refusal.to_string()),
        }
    }
}
