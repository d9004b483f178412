//! Kernels' changes as Markdown, for checks and comments.

use itertools::Itertools;
use weft_protocol::{CellKernels, KernelChange, RunId};
use weft_web::links;

use crate::forge::markdown::{Document, code, text};
use crate::platform::text::{clip, count};

const MAX_CELLS: usize = 6;
const MAX_NAME: usize = 120;

/// Says what became of the kernels of these cells of `run`. `site` is the dashboard's address.
pub(crate) fn add_kernel_changes(
    document: &mut Document,
    site: &str,
    run: RunId,
    cells: &[CellKernels],
) {
    if cells.is_empty() {
        return;
    }
    document.add(format!(
        "**[Kernels]({site}{})**",
        links::kernels(run, None)
    ));
    for cell in cells.iter().take(MAX_CELLS) {
        let spills = match cell.summary.counts.start_to_spill {
            0 => String::new(),
            1 => " **1 starts to spill registers.**".to_owned(),
            many => format!(" **{many} start to spill registers.**"),
        };
        document.add(format!(
            "{}: {}.{spills}\n\n{}",
            code(cell.cell.as_str()),
            cell.summary,
            table(&cell.changes)
        ));
    }
    if cells.len() > MAX_CELLS {
        document.add(format!(
            "Kernels changed in {}.",
            count(cells.len() - MAX_CELLS, "more cell")
        ));
    }
}

fn table(changes: &[KernelChange]) -> String {
    let row = |change: &KernelChange| {
        let name = text(&clip(&change.name, MAX_NAME));
        format!(
            "| {name} | {} | {} | {} |",
            text(&change.arch),
            change.verb(),
            change.figures_in_words().join(" | ")
        )
    };
    format!(
        "| Kernel | Architecture | Change | {} |\n| --- | --- | --- |{}\n{}",
        KernelChange::FIGURES.join(" | "),
        " ---: |".repeat(KernelChange::FIGURES.len()),
        changes.iter().map(row).join("\n")
    )
}
