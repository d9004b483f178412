//! Finding a benchmark, its history by architecture, and what a change did to it.

mod cards;
mod chart;

use maud::{Markup, html};
use weft_pipelines::catalog::arch_order;
use weft_protocol::{BenchmarkHistory, BenchmarkQuery, BenchmarkVerdict, RepoName};

pub(crate) use cards::{changes_card, values_card};

use crate::layout::RepoTab;
use crate::ui::{self, Tone};
use crate::{Page, links};

/// `is_cut_short` says that more benchmarks match than `names` has.
pub fn search(
    repo: &RepoName,
    query: &BenchmarkQuery,
    names: &[String],
    is_cut_short: bool,
) -> Page {
    let branch = query.branch.as_deref();
    let form = html! {
        form.filters role="search" {
            input type="search" name="name" value=(query.name) placeholder="Any part of a name" size="24"
                aria-label="Benchmark name" spellcheck="false" data-search;
            input name="branch" value=[branch] placeholder="Default branch" aria-label="Branch" size="16";
            button.button { "Search" }
        }
    };
    let body = html! {
        (ui::heading("Benchmarks", "Find a benchmark to see its chart for each architecture.", form))
        section.card {
            @if !names.is_empty() {
                ul.items.dense {
                    @for name in names { li { a.test-name href=(links::benchmark(repo, branch, name)) { (name) } } }
                }
                @if is_cut_short { p.pad.muted { "These are the first " (names.len()) ". Search to find the others." } }
            } @else if query.name.trim().is_empty() {
                (ui::empty("This branch has no benchmarks yet", html! {
                    p { "Name a job's JSON files of Google Benchmark, nvbench or pytest-benchmark, and each value is recorded:" }
                    (ui::command("benchmarks: [build/benchmarks.json]"))
                }))
            } @else {
                (ui::empty("No benchmark has that in its name", html! { p { "Try a shorter part." } }))
            }
        }
    };
    Page::new("Benchmarks", body)
        .in_repo(repo, RepoTab::Benchmarks)
        .live(false)
}

/// `history` is an error if the branch has no such benchmark.
pub fn page(
    repo: &RepoName,
    query: &BenchmarkQuery,
    history: Result<&BenchmarkHistory, &str>,
) -> Page {
    let branch = history.map_or(query.branch.as_deref(), |history| Some(&history.branch));
    let heading = |lead: Markup| {
        let title = html! { span.mono { (query.name) } };
        ui::heading(title, lead, ui::branch_form(&query.name, branch))
    };
    let body = match history {
        Ok(history) => html! {
            (heading(html! {
                "Its values in the latest runs of " a.branch href=(links::branch(repo, &history.branch)) { (history.branch) }
                ". Runners differ, so only a marked step is a confirmed change."
            }))
            (charts(history))
        },
        Err(cause) => html! { (heading(html! {})) (ui::mistake(cause)) },
    };
    Page::new(&query.name, body)
        .in_repo(repo, RepoTab::Benchmarks)
        .live(false)
}

fn charts(history: &BenchmarkHistory) -> Markup {
    let mut series = Vec::from_iter(&history.series);
    series.sort_by_cached_key(|it| arch_order(it.vendor, it.arch.as_deref()));
    let body = html! { ul.items.series { @for series in series { li { (chart::row(history, series)) } } } };
    ui::card("history", "History", html! {}, body)
}

fn tone(verdict: BenchmarkVerdict) -> Tone {
    match verdict {
        BenchmarkVerdict::Slower => Tone::Bad,
        BenchmarkVerdict::Faster => Tone::Good,
        BenchmarkVerdict::Unclear => Tone::Plain,
    }
}
