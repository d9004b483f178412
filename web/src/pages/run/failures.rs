//! What broke, on which hardware, and whether this change did it.

use maud::{Markup, html};
use weft_protocol::{CellStatus, Diagnosis, Finding, RunCell, RunSummary};

use crate::links;
use crate::ui::{self, Look};

const MAX_STORIES: usize = 4;
const MAX_ALIKE: usize = 12;
const MAX_TESTS: usize = 5;

fn needs_attention(cell: &RunCell) -> bool {
    cell.status.is_script_failure()
        || matches!(cell.status, CellStatus::Errored | CellStatus::NoRunner)
        || cell.finding == Some(Finding::Flaky)
        || !cell.warnings.is_empty()
}

/// Whether one account serves for both cells.
fn same_story(one: &RunCell, other: &RunCell) -> bool {
    let labels = |it: &RunCell| {
        (
            Look::from(it),
            it.finding,
            it.cell.required,
            it.cell.guard.clone(),
            it.declared_gpu,
        )
    };
    let error = |it: &RunCell| {
        it.diagnosis
            .as_ref()
            .map(|error| (error.to_string(), error.explanation.clone()))
    };
    labels(one) == labels(other)
        && (&one.warnings, &one.ran_on) == (&other.warnings, &other.ran_on)
        && (&one.cell.why, &one.failed_tests) == (&other.cell.why, &other.failed_tests)
        && (&one.evidence, &one.bisection, error(one))
            == (&other.evidence, &other.bisection, error(other))
}

/// Whether the cell's reason only repeats the error that its explanation quotes.
pub(crate) fn why_is_first_error(cell: &RunCell) -> bool {
    cell.diagnosis
        .as_ref()
        .is_some_and(|diagnosis| diagnosis.to_string() == cell.cell.why)
}

pub(super) fn card(run: &RunSummary, cells: &[&RunCell]) -> Markup {
    let mut cells: Vec<_> = cells
        .iter()
        .copied()
        .filter(|cell| needs_attention(cell))
        .collect();
    if cells.is_empty() {
        return html! {};
    }
    cells.sort_by_key(|cell| {
        (
            cell.status == CellStatus::Passed,
            !cell.cell.required,
            cell.finding != Some(Finding::New),
        )
    });
    let mut groups: Vec<Vec<&RunCell>> = Vec::new();
    let mut left_out = 0;
    for cell in cells {
        match groups.iter().position(|group| same_story(group[0], cell)) {
            Some(place) if groups[place].len() < MAX_ALIKE => groups[place].push(cell),
            None if groups.len() < MAX_STORIES => groups.push(vec![cell]),
            _ => left_out += 1,
        }
    }
    let body = html! {
        ul.items {
            @for group in &groups {
                @let first = group[0];
                li.stack.tight {
                    div.row { (ui::badge(first)) (labels(first)) }
                    p.row { @for cell in group { a.cell-name href=(links::cell(run.id, &cell.cell.id)) { (cell.cell.id) } } }
                    @if !why_is_first_error(first) { p.sentence { (ui::prose(&first.cell.why)) } }
                    (explanation(run, first))
                    (failed_tests(run, first))
                }
            }
            @if left_out > 0 {
                li.muted { "And " (ui::count(left_out, "more cell")) ". Filter the grid, or open one from it." }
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
        @if !cell.ran_on.is_empty() { span.tag { "ran on " (cell.ran_on.join(", ")) } }
        @if cell.declared_gpu { (ui::declared("declared GPU")) }
    }
}

/// The first error, the comparison with the base, the pattern and the commit to blame, as far as each is known.
pub(crate) fn explanation(run: &RunSummary, cell: &RunCell) -> Markup {
    html! {
        @if let Some(diagnosis) = cell.diagnosis.as_ref().filter(|_| cell.status != CellStatus::Passed) {
            (first_error(diagnosis, &links::cell(run.id, &cell.cell.id)))
        }
        @if let Some(lines) = &cell.log_end { pre.output.log-end tabindex="0" aria-label="The end of the log" { (lines) } }
        @for warning in &cell.warnings { p.sentence { span.tag { "warning" } " " (ui::prose(warning)) } }
        @if let Some(evidence) = &cell.evidence {
            p.sentence {
                (ui::prose(&evidence.why))
                @if let Some(baseline) = evidence.baseline { " " a.aside href=(links::run(baseline)) { "See run " (baseline) } }
            }
            @if let Some(pattern) = &evidence.pattern {
                p {
                    // Cells that fail in another way are red too, and are no part of the pattern.
                    @match cell.finding {
                        Some(Finding::New) => "Counting new failures alone, ",
                        Some(Finding::Preexisting) => "Counting old failures alone, ",
                        _ => "Counting failures with no baseline alone, ",
                    }
                    (cell.cell.job) " " strong { (pattern.text) } ". "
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
    let new = cell
        .evidence
        .as_ref()
        .map_or(&[][..], |evidence| &evidence.new_tests);
    let total = cell
        .tests
        .map_or(0, |tests| tests.failed as usize)
        .max(cell.failed_tests.len());
    html! {
        @if total > 0 {
            p.row {
                @for test in cell.failed_tests_new_first().take(MAX_TESTS) {
                    a.test-name href=(links::test(&run.repo, Some(&run.branch), test)) {
                        (test) @if new.contains(test) { span.tag.bad { "new" } }
                    }
                }
                @if total > MAX_TESTS { span.muted { "and " (ui::count(total - MAX_TESTS, "more test")) } }
            }
        }
    }
}
