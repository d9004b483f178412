//! A repository's release branches and tags, with their states.

use maud::{Markup, html};
use weft_protocol::{ListedBranch, ReleaseList, RepoName};

use super::{board_look, green_link, notes_link, ready_look, tag_link};
use crate::layout::RepoTab;
use crate::ui::{self, Icon, Look, Tone};
use crate::{Page, links};

pub fn page(repo: &RepoName, list: &ReleaseList) -> Page {
    let controls = html! {
        a.button href=(green_link(repo, Some(&list.default_branch))) { "Find a commit to cut from" }
        a.button href=(notes_link(repo, None)) { "Write release notes" }
    };
    let branches = html! {
        @match &list.branches {
            Err(problem) => div.pad.stack {
                (ui::notice(Tone::Bad, html! {
                    p { "The pipeline of " span.branch { (list.default_branch) } " is broken, so Weft cannot tell which branches are releases." }
                }))
                pre.output { (problem) }
            },
            Ok(branches) if branches.is_empty() => (ui::empty("No release branches", html! {
                p { "Push a branch such as " code { "rel-1.0" } ", or name yours under " code { "releases" } " in the pipeline." }
            })),
            Ok(branches) => ul.items.reasons { @for it in branches { (branch(repo, it)) } },
        }
    };
    let tags = html! {
        ul.items.dense.reasons {
            @for (name, is_ready) in &list.tags {
                li {
                    div { (ui::badge(is_ready.map_or(Look::new(Tone::Plain, Icon::Dash, "No record"), ready_look))) }
                    p { a.branch href=(tag_link(repo, name)) { (name) } }
                }
            }
        }
    };
    let body = html! {
        (ui::heading("Releases", "Each release branch and tag has a board: is it ready to ship, and what does it still lack?", controls))
        (ui::card("branches", "Branches", html! {}, branches))
        @if !list.tags.is_empty() { (ui::card("tags", "Latest tags", html! {}, tags)) }
    };
    Page::new("Releases", body)
        .in_repo(repo, RepoTab::Releases)
        .live(false)
}

fn branch(repo: &RepoName, branch: &ListedBranch) -> Markup {
    let (look, why) = match &branch.board {
        Some(Ok(board)) => (board_look(board), board.reasons.join(" ")),
        Some(Err(why)) => (
            Look::new(Tone::Warn, Icon::Question, "Unknown"),
            why.lines().next().unwrap_or_default().to_owned(),
        ),
        None => (Look::new(Tone::Plain, Icon::Dash, "Older"), String::new()),
    };
    html! {
        li {
            div { (ui::badge(look)) }
            div {
                p { a.branch href=(links::release(repo, &branch.name)) { (branch.name) } }
                @if !why.is_empty() { p.muted { (ui::prose(&why)) } }
            }
        }
    }
}
