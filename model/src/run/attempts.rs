//! What the start and the end of an attempt mean for its cell.

use std::collections::BTreeSet;

use weft_pipelines::CellId;

use super::{AttemptEnd, CellState, SickGpus, Step};
use crate::{CellStatus, Reason, Verdict};

/// How often a cell runs again after the infrastructure has failed it.
const INFRASTRUCTURE_RETRIES: u32 = 3;
/// A cell that leaves a GPU sick this often is the cause, not the victim.
const SICK_GPUS_PER_CELL: u32 = 2;
/// After this many, a run's other GPU cells do not start: one bad commit must not quarantine the fleet.
const SICK_GPUS_PER_RUN: u32 = 3;

impl SickGpus {
    /// Whether the run's other GPU cells are stopped, so that the whole run is needed to apply this.
    pub fn stop_the_run(self) -> bool {
        self.by_run >= SICK_GPUS_PER_RUN
    }
}

impl Step<'_> {
    pub(super) fn start_attempts(&mut self, cells: &BTreeSet<CellId>) {
        let is_taken =
            |cell: &CellState| cell.status == CellStatus::Queued && cells.contains(&cell.id);
        for place in self.places(is_taken) {
            self.move_cell(place, CellStatus::Running, None);
            let cell = &mut self.run.cells[place];
            cell.has_deployed = cell.rules.is_deploy;
        }
    }

    pub(super) fn end_attempt(&mut self, end: AttemptEnd) {
        let Some(place) = self.running(&end.cell) else {
            return;
        };
        let cell = &mut self.run.cells[place];
        let (status, reason) = consequence(&end, cell);
        cell.failures += u32::from(end.verdict == Verdict::Failed);
        cell.errors += u32::from(end.verdict == Verdict::Errored);
        cell.declared_gpu = end.declared_gpu;
        cell.artifacts_lost = false;
        self.move_cell(place, status, reason);
        if end.sick_gpus.stop_the_run() {
            let is_unstarted =
                |cell: &CellState| matches!(cell.status, CellStatus::Waiting | CellStatus::Queued);
            let reason = Reason::RunLeftGpusSick {
                times: end.sick_gpus.by_run,
            };
            self.move_cells(
                |cell| cell.uses_gpus && is_unstarted(cell),
                CellStatus::Errored,
                Some(reason),
            );
        }
    }

    /// Stops a cell that cannot get the artifacts of its needs, and has them made again. Its script has not begun, so this
    /// holds for a deploy too.
    pub(super) fn wait_for_lost_needs(&mut self, id: &CellId) {
        let Some(place) = self.running(id) else {
            return;
        };
        let cell = &mut self.run.cells[place];
        cell.errors += 1;
        let times = cell.errors;
        if times > INFRASTRUCTURE_RETRIES {
            self.move_cell(
                place,
                CellStatus::Errored,
                Some(Reason::NeedsKeptGettingLost { times }),
            );
        } else {
            self.move_cell(place, CellStatus::Waiting, Some(Reason::NeedsLost));
            self.rebuild_lost_needs();
        }
    }

    pub(super) fn give_up_on_runners(&mut self, cells: &BTreeSet<CellId>, why: String) {
        let is_stranded =
            |cell: &CellState| cell.status == CellStatus::Queued && cells.contains(&cell.id);
        self.move_cells(
            is_stranded,
            CellStatus::NoRunner,
            Some(Reason::Reported(why)),
        );
    }
}

/// The cell's next status, which is `Waiting` if it runs again, and the reason. `cell` does not count this attempt yet.
fn consequence(end: &AttemptEnd, cell: &CellState) -> (CellStatus, Option<Reason>) {
    let last = end.why.clone();
    let reported = end.why.clone().map(Reason::Reported);
    match end.verdict {
        Verdict::Passed => (CellStatus::Passed, reported),
        Verdict::Failed if end.is_final || cell.rules.is_deploy => (CellStatus::Failed, reported),
        _ if end.is_final => (CellStatus::Errored, reported),
        Verdict::Errored | Verdict::HandedBack if cell.rules.is_deploy => (
            CellStatus::Errored,
            Some(Reason::DeployInterrupted { last }),
        ),
        _ if end.sick_gpus.by_cell >= SICK_GPUS_PER_CELL => (
            CellStatus::Failed,
            Some(Reason::LeftGpusSick {
                times: end.sick_gpus.by_cell,
                last,
            }),
        ),
        Verdict::Failed if cell.failures < end.retries => (CellStatus::Waiting, None),
        Verdict::Failed => (CellStatus::Failed, reported),
        Verdict::TimedOut => (CellStatus::TimedOut, reported),
        Verdict::Errored if cell.errors >= INFRASTRUCTURE_RETRIES => (
            CellStatus::Errored,
            Some(Reason::RunnerKeptFailing {
                times: cell.errors + 1,
                last,
            }),
        ),
        Verdict::Errored | Verdict::HandedBack => (CellStatus::Waiting, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(verdict: Verdict, errors: u32, change: impl FnOnce(&mut AttemptEnd)) -> CellStatus {
        let mut end = AttemptEnd::new("test".into(), verdict);
        change(&mut end);
        consequence(
            &end,
            &CellState {
                errors,
                ..CellState::waiting("test".into())
            },
        )
        .0
    }

    #[test]
    fn infrastructure_retries_stop_at_three_and_spend_none_of_the_job() {
        assert_eq!(next(Verdict::Errored, 2, |_| {}), CellStatus::Waiting);
        assert_eq!(
            next(Verdict::Errored, 3, |end| end.retries = 9),
            CellStatus::Errored
        );
        assert_eq!(
            next(Verdict::Failed, 3, |end| end.retries = 1),
            CellStatus::Waiting
        );
        assert_eq!(next(Verdict::HandedBack, 3, |_| {}), CellStatus::Waiting);
    }

    #[test]
    fn a_cell_that_leaves_a_second_gpu_sick_is_to_blame() {
        assert_eq!(
            next(Verdict::Errored, 0, |end| end.sick_gpus.by_cell = 1),
            CellStatus::Waiting
        );
        assert_eq!(
            next(Verdict::Errored, 0, |end| end.sick_gpus.by_cell = 2),
            CellStatus::Failed
        );
    }
}
