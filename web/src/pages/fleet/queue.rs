//! The cells that wait for a runner now, by architecture.

use maud::{Markup, html};
use weft_protocol::{ArchQueue, CellStatus};

use crate::{Context, ui};

const HEADINGS: [&str; 4] = [
    "Waiting for",
    ">Cells",
    ">Longest",
    "Runners that can take them",
];

fn empty() -> Markup {
    ui::empty(
        "The queue is empty",
        html! { p { "No cell is waiting for a runner." } },
    )
}

fn name(queue: &ArchQueue) -> Markup {
    html! { @if let Some(arch) = &queue.arch { (ui::arch_name(arch)) } @else { (queue.name()) } }
}

fn figures(cx: &Context, queue: &ArchQueue) -> Markup {
    html! {
        td.number { (ui::number(queue.cells.into())) }
        td.number { (ui::elapsed(cx, queue.oldest, None)) }
    }
}

/// For the overview, where it is narrow.
pub(crate) fn brief(cx: &Context, queues: &[ArchQueue]) -> Markup {
    let rows = html! {
        @for queue in queues {
            tr {
                td { (name(queue)) @if queue.stranded > 0 { p { (ui::badge(CellStatus::NoRunner)) } } }
                (figures(cx, queue))
            }
        }
    };
    html! { @if queues.is_empty() { (empty()) } @else { (ui::table(&HEADINGS[..3], rows)) } }
}

pub(super) fn table(cx: &Context, queues: &[ArchQueue]) -> Markup {
    let rows = html! {
        @for queue in queues {
            tr {
                td.nowrap { (name(queue)) }
                (figures(cx, queue))
                td.fill {
                    @if queue.runners > 0 {
                        p { (ui::count(queue.runners as usize, "runner")) @if queue.declared { " " (ui::declared("declared GPUs")) } }
                    }
                    @if let Some(why) = &queue.why {
                        (ui::badge(CellStatus::NoRunner))
                        p.muted {
                            @if queue.stranded < queue.cells { "For " (ui::count(queue.stranded as usize, "cell")) ", " (ui::prose(why)) }
                            @else { (ui::message(why)) }
                        }
                    }
                }
            }
        }
    };
    html! { @if queues.is_empty() { (empty()) } @else { (ui::table(&HEADINGS, rows)) } }
}
