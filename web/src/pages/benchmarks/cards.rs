//! The cards about benchmarks on the pages of runs, cells and picks.

use maud::{Markup, html};
use weft_model::benchmarks::in_words;
use weft_protocol::{
    BenchmarkChange, BenchmarkVerdict, CellBenchmarks, Measurement, RepoName, RunId, RunSummary,
};

use super::tone;
use crate::{links, ui};

/// The most cells in a card.
const MAX_CELLS: usize = 20;
/// The most changes of one cell, in a card that has several cells.
const MOST_OF_EACH: usize = 10;
const MAX_VALUES: usize = 200;

/// What became of the benchmarks of these cells of `run`, which is on or into `branch`.
pub(crate) fn changes_card(
    repo: &RepoName,
    branch: &str,
    run: RunId,
    cells: &[CellBenchmarks],
) -> Markup {
    let most = if cells.len() == 1 {
        usize::MAX
    } else {
        MOST_OF_EACH
    };
    let chart = |name: &str| links::benchmark(repo, Some(branch), name);
    let body = html! {
        @for cell in cells.iter().take(MAX_CELLS) { (changes(run, cell, most, chart)) }
        @if cells.len() > MAX_CELLS {
            p.pad.muted { "And " (ui::count(cells.len() - MAX_CELLS, "more cell")) "; " code { "weft show " (run) " --benchmarks" } " lists all." }
        }
    };
    let aside = html! { span.aside.muted { "They inform, and do not decide the verdict" } };
    html! { @if !cells.is_empty() { (ui::card("benchmarks", "Benchmarks", aside, body)) } }
}

fn changes(
    run: RunId,
    CellBenchmarks { cell, benchmarks }: &CellBenchmarks,
    most: usize,
    chart: impl Fn(&str) -> String,
) -> Markup {
    let listed = Vec::from_iter(benchmarks.changes().take(most));
    let unlisted = benchmarks.counts.total().saturating_sub(listed.len());
    let figures = BenchmarkChange::FIGURES.map(|figure| format!(">{figure}"));
    let mut headings = vec!["Benchmark", "Result"];
    headings.extend(figures.iter().map(String::as_str));
    html! {
        div.pad {
            p {
                a.mono href=(links::cell(run, cell)) { (cell) } " " span.muted { (ui::prose(&benchmarks.why)) }
                @if let Some(run) = benchmarks.confirmation { " " a href=(links::run(run)) { "See the comparison" } }
                @if benchmarks.declared_gpu { " " (ui::declared("declared GPU")) }
            }
        }
        @if !listed.is_empty() {
            (ui::table(&headings, html! {
                @for (verdict, change) in &listed { (row(*verdict, change, &chart(&change.benchmark.name))) }
            }))
        }
        @if unlisted > 0 { p.pad.muted { "And " (unlisted) " more." } }
    }
}

fn row(verdict: BenchmarkVerdict, change: &BenchmarkChange, chart: &str) -> Markup {
    html! {
        tr {
            td.prose {
                a.mono href=(chart) { (change.benchmark.name) }
                @if let Some(bisection) = &change.bisection { p.muted { (bisection.why) } }
            }
            td.nowrap { span.tag.(tone(verdict).class()) { (verdict.word_for(&change.benchmark)) } }
            @for figure in change.figures_in_words() { td.number { (figure) } }
        }
    }
}

/// What one attempt of a cell of `run` measured.
pub(crate) fn values_card(run: &RunSummary, values: &[Measurement]) -> Markup {
    let rows = html! {
        @for Measurement { benchmark, value } in values.iter().take(MAX_VALUES) {
            tr {
                td.prose { a.mono href=(links::benchmark(&run.repo, Some(&run.branch), &benchmark.name)) { (benchmark.name) } }
                td.number { (in_words(*value, &benchmark.unit)) }
                td.nowrap { (benchmark.direction) }
            }
        }
    };
    let body = html! {
        (ui::table(&["Benchmark", ">Value", "Better"], rows))
        @if values.len() > MAX_VALUES {
            p.pad.muted { "And " (values.len() - MAX_VALUES) " more; " code { "weft show " (run.id) " --benchmarks CELL" } " lists all." }
        }
    };
    html! { @if !values.is_empty() { (ui::card("values", "Measured values", html! {}, body)) } }
}
