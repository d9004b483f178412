//! What can be done with a result, and the same batch on other branches.

use itertools::Itertools;
use maud::{Markup, html};
use weft_protocol::{NextAction, NextStep, Pick, PickReport, PickVerdict, RepoName};

use super::form::{self, PickForm};
use super::{look, look_of};
use crate::layout::RepoTab;
use crate::ui;
use crate::{Context, Page, links};

/// A button for each next step. The first stands out.
pub(super) fn buttons(cx: &Context, repo: &RepoName, report: &PickReport) -> Markup {
    let label = |step: &NextStep| match step.action {
        NextAction::Validate if report.run.is_some() => "Validate it again".to_owned(),
        _ => {
            let words = step.words();
            let (first, rest) = words.split_at_checked(1).unwrap_or_default();
            first.to_uppercase() + rest
        }
    };
    html! {
        @if !report.next.is_empty() {
            div #next-steps .release-actions {
                @for (place, step) in report.next.iter().enumerate() {
                    @let button = html! { button.button.primary[place == 0] id=(step.action) { (label(step)) } };
                    (form::button(cx, repo, &PickForm::of(&step.request), button))
                }
            }
        }
    }
}

/// The form that holds this batch, for changing it.
pub(super) fn same_batch(report: &PickReport) -> PickForm {
    PickForm {
        onto: report.onto.clone(),
        picks: report.picks.iter().map(Pick::spec).join(" "),
        from: report.from.clone(),
        head: report.head.clone().unwrap_or_default(),
        revert: report.revert,
        ..PickForm::default()
    }
}

/// `weft pick` for this batch, to which a caller adds flags.
fn command(report: &PickReport) -> String {
    format!(
        "weft pick {} --from {} --onto {}",
        same_batch(report).picks,
        ui::shell_word(&report.from),
        ui::shell_word(&report.onto)
    )
}

pub(super) fn landing_by_hand(report: &PickReport) -> Markup {
    let onto = &report.onto;
    let steps = html! {
        div.pad.stack {
            @if let Some(head) = &report.head {
                p { "Merge " span.branch { (head) } " into " span.branch { (onto) } "." }
            } @else if report.revert {
                p { "Run " code { "git revert" } " on " span.branch { (onto) } " in a clone, and push that." }
            } @else {
                p { "Make the picks in a clone, and push them:" }
                (ui::command(&format!("{} --checkout picked && git push origin picked:{}", command(report), ui::shell_word(onto))))
            }
        }
    };
    ui::card("next", "To land it", html! {}, steps)
}

pub(super) fn by_hand(report: &PickReport) -> Markup {
    let batch = command(report);
    let steps = html! {
        div.pad.stack {
            @if report.revert {
                p { "Run " code { "git revert" } " in a clone, and open a pull request into the branch. Weft validates that in the same way." }
            } @else {
                p { "Make the picks in a clone, which stops at the conflict:" }
                (ui::command(&format!("{batch} --checkout resolved")))
                p { "Then push that branch, and validate it:" }
                (ui::command(&format!("{batch} --head resolved")))
            }
        }
    };
    ui::card("next", "To resolve it by hand", html! {}, steps)
}

pub(super) fn siblings(report: &PickReport) -> Markup {
    let list = html! {
        ul.items.dense.reasons {
            @for it in &report.siblings {
                li {
                    div { (ui::badge(look_of(it.verdict, it.finished))) }
                    p { a.branch href=(links::pick(it.id)) { (it.onto) } " " span.muted { (ui::prose(&it.summary)) } }
                }
            }
        }
    };
    html! { @if !report.siblings.is_empty() { (ui::card("siblings", "The same batch on other branches", html! {}, list)) } }
}

/// The dry run of one batch on several branches. `sent` is the form that asked for it.
pub fn dry_runs(cx: &Context, repo: &RepoName, sent: &PickForm, reports: &[PickReport]) -> Page {
    let all = PickForm {
        dry_run: false,
        ..sent.clone()
    };
    let controls = html! {
        a.button href=(all.link(repo)) { "Change the batch" }
        @if reports.iter().all(|report| report.verdict == PickVerdict::Applies) {
            (form::button(cx, repo, &all, html! { button #validate .button.primary { "Validate on all" } }))
        }
    };
    let row = |report: &PickReport| {
        let alone = PickForm {
            onto: report.onto.clone(),
            also_onto: String::new(),
            ..sent.clone()
        };
        html! {
            tr {
                td { a.branch href=(links::release(repo, &report.onto)) { (report.onto) } }
                td.nowrap { (ui::badge(look(report))) }
                td.prose { p { (report.summary) } @for warning in &report.warnings { p.muted { (warning) } } }
                td { (form::button(cx, repo, &alone, html! { button.button { "See the picks" } })) }
            }
        }
    };
    let title = format!("A dry run on {} branches", reports.len());
    let body = html! {
        (ui::heading(&title, "Nothing was run, and nothing is kept.", controls))
        section #branches .card { (ui::table(&["Branch", "Verdict", "Why", "Details"], html! { @for report in reports { (row(report)) } })) }
    };
    Page::new(title, body).in_repo(repo, RepoTab::Releases)
}
