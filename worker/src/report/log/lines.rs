//! The lines of a log, with a look ahead and a look back.

use std::collections::VecDeque;
use std::io::{BufRead, Read};
use std::rc::Rc;

use weft_model::steps::StepLine;

use crate::report::text::without_terminal_codes;

/// The rest of a longer line is not read.
const MAX_LINE: u64 = 16 << 10;
/// How many lines can be looked back at.
const EARLIER_LINES: usize = 4;

#[derive(Clone)]
pub(super) struct Line {
    pub raw: Rc<str>,
    /// Counted from 1.
    pub number: u64,
}

impl Line {
    /// What a terminal would leave of the line: no colours, and no progress that was written over.
    pub(super) fn shown(&self) -> String {
        let text = without_terminal_codes(&self.raw);
        text.trim_end()
            .rsplit('\r')
            .next()
            .unwrap_or_default()
            .to_owned()
    }
}

/// How many spaces `text` starts with.
pub(super) fn indent(text: &str) -> usize {
    text.len() - text.trim_start_matches(' ').len()
}

pub(super) struct Lines<R> {
    log: R,
    ahead: VecDeque<Line>,
    /// The current line, then the nearest before it that are not blank.
    behind: VecDeque<Line>,
    read: u64,
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(log: R) -> Self {
        Self {
            log,
            ahead: VecDeque::new(),
            behind: VecDeque::new(),
            read: 0,
        }
    }

    /// The text of a line that is still to come, where 0 is the next. Beyond the log's end it is empty.
    pub(super) fn peek(&mut self, distance: usize) -> String {
        while self.ahead.len() <= distance
            && let Some(line) = self.read_line()
        {
            self.ahead.push_back(line);
        }
        self.ahead
            .get(distance)
            .map(Line::shown)
            .unwrap_or_default()
    }

    /// The last few lines before the current one that are not blank, nearest first.
    pub(super) fn earlier(&self) -> impl Iterator<Item = String> {
        self.behind.iter().skip(1).map(Line::shown)
    }

    /// Weft's own lines about steps are passed over: their names may look like errors, and their times always differ.
    fn read_line(&mut self) -> Option<Line> {
        std::iter::from_fn(|| self.read_any_line())
            .find(|line| StepLine::parse(line.raw.as_bytes()).is_none())
    }

    fn read_any_line(&mut self) -> Option<Line> {
        let mut bytes = Vec::new();
        self.log
            .by_ref()
            .take(MAX_LINE)
            .read_until(b'\n', &mut bytes)
            .ok()
            .filter(|read| *read > 0)?;
        if !bytes.ends_with(b"\n") {
            self.log.skip_until(b'\n').ok()?;
        }
        self.read += 1;
        Some(Line {
            raw: String::from_utf8_lossy(&bytes).into(),
            number: self.read,
        })
    }
}

impl<R: BufRead> Iterator for Lines<R> {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        let line = self.ahead.pop_front().or_else(|| self.read_line())?;
        if (self.behind.front()).is_some_and(|last| last.raw.trim().is_empty()) {
            self.behind.pop_front();
        }
        self.behind.truncate(EARLIER_LINES);
        self.behind.push_front(line.clone());
        Some(line)
    }
}
