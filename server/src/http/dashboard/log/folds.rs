//! Counts a log in rows, as the viewer shows it: a folded step is one row, whatever its length, and is never read.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use weft_web::log::{Query, Step};

pub(super) struct Folds {
    /// The numbers of the steps that passed and are open all the same.
    pub open: BTreeSet<u32>,
    /// The lines of each folded step, in order.
    folded: Vec<RangeInclusive<u64>>,
}

/// A stretch of a window.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Part {
    Lines(Range<u64>),
    /// The step that starts at this line.
    Fold(u64),
}

impl Folds {
    /// A step that passed is folded, unless the query opens it or marks one of its lines.
    pub(super) fn new(steps: &[Step], query: &Query) -> Self {
        let asked = query.open_steps();
        let (mut open, mut folded) = (BTreeSet::new(), Vec::new());
        for step in steps {
            let Some(lines) = step.foldable_lines() else {
                continue;
            };
            if asked.contains(&step.number) || query.line.is_some_and(|line| lines.contains(&line))
            {
                open.insert(step.number);
            } else {
                folded.push(lines);
            }
        }
        Self { open, folded }
    }

    /// The row that shows a line, or the fold that hides it.
    pub(super) fn row_of(&self, line: u64) -> u64 {
        let hidden =
            |fold: &RangeInclusive<u64>| line.min(*fold.end()).saturating_sub(*fold.start());
        line - self.folded.iter().map(hidden).sum::<u64>()
    }

    /// The first line of a row.
    fn line_of(&self, row: u64) -> u64 {
        self.folded
            .iter()
            .fold(row, |line, fold| match *fold.start() < line {
                true => line + (fold.end() - fold.start()),
                false => line,
            })
    }

    /// The same place in the log, in rows.
    pub(super) fn in_rows(&self, query: &Query) -> Query {
        Query {
            line: query.line.or(query.near).map(|line| self.row_of(line)),
            from: query.from.map(|line| self.row_of(line)),
            before: query
                .before
                .map(|line| self.row_of(line.saturating_sub(1)) + 1),
            ..Query::default()
        }
    }

    pub(super) fn parts(&self, rows: Range<u64>) -> Vec<Part> {
        let wanted = self.line_of(rows.start)..self.line_of(rows.end);
        let (mut parts, mut next) = (Vec::new(), wanted.start);
        for fold in self
            .folded
            .iter()
            .filter(|fold| wanted.contains(fold.start()))
        {
            parts.extend([Part::Lines(next..*fold.start()), Part::Fold(*fold.start())]);
            next = fold.end() + 1;
        }
        parts.push(Part::Lines(next..wanted.end));
        parts.retain(|part| !matches!(part, Part::Lines(lines) if lines.is_empty()));
        parts
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use weft_model::steps::StepEnd;

    use super::super::wanted_lines;
    use super::Part::{Fold, Lines};
    use super::*;

    /// Of a log with two long steps that passed, and a short one that failed.
    fn shown(query: &str) -> Vec<Part> {
        let steps = [
            (1, 2, 90_000, 0),
            (2, 90_001, 200_000, 0),
            (3, 200_001, 200_010, 1),
        ];
        let steps = steps.map(|(number, line, last, code)| Step {
            number,
            name: String::new(),
            line,
            end: Some((last, StepEnd::new(Some(code), Duration::ZERO))),
        });
        let uri = format!("/?{query}").parse().unwrap();
        let query = axum::extract::Query::<Query>::try_from_uri(&uri).unwrap().0;
        let folds = Folds::new(&steps, &query);
        folds.parts(wanted_lines(&folds.in_rows(&query), folds.row_of(200_010)))
    }

    #[test]
    fn a_folded_step_is_one_row_of_a_window() {
        let all = [Lines(1..2), Fold(2), Fold(90_001), Lines(200_001..200_011)];
        for query in [
            "",
            "near=500",
            "line=200005",
            "open=x,,3,99",
            "before=0",
            "line=18446744073709551615",
        ] {
            assert_eq!(shown(query), all, "{query}");
        }
        assert_eq!(shown("from=100000"), all[2..]);
        assert_eq!(shown("before=90001"), all[..2]);
        assert_eq!(shown("before=3"), all[..2]);
    }

    #[test]
    fn a_step_opens_for_a_marked_line_or_when_asked() {
        assert_eq!(shown("line=5000"), [Lines(4850..5250)]);
        assert_eq!(
            shown("near=90001&open=2"),
            [Lines(1..2), Fold(2), Lines(90_001..90_399)]
        );
        assert_eq!(
            shown("open=1"),
            [Lines(89_612..90_001), Fold(90_001), Lines(200_001..200_011)]
        );
    }
}
