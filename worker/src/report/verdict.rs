//! An attempt's verdict and its reason, from its scripts' exits, its tests and its log.

use itertools::Itertools;
use weft_model::exit::is_crash;
use weft_pipelines::Workaround;
use weft_pipelines::text::some_of;
use weft_protocol::worker::{Outcome, Verdict};
use weft_protocol::{TestCounts, TestOutcome, TestResult};

use super::excuses::Refusal;
use super::log::{JobLog, Search};
use super::mishaps::Mishap;
use super::text::MAX_SENTENCE;

/// How many of the log's last lines a reason quotes, and in how many bytes at most.
const QUOTED_LINES: usize = 3;
const QUOTED_BYTES: usize = 400;
const STOPPED: &str = "a report has an entry with no name, as pytest writes when a run is stopped, so some tests may not have run";

/// What `expect_failure` made of the scripts' exits.
pub(super) struct Scripts {
    /// The last script failed, and that is excused.
    pub is_excused: bool,
    pub refusal: Option<Refusal>,
    /// What else went wrong in a script that failed, where a test failed unexpectedly.
    pub mishap: Option<Mishap>,
}

/// What the job's reports hold.
pub(super) struct Reports {
    /// The job has the key `reports`.
    pub are_named: bool,
    pub tests: Vec<TestResult>,
    /// A test runner was stopped in the middle of a test.
    pub was_stopped: bool,
    /// Says that a report is missing, empty or broken.
    pub problem: Option<String>,
}

impl Reports {
    /// Why these reports cannot support a pass, even with no failed test.
    fn shortcoming(&self, counts: TestCounts) -> Option<String> {
        match &self.problem {
            Some(problem) => Some(problem.clone()),
            None if !self.are_named => None,
            None if self.tests.is_empty() => Some("no test ran: the reports list none".to_owned()),
            None if counts.skipped as usize == self.tests.len() => {
                Some(format!("no test ran: {counts}"))
            }
            None => None,
        }
    }
}

/// Turns the `outcome` of the scripts into that of the attempt.
pub(super) fn decide(outcome: &mut Outcome, scripts: &Scripts, reports: &Reports, log: &JobLog) {
    let tests = &reports.tests;
    let counts: TestCounts = tests.iter().map(|test| test.outcome).collect();
    let problem = reports.shortcoming(counts);
    let scripts_passed = outcome.verdict == Verdict::Passed || scripts.is_excused;
    if scripts_passed && counts.failed == 0 && problem.is_none() {
        outcome.verdict = Verdict::Passed;
        outcome.why = reports
            .are_named
            .then(|| passed_tests(tests, counts, &log.job.cell.workarounds));
        if reports.was_stopped {
            outcome.warnings.push(STOPPED.to_owned());
        }
        return;
    }

    // Tests of compilers print errors when all is well, and so do scripts that succeed.
    let search = if counts.failed > 0 || scripts_passed {
        Search::RunTime
    } else {
        Search::Everything
    };
    let mishap = match &scripts.refusal {
        Some(Refusal::Mishap(mishap)) => Some(mishap),
        _ => scripts.mishap.as_ref(),
    };
    outcome.diagnosis = match mishap {
        Some(Mishap::Error(error)) if counts.failed == 0 => Some(error.clone()),
        _ => log.first_error(search),
    };
    let has_timed_out = outcome.verdict == Verdict::TimedOut;
    let is_outside_tests =
        counts.failed == 0 || has_timed_out || outcome.exit_code.is_some_and(is_crash);
    let besides = besides_tests(mishap, reports).filter(|_| !is_outside_tests);
    outcome.log_end = match &besides {
        // The rest of the log changes with every test that is added, so two such failures are compared by this alone.
        Some(besides) => Some(log.scrubber.line(besides, MAX_SENTENCE)),
        None => (is_outside_tests && outcome.diagnosis.is_none()).then(|| log.end()),
    };
    if has_timed_out {
        return;
    }
    outcome.verdict = Verdict::Failed;
    let exit = if scripts_passed {
        None
    } else {
        outcome.why.take()
    };
    let refusal = if counts.expected_failures > 0 {
        scripts.refusal.as_ref()
    } else {
        None
    };
    outcome.why = match (exit, &outcome.diagnosis) {
        (Some(exit), _) if counts.failed > 0 && is_outside_tests => {
            Some(format!("{}, and {exit}", failed_tests(tests, counts)))
        }
        _ if let Some(besides) = besides => {
            Some(format!("{}, and {besides}", failed_tests(tests, counts)))
        }
        _ if counts.failed > 0 => Some(failed_tests(tests, counts)),
        (None, _) => problem,
        (Some(exit), _)
            if let Some(refusal) = refusal
                && !matches!(refusal, Refusal::Reports) =>
        {
            Some(format!(
                "{exit}, which `expect_failure` does not excuse{refusal}"
            ))
        }
        (Some(_), Some(diagnosis)) => Some(diagnosis.to_string()),
        (Some(exit), None) => {
            let problem = problem
                .map(|problem| format!(", and {problem}"))
                .unwrap_or_default();
            // With no exit code, no script has run to its end, and the reason is not in the log.
            let log_end = outcome
                .exit_code
                .and(outcome.log_end.as_deref())
                .unwrap_or_default();
            Some(format!(
                "{}{problem}{}",
                exit.trim_end_matches('.'),
                quote(log_end)
            ))
        }
    };
}

/// What went wrong that no failed test accounts for. A runner that stops at a failed test is only obeying its options.
fn besides_tests(mishap: Option<&Mishap>, reports: &Reports) -> Option<String> {
    let mishap = mishap.filter(|mishap| !matches!(mishap, Mishap::StoppedEarly(_)));
    let mishap = mishap.map(Mishap::to_string);
    let words = mishap.iter().chain(&reports.problem).join(", and ");
    (!words.is_empty()).then_some(words)
}

/// The last few lines of `log_end`, as a further clause.
fn quote(log_end: &str) -> String {
    let mut lines: Vec<&str> = log_end.lines().map(str::trim).tail(QUOTED_LINES).collect();
    while lines.len() > 1 && lines.iter().map(|line| line.len()).sum::<usize>() > QUOTED_BYTES {
        lines.remove(0);
    }
    if lines.is_empty() {
        String::new()
    } else {
        format!("; the log ends: {}", lines.join(" | "))
    }
}

fn passed_tests(tests: &[TestResult], counts: TestCounts, workarounds: &[Workaround]) -> String {
    let is_quarantined = |name: &&String| {
        let mut quarantines = workarounds
            .iter()
            .filter(|it| it.issue == Workaround::QUARANTINE);
        quarantines.any(|it| it.expects_failure_of(name))
    };
    let unexpected = tests
        .iter()
        .filter(|test| test.outcome == TestOutcome::UnexpectedPass)
        .map(|test| &test.name);
    let (quarantined, expected_to_fail): (Vec<_>, Vec<_>) = unexpected.partition(is_quarantined);
    let remarks = [
        (
            expected_to_fail,
            "passed unexpectedly, so its `expect_failure` may be removable",
        ),
        (quarantined, "passed in quarantine"),
    ];
    let remarks = remarks.iter().filter(|(names, _)| !names.is_empty());
    let remarks = remarks.map(|(names, remark)| format!("{} {remark}", some_of(names)));
    [counts.to_string()].into_iter().chain(remarks).join("; ")
}

fn failed_tests(tests: &[TestResult], counts: TestCounts) -> String {
    let names = some_of(
        tests
            .iter()
            .filter(|test| test.outcome == TestOutcome::Failed)
            .map(|test| &test.name),
    );
    if counts.failed == 1 {
        format!("{names} failed")
    } else {
        format!("{} tests failed: {names}", counts.failed)
    }
}
