//! Finds the lines that hold a text, as a reader sees them: in any letter case, and across changes of colour.

use std::sync::LazyLock;

use anyhow::Context;
use regex::bytes::{Regex, RegexBuilder};
use weft_web::log::{Line, MAX_SEARCH};

use super::MAX_LINE;
use crate::platform::error::{Error, Result};

const MAX_MATCHES: usize = 200;
/// A line is searched in pieces once it is this long.
const MAX_PENDING: usize = 1 << 20;
/// Of a long line, the bytes shown before its match.
const LEAD: usize = 200;
const CONTROL_SEQUENCE: &str = r"\x1b\[[0-9;:?]*[A-Za-z]";

static CONTROLS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(CONTROL_SEQUENCE).expect("the pattern is valid"));

pub(super) struct Search {
    pattern: Regex,
    /// Bytes not yet searched, and the line that they begin in.
    pending: Vec<u8>,
    line: u64,
    /// The first line that may still be reported.
    from: u64,
    found: Vec<Line>,
}

impl Search {
    /// Looks for `text` from line `from` on, in a stream that begins at the start of line `first`.
    pub(super) fn new(text: &str, first: u64, from: u64) -> Result<Self> {
        if text.chars().count() > MAX_SEARCH || text.contains('\n') {
            return Err(Error::BadRequest(format!(
                "search for one line of {MAX_SEARCH} characters at most"
            )));
        }
        let characters: Vec<_> = text
            .chars()
            .map(|character| regex::escape(&character.to_string()))
            .collect();
        let pattern = RegexBuilder::new(&characters.join(&format!("(?-i:{CONTROL_SEQUENCE})*")))
            .case_insensitive(true)
            .build();
        let pattern = pattern.context("cannot build a search")?;
        Ok(Self {
            pattern,
            pending: Vec::new(),
            line: first,
            from,
            found: Vec::new(),
        })
    }

    /// Answers whether it needs more.
    pub(super) fn feed(&mut self, chunk: &[u8]) -> bool {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(chunk);
        if let Some(last) = memchr::memrchr(b'\n', chunk) {
            let whole = pending.len() - chunk.len() + last + 1;
            self.search(&pending[..whole]);
            pending.drain(..whole);
        } else if pending.len() > MAX_PENDING {
            self.search(&pending);
            // A match may have begun in the last bytes.
            pending.drain(..pending.len() - MAX_LINE);
        }
        self.pending = pending;
        self.found.len() <= MAX_MATCHES
    }

    fn search(&mut self, mut rest: &[u8]) {
        let newlines = |bytes| memchr::memchr_iter(b'\n', bytes).count() as u64;
        while self.found.len() <= MAX_MATCHES
            && let Some(found) = self.pattern.find(rest)
        {
            let start =
                memchr::memrchr(b'\n', &rest[..found.start()]).map_or(0, |newline| newline + 1);
            let end = memchr::memchr(b'\n', &rest[found.end()..])
                .map_or(rest.len(), |newline| found.end() + newline);
            let line = &rest[start..end];
            self.line += newlines(&rest[..start]);
            // The match may lie inside a control sequence, where no reader sees it.
            if self.line >= self.from && self.pattern.is_match(&CONTROLS.replace_all(line, b"")) {
                let skip = if found.end() - start > MAX_LINE {
                    (found.start() - start).saturating_sub(LEAD)
                } else {
                    0
                };
                let bytes = line[skip..line.len().min(skip + MAX_LINE)].to_vec();
                self.found.push(Line {
                    number: self.line,
                    omitted: (line.len() - bytes.len()) as u64,
                    bytes,
                });
                self.from = self.line + 1;
            }
            rest = &rest[end..];
        }
        self.line += newlines(rest);
    }

    /// The lines, and whether more of them match.
    pub(super) fn finish(mut self) -> (Vec<Line>, bool) {
        let pending = std::mem::take(&mut self.pending);
        self.search(&pending);
        let more = self.found.len() > MAX_MATCHES;
        self.found.truncate(MAX_MATCHES);
        (self.found, more)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(log: &str, text: &str, from: u64) -> (Vec<Line>, bool) {
        let mut search = Search::new(text, 1, from).unwrap();
        log.as_bytes()
            .chunks(64 << 10)
            .all(|chunk| search.feed(chunk));
        search.finish()
    }

    fn numbers(log: &str, text: &str) -> Vec<u64> {
        search(log, text, 1)
            .0
            .iter()
            .map(|line| line.number)
            .collect()
    }

    #[test]
    fn a_search_sees_what_a_reader_sees() {
        let log = "a.cu:1:\x1b[m\x1b[K \x1b[01;31mERROR\x1b[m\nline 31\nf(.*)";
        assert_eq!(numbers(log, "1: error"), [1]);
        assert_eq!(numbers(log, "31"), [2]);
        assert_eq!(numbers(log, "(.*"), [3]);
    }

    #[test]
    fn many_matches_come_a_page_at_a_time() {
        let log = "warning\n".repeat(MAX_MATCHES + 5);
        assert!(matches!(search(&log, "warn", 1), (lines, true) if lines.len() == MAX_MATCHES));
        assert!(
            matches!(search(&log, "warn", MAX_MATCHES as u64 + 1), (lines, false) if lines.len() == 5)
        );
    }

    #[test]
    fn a_match_deep_in_an_endless_line_is_shown_once() {
        let log = format!(
            "first\n{0}needle{0}needle{0}\nneedle",
            "x".repeat(MAX_PENDING * 3 / 2)
        );
        assert_eq!(numbers(&log, "needle"), [2, 3]);
        assert_eq!(
            &search(&log, "needle", 1).0[0].bytes[LEAD..LEAD + 6],
            b"needle"
        );
    }

    #[test]
    fn the_longest_search_works_and_a_longer_one_is_refused() {
        assert_eq!(
            numbers(&"É".repeat(MAX_SEARCH), &"é".repeat(MAX_SEARCH)),
            [1]
        );
        assert!(Search::new(&"x".repeat(MAX_SEARCH + 1), 1, 1).is_err());
    }
}
