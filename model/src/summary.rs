//! Where a run stands, in one sentence.

use itertools::Itertools;
use weft_pipelines::CellId;

use crate::run::Head;
use crate::text::{count, list};
use crate::{CellStatus, RunStatus, Sha, Tally};

/// The sentence for a run that has not ended, or whose gate is ahead of its end or behind it.
pub fn ongoing(head: &Head, commit: &Sha, tally: &Tally) -> String {
    let is_earned = head.has_current_plan() && tally.is_satisfied();
    match &head.outage {
        Some(outage) if !is_earned => format!(
            "Waiting, and trying again: {}.",
            outage.why.trim_end_matches('.')
        ),
        _ if head.status == RunStatus::AwaitingApproval => {
            format!("A fork's code needs a maintainer's comment: /weft approve {commit}")
        }
        _ if head.plan.is_none() => "Fetching and planning.".to_owned(),
        _ if !head.has_current_plan() => {
            "Planning again, since what was asked for has changed.".to_owned()
        }
        _ if is_earned && head.is_cut_for_draft() => draft(tally),
        _ if is_earned => passed(tally, &[]),
        _ => progress(tally),
    }
}

/// The sentence for a run whose required cells all passed or were waived. Each of `notes` becomes a further clause.
pub fn passed(tally: &Tally, notes: &[String]) -> String {
    let passed = tally.count(|status| status == CellStatus::Passed);
    let waived = tally.count(|status| status == CellStatus::Waived);
    let failed = tally.count(CellStatus::did_not_pass);
    let unfinished = tally.count(|status| !status.is_finished());
    // Such a run passes whatever its cells do, which its colour does not show.
    let is_all_optional = tally.total() > 0 && tally.count_required(|_| true) == 0;
    let all = if passed == tally.total() && passed > 1 && !is_all_optional {
        "All "
    } else {
        ""
    };
    let hardware = if tally.rests_on_declared_gpus {
        ", on declared GPUs"
    } else {
        ""
    };
    let clauses = [
        is_all_optional.then(|| "No cell was required".to_owned()),
        Some(format!("{all}{} passed{hardware}", count(passed, "cell"))),
        (waived > 0).then(|| format!("{waived} waived, not tested")),
        (failed > 0).then(|| format!("{} did not", count(failed, "optional cell"))),
        (unfinished > 0).then(|| format!("{} to go", count(unfinished, "optional cell"))),
    ];
    format!("{}.", clauses.iter().flatten().chain(notes).join("; "))
}

fn progress(tally: &Tally) -> String {
    let done = tally.count(CellStatus::is_finished);
    let failed = tally.count_required(CellStatus::did_not_pass);
    let failures = if failed > 0 {
        format!("; {failed} did not pass")
    } else {
        String::new()
    };
    format!("{done} of {} done{failures}.", count(tally.total(), "cell"))
}

/// The sentence for a draft whose plan was cut short, and in which nothing failed.
pub fn draft(tally: &Tally) -> String {
    let planned = match tally.total() {
        0 => "nothing ran".to_owned(),
        cells => format!("only {} ran", count(cells, "cell")),
    };
    format!("The pull request is a draft, so {planned}; mark it ready for review to test it.")
}

/// The sentence for a plan with no cells. `why` is the reason for which the first cell was skipped.
pub fn nothing_to_run(why: Option<&str>) -> String {
    format!(
        "Nothing to run: {}.",
        why.unwrap_or("the plan has no cells").trim_end_matches('.')
    )
}

/// A required cell that did not pass.
pub struct Unpassed {
    pub id: CellId,
    pub status: CellStatus,
    pub why: Option<String>,
}

/// The sentence for a failed run. It names the cells that failed in themselves, and only counts those that they
/// blocked, or that were cancelled.
pub fn failed(cells: &[Unpassed]) -> String {
    let mut named: Vec<_> = cells
        .iter()
        .filter(|cell| !matches!(cell.status, CellStatus::Blocked | CellStatus::Cancelled))
        .collect();
    if named.is_empty() {
        named.extend(cells);
    }
    let verb = match named.iter().map(|cell| cell.status).all_equal_value() {
        Ok(CellStatus::Failed) => "failed",
        Ok(CellStatus::TimedOut) => "timed out",
        Ok(CellStatus::NoRunner) => "found no runner",
        Ok(CellStatus::Errored | CellStatus::Blocked) => "could not run",
        _ => "did not pass",
    };
    let ids: Vec<_> = named.iter().map(|cell| cell.id.as_str()).collect();
    let mut sentence = format!("{} {verb}", list(&ids, 3));
    let unnamed = |status| match named.len() == cells.len() {
        true => 0,
        false => cells.iter().filter(|cell| cell.status == status).count(),
    };
    if let blocked @ 1.. = unnamed(CellStatus::Blocked) {
        sentence += &format!(", which blocks {}", count(blocked, "cell"));
    }
    if let cancelled @ 1.. = unnamed(CellStatus::Cancelled) {
        sentence += &format!(", with {} cancelled", count(cancelled, "cell"));
    }
    match named
        .iter()
        .map(|cell| cell.why.as_deref())
        .all_equal_value()
    {
        Ok(Some(why)) => format!("{sentence}: {}.", why.trim_end_matches('.')),
        _ => sentence + ".",
    }
}

#[cfg(test)]
mod tests {
    use CellStatus::*;

    use super::*;

    #[test]
    fn a_waived_cell_is_not_counted_as_passed() {
        let waived = Tally::from_iter([(true, Passed, 2), (true, Waived, 1)]);
        assert_eq!(
            passed(&waived, &[]),
            "2 cells passed; 1 waived, not tested."
        );
        let whole = Tally::from_iter([(true, Passed, 2), (false, Passed, 1)]);
        assert_eq!(passed(&whole, &[]), "All 3 cells passed.");
    }

    #[test]
    fn a_run_of_optional_cells_says_that_none_was_required() {
        let failed = Tally::from_iter([(false, Failed, 2)]);
        assert_eq!(
            passed(&failed, &[]),
            "No cell was required; 0 cells passed; 2 optional cells did not."
        );
        let whole = Tally::from_iter([(false, Passed, 2)]);
        assert_eq!(passed(&whole, &[]), "No cell was required; 2 cells passed.");
    }

    #[test]
    fn a_pass_on_declared_gpus_says_so_before_any_note() {
        let mut tally = Tally::from_iter([(true, Passed, 1)]);
        tally.rests_on_declared_gpus = true;
        assert_eq!(
            passed(&tally, &["flaky: test".to_owned()]),
            "1 cell passed, on declared GPUs; flaky: test."
        );
    }

    #[test]
    fn a_failure_names_its_cause_and_counts_what_it_blocked() {
        let cell = |id: &str, status, why: &str| Unpassed {
            id: id.into(),
            status,
            why: Some(why.into()),
        };
        assert_eq!(
            failed(&[
                cell("build", NoRunner, "no runner has ROCm 6.4"),
                cell("test", Blocked, "it needs build")
            ]),
            "build found no runner, which blocks 1 cell: no runner has ROCm 6.4."
        );
    }
}
