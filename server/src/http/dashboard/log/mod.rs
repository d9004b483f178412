//! Reads a log by line number, or searches it, in little memory however large it is.

mod folds;
mod index;
mod lines;
mod search;
mod steps;

use std::ops::Range;

use bytes::Bytes;
use futures::TryStreamExt;
use weft_protocol::{AttemptId, LogRange};
use weft_web::log::{Line, Query, Window};

use folds::{Folds, Part};
pub(super) use index::Indexes;
use index::{Index, Mark};
use lines::Splitter;
use search::Search;

use crate::http::App;
use crate::platform::error::{Error, Result};
use crate::runs::logs;

/// The rows in one window. A row is a line, or a folded step.
const WINDOW: u64 = 400;
/// Of those, the lines above one that was asked for.
const ABOVE: u64 = 150;
/// The most bytes that are shown of one line.
const MAX_LINE: usize = 4096;

pub(super) struct StoredLog<'a> {
    app: &'a App,
    indexes: &'a Indexes,
    attempt: AttemptId,
    /// When it was found. Nothing beyond is read, so that all reads agree.
    pub size: u64,
    growing: bool,
}

impl<'a> StoredLog<'a> {
    pub(super) async fn find(
        app: &'a App,
        indexes: &'a Indexes,
        attempt: AttemptId,
    ) -> Result<Self> {
        let row = sqlx::query!(
            "select log_bytes, finished_at from attempts where id = $1",
            attempt.0
        );
        let row = row.fetch_optional(&app.db).await?;
        let row = row.ok_or_else(|| Error::NotFound(format!("there is no attempt {attempt}")))?;
        Ok(Self {
            app,
            indexes,
            attempt,
            size: row.log_bytes.unsigned_abs(),
            growing: row.finished_at.is_none(),
        })
    }

    /// The bytes whose lines this server has not counted yet.
    pub(super) fn unread(&self) -> u64 {
        self.size
            .saturating_sub(self.indexes.get(self.attempt).scanned())
    }

    pub(super) async fn window(&self, query: &Query) -> Result<Window> {
        let mut index = self.indexes.get(self.attempt);
        self.scan(index.scanned(), |chunk| {
            index.extend(chunk);
            true
        })
        .await?;
        self.indexes.keep(self.attempt, &index);

        let folds = Folds::new(index.steps(), query);
        let (lines, more) = if let Some(text) = query.search() {
            let from = query.from.unwrap_or(1);
            let Mark { line, offset } = index.mark_before(from);
            let mut search = Search::new(text, line, from)?;
            self.scan(offset, |chunk| search.feed(chunk)).await?;
            search.finish()
        } else {
            let rows = folds.row_of(index.lines());
            let wanted = wanted_lines(&folds.in_rows(query), rows);
            let more = wanted.end <= rows;
            (self.read(&index, folds.parts(wanted)).await?, more)
        };
        Ok(Window {
            lines,
            more,
            growing: self.growing,
            steps: index.steps().to_vec(),
            open: folds.open,
        })
    }

    async fn read(&self, index: &Index, parts: Vec<Part>) -> Result<Vec<Line>> {
        let mut lines = Vec::new();
        for part in parts {
            match part {
                Part::Fold(line) => lines.push(lines::empty(line)),
                Part::Lines(wanted) => {
                    let Mark { line, offset } = index.mark_before(wanted.start);
                    let mut splitter = Splitter::new(line, wanted);
                    self.scan(offset, |chunk| splitter.feed(chunk)).await?;
                    lines.extend(splitter.finish());
                }
            }
        }
        Ok(lines)
    }

    /// Gives `take` the log from `offset` on, for as long as it answers true.
    async fn scan(&self, offset: u64, mut take: impl FnMut(&Bytes) -> bool) -> Result<()> {
        let range = LogRange {
            offset: Some(offset),
            length: Some(self.size.saturating_sub(offset)),
            follow: None,
        };
        let mut chunks = logs::read(self.app, self.attempt, &range).await?;
        while chunks.try_next().await?.is_some_and(|chunk| take(&chunk)) {}
        Ok(())
    }
}

fn wanted_lines(query: &Query, total: u64) -> Range<u64> {
    let end = total + 1;
    let ending_at = |end: u64| end.saturating_sub(WINDOW).max(1)..end;
    match (query.line, query.from, query.before) {
        (Some(line), ..) => {
            ending_at((line.saturating_sub(ABOVE).max(1).min(end) + WINDOW).min(end))
        }
        (_, Some(from), _) if from <= total => from.max(1)..(from.max(1) + WINDOW).min(end),
        (_, _, Some(before)) if before > 1 => ending_at(before.min(end)),
        _ => ending_at(end),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_window_stays_inside_the_log_whatever_is_asked() {
        let line = |line| Query {
            line: Some(line),
            ..Query::default()
        };
        assert_eq!(wanted_lines(&Query::default(), 1000), 601..1001);
        assert_eq!(wanted_lines(&Query::default(), 0), 1..1);
        assert_eq!(wanted_lines(&line(500), 1000), 350..750);
        assert_eq!(wanted_lines(&line(0), 1000), 1..401);
        assert_eq!(wanted_lines(&line(u64::MAX), 1000), 601..1001);
        assert_eq!(
            wanted_lines(
                &Query {
                    from: Some(900),
                    ..Query::default()
                },
                1000
            ),
            900..1001
        );
        assert_eq!(
            wanted_lines(
                &Query {
                    from: Some(u64::MAX),
                    ..Query::default()
                },
                1000
            ),
            601..1001
        );
        assert_eq!(
            wanted_lines(
                &Query {
                    before: Some(101),
                    ..Query::default()
                },
                1000
            ),
            1..101
        );
    }

    proptest! {
            #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

            #[test]
            fn lines_and_matches_do_not_depend_on_how_the_log_arrives(log in "[ab\n]{0,200}", chunk in 1..40_usize) {
                let expected: Vec<_> = (1..).zip(log.lines().map(|line| line.as_bytes().to_vec())).collect();
                let mut index = Index::default();
    let mut splitter = Splitter::new(1, 1..1000);
                let mut search = Search::new("AB", 1, 1).unwrap();
                for chunk in log.as_bytes().chunks(chunk) {
                    index.extend(chunk);
                    splitter.feed(chunk);
                    search.feed(chunk);
                }
                let numbered = |lines: Vec<weft_web::log::Line>| Vec::from_iter(lines.into_iter().map(|line| (line.number, line.bytes)));
                prop_assert_eq!(index.lines(), expected.len() as u64);
                prop_assert_eq!(numbered(splitter.finish()), expected.clone());
                let matching = expected.into_iter().filter(|(_, line)| line.windows(2).any(|pair| pair == b"ab"));
                prop_assert_eq!(numbered(search.finish().0), Vec::from_iter(matching));
            }
        }
}
