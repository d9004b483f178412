//! What a finished job's reports and log say: its tests, its verdict, and the first error.

pub(crate) mod benchmarks;
mod committed;
mod excuses;
mod explain;
mod files;
mod item_names;
mod junit;
mod log;
mod mishaps;
mod results;
mod share;
#[cfg(test)]
mod tests;
mod text;
mod verdict;

use std::io::{BufRead, Read};
use std::path::PathBuf;
use std::time::SystemTime;

use weft_pipelines::Cell;
use weft_protocol::split::ShareResults;
use weft_protocol::worker::{Outcome, Verdict};
use weft_protocol::{Diagnosis, TestResult};

pub use crate::files::paths::Reach;
use crate::files::patterns::tidy;
pub use benchmarks::read_benchmarks;
pub(crate) use committed::Committed;
pub(crate) use excuses::Excuses;
pub(crate) use files::discard_stale;
use results::Tests;
pub(crate) use share::Dealt;
use text::Scrubber;
use verdict::Reports;

/// Starts the lines of a log that tell where a job's files came from. They differ between runners, so they are no part of
/// how a failure looks.
pub(crate) const NOTE: &str = "weft: note: ";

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
    /// For a job with `split` and `reports`.
    pub share: Option<ShareResults>,
}

/// Turns how the scripts ended into how the attempt ended. Blocks.
pub(crate) fn examine(
    job: &Job,
    committed: &Committed,
    mut excuses: Excuses,
    dealt: Option<&Dealt>,
    mut outcome: Outcome,
) -> Examined {
    if !matches!(
        outcome.verdict,
        Verdict::Passed | Verdict::Failed | Verdict::TimedOut
    ) {
        return Examined {
            outcome,
            tests: Vec::new(),
            share: None,
        };
    }
    let scrubber = Scrubber::new(&job.secrets);
    let is_at_last_script = excuses.is_at_last_script(job);
    let is_excused = outcome.verdict == Verdict::Failed
        && outcome
            .exit_code
            .is_some_and(|code| excuses.excuse_last_script(job, code));
    let failing_exit = outcome
        .exit_code
        .filter(|_| outcome.verdict == Verdict::Failed && !is_excused);
    let Reported {
        mut tests,
        of_commit,
        problem,
    } = read_reports(job, committed, excuses.take_tests(), &scrubber);
    let reviewed = dealt
        .filter(|_| !job.cell.spec.reports.is_empty())
        .map(|dealt| {
            let mishap = failing_exit.and_then(|_| excuses.mishap(job, &tests));
            let ending = share::Ending {
                has_timed_out: outcome.verdict == Verdict::TimedOut,
                os: &job.cell.spec.os,
                failing_exit,
                has_excused_exit: excuses.has_excused_exit(),
                mishap: mishap.as_ref(),
                is_whole: is_at_last_script && problem.is_none(),
            };
            share::review(job, dealt, &tests, &ending, &scrubber)
        });
    let hides_that_none_ran = of_commit.has_any_run() && !tests.has_any_run();
    let problem = problem
        .or_else(|| reviewed.as_ref()?.problem.clone())
        .or_else(|| {
            hides_that_none_ran.then(|| {
                "no test ran: a report that came with the commit does not count".to_owned()
            })
        });
    tests.add_earlier(of_commit, &job.cell.workarounds);
    let mishap = failing_exit
        .filter(|_| tests.has_unexpected_failure(&job.cell.workarounds))
        .and_then(|_| excuses.mishap(job, &tests));
    let refusal = excuses.into_refusal();
    let reports = Reports {
        are_named: !job.cell.spec.reports.is_empty(),
        was_stopped: tests.was_stopped,
        tests: tests.into_results(&job.cell.workarounds),
        problem,
    };
    let scripts = verdict::Scripts {
        is_excused,
        refusal,
        mishap,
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
    // A shard with no items runs nothing and names no reports, although the committed ones were noted.
    if reports.are_named || !job.cell.spec.benchmark_files.is_empty() {
        let warning = committed.warning();
        outcome
            .warnings
            .extend(warning.map(|it| scrubber.line(&it, text::MAX_SENTENCE)));
    }
    let share = reviewed.map(|reviewed| reviewed.add_to(&mut outcome));
    outcome.why = outcome
        .why
        .map(|why| scrubber.line(&why, text::MAX_SENTENCE));
    Examined {
        outcome,
        tests: reports.tests,
        share,
    }
}

/// What a job's reports hold.
#[derive(Default)]
struct Reported {
    /// The job's own.
    tests: Tests,
    /// Those of reports that came with the commit. They are shown and can fail the job, but prove nothing.
    of_commit: Tests,
    /// What is wrong with the reports.
    problem: Option<String>,
}

/// `earlier` holds what scripts before the last reported, which a later one may have written over.
fn read_reports(job: &Job, committed: &Committed, earlier: Tests, scrubber: &Scrubber) -> Reported {
    if job.cell.spec.reports.is_empty() {
        return Reported::default();
    }
    let read = || -> Result<Reported, String> {
        let found = files::find(job, committed)?;
        let (mut tests, mut of_commit, mut empty) = (Tests::default(), Tests::default(), None);
        for report in &found.reports {
            let own = read_report(job, report, scrubber)?;
            if own.is_empty() && must_hold_tests(&job.cell, report) {
                empty.get_or_insert_with(|| format!("the report {} lists no test", report.name));
            }
            let all = match committed.has(report) {
                true => &mut of_commit,
                false => &mut tests,
            };
            gather(all, job, report, own, scrubber)?;
        }
        let problem = found.missing.or(empty.filter(|_| !tests.is_empty()));
        tests.add_earlier(earlier, &job.cell.workarounds);
        Ok(Reported {
            tests,
            of_commit,
            problem,
        })
    };
    // Beside a broken report, the rest would pass for the whole story.
    read().unwrap_or_else(|problem| Reported {
        problem: Some(problem),
        ..Reported::default()
    })
}

/// A report that is named outright stands for a test program that must run. A shard may get none of its tests.
fn must_hold_tests(cell: &Cell, report: &files::Report) -> bool {
    let mut patterns = cell.spec.reports.iter();
    cell.shard.is_none() && patterns.any(|pattern| tidy(pattern) == report.name)
}

fn read_report(job: &Job, report: &files::Report, scrubber: &Scrubber) -> Result<Tests, String> {
    files::read(job, std::slice::from_ref(report), scrubber)
}

/// Adds the tests that were read from `report` to `all`.
fn gather(
    all: &mut Tests,
    job: &Job,
    report: &files::Report,
    tests: Tests,
    scrubber: &Scrubber,
) -> Result<(), String> {
    let name = scrubber.line(&report.name, junit::MAX_SUITE_PATH);
    all.add_report(&name, &crate::files::text(&job.seen_as.join("")), tests)
        .map_err(|error| format!("the report {} {error}", report.name))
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
