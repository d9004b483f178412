//! Retry, waive, move to the front, cancel and approve.

use maud::{Markup, html};
use weft_pipelines::{CellId, Selector};
use weft_protocol::{CellStatus, EndCause, Run, RunCell, RunStatus, RunSummary};

use super::Shown;
use crate::{Context, links, ui};

fn url(run: &RunSummary, verb: &str) -> String {
    format!("{}/{verb}", links::run(run.id))
}

fn is_cancelled(run: &RunSummary) -> bool {
    run.status == RunStatus::Cancelled && run.cause != Some(EndCause::Draft)
}

fn can_waive(run: &RunSummary, cell: &RunCell) -> bool {
    cell.cell.required && !cell.status.satisfies_gate() && !is_cancelled(run)
}

/// With a `filter`, a retry and a waiver are for the cells that it shows.
///
/// While any button applies, all of them keep their places, so that a second click cannot land on another one.
pub(super) fn run_actions(cx: &Context, run: &Run, shown: &Shown, filter: Option<&str>) -> Markup {
    let head = &run.head;
    let has_no_plan =
        run.cells.is_empty() && head.status.is_finished() && head.status != RunStatus::Passed;
    let can_go_on = filter.is_none() && (has_no_plan || is_cancelled(head));
    let can_retry = can_go_on || shown.cells.iter().any(|cell| cell.status.did_not_pass());
    let first_waivable = shown
        .cells
        .iter()
        .filter(|cell| can_waive(head, cell))
        .min_by_key(|cell| !cell.status.is_script_failure());
    let can_cancel =
        !head.status.is_finished() || run.cells.iter().any(|cell| !cell.status.is_finished());
    if !can_retry && !can_cancel && first_waivable.is_none() {
        return html! {};
    }
    let retry = html! {
        input type="hidden" name="cells" value=[filter];
        button #retry .button.primary disabled[!can_retry] {
            @if filter.is_some() { "Retry those shown that did not pass" } @else { "Retry what did not pass" }
        }
    };
    let is_queued = head.status == RunStatus::Running;
    html! {
        div.row.actions {
            (ui::action(cx, &url(head, "retry"), retry))
            @if let Some(cell) = first_waivable {
                @let first = Selector::text_for(&cell.cell.id);
                (waive(cx, head, ToWaive::Selected(filter.unwrap_or(&first))))
            } @else {
                button.button disabled { "Waive…" }
            }
            (ui::action(cx, &url(head, "front"), html! {
                button #front .button disabled[!is_queued] title="Its cells go before all others in the queue" { "Move to front" }
            }))
            (ui::action(cx, &url(head, "cancel"), html! { button #cancel .button.danger disabled[!can_cancel] { "Cancel run" } }))
        }
    }
}

pub(super) fn approve(cx: &Context, run: &RunSummary) -> Markup {
    let button = html! { button #approve .button.primary.wide { "Approve " (run.commit.short()) " to run" } };
    ui::action(cx, &url(run, "approve"), button)
}

pub(crate) fn cell_actions(cx: &Context, run: &RunSummary, cell: &RunCell) -> Markup {
    let id = &cell.cell.id;
    let retry = html! {
        input type="hidden" name="cell" value=(id);
        input type="hidden" name="next" value=(links::cell(run.id, id));
        @if cell.status == CellStatus::Waived {
            button #unwaive .button name="unwaive" value="true" { "Take back the waiver, and retry" }
        } @else {
            button #retry .button.primary disabled[!cell.status.is_finished()] { "Retry this cell" }
        }
    };
    html! {
        div.row.actions {
            (ui::action(cx, &url(run, "retry"), retry))
            @if can_waive(run, cell) { (waive(cx, run, ToWaive::Cell(id))) }
            @else if cell.cell.required && cell.status != CellStatus::Waived { button.button disabled { "Waive…" } }
        }
    }
}

enum ToWaive<'a> {
    /// The reader may change this selector.
    Selected(&'a str),
    Cell(&'a CellId),
}

fn waive(cx: &Context, run: &RunSummary, cells: ToWaive) -> Markup {
    let url = url(run, "waive");
    let fields = html! {
        div.stack {
            p.muted { "The gate stops waiting for a waived cell on this commit. It is recorded as waived by you, never as tested." }
            @match cells {
                ToWaive::Selected(selector) => label.field {
                    "Cells, as a selector"
                    input.mono name="cells" value=(cx.typed(&url, "cells").unwrap_or(selector)) required spellcheck="false";
                },
                ToWaive::Cell(id) => { input type="hidden" name="cell" value=(id); }
            }
            label.field { "Reason" input name="reason" value=[cx.typed(&url, "reason")] required autocomplete="off"; }
            button.button.primary { @if matches!(cells, ToWaive::Cell(_)) { "Waive this cell" } @else { "Waive these cells" } }
        }
    };
    html! {
        details #waive .menu open[cx.has_refused(&url)] {
            summary.button { "Waive…" }
            div.menu-panel { (ui::action(cx, &url, fields)) }
        }
    }
}
