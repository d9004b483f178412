//! An attempt's verdict, from its exit code, its tests and its workarounds.

use weft_pipelines::{Workaround, text::some_of};
use weft_protocol::{
    Diagnosis, TestCounts, TestOutcome, TestResult,
    worker::{Outcome, Verdict},
};

use super::log::Search;

/// Marks the tests that an `expect_failure` names.
pub(super) fn excuse(tests: &mut [TestResult], workarounds: &[Workaround]) {
    for test in tests.iter_mut().filter(|test| {
        workarounds
            .iter()
            .any(|it| it.expects_failure_of(&test.name))
    }) {
        test.outcome = match test.outcome {
            TestOutcome::Failed => TestOutcome::ExpectedFailure,
            TestOutcome::Passed => TestOutcome::UnexpectedPass,
            other => other,
        };
    }
}

/// `reports` is none for a job that names none, and otherwise holds its tests or why there are none.
pub(super) fn decide(
    outcome: &mut Outcome,
    reports: Option<Result<&[TestResult], &String>>,
    diagnose: impl FnOnce(Search) -> Option<Diagnosis>,
) {
    let tests = reports.and_then(Result::ok).unwrap_or_default();
    let counts: TestCounts = tests.iter().map(|test| test.outcome).collect();
    let problem = match reports {
        Some(Err(problem)) => Some(problem.clone()),
        Some(Ok([])) => Some("no test ran: the reports list none".to_owned()),
        Some(Ok(_)) if counts.skipped as usize == tests.len() => {
            Some(format!("no test ran: {counts}"))
        }
        _ => None,
    };
    let script_passed = outcome.verdict == Verdict::Passed;
    let excused = outcome.verdict == Verdict::Failed && counts.expected_failures > 0;
    if (script_passed || excused) && counts.failed == 0 && problem.is_none() {
        outcome.verdict = Verdict::Passed;
        outcome.why = reports
            .map(|_| passed_tests(tests, counts))
            .or(outcome.why.take());
        return;
    }

    // Tests of compilers print errors when all is well, and so do scripts that succeed.
    let search = if counts.failed > 0 || script_passed {
        Search::RunTime
    } else {
        Search::Everything
    };
    outcome.diagnosis = diagnose(search);
    if outcome.verdict == Verdict::TimedOut {
        return;
    }
    outcome.verdict = Verdict::Failed;
    let ended = outcome.why.take().filter(|_| !script_passed);
    outcome.why = match (&outcome.diagnosis, problem, ended) {
        _ if counts.failed > 0 => Some(failed_tests(tests, counts)),
        (Some(diagnosis), ..) if !script_passed => Some(diagnosis.to_string()),
        (_, Some(problem), Some(ended)) => {
            Some(format!("{}, and {problem}", ended.trim_end_matches('.')))
        }
        (_, problem, ended) => problem.or(ended),
    };
}

fn passed_tests(tests: &[TestResult], counts: TestCounts) -> String {
    let unexpected = tests
        .iter()
        .filter(|test| test.outcome == TestOutcome::UnexpectedPass)
        .map(|test| &test.name);
    match some_of(unexpected) {
        names if names.is_empty() => counts.to_string(),
        names => format!(
            "{counts}; {names} passed unexpectedly, so its `expect_failure` may be removable"
        ),
    }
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
