//! Cuts a stream of bytes into the lines that were asked for.

use std::ops::Range;

use weft_web::log::Line;

use super::MAX_LINE;

pub(super) struct Splitter {
    wanted: Range<u64>,
    current: Line,
    lines: Vec<Line>,
}

pub(super) fn empty(number: u64) -> Line {
    Line {
        number,
        bytes: Vec::new(),
        omitted: 0,
    }
}

impl Splitter {
    /// Collects the `wanted` lines from a stream that begins at the start of line `first`.
    pub(super) fn new(first: u64, wanted: Range<u64>) -> Self {
        Self {
            wanted,
            current: empty(first),
            lines: Vec::new(),
        }
    }

    /// Answers whether it needs more.
    pub(super) fn feed(&mut self, mut chunk: &[u8]) -> bool {
        while self.current.number < self.wanted.end
            && let Some(end) = memchr::memchr(b'\n', chunk)
        {
            self.append(&chunk[..end]);
            let next = empty(self.current.number + 1);
            let line = std::mem::replace(&mut self.current, next);
            if self.wanted.contains(&line.number) {
                self.lines.push(line);
            }
            chunk = &chunk[end + 1..];
        }
        self.append(chunk);
        self.current.number < self.wanted.end
    }

    fn append(&mut self, part: &[u8]) {
        if !self.wanted.contains(&self.current.number) {
            return;
        }
        let line = &mut self.current;
        line.bytes.extend_from_slice(part);
        if line.bytes.len() > MAX_LINE {
            // A progress bar redraws its line, so its end is what counts. Of any other line, the start is.
            let drawn = line.bytes.trim_ascii_end();
            if let Some(redraw) = memchr::memrchr(b'\r', drawn) {
                line.bytes.drain(..=redraw);
                line.omitted = 0;
            }
            line.omitted += line.bytes.len().saturating_sub(MAX_LINE) as u64;
            line.bytes.truncate(MAX_LINE);
            line.bytes.shrink_to_fit();
        }
    }

    pub(super) fn finish(mut self) -> Vec<Line> {
        if !self.current.bytes.is_empty() {
            self.lines.push(self.current);
        }
        self.lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(log: &str, wanted: Range<u64>) -> Vec<Line> {
        let mut splitter = Splitter::new(1, wanted);
        log.as_bytes()
            .chunks(1000)
            .all(|chunk| splitter.feed(chunk));
        splitter.finish()
    }

    #[test]
    fn only_the_wanted_lines_are_kept() {
        assert_eq!(
            split("a\nb\nc\nd", 2..3),
            [Line {
                number: 2,
                bytes: b"b".to_vec(),
                omitted: 0
            }]
        );
    }

    #[test]
    fn a_long_line_keeps_its_start_and_says_how_much_is_missing() {
        let lines = split(&format!("start{}\r\nnext", "x".repeat(9994)), 1..3);
        assert!(lines[0].bytes.starts_with(b"start"));
        assert_eq!(
            (
                lines[0].bytes.len() as u64 + lines[0].omitted,
                &lines[1].bytes[..]
            ),
            (10_000, &b"next"[..])
        );
    }

    #[test]
    fn a_long_progress_bar_keeps_its_end() {
        let bar: String = (0..=5000).map(|step| format!("\r{step} of 5000")).collect();
        assert!(split(&bar, 1..2)[0].bytes.ends_with(b"\r5000 of 5000"));
    }
}
