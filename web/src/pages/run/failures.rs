//! What broke, on which hardware, and whether this change did it.

use maud::{Markup, html};
use weft_protocol::{CellStatus, Diagnosis, Finding, RunCell, RunSummary};

use crate::links;
use crate::ui::{self, Look};

const MAX_CELLS: usize = 10;
const MAX_TESTS: usize = 5;

fn needs_attention(cell: &RunCell) -> bool {
    cell.status.is_script_failure()
        || matches!(cell.status, CellStatus::Errored | CellStatus::NoRunner)
        || cell.finding == Some(Finding::Flaky)
}

pub(super) fn card(run: &RunSummary, cells: &[&RunCell]) -> Markup {
    let mut cells: Vec<_> = cells.iter().copied().filter(|cell| needs_attention(cell)).collect();
    if cells.is_empty() {
        return html! {};
    }
    cells.sort_by_key(|cell| {
        (cell.status == CellStatus::Passed, !cell.cell.required, cell.finding != Some(Finding::New))
    });
    let body = html! {
        ul.items {
            @for cell in cells.iter().take(MAX_CELLS) {
                li.stack.tight {
                    div.row {
                        (ui::badge(Look::from(*cell)))
                        a.cell-name href=(links::cell(run.id, &cell.cell.id)) { (cell.cell.id) }
                        (labels(cell))
                    }
                    p.sentence { (ui::prose(&cell.cell.why)) }
                    (explanation(run, cell))
                    (failed_tests(run, cell))
                }
            }
            @if cells.len() > MAX_CELLS {
                li.muted { "And " (ui::count(cells.len() - MAX_CELLS, "more cell")) ". Filter the matrix, or open one from it." }
            }
        }
    };
    ui::card("failures", "What went wrong", html! {}, body)
}

/// The finding, and whatever else changes how a cell's result should be read.
pub(crate) fn labels(cell: &RunCell) -> Markup {
    html! {
        @if let Some(finding) = cell.finding { (ui::badge(finding)) }
        @if let Some(guard) = &cell.cell.guard { span.tag { "guard: " (guard) } }
        @if !cell.cell.required { span.tag { "optional" } }
        @if cell.declared_gpu { (ui::declared("declared GPU")) }
    }
}

/// The first error, the comparison with the base, the pattern and the commit to blame, as far as each is known.
pub(crate) fn explanation(run: &RunSummary, cell: &RunCell) -> Markup {
    html! {
        @if let Some(diagnosis) = cell.diagnosis.as_ref().filter(|_| cell.status != CellStatus::Passed) {
            (first_error(diagnosis, &links::cell(run.id, &cell.cell.id)))
        }
        @if let Some(evidence) = &cell.evidence {
            p.sentence {
                (ui::prose(&evidence.why))
                @if let Some(baseline) = evidence.baseline { " " a.aside href=(links::run(baseline)) { "See run " (baseline) } }
            }
            @if let Some(pattern) = &evidence.pattern {
                p {
                    "Across the matrix, it " strong { (pattern.text) } ". "
                    a.aside href=(links::run_cells(run.id, &pattern.selector)) { "Show " code { (pattern.selector) } }
                }
            }
        }
        @if let Some(bisection) = &cell.bisection {
            @if let Some(culprit) = &bisection.culprit {
                p { "Broken by " (ui::commit(&culprit.commit)) " " strong { (culprit.subject) } ", found by bisection." }
            } @else {
                p.sentence { (ui::prose(&bisection.why)) }
            }
        }
    }
}

fn first_error(diagnosis: &Diagnosis, cell_page: &str) -> Markup {
    let line = diagnosis.log_line;
    html! {
        a.first-error href={ (cell_page) "?line=" (line) "#L" (line) } title="Open this line of the log" { (diagnosis) }
        @if let Some(explanation) = &diagnosis.explanation { p.sentence { (ui::prose(explanation)) } }
    }
}

fn failed_tests(run: &RunSummary, cell: &RunCell) -> Markup {
    let new = cell.evidence.as_ref().map_or(&[][..], |evidence| &evidence.new_tests);
    let old = cell.failed_tests.iter().filter(|test| !new.contains(test));
    let total = cell.tests.map_or(0, |tests| tests.failed as usize).max(cell.failed_tests.len());
    html! {
        @if total > 0 {
            p.row {
                @for test in new.iter().chain(old).take(MAX_TESTS) {
                    a.test-name href=(links::test(&run.repo, Some(&run.branch), test)) {
                        (test) @if new.contains(test) { span.tag.bad { "new" } }
                    }
                }
                @if total > MAX_TESTS { span.muted { "and " (ui::count(total - MAX_TESTS, "more test")) } }
            }
        }
    }
}
