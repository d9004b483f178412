//! The list of runs.

use std::collections::BTreeMap;

use maud::{Markup, html};
use weft_protocol::{CellStatus, RepoName, RunEvent, RunFilter, RunStatus, RunSummary};

use crate::layout::RepoTab;
use crate::ui::{self, Look};
use crate::{Context, Page, links};

const STATUSES: [RunStatus; 5] = [
    RunStatus::Running,
    RunStatus::AwaitingApproval,
    RunStatus::Failed,
    RunStatus::Passed,
    RunStatus::Cancelled,
];

/// `older` says that more runs follow these.
pub fn page(
    cx: &Context,
    filter: &RunFilter,
    repos: &[RepoName],
    runs: &[RunSummary],
    older: bool,
) -> Page {
    let narrowed = filter.pr.is_some()
        || filter.branch.is_some()
        || filter.status.is_some()
        || filter.before.is_some();
    let from = |before| {
        links::runs(&RunFilter {
            before,
            ..filter.clone()
        })
    };
    let body = html! {
        (ui::heading("Runs", "Newest first.", filter_form(filter, repos)))
        section.card #runs {
            @if !runs.is_empty() {
                (list(cx, runs, filter.repo.is_none()))
            } @else if narrowed {
                (ui::empty("No run matches", html! {
                    a href=(links::runs(&RunFilter { repo: filter.repo.clone(), ..RunFilter::default() })) {
                        "Clear the filter"
                    }
                }))
            } @else {
                (none_yet(filter.repo.as_ref(), "main"))
            }
        }
        nav.row aria-label="Pages" {
            @if filter.before.is_some() { a.button href=(from(None)) { "Newest runs" } }
            @if older { a.button rel="next" href=(from(runs.last().map(|run| run.id))) { "Older runs" } }
        }
    };
    let page =
        Page::new("Runs", body).live(runs.iter().any(|run| run.status == RunStatus::Running));
    match &filter.repo {
        Some(repo) => page.in_repo(repo, RepoTab::Runs),
        None => page,
    }
}

pub(crate) fn none_yet(repo: Option<&RepoName>, branch: &str) -> Markup {
    let repo = repo.map_or("OWNER/NAME", RepoName::as_str);
    let next = html! {
        p { "Open a pull request, push a commit, or start a run yourself:" }
        (ui::command(&format!("weft run {} --repo {repo}", ui::shell_word(branch))))
    };
    ui::empty("No runs yet", next)
}

fn filter_form(filter: &RunFilter, repos: &[RepoName]) -> Markup {
    html! {
        form.filters action="/runs" role="search" {
            select name="repo" aria-label="Repository" {
                option value="" { "All repositories" }
                @for repo in repos { option selected[filter.repo.as_ref() == Some(repo)] { (repo) } }
            }
            select name="status" aria-label="Status" {
                option value="" { "Any status" }
                @for status in STATUSES {
                    option value=(status) selected[filter.status == Some(status)] { (Look::from(status).word) }
                }
            }
            input name="branch" value=[&filter.branch] placeholder="Branch" aria-label="Branch" size="12" data-search;
            input name="pr" value=[filter.pr] placeholder="PR number" aria-label="Pull request number" size="9"
                inputmode="numeric" pattern="\\s*#?[0-9]+\\s*";
            button.button { "Filter" }
        }
    }
}

pub(crate) fn list(cx: &Context, runs: &[RunSummary], with_repo: bool) -> Markup {
    html! {
        ul.run-list {
            @for run in runs {
                li id={ "run-" (run.id) } {
                    div { (ui::badge(run.status)) }
                    div.run-text {
                        a.run-title href=(links::run(run.id)) { (title(run)) }
                        p.run-summary { (ui::prose(&run.summary)) }
                        p.meta {
                            span { "Run " (run.id) }
                            @if with_repo { a href=(links::repo_runs(&run.repo)) { (run.repo) } }
                            (origin(run))
                        }
                    }
                    div.run-side {
                        (progress(&run.counts))
                        p.meta {
                            (ui::ago(cx, run.created_at))
                            @if let Some(end) = run.finished_at { span { "took " (ui::duration(end - run.created_at)) } }
                        }
                    }
                }
            }
        }
    }
}

pub(crate) fn title(run: &RunSummary) -> String {
    if run.title.trim().is_empty() {
        format!("{} at {}", run.branch, run.commit.short())
    } else {
        run.title.clone()
    }
}

/// What started a run, on which commit, and for whom: items of a `.meta` line.
pub(crate) fn origin(run: &RunSummary) -> Markup {
    let branch =
        html! { a.branch href=(links::branch(&run.repo, &run.branch)) { (run.shown_name()) } };
    let event = match run.event {
        RunEvent::PullRequest => "Pull request into",
        RunEvent::MergeGroup => "Merge queue of",
        RunEvent::Push => "Push to",
        RunEvent::Tag => "Tag",
        RunEvent::Pick => "Picks onto",
        RunEvent::Manual => "Manual run of",
        RunEvent::Schedule => "Scheduled run of",
        RunEvent::Baseline => "Baseline on",
        RunEvent::Bisect => "Bisection on",
    };
    html! {
        span {
            @if let Some(pr) = run.pr.filter(|_| run.event == RunEvent::PullRequest) {
                @let filter = RunFilter { repo: Some(run.repo.clone()), pr: Some(pr), ..RunFilter::default() };
                a href=(links::runs(&filter)) { "Pull request #" (pr) } " into"
            } @else { (event) }
            " " (branch)
            @if let Some(parent) = run.parent { " for " a href=(links::run(parent)) { "run " (parent) } }
        }
        (ui::commit(&run.commit))
        @if !run.actor.is_empty() { span { (run.actor) } }
        @if run.fork { span.tag { "fork" } }
    }
}

/// A bar of a run's cells by status, and the same in words.
pub(crate) fn progress(counts: &BTreeMap<CellStatus, u32>) -> Markup {
    let total: u32 = counts.values().sum();
    let mut counts: Vec<_> = counts.iter().filter(|(_, count)| **count > 0).collect();
    counts.sort_by_key(|(status, _)| (!status.is_finished(), **status != CellStatus::Running));
    let starts = counts.iter().scan(0, |next, (_, count)| {
        Some(std::mem::replace(next, *next + **count))
    });
    html! {
        @if total > 0 {
            div.progress {
                svg.meter viewBox={ "0 0 " (total) " 1" } preserveAspectRatio="none" aria-hidden="true" {
                    @for ((status, count), start) in counts.iter().zip(starts) {
                        rect.(Look::from(**status).tone.class()) x=(start) width=(count) height="1" {}
                    }
                }
                p.meta {
                    @for (status, count) in &counts {
                        span { (ui::number(u64::from(**count))) " " (Look::from(**status).word.to_lowercase()) }
                    }
                }
            }
        }
    }
}
