//! Reads a failed job's log: its first error, and its last lines.

mod candidate;
mod forms;
mod lines;
mod probes;
mod python;
mod reader;
mod search;
mod source;
mod surroundings;

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use itertools::Itertools;
use weft_protocol::Diagnosis;

use super::Job;
use super::text::{MAX_SENTENCE, Scrubber};
use lines::Lines;

/// How many lines make up the end of a log, and how many bytes of each are kept.
const END_LINES: usize = 8;
const END_LINE_BYTES: usize = 400;
/// How many bytes of each clue are kept. With the last lines they stay below the 4000 that the server stores.
const CLUE_BYTES: usize = 750 / search::MAX_CLUES;
/// How far back the last lines are looked for.
const END_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    Everything,
    /// Only mismatches, kernel faults and failed collectives.
    RunTime,
}

/// The log of a job that has ended.
pub(super) struct JobLog<'a> {
    pub job: &'a Job,
    pub scrubber: &'a Scrubber,
}

impl JobLog<'_> {
    pub(super) fn first_error(&self, search: Search) -> Option<Diagnosis> {
        let log = BufReader::new(File::open(&self.job.log).ok()?);
        first_error(log, self.job, search, self.scrubber)
    }

    /// Its last lines, which are none if the job printed nothing.
    ///
    /// Any earlier line that may be the cause stands before them. Without it, two failures that are followed by the
    /// same cleanup would look the same.
    pub(super) fn end(&self) -> String {
        let lines = last_lines(&self.job.log, 0, END_LINES);
        let mut clues = if lines.len() == END_LINES {
            self.clues()
        } else {
            Vec::new()
        };
        clues.retain(|clue| !lines.iter().any(|line| line.contains(clue)));
        let gap = (!clues.is_empty()).then(|| "…".to_owned());
        let clues = clues
            .iter()
            .map(|clue| self.scrubber.line(clue, CLUE_BYTES));
        let lines = lines
            .iter()
            .map(|line| self.scrubber.line(line, END_LINE_BYTES));
        clues.dedup().chain(gap).chain(lines).join("\n")
    }

    fn clues(&self) -> Vec<String> {
        File::open(&self.job.log)
            .map(|log| search::find(BufReader::new(log), self.job, Search::Everything).clues())
            .unwrap_or_default()
    }
}

/// The last `count` lines that are not blank, of those from the byte `start` on, as a terminal would show them.
pub(super) fn last_lines(log: &Path, start: u64, count: usize) -> Vec<String> {
    let read = || -> std::io::Result<Vec<String>> {
        let mut file = File::open(log)?;
        file.seek(SeekFrom::Start(
            start.max(file.metadata()?.len().saturating_sub(END_BYTES)),
        ))?;
        let lines = Lines::new(BufReader::new(file)).map(|line| line.shown());
        let is_own = |line: &String| !line.is_empty() && !line.starts_with(super::NOTE);
        Ok(lines.filter(is_own).tail(count).collect())
    };
    read().unwrap_or_default()
}

/// The first error that the job did not get over.
pub(super) fn first_error(
    log: impl BufRead,
    job: &Job,
    search: Search,
    scrubber: &Scrubber,
) -> Option<Diagnosis> {
    let error = search::find(log, job, search).error?;
    let workspace = crate::files::text(&job.seen_as.join(""));
    let fit = |text: &str| scrubber.line(text, MAX_SENTENCE);
    Some(Diagnosis {
        cause: error.kind.cause(),
        kind: Some(error.kind),
        file: error.file.as_deref().map(fit),
        line: error.line,
        column: error.column,
        message: fit(&error.message.replace(&workspace, "")),
        explanation: error.explanation.as_deref().map(fit),
        log_line: error.log_line,
    })
}
