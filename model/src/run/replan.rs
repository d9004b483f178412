//! Takes in a plan, and the earlier passes that stand for its cells. Cells that a plan leaves as they were carry over,
//! running ones too.

use std::collections::{BTreeMap, HashMap};

use weft_pipelines::CellId;

use super::needs::GroupAnswers;
use super::{CellRules, CellState, Dropped, Move, NeedGroup, PlanState, Step};
use crate::{AttemptId, CellStatus, Reason, RunId, RunStatus, Waiver};

/// A plan, with what is on record about each of its cells.
#[derive(Clone, Debug)]
pub struct NewPlan {
    pub state: PlanState,
    /// It is a fork's, has no cells, and follows the base's own pipeline, so there is nothing to approve.
    pub needs_no_approval: bool,
    /// Needs come before their dependants.
    pub cells: Vec<PlannedCell>,
    pub groups: Vec<NeedGroup>,
}

#[derive(Clone, Debug)]
pub struct PlannedCell {
    pub id: CellId,
    pub required: bool,
    pub uses_gpus: bool,
    pub rules: CellRules,
    /// Places in [`NewPlan::groups`].
    pub need_groups: Vec<usize>,
    /// The run has a cell of this id with the same work and needs, which has seen the same inputs.
    pub is_unchanged: bool,
    /// A runner has taken a deploy of this id in this run, under whichever plan.
    pub has_deployed: bool,
    pub earlier_pass: Option<EarlierPass>,
    pub waiver: Option<Waiver>,
}

/// A pass on the same inputs, after which nothing has failed on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EarlierPass {
    pub run: RunId,
    pub attempt: AttemptId,
    /// Its runner's hardware was declared, not detected.
    pub declared: bool,
}

impl Step<'_> {
    pub(super) fn take_plan(&mut self, plan: NewPlan) {
        let head = &self.run.head;
        // A slow planner's work may have been overtaken.
        let is_newer = head
            .plan
            .is_none_or(|known| known.version < plan.state.version);
        if !head.wants_plan() || !is_newer {
            return;
        }
        self.changes.took_plan = true;
        self.replace_cells(plan.cells, plan.groups);
        self.run.head.plan = Some(plan.state);
        if self.run.head.is_stopped() {
            self.run.head.outage = None;
            self.move_cells(
                |cell| !cell.status.is_finished(),
                CellStatus::Cancelled,
                Some(Reason::AddedToCancelledRun),
            );
            return;
        }
        self.reopen();
        let head = &mut self.run.head;
        head.outage.take_if(|outage| outage.cell.is_none());
        if plan.needs_no_approval && self.run.cells.is_empty() && head.has_current_plan() {
            head.status = RunStatus::Running;
        }
        self.rebuild_lost_needs();
    }

    fn replace_cells(&mut self, planned: Vec<PlannedCell>, groups: Vec<NeedGroup>) {
        let old_cells = std::mem::take(&mut self.run.cells);
        let mut before: HashMap<CellId, CellState> = old_cells
            .into_iter()
            .map(|cell| (cell.id.clone(), cell))
            .collect();
        self.run.groups = groups;
        let mut needs_added = GroupAnswers::new();
        let mut needs_run_anew = GroupAnswers::new();
        for cell in planned {
            let has_added_need = self.any_need(&cell, &mut needs_added, |_| true);
            let kept = if cell.is_unchanged && !has_added_need {
                before.remove(&cell.id)
            } else {
                None
            };
            if let Some(kept) = kept {
                self.run.cells.push(CellState {
                    required: cell.required,
                    rules: cell.rules,
                    need_groups: cell.need_groups,
                    ..kept
                });
            } else {
                // A pass says nothing of what a need is about to build afresh.
                let can_reuse = !self.any_need(&cell, &mut needs_run_anew, |need| {
                    need.status != CellStatus::Passed
                });
                self.add_cell(cell, can_reuse);
            }
        }
        self.changes
            .dropped
            .extend(before.into_values().map(|cell| Dropped {
                cell,
                reason: Reason::Dropped,
            }));
    }

    /// Whether this plan has added a need of `cell` that is `wanted`.
    fn any_need(
        &self,
        cell: &PlannedCell,
        answers: &mut GroupAnswers<bool>,
        wanted: fn(&CellState) -> bool,
    ) -> bool {
        let counts = |member: &usize| {
            self.changes.moved.contains_key(member) && wanted(&self.run.cells[*member])
        };
        cell.need_groups
            .iter()
            .any(|&group| answers.get(group, || self.run.groups[group].members.iter().any(counts)))
    }

    fn add_cell(&mut self, cell: PlannedCell, can_reuse: bool) {
        let place = self.run.cells.len();
        self.run.cells.push(CellState {
            required: cell.required,
            uses_gpus: cell.uses_gpus,
            rules: cell.rules,
            need_groups: cell.need_groups,
            ..CellState::waiting(cell.id)
        });
        self.changes.moved.insert(
            place,
            Move {
                from: None,
                reason: None,
                restarted: false,
            },
        );
        match (cell.earlier_pass, cell.waiver) {
            (Some(pass), _) if can_reuse && !cell.rules.is_deploy => self.reuse(place, pass, false),
            (_, Some(waiver)) => {
                self.move_cell(place, CellStatus::Waived, Some(Reason::Waived(waiver)));
            }
            _ if cell.rules.is_deploy && cell.has_deployed => {
                self.move_cell(place, CellStatus::Errored, Some(Reason::DeployNotRepeated));
            }
            _ => {}
        }
    }

    /// Passes those of the cells that are still queued.
    pub(super) fn reuse_by_inputs(&mut self, passes: &BTreeMap<CellId, EarlierPass>) {
        for place in self.places(|cell| cell.status == CellStatus::Queued && !cell.rules.is_deploy)
        {
            if let Some(pass) = passes.get(&self.run.cells[place].id) {
                self.reuse(place, *pass, true);
            }
        }
    }

    fn reuse(
        &mut self,
        place: usize,
        EarlierPass { run, declared, .. }: EarlierPass,
        by_inputs: bool,
    ) {
        self.move_cell(
            place,
            CellStatus::Passed,
            Some(Reason::Reused {
                run,
                declared,
                by_inputs,
            }),
        );
        let cell = &mut self.run.cells[place];
        cell.declared_gpu = declared && cell.uses_gpus;
    }

    /// Takes the unfinished cells out of the plan, so that the next plan adds them afresh.
    pub(super) fn drop_unfinished_cells(&mut self) {
        let mut new_places = Vec::new();
        for cell in std::mem::take(&mut self.run.cells) {
            new_places.push(cell.status.is_finished().then_some(self.run.cells.len()));
            if cell.status.is_finished() {
                self.run.cells.push(cell);
            } else {
                self.changes.dropped.push(Dropped {
                    cell,
                    reason: Reason::RunHasNoPlan,
                });
            }
        }
        for group in &mut self.run.groups {
            group.members = group
                .members
                .iter()
                .filter_map(|member| new_places[*member])
                .collect();
        }
    }
}
