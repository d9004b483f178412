//! Decides, script by script, whether failed tests account for a failing exit, and so whether `expect_failure` can.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;

use weft_model::exit::is_crash_on;
use weft_pipelines::Cell;

use super::mishaps::{Mishap, Output};
use super::results::Tests;
use super::text::Scrubber;
use super::{Committed, Job, files, gather, read_report};
use crate::files::Stamp;

/// Why a failing exit is not excused.
pub(super) enum Refusal {
    NotOrdinary,
    Mishap(Mishap),
    /// A report has the entry that pytest writes for the test that it was stopped in.
    Stopped,
    NoOwnFailure,
    /// Its reports only repeat earlier ones.
    NothingNew,
    /// A report is broken, or another test failed. The verdict says so by itself.
    Reports,
}

/// Completes "which `expect_failure` does not excuse".
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotOrdinary => f.write_str(", since that is a crash or a missing program"),
            Self::Mishap(mishap) => write!(f, ", since {mishap}"),
            Self::Stopped => f.write_str(", since its report shows that the run was stopped"),
            Self::NoOwnFailure => f.write_str(", since that script reported no failed test"),
            Self::NothingNew => f.write_str(", since that script only repeated an earlier report"),
            Self::Reports => Ok(()),
        }
    }
}

/// What has become of a job's scripts so far.
#[derive(Default)]
pub(crate) struct Excuses {
    /// The reports as they were when the present script began. Only those that differ afterwards are its own.
    reports: HashMap<PathBuf, Stamp>,
    /// Of every content that a report has had by then.
    digests: HashSet<u64>,
    /// Where the present script's output begins in the log.
    log_start: u64,
    /// How many scripts have passed or been excused.
    scripts_done: usize,
    has_excused_exit: bool,
    /// The tests of the scripts that were excused, and the failed ones of those that passed.
    tests: Tests,
    refusal: Option<Refusal>,
}

/// What the reports hold that one script wrote.
#[derive(Default)]
struct Written {
    tests: Tests,
    is_broken: bool,
    /// A failed test is in a report whose content is new.
    has_fresh_failure: bool,
}

impl Excuses {
    /// Whether this cell's scripts are judged one by one: an exit could be excused, or a retry of its `split` must know
    /// which script failed.
    pub(crate) fn apply_to(cell: &Cell) -> bool {
        let mut workarounds = cell.workarounds.iter();
        let may_excuse = workarounds.any(|rule| !rule.expect_failure.is_empty());
        let has_steps_to_retry = cell.spec.split.is_some() && cell.spec.run.len() > 1;
        !cell.spec.reports.is_empty() && (may_excuse || has_steps_to_retry)
    }

    /// Looks at the workspace before the first script. Blocks.
    pub(crate) fn before_scripts(job: &Job) -> Self {
        let mut excuses = Self::default();
        excuses.read_new_reports(job);
        excuses
    }

    /// Takes in a script's exit, and says whether the job goes on. Blocks.
    pub(crate) fn script_ended(&mut self, job: &Job, exit_code: i32) -> bool {
        let written = self.read_new_reports(job);
        let mut tests = if exit_code == 0 {
            written.tests.without_clean_results()
        } else {
            self.refusal = self.refuse(job, exit_code, &written);
            if self.refusal.is_some() {
                return false;
            }
            self.has_excused_exit = true;
            written.tests
        };
        tests.add_earlier(self.take_tests(), &job.cell.workarounds);
        self.tests = tests;
        self.log_start = job.log.metadata().map_or(0, |log| log.len());
        self.scripts_done += 1;
        true
    }

    /// Whether the job's failing exit was that of its last script, and is excused.
    pub(super) fn excuse_last_script(&mut self, job: &Job, exit_code: i32) -> bool {
        Self::apply_to(&job.cell)
            && self.is_at_last_script(job)
            && self.script_ended(job, exit_code)
    }

    /// Whether every script but the last has passed or been excused.
    pub(super) fn is_at_last_script(&self, job: &Job) -> bool {
        self.scripts_done + 1 == job.cell.spec.run.len()
    }

    /// Whether any script has failed and been excused.
    pub(super) fn has_excused_exit(&self) -> bool {
        self.has_excused_exit
    }

    /// What the scripts that passed or were excused have reported.
    pub(super) fn take_tests(&mut self) -> Tests {
        std::mem::take(&mut self.tests)
    }

    /// Why a script was not excused.
    pub(super) fn into_refusal(self) -> Option<Refusal> {
        self.refusal
    }

    /// What the present script's output shows that the failed ones of `tests` do not account for. Blocks.
    pub(super) fn mishap(&self, job: &Job, tests: &Tests) -> Option<Mishap> {
        let mut output = Output::new(tests);
        output.read(job, self.log_start).ok()?;
        output.into_mishap(job)
    }

    /// Reads the reports that have been written since the last look.
    fn read_new_reports(&mut self, job: &Job) -> Written {
        let mut written = Written::default();
        // The first look has noted those that came with the commit, so they are never new.
        let Ok(found) = files::find(job, &Committed::default()) else {
            written.is_broken = true;
            return written;
        };
        let scrubber = Scrubber::new(&job.secrets);
        for report in &found.reports {
            if self.reports.insert(report.path.clone(), report.stamp) == Some(report.stamp) {
                continue;
            }
            let gathered = read_report(job, report, &scrubber).and_then(|tests| {
                let is_fresh = self.digests.insert(tests.digest);
                written.has_fresh_failure |= is_fresh && tests.failed().next().is_some();
                gather(&mut written.tests, job, report, tests, &scrubber)
            });
            written.is_broken |= gathered.is_err();
        }
        written
    }

    /// Why the script's own tests do not account for its exit.
    fn refuse(&self, job: &Job, exit_code: i32, written: &Written) -> Option<Refusal> {
        let tests = &written.tests;
        if exit_code == 0 || is_crash_on(&job.cell.spec.os, exit_code) {
            Some(Refusal::NotOrdinary)
        } else if written.is_broken || tests.has_unexpected_failure(&job.cell.workarounds) {
            Some(Refusal::Reports)
        } else if tests.failed().next().is_none() {
            Some(Refusal::NoOwnFailure)
        } else if !written.has_fresh_failure {
            Some(Refusal::NothingNew)
        } else if tests.was_stopped {
            Some(Refusal::Stopped)
        } else {
            self.mishap(job, tests).map(Refusal::Mishap)
        }
    }
}
