//! The verdict on a batch, once the comparison with the untouched branch is complete.

use itertools::Itertools;
use weft_protocol::{CellStatus, Comparison, PickReport, PickVerdict, Run, RunCell, RunStatus};

use super::compare::Assessment;
use super::markdown;
use crate::platform::text;

pub(super) fn verdict(
    run: &Run,
    report: &PickReport,
    standing: &Assessment,
) -> (PickVerdict, String) {
    let onto = &report.onto;
    let Comparison {
        regressions,
        preexisting,
        inconclusive,
        ..
    } = &standing.comparison;
    if !regressions.is_empty() {
        let blame = markdown::blame(regressions, report.revert);
        return (PickVerdict::Regression, blame);
    }
    if let Some(first) = inconclusive.first() {
        let cells: Vec<&str> = inconclusive.iter().map(|note| note.cell.as_str()).collect();
        let why = if cells.len() == 1 {
            format!(": {}", first.why.trim_end_matches('.'))
        } else {
            String::new()
        };
        return (
            PickVerdict::Inconclusive,
            format!("No verdict on {}{why}.", text::list(&cells, 3)),
        );
    }
    let passed = run
        .cells
        .iter()
        .filter(|cell| cell.status == CellStatus::Passed)
        .count();
    let failing = text::count(preexisting.len(), "cell");
    let with = if report.revert { "without" } else { "with" };
    let summary = match run.head.status {
        _ if run.cells.is_empty() => {
            let why = format!("Nothing ran. {}", run.head.summary);
            return (PickVerdict::Inconclusive, why);
        }
        RunStatus::Passed => format!(
            "{} passed on {onto} {with} the picks.",
            text::count(passed, "cell")
        ),
        RunStatus::Failed if !preexisting.is_empty() => {
            format!("Nothing fails that passes on {onto}, which was already failing in {failing}.")
        }
        _ => return (PickVerdict::Inconclusive, run.head.summary.clone()),
    };
    match why_untested(run, standing) {
        None => (PickVerdict::Passed, summary),
        Some(why) if preexisting.is_empty() => (
            PickVerdict::Inconclusive,
            format!("The picks could not be tested: {why}."),
        ),
        Some(why) => (
            PickVerdict::Inconclusive,
            format!(
                "The picks could not be tested: {why}. {onto} was already failing in {failing}; mend that first."
            ),
        ),
    }
}

/// Why a run in which nothing regressed still says too little about the picks, if it does.
fn why_untested(run: &Run, standing: &Assessment) -> Option<String> {
    let has_tested = |cell: &RunCell| {
        cell.status == CellStatus::Passed || standing.partly_tested.contains(&cell.cell.id)
    };
    if !run.cells.iter().any(has_tested) {
        return Some("no cell passed".to_owned());
    }
    // Only required cells are compared with the branch, so without one no regression could have shown.
    if !run.cells.iter().any(|cell| cell.cell.required) {
        return Some("no cell was required, since all are `optional`".to_owned());
    }
    // A waiver is a person's decision to do without that cell.
    let awaited = run.cells.iter();
    let awaited = awaited.filter(|cell| cell.cell.required && cell.status != CellStatus::Waived);
    let all_untested = |is_of_kind: &dyn Fn(&RunCell) -> bool| {
        let mut cells = awaited.clone().filter(|cell| is_of_kind(cell)).peekable();
        cells.peek().is_some() && !cells.any(has_tested)
    };
    if all_untested(&|cell| !cell.cell.archs.is_empty()) {
        return Some("no cell passed on any architecture".to_owned());
    }
    if all_untested(&|cell| cell.cell.spec.gpus > 0) {
        return Some("no cell passed on a GPU".to_owned());
    }
    // Failed tests may keep a packaging job from running, but a broken build keeps the tests from it.
    let mut preexisting = standing.comparison.preexisting.iter();
    let has_broken_build = preexisting.any(|cell| !standing.partly_tested.contains(cell));
    let by_job = awaited.into_group_map_by(|cell| &cell.cell.job);
    let blocked = by_job
        .into_iter()
        .filter(|(_, cells)| cells.iter().all(|cell| cell.status == CellStatus::Blocked));
    let job = blocked.map(|(job, _)| job).min()?;
    has_broken_build.then(|| format!("no cell of {job} could run"))
}
