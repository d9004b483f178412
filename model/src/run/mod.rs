//! A run as a state machine. [`Run::apply`] is the only way in which a run or one of its cells changes state.
//!
//! Each command has three steps: its own change; then each waiting cell is queued or blocked if its needs allow; then
//! the run ends if nothing is left to do. `docs/architecture.md` draws the states.

mod attempts;
mod cells;
pub mod choice;
mod command;
mod fail_fast;
mod head;
mod life;
mod needs;
mod people;
#[cfg(test)]
mod properties;
mod replan;
#[cfg(any(test, feature = "scenario"))]
pub mod scenario;

use std::collections::BTreeMap;

pub use cells::{CellRules, CellState, may_become};
pub use command::{AttemptEnd, Command, NamedCells, SickGpus};
pub use fail_fast::GUARD_GRACE;
pub use head::{Head, InputsVersion, OUTAGE_LIMIT, Outage, PlanState};
pub use needs::{NeedGroup, Needs, group_needs};
pub use replan::{EarlierPass, NewPlan, PlannedCell};

use crate::gate::{self, GateState};
use crate::{Cancellation, CellStatus, Problem, Reason, Refusal, Tally, Timestamp};

/// A run with all of its planned cells, or with only those that a command can affect.
///
/// The end of an attempt needs only that cell and the cells that wait for it, so that it costs the same in a run of
/// any size. Every other command needs the whole run.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub head: Head,
    /// In the plan's order, so needs come before their dependants.
    pub cells: Vec<CellState>,
    pub groups: Vec<NeedGroup>,
    /// A cell that was left out of `cells` has not finished, so the run goes on whatever becomes of these.
    pub has_unfinished_elsewhere: bool,
}

/// What a command did, beyond what the run's new state shows.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// The cells that changed, by their places in [`Run::cells`].
    pub moved: BTreeMap<usize, Move>,
    /// The cells that left the plan, as they were then.
    pub dropped: Vec<Dropped>,
    /// How the run ended, if it did.
    pub ending: Option<Ending>,
    /// It had ended, and goes on.
    pub reopened: bool,
    /// The plan that was offered is now the run's.
    pub took_plan: bool,
    /// `fail_fast` has spared a guard's cells for now, and [`Command::GraceOver`] is due after [`GUARD_GRACE`].
    pub began_grace: bool,
}

/// How one cell changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    /// Its status before the command, or `None` if the command added it.
    pub from: Option<CellStatus>,
    pub reason: Option<Reason>,
    /// Its earlier result no longer counts.
    pub restarted: bool,
}

/// A cell that left the plan.
#[derive(Clone, Debug)]
pub struct Dropped {
    pub cell: CellState,
    pub reason: Reason,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Passed,
    Failed,
    /// Nothing failed, but a draft's plan is not enough to pass.
    Draft,
    Cancelled(Cancellation),
    Unplanned(Problem),
}

impl Run {
    /// A run that has no cells yet.
    pub fn new(head: Head) -> Self {
        Self {
            head,
            cells: Vec::new(),
            groups: Vec::new(),
            has_unfinished_elsewhere: false,
        }
    }

    /// Carries out a command. After a refusal, nothing has changed.
    pub fn apply(&mut self, command: Command, now: Timestamp) -> Result<Changes, Refusal> {
        let mut step = Step {
            run: self,
            changes: Changes::default(),
            now,
        };
        step.carry_out(command)?;
        step.advance();
        step.forget_ended_outage();
        step.settle();
        Ok(step.changes)
    }

    /// Counts the cells that are here.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::from_iter(
            self.cells
                .iter()
                .map(|cell| (cell.required, cell.status, 1)),
        );
        tally.rests_on_declared_gpus = self
            .cells
            .iter()
            .any(|cell| cell.required && cell.status == CellStatus::Passed && cell.declared_gpu);
        tally
    }

    /// What a whole run says of its commit.
    pub fn gate(&self) -> GateState {
        gate::of_run(&self.head, &self.tally())
    }
}

/// One command on its way through a run.
struct Step<'a> {
    run: &'a mut Run,
    changes: Changes,
    now: Timestamp,
}

impl Step<'_> {
    fn carry_out(&mut self, command: Command) -> Result<(), Refusal> {
        match command {
            Command::Planned(plan) => self.take_plan(plan),
            Command::PlanFailed { version, problem } => self.fail_planning(version, problem),
            Command::InputsChanged => self.change_inputs(),
            Command::Outage { why, cell } => self.note_outage(why, cell),
            Command::OutageOver { cell } => self.end_outage(&cell),
            Command::Approve => self.approve()?,
            Command::Retry(named) => self.retry(named)?,
            Command::Waive(named, waiver) => self.waive(named, waiver)?,
            Command::Cancel(why) => self.cancel(why),
            Command::Supersede(why) => self.supersede(why),
            Command::PassesFound(passes) => self.reuse_by_inputs(&passes),
            Command::AttemptsStarted(cells) => self.start_attempts(&cells),
            Command::AttemptsEnded(ends) => ends.into_iter().for_each(|end| self.end_attempt(end)),
            Command::GraceOver => self.end_grace(),
            Command::NeedsLost { cell } => self.wait_for_lost_needs(&cell),
            Command::NoRunner { cells, why } => self.give_up_on_runners(&cells, why),
        }
        Ok(())
    }
}
