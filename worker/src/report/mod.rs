//! What a finished job's reports and log say: its tests, its verdict, and the first error.

mod explain;
mod files;
mod junit;
mod log;
#[cfg(test)]
mod tests;
mod text;
mod verdict;

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use weft_pipelines::Cell;
use weft_protocol::{
    Diagnosis, TestResult,
    worker::{Outcome, Verdict},
};

pub(crate) use files::discard_stale;
use text::Scrubber;

/// A job whose script has ended.
pub struct Job<'a> {
    pub cell: &'a Cell,
    pub workspace: &'a Path,
    /// The workspace as the job saw it, which differs in a container.
    pub seen_as: &'a Path,
    pub log: &'a Path,
    /// The values of its secrets.
    pub secrets: &'a [String],
}

pub(crate) struct Examined {
    pub outcome: Outcome,
    pub tests: Vec<TestResult>,
}

/// Turns how the script ended into how the attempt ended. Blocks.
pub(crate) fn examine(job: &Job, mut outcome: Outcome) -> Examined {
    if !matches!(
        outcome.verdict,
        Verdict::Passed | Verdict::Failed | Verdict::TimedOut
    ) {
        return Examined {
            outcome,
            tests: Vec::new(),
        };
    }
    let scrubber = Scrubber::new(job.secrets);
    let mut reports = (!job.cell.spec.reports.is_empty()).then(|| read_reports(job, &scrubber));
    if let Some(Ok(tests)) = &mut reports {
        verdict::excuse(tests, &job.cell.workarounds);
    }
    let diagnose = |search| {
        let log = BufReader::new(File::open(job.log).ok()?);
        log::first_error(log, job, search, &scrubber)
    };
    verdict::decide(
        &mut outcome,
        reports.as_ref().map(Result::as_deref),
        diagnose,
    );
    outcome.why = outcome
        .why
        .map(|why| scrubber.line(&why, text::MAX_SENTENCE));
    Examined {
        outcome,
        tests: reports.and_then(Result::ok).unwrap_or_default(),
    }
}

/// All or nothing: beside a broken report, the rest would pass for the whole story.
fn read_reports(job: &Job, scrubber: &Scrubber) -> Result<Vec<TestResult>, String> {
    let mut tests = junit::Tests::default();
    for report in files::find(job.workspace, &job.cell.spec.reports)? {
        let read = File::open(&report.path).map_err(junit::Malformed::from);
        read.and_then(|file| junit::read(file, scrubber, &mut tests))
            .map_err(|error| format!("the report {} {error}", report.name))?;
    }
    Ok(tests.into_vec())
}

/// Reads one JUnit report. For the fuzzer.
#[doc(hidden)]
pub fn read_junit(report: impl Read) -> Result<Vec<TestResult>, String> {
    let mut tests = junit::Tests::default();
    junit::read(report, &Scrubber::new(&[]), &mut tests).map_err(|error| error.to_string())?;
    Ok(tests.into_vec())
}

/// Finds the first error in a log. For the fuzzer.
#[doc(hidden)]
pub fn read_log(log: impl BufRead, job: &Job) -> Option<Diagnosis> {
    log::first_error(
        log,
        job,
        log::Search::Everything,
        &Scrubber::new(job.secrets),
    )
}
