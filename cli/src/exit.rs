//! How a command ends.

use std::process::ExitCode;

use weft_protocol::{ClientError, EndCause, PickReport, PickVerdict, Run, RunStatus};

use crate::output::{self, Lines, style};

/// The answer of a command that did its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Yes,
    /// Failed, in conflict, or not ready.
    No,
    Inconclusive,
    /// That of a program that the user ran through it.
    Code(u8),
}

impl From<&Run> for Exit {
    fn from(run: &Run) -> Self {
        match run.head.status {
            RunStatus::Passed => Self::Yes,
            RunStatus::Failed if run.head.cause == Some(EndCause::Infrastructure) => {
                Self::Inconclusive
            }
            RunStatus::Failed => Self::No,
            RunStatus::Cancelled | RunStatus::Running | RunStatus::AwaitingApproval => {
                Self::Inconclusive
            }
        }
    }
}

impl From<&PickReport> for Exit {
    fn from(report: &PickReport) -> Self {
        match report.verdict {
            PickVerdict::Conflict | PickVerdict::Regression => Self::No,
            PickVerdict::Applies | PickVerdict::Passed
                if report.finished && report.problem.is_none() =>
            {
                Self::Yes
            }
            _ => Self::Inconclusive,
        }
    }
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
        let error = error.into();
        match error.downcast_ref() {
            Some(ClientError::Address(_)) => Self::Usage(error),
            Some(ClientError::Refused { status, .. })
                if matches!(status.as_u16(), 400 | 404 | 413 | 422) =>
            {
                Self::Usage(error)
            }
            Some(ClientError::Unreachable(cause)) => Self::Unknown(anyhow::anyhow!(
                "no answer from the Weft server{}: {}; check that it is running, and WEFT_URL",
                cause
                    .url()
                    .map(|url| format!(" at {}", url.origin().ascii_serialization()))
                    .unwrap_or_default(),
                error.root_cause()
            )),
            _ => Self::Unknown(error),
        }
    }
}

/// Prints the failure, if there is one, and gives the documented exit code.
pub(crate) fn conclude(outcome: Result<Exit, Failure>) -> ExitCode {
    let (code, error) = match outcome {
        Ok(Exit::Yes) => (0, None),
        Ok(Exit::No) => (1, None),
        Ok(Exit::Inconclusive) => (3, None),
        Ok(Exit::Code(code)) => (code, None),
        Err(Failure::Usage(error)) => (2, Some(error)),
        Err(Failure::Unknown(error)) => (3, Some(error)),
    };
    if let Some(error) = error {
        output::note(format_args!(
            "{} {}",
            style::paint(style::BAD, "error:"),
            Lines(&format!("{error:#}"))
        ));
    }
    ExitCode::from(code)
}
