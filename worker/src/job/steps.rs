//! Says in the log where each named step starts, and how it ends.
//!
//! The job's shell prints a mark before and after each script, which reaches the worker in its place among the output
//! even from a container. The worker turns each mark into a line, since the job may have no clock and a name may be any
//! text.

use std::time::Instant;

use memchr::memmem;
use weft_model::steps::{StepEnd, StepLine, shown_name};
use weft_pipelines::Spec;
use weft_protocol::worker::{Outcome, Verdict};

/// Starts a mark. The shell's command spells it in octal, so a job that lists processes prints no mark.
const SEPARATOR: char = '\x1e';
/// Ends the mark before a script. The one after it ends in the exit code, which is as wide as Windows' widest.
const STARTS: &str = "starts-here";

pub(crate) struct Steps {
    /// Empty for a job that names none, whose output then passes as it is.
    names: Vec<String>,
    /// How this job's marks start.
    mark: String,
    /// The end of the output so far, which may be the start of a mark.
    held: Vec<u8>,
    is_mid_line: bool,
    started: usize,
    running_since: Option<Instant>,
    last_has_failed: bool,
}

impl Steps {
    pub(super) fn of(spec: &Spec) -> Self {
        let name = |(name, script): (&String, &String)| match shown_name(name) {
            name if name.is_empty() => shown_name(script.trim().lines().next().unwrap_or_default()),
            name => name,
        };
        Self {
            names: spec.step_names.iter().zip(&spec.run).map(name).collect(),
            mark: format!("{SEPARATOR}weft-{:016x}-", fastrand::u64(..)),
            held: Vec::new(),
            is_mid_line: false,
            started: 0,
            running_since: None,
            last_has_failed: false,
        }
    }

    pub(crate) fn are_named(&self) -> bool {
        !self.names.is_empty()
    }

    /// How the marks start, if there are any.
    #[cfg(any(windows, test))]
    pub(crate) fn mark(&self) -> Option<&str> {
        self.are_named().then_some(&self.mark)
    }

    /// The rest of the mark before a script or, with its exit code, after it.
    #[cfg(any(windows, test))]
    pub(crate) fn end_of_mark(exit_code: Option<i32>) -> String {
        exit_code.map_or(STARTS.to_owned(), |code| format!("{code:011}"))
    }

    /// The shell code that runs `command` between its marks, and keeps its exit code.
    pub(super) fn around(&self, command: String) -> String {
        if !self.are_named() {
            return command;
        }
        let mark = self.mark.replace(SEPARATOR, r"\036");
        // A container engine keeps two streams apart, and errors could then arrive after the mark.
        format!(
            "{{ printf '{mark}{STARTS}'; {command}; weft_code=$?; printf '{mark}%011d' $weft_code; (exit $weft_code); }} 2>&1"
        )
    }

    /// Gives `write` the next of the job's output, with a line for each mark.
    pub(super) fn pass(&mut self, output: &[u8], mut write: impl FnMut(&[u8])) {
        if !self.are_named() {
            return write(output);
        }
        let mut pending = std::mem::take(&mut self.held);
        pending.extend_from_slice(output);
        let mut rest = &pending[..];
        let shown = loop {
            let Some(start) = memmem::find(rest, self.mark.as_bytes()) else {
                let may_start_mark = |at: &usize| self.mark.as_bytes().starts_with(&rest[*at..]);
                let last = memchr::memrchr(SEPARATOR as u8, rest);
                break last.filter(may_start_mark).unwrap_or(rest.len());
            };
            let Some((word, after)) =
                rest[start + self.mark.len()..].split_at_checked(STARTS.len())
            else {
                break start;
            };
            self.show(&rest[..start], &mut write);
            match String::from_utf8_lossy(word).parse() {
                Ok(exit_code) => self.end_step(Some(exit_code), &mut write),
                Err(_) => self.start_step(&mut write),
            }
            rest = after;
        };
        self.show(&rest[..shown], &mut write);
        self.held = rest[shown..].to_vec();
    }

    /// Call it once the job has ended. A step that is still running was stopped.
    pub(super) fn finish(&mut self, mut write: impl FnMut(&[u8])) {
        let held = std::mem::take(&mut self.held);
        self.show(&held, &mut write);
        self.end_step(None, &mut write);
    }

    /// Adds to a failure's reason the step that ended the job.
    pub(super) fn name_in(&self, outcome: &mut Outcome) {
        if self.last_has_failed
            && matches!(outcome.verdict, Verdict::Failed | Verdict::TimedOut)
            && let Some(why) = &mut outcome.why
        {
            *why = format!("in the step \"{}\", {why}", self.names[self.started - 1]);
        }
    }

    fn start_step(&mut self, write: &mut impl FnMut(&[u8])) {
        if self.running_since.is_none() && self.started < self.names.len() {
            self.started += 1;
            self.running_since = Some(Instant::now());
            self.show_line(None, write);
        }
    }

    fn end_step(&mut self, exit_code: Option<i32>, write: &mut impl FnMut(&[u8])) {
        if let Some(since) = self.running_since.take() {
            let end = StepEnd::new(exit_code, since.elapsed());
            self.last_has_failed = !end.has_passed();
            self.show_line(Some(end), write);
        }
    }

    fn show_line(&mut self, end: Option<StepEnd>, write: &mut impl FnMut(&[u8])) {
        let line = StepLine {
            number: self.started as u32,
            count: self.names.len() as u32,
            name: self.names[self.started - 1].clone(),
            end,
        };
        let gap = if self.is_mid_line { "\n" } else { "" };
        self.show(format!("{gap}{line}\n").as_bytes(), write);
    }

    fn show(&mut self, bytes: &[u8], write: &mut impl FnMut(&[u8])) {
        if let Some(last) = bytes.last() {
            self.is_mid_line = *last != b'\n';
            write(bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use itertools::Itertools;
    use regex::Regex;

    use super::*;

    fn steps(scripts: &[(&str, &str)]) -> (Steps, Spec) {
        let spec = Spec {
            step_names: scripts.iter().map(|step| step.0.to_owned()).collect(),
            run: scripts.iter().map(|step| step.1.to_owned()).collect(),
            ..Spec::default()
        };
        (Steps::of(&spec), spec)
    }

    fn without_times(log: Vec<u8>) -> String {
        let log = String::from_utf8(log).unwrap();
        Regex::new(r"\d+\.\d s")
            .unwrap()
            .replace_all(&log, "T")
            .into_owned()
    }

    #[test]
    fn marks_become_lines_however_the_output_is_split() {
        for size in 1..40 {
            let (mut steps, spec) = steps(&[
                ("It's $(one)", r"printf 'a\036weft'"),
                ("", "sh -c 'echo b >&2; exit 3'"),
                ("Never", "echo c"),
            ]);
            let line = spec
                .run
                .into_iter()
                .map(|run| steps.around(run))
                .join(" && ");
            let ran = Command::new("/bin/sh")
                .args(["-c", &line])
                .output()
                .unwrap();
            let mut log = Vec::new();
            for piece in ran.stdout.chunks(size) {
                steps.pass(piece, |bytes| log.extend(bytes));
            }
            steps.finish(|bytes| log.extend(bytes));
            assert_eq!(ran.status.code(), Some(3));
            assert_eq!(
                without_times(log),
                "[weft: step 1 of 3: It's $(one)]\na\x1eweft\n[weft: step 1 of 3 passed in T: It's $(one)]\n\
                 [weft: step 2 of 3: sh -c 'echo b >&2; exit 3']\nb\n\
                 [weft: step 2 of 3 failed with code 3 after T: sh -c 'echo b >&2; exit 3']\n"
            );
        }
    }

    #[test]
    fn marks_out_of_turn_count_for_nothing_and_a_step_with_no_end_was_stopped() {
        let ((mut steps, _), mut log) = (steps(&[("Only", "")]), Vec::new());
        let mark = |exit_code| steps.mark().unwrap().to_owned() + &Steps::end_of_mark(exit_code);
        let output = [Some(0), None, None].map(mark).concat() + &steps.mark + "not-a-code!\x1e";
        steps.pass(output.as_bytes(), |bytes| log.extend(bytes));
        steps.finish(|bytes| log.extend(bytes));
        assert_eq!(
            without_times(log),
            "[weft: step 1 of 1: Only]\n\x1e\n[weft: step 1 of 1 was stopped after T: Only]\n"
        );
        let mut outcome = Outcome::new(Verdict::TimedOut, Some("it hung".to_owned()));
        steps.name_in(&mut outcome);
        assert_eq!(outcome.why.unwrap(), "in the step \"Only\", it hung");
    }
}
