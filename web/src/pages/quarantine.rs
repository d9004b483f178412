//! A repository's quarantined tests, and the forms that add and remove them.

use chrono::Days;
use maud::{Markup, html};
use serde::Deserialize;
use weft_pipelines::{CellId, Selector};
use weft_protocol::{QUARANTINE_DAYS, QuarantineReport, RepoName};

use super::workarounds::look;
use crate::layout::RepoTab;
use crate::{Context, Page, links, ui};

/// What the form starts with, when a button on another page leads here.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Suggestion {
    test: String,
    cells: String,
}

/// Leads to the form, filled in for a test that has failed in a cell.
pub(super) fn button(repo: &RepoName, test: &str, cell: &CellId) -> Markup {
    // With `split`, the test may be in another shard next time.
    let cells = Selector::text_for(&cell.without_shard());
    let form = links::with_query(
        &links::quarantine(repo),
        [("test", test), ("cells", &cells)],
    );
    html! { a.button.quiet.quarantine href={ (form) "#add" } { "Quarantine…" } }
}

pub fn page(
    cx: &Context,
    repo: &RepoName,
    reports: &[QuarantineReport],
    suggestion: &Suggestion,
    may_act: bool,
) -> Page {
    let lead =
        "A quarantined test still runs, but its failure does not fail its cell, on any branch.";
    let headings = ["Test", "Cells", "Can it go?", ">Until"];
    let body = html! {
        (ui::heading("Quarantine", lead, html! {}))
        section #quarantines .card {
            @if reports.is_empty() {
                (ui::empty("No test is quarantined", ui::command("weft quarantine add TEST --cells SELECTOR --reason TEXT")))
            } @else {
                (ui::table(&headings, html! { @for report in reports { (row(cx, repo, report, may_act)) } }))
            }
        }
        @if may_act { (ui::card("add", "Quarantine a test", html! {}, add_form(cx, repo, suggestion))) }
    };
    Page::new("Quarantine", body)
        .in_repo(repo, RepoTab::Quarantine)
        .live(false)
}

fn row(cx: &Context, repo: &RepoName, report: &QuarantineReport, may_act: bool) -> Markup {
    let quarantine = &report.quarantine;
    let remove = html! {
        input type="hidden" name="test" value=(quarantine.test);
        input type="hidden" name="cells" value=(quarantine.cells);
        button.button.remove { "Remove" }
    };
    html! {
            tr {
                            td.prose {
                    p.test-name { (quarantine.test) }
                    p { (quarantine.reason) }
                    p.muted { (quarantine.added_by) ", " (ui::ago(cx, quarantine.added_at)) }
                }
                td { code { (quarantine.cells) } }
    td.prose {
                    (ui::badge(look(report.status)))
                    p.muted.sentence {
                        (ui::prose(&report.why))
                        @if let Some(run) = report.run { " " a.aside href=(links::run(run)) { "See run " (run) } }
                    }
                }
                td.number {
                    p { (quarantine.until) }
                    @if may_act { (ui::action(cx, &format!("{}/remove", links::quarantine(repo)), remove)) }
                }
            }
        }
}

fn add_form(cx: &Context, repo: &RepoName, suggestion: &Suggestion) -> Markup {
    let url = links::quarantine(repo);
    let today = cx.now.date_naive();
    let usual_end = (today + Days::new(QUARANTINE_DAYS)).to_string();
    let value = |field, otherwise| cx.typed(&url, field).unwrap_or(otherwise);
    let fields = html! {
        div.pad.stack {
            label.field { "Test, with * and ? as wildcards" input.mono name="test" value=(value("test", &suggestion.test)) required spellcheck="false"; }
            label.field { "Cells, as a selector" input.mono name="cells" value=(value("cells", &suggestion.cells)) placeholder="sm_80" required spellcheck="false"; }
            label.field { "Reason" input name="reason" value=(value("reason", "")) required autocomplete="off"; }
            label.field { "Its last day, in UTC" input type="date" name="until" value=(value("until", &usual_end)) min=(today); }
            p.muted { "It goes on record under your name, and shows on release boards. A cell that has failed already needs a retry." }
            div { button.button.primary { "Quarantine" } }
        }
    };
    ui::form(cx, &url, fields)
}
