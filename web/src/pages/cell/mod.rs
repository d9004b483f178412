//! A cell: why it is as it is, its tests, its log, its attempts, and how to reproduce it.

mod attempts;
mod reproduce;
mod test_list;

use maud::{Markup, html};
use weft_pipelines::text::gibibytes;
use weft_pipelines::{CellId, Selector, Skipped};
use weft_protocol::{
    AttemptId, AttemptStatus, AttemptTests, CellBenchmarks, CellKernels, CellStatus, Measurement,
    Run, RunCell, RunSummary,
};

use crate::layout::RepoTab;
use crate::log::{self, Log};
use crate::pages::run::{RunRepo, cell_actions, failures, github_links, skip_look, superseded};
use crate::pages::{benchmarks, kernels, runs};
use crate::ui::{self, Look, Tone};
use crate::{Context, Page, links};

/// The most needs that are listed.
const MAX_NEEDS: usize = 20;

/// What one attempt left.
pub struct Output {
    pub attempt: AttemptId,
    pub log_query: log::Query,
    pub log: Log,
    pub tests: AttemptTests,
    /// None if `tests` holds only those that did not simply pass.
    pub tests_offset: Option<u32>,
    pub benchmarks: Vec<Measurement>,
}

/// `stored_pipeline` is the text of the run's pipeline, if the server stores it and the commit has none.
pub fn page(
    cx: &Context,
    run: &Run,
    cell: &RunCell,
    output: Option<&Output>,
    repo: &RunRepo,
    stored_pipeline: Option<&str>,
) -> Page {
    let (head, id) = (&run.head, &cell.cell.id);
    let look = Look::from(cell);
    let why = html! {
        @if !failures::why_is_first_error(cell) { p.verdict-sentence.sentence { (ui::prose(&cell.why_with_place())) } }
        @if look.tone == Tone::Built { p.muted { "It used no GPU, so it does not show that the code runs on one." } }
        @match cell.proved {
            Some(true) => p.muted {
                "Proved: its binaries hold kernels for " (cell.cell.archs.join(", ")) "."
                @if let Some(binaries) = &cell.binaries { " They have " (binaries.summary) "." }
            },
            Some(false) => p.muted {
                "Unproved: the job has no " code { "binaries" } ", so nothing shows that it compiled for " (cell.cell.archs.join(", ")) "."
            },
            None => {}
        }
        // The reason of a cell that passed says this already.
        @if let Some(why) = cell.not_reused.as_ref().filter(|_| cell.status != CellStatus::Passed) {
            p.muted { "Not reused: " (ui::prose(why)) "." }
        }
        @if let Some(source) = cell.reused_from {
            p { "The log and tests below are from " a href=(links::cell(source, id)) { "run " (source) } "." }
        }
        (failures::explanation(head, cell))
    };
    let body = html! {
        (heading(head, repo, id, html! { @if repo.may_act && !run.superseded { (cell_actions(cx, head, cell)) } }))
        (verdict(look, failures::labels(cell), why))
        @if run.superseded { (superseded(head)) }
        (kernels::card(head.id, &CellKernels::of_changed([cell])))
        (benchmarks::changes_card(&head.repo, &head.branch, head.id, &CellBenchmarks::of_all([cell])))
        @if let Some(output) = output {
            @if !speaks_for(cell, output.attempt) {
                (ui::notice(Tone::Warn, html! {
                    span #old-log { "The log and tests below are from an earlier attempt. " }
                    @if cell.result != Some(output.attempt) { a href=(links::cell(head.id, id)) { "Show the latest" } }
                    @else if !cell.status.is_finished() { "The next one has not started yet." }
                }))
            }
            (test_list::card(head, id, output, repo.may_act))
            (benchmarks::values_card(head, &output.benchmarks))
            section.card #log { (log::viewer(cx, output.attempt, &output.log_query, &output.log)) }
        } @else if !cell.status.is_finished() {
            section.card #no-log { (ui::empty("No log yet", html! { p { "It appears here once a runner takes this cell." } })) }
        }
        (attempts::card(cx, head.id, cell, output.map(|output| output.attempt)))
        div.columns {
            (ui::card("plan", "In the plan", html! {}, plan(run, cell)))
            (ui::card("reproduce", "Reproduce it", html! {}, reproduce::body(run, cell, repo, stored_pipeline)))
        }
    };
    Page::new(format!("{}: {id}", look.word), body)
        .in_repo(&head.repo, RepoTab::Runs)
        .live(!cell.status.is_finished())
}

pub fn skipped(run: &RunSummary, cell: &Skipped, repo: &RunRepo) -> Page {
    let selector = Selector::text_for(&cell.id);
    let why = html! {
        p.verdict-sentence.sentence { (ui::prose(&cell.why)) }
        @if cell.kind.is_ruled_out() {
            p.muted { "This cell was skipped. Only a change to the pipeline brings it back." }
        } @else if run.pr.is_some() {
            p.muted { "This cell was skipped. To run it, comment on the pull request:" }
            (ui::command(&format!("/weft run {selector}")))
        } @else {
            p.muted { "This cell was skipped. To run it on the branch's tip:" }
            (ui::command(&format!(
                "weft run {} --repo {} --cells {}", ui::shell_word(&run.branch), run.repo, ui::shell_word(&selector)
            )))
        }
    };
    let body = html! { (heading(run, repo, &cell.id, html! {})) (verdict(skip_look(cell.kind), html! {}, why)) };
    Page::new(format!("Skipped: {}", cell.id), body)
        .in_repo(&run.repo, RepoTab::Runs)
        .live(false)
}

fn heading(run: &RunSummary, repo: &RunRepo, id: &CellId, actions: Markup) -> Markup {
    html! {
        div.heading {
            div {
                a.crumb href=(links::run(run.id)) { "Run " (run.id) ": " (runs::title(run)) }
                h1.mono { (id) }
                p.meta { (runs::origin(run)) (github_links(run, repo)) }
            }
            (actions)
        }
    }
}

fn verdict(look: Look, labels: Markup, why: Markup) -> Markup {
    html! {
        section #verdict .verdict.(look.tone.class()) {
            span.verdict-icon { (look.icon) }
            div.verdict-text.stack.tight {
                div.row { p.verdict-word role="status" { (look.word) } (labels) }
                (why)
            }
        }
    }
}

fn plan(run: &Run, cell: &RunCell) -> Markup {
    let planned = &cell.cell;
    let spec = &planned.spec;
    html! {
        dl.facts.pad {
            dt { "Why" } dd.sentence { (ui::prose(&cell.why_planned)) }
            @if let Some(vendor) = planned.vendor {
                dt { "Target" }
                dd {
                    (vendor.title()) " " (planned.archs.join(", "))
                    @if let Some(version) = &planned.toolkit { ", " (ui::toolkit(vendor, version)) }
                }
            }
            @if let Some(backend) = &planned.backend {
                dt { "Target" } dd { (backend) @for arch in planned.archs.iter().filter(|arch| *arch != backend) { " " (arch) } }
            }
            dt { "Asks for" }
            dd {
                @if spec.gpus == 0 { "No GPU" } @else { (ui::count(spec.gpus as usize, "GPU")) }
                @if spec.resources.gpu_memory_mib > 0 { " with " (gibibytes(spec.resources.gpu_memory_mib)) }
                @if spec.resources.cpus > 0 { ", " (ui::count(spec.resources.cpus as usize, "CPU")) }
                @if spec.resources.memory_mib > 0 { ", " (gibibytes(spec.resources.memory_mib)) " of memory" }
                ", " (spec.os)
                @if let Some(cpu) = spec.cpu { ", " (cpu.as_str()) }
                @for tag in &spec.runs_on { " " span.tag { (tag) } }
            }
            @if let Some(image) = &spec.image { dt { "Image" } dd { code { (image.name) } } }
            @if spec.deploy { dt { "Deploys" } dd { "One run at a time, and again only if a person asks" } }
            @for (key, value) in &cell.outputs { dt { "Output " (key) } dd { code { (value) } } }
            @if !planned.needs.is_empty() {
                dt { "Needs" }
                dd.stack.tight {
                    @for need in run.cells.iter().filter(|need| planned.needs.contains(&need.cell.id)).take(MAX_NEEDS) {
                        p.row { (ui::badge(need)) a.mono href=(links::cell(run.head.id, &need.cell.id)) { (need.cell.id) } }
                    }
                    @if planned.needs.len() > MAX_NEEDS { p.muted { "and " (planned.needs.len() - MAX_NEEDS) " more" } }
                }
            }
            @for workaround in &planned.workarounds {
                dt { "Workaround" }
                dd {
                    (workaround.issue)
                    @if let Some(until) = workaround.until { ", until " (until) }
                    @for tests in &workaround.expect_failure { ", expects " code { (tests) } " to fail" }
                }
            }
            @if let Some(original) = &planned.probe_of {
                dt { "Probe" } dd { "Repeats " a.mono href=(links::cell(run.head.id, original)) { (original) } " without its workarounds" }
            }
        }
    }
}

/// Whether the cell's status is what this attempt made it. A cell that was retried keeps its last attempt until the next.
fn speaks_for(cell: &RunCell, attempt: AttemptId) -> bool {
    let own = cell.attempts.iter().find(|own| own.id == attempt);
    cell.result == Some(attempt)
        && match cell.status {
            CellStatus::Waiting
            | CellStatus::Queued
            | CellStatus::Blocked
            | CellStatus::NoRunner => false,
            CellStatus::Cancelled => own.is_some_and(|own| own.status == AttemptStatus::Cancelled),
            _ => true,
        }
}
