//! Why each cell waits, runs or was skipped. Cells with the same reason share a row.

use std::collections::HashMap;

use maud::{Markup, html};
use weft_pipelines::{CellId, SkipKind};
use weft_protocol::{CellStatus, RunId};

use super::Shown;
use crate::links;
use crate::ui::{self, Icon, Look, Tone};

/// The rest are a click away in the grid.
const MAX_NAMED: usize = 6;
const MAX_ROWS: usize = 200;

pub(crate) fn skip_look(kind: SkipKind) -> Look {
    let word = match kind {
        SkipKind::Incompatible => "Incompatible",
        SkipKind::Unsupported => "Unsupported",
        SkipKind::BuildOnly => "Build only",
        SkipKind::Workaround => "Workaround",
        SkipKind::Needs => "Need skipped",
        SkipKind::NotSelected => "Not selected",
        SkipKind::NotSampled => "Not sampled",
    };
    Look::new(Tone::Plain, Icon::Dash, word)
}

struct Reason<'a> {
    look: Look,
    why: &'a str,
    cells: Vec<&'a CellId>,
}

fn group<'a>(cells: impl Iterator<Item = (Look, &'a str, &'a CellId)>) -> Vec<Reason<'a>> {
    let (mut reasons, mut places) = (Vec::new(), HashMap::new());
    for (look, why, id) in cells {
        let place = *places.entry((look.word, why)).or_insert_with(|| {
            reasons.push(Reason {
                look,
                why,
                cells: Vec::new(),
            });
            reasons.len() - 1
        });
        reasons[place].cells.push(id);
    }
    reasons
}

pub(super) fn card(run: RunId, shown: &Shown) -> Markup {
    use CellStatus::{Blocked, Cancelled, Queued, Waiting, Waived};
    const PLANNED: Look = Look::new(Tone::Plain, Icon::Info, "Planned");
    let with_status = |statuses: &[CellStatus]| {
        let cells = shown
            .cells
            .iter()
            .filter(|cell| statuses.contains(&cell.status));
        group(cells.map(|cell| (cell.status.into(), cell.cell.why.as_str(), &cell.cell.id)))
    };
    let planned = shown
        .cells
        .iter()
        .map(|cell| (PLANNED, cell.why_planned.as_str(), &cell.cell.id));
    let skipped = shown
        .skipped
        .iter()
        .map(|cell| (skip_look(cell.kind), cell.why.as_str(), &cell.id));
    let parts = [
        (
            "why-held",
            "Why cells have no result",
            with_status(&[Waiting, Queued, Blocked, Cancelled]),
        ),
        (
            "why-waived",
            "Why cells were waived",
            with_status(&[Waived]),
        ),
        ("why-planned", "Why cells were planned", group(planned)),
        ("why-skipped", "Why cells were skipped", group(skipped)),
    ];
    html! {
        @for (id, title, reasons) in parts.iter().filter(|(.., reasons)| !reasons.is_empty()) {
            @let cells = reasons.iter().map(|reason| reason.cells.len()).sum();
            details.card id=(id) open[reasons.len() <= MAX_NAMED] {
                summary { h2 { (title) } span.muted { (ui::count(cells, "cell")) } }
                ul.items.reasons {
                    @for reason in reasons.iter().take(MAX_ROWS) { (row(run, reason)) }
                    @if reasons.len() > MAX_ROWS { li.muted { "Filter the grid to see the other reasons." } }
                }
            }
        }
    }
}

fn row(run: RunId, reason: &Reason) -> Markup {
    html! {
        li {
            div { (ui::badge(reason.look)) }
            div {
                p.sentence { (ui::prose(reason.why)) }
                p.cell-links {
                    @for id in reason.cells.iter().take(MAX_NAMED) { a href=(links::cell(run, id)) { (id) } }
                    @if reason.cells.len() > MAX_NAMED { span { "and " (reason.cells.len() - MAX_NAMED) " more" } }
                }
            }
        }
    }
}
