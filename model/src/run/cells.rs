//! The state of a cell, and the table of its transitions.

use weft_pipelines::{Cell, CellId};

use super::{Move, Step};
use crate::{CellRow, CellStatus, Reason};

/// What the rules need to know of a planned cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CellState {
    pub id: CellId,
    /// Where it is stored. A cell that a new plan has just added has no row yet.
    pub row: Option<CellRow>,
    pub status: CellStatus,
    pub required: bool,
    pub uses_gpus: bool,
    pub rules: CellRules,
    /// Places in [`super::Run::groups`].
    pub need_groups: Vec<usize>,
    /// How often its script has failed since a person last asked for it.
    pub failures: u32,
    /// How often the infrastructure has failed it since then.
    pub errors: u32,
    /// It passed, and the artifacts that it left are gone.
    pub artifacts_lost: bool,
    /// Its result came from GPUs that were declared, not detected.
    pub declared_gpu: bool,
    /// It is a deploy, and a runner has taken it before, so that only a person may start it again.
    pub has_deployed: bool,
}

/// The rules that hold for only some cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CellRules {
    /// It acts on the world.
    pub is_deploy: bool,
    /// It runs once its needs have ended, however they did.
    pub runs_always: bool,
    /// A guard demands it.
    pub is_guarded: bool,
}

impl CellRules {
    pub fn of(cell: &Cell) -> Self {
        Self {
            is_deploy: cell.spec.deploy,
            runs_always: cell.spec.always,
            is_guarded: cell.guard.is_some(),
        }
    }
}

/// The table of a cell's transitions. One command may take a cell through several of them.
pub fn may_become(from: CellStatus, to: CellStatus) -> bool {
    use CellStatus::*;
    match to {
        // It starts, or starts again: by a retry, or because a need of it does.
        Waiting => from != Waiting,
        Queued | Blocked => from == Waiting,
        Running | NoRunner => from == Queued,
        // A cell that is not running passes only by reusing a pass: as it is added, or once its needs have ended.
        Passed => !from.is_finished(),
        Failed | TimedOut => from == Running,
        Errored | Cancelled => !from.is_finished(),
        Waived => from != Passed,
    }
}

impl Step<'_> {
    /// Gives the cell at `place` a new status.
    pub(super) fn move_cell(
        &mut self,
        place: usize,
        to: CellStatus,
        reason: Option<Reason>,
    ) -> &mut Move {
        let cell = &mut self.run.cells[place];
        debug_assert!(
            may_become(cell.status, to),
            "{} cannot go from {} to {to}",
            cell.id,
            cell.status
        );
        let from = Some(std::mem::replace(&mut cell.status, to));
        let change = self.changes.moved.entry(place).or_insert(Move {
            from,
            reason: None,
            restarted: false,
        });
        change.reason = reason;
        change
    }

    /// Makes a cell wait to run again, with its retries renewed.
    pub(super) fn restart_cell(&mut self, place: usize) {
        self.move_cell(place, CellStatus::Waiting, None).restarted = true;
        let cell = &mut self.run.cells[place];
        cell.failures = 0;
        cell.errors = 0;
        cell.artifacts_lost = false;
        cell.declared_gpu = false;
    }

    /// Gives every cell that is `wanted` a new status, for one reason.
    pub(super) fn move_cells(
        &mut self,
        wanted: impl Fn(&CellState) -> bool,
        to: CellStatus,
        reason: Option<Reason>,
    ) {
        for place in self.places(wanted) {
            self.move_cell(place, to, reason.clone());
        }
    }

    /// The places of the cells that are `wanted`.
    pub(super) fn places(&self, wanted: impl Fn(&CellState) -> bool) -> Vec<usize> {
        (0..self.run.cells.len())
            .filter(|place| wanted(&self.run.cells[*place]))
            .collect()
    }

    /// The place of that cell, if it is running.
    pub(super) fn running(&self, id: &CellId) -> Option<usize> {
        self.run
            .cells
            .iter()
            .position(|cell| cell.id == *id && cell.status == CellStatus::Running)
    }
}

impl CellState {
    /// A required cell that needs nothing, and has not been stored or run.
    pub fn waiting(id: CellId) -> Self {
        Self {
            id,
            row: None,
            status: CellStatus::Waiting,
            required: true,
            uses_gpus: false,
            rules: CellRules::default(),
            need_groups: Vec::new(),
            failures: 0,
            errors: 0,
            artifacts_lost: false,
            declared_gpu: false,
            has_deployed: false,
        }
    }
}
