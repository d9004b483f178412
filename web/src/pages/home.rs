//! The overview: each repository's branches with their health per architecture, the active runs and the queue.

use maud::{Markup, html};
use weft_protocol::{ArchQueue, BranchHealth, RepoName, RunStatus, RunSummary};

use crate::pages::{branch, fleet, runs};
use crate::ui::{self, Tone};
use crate::{Context, Page, links};

/// The rest are on the repository's own page.
const MAX_BRANCHES: usize = 4;

pub struct Overview {
    pub repos: Vec<RepoHealth>,
    /// Running, or waiting for approval.
    pub active: Vec<RunSummary>,
    /// The latest that have ended.
    pub recent: Vec<RunSummary>,
    pub queue: Vec<ArchQueue>,
}

pub struct RepoHealth {
    pub name: RepoName,
    pub default_branch: String,
    pub branches: Vec<BranchHealth>,
}

pub fn page(cx: &Context, overview: &Overview) -> Page {
    let Overview {
        repos,
        active,
        recent,
        queue,
    } = overview;
    if repos.is_empty() {
        return Page::new("Overview", first_steps()).live(false);
    }
    let all_runs = html! { a href="/runs" { "All runs" } };
    let idle = ui::empty(
        "Nothing is running",
        html! { p { "Runs start with a pull request, a push or " code { "weft run" } "." } },
    );
    let body = html! {
        (ui::heading("Overview", "What the latest commit of each branch is known to work on.", html! {}))
        @for repo in repos { (repo_card(cx, repo)) }
        div.columns.wide-first {
            (ui::card("active", "Active runs", html! {}, if active.is_empty() { idle } else { runs::list(cx, active, repos.len() > 1) }))
            (ui::card("queue", "Queue", html! {}, fleet::queue::brief(cx, queue)))
        }
        @if !recent.is_empty() { (ui::card("recent", "Recent runs", all_runs, runs::list(cx, recent, repos.len() > 1))) }
    };
    Page::new("Overview", body).live(active.iter().any(|run| run.status == RunStatus::Running))
}

fn repo_card(cx: &Context, repo: &RepoHealth) -> Markup {
    let body = html! {
        @if repo.branches.is_empty() {
            (runs::none_yet(Some(&repo.name), &repo.default_branch))
        } @else {
            (branch::list(cx, &repo.name, &repo.branches[..repo.branches.len().min(MAX_BRANCHES)]))
        }
    };
    let aside = html! {
        @if repo.branches.len() > MAX_BRANCHES { a href=(links::repo(&repo.name)) { "All " (repo.branches.len()) " branches" } }
        a href=(links::repo_runs(&repo.name)) { "Runs" }
    };
    ui::card(
        &format!("repo-{}", repo.name),
        html! { a href=(links::repo(&repo.name)) { (repo.name) } },
        aside,
        body,
    )
}

fn first_steps() -> Markup {
    html! {
        div.narrow.card.pad.stack {
            h1 { "Welcome to Weft" }
            (ui::notice(Tone::Plain, "There is no repository here that you can see yet."))
            ol.steps {
                li { p { "In a clone, write a pipeline and commit it." } (ui::command("weft init")) }
                li {
                    p { a href="/github/setup" { "Connect to GitHub" } ", or with a token add the repository yourself." }
                    (ui::command("weft repo add OWNER/NAME"))
                }
                li { p { "On each GPU machine, start a worker." } (fleet::start_a_worker()) }
            }
        }
    }
}
