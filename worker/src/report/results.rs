//! Gathers the tests of a job's reports, and gives each one name.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use itertools::Itertools;
use weft_pipelines::Workaround;
use weft_protocol::{MAX_TEST_NAME, MAX_TESTS, TestOutcome, TestResult};

use super::junit::Malformed;
use super::text::clip;

/// Later failures keep their names and lose their messages.
const MAX_MESSAGES: usize = 5000;
/// Stands between the names of nested suites, and between a suite and its test.
pub(super) const WITHIN: &str = " > ";

/// One result for each name in each suite. Where a test comes twice, the worse result stays.
#[derive(Default)]
pub(super) struct Tests {
    /// By name, and then by the names of the suites around it.
    by_name: BTreeMap<(String, Arc<str>), TestResult>,
    messages: usize,
}

impl Tests {
    pub(super) fn add(&mut self, suite: Arc<str>, mut test: TestResult) -> Result<(), Malformed> {
        self.messages += usize::from(test.message.is_some());
        if self.messages > MAX_MESSAGES {
            test.message = None;
        }
        match self.by_name.entry((std::mem::take(&mut test.name), suite)) {
            Entry::Vacant(slot) => _ = slot.insert(test),
            // Outcomes are declared worst first.
            Entry::Occupied(mut slot) if test.outcome < slot.get().outcome => _ = slot.insert(test),
            Entry::Occupied(_) => {}
        }
        if self.by_name.len() > MAX_TESTS {
            Err(Malformed::TooMany)
        } else {
            Ok(())
        }
    }

    /// Adds those of `others` that have no result here, as far as there is room.
    pub(super) fn add_absent(&mut self, others: Self) {
        let room = MAX_TESTS.saturating_sub(self.by_name.len());
        for (key, test) in others.by_name.into_iter().take(room) {
            self.by_name.entry(key).or_insert(test);
        }
    }

    /// For each failed test, whether an `expect_failure` names it.
    pub(super) fn failures(&self, workarounds: &[Workaround]) -> impl Iterator<Item = bool> {
        let failed = self
            .by_name
            .iter()
            .filter(|(_, test)| test.outcome == TestOutcome::Failed);
        failed.map(|((name, suite), _)| is_expected(workarounds, name, suite))
    }

    /// The tests in order of name, marked where an `expect_failure` names them. A name that several suites share gets
    /// its suite before it, and any other stays as it is.
    pub(super) fn into_results(self, workarounds: &[Workaround]) -> Vec<TestResult> {
        let mut results = Vec::with_capacity(self.by_name.len());
        let mut tests = self.by_name.into_iter().peekable();
        while let Some(((name, suite), first)) = tests.next() {
            let mut namesakes = vec![(suite, first)];
            while let Some(((_, suite), test)) = tests.next_if(|((other, _), _)| *other == name) {
                namesakes.push((suite, test));
            }
            let is_shared = namesakes.len() > 1;
            let is_innermost_enough = namesakes
                .iter()
                .map(|(suite, _)| innermost(suite))
                .all_unique();
            for (suite, test) in namesakes {
                let outcome = match (test.outcome, is_expected(workarounds, &name, &suite)) {
                    (TestOutcome::Failed, true) => TestOutcome::ExpectedFailure,
                    (TestOutcome::Passed, true) => TestOutcome::UnexpectedPass,
                    (outcome, _) => outcome,
                };
                let suite = if is_innermost_enough {
                    innermost(&suite)
                } else {
                    &suite
                };
                let name = if is_shared {
                    within(suite, &name)
                } else {
                    name.clone()
                };
                results.push(TestResult {
                    name,
                    outcome,
                    ..test
                });
            }
        }
        // A name that was cut short can equal another, and then the worse result stays.
        results.sort_unstable_by(|one, other| {
            (&one.name, one.outcome).cmp(&(&other.name, other.outcome))
        });
        results.dedup_by(|later, earlier| later.name == earlier.name);
        results
    }
}

fn innermost(suites: &str) -> &str {
    suites.rsplit(WITHIN).next().unwrap_or(suites)
}

fn within(suite: &str, name: &str) -> String {
    if suite.is_empty() {
        name.to_owned()
    } else {
        clip(format!("{suite}{WITHIN}{name}"), MAX_TEST_NAME)
    }
}

/// Whether an `expect_failure` names the test, with its suite or without.
///
/// Only a glob that holds a `>` is tried on the suite, or `*asm*` would excuse every test of a suite called `asm`.
fn is_expected(workarounds: &[Workaround], name: &str, suite: &str) -> bool {
    workarounds.iter().any(|workaround| {
        let mut with_suite = workaround
            .expect_failure
            .iter()
            .filter(|glob| glob.contains(WITHIN));
        let names_it = |glob: &String| {
            [innermost(suite), suite]
                .iter()
                .any(|suite| weft_pipelines::glob::wildcard(glob, &within(suite, name)))
        };
        workaround.expects_failure_of(name) || with_suite.any(names_it)
    })
}
