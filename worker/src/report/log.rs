//! Reads a failed job's log: its first error, and its last lines.

mod forms;
mod lines;
mod python;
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
    pub(super) fn end(&self) -> String {
        let lines = last_lines(&self.job.log, 0, END_LINES);
        lines
            .iter()
            .map(|line| self.scrubber.line(line, END_LINE_BYTES))
            .join("\n")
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
        Ok(lines.filter(|line| !line.is_empty()).tail(count).collect())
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
    let error = search::find(Lines::new(log), job, search)?;
    let workspace = format!("{}/", job.seen_as.display());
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
