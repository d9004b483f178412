//! The list of runs.

use std::collections::BTreeMap;

use maud::{Markup, html};
use weft_protocol::{
    CellStatus, PickVerdict, RepoName, RunEvent, RunFilter, RunStatus, RunSummary,
};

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

/// One page of runs.
pub struct Found {
    pub runs: Vec<RunSummary>,
    /// More runs follow these.
    pub has_older: bool,
}

/// `found` is an error if the filter has a mistake. `may_start` offers to start a run of the filter's repository.
pub fn page(
    cx: &Context,
    filter: &RunFilter,
    repos: &[RepoName],
    found: Result<&Found, &str>,
    may_start: bool,
) -> Page {
    let start = html! {
        @if let Some(repo) = filter.repo.as_ref().filter(|_| may_start) { (start_button(repo, filter.branch.as_deref())) }
    };
    let body = html! {
        (ui::heading("Runs", "Newest first.", start))
        (filter_form(filter, repos))
        @match found {
            Ok(found) => (results(cx, filter, found)),
            Err(cause) => (ui::mistake(cause)),
        }
    };
    let mut page = Page::new("Runs", body);
    if let Ok(found) = found {
        page = page.live(found.runs.iter().any(|run| {
            run.status == RunStatus::Running || run.pick_verdict == Some(PickVerdict::Applies)
        }));
    }
    match &filter.repo {
        Some(repo) => page.in_repo(repo, RepoTab::Runs),
        None => page,
    }
}

fn results(cx: &Context, filter: &RunFilter, found: &Found) -> Markup {
    let Found { runs, has_older } = found;
    let all = links::runs(&RunFilter {
        repo: filter.repo.clone(),
        ..RunFilter::default()
    });
    let from = |before| {
        links::runs(&RunFilter {
            before,
            ..filter.clone()
        })
    };
    html! {
        section.card #runs {
            @if !runs.is_empty() {
                (list(cx, runs, filter.repo.is_none()))
            } @else if links::runs(filter) != all {
                (ui::empty("No run matches", html! {
                    @if filter.q.is_some() {
                        p { "A run must fit every word. Try a commit, " code { "#12" } ", a day such as " code { (cx.now.date_naive()) } ", or a part of a branch or a title." }
                    }
                    a href=(all) { "Clear the filter" }
                }))
            } @else {
                (none_yet(filter.repo.as_ref(), "main"))
            }
        }
        nav.row aria-label="Pages" {
            @if filter.before.is_some() { a.button href=(from(None)) { "Newest runs" } }
            @if *has_older { a.button rel="next" href=(from(runs.last().map(|run| run.id))) { "Older runs" } }
        }
    }
}

pub(crate) fn start_button(repo: &RepoName, name: Option<&str>) -> Markup {
    html! { a #start-run .button href=(links::start_run(repo, name)) { "Start a run" } }
}

pub(crate) fn search_box(words: Option<&str>) -> Markup {
    html! {
        input #find type="search" name="q" value=[words] placeholder="Find a run: commit, #12, branch, title"
            aria-label="Find a run by its commit, pull request, branch, title or day" spellcheck="false" autocapitalize="off";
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
    let whole = || RunFilter {
        before: None,
        ..filter.clone()
    };
    // Links set these. Each shows as a button that takes it off again.
    let exact = [
        (
            "branch",
            "Branch",
            filter.branch.clone(),
            RunFilter {
                branch: None,
                ..whole()
            },
        ),
        (
            "pr",
            "Pull request",
            filter.pr.map(|pr| pr.to_string()),
            RunFilter {
                pr: None,
                ..whole()
            },
        ),
        (
            "commit",
            "Commit",
            filter.commit.clone(),
            RunFilter {
                commit: None,
                ..whole()
            },
        ),
    ];
    html! {
        form #filter .filters action="/runs" role="search" {
            (search_box(filter.q.as_deref()))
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
            button.button { "Search" }
            @for (name, label, value, without) in &exact {
                @if let Some(value) = value {
                    input type="hidden" name=(name) value=(value);
                    a.button.quiet.applied href=(links::runs(without)) title="Take this filter off" {
                        span.clip { (label) " " b { (value) } } (ui::Icon::Cross)
                    }
                }
            }
        }
    }
}

/// The run of a pick goes by the pick's verdict, as its own page does.
fn look(run: &RunSummary) -> Look {
    match run.pick_verdict {
        Some(verdict) => super::pick::look_of(verdict, verdict != PickVerdict::Applies),
        None => run.status.into(),
    }
}

pub(crate) fn list(cx: &Context, runs: &[RunSummary], with_repo: bool) -> Markup {
    html! {
        ul.run-list {
            @for run in runs {
                li id={ "run-" (run.id) } {
                    div { (ui::badge(look(run))) }
                    div.run-text {
                        a.run-title href=(links::run(run.id)) { (title(run)) }
                        p.run-summary { (ui::prose(run.pick_summary.as_ref().unwrap_or(&run.summary))) }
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
                            @if run.finished_at.is_some() { span { "took " (ui::duration(run.duration(cx.now))) } }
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
                a href=(links::runs(&filter)) { "Pull request #" (pr) }
                @if let Some(from) = &run.head_branch { " from " span.branch { (from) } }
                " into"
            } @else { (event) }
            " " (branch)
            @if let Some(parent) = run.parent { " for " a href=(links::run(parent)) { "run " (parent) } }
        }
        (ui::commit(&run.commit))
        @if !run.actor.is_empty() { span { (run.actor) } }
        @if run.fork { span.tag { "fork" } }
        @if run.at_front { span.tag { "at the front of the queue" } }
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
