//! Benchmarks, for a terminal.

use itertools::Itertools;
use weft_model::benchmarks::in_words;
use weft_model::text::count;
use weft_protocol::{BenchmarkChange, BenchmarkVerdict, CellBenchmarks, Measurement, RunId};

use super::kernels::name;
use super::style::{BAD, BOLD, DIM, GOOD, paint};
use super::{Table, Text};

/// The most cells in the report of a run or a pick, and the most changes of each.
const MOST_CELLS: usize = 6;
const MOST_CHANGES: usize = 10;

/// The first changes of the first of these cells of `run`, and where to find the rest.
pub(crate) fn in_brief(run: RunId, cells: &[CellBenchmarks]) -> String {
    let shown = cells.iter().take(MOST_CELLS);
    let mut text = shown.map(|cell| of_cell(cell, MOST_CHANGES)).join("");
    let is_cut_short = |cell: &CellBenchmarks| cell.benchmarks.counts.total() > MOST_CHANGES;
    if cells.len() > MOST_CELLS || cells.iter().any(is_cut_short) {
        text += &paint(
            DIM,
            format!("There are more; see `weft show {run} --benchmarks`\n"),
        );
    }
    text
}

/// All that is listed of these cells.
pub(crate) fn in_full(cells: &[CellBenchmarks]) -> String {
    let text = cells.iter().map(|cell| of_cell(cell, usize::MAX)).join("");
    match text.trim_start() {
        "" => "No cell of this run has `benchmarks`.\n".to_owned(),
        text => text.to_owned(),
    }
}

fn of_cell(CellBenchmarks { cell, benchmarks }: &CellBenchmarks, most: usize) -> String {
    let declared = match benchmarks.declared_gpu {
        true => " That GPU was declared, not detected.",
        false => "",
    };
    let cell = paint(BOLD, Text(cell.as_str()));
    let mut text = format!("\n{cell}: {}{declared}\n", Text(&benchmarks.why));
    let listed = benchmarks.changes().take(most).collect_vec();
    if !listed.is_empty() {
        let headings = [
            "BENCHMARK",
            "RESULT",
            "BEFORE",
            "AFTER",
            "CHANGE",
            "INTERVAL",
        ];
        text += &Table::of(headings, listed.iter().copied().map(row), "").to_string();
    }
    let searches = listed
        .iter()
        .filter_map(|(_, change)| change.bisection.as_ref());
    for (why, steps) in searches.map(|it| &it.why).counts().into_iter().sorted() {
        text += &format!("{}: {}\n", count(steps, "step"), Text(why));
    }
    text
}

fn row((verdict, change): (BenchmarkVerdict, &BenchmarkChange)) -> [String; 6] {
    let style = match verdict {
        BenchmarkVerdict::Slower => BAD,
        BenchmarkVerdict::Faster => GOOD,
        BenchmarkVerdict::Unclear => DIM,
    };
    let figures = change.figures_in_words();
    let [before, after, ratio, interval] = figures.map(|figure| Text(&figure).to_string());
    let verdict = paint(style, verdict.word_for(&change.benchmark));
    [
        name(&change.benchmark.name),
        verdict,
        before,
        after,
        ratio,
        interval,
    ]
}

/// What one attempt measured.
pub(crate) fn values(values: &[Measurement]) -> Table<3> {
    let row = |Measurement { benchmark, value }: &Measurement| {
        [
            name(&benchmark.name),
            Text(&in_words(*value, &benchmark.unit)).to_string(),
            benchmark.direction.to_string(),
        ]
    };
    let none = "It has no values. A cell gets them by passing with `benchmarks`.";
    Table::of(
        ["BENCHMARK", "VALUE", "BETTER"],
        values.iter().map(row),
        none,
    )
}
