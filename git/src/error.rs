use std::path::PathBuf;
use std::time::Duration;

use crate::Sha;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why git could not answer. No message holds a token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("git is not installed, or not on PATH; Weft needs git 2.38 or later")]
    NotInstalled,
    #[error("this is {found}, and Weft needs git 2.38 or later; put a newer git first on PATH")]
    TooOld { found: String },
    #[error("{} is not in a git repository; run this in a clone", .0.display())]
    NotARepository(PathBuf),
    #[error("this repository is bare, so it has no working tree; name a commit instead")]
    NoWorkTree,
    #[error("{0} is not in this repository; fetch it first")]
    Missing(String),
    #[error("{} and {} share no history; if this is a shallow clone, run `git fetch --unshallow`", .0.short(), .1.short())]
    Unrelated(Sha, Sha),
    /// The remote answered, but lacks a ref or commit. One that was only just pushed may yet appear.
    #[error("the remote does not have what was asked for: {0}")]
    NotOnRemote(String),
    /// The remote did not accept the credentials, or hides the repository from them.
    #[error("{0}; check the URL, and the token's permissions")]
    Refused(String),
    /// The network or the remote's server failed, so a later try may succeed.
    #[error("cannot reach the remote: {0}")]
    Unreachable(String),
    /// A ref `a` here keeps `a/b` from being fetched, or the reverse. A fetch with `*` drops the stale one.
    #[error("a ref that the remote no longer has is in the way: {0}")]
    RefInTheWay(String),
    /// The push would lose commits or, if `by_remote`, a rule or hook of the remote declined it.
    #[error("the push was rejected: {message}")]
    PushRejected { by_remote: bool, message: String },
    #[error("`git {command}` did not finish within {} s", limit.as_secs())]
    TimedOut { command: String, limit: Duration },
    #[error("`git {command}` failed: {message}")]
    Failed { command: String, message: String },
    #[error("unexpected output from git: {0}")]
    Unexpected(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl From<crate::InvalidSha> for Error {
    fn from(error: crate::InvalidSha) -> Self {
        Self::Unexpected(error.to_string())
    }
}
