//! What people do to a run: approve, retry and waive.

use super::{CellState, NamedCells, Step};
use crate::{CellStatus, Reason, Refusal, RunStatus, Waiver};

impl Step<'_> {
    pub(super) fn approve(&mut self) -> Result<(), Refusal> {
        let head = &mut self.run.head;
        head.require_not_superseded()?;
        if !head.fork {
            return Err(Refusal::NotAFork(head.id));
        }
        head.approved = true;
        if head.status == RunStatus::AwaitingApproval {
            head.status = RunStatus::Running;
            head.queued_at = self.now;
        }
        Ok(())
    }

    /// Restarts the chosen cells, the needs that cannot serve them as they are, and the cells that those held up.
    pub(super) fn retry(&mut self, named: Option<NamedCells>) -> Result<(), Refusal> {
        let head = &self.run.head;
        head.require_not_superseded()?;
        let has_ended = head.status.is_finished();
        let mut chosen = match &named {
            // Only naming a cell takes back its waiver.
            Some(named) => {
                self.places(|cell| cell.status.is_finished() && named.ids.contains(&cell.id))
            }
            None => self.places(|cell| cell.status.did_not_pass()),
        };
        if named.is_none() && chosen.is_empty() && has_ended && head.plan.is_some() {
            // What has been published is published again only by name.
            chosen = self.places(|cell| cell.status == CellStatus::Passed && !cell.rules.is_deploy);
        }
        let can_go_on = head.is_stopped() || (has_ended && head.plan.is_none());
        if chosen.is_empty() && !can_go_on {
            return Err(match named {
                Some(named) => Refusal::NoFinishedMatch(head.id, named.selector),
                None => Refusal::NothingToRetry(head.id),
            });
        }
        self.reopen();
        for &place in &chosen {
            self.restart_cell(place);
        }
        self.restart_needs(&chosen, |need, rules| {
            need.status.did_not_pass() && !need.has_deployed && !rules.runs_always
        });
        self.follow_restarted_needs();
        self.rebuild_lost_needs();
        Ok(())
    }

    pub(super) fn waive(&mut self, named: NamedCells, waiver: Waiver) -> Result<(), Refusal> {
        let head = &self.run.head;
        head.require_not_superseded()?;
        if head.plan.is_none() {
            return Err(Refusal::NoPlan(head.id));
        }
        // Going on would fail it, for the cells that were only cancelled.
        if head.is_stopped() {
            return Err(Refusal::Cancelled(head.id));
        }
        let is_lifted = |cell: &CellState| {
            cell.required && cell.status != CellStatus::Passed && named.ids.contains(&cell.id)
        };
        if !self.run.cells.iter().any(is_lifted) {
            return Err(Refusal::NoUnpassedMatch(head.id, named.selector));
        }
        self.reopen();
        self.move_cells(is_lifted, CellStatus::Waived, Some(Reason::Waived(waiver)));
        Ok(())
    }
}
