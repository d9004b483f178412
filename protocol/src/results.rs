//! Results per test, and what a failure means.

use std::fmt;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use weft_model::words;
use weft_pipelines::{CellId, Os, Vendor};

use crate::{AttemptId, PullNumber, RunId, Sha};

/// The most tests in one attempt.
pub const MAX_TESTS: usize = 1_000_000;
/// The most tests in one upload.
pub const MAX_TEST_BATCH: usize = 10_000;
/// The most bytes in a test's name.
pub const MAX_TEST_NAME: usize = 1000;
/// The most bytes in a failure's message.
pub const MAX_TEST_MESSAGE: usize = 2000;

words! {
    /// From worst to best.
    TestOutcome {
        Failed,
        /// It failed, and a workaround's `expect_failure` names it.
        ExpectedFailure,
        /// It passed, although a workaround's `expect_failure` names it.
        UnexpectedPass,
        /// It failed, and passed when the test runner tried it again.
        Flaky,
        Passed,
        Skipped,
    }



    ExportFormat { Csv, Json }

    /// What each row of an export stands for.
    ExportRows { Tests, Cells }

    BisectionStatus { Running, Found, Inconclusive }

    WorkaroundStatus {
        /// No cell is known to need it, and at least one has not been tried without it.
        Untried,
        Needed,
        Removable,
    }
}

impl TestOutcome {
    pub fn is_pass(self) -> bool {
        matches!(self, Self::Passed | Self::Flaky | Self::UnexpectedPass)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::ExpectedFailure)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TestResult {
    /// `CLASSNAME.NAME`.
    pub name: String,
    pub outcome: TestOutcome,
    pub duration_ms: Option<u32>,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct TestCounts {
    /// Flaky and unexpected passes too.
    pub passed: u32,
    /// Less the expected failures.
    pub failed: u32,
    pub expected_failures: u32,
    pub skipped: u32,
}

impl FromIterator<TestOutcome> for TestCounts {
    fn from_iter<I: IntoIterator<Item = TestOutcome>>(outcomes: I) -> Self {
        let mut counts = Self::default();
        for outcome in outcomes {
            match outcome {
                TestOutcome::Failed => counts.failed += 1,
                TestOutcome::ExpectedFailure => counts.expected_failures += 1,
                TestOutcome::Skipped => counts.skipped += 1,
                TestOutcome::Passed | TestOutcome::Flaky | TestOutcome::UnexpectedPass => {
                    counts.passed += 1
                }
            }
        }
        counts
    }
}

/// "2 failed, 40 passed, 1 skipped".
impl fmt::Display for TestCounts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = [
            (self.failed, "failed"),
            (self.passed, "passed"),
            (self.expected_failures, "failed as expected"),
            (self.skipped, "skipped"),
        ];
        let parts: Vec<_> = parts
            .iter()
            .filter(|(n, _)| *n > 0)
            .map(|(n, what)| format!("{n} {what}"))
            .collect();
        f.pad(&if parts.is_empty() {
            "no tests".to_owned()
        } else {
            parts.join(", ")
        })
    }
}

/// What a cell's finding rests on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Evidence {
    /// One sentence.
    pub why: String,
    /// The run that it was compared with.
    pub baseline: Option<RunId>,
    /// The first hundred of its failed tests that did not fail in that run.
    pub new_tests: Vec<String>,
    /// How its failure spreads over the matrix.
    pub pattern: Option<Pattern>,
}

/// The simplest selector that separates a job's failed cells from its passed ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Pattern {
    /// `turing`.
    pub selector: String,
    /// "fails only on Turing".
    pub text: String,
}

/// The search for the commit that broke a cell on a branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Bisection {
    pub status: BisectionStatus,
    /// Where it stands, in one sentence.
    pub why: String,
    pub culprit: Option<BreakingCommit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct BreakingCommit {
    pub commit: Sha,
    pub subject: String,
    pub pr: Option<PullNumber>,
}

/// Some of an attempt's tests: those that did not simply pass come first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AttemptTests {
    /// Of all its tests.
    pub counts: TestCounts,
    pub tests: Vec<TestResult>,
    /// The `offset` of the next page.
    pub next: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TestFilter {
    /// Leave out the tests that simply passed or were skipped.
    pub notable: Option<bool>,
    pub offset: Option<u32>,
    /// 200 by default, 10,000 at most.
    #[param(minimum = 1, maximum = 10_000)]
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TestQuery {
    /// A test's whole name; in a search, any part of it.
    pub name: String,
    /// The default branch, unless given.
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TestPage {
    /// The last name of the page before.
    pub after: Option<String>,
}

/// One page of the names that a search found.
#[derive(Clone, Debug, Default)]
pub struct FoundTests {
    pub names: Vec<String>,
    /// How many names come before these.
    pub offset: u32,
    /// How many there are in all.
    pub total: u32,
}

/// One test in a branch's latest runs.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TestHistory {
    pub name: String,
    pub branch: String,
    pub archs: Vec<ArchHistory>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ArchHistory {
    pub vendor: Option<Vendor>,
    /// None for cells without one architecture.
    pub arch: Option<String>,
    /// Its results on another system have an entry of their own.
    #[serde(default)]
    pub os: Os,
    /// Newest first.
    pub results: Vec<PastResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PastResult {
    pub run: RunId,
    pub commit: Sha,
    pub cell: CellId,
    pub attempt: AttemptId,
    /// It ran on GPUs that were declared, not detected.
    pub declared_gpu: bool,
    pub outcome: TestOutcome,
    pub duration_ms: Option<u32>,
    pub message: Option<String>,
    pub at: DateTime<Utc>,
}

/// A test that failed and passed on the same code and architecture, in the last 30 days.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FlakyTest {
    /// None if the cell failed without naming a test.
    pub test: Option<String>,
    pub arch: Option<String>,
    pub times: u32,
    /// Where it last did so.
    pub cell: CellId,
    pub run: RunId,
    /// The branch that this run was on, or into.
    #[serde(default)]
    pub branch: Option<String>,
    /// The pull request of this run.
    #[serde(default)]
    pub pr: Option<PullNumber>,
    pub last_seen: DateTime<Utc>,
}

impl FlakyTest {
    /// A list has no more than this many, the most frequent first.
    pub const MAX_LISTED: usize = 500;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BranchQuery {
    /// The default branch, unless given.
    pub branch: Option<String>,
}

/// A workaround in a branch's pipeline, as of that branch's last run.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WorkaroundReport {
    pub issue: String,
    /// A selector.
    pub cells: String,
    /// When it came into the pipeline.
    pub since: DateTime<Utc>,
    pub until: Option<NaiveDate>,
    pub expired: bool,
    pub status: WorkaroundStatus,
    /// One sentence.
    pub why: String,
    /// The latest run that bears on it.
    pub run: Option<RunId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExportQuery {
    /// CSV by default.
    #[param(inline)]
    pub format: Option<ExportFormat>,
    /// Tests by default.
    #[param(inline)]
    pub rows: Option<ExportRows>,
}
