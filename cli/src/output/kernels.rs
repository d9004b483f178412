//! What a change did to kernels.

use weft_model::kernels::{Figures, KernelChange};

use super::style::{BAD, paint};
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
    let column = |pick: fn(Figures) -> Option<u32>| match (
        change.before.map(pick),
        change.after.map(pick),
    ) {
        (Some(before), Some(after)) if before != after => {
            format!("{} → {}", figure(before), figure(after))
        }
        (before, after) => figure(after.or(before).flatten()),
    };
    let what = match (change.before, change.after) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    };
    let mut spills = column(|figures| figures.spills);
    if change.starts_to_spill() {
        spills = paint(BAD, spills);
    }
    [
        Text(&change.arch).to_string(),
        what.to_owned(),
        column(|figures| figures.registers),
        spills,
        column(|figures| figures.stack),
        column(|figures| figures.shared),
        column(|figures| figures.code_bytes),
        name(&change.name),
    ]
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
