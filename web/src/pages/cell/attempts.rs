//! A cell's attempts, with the runner, GPUs, driver and toolkit of each.

use maud::{Markup, html};
use weft_protocol::{Attempt, AttemptId, Gpu, RunCell, RunId};

use crate::{Context, links, ui};

pub(super) fn card(cx: &Context, run: RunId, cell: &RunCell, shown: Option<AttemptId>) -> Markup {
    if cell.attempts.is_empty() {
        return html! {};
    }
    let rows = html! {
        @for (place, attempt) in cell.attempts.iter().enumerate().rev() {
            tr id={ "attempt-" (attempt.id) } {
                td.nowrap {
                    a href=(links::attempt(run, &cell.cell.id, attempt.id))
                        aria-current=[(shown == Some(attempt.id)).then_some("true")] { "Attempt " (place + 1) }
                    p.muted { (ui::ago(cx, attempt.started_at)) }
                }
                td.prose {
                    (ui::badge(attempt.status))
                    @if let Some(why) = &attempt.why { p.muted.sentence { (ui::prose(why)) } }
                }
                td.nowrap { (attempt.runner) }
                td.nowrap { (gpus(attempt)) }
                td.nowrap {
                    @if let (Some(vendor), Some(version)) = (cell.cell.vendor, &attempt.toolkit) {
                        (ui::toolkit(vendor, version))
                        @if attempt.declared { " " (ui::declared("declared")) }
                    } @else { span.muted { "None" } }
                }
                td.number { (ui::duration(attempt.started_at - attempt.queued_at)) }
                td.number { (ui::elapsed(cx, attempt.started_at, attempt.finished_at)) }
                td.number {
                    p { (ui::size(attempt.log_bytes)) " log" }
                    @if let Some(bytes) = attempt.artifacts_bytes {
                        a href={ "/attempts/" (attempt.id) "/artifacts" } { (ui::size(bytes)) " artifacts" }
                    }
                }
            }
        }
    };
    let headings = [
        "Attempt",
        "Result",
        "Runner",
        "GPU and driver",
        "Toolkit",
        ">Queued",
        ">Ran",
        ">Output",
    ];
    ui::card("attempts", "Attempts", html! {}, ui::table(&headings, rows))
}

fn gpus(attempt: &Attempt) -> Markup {
    html! {
        @for Gpu { id, arch, product, driver, .. } in &attempt.gpus {
            p title={ "GPU " (id) } {
                code { (arch) } " "
                @if let Some(product) = product { (product) " " }
                @if attempt.declared { (ui::declared("declared")) }
            }
            p.muted { @if let Some(driver) = driver { "Driver " (driver) } @else { "Driver unknown" } }
        }
        @if attempt.gpus.is_empty() { span.muted { "None" } }
    }
}
