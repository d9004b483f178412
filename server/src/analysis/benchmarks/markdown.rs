//! What became of benchmarks, as Markdown for comments.

use itertools::Itertools;
use weft_protocol::{BenchmarkChange, BenchmarkVerdict, Benchmarks, CellBenchmarks, RunId};
use weft_web::links;

use crate::forge::markdown::{Document, code, prose, text};
use crate::platform::text::{clip, count};

const MAX_CELLS: usize = 6;
const MAX_ROWS: usize = 10;
const MAX_NAME: usize = 120;

/// Says what became of the benchmarks of these cells of `run`. `site` is the dashboard's address.
pub(crate) fn add_benchmark_changes(
    document: &mut Document,
    site: &str,
    run: RunId,
    cells: &[CellBenchmarks],
) {
    if cells.is_empty() {
        return;
    }
    document.add("**Benchmarks**, which inform and do not decide the check");
    for CellBenchmarks { cell, benchmarks } in cells.iter().take(MAX_CELLS) {
        // Each comparison would change a sentence that names its run, and the comment with it.
        let why = match benchmarks.settled {
            true => prose(&benchmarks.why),
            false => "It is being compared with the base.".to_owned(),
        };
        let declared = match benchmarks.declared_gpu {
            true => " That GPU was declared by its runner, and may be simulated.",
            false => "",
        };
        let (name, link) = (code(cell.as_str()), links::cell(run, cell));
        document.add(format!("[{name}]({site}{link}): {why}{declared}"));
        document.add(table(benchmarks));
    }
    if cells.len() > MAX_CELLS {
        let more = count(cells.len() - MAX_CELLS, "more cell");
        document.add(format!("The run's page has the benchmarks of {more}."));
    }
}

/// A change's figures. Each starts with a number, which needs no escapes, and may go on with a unit of the user's.
pub(crate) fn figures_in_markdown(change: &BenchmarkChange) -> [String; 4] {
    change
        .figures_in_words()
        .map(|figure| match figure.split_once(' ') {
            Some((number, rest)) => format!("{number} {}", text(rest)),
            None => figure,
        })
}

/// Nothing, if none is listed.
fn table(benchmarks: &Benchmarks) -> String {
    let row = |(verdict, change): (BenchmarkVerdict, &BenchmarkChange)| {
        let name = text(&clip(&change.benchmark.name, MAX_NAME));
        let verdict = verdict.word_for(&change.benchmark);
        let figures = figures_in_markdown(change);
        format!("| {name} | {verdict} | {} |", figures.join(" | "))
    };
    let rows = benchmarks.changes().take(MAX_ROWS).map(row).join("\n");
    if rows.is_empty() {
        return rows;
    }
    let more = match benchmarks.counts.total().saturating_sub(MAX_ROWS) {
        0 => String::new(),
        more => format!("\n\nAnd {more} more."),
    };
    format!(
        "| Benchmark | Result | {} |\n| --- | --- |{}\n{rows}{more}",
        BenchmarkChange::FIGURES.join(" | "),
        " ---: |".repeat(BenchmarkChange::FIGURES.len())
    )
}
