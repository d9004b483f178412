//! How a run ends, and how it goes on again.

use weft_pipelines::CellId;

use super::{Ending, Head, InputsVersion, OUTAGE_LIMIT, Outage, Step};
use crate::{Cancellation, CellStatus, EndCause, Problem, Reason, RunStatus};

impl Step<'_> {
    /// Ends a running run whose plan is current and whose cells have all finished.
    pub(super) fn settle(&mut self) {
        let run = &*self.run;
        let is_done =
            !run.has_unfinished_elsewhere && run.cells.iter().all(|cell| cell.status.is_finished());
        if run.head.status != RunStatus::Running || !run.head.has_current_plan() || !is_done {
            return;
        }
        self.end(match run.tally().is_satisfied() {
            false => Ending::Failed,
            true if run.head.is_cut_for_draft() => Ending::Draft,
            true => Ending::Passed,
        });
    }

    fn end(&mut self, ending: Ending) {
        let head = &mut self.run.head;
        (head.status, head.cause) = match &ending {
            Ending::Passed => (RunStatus::Passed, None),
            Ending::Failed => (RunStatus::Failed, None),
            Ending::Draft => (RunStatus::Cancelled, Some(EndCause::Draft)),
            Ending::Cancelled(_) => (RunStatus::Cancelled, None),
            Ending::Unplanned(problem) => (RunStatus::Failed, Some(problem.cause())),
        };
        head.outage = None;
        self.changes.ending = Some(ending);
    }

    /// Lets a run that has ended go on, at the back of the queue.
    pub(super) fn reopen(&mut self) {
        let head = &mut self.run.head;
        if head.status.is_finished() {
            head.status = Head::first_status(head.fork, head.approved);
            head.cause = None;
            head.outage = None;
            head.queued_at = self.now;
            self.changes.reopened = true;
        }
    }

    pub(super) fn change_inputs(&mut self) {
        let head = &mut self.run.head;
        if head.superseded {
            return;
        }
        head.inputs_version.0 += 1;
        if !head.is_stopped() && !head.awaits_recovery() {
            self.reopen();
        }
    }

    pub(super) fn cancel(&mut self, why: Cancellation) {
        if self.run.head.status.is_finished() && !self.run.head.awaits_recovery() {
            return;
        }
        self.run.head.failed_fast = false;
        let reason = Reason::Cancelled(why.clone());
        self.move_cells(
            |cell| !cell.status.is_finished(),
            CellStatus::Cancelled,
            Some(reason),
        );
        self.end(Ending::Cancelled(why));
    }

    pub(super) fn supersede(&mut self, why: Cancellation) {
        self.cancel(why);
        self.run.head.superseded = true;
        self.run.head.outage = None;
    }

    pub(super) fn fail_planning(&mut self, version: InputsVersion, problem: Problem) {
        // Newer inputs get a try of their own.
        if self.run.head.wants_plan() && version == self.run.head.inputs_version {
            self.lose_plan(problem);
        }
    }

    /// Takes a run's plan away, and fails it unless it was cancelled. Finished cells stay, for the next plan to keep.
    fn lose_plan(&mut self, problem: Problem) {
        self.drop_unfinished_cells();
        self.run.head.plan = None;
        self.run.head.outage = None;
        if !self.run.head.is_stopped() {
            self.end(Ending::Unplanned(problem));
        }
    }

    /// Records what the run is waiting for, and fails it once it has waited too long.
    pub(super) fn note_outage(&mut self, why: String, cell: Option<CellId>) {
        let head = &self.run.head;
        let place = cell.as_ref().and_then(|cell| self.running(cell));
        let is_waiting = if cell.is_some() {
            place.is_some()
        } else {
            head.wants_plan()
        };
        if !is_waiting || head.awaits_recovery() {
            return;
        }
        let outage = match head.outage.clone() {
            // The clock may have been set back.
            Some(known) if known.cell == cell || cell.is_none() => Outage {
                since: known.since.min(self.now),
                why,
                cell,
            },
            Some(known) => known,
            None => Outage {
                since: self.now,
                why,
                cell,
            },
        };
        if self.now - outage.since < OUTAGE_LIMIT {
            self.run.head.outage = Some(outage);
            return;
        }
        match place {
            Some(place) if !self.run.cells[place].required => {
                self.move_cell(
                    place,
                    CellStatus::Errored,
                    Some(Reason::Reported(outage.why)),
                );
            }
            _ => self.fail_for(outage),
        }
    }

    fn fail_for(&mut self, outage: Outage) {
        self.lose_plan(Problem::Infrastructure(outage.why.clone()));
        let head = &mut self.run.head;
        if head.status == RunStatus::Failed && head.event.outlasts_outages() {
            head.outage = Some(Outage {
                cell: None,
                ..outage
            });
        }
    }

    pub(super) fn end_outage(&mut self, cell: &CellId) {
        self.run
            .head
            .outage
            .take_if(|outage| outage.cell.as_ref() == Some(cell));
    }

    /// Forgets an outage whose cell has stopped running.
    pub(super) fn forget_ended_outage(&mut self) {
        let Some(cell) = self
            .run
            .head
            .outage
            .as_ref()
            .and_then(|outage| outage.cell.as_ref())
        else {
            return;
        };
        // With only a part of the run here, a cell that is not here has not changed.
        let is_here = self.run.cells.iter().any(|other| other.id == *cell);
        if self.running(cell).is_none() && (is_here || !self.run.has_unfinished_elsewhere) {
            self.run.head.outage = None;
        }
    }
}
