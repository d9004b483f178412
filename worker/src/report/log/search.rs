//! Chooses the error that failed the job, and passes over those that it got over.
//!
//! Builds try things that may fail, such as linking an optional library. So each error is only a candidate until the
//! lines after it show that the job stopped there, or went on.

use std::io::BufRead;
use std::sync::LazyLock;

use regex::RegexSet;
use weft_protocol::ErrorKind;

use super::Search;
use super::forms::{self, Error, Weight};
use super::lines::Lines;
use super::python::{self, Part, Traceback};
use super::surroundings::{self, Surrounding};
use crate::report::{Job, explain};

/// How many lines of other text a compiler may print between an error and its end.
const MAX_OTHER_LINES: u32 = 30;

static WORTH_READING: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(
        [forms::SIGNS, python::SIGN]
            .into_iter()
            .chain(explain::patterns()),
    )
    .expect("valid patterns")
});

enum Seen {
    Error(Error),
    Surrounding(Surrounding),
}

/// The error that failed the job, as far as the log has been read.
struct Candidate {
    error: Error,
    /// The program that printed it has ended.
    has_ended: bool,
    /// How many lines since then are about something else.
    other_lines: u32,
    /// The last words of a step that a build tool has announced as failed.
    last_words: Option<String>,
}

enum Next {
    Keep,
    Drop,
    Replace(Error),
    /// The candidate is the answer.
    Accept,
}

pub(super) fn find(mut lines: Lines<impl BufRead>, job: &Job, search: Search) -> Option<Error> {
    let mut traceback = Traceback::default();
    let mut candidate: Option<Candidate> = None;
    while let Some(line) = lines.next() {
        if candidate.is_none() && !traceback.is_open() && !WORTH_READING.is_match(&line.raw) {
            continue;
        }
        let text = line.shown();
        let seen = classify(&text, line.number, &mut lines, &mut traceback, job);
        let next = match (&mut candidate, seen) {
            (_, Seen::Error(error)) if search == Search::RunTime => match error.kind {
                ErrorKind::Mismatch | ErrorKind::Kernel | ErrorKind::Collective => {
                    return Some(error);
                }
                _ => Next::Keep,
            },
            (None, Seen::Error(error)) => Next::Replace(error),
            (None, Seen::Surrounding(_)) => Next::Keep,
            (Some(candidate), Seen::Error(error)) => candidate.meet_error(error),
            (Some(candidate), Seen::Surrounding(surrounding)) => candidate.meet(surrounding, &text),
        };
        match next {
            Next::Keep => {}
            Next::Drop => candidate = None,
            Next::Replace(error) => candidate = Some(Candidate::new(error)),
            Next::Accept => return candidate.map(|candidate| candidate.into_error(job)),
        }
    }
    candidate
        .filter(Candidate::is_last_word)
        .map(|candidate| candidate.into_error(job))
}

fn classify(
    text: &str,
    log_line: u64,
    later: &mut Lines<impl BufRead>,
    traceback: &mut Traceback,
    job: &Job,
) -> Seen {
    let exception = match traceback.read(text, log_line, job) {
        Some(Part::Frame) => return Seen::Surrounding(Surrounding::Detail),
        Some(Part::Exception(error)) => Some(error),
        None => None,
    };
    let error = exception.or_else(|| forms::read(text, log_line, later, job));
    let known = explain::recognise(text, &job.cell);
    if let Some(known) = known
        && (error.is_some() || !is_warning(text))
    {
        let whole_line = || Error {
            kind: known.kind,
            weight: Weight::Firm,
            file: None,
            line: None,
            column: None,
            message: text.to_owned(),
            explanation: None,
            log_line,
        };
        let error = error.unwrap_or_else(whole_line);
        return Seen::Error(Error {
            kind: known.kind,
            weight: Weight::Firm,
            explanation: Some(known.explanation),
            ..error
        });
    }
    match (surroundings::ending(text), error) {
        (Some(ending), _) => Seen::Surrounding(ending),
        (None, Some(error)) => Seen::Error(error),
        (None, None) => Seen::Surrounding(surroundings::other(text)),
    }
}

fn is_warning(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.contains("warning") && !text.contains("error")
}

impl Candidate {
    fn new(error: Error) -> Self {
        Self {
            has_ended: error.kind == ErrorKind::Python,
            other_lines: 0,
            last_words: None,
            error,
        }
    }

    fn meet_error(&mut self, later: Error) -> Next {
        let is_over = self.has_ended || self.other_lines > 0;
        match (self.error.weight, later.weight) {
            (Weight::Announcement, Weight::Announcement) => Next::Accept,
            (Weight::Announcement, _) => {
                *self = Self::new(later);
                Next::Accept
            }
            (Weight::Firm, Weight::Announcement) => Next::Accept,
            (Weight::Firm, _) if is_over => Next::Accept,
            (Weight::Firm, _) => Next::Keep,
            (_, Weight::Announcement) => Next::Replace(later),
            (Weight::Unclaimed, Weight::Doubtful | Weight::Firm) => Next::Replace(later),
            // gcc does not say when it ends, so a probe's error can come right before a source's.
            (_, Weight::Firm)
                if self.error.file.is_some() && self.error.kind != ErrorKind::Python =>
            {
                Next::Replace(later)
            }
            _ if is_over || later.explanation.is_some() => Next::Replace(later),
            _ => {
                self.has_ended = later.kind == ErrorKind::Python;
                Next::Keep
            }
        }
    }

    fn meet(&mut self, surrounding: Surrounding, text: &str) -> Next {
        use Surrounding::*;
        match (self.error.weight, surrounding) {
            (Weight::Announcement, BuildFailed | Progress) => return Next::Accept,
            (Weight::Announcement, _) if text.is_empty() || surrounding == Command => {}
            (Weight::Announcement, _) => self.last_words = Some(text.trim().to_owned()),
            // A fault of the GPU is not something that a job tries out.
            (Weight::Firm, _)
                if matches!(
                    self.error.kind,
                    ErrorKind::Kernel | ErrorKind::Collective | ErrorKind::OutOfMemory
                ) =>
            {
                return Next::Accept;
            }
            (_, Dismissal) => return Next::Drop,
            (Weight::Firm, BuildFailed | Progress | Command | Other) => return Next::Accept,
            (Weight::Doubtful, BuildFailed) if self.other_lines == 0 => return Next::Accept,
            (_, BuildFailed) => return Next::Drop,
            (_, CompilerEnded) if !self.has_ended => {
                self.has_ended = true;
                self.other_lines = 0;
                if self.error.weight == Weight::Unclaimed {
                    self.error.weight = Weight::Doubtful;
                }
            }
            (_, Chained) => {
                self.has_ended = false;
                self.other_lines = 0;
            }
            (_, Progress | Command) => self.has_ended = true,
            (_, Other) if self.other_lines == MAX_OTHER_LINES => return Next::Drop,
            (_, Other) => self.other_lines += 1,
            (_, CompilerEnded | Detail) => {}
        }
        Next::Keep
    }

    /// Whether it counts, given that the log ends here.
    fn is_last_word(&self) -> bool {
        match self.error.weight {
            Weight::Unclaimed => false,
            // Test runners print `FAILED:` too. Ninja would have said that it stopped.
            Weight::Announcement => self.error.file.is_some(),
            Weight::Doubtful | Weight::Firm => self.other_lines == 0,
        }
    }

    fn into_error(self, job: &Job) -> Error {
        let mut error = self.error;
        if let Some(last_words) = self.last_words {
            error.message = format!("{}: {last_words}", error.message.trim_end_matches(':'));
            if let Some(known) = explain::recognise(&error.message, &job.cell) {
                error.kind = known.kind;
                error.explanation = Some(known.explanation);
            }
        }
        error
    }
}
