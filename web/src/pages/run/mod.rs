//! A run: its verdict in a sentence, what failed, the grid, and a reason for every cell.

mod actions;
pub(crate) mod failures;
mod grid;
mod reasons;

use maud::{Markup, html};
use weft_pipelines::{CodeKind, Skipped};
use weft_protocol::{
    CellBenchmarks, CellKernels, EndCause, PickReport, Run, RunCell, RunEvent, RunFilter,
    RunStatus, RunSummary,
};

use crate::layout::RepoTab;
use crate::pages::{self, kernels, runs};
use crate::ui::{self, Look, Tone};
use crate::{Context, Page, links};

pub(crate) use actions::cell_actions;
pub(crate) use reasons::skip_look;

/// The most files named for each kind of code.
const MAX_FILES: usize = 20;

/// In a run of more cells, the grid would push the failures out of sight, so they go above it.
const SMALL_RUN: usize = 30;

/// The cells that the filter lets through.
struct Shown<'a> {
    cells: Vec<&'a RunCell>,
    skipped: Vec<&'a Skipped>,
}

/// What the pages of a run need to know of its repository.
pub struct RunRepo {
    /// The reader may retry, cancel, approve and waive there.
    pub may_act: bool,
    /// Its own page on GitHub. None for a plain git remote.
    pub web_url: Option<String>,
    pub default_branch: String,
}

/// `filter` is a selector as it was typed.
pub fn page(
    cx: &Context,
    run: &Run,
    pick: Option<&PickReport>,
    filter: &str,
    repo: &RunRepo,
) -> Page {
    let head = &run.head;
    let may_act = repo.may_act && !run.superseded;
    // The run of a pick goes by the pick's verdict, because the run can pass while the picks stay untested.
    let (look, summary) = match pick {
        Some(pick) if head.event == RunEvent::Pick => (pages::pick::look(pick), &pick.summary),
        _ => (Look::from(head.status), &head.summary),
    };
    let parsed = (!filter.trim().is_empty())
        .then(|| run.selector(filter))
        .transpose();
    let selector = parsed.as_ref().ok().and_then(Option::as_ref);
    let shown = Shown {
        cells: run
            .cells
            .iter()
            .filter(|cell| selector.is_none_or(|it| cell.matches(it)))
            .collect(),
        skipped: run
            .notes
            .skipped
            .iter()
            .filter(|cell| selector.is_none_or(|it| it.matches_skipped(cell)))
            .collect(),
    };
    let grid = html! {
        @if let Err(error) = &parsed {
            div.pad { (ui::mistake(&error.to_string())) }
        }
        @if shown.cells.is_empty() && shown.skipped.is_empty() {
            (ui::empty("No cell matches", html! {
                p { "Try a vendor, a job or a status, such as " code { "amd" } ", " code { "test sm>=80" } " or " code { "status=failed" } "." }
            }))
        } @else {
            (grid::grid(cx, run, &shown))
        }
    };
    let (failures, is_large) = (
        failures::card(head, &shown.cells),
        run.cells.len() > SMALL_RUN,
    );
    let body = html! {
        div.heading {
            div {
                h1 { (runs::title(head)) }
                p.meta { span { "Run " (head.id) } (runs::origin(head)) (ui::ago(cx, head.created_at)) (github_links(head, repo)) }
            }
            @if may_act && parsed.is_ok() { (actions::run_actions(cx, run, &shown, selector.map(|_| filter))) }
        }
        (verdict(cx, run, look, summary, may_act))
        @if run.superseded { (superseded(head)) }
        @if let Some(pick) = pick { (pages::pick::notice(pick, head.event)) }
        @if !run.notes.warnings.is_empty() {
            (ui::notice(Tone::Warn, html! { @for warning in &run.notes.warnings { p.sentence { (ui::prose(warning)) } } }))
        }
        @if is_large { (failures) }
        @if !(run.cells.is_empty() && run.notes.skipped.is_empty()) {
            (ui::card("matrix", "Grid", filter_form(run, filter), grid))
        }
        @if !is_large { (failures) }
        (kernels::card(head.id, &CellKernels::of_changed(shown.cells.iter().copied())))
        (super::benchmarks::changes_card(&head.repo, &head.branch, head.id, &CellBenchmarks::of_notable(shown.cells.iter().copied())))
        (reasons::card(head.id, &shown))
        (details(run))
    };
    let title = format!("{}: {}", look.word, runs::title(head));
    // Optional cells may go on after the verdict.
    let goes_on =
        head.status.is_finished() && run.cells.iter().any(|cell| !cell.status.is_finished());
    let awaits_verdict = pick.is_some_and(|pick| !pick.finished);
    let active = head.status == RunStatus::Running || goes_on || awaits_verdict;
    Page::new(title, body)
        .in_repo(&head.repo, RepoTab::Runs)
        .live(active)
}

fn verdict(cx: &Context, run: &Run, look: Look, summary: &str, may_act: bool) -> Markup {
    let head = &run.head;
    let can_approve = may_act && head.status == RunStatus::AwaitingApproval;
    let details = run.problem_in_detail();
    let has_bad_pipeline = head.cause == Some(EndCause::Change)
        && details.is_some_and(|details| Some(details) != run.problem.as_deref().map(str::trim));
    let sentence = if can_approve {
        "This commit comes from a fork. Read it before you let it run."
    } else if has_bad_pipeline {
        // The summary is the first of the errors below.
        "The pipeline is not valid, so nothing ran."
    } else {
        summary
    };
    let side = html! {
        div.run-side {
            @if can_approve { (actions::approve(cx, head)) } @else {
                (runs::progress(&head.counts))
                p.meta {
                    @if head.status.is_finished() { "Took " } @else { "So far " }
                    (ui::duration(head.duration(cx.now)))
                }
                @if let Some(end) = run.expected_end {
                    p #expected-end .meta title=(end.format("%F %T UTC")) { "Should end " (weft_model::text::time_left(end - cx.now)) }
                }
            }
        }
        @if let Some(details) = details { pre.output tabindex="0" { (details) } }
    };
    ui::banner(look, &[sentence.to_owned()], side)
}

/// Items of a `.meta` line. The commits that picks make are not on GitHub, and a bisection may be trying those.
pub(crate) fn github_links(run: &RunSummary, repo: &RunRepo) -> Markup {
    html! {
        @if let Some(url) = &repo.web_url {
            @if let Some(pr) = run.pr { (ui::outside_link(&format!("{url}/pull/{pr}"), &format!("#{pr} on GitHub"))) }
            @if !matches!(run.event, RunEvent::Pick | RunEvent::Bisect) {
                (ui::outside_link(&format!("{url}/commit/{}", run.commit), "Commit on GitHub"))
            }
        }
    }
}

pub(crate) fn superseded(run: &RunSummary) -> Markup {
    let branch = run.pr.is_none().then(|| run.branch.clone());
    let later = links::runs(&RunFilter {
        repo: Some(run.repo.clone()),
        pr: run.pr,
        branch,
        ..RunFilter::default()
    });
    ui::notice(
        Tone::Plain,
        html! { "A newer run has taken this one's place. " a href=(later) { "See the later runs" } },
    )
}

fn filter_form(run: &Run, filter: &str) -> Markup {
    html! {
        form.filters action=(links::run(run.head.id)) role="search" {
            input.mono type="search" name="cells" value=(filter) placeholder="amd status=failed" size="26"
                aria-label="Filter by selector" spellcheck="false" autocapitalize="off" data-search;
            button.button { "Filter" }
            @if !filter.is_empty() { a.button.quiet href=(links::run(run.head.id)) { "Show all" } }
        }
    }
}

fn details(run: &Run) -> Markup {
    let head = &run.head;
    let facts = html! {
        dl.facts.pad {
            dt { "Commit" } dd { code { (head.commit) } }
            @if let Some(base) = &head.base { dt { "Base" } dd { code { (base) } } }
            @if let Some(tested) = head.tested.as_ref().filter(|tested| **tested != head.commit) {
                dt { "Tested as" } dd { code { (tested) } span.muted { ", merged into the base" } }
            }
            @for (name, value) in &run.inputs { dt { "Input " (name) } dd { code { (value) } } }
            @if let Some(approver) = &run.approved_by { dt { "Approved by" } dd { (approver) } }
            @for kind in CodeKind::ALL {
                @let files = run.notes.code.of(kind);
                @if !files.is_empty() {
                    dt { "Changed " (kind.title()) " code" }
                    dd {
                        @for file in files.iter().take(MAX_FILES) { p { code { (file.path) } " " span.muted { (file.why) } } }
                        @if files.len() > MAX_FILES { p.muted { "and " (ui::count(files.len() - MAX_FILES, "more file")) } }
                    }
                }
            }
            @if run.cells.iter().any(|cell| cell.binaries.is_some()) {
                dt { "Kernels" } dd { a href=(links::kernels(head.id, None)) { "Each build against the base" } }
            }
            @if let Some(version) = &run.planner_version { dt { "Planned by" } dd { "Weft " (version) } }
        }
    };
    let exports = html! {
        @for (name, rows) in [("Cells", "cells"), ("Tests", "tests")] {
            span.muted {
                (name) ": "
                a href={ (links::run(head.id)) "/export?format=csv&rows=" (rows) } { "CSV" } ", "
                a href={ (links::run(head.id)) "/export?format=json&rows=" (rows) } { "JSON" }
            }
        }
    };
    ui::card("details", "About this run", exports, facts)
}
