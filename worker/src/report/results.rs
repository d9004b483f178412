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

/// Where a test was reported, which tells it from others of its name.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    /// The names of the suites around it.
    pub suite: Arc<str>,
    /// Its `package` and `file`.
    pub source: Arc<str>,
    pub report: Arc<str>,
}

impl Place {
    /// The ways to name it, from the shortest to the fullest.
    fn labels(&self) -> [String; 4] {
        let join = |parts: &[&str]| parts.iter().filter(|part| !part.is_empty()).join(WITHIN);
        [
            innermost(&self.suite).to_owned(),
            self.suite.to_string(),
            join(&[&self.source, &self.suite]),
            join(&[&self.report, &self.source, &self.suite]),
        ]
    }
}

/// One result for each name in each place. Where a test comes twice, the worse result stays.
#[derive(Default)]
pub(super) struct Tests {
    by_name: BTreeMap<(String, Place), TestResult>,
    messages: usize,
    /// A report has an entry with no name, which pytest writes for the test that a run was stopped in.
    pub was_stopped: bool,
    /// Of the content of the one report that these were read from.
    pub digest: u64,
}

impl Tests {
    pub(super) fn add(&mut self, place: Place, mut test: TestResult) -> Result<(), Malformed> {
        self.messages += usize::from(test.message.is_some());
        if self.messages > MAX_MESSAGES {
            test.message = None;
        }
        match self.by_name.entry((std::mem::take(&mut test.name), place)) {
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

    /// Adds the tests of the report called `name`. Their sources lose the `workspace`, which differs between jobs.
    pub(super) fn add_report(
        &mut self,
        name: &str,
        workspace: &str,
        tests: Self,
    ) -> Result<(), Malformed> {
        let report: Arc<str> = name.into();
        self.was_stopped |= tests.was_stopped;
        for ((name, mut place), test) in tests.by_name {
            place.report = Arc::clone(&report);
            if place.source.contains(workspace) {
                place.source = place.source.replace(workspace, "").into();
            }
            self.add(place, TestResult { name, ..test })?;
        }
        Ok(())
    }

    /// Adds what earlier scripts reported, so that no failure is lost by writing over its report.
    ///
    /// A test that failed there and passed here is flaky, unless an `expect_failure` names it.
    pub(super) fn add_earlier(&mut self, earlier: Self, workarounds: &[Workaround]) {
        self.was_stopped |= earlier.was_stopped;
        let mut absent = Vec::new();
        for (key, old) in earlier.by_name {
            match self.by_name.get_mut(&key) {
                Some(new) if old.outcome < new.outcome => {
                    let is_flake =
                        new.outcome.is_pass() && !is_expected(workarounds, &key.0, &key.1);
                    *new = old;
                    if is_flake {
                        new.outcome = TestOutcome::Flaky;
                    }
                }
                Some(_) => {}
                None => absent.push((key, old)),
            }
        }
        absent.retain(|(key, test)| !self.has_in_any_report(key, test.outcome));
        self.by_name.extend(absent);
        // Beyond the limit, an unexpected failure is the last to go.
        self.drop_excess(|_, test| test.outcome != TestOutcome::Failed);
        self.drop_excess(|(name, place), _| is_expected(workarounds, name, place));
        self.drop_excess(|_, _| true);
    }

    /// Whether this result is here under another report's name, as it is once a script has moved its report.
    fn has_in_any_report(&self, (name, place): &(String, Place), outcome: TestOutcome) -> bool {
        let first = Place {
            report: Arc::default(),
            ..place.clone()
        };
        self.by_name
            .range((name.clone(), first)..)
            .take_while(|((other, at), _)| {
                (other, &at.suite, &at.source) == (name, &place.suite, &place.source)
            })
            .any(|(_, test)| test.outcome == outcome)
    }

    /// Drops tests that can be spared, while there are too many.
    fn drop_excess(&mut self, can_spare: impl Fn(&(String, Place), &TestResult) -> bool) {
        let mut excess = self.by_name.len().saturating_sub(MAX_TESTS);
        self.by_name.retain(|key, test| {
            let goes = excess > 0 && can_spare(key, test);
            excess -= usize::from(goes);
            !goes
        });
    }

    /// Only those that failed or were flaky.
    pub(super) fn without_clean_results(mut self) -> Self {
        self.by_name
            .retain(|_, test| test.outcome < TestOutcome::Passed);
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// Whether any test was not skipped.
    pub(super) fn has_any_run(&self) -> bool {
        let mut tests = self.by_name.values();
        tests.any(|test| test.outcome != TestOutcome::Skipped)
    }

    /// Each test with its name, before any is marked as expected.
    pub(super) fn entries(&self) -> impl Iterator<Item = (&str, &Place, &TestResult)> {
        let tests = self.by_name.iter();
        tests.map(|((name, place), test)| (name.as_str(), place, test))
    }

    /// The name and the message of each failed test.
    pub(super) fn failed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.failed_entries()
            .map(|((name, _), test)| (name.as_str(), test.message.as_deref().unwrap_or_default()))
    }

    /// Whether a test failed that no `expect_failure` names.
    pub(super) fn has_unexpected_failure(&self, workarounds: &[Workaround]) -> bool {
        self.failed_entries()
            .any(|((name, place), _)| !is_expected(workarounds, name, place))
    }

    fn failed_entries(&self) -> impl Iterator<Item = (&(String, Place), &TestResult)> {
        let tests = self.by_name.iter();
        tests.filter(|(_, test)| test.outcome == TestOutcome::Failed)
    }

    /// The tests in order of name, marked where an `expect_failure` names them. A name that several places share gets
    /// before it the shortest label that tells them apart, and any other stays as it is.
    pub(super) fn into_results(self, workarounds: &[Workaround]) -> Vec<TestResult> {
        let mut results = Vec::with_capacity(self.by_name.len());
        let mut tests = self.by_name.into_iter().peekable();
        while let Some(((name, place), first)) = tests.next() {
            let mut namesakes = vec![(place, first)];
            while let Some(((_, place), test)) = tests.next_if(|((other, _), _)| *other == name) {
                namesakes.push((place, test));
            }
            let labels = telling_labels(&namesakes);
            for ((place, test), label) in namesakes.into_iter().zip(labels) {
                let outcome = match (test.outcome, is_expected(workarounds, &name, &place)) {
                    (TestOutcome::Failed, true) => TestOutcome::ExpectedFailure,
                    (TestOutcome::Passed, true) => TestOutcome::UnexpectedPass,
                    (outcome, _) => outcome,
                };
                results.push(TestResult {
                    name: within(&label, &name),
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

/// A label for each of the tests of one name, which is empty for one that is alone.
fn telling_labels(namesakes: &[(Place, TestResult)]) -> Vec<String> {
    if namesakes.len() == 1 {
        return vec![String::new()];
    }
    let choices: Vec<_> = namesakes.iter().map(|(place, _)| place.labels()).collect();
    let is_telling = |level: &usize| choices.iter().map(|labels| &labels[*level]).all_unique();
    let fullest = choices.first().map_or(0, |labels| labels.len() - 1);
    let level = (0..fullest).find(is_telling).unwrap_or(fullest);
    choices.iter().map(|labels| labels[level].clone()).collect()
}

pub(super) fn innermost(suites: &str) -> &str {
    suites.rsplit(WITHIN).next().unwrap_or(suites)
}

fn within(label: &str, name: &str) -> String {
    if label.is_empty() {
        name.to_owned()
    } else {
        clip(format!("{label}{WITHIN}{name}"), MAX_TEST_NAME)
    }
}

/// Whether an `expect_failure` names the test, with its suite or without.
///
/// Only a glob that holds a `>` is tried on the suite, or `*asm*` would excuse every test of a suite called `asm`.
pub(super) fn is_expected(workarounds: &[Workaround], name: &str, place: &Place) -> bool {
    workarounds.iter().any(|workaround| {
        let mut with_suite = workaround
            .expect_failure
            .iter()
            .filter(|glob| glob.contains(WITHIN));
        let names_it = |glob: &String| {
            place
                .labels()
                .iter()
                .any(|label| weft_pipelines::glob::wildcard(glob, &within(label, name)))
        };
        workaround.expects_failure_of(name) || with_suite.any(names_it)
    })
}
