//! What a change did to the kernels of a run's builds.

use maud::{Markup, html};
use weft_protocol::{CellKernels, KernelChange, RunId, RunSummary};

use crate::layout::RepoTab;
use crate::pages::runs;
use crate::ui::{self, Tone};
use crate::{Page, links};

/// The most changes of one cell on a page that has several cells.
const MOST_OF_EACH: usize = 50;
/// The most cells in a card on another page.
const MOST_IN_CARD: usize = 4;

pub fn page(run: &RunSummary, builds: &[CellKernels]) -> Page {
    let most = if builds.len() == 1 {
        usize::MAX
    } else {
        MOST_OF_EACH
    };
    let (changed, unchanged): (Vec<_>, Vec<_>) =
        builds.iter().partition(|build| !build.changes.is_empty());
    let body = html! {
        div.heading {
            div {
                a.crumb href=(links::run(run.id)) { "Run " (run.id) ": " (runs::title(run)) }
                h1 { "Kernels" }
                p.lead { "Each build against the same cell on the base. Stack, shared memory and code are in bytes." }
            }
        }
        @if builds.is_empty() {
            section.card { (ui::empty("No kernels were compared", html! {
                p { "That happens when a run ends, for each cell that passed with " code { "binaries" } "." }
            })) }
        }
        @for build in changed { section.card { (changes(run.id, build, most)) } }
        @if !unchanged.is_empty() {
            (ui::card("unchanged", "No change is known", html! {}, html! {
                ul.items.dense { @for build in unchanged { li { (summary(run.id, build)) } } }
            }))
        }
    };
    Page::new(format!("Kernels of run {}", run.id), body)
        .in_repo(&run.repo, RepoTab::Runs)
        .live(!run.status.is_finished())
}

/// The first changes of the first few of these builds, for the page of a run, a cell or a pick.
pub(crate) fn card(run: RunId, builds: &[CellKernels]) -> Markup {
    let all = html! { a.aside href=(links::kernels(run, None)) { "Every build's kernels" } };
    let body = html! {
        @for build in builds.iter().take(MOST_IN_CARD) { (changes(run, build, MOST_OF_EACH)) }
        @if builds.len() > MOST_IN_CARD {
            p.pad.muted { "Kernels changed in " (ui::count(builds.len() - MOST_IN_CARD, "more cell")) "." }
        }
    };
    html! { @if !builds.is_empty() { (ui::card("kernels", "Changed kernels", all, body)) } }
}

fn summary(run: RunId, build: &CellKernels) -> Markup {
    html! { p { a.mono href=(links::cell(run, &build.cell)) { (build.cell) } " " span.muted { (build.summary) } } }
}

fn changes(run: RunId, build: &CellKernels, most: usize) -> Markup {
    let listed = &build.changes[..build.changes.len().min(most)];
    let unlisted = build.summary.counts.total().saturating_sub(listed.len());
    let figures = KernelChange::FIGURES.map(|figure| format!(">{figure}"));
    let mut headings = vec!["Kernel", "Architecture", "Change"];
    headings.extend(figures.iter().map(String::as_str));
    html! {
        div.pad { (summary(run, build)) }
        (ui::table(&headings, html! { @for change in listed { (row(change)) } }))
        @if unlisted > 0 {
            p.pad.muted {
                @if most == usize::MAX { "The other " (unlisted) " are not kept; " code { "weft inspect --against" } " lists all." }
                @else { a href=(links::kernels(run, Some(&build.cell))) { "And " (unlisted) " more" } }
            }
        }
    }
}

fn row(change: &KernelChange) -> Markup {
    html! {
        tr {
            td.prose { code { (change.name) } }
            td.nowrap { (change.arch) }
            td.nowrap {
                (change.verb())
                @if change.starts_to_spill() { " " span.tag.(Tone::Warn.class()) { "starts to spill" } }
            }
            @for figure in change.figures_in_words() { td.number { (figure) } }
        }
    }
}
