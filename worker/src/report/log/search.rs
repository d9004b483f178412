//! Chooses the error that failed the job, and passes over those that it got over.
//!
//! Builds try things that may fail, such as linking an optional library. So each error is only a candidate until the
//! lines after it show that the job stopped there, or went on.

use std::collections::VecDeque;
use std::io::BufRead;

use weft_protocol::ErrorKind;

use super::Search;
use super::candidate::{Candidate, Next};
use super::forms::Error;
use super::reader::{Reader, Seen};
use super::surroundings::Surrounding;
use crate::report::Job;

/// The most clues that a search gives.
pub(super) const MAX_CLUES: usize = 3;

/// What a log says of why its job failed.
#[derive(Default)]
pub(super) struct Found {
    pub error: Option<Error>,
    /// The last line before a build tool first gave up.
    last_words: Option<String>,
    /// The latest errors that were not taken for the cause.
    passed_over: VecDeque<Error>,
}

impl Found {
    /// What may be the cause, though the log does not show it.
    pub(super) fn clues(mut self) -> Vec<String> {
        if let Some(error) = self.error.take() {
            self.pass_over(error);
        }
        let errors = self.passed_over.into_iter().map(|error| match error.file {
            Some(file) => format!("{file}: {}", error.message),
            None => error.message,
        });
        errors.chain(self.last_words).collect()
    }

    fn pass_over(&mut self, error: Error) {
        self.passed_over.push_back(error);
        if self.passed_over.len() == MAX_CLUES {
            self.passed_over.pop_front();
        }
    }
}

pub(super) fn find(log: impl BufRead, job: &Job, search: Search) -> Found {
    let mut reader = Reader::new(log, job);
    match search {
        Search::Everything => first_error(&mut reader, job),
        Search::RunTime => Found {
            error: first_run_time_error(&mut reader),
            ..Found::default()
        },
    }
}

fn first_error(reader: &mut Reader<impl BufRead>, job: &Job) -> Found {
    let mut found = Found::default();
    let mut candidate: Option<Candidate> = None;
    while let Some((text, seen)) = reader.next(candidate.is_some()) {
        if matches!(seen, Seen::Surrounding(Surrounding::BuildFailed)) && found.last_words.is_none()
        {
            found.last_words = reader.line_before().map(|line| line.trim().to_owned());
        }
        let next = match (&mut candidate, seen) {
            (Some(candidate), seen) => candidate.meet(seen, &text),
            (None, Seen::Error(error) | Seen::FailedStage(error)) => Next::Replace(error),
            (None, _) => Next::Keep,
        };
        let successor = match next {
            Next::Keep => continue,
            Next::Drop => None,
            Next::Replace(error) => Some(Candidate::new(error, &text)),
            Next::Accept => {
                found.error = candidate.map(|candidate| candidate.into_error(job));
                return found;
            }
        };
        if let Some(earlier) = std::mem::replace(&mut candidate, successor) {
            found.pass_over(earlier.into_error(job));
        }
    }
    match candidate {
        Some(last) if last.is_last_word() => found.error = Some(last.into_error(job)),
        Some(last) => found.pass_over(last.into_error(job)),
        None => {}
    }
    found
}

fn first_run_time_error(reader: &mut Reader<impl BufRead>) -> Option<Error> {
    use ErrorKind::{Collective, Kernel, Mismatch};
    loop {
        if let (_, Seen::Error(error)) = reader.next(false)?
            && matches!(error.kind, Mismatch | Kernel | Collective)
        {
            return Some(error);
        }
    }
}
