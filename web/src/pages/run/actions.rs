//! Retry, cancel, approve and waive.

use maud::{Markup, html};
use weft_protocol::{CellStatus, Run, RunCell, RunId, RunStatus};

use super::Shown;
use crate::{Context, links, ui};

fn retriable(cell: &RunCell) -> bool {
    cell.status.is_finished() && !cell.status.satisfies_gate()
}

fn waivable(cell: &RunCell) -> bool {
    cell.cell.required && !cell.status.satisfies_gate()
}

/// With a `filter`, a retry and a waiver are for the cells that it shows.
pub(super) fn run_actions(cx: &Context, run: &Run, shown: &Shown, filter: Option<&str>) -> Markup {
    let head = &run.head;
    let url = |verb| format!("{}/{verb}", links::run(head.id));
    let unplanned =
        run.cells.is_empty() && head.status.is_finished() && head.status != RunStatus::Passed;
    let first_waivable = shown
        .cells
        .iter()
        .filter(|cell| waivable(cell))
        .min_by_key(|cell| !cell.status.is_script_failure());
    html! {
        div.row.actions {
            @if head.status == RunStatus::AwaitingApproval {
                (ui::action(cx, &url("approve"), html! {
                    button #approve .button.primary { "Approve " (head.commit.short()) " to run" }
                }))
            }
            @if let Some(filter) = filter {
                @if shown.cells.iter().any(|cell| cell.status.is_finished()) {
                    (retry(cx, head.id, filter, "Retry the cells shown", None))
                }
            } @else if unplanned || run.cells.iter().any(retriable) {
                (retry(cx, head.id, "", if unplanned { "Retry" } else { "Retry what did not pass" }, None))
            }
            @if let Some(cell) = first_waivable.filter(|_| head.status != RunStatus::Cancelled) {
                (waive(cx, head.id, filter.unwrap_or(cell.cell.id.as_str()), None))
            }
            @if !head.status.is_finished() || run.cells.iter().any(|cell| !cell.status.is_finished()) {
                (ui::action(cx, &url("cancel"), html! { button #cancel .button.danger { "Cancel run" } }))
            }
        }
    }
}

pub(crate) fn cell_actions(cx: &Context, run: RunId, cell: &RunCell) -> Markup {
    let back = links::cell(run, &cell.cell.id);
    let id = cell.cell.id.as_str();
    html! {
        div.row.actions {
            @if cell.status.is_finished() && cell.status != CellStatus::Waived {
                (retry(cx, run, id, "Retry this cell", Some(&back)))
            }
            @if waivable(cell) { (waive(cx, run, id, Some(&back))) }
        }
    }
}

fn retry(cx: &Context, run: RunId, cells: &str, label: &str, back: Option<&str>) -> Markup {
    let fields = html! {
        input type="hidden" name="cells" value=(cells);
        input type="hidden" name="next" value=(back.unwrap_or(&cx.address));
        button #retry .button.primary { (label) }
    };
    ui::action(cx, &format!("{}/retry", links::run(run)), fields)
}

fn waive(cx: &Context, run: RunId, cells: &str, back: Option<&str>) -> Markup {
    let fields = html! {
        div.stack {
            input type="hidden" name="next" value=(back.unwrap_or(&cx.address));
            p.muted { "The gate stops waiting for these cells on this commit. They are recorded as waived by you, never as tested." }
            label.field { "Cells, as a selector" input.mono name="cells" value=(cells) required spellcheck="false"; }
            label.field { "Reason" input name="reason" required autocomplete="off"; }
            button.button.primary { "Waive these cells" }
        }
    };
    html! {
        details #waive .menu {
            summary.button { "Waive…" }
            div.menu-panel { (ui::action(cx, &format!("{}/waive", links::run(run)), fields)) }
        }
    }
}
