//! What a finished job's reports and log say: its tests, its verdict, and the first error.

mod excuses;
mod explain;
mod files;
mod junit;
mod log;
mod results;
#[cfg(test)]
mod tests;
mod text;
mod verdict;

use std::io::{BufRead, Read};
use std::path::PathBuf;
use std::time::SystemTime;

use weft_pipelines::Cell;
use weft_protocol::worker::{Outcome, Verdict};
use weft_protocol::{Diagnosis, TestResult};

pub use crate::files::paths::Reach;
pub(crate) use excuses::Excuses;
pub(crate) use files::discard_stale;
use results::Tests;
use text::Scrubber;
use verdict::Reports;

/// A job whose scripts are to be judged.
#[derive(Clone)]
pub struct Job {
    pub cell: Cell,
    /// A real path.
    pub workspace: PathBuf,
    /// The workspace as the job's output names it.
    pub seen_as: PathBuf,
    pub log: PathBuf,
    /// The values of its secrets.
    pub secrets: Vec<String>,
    pub reach: Reach,
    pub started: SystemTime,
}

pub(crate) struct Examined {
    pub outcome: Outcome,
    pub tests: Vec<TestResult>,
}

/// Turns how the scripts ended into how the attempt ended. Blocks.
pub(crate) fn examine(job: &Job, mut excuses: Excuses, mut outcome: Outcome) -> Examined {
    if !matches!(
        outcome.verdict,
        Verdict::Passed | Verdict::Failed | Verdict::TimedOut
    ) {
        return Examined {
            outcome,
            tests: Vec::new(),
        };
    }
    let scrubber = Scrubber::new(&job.secrets);
    let is_excused = outcome.verdict == Verdict::Failed
        && outcome
            .exit_code
            .is_some_and(|code| excuses.excuse_last_script(job, code));
    let (earlier_tests, refusal) = excuses.finish();
    let reports = read_reports(job, earlier_tests, &scrubber);
    let scripts = verdict::Scripts {
        is_excused,
        refusal,
    };
    verdict::decide(
        &mut outcome,
        &scripts,
        &reports,
        &log::JobLog {
            job,
            scrubber: &scrubber,
        },
    );
    outcome.why = outcome
        .why
        .map(|why| scrubber.line(&why, text::MAX_SENTENCE));
    Examined {
        outcome,
        tests: reports.tests,
    }
}

/// Reads the job's reports. `earlier` holds the tests of excused scripts, whose reports a later one may have replaced.
fn read_reports(job: &Job, earlier: Tests, scrubber: &Scrubber) -> Reports {
    if job.cell.spec.reports.is_empty() {
        return Reports::default();
    }
    let read = files::find(job)
        .and_then(|found| Ok((files::read(job, &found.reports, scrubber)?, found.missing)));
    match read {
        Ok((mut tests, missing)) => {
            tests.add_absent(earlier);
            Reports {
                are_named: true,
                tests: tests.into_results(&job.cell.workarounds),
                problem: missing,
            }
        }
        // Beside a broken report, the rest would pass for the whole story.
        Err(problem) => Reports {
            are_named: true,
            tests: Vec::new(),
            problem: Some(problem),
        },
    }
}

/// Reads one JUnit report. For the fuzzer.
#[doc(hidden)]
pub fn read_junit(report: impl Read) -> Result<Vec<TestResult>, String> {
    let mut tests = Tests::default();
    junit::read(report, &Scrubber::new(&[]), &mut tests).map_err(|error| error.to_string())?;
    Ok(tests.into_results(&[]))
}

/// Finds the first error in a log. For the fuzzer.
#[doc(hidden)]
pub fn read_log(log: impl BufRead, job: &Job) -> Option<Diagnosis> {
    log::first_error(
        log,
        job,
        log::Search::Everything,
        &Scrubber::new(&job.secrets),
    )
}
