//! Whether a failure is new, old or flaky, from evidence alone.

use crate::{AttemptId, Cause, Diagnosis};

/// An attempt whose script failed or timed out.
#[derive(Clone, Debug)]
pub struct Failure {
    pub attempt: AttemptId,
    pub timed_out: bool,
    pub failed_tests: u32,
    pub diagnosis: Option<Diagnosis>,
}

impl Failure {
    /// Whether it failed for a reason that no failed test accounts for.
    pub fn is_outside_tests(&self) -> bool {
        self.timed_out || self.failed_tests == 0
    }

    /// Whether both failed outside any test, and alike.
    pub fn is_like(&self, other: &Failure) -> bool {
        let alike = self.timed_out == other.timed_out
            && (self.timed_out || self.first_error() == other.first_error());
        self.is_outside_tests() && other.is_outside_tests() && alike
    }

    /// The first error, less what differs between two builds of one fault: line numbers, temporary files and addresses.
    fn first_error(&self) -> Option<(Cause, Option<&str>, Vec<&str>)> {
        let diagnosis = self.diagnosis.as_ref()?;
        let is_built = matches!(diagnosis.cause, Cause::Compiler | Cause::Linker);
        let words = diagnosis
            .message
            .split(' ')
            .filter(|word| is_built && !word.contains('/') && !word.contains("0x"));
        Some((diagnosis.cause, diagnosis.file.as_deref(), words.collect()))
    }
}

/// An attempt's failed tests, sorted by what else is known of them. The lists may be cut short.
#[derive(Clone, Debug, Default)]
pub struct FailedTests {
    /// They passed in another attempt on the same tree.
    pub flaky: Vec<String>,
    /// They failed on the base too.
    pub old: Vec<String>,
    pub new: Vec<String>,
    pub new_count: usize,
    /// How many of the new ones ran on the base.
    pub ran_on_base: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// It failed and passed on the same tree. That a test has flaked elsewhere is not enough.
    Flaky,
    Preexisting,
    New,
    /// New, but the base failed before it came to these tests, so it may have had them too.
    Uncovered,
    /// There is no result on the base to compare with.
    Unknown,
}

/// Says what a failure means for the change. Findings and picks both go by this.
///
/// `also_passed` tells whether the cell has passed on the same tree. `base` holds the failures of the cell's shards on
/// the base, and is empty if it passed there.
pub fn judge(
    failure: &Failure,
    tests: &FailedTests,
    also_passed: bool,
    base: Option<&[Failure]>,
) -> Judgement {
    let outside = failure.is_outside_tests();
    let is_old_outside = base.is_some_and(|base| base.iter().any(|old| failure.is_like(old)));
    let is_explained = tests.new_count == 0 && (!outside || also_passed || is_old_outside);
    match base {
        _ if is_explained && (!tests.flaky.is_empty() || outside && also_passed) => {
            Judgement::Flaky
        }
        None => Judgement::Unknown,
        Some(_) if is_explained => Judgement::Preexisting,
        Some(base)
            if !outside && tests.ran_on_base == 0 && base.iter().any(Failure::is_outside_tests) =>
        {
            Judgement::Uncovered
        }
        Some(_) => Judgement::New,
    }
}

#[cfg(test)]
mod tests {
    use super::Judgement::*;
    use super::*;

    fn failure(failed_tests: u32) -> Failure {
        Failure {
            attempt: AttemptId(1),
            timed_out: false,
            failed_tests,
            diagnosis: None,
        }
    }

    fn broken(line: u32, message: &str) -> Failure {
        let diagnosis = serde_json::json!({"cause": "compiler", "file": "conv.cu", "line": line, "message": message,
            "log_line": 1});
        Failure {
            diagnosis: serde_json::from_value(diagnosis).unwrap(),
            ..failure(0)
        }
    }

    fn tests(flaky: usize, old: usize, new: usize) -> FailedTests {
        let names = |count| vec!["test".to_owned(); count];
        FailedTests {
            flaky: names(flaky),
            old: names(old),
            new: names(new),
            new_count: new,
            ran_on_base: new,
        }
    }

    #[test]
    fn one_new_test_outweighs_any_old_or_flaky_ones() {
        let base = [failure(2)];
        assert_eq!(
            judge(&failure(2), &tests(0, 2, 0), false, Some(&base)),
            Preexisting
        );
        assert_eq!(judge(&failure(3), &tests(0, 2, 1), false, Some(&base)), New);
        assert_eq!(judge(&failure(2), &tests(1, 0, 1), true, Some(&base)), New);
        assert_eq!(
            judge(&failure(2), &tests(1, 1, 0), false, Some(&base)),
            Flaky
        );
    }

    #[test]
    fn without_a_baseline_only_flakiness_can_be_known() {
        assert_eq!(judge(&failure(1), &tests(0, 0, 1), false, None), Unknown);
        assert_eq!(judge(&failure(0), &tests(0, 0, 0), false, None), Unknown);
        assert_eq!(judge(&failure(0), &tests(0, 0, 0), true, None), Flaky);
    }

    #[test]
    fn an_old_failed_test_hides_no_broken_build_and_no_hang() {
        let base = [failure(1)];
        assert_eq!(judge(&failure(0), &tests(0, 0, 0), false, Some(&base)), New);
        assert_eq!(
            judge(
                &Failure {
                    timed_out: true,
                    ..failure(1)
                },
                &tests(0, 1, 0),
                false,
                Some(&base)
            ),
            New
        );
    }

    #[test]
    fn a_broken_build_is_old_only_if_its_first_error_is() {
        let base = [broken(3, "no `x` in /tmp/a1.o")];
        let verdict = |failure| judge(&failure, &tests(0, 0, 0), false, Some(&base));
        assert_eq!(verdict(broken(9, "no `x` in /tmp/b2.o")), Preexisting);
        assert_eq!(verdict(broken(3, "no `y` in /tmp/a1.o")), New);
    }

    #[test]
    fn a_test_that_a_broken_base_never_reached_is_set_apart() {
        let unreached = FailedTests {
            ran_on_base: 0,
            ..tests(0, 0, 1)
        };
        assert_eq!(
            judge(&failure(1), &unreached, false, Some(&[failure(0)])),
            Uncovered
        );
        assert_eq!(judge(&failure(1), &unreached, false, Some(&[])), New);
    }
}
