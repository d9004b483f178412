//! A run as a table of jobs by architecture.

use itertools::Itertools;
use weft_protocol::{CellStatus, RunCell};

use super::render;
use crate::forge::markdown::text;
use crate::platform::text::clip;

const MAX_COLUMNS: usize = 20;
const MAX_ROWS: usize = 40;
const MAX_HEADING_CHARS: usize = 60;
/// A wider table would not fit a pull request's page.
const COMFORTABLE_COLUMNS: usize = 8;
/// Stands for the architecture of a cell that has none.
const NO_ARCH: &str = "any";

/// The architectures of these cells, in the order of the plan.
pub(super) fn archs<'a>(cells: impl Iterator<Item = &'a RunCell>) -> Vec<&'a str> {
    cells
        .flat_map(|cell| &cell.cell.archs)
        .map(String::as_str)
        .unique()
        .collect_vec()
}

/// The cells as a Markdown table. With `only`, the table has that one architecture.
pub(super) fn table(cells: &[&RunCell], only: Option<&str>) -> String {
    if cells.is_empty() {
        return String::new();
    }
    let jobs = cells
        .iter()
        .map(|cell| cell.cell.job.as_str())
        .unique()
        .collect_vec();
    let mut archs = only.map_or_else(|| archs(cells.iter().copied()), |arch| vec![arch]);
    if cells.iter().any(|cell| cell.cell.archs.is_empty()) {
        archs.push(NO_ARCH);
    }
    let entry = |job: &str, arch: &str| {
        let builds = |cell: &RunCell| {
            cell.cell.archs.iter().any(|built| built == arch)
                || (cell.cell.archs.is_empty() && arch == NO_ARCH)
        };
        entry(
            &cells
                .iter()
                .copied()
                .filter(|cell| cell.cell.job == job && builds(cell))
                .collect::<Vec<_>>(),
        )
    };
    if archs.len() > COMFORTABLE_COLUMNS && jobs.len() < archs.len() {
        draw("Architecture", &archs, &jobs, |arch, job| entry(job, arch))
    } else {
        draw("Job", &jobs, &archs, entry)
    }
}

fn draw(
    corner: &str,
    rows: &[&str],
    columns: &[&str],
    entry: impl Fn(&str, &str) -> String,
) -> String {
    let line = |first: String, rest: &dyn Fn(&str) -> String| {
        let rest: String = columns
            .iter()
            .take(MAX_COLUMNS)
            .map(|column| format!(" {} |", rest(column)))
            .collect();
        format!("| {first} |{rest}")
    };
    let heading = |name: &str| text(&clip(name, MAX_HEADING_CHARS));
    let mut lines = vec![
        line(corner.to_owned(), &heading),
        line("---".to_owned(), &|_| "---".to_owned()),
    ];
    lines.extend(
        rows.iter()
            .take(MAX_ROWS)
            .map(|row| line(heading(row), &|column| entry(row, column))),
    );
    if rows.len() > MAX_ROWS || columns.len() > MAX_COLUMNS {
        lines.push("\nThe dashboard has the rest of this grid.".to_owned());
    }
    lines.join("\n")
}

/// The worst of some cells, and how many are like it.
fn entry(cells: &[&RunCell]) -> String {
    let looks: Vec<_> = cells.iter().map(|cell| look(cell)).collect();
    let Some(worst @ (_, words)) = looks.iter().min() else {
        return String::new();
    };
    match looks.iter().filter(|look| *look == worst).count() {
        _ if cells.len() == 1 => words.clone(),
        alike if alike == cells.len() => format!("{words} ({alike})"),
        alike => format!("{words} ({alike}/{})", cells.len()),
    }
}

/// A rank, worst first, and how it is shown.
fn look(cell: &RunCell) -> (u8, String) {
    let (rank, mark, word) = match cell.status {
        CellStatus::Passed if cell.proved == Some(false) => (6, "🔨", "built, unproved"),
        CellStatus::Passed if cell.cell.spec.gpus == 0 && cell.proved == Some(true) => {
            (7, "🔨", "built, proved")
        }
        CellStatus::Passed if cell.cell.spec.gpus == 0 && !cell.cell.archs.is_empty() => {
            (7, "🔨", "built")
        }
        CellStatus::Passed => (8, "✅", "passed"),
        CellStatus::Waived => (5, "⚠️", "waived"),
        CellStatus::Waiting | CellStatus::Queued | CellStatus::Running => (3, "⏳", "pending"),
        CellStatus::Cancelled => (2, "⏹️", "cancelled"),
        _ if !cell.cell.required => (4, "⚠️", "failed, optional"),
        CellStatus::Blocked => (1, "⛔", "blocked"),
        status => (0, "❌", render::verb(status)),
    };
    (rank, format!("{mark} {word}"))
}
