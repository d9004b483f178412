//! Finds a log's named steps as its bytes go by.

use memchr::memmem;
use weft_model::steps::{LINE_START, MAX_LINE, StepLine};
use weft_web::log::Step;

/// Later steps are shown as plain lines.
const MAX_STEPS: usize = 1000;

#[derive(Clone, Default)]
pub(super) struct StepFinder {
    /// In the order of their lines and of their numbers.
    pub steps: Vec<Step>,
    /// How many steps the job has.
    count: u32,
    /// The start of the line that is not finished yet.
    unfinished: Vec<u8>,
}

impl StepFinder {
    /// Takes the next bytes of the log, which begin in line `number`.
    pub(super) fn feed(&mut self, chunk: &[u8], mut number: u64) {
        let (Some(first), Some(last)) =
            (memchr::memchr(b'\n', chunk), memchr::memrchr(b'\n', chunk))
        else {
            return self.hold(chunk);
        };
        self.hold(&chunk[..first]);
        let line = std::mem::take(&mut self.unfinished);
        self.take(&line, number);
        let (whole_lines, mut counted) = (&chunk[..last], 0);
        for start in memmem::find_iter(whole_lines, LINE_START) {
            if whole_lines[..start].ends_with(b"\n") {
                number += memchr::memchr_iter(b'\n', &whole_lines[counted..start]).count() as u64;
                counted = start;
                let mut lines = whole_lines[start..].split(|byte| *byte == b'\n');
                self.take(lines.next().unwrap_or_default(), number);
            }
        }
        self.hold(&chunk[last + 1..]);
    }

    /// Keeps enough to tell that a line is too long to be a step's.
    fn hold(&mut self, part: &[u8]) {
        let room = MAX_LINE + 1 - self.unfinished.len();
        self.unfinished.extend(part.iter().take(room));
    }

    /// A job may print such lines too, as one does that runs `weft exec`. Those that are out of turn stay plain lines.
    fn take(&mut self, line: &[u8], number: u64) {
        let Some(line) = StepLine::parse(line) else {
            return;
        };
        let is_full = self.steps.len() == MAX_STEPS;
        match (self.steps.last_mut(), line.end) {
            (Some(_), _) if line.count != self.count => {}
            (Some(step), Some(end)) if step.number == line.number && step.name == line.name => {
                step.end.get_or_insert((number, end));
            }
            (last, None)
                if !is_full && last.as_ref().is_none_or(|step| step.number < line.number) =>
            {
                self.count = line.count;
                self.steps.push(Step {
                    number: line.number,
                    name: line.name,
                    line: number,
                    end: None,
                });
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::index::Index;

    #[test]
    fn steps_are_found_however_the_log_arrives_and_lines_out_of_turn_are_none() {
        let log = "[weft: step 1 of 3: A]\n\
            [weft: step 1 of 1: Inner]\n\
            [weft: step 1 of 1 passed in 0.0 s: Inner]\n\
            say [weft: step 2 of 3: B]\n\
            [weft: step 1 of 3 passed in 1.0 s: A]\n\
            [weft: step 2 of 3: B]\n\
            [weft: this log is too long; 9 bytes are left out here]\n\
            [weft: step 3 of 3: C]\n\
            [weft: step 3 of 3 failed with code 1 after 1.0 s: C]\n";
        for size in 1..=log.len() {
            let mut index = Index::default();
            log.as_bytes()
                .chunks(size)
                .for_each(|chunk| index.extend(chunk));
            let found = index.steps().iter();
            let found =
                found.map(|step| (&*step.name, step.line, step.end.as_ref().map(|end| end.0)));
            assert_eq!(
                Vec::from_iter(found),
                [("A", 1, Some(5)), ("B", 6, None), ("C", 8, Some(9))]
            );
        }
    }
}
