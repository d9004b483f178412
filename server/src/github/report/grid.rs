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

/// The architectures of these cells, each on each of its systems, in the order of the plan.
pub(super) fn archs<'a>(cells: impl Iterator<Item = &'a RunCell>) -> Vec<String> {
    cells
        .flat_map(|cell| cell.cell.headings())
        .unique()
        .collect()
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
    let mut archs = only.map_or_else(
        || archs(cells.iter().copied()),
        |arch| vec![arch.to_owned()],
    );
    let untargeted = cells.iter().filter(|cell| cell.cell.archs.is_empty());
    archs.extend(
        untargeted
            .map(|cell| cell.cell.os().heading(NO_ARCH))
            .unique(),
    );
    let archs = archs.iter().map(String::as_str).collect_vec();
    let by_place = cells
        .iter()
        .flat_map(|cell| {
            let mut headings = cell.cell.headings();
            headings.extend(
                cell.cell
                    .archs
                    .is_empty()
                    .then(|| cell.cell.os().heading(NO_ARCH)),
            );
            headings
                .into_iter()
                .map(|heading| ((cell.cell.job.clone(), heading), *cell))
        })
        .into_group_map();
    let entry = |job: &str, arch: &str| {
        entry(
            by_place
                .get(&(job.to_owned(), arch.to_owned()))
                .map_or(&[], Vec::as_slice),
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
