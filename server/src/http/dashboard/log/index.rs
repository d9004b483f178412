//! Where a log's lines and steps start. Logs only grow, so what was counted once stays true.

use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;

use weft_protocol::AttemptId;
use weft_web::log::Step;

use super::steps::StepFinder;

/// About how many bytes lie between marks. The largest log then needs 256 KiB of them.
const STRIDE: usize = 128 << 10;
const KEPT_LOGS: usize = 64;

/// The start of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mark {
    pub line: u64,
    pub offset: u64,
}

const START: Mark = Mark { line: 1, offset: 0 };

#[derive(Clone, Default)]
pub(super) struct Index {
    marks: Vec<Mark>,
    scanned: u64,
    newlines: u64,
    unfinished_line: bool,
    finder: StepFinder,
}

impl Index {
    pub(super) fn scanned(&self) -> u64 {
        self.scanned
    }

    pub(super) fn lines(&self) -> u64 {
        self.newlines + u64::from(self.unfinished_line)
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.finder.steps
    }

    /// Takes the next bytes of the log.
    pub(super) fn extend(&mut self, chunk: &[u8]) {
        self.finder.feed(chunk, self.newlines + 1);
        for piece in chunk.chunks(STRIDE) {
            if let Some(last) = memchr::memrchr(b'\n', piece) {
                self.newlines += memchr::memchr_iter(b'\n', piece).count() as u64;
                let offset = self.scanned + last as u64 + 1;
                if offset - self.marks.last().unwrap_or(&START).offset >= STRIDE as u64 {
                    self.marks.push(Mark {
                        line: self.newlines + 1,
                        offset,
                    });
                }
            }
            self.scanned += piece.len() as u64;
            self.unfinished_line = !piece.ends_with(b"\n");
        }
    }

    /// The nearest place to start reading for `line`.
    pub(super) fn mark_before(&self, line: u64) -> Mark {
        *self.marks[..self.marks.partition_point(|mark| mark.line <= line)]
            .last()
            .unwrap_or(&START)
    }
}

/// The indexes of the logs that were looked at last.
#[derive(Clone, Default)]
pub(in crate::http::dashboard) struct Indexes(Arc<Mutex<VecDeque<(AttemptId, Index)>>>);

impl Indexes {
    pub(super) fn get(&self, attempt: AttemptId) -> Index {
        let kept = self.0.lock();
        kept.iter()
            .find(|(id, _)| *id == attempt)
            .map(|(_, index)| index.clone())
            .unwrap_or_default()
    }

    pub(super) fn keep(&self, attempt: AttemptId, index: &Index) {
        let mut kept = self.0.lock();
        kept.retain(|(id, _)| *id != attempt);
        kept.push_front((attempt, index.clone()));
        kept.truncate(KEPT_LOGS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_the_start_of_its_line_and_near_the_line_asked_for() {
        let log: String = (1..=100_000).map(|number| format!("{number}\n")).collect();
        let mut index = Index::default();
        log.as_bytes()
            .chunks(50_000)
            .for_each(|chunk| index.extend(chunk));
        let Mark { line, offset } = index.mark_before(90_000);
        assert!(log[offset as usize - 1..].starts_with(&format!("\n{line}\n")));
        assert!((50_000..=90_000).contains(&line), "{line}");
        assert_eq!((index.mark_before(0), index.lines()), (START, 100_000));
    }
}
