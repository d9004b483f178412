//! `fail_fast`: the first required cell that does not pass stops the others.

use chrono::TimeDelta;

use super::{CellState, Step};
use crate::{CellStatus, Reason};

/// How much longer than the others a guard's cells go on. A build that is about to end can then still say whether the
/// change breaks the other vendor too.
pub const GUARD_GRACE: TimeDelta = TimeDelta::seconds(15);

fn has_lost_the_gate(cell: &CellState) -> bool {
    cell.required && cell.status.is_failure()
}

/// Stopping a deploy halfway does harm, and a cell with `always` is there for failures too.
fn can_be_stopped(cell: &CellState) -> bool {
    let is_deploying = cell.rules.is_deploy && cell.status == CellStatus::Running;
    !cell.status.is_finished() && !is_deploying && !cell.rules.runs_always
}

impl Step<'_> {
    /// Cancels the rest if this command has made a required cell fail. An older failure stops nothing, so a cell that a
    /// person asks for after it does run.
    pub(super) fn stop_after_failure(&mut self) {
        let cells = &self.run.cells;
        let mut moved = self.changes.moved.keys().map(|place| &cells[*place]);
        if !self.run.head.fails_fast() || !moved.any(has_lost_the_gate) {
            return;
        }
        self.run.head.failed_fast = true;
        let spared = self.guarded_and_their_needs();
        let (later, now): (Vec<usize>, Vec<usize>) = self
            .places(can_be_stopped)
            .into_iter()
            .partition(|place| spared[*place]);
        self.changes.began_grace = !later.is_empty();
        self.stop_cells(now);
    }

    pub(super) fn end_grace(&mut self) {
        if self.run.head.failed_fast && self.run.head.fails_fast() {
            let spared = self.guarded_and_their_needs();
            let mut places = self.places(can_be_stopped);
            places.retain(|place| spared[*place]);
            self.stop_cells(places);
        }
    }

    fn stop_cells(&mut self, places: Vec<usize>) {
        // A cell that failed in itself is a better reason than one that it blocked.
        let failures = self.run.cells.iter().filter(|cell| has_lost_the_gate(cell));
        let Some(failure) = failures.min_by_key(|cell| cell.status == CellStatus::Blocked) else {
            return;
        };
        let reason = Reason::FailedFast(failure.id.clone());
        for place in places {
            self.move_cell(place, CellStatus::Cancelled, Some(reason.clone()));
        }
    }

    /// For each cell, whether it is a guard's and unfinished, or such a cell waits for it.
    fn guarded_and_their_needs(&self) -> Vec<bool> {
        let mut is_spared = vec![false; self.run.cells.len()];
        let mut is_visited = vec![false; self.run.groups.len()];
        for (place, cell) in self.run.cells.iter().enumerate().rev() {
            is_spared[place] |= cell.rules.is_guarded;
            if !is_spared[place] || cell.status.is_finished() {
                continue;
            }
            for &group in &cell.need_groups {
                if !std::mem::replace(&mut is_visited[group], true) {
                    for &need in &self.run.groups[group].members {
                        is_spared[need] = true;
                    }
                }
            }
        }
        is_spared
    }

    /// For each cell, whether it is cancelled, and is a deploy or needs such a cell. Restarted, it would only be blocked.
    fn cancelled_deploys_and_their_dependants(&self) -> Vec<bool> {
        let mut is_held = vec![false; self.run.cells.len()];
        let mut holds_others = vec![None; self.run.groups.len()];
        for (place, cell) in self.run.cells.iter().enumerate() {
            let needs_held = cell.need_groups.iter().any(|&group| {
                let members = &self.run.groups[group].members;
                *holds_others[group]
                    .get_or_insert_with(|| members.iter().any(|&need| is_held[need]))
            });
            is_held[place] =
                cell.status == CellStatus::Cancelled && (cell.rules.is_deploy || needs_held);
        }
        is_held
    }

    /// Restarts the cancelled cells once a retry, a waiver or a new plan has taken away what they were stopped for. A
    /// deploy waits for a retry, since a later run may have deployed meanwhile.
    pub(super) fn resume_after_failure(&mut self) {
        let run = &*self.run;
        let is_still_lost = run.has_unfinished_elsewhere
            || (run.head.fails_fast() && run.cells.iter().any(has_lost_the_gate));
        if !run.head.failed_fast || is_still_lost {
            return;
        }
        self.run.head.failed_fast = false;
        let is_held = self.cancelled_deploys_and_their_dependants();
        for place in self.places(|cell| cell.status == CellStatus::Cancelled) {
            if !is_held[place] {
                self.restart_cell(place);
            }
        }
        self.follow_restarted_needs();
        self.rebuild_lost_needs();
    }
}
