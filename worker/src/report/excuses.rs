//! Decides, script by script, whether `expect_failure` accounts for a failing exit.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use weft_model::exit::is_ordinary_failure;
use weft_pipelines::Cell;

use super::results::Tests;
use super::text::Scrubber;
use super::{Job, files, log};
use crate::files::Stamp;

/// How many of a script's last lines can show that it was cut short.
const LAST_LINES: usize = 4;

/// A shell or make says that a program crashed, or pytest or nextest that it stopped before its last test.
static CUT_SHORT: LazyLock<Regex> = LazyLock::new(|| {
    let signal = "(?:Segmentation fault|Aborted|Killed|Bus error|Illegal instruction|Floating point exception)";
    let patterns = [
        format!(r"line \d+: +\d+ {signal}"),
        format!(r"^{signal}(?: \(core dumped\))?$"),
        format!(r"make(?:\[\d+\])?: \*\*\* .*(?:{signal}|Error 1(?:2[4-9]|[3-5]\d))"),
        r"^!{3,} .+ !{3,}$|^INTERNALERROR>|tests? (?:was|were) not run due to".to_owned(),
    ];
    Regex::new(&patterns.join("|")).expect("a valid pattern")
});

/// Why a failing exit is not excused.
pub(super) enum Refusal {
    NotOrdinary,
    /// This line of the log shows that not all of the script's tests ran.
    CutShort(String),
    NoOwnFailure,
    /// A report is broken, or another test failed. The verdict says so by itself.
    Reports,
}

/// Completes "which `expect_failure` does not excuse".
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotOrdinary => f.write_str(", since that is a crash or a missing program"),
            Self::CutShort(line) => write!(f, ", since it was cut short: {line}"),
            Self::NoOwnFailure => f.write_str(", since that script reported no failed test"),
            Self::Reports => Ok(()),
        }
    }
}

/// What has become of a job's scripts so far.
#[derive(Default)]
pub(crate) struct Excuses {
    /// The reports as they were when the present script began. Only those that differ afterwards are its own.
    reports: HashMap<PathBuf, Stamp>,
    /// Where the present script's output begins in the log.
    log_start: u64,
    /// How many scripts have passed or been excused.
    scripts_done: usize,
    excused_tests: Tests,
    refusal: Option<Refusal>,
}

impl Excuses {
    /// Whether any exit of this cell could be excused.
    pub(crate) fn apply_to(cell: &Cell) -> bool {
        !cell.spec.reports.is_empty()
            && cell
                .workarounds
                .iter()
                .any(|rule| !rule.expect_failure.is_empty())
    }

    /// Looks at the workspace before the first script. Blocks.
    pub(crate) fn before_scripts(job: &Job) -> Self {
        let mut excuses = Self::default();
        excuses.new_reports(job).ok();
        excuses
    }

    /// Takes in a script's exit, and says whether the job goes on. Blocks.
    pub(crate) fn script_ended(&mut self, job: &Job, exit_code: i32) -> bool {
        let own_reports = self.new_reports(job);
        if exit_code != 0 {
            match self.excuse(job, exit_code, own_reports) {
                Ok(tests) => self.excused_tests.add_absent(tests),
                Err(refusal) => {
                    self.refusal = Some(refusal);
                    return false;
                }
            }
        }
        self.log_start = job.log.metadata().map_or(0, |log| log.len());
        self.scripts_done += 1;
        true
    }

    /// Whether the job's failing exit was that of its last script, and is excused.
    pub(super) fn excuse_last_script(&mut self, job: &Job, exit_code: i32) -> bool {
        let is_last = self.scripts_done + 1 == job.cell.spec.run.len();
        Self::apply_to(&job.cell) && is_last && self.script_ended(job, exit_code)
    }

    /// The tests of the scripts that were excused, and why one was not.
    pub(super) fn finish(self) -> (Tests, Option<Refusal>) {
        (self.excused_tests, self.refusal)
    }

    /// The reports that have been written since the last look.
    fn new_reports(&mut self, job: &Job) -> Result<Vec<files::Report>, String> {
        let mut reports = files::find(job)?.reports;
        reports.retain(|report| {
            self.reports.insert(report.path.clone(), report.stamp) != Some(report.stamp)
        });
        Ok(reports)
    }

    /// The script's own tests, if they account for its exit.
    fn excuse(
        &self,
        job: &Job,
        exit_code: i32,
        reports: Result<Vec<files::Report>, String>,
    ) -> Result<Tests, Refusal> {
        if !is_ordinary_failure(exit_code) {
            return Err(Refusal::NotOrdinary);
        }
        let scrubber = Scrubber::new(&job.secrets);
        let tests = reports
            .and_then(|reports| files::read(job, &reports, &scrubber))
            .map_err(|_| Refusal::Reports)?;
        let are_expected: Vec<bool> = tests.failures(&job.cell.workarounds).collect();
        if are_expected.contains(&false) {
            return Err(Refusal::Reports);
        }
        if are_expected.is_empty() {
            return Err(Refusal::NoOwnFailure);
        }
        let last_lines = log::last_lines(&job.log, self.log_start, LAST_LINES);
        match last_lines.into_iter().find(|line| CUT_SHORT.is_match(line)) {
            Some(line) => Err(Refusal::CutShort(line)),
            None => Ok(tests),
        }
    }
}
