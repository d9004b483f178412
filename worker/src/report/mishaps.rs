//! Finds what else than a test has failed in a script's output: a crash, a later error, or a run that stopped early.

use std::collections::{HashSet, VecDeque};
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Regex, RegexSet};
use weft_model::steps::StepLine;
use weft_protocol::{Diagnosis, ErrorKind};

use super::results::Tests;
use super::text::{Scrubber, without_terminal_codes};
use super::{Job, log};

/// Something in a script's output that is not the failure of a test.
pub(super) enum Mishap {
    /// This line says that a program crashed or is missing.
    Crash(String),
    /// An error came after all that the tests printed.
    Error(Diagnosis),
    /// These words say that a test runner did not come to its last test.
    StoppedEarly(String),
}

impl fmt::Display for Mishap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Crash(line) | Self::StoppedEarly(line) => write!(f, "it was cut short: {line}"),
            Self::Error(error) => write!(f, "another error followed the tests: {error}"),
        }
    }
}

/// How many of the lines after the tests are searched for an error, and how many bytes of each line are read.
const MAX_LAST_LINES: usize = 400;
const MAX_LINE: u64 = 4 << 10;
/// How many of the failed tests are looked for in the output.
const MAX_FAILED_TESTS: usize = 200;

/// The first and the last line of a run of CTest, pytest, GoogleTest, lit and nextest. What lies between is their tests'.
const RUNS: [(&str, &str); 7] = [
    (r"^Test project ", r"^\d+% tests passed"),
    (r"^=+ test session starts =+$", PYTEST_END),
    (r"^=+ ERRORS =+$", PYTEST_END),
    (r"^=+ FAILURES =+$", PYTEST_END),
    (r"^\[=+\] Running ", r"^\[=+\] \d+ tests? from .* ran"),
    (r"^-- Testing: ", r"^Testing Time: |^Total Discovered Tests"),
    (r"^ +Starting \d+ tests? across", r"^ +Summary \["),
];
const PYTEST_END: &str =
    r"^(?:=+ )?(?:\d+ \w+, )*\d+ \w+ in [\d.]+ ?s|^=+ short test summary info =+$";

struct Patterns {
    run_starts: RegexSet,
    run_ends: RegexSet,
    /// A shell, make, Python, xargs, MPI or a sanitizer says that a program crashed.
    crash: Regex,
    /// A shell cannot run a command. Scripts try such commands, so this counts only after the tests.
    missing_program: Regex,
    stopped_early: Regex,
    /// CTest's line for a test, with how many it has to run.
    ctest_progress: Regex,
    /// Any runner's count of its failed tests.
    summary: Regex,
    failure_word: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let one = |pattern: &str| Regex::new(&format!("(?-u){pattern}")).expect("a valid pattern");
    let any = |pattern: &str| Regex::new(pattern).expect("a valid pattern");
    let signal = "(?:Segmentation fault|Aborted|Killed|Bus error|Illegal instruction|Floating point exception)";
    let high_code = "1(?:2[4-9]|[3-5][0-9])";
    let crashes = [
        format!(r"line [0-9]+: +[0-9]+ {signal}"),
        format!(r"^{signal}(?: \(core dumped\))?$|^Fatal Python error: "),
        format!(r"make(?:\[[0-9]+\])?: \*\*\* .*(?:{signal}|Error {high_code})"),
        format!(r"CalledProcessError: .* (?:died with |exit status {high_code})"),
        r"^xargs: .* terminated by signal |^mpi\w+ noticed .* on signal ".to_owned(),
        r"^SUMMARY: (?:Address|HWAddress|Leak|Memory|Thread)Sanitizer: |ERROR: \w+Sanitizer: "
            .to_owned(),
        // Compute Sanitizer and Valgrind.
        r"^(?:=========|==[0-9]+==) ERROR SUMMARY: [1-9]".to_owned(),
    ];
    Patterns {
        run_starts: RegexSet::new(RUNS.map(|run| run.0)).expect("valid patterns"),
        run_ends: RegexSet::new(RUNS.map(|run| run.1)).expect("valid patterns"),
        crash: any(&crashes.join("|")),
        missing_program: any(
            r": (?:line )?[0-9]+: .+: (?:(?:command )?not found|No such file or directory|Permission denied)$|: error while loading shared libraries: ",
        ),
        stopped_early: any(
            r"^!{3,} .*(?:stopping after|Interrupt|Exit: ).* !{3,}$|^INTERNALERROR>|tests? (?:was|were) not run due to|reached maximum number of test failures",
        ),
        ctest_progress: one(r"^ *(?:\d+/(?<total>\d+))? +Test +#(?<test>\d+): "),
        summary: one(
            r"(?i)\b[1-9]\d* (?:tests? )?(?:fails|failed|failing|failures?)\b|\b(?:fail|failed|failures) ?[=:] *[1-9]|^FAILED \(errors=",
        ),
        failure_word: one(r"(?i)fail|^not ok "),
    }
});

/// Follows a script's output, to tell what its tests printed from what other programs did.
pub(super) struct Output<'a> {
    /// Each failed test's own name, without its class or its parameters, and its message.
    failed: Vec<(&'a str, &'a str)>,
    /// The row of [`RUNS`] whose run has started and not ended.
    run: Option<usize>,
    /// A crash in that run, which is a test's if the runner lives to report it.
    crash_in_run: Option<String>,
    crash: Option<String>,
    stopped_early: Option<String>,
    ctest_total: usize,
    ctest_ran: HashSet<String>,
    has_heard_of_tests: bool,
    has_run_ended: bool,
    /// The lines, each after its number, since the last one that spoke of the tests.
    last_lines: VecDeque<(u64, String)>,
    /// The rest of the present Python traceback ended no program, or is a failed test's.
    is_in_harmless_traceback: bool,
}

impl<'a> Output<'a> {
    pub(super) fn new(tests: &'a Tests) -> Self {
        let own_name = |name: &'a str| {
            let name = name.split('[').next().unwrap_or(name);
            name.rsplit('.').next().unwrap_or(name)
        };
        let failed = tests.failed().take(MAX_FAILED_TESTS);
        Self {
            failed: failed
                .map(|(name, message)| (own_name(name), message))
                .collect(),
            run: None,
            crash_in_run: None,
            crash: None,
            stopped_early: None,
            ctest_total: 0,
            ctest_ran: HashSet::new(),
            has_heard_of_tests: false,
            has_run_ended: false,
            last_lines: VecDeque::new(),
            is_in_harmless_traceback: false,
        }
    }

    /// Takes in the job's log from the byte `start` on.
    pub(super) fn read(&mut self, job: &Job, start: u64) -> io::Result<()> {
        let mut log = BufReader::new(File::open(&job.log)?);
        let mut number = 1;
        let mut earlier = log.by_ref().take(start);
        while earlier.skip_until(b'\n')? > 0 {
            number += 1;
        }
        let mut bytes = Vec::new();
        while log.by_ref().take(MAX_LINE).read_until(b'\n', &mut bytes)? > 0 {
            if !bytes.ends_with(b"\n") {
                log.skip_until(b'\n')?;
            }
            let raw = String::from_utf8_lossy(&bytes);
            let text = without_terminal_codes(&raw);
            if StepLine::parse(&bytes).is_none() {
                self.take_line(
                    number,
                    text.trim_end().rsplit('\r').next().unwrap_or_default(),
                );
            }
            bytes.clear();
            number += 1;
        }
        Ok(())
    }

    fn take_line(&mut self, number: u64, line: &str) {
        let ends_run = self.follow_runs(line);
        self.has_run_ended |= ends_run;
        if PATTERNS.stopped_early.is_match(line) {
            self.stopped_early.get_or_insert_with(|| line.to_owned());
        }
        if PATTERNS.crash.is_match(line) && !self.is_in_a_message(line) {
            let crash = match self.run {
                Some(_) => &mut self.crash_in_run,
                None => &mut self.crash,
            };
            // A sanitizer's summary names the function, which its first line does not.
            if crash.is_none() || line.starts_with("SUMMARY: ") {
                *crash = Some(line.to_owned());
            }
        }
        if ends_run || self.speaks_of_tests(line) {
            self.has_heard_of_tests = true;
            self.last_lines.clear();
        } else if !self.is_harmless_traceback(line) {
            if self.last_lines.len() == MAX_LAST_LINES {
                self.last_lines.pop_front();
            }
            self.last_lines.push_back((number, line.to_owned()));
        }
    }

    /// Notes where a test runner starts and ends, and says whether this line ends one.
    fn follow_runs(&mut self, line: &str) -> bool {
        let is_in = |set: &RegexSet, run| set.is_match(line) && set.matches(line).matched(run);
        let Some(run) = self.run else {
            if PATTERNS.run_starts.is_match(line) {
                self.run = PATTERNS.run_starts.matches(line).iter().next();
            }
            return false;
        };
        if is_in(&PATTERNS.run_starts, run) {
            // The run before this one never came to its end.
            self.crash = self.crash.take().or(self.crash_in_run.take());
        } else if let Some(progress) = PATTERNS.ctest_progress.captures(line) {
            let total = progress
                .name("total")
                .and_then(|total| total.as_str().parse().ok());
            self.ctest_total = total.unwrap_or(self.ctest_total);
            self.ctest_ran.insert(progress["test"].to_owned());
        } else if is_in(&PATTERNS.run_ends, run) {
            let total = std::mem::take(&mut self.ctest_total);
            let ran = std::mem::take(&mut self.ctest_ran).len();
            if ran < total {
                self.stopped_early = Some(format!("CTest ran {ran} of {total} tests"));
            }
            (self.run, self.crash_in_run) = (None, None);
            return true;
        }
        false
    }

    /// Whether the line counts the failed tests, or says that one of them failed.
    fn speaks_of_tests(&self, line: &str) -> bool {
        if !PATTERNS.failure_word.is_match(line) {
            return false;
        }
        // A compiler's or Python's own line may hold such words too, and stays to be searched.
        let is_error = line.contains("rror: ") && !line.starts_with("FAILED ");
        let is_named = |word: &str| self.failed.iter().any(|(name, _)| is_same_test(word, name));
        let mut words = line.split([' ', '\t', ':', '.', ',', '(', ')', '[', '\'', '"']);
        !is_error && (PATTERNS.summary.is_match(line) || words.any(is_named))
    }

    fn is_harmless_traceback(&mut self, line: &str) -> bool {
        let function = line
            .strip_prefix("  File \"")
            .and_then(|frame| frame.rsplit_once(", in "));
        let is_in_failed_test = function.is_some_and(|(_, function)| {
            self.failed
                .iter()
                .any(|(name, _)| is_same_test(function, name))
        });
        if is_in_failed_test {
            while self
                .last_lines
                .back()
                .is_some_and(|(_, frame)| frame.starts_with(' '))
            {
                self.last_lines.pop_back();
            }
        }
        // Python says this of what fails while it shuts down, and leaves its exit code as it is.
        if is_in_failed_test || line.starts_with("Exception ignored ") {
            self.is_in_harmless_traceback = true;
            return true;
        }
        let was_in_it = self.is_in_harmless_traceback;
        self.is_in_harmless_traceback &= line.starts_with(' ') || line.starts_with("Traceback (");
        was_in_it
    }

    /// Whether a failed test's message holds these words, which are then that test's.
    fn is_in_a_message(&self, words: &str) -> bool {
        let words = words.trim();
        !words.is_empty()
            && self
                .failed
                .iter()
                .any(|(_, message)| message.contains(words))
    }

    pub(super) fn into_mishap(mut self, job: &Job) -> Option<Mishap> {
        let missing_program =
            self.last_lines.back().map(|(_, line)| line).filter(|line| {
                PATTERNS.missing_program.is_match(line) && !self.is_in_a_message(line)
            });
        let missing_program = missing_program.cloned();
        let crash = self.crash.take().or(self.crash_in_run.take());
        crash
            .map(Mishap::Crash)
            .or_else(|| self.later_error(job).map(Mishap::Error))
            .or(missing_program.map(Mishap::Crash))
            .or(self.stopped_early.map(Mishap::StoppedEarly))
    }

    /// The first error in the last lines that is no test's.
    fn later_error(&self, job: &Job) -> Option<Diagnosis> {
        let scrubber = Scrubber::new(&job.secrets);
        let mut start = 0;
        loop {
            let lines = self.last_lines.iter().skip(start);
            let text = lines.map(|(_, line)| line).join("\n");
            let mut error =
                log::first_error(text.as_bytes(), job, log::Search::Everything, &scrubber)?;
            start += usize::try_from(error.log_line).ok()?.max(1);
            if !self.comes_from_a_test(&error) {
                error.log_line = self.last_lines.get(start - 1)?.0;
                return Some(error);
            }
        }
    }

    fn comes_from_a_test(&self, error: &Diagnosis) -> bool {
        let message = error.message.as_str();
        // After a runner's last line, even an error that a test had too is another program's.
        let is_quoted = |words| !self.has_run_ended && self.is_in_a_message(words);
        let follows_from_tests = match error.kind {
            // Ninja, or a script in Python, passes on the test runner's exit.
            Some(ErrorKind::BuildTool) => message.starts_with("FAILED: "),
            Some(ErrorKind::Python) => {
                let exception = message.split(" at `").next().unwrap_or(message);
                let words = exception
                    .split_once(": ")
                    .map_or(exception, |(_, words)| words);
                message.contains("returned non-zero exit status") || is_quoted(words)
            }
            // This is how tests on a GPU fail, and nothing shows that these were over.
            Some(ErrorKind::Kernel | ErrorKind::Mismatch | ErrorKind::Collective) => {
                !self.has_heard_of_tests
            }
            _ => false,
        };
        follows_from_tests || is_quoted(message)
    }
}

fn is_same_test(word: &str, name: &str) -> bool {
    !name.is_empty() && (word == name || word.strip_prefix("test_") == Some(name))
}
