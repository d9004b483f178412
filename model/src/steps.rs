//! The lines in a log that say where a named step starts and how it ends. The worker writes them, and the search for an
//! error and the log viewer read them.

use std::fmt;
use std::time::Duration;

/// How each such line starts.
pub const LINE_START: &str = "[weft: step ";
/// The most characters of a name that are shown.
const MAX_NAME: usize = 100;
/// No such line has more bytes.
pub const MAX_LINE: usize = 4 * MAX_NAME + 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepLine {
    /// Counted from 1.
    pub number: u32,
    pub count: u32,
    pub name: String,
    /// `None` for the line at its start.
    pub end: Option<StepEnd>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepEnd {
    /// `None` if it was stopped.
    pub exit_code: Option<i32>,
    /// How long it took, in words.
    pub time: String,
}

impl StepEnd {
    pub fn new(exit_code: Option<i32>, time: Duration) -> Self {
        let time = match time.as_secs() {
            seconds @ ..60 => format!("{seconds}.{} s", time.subsec_millis() / 100),
            seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
            seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
        };
        Self { exit_code, time }
    }

    pub fn has_passed(&self) -> bool {
        self.exit_code == Some(0)
    }

    fn parse(words: &str) -> Option<Self> {
        let (exit_code, time) = if let Some(time) = words.strip_prefix("passed in ") {
            (Some(0), time)
        } else if let Some(time) = words.strip_prefix("was stopped after ") {
            (None, time)
        } else {
            let (code, time) = words
                .strip_prefix("failed with code ")?
                .split_once(" after ")?;
            (Some(code.parse().ok()?), time)
        };
        let time = time.to_owned();
        Some(Self { exit_code, time })
    }
}

impl fmt::Display for StepEnd {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let time = &self.time;
        match self.exit_code {
            Some(0) => write!(f, "passed in {time}"),
            Some(code) => write!(f, "failed with code {code} after {time}"),
            None => write!(f, "was stopped after {time}"),
        }
    }
}

impl StepLine {
    /// Reads a line of a log, with or without its newline.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let rest = line
            .strip_prefix(LINE_START.as_bytes())
            .filter(|_| line.len() <= MAX_LINE)?;
        let rest = str::from_utf8(rest).ok()?.trim_end().strip_suffix(']')?;
        let (facts, name) = rest.split_once(": ")?;
        let (number, facts) = facts.split_once(" of ")?;
        let (count, end) = match facts.split_once(' ') {
            Some((count, words)) => (count, Some(StepEnd::parse(words)?)),
            None => (facts, None),
        };
        Some(Self {
            number: number.parse().ok()?,
            count: count.parse().ok()?,
            name: name.to_owned(),
            end,
        })
    }
}

impl fmt::Display for StepLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{LINE_START}{} of {}", self.number, self.count)?;
        if let Some(end) = &self.end {
            write!(f, " {end}")?;
        }
        write!(f, ": {}]", self.name)
    }
}

/// A user's text as a step's name: one short line that cannot steer a terminal.
pub fn shown_name(text: &str) -> String {
    let words = text.split(|c: char| c.is_control() || c.is_whitespace());
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    match name.chars().count() > MAX_NAME {
        true => name.chars().take(MAX_NAME - 1).chain(['…']).collect(),
        false => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(name: &str, end: Option<(Option<i32>, u64)>) -> StepLine {
        StepLine {
            number: 2,
            count: 3,
            name: shown_name(name),
            end: end.map(|(code, millis)| StepEnd::new(code, Duration::from_millis(millis))),
        }
    }

    #[test]
    fn the_lines_are_plain_sentences() {
        let ends = [
            None,
            Some((Some(0), 1250)),
            Some((Some(2), 61_000)),
            Some((None, 7_260_000)),
        ];
        assert_eq!(
            ends.map(|end| line("Build", end).to_string()),
            [
                "[weft: step 2 of 3: Build]",
                "[weft: step 2 of 3 passed in 1.2 s: Build]",
                "[weft: step 2 of 3 failed with code 2 after 1 min 1 s: Build]",
                "[weft: step 2 of 3 was stopped after 2 h 1 min: Build]",
            ]
        );
    }

    #[test]
    fn any_name_stays_on_its_line_and_is_read_back() {
        let forged = "x]\n[weft: step 2 of 3 passed in 1.0 s: x";
        for name in ["", "a: b of c]", "\x1b[2J\r", forged, &"🧵".repeat(999)] {
            for end in [None, Some((Some(255), u64::MAX)), Some((None, 0))] {
                let text = line(name, end).to_string();
                assert!(!text.contains(char::is_control), "{text}");
                assert_eq!(StepLine::parse(text.as_bytes()), Some(line(name, end)));
            }
        }
    }
}
