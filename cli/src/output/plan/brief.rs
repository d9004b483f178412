//! A large plan, on one screen.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

use console::{measure_text_width, truncate_str};
use indexmap::IndexMap;
use weft_pipelines::{CodeKind, Plan};

use super::{
    GUARDED, OPTIONAL, REQUIRED, Reasons, classes, legend, reasons_to_run, reasons_to_skip,
};
use crate::output::grid::Grid;
use crate::output::style::{BOLD, DIM, paint};
use crate::output::{Text, count, warning};

const HEIGHT: usize = 40;
const WIDTH: usize = 120;
/// A plan of no more cells keeps its long lines.
const FEW_CELLS: usize = 100;
const MOST_REASONS: usize = 4;
const MOST_WARNINGS: usize = 3;

/// Whether a plan's usual report can be shown as it is.
pub(super) fn fits(plan: &Plan, report: &str) -> bool {
    let is_small = plan.cells.len() + plan.skipped.len() <= FEW_CELLS;
    report.lines().count() <= HEIGHT
        && (is_small || report.lines().all(|line| measure_text_width(line) <= WIDTH))
}

pub(super) fn write(f: &mut fmt::Formatter, plan: &Plan, totals: &str) -> fmt::Result {
    let guarded = plan.cells.iter().filter(|cell| cell.guard.is_some());
    let guarded: HashSet<&str> = guarded.map(|cell| &*cell.why).collect();
    let footer = "Shortened to fit. --full shows everything, and --explain CELL one cell.";
    let mut sections = vec![
        vec![totals.to_owned()],
        vec![legend(plan)],
        code(plan),
        reasons("Runs", reasons_to_run(plan), &guarded),
        reasons("Skipped", reasons_to_skip(plan), &guarded),
        warnings(plan),
        vec![paint(DIM, footer)],
    ];
    sections.retain(|section| !section.is_empty());
    // The grid gets what the others leave, each with an empty line after it.
    let taken: usize = sections.iter().map(|section| section.len() + 1).sum();
    sections.insert(1, grid(plan, HEIGHT.saturating_sub(taken)));
    sections.retain(|section| !section.is_empty());
    let lines = sections.join(&String::new());
    lines
        .iter()
        .try_for_each(|line| writeln!(f, "{}", truncate_str(line, WIDTH, "…")))
}

/// Rows for as many jobs as fit, the guarded and then the busiest first, and one row for all the others.
fn grid(plan: &Plan, height: usize) -> Vec<String> {
    let mut jobs = IndexMap::<&str, (bool, usize)>::new();
    for (job, _, class) in classes(plan) {
        let (is_guarded, running) = jobs.entry(job).or_default();
        *is_guarded |= class == GUARDED;
        *running += usize::from([GUARDED, REQUIRED, OPTIONAL].contains(&class));
    }
    jobs.sort_by_cached_key(|_, weight| Reverse(*weight));
    let mut cells: Vec<_> = classes(plan)
        .map(|cell| (jobs.get_index_of(cell.0), cell))
        .collect();
    cells.sort_by_key(|(rank, _)| *rank);
    let with_rows = |rows: usize| {
        let others = count(
            jobs.len() - rows,
            if rows == 0 { "job" } else { "more job" },
        );
        let mut grid = Grid::default();
        for (rank, (job, (archs, os), (mark, _))) in &cells {
            grid.add(
                if *rank < Some(rows) { job } else { &others },
                archs,
                os,
                *mark,
            );
        }
        grid.to_string()
            .lines()
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let mut grids = (0..=jobs.len().min(height)).rev().map(with_rows);
    grids
        .find(|lines| lines.len() <= height)
        .unwrap_or_default()
}

fn code(plan: &Plan) -> Vec<String> {
    let line = |kind: CodeKind| {
        let files = plan.code.of(kind);
        Some(format!(
            "{} in {}: {}{}",
            paint(BOLD, format_args!("Changed {} code", kind.title())),
            count(files.len(), "file"),
            Text(&files.first()?.path),
            if files.len() > 1 { ", …" } else { "" }
        ))
    };
    CodeKind::ALL.into_iter().filter_map(line).collect()
}

/// The guards' reasons, and then those that most cells share.
fn reasons(title: &str, mut reasons: Reasons, guarded: &HashSet<&str>) -> Vec<String> {
    if reasons.is_empty() {
        return Vec::new();
    }
    reasons.sort_by_cached_key(|why, ids| Reverse((guarded.contains(&**why), ids.len())));
    let row = |cells: usize, why: &str| format!("{cells:>7}  {}", Text(why));
    let mut lines = vec![paint(BOLD, title)];
    lines.extend(
        reasons
            .iter()
            .take(MOST_REASONS)
            .map(|(why, ids)| row(ids.len(), why)),
    );
    if reasons.len() > MOST_REASONS {
        let cells = reasons.values().skip(MOST_REASONS).map(Vec::len).sum();
        let others = count(reasons.len() - MOST_REASONS, "other reason");
        lines.push(paint(DIM, row(cells, &format!("for {others}"))));
    }
    lines
}

fn warnings(plan: &Plan) -> Vec<String> {
    let shown = plan.warnings.iter().take(MOST_WARNINGS);
    let mut lines: Vec<String> = shown.map(|text| warning(text)).collect();
    if plan.warnings.len() > MOST_WARNINGS {
        lines.push(format!(
            "and {}",
            count(plan.warnings.len() - MOST_WARNINGS, "more warning")
        ));
    }
    lines
}
