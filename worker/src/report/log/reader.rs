//! Says what each line of a log is: an error, or something around one.

use std::io::BufRead;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use weft_protocol::ErrorKind;

use super::forms::{self, Error, Weight};
use super::lines::Lines;
use super::probes;
use super::python::{self, Part, Traceback};
use super::surroundings::{self, Surrounding};
use crate::report::{Job, explain};

static WORTH_READING: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(
        [forms::SIGNS, python::SIGN, surroundings::SIGN]
            .into_iter()
            .chain(explain::patterns()),
    )
    .expect("valid patterns")
});
/// What Bazel's `--show_timestamps` puts before a line.
static TIMESTAMP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\(\d\d:\d\d:\d\d\) ").expect("a valid pattern"));
/// How icpx ends when one of its stages for the GPU has failed, which may have printed no `error:`.
static FAILED_STAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r": error: ((?:\w+ compiler|llvm-spirv|sycl-[\w-]+|spirv-[\w-]+) command failed with exit code -?\d+)")
        .expect("a valid pattern")
});

pub(super) enum Seen {
    Error(Error),
    /// A compiler's driver says that a stage failed. That is the error only if the stage gave none.
    FailedStage(Error),
    Surrounding(Surrounding),
    /// Its meaning depends on how far it is indented beyond the error before it.
    Text,
}

pub(super) struct Reader<'a, R> {
    lines: Lines<R>,
    traceback: Traceback,
    job: &'a Job,
}

impl<'a, R: BufRead> Reader<'a, R> {
    pub(super) fn new(log: R, job: &'a Job) -> Self {
        Self {
            lines: Lines::new(log),
            traceback: Traceback::default(),
            job,
        }
    }

    /// The next line and what it is. Without `every_line`, those that can be no error and no ending are skipped.
    pub(super) fn next(&mut self, every_line: bool) -> Option<(String, Seen)> {
        let is_wanted = every_line || self.traceback.is_open();
        let line = self
            .lines
            .find(|line| is_wanted || WORTH_READING.is_match(&line.raw))?;
        let text = TIMESTAMP.replace(&line.shown(), "").into_owned();
        let seen = self.classify(&text, line.number);
        Some((text, seen))
    }

    /// The nearest line before the current one that is not blank.
    pub(super) fn line_before(&self) -> Option<String> {
        self.lines.earlier().next()
    }

    fn classify(&mut self, text: &str, log_line: u64) -> Seen {
        let exception = match self.traceback.read(text, log_line, self.job) {
            Some(Part::Frame) => return Seen::Surrounding(Surrounding::Detail),
            Some(Part::Exception(error)) => Some(error),
            None => None,
        };
        let error = exception.or_else(|| forms::read(text, log_line, &mut self.lines, self.job));
        let ending = surroundings::ending(text);
        // A shell reports a killed child in one word, and only make's next line shows that it was a compiler.
        let words = match ending.and_then(|_| self.line_before()) {
            Some(before) if before.trim() == "Killed" => &format!("Killed: {}", text.trim()),
            _ => text,
        };
        if let Some(known) = explain::recognise(words, &self.job.cell)
            && (error.is_some() || !is_warning(text))
        {
            let weight = match &error {
                Some(error) if error.file.is_none() && probes::may_try_architecture(text) => {
                    Weight::Doubtful
                }
                _ => Weight::Firm,
            };
            return Seen::Error(Error {
                kind: known.kind,
                weight,
                explanation: Some(known.explanation),
                ..error.unwrap_or_else(|| placeless(words.trim().to_owned(), log_line))
            });
        }
        if let Some(stage) = FAILED_STAGE.captures(text) {
            return Seen::FailedStage(placeless(self.with_output(&stage[1]), log_line));
        }
        match (ending, error) {
            (Some(ending), _) => Seen::Surrounding(ending),
            (None, Some(error)) => Seen::Error(error),
            (None, None) => Seen::Text,
        }
    }

    /// Adds what a stage printed last, since the driver's words are the same whatever went wrong.
    fn with_output(&self, failure: &str) -> String {
        use Surrounding::{Command, Detail, Progress};
        let mut output: Vec<String> = (self.lines.earlier())
            .take_while(|line| !matches!(surroundings::other(line), Command | Progress))
            .filter(|line| surroundings::other(line) != Detail)
            .map(|line| line.trim().to_owned())
            .collect();
        output.reverse();
        if output.is_empty() {
            failure.to_owned()
        } else {
            format!("{failure}: {}", output.join(" "))
        }
    }
}

fn placeless(message: String, log_line: u64) -> Error {
    Error {
        kind: ErrorKind::Compiler,
        weight: Weight::Doubtful,
        file: None,
        line: None,
        column: None,
        message,
        explanation: None,
        log_line,
    }
}

fn is_warning(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.contains("warning") && !text.contains("error")
}
