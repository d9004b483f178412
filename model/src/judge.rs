//! Whether a failure is new, old or flaky, from evidence alone.

use crate::exit::is_crash;
use crate::likeness::is_alike;
use crate::{AttemptId, Diagnosis};

/// An attempt whose script failed or timed out.
#[derive(Clone, Debug)]
pub struct Failure {
    pub attempt: AttemptId,
    pub timed_out: bool,
    pub failed_tests: u32,
    pub diagnosis: Option<Diagnosis>,
    pub exit_code: Option<i32>,
    /// The log's last lines, where there is no first error. Older workers do not send them.
    ///
    /// Where tests failed and the scripts ended in an ordinary way, it holds what else went wrong, if anything did.
    pub log_end: Option<String>,
    pub why: Option<String>,
}

/// What the evidence says of two failures that lie outside any test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Different,
    /// Nothing shows either that they are the same or that they differ.
    Unproven,
    Same,
}

impl Failure {
    /// Whether it failed for a reason that no failed test accounts for.
    pub fn is_outside_tests(&self) -> bool {
        self.is_more_than_tests() || self.besides_tests().is_some()
    }

    /// What went wrong beside its failed tests, such as a missing report or a later program's error.
    fn besides_tests(&self) -> Option<&str> {
        self.log_end
            .as_deref()
            .filter(|_| !self.is_more_than_tests())
    }

    /// Whether how it ended shows by itself that failed tests are not the reason.
    fn is_more_than_tests(&self) -> bool {
        self.timed_out || self.failed_tests == 0 || self.exit_code.is_some_and(is_crash)
    }

    /// Compares two failures by their first errors, or else by their exit codes and the ends of their logs.
    pub fn likeness(&self, other: &Failure) -> Likeness {
        if !self.is_outside_tests()
            || !other.is_outside_tests()
            || self.timed_out != other.timed_out
        {
            return Likeness::Different;
        }
        let is_same = match (&self.diagnosis, &other.diagnosis) {
            _ if let Some((one, other)) = self.besides_tests().zip(other.besides_tests()) => {
                is_alike(one, other)
            }
            (Some(one), Some(other)) => is_same_error(one, other),
            _ if !self.has_evidence() || !other.has_evidence() => return Likeness::Unproven,
            (None, None) => self.ends_like(other),
            _ => false,
        };
        match is_same {
            true => Likeness::Same,
            // How far a slow job gets before its time is up is a matter of chance.
            false if self.timed_out => Likeness::Unproven,
            false => Likeness::Different,
        }
    }

    fn has_evidence(&self) -> bool {
        self.diagnosis.is_some() || self.log_end.is_some() || self.is_outside_scripts()
    }

    /// Whether the worker failed it, and not a script: its image cannot run, or it lacks a report or an artifact.
    fn is_outside_scripts(&self) -> bool {
        !self.timed_out && self.exit_code.is_none_or(|code| code == 0)
    }

    fn ends_like(&self, other: &Failure) -> bool {
        let words = |failure: &Self| {
            let words = if failure.is_outside_scripts() {
                &failure.why
            } else {
                &failure.log_end
            };
            words.clone().unwrap_or_default()
        };
        self.exit_code == other.exit_code && is_alike(&words(self), &words(other))
    }
}

/// Whether two first errors are the same, wherever in its file each is.
fn is_same_error(one: &Diagnosis, other: &Diagnosis) -> bool {
    let file = |error: &Diagnosis| error.file.clone().unwrap_or_default();
    one.cause == other.cause
        && is_alike(&file(one), &file(other))
        && is_alike(&one.message, &other.message)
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
    /// The base failed too, and nothing shows whether that was the same failure.
    Undecided,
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
    let likeness = base
        .into_iter()
        .flatten()
        .map(|old| failure.likeness(old))
        .max();
    let is_old_outside = likeness == Some(Likeness::Same);
    let is_explained = tests.new_count == 0 && (!outside || also_passed || is_old_outside);
    match base {
        _ if is_explained && (!tests.flaky.is_empty() || outside && also_passed) => {
            Judgement::Flaky
        }
        None => Judgement::Unknown,
        Some(_) if is_explained => Judgement::Preexisting,
        Some(base)
            if !failure.is_more_than_tests()
                && tests.new_count > 0
                && tests.ran_on_base == 0
                && base.iter().any(Failure::is_outside_tests) =>
        {
            Judgement::Uncovered
        }
        Some(_) if tests.new_count == 0 && likeness == Some(Likeness::Unproven) => {
            Judgement::Undecided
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
            exit_code: Some(1),
            log_end: (failed_tests == 0).then(String::new),
            why: None,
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

    fn ending(exit_code: i32, log_end: Option<&str>) -> Failure {
        Failure {
            exit_code: Some(exit_code),
            log_end: log_end.map(str::to_owned),
            ..failure(0)
        }
    }

    #[test]
    fn with_no_first_error_the_exit_code_and_the_end_of_the_log_must_agree() {
        let base = [ending(1, Some("12:00:01 cannot reach /a/b"))];
        let verdict = |failure| judge(&failure, &tests(0, 0, 0), false, Some(&base));
        assert_eq!(
            verdict(ending(1, Some("13:30:59 cannot reach /c/d"))),
            Preexisting
        );
        assert_eq!(verdict(ending(2, Some("12:00:01 cannot reach /a/b"))), New);
        assert_eq!(verdict(ending(1, Some("wrong checksum"))), New);
        assert_eq!(verdict(broken(1, "no `x`")), New);
        assert_eq!(verdict(ending(1, None)), Undecided);
    }

    #[test]
    fn two_timeouts_are_the_same_only_if_they_stop_at_the_same_words() {
        let hang = |words| Failure {
            timed_out: true,
            exit_code: None,
            ..ending(0, Some(words))
        };
        let verdict = |failure| judge(&failure, &tests(0, 0, 0), false, Some(&[hang("test a")]));
        assert_eq!(
            (verdict(hang("test a")), verdict(hang("test b"))),
            (Preexisting, Undecided)
        );
    }

    #[test]
    fn an_old_failed_test_hides_no_new_crash() {
        let crash = Failure {
            failed_tests: 1,
            ..ending(139, Some("Segmentation fault"))
        };
        assert_eq!(
            judge(&crash, &tests(0, 1, 0), false, Some(&[failure(1)])),
            New
        );
        assert_eq!(
            judge(
                &crash,
                &tests(0, 1, 0),
                false,
                Some(std::slice::from_ref(&crash))
            ),
            Preexisting
        );
    }

    #[test]
    fn an_old_failed_test_hides_no_missing_report_and_no_later_error() {
        let besides = |words: &str| Failure {
            log_end: Some(words.to_owned()),
            ..failure(1)
        };
        let verdict = |failure, base| judge(&failure, &tests(0, 1, 0), false, Some(&[base]));
        assert_eq!(verdict(besides("no b.xml"), failure(1)), New);
        assert_eq!(verdict(besides("no b.xml"), besides("no c.xml")), New);
        assert_eq!(
            verdict(besides("no b.xml"), besides("no b.xml")),
            Preexisting
        );
        assert_eq!(verdict(failure(1), besides("no b.xml")), Preexisting);
    }

    #[test]
    fn where_the_scripts_passed_the_reason_is_the_evidence() {
        let lacking = |why: &str| Failure {
            why: Some(why.to_owned()),
            ..ending(0, Some("done"))
        };
        let verdict = |failure| {
            judge(
                &failure,
                &tests(0, 0, 0),
                false,
                Some(&[lacking("no a.xml")]),
            )
        };
        assert_eq!(
            (verdict(lacking("no a.xml")), verdict(lacking("no b.xml"))),
            (Preexisting, New)
        );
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
