//! How a command ends.

use std::process::ExitCode;

/// The answer of a command that did its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Yes,
    /// Failed, in conflict, or not ready.
    No,
    Inconclusive,
}

/// Why a command could not do its work.
#[derive(Debug)]
pub(crate) enum Failure {
    /// Bad usage or a bad pipeline: trying again will not help.
    Usage(anyhow::Error),
    /// Could not find out: the server, git or the machine did not answer.
    Unknown(anyhow::Error),
}

impl Failure {
    pub(crate) fn usage(message: impl std::fmt::Display) -> Self {
        Self::Usage(anyhow::anyhow!("{message}"))
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Unknown(error.into())
    }
}

/// Prints the failure, if there is one, and gives the documented exit code.
pub(crate) fn conclude(outcome: Result<Exit, Failure>) -> ExitCode {
    let (code, error) = match outcome {
        Ok(Exit::Yes) => (0, None),
        Ok(Exit::No) => (1, None),
        Ok(Exit::Inconclusive) => (3, None),
        Err(Failure::Usage(error)) => (2, Some(error)),
        Err(Failure::Unknown(error)) => (3, Some(error)),
    };
    if let Some(error) = error {
        anstream::eprintln!("error: {error:#}");
    }
    ExitCode::from(code)
}
