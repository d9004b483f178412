//! What a change did to kernels.

use weft_protocol::{CellKernels, KernelChange, RunId};

use super::style::{BAD, BOLD, DIM, paint};
use super::{Table, Text};

/// A table of changes. Names come last, since templates make them long.
pub(crate) fn changes<'a>(changes: impl IntoIterator<Item = &'a KernelChange>) -> Table<8> {
    let headings = [
        "ARCH",
        "CHANGE",
        "REGISTERS",
        "SPILLS",
        "STACK",
        "SHARED",
        "CODE",
        "KERNEL",
    ];
    Table::of(headings, changes.into_iter().map(row), "No kernel changed.")
}

fn row(change: &KernelChange) -> [String; 8] {
    let [registers, mut spills, stack, shared, code] = change.figures_in_words();
    if change.starts_to_spill() {
        spills = paint(BAD, spills);
    }
    let arch = Text(&change.arch).to_string();
    [
        arch,
        change.verb().to_owned(),
        registers,
        spills,
        stack,
        shared,
        code,
        name(&change.name),
    ]
}

/// For each cell, how many of its kernels differ, and a table of those that are listed. `run` can list more.
pub(crate) fn of_cells(run: RunId, cells: &[CellKernels]) -> String {
    let of_cell = |CellKernels {
                       cell,
                       summary,
                       changes: listed,
                   }: &CellKernels| {
        let mut text = format!("\n{}: {summary}\n", paint(BOLD, Text(cell.as_str())));
        if !listed.is_empty() {
            text += &changes(listed).to_string();
        }
        if listed.len() < summary.counts.total() {
            let id = shlex::try_quote(cell.as_str()).unwrap_or_default();
            let more = summary.counts.total() - listed.len();
            text += &paint(
                DIM,
                format!(
                    "and {more} more; see `weft show {run} --kernels {}`\n",
                    Text(&id)
                ),
            );
        }
        text
    };
    cells.iter().map(of_cell).collect()
}

pub(crate) fn figure(figure: Option<u32>) -> String {
    figure.map_or_else(|| "?".to_owned(), |figure| figure.to_string())
}

/// A kernel's name, cut after a line or two. Those of template libraries can fill a screen.
pub(crate) fn name(name: &str) -> String {
    const WIDTH: usize = 160;
    console::truncate_str(&Text(name).to_string(), WIDTH, "…").into_owned()
}

#[cfg(test)]
mod tests {
    use weft_protocol::Figures;

    use super::*;

    #[test]
    fn a_figure_shows_both_values_only_where_they_differ() {
        let before = Figures {
            registers: Some(32),
            spills: Some(0),
            stack: Some(0),
            shared: None,
            code_bytes: Some(256),
        };
        let after = Figures {
            spills: Some(6),
            stack: Some(24),
            ..before
        };
        let change = |name: &str, before, after| KernelChange {
            arch: "sm_90".to_owned(),
            name: name.to_owned(),
            before,
            after,
        };
        let all = [
            change("worse()", Some(before), Some(after)),
            change("gone\x1b[2J", Some(before), None),
        ];
        assert_eq!(
            console::strip_ansi_codes(&changes(&all).to_string()),
            "ARCH   CHANGE   REGISTERS  SPILLS  STACK   SHARED  CODE  KERNEL\n\
             sm_90  changed  32         0 → 6   0 → 24  ?       256   worse()\n\
             sm_90  removed  32         0       0       ?       256   gone\u{fffd}[2J\n"
        );
    }
}
