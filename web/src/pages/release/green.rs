//! The newest commit of a branch on which every required cell passed.

use itertools::Itertools;
use maud::{Markup, html};
use weft_protocol::{Green, RepoName, TestedCommit};

use super::{cell_list, green_link};
use crate::layout::RepoTab;
use crate::ui::{self, Icon, Look, Tone};
use crate::{Page, links};

pub fn page(repo: &RepoName, branch: &str, found: Result<&Green, &str>) -> Page {
    let choice = html! {
        form.filters action=(green_link(repo, None)) {
            input name="branch" value=(branch) aria-label="Branch" required spellcheck="false" autocapitalize="off";
            button.button { "Find" }
        }
    };
    let lead =
        "The newest commit of a branch on which every required cell passed, on every architecture.";
    let body = html! {
        (ui::heading("Newest green commit", lead, choice))
        @match found {
            Ok(green) => (result(green)),
            Err(why) => (ui::mistake(why)),
        }
    };
    let page = Page::new(format!("Newest green commit of {branch}"), body)
        .in_repo(repo, RepoTab::Releases);
    if found.is_ok() {
        page.live(false)
    } else {
        page
    }
}

fn result(green: &Green) -> Markup {
    let look = match green.commit {
        Some(_) => Look::new(Tone::Good, Icon::Check, "Green"),
        None => Look::new(Tone::Bad, Icon::Cross, "No green commit"),
    };
    html! {
        (ui::banner(look, &[green.summary()], html! {}))
        @if let Some(nearest) = &green.nearest { (commit(nearest)) }
    }
}

fn commit(tested: &TestedCommit) -> Markup {
    let title = html! { (ui::commit(&tested.commit)) " " (tested.subject) };
    let runs =
        html! { @for run in &tested.runs { a.aside href=(links::run(*run)) { "Run " (run) } } };
    let body = html! {
        @if tested.lacking.is_empty() {
            div.pad.stack {
                p { "To cut a release from it, with your branch's name in place of " code { "BRANCH" } ":" }
                (ui::command(&format!("git push origin {}:refs/heads/BRANCH", tested.commit)))
            }
        } @else {
            (cell_list(&tested.lacking.iter().collect_vec()))
        }
    };
    ui::card("commit", title, runs, body)
}
