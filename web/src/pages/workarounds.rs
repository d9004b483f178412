//! A branch's workarounds, with their age and expiry, and whether they can go.

use maud::{Markup, html};
use weft_protocol::{RepoName, WorkaroundReport, WorkaroundStatus};

use crate::layout::RepoTab;
use crate::ui::{self, Icon, Look, Tone};
use crate::{Context, Page, links};

const EXAMPLE: &str =
    "workarounds:\n  - cells: gfx90a\n    issue: \"#1146\"\n    expect_failure: [\"conv.asm_*\"]";

pub(super) fn look(status: WorkaroundStatus) -> Look {
    match status {
        WorkaroundStatus::Removable => Look::new(Tone::Good, Icon::Check, "Can go"),
        WorkaroundStatus::Needed => Look::new(Tone::Warn, Icon::Flag, "Still needed"),
        WorkaroundStatus::Untried => Look::new(Tone::Plain, Icon::Question, "Not tried"),
    }
}

/// `workarounds` is an error if the branch is not known.
pub fn page(
    cx: &Context,
    repo: &RepoName,
    branch: &str,
    workarounds: Result<&[WorkaroundReport], &str>,
) -> Page {
    let form = html! {
        form.filters {
            input name="branch" value=(branch) aria-label="Branch" size="16" data-search;
            button.button { "Show branch" }
        }
    };
    let workarounds = match workarounds {
        Ok(workarounds) => workarounds,
        Err(cause) => {
            let body = html! { (ui::heading("Workarounds", "", form)) (ui::mistake(cause)) };
            return Page::new("Workarounds", body).in_repo(repo, RepoTab::Workarounds);
        }
    };
    let lead = html! { "In the pipeline of " a.branch href=(links::branch(repo, branch)) { (branch) } ", as of its last run." };
    let body = html! {
        (ui::heading("Workarounds", lead, form))
        section.card {
            @if workarounds.is_empty() {
                (ui::empty("No workarounds", html! {
                    p { "Declare one in the pipeline, and Weft tells you when it can go:" }
                    (ui::command(EXAMPLE))
                }))
            } @else {
                (ui::table(&["Issue", "Cells", "Can it go?", ">Age", ">Expires"], html! { @for it in workarounds { (row(cx, it)) } }))
            }
        }
    };
    Page::new("Workarounds", body)
        .in_repo(repo, RepoTab::Workarounds)
        .live(false)
}

fn row(cx: &Context, workaround: &WorkaroundReport) -> Markup {
    let days = usize::try_from((cx.now - workaround.since).num_days()).unwrap_or(0);
    html! {
        tr {
            td { b { (workaround.issue) } }
            td { code { (workaround.cells) } }
            td.prose {
                (ui::badge(look(workaround.status)))
                p.muted.sentence {
                    (ui::prose(&workaround.why))
                    @if let Some(run) = workaround.run { " " a.aside href=(links::run(run)) { "See run " (run) } }
                }
            }
            td.number title={ "Since " (workaround.since.date_naive()) } {
                @if days == 0 { "Under a day" } @else { (ui::count(days, "day")) }
            }
            td.number {
                @if let Some(until) = workaround.until { p { (until) } } @else { span.muted { "Never" } }
                @if workaround.expired { (ui::badge(Look::new(Tone::Bad, Icon::Hourglass, "Expired"))) }
            }
        }
    }
}
