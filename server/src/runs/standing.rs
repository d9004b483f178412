//! Where a run stands, as a verdict and in words.

use std::collections::BTreeMap;

use serde::Deserialize;
use weft_protocol::{CellStatus, RunStatus, Sha};

use crate::text;

/// How many cells are in each state: whether they are required, the state, and the number.
#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Tally(Vec<(bool, CellStatus, u32)>);

impl Tally {
    fn count(&self, wanted: impl Fn(bool, CellStatus) -> bool) -> usize {
        self.0.iter().filter(|(required, status, _)| wanted(*required, *status)).map(|row| row.2 as usize).sum()
    }

    pub(super) fn total(&self) -> usize {
        self.count(|_, _| true)
    }

    pub(super) fn by_status(&self) -> BTreeMap<CellStatus, u32> {
        let mut counts = BTreeMap::new();
        self.0.iter().for_each(|(_, status, number)| *counts.entry(*status).or_default() += number);
        counts
    }

    /// Whether every required cell passed or was waived.
    pub(super) fn satisfied(&self) -> bool {
        self.count(|required, status| required && !status.satisfies_gate()) == 0
    }

    /// Whether every required cell has finished.
    pub(super) fn decided(&self) -> bool {
        self.count(|required, status| required && !status.is_finished()) == 0
    }

    pub(super) fn passed(&self) -> String {
        let passed = self.count(|_, status| status == CellStatus::Passed);
        if passed == self.total() && passed > 1 {
            return format!("All {passed} cells passed.");
        }
        let waived = self.count(|_, status| status == CellStatus::Waived);
        let failed = self.count(|_, status| status.is_finished() && !status.satisfies_gate());
        let unfinished = self.count(|_, status| !status.is_finished());
        let parts = [
            Some(format!("{} passed", text::count(passed, "cell"))),
            (waived > 0).then(|| format!("{waived} waived, not tested")),
            (failed > 0).then(|| format!("{} did not", text::count(failed, "optional cell"))),
            (unfinished > 0).then(|| format!("{} to go", text::count(unfinished, "optional cell"))),
        ];
        format!("{}.", Vec::from_iter(parts.into_iter().flatten()).join("; "))
    }

    fn progress(&self) -> String {
        let done = self.count(|_, status| status.is_finished());
        let failed = self.count(|required, status| required && status.is_finished() && !status.satisfies_gate());
        let failures = if failed > 0 { format!("; {failed} did not pass") } else { String::new() };
        format!("{done} of {} done{failures}.", text::count(self.total(), "cell"))
    }
}

/// The sentence for a run that has not ended.
pub(super) fn ongoing(status: RunStatus, planned: bool, commit: &Sha, tally: &Tally) -> String {
    match status {
        RunStatus::AwaitingApproval => format!("A fork's code needs a maintainer's comment: /weft approve {commit}"),
        _ if !planned => "Fetching and planning.".to_owned(),
        _ if tally.satisfied() => tally.passed(),
        _ => tally.progress(),
    }
}

pub(super) fn nothing_to_run(why: Option<String>) -> String {
    format!("Nothing to run: {}.", why.as_deref().unwrap_or("the plan has no cells").trim_end_matches('.'))
}

/// A required cell that did not pass.
pub(super) struct Unpassed {
    pub id: String,
    pub status: CellStatus,
    pub why: Option<String>,
}

/// Names the cells that failed in themselves, and only counts those that they blocked.
pub(super) fn failed(cells: &[Unpassed]) -> String {
    let (blocked, own): (Vec<_>, Vec<_>) = cells.iter().partition(|cell| cell.status == CellStatus::Blocked);
    let (named, blocked) = if own.is_empty() { (blocked, 0) } else { (own, blocked.len()) };
    let verb = match named.first().map(|cell| cell.status).filter(|it| named.iter().all(|cell| cell.status == *it)) {
        Some(CellStatus::Failed) => "failed",
        Some(CellStatus::TimedOut) => "timed out",
        Some(CellStatus::NoRunner) => "found no runner",
        Some(CellStatus::Errored | CellStatus::Blocked) => "could not run",
        _ => "did not pass",
    };
    let mut sentence = format!("{} {verb}", text::list(&Vec::from_iter(named.iter().map(|cell| &cell.id)), 3));
    if blocked > 0 {
        sentence += &format!(", which blocks {}", text::count(blocked, "cell"));
    }
    match named.first().and_then(|cell| cell.why.as_ref()).filter(|it| named.iter().all(|c| c.why.as_ref() == Some(it)))
    {
        Some(why) => format!("{sentence}: {}.", why.trim_end_matches('.')),
        None => sentence + ".",
    }
}

#[cfg(test)]
mod tests {
    use CellStatus::*;

    use super::*;

    #[test]
    fn only_a_pass_or_a_waiver_satisfies_a_required_cell() {
        for status in [Waiting, Queued, Running, Failed, TimedOut, Errored, NoRunner, Blocked, Cancelled] {
            assert!(!Tally(vec![(true, Passed, 3), (true, status, 1)]).satisfied(), "{status}");
            assert!(Tally(vec![(true, Passed, 3), (false, status, 1)]).satisfied(), "{status}");
        }
    }

    #[test]
    fn a_waived_cell_is_not_counted_as_passed() {
        assert_eq!(Tally(vec![(true, Passed, 2), (true, Waived, 1)]).passed(), "2 cells passed; 1 waived, not tested.");
        assert_eq!(Tally(vec![(true, Passed, 2), (false, Passed, 1)]).passed(), "All 3 cells passed.");
    }

    #[test]
    fn a_failure_names_its_cause_and_counts_what_it_blocked() {
        let cell = |id: &str, status, why: &str| Unpassed { id: id.into(), status, why: Some(why.into()) };
        assert_eq!(
            failed(&[cell("build", NoRunner, "no runner has ROCm 6.4"), cell("test", Blocked, "it needs build")]),
            "build found no runner, which blocks 1 cell: no runner has ROCm 6.4."
        );
    }
}
