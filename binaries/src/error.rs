//! Why a file could not be read.

use std::io;

use crate::limits::Limit;

/// Why a file could not be read, as a sentence that names it.
#[derive(Debug, thiserror::Error)]
#[error("{file} {problem}")]
pub struct Error {
    file: String,
    problem: Problem,
}

impl Error {
    pub(crate) fn io(file: &str, error: io::Error) -> Self {
        Self::content(file, Problem::Io(error.to_string()))
    }

    pub(crate) fn content(file: &str, problem: Problem) -> Self {
        Self {
            file: file.to_owned(),
            problem,
        }
    }

    /// Whether the source failed, which says nothing about the file's content.
    pub fn is_io(&self) -> bool {
        matches!(self.problem, Problem::Io(_))
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("could not be read: {0}")]
    Io(String),
    /// It names the part that is cut short.
    #[error("is truncated or damaged: {0} is cut short")]
    Truncated(&'static str),
    #[error("is damaged: {0}")]
    Damaged(&'static str),
    #[error("is over a limit: {0}")]
    Over(Limit),
}

pub(crate) type Result<T> = std::result::Result<T, Problem>;
