//! When a waiting cell can start, and when it never will.

use std::collections::{BTreeMap, HashMap, HashSet};

use weft_pipelines::{Cell, CellId};

use super::{CellRules, CellState, Step};
use crate::{CellStatus, Reason, RunStatus};

/// Cells of one job that other cells need together.
///
/// A thousand tests that each need the same thousand builds share one group, so the work that a pass causes grows with
/// the groups and not with the million links.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NeedGroup {
    /// Places in [`super::Run::cells`].
    pub members: Vec<usize>,
    /// How the members stand that were left out of those cells.
    pub elsewhere: Needs,
}

impl NeedGroup {
    /// A group whose members are all here.
    pub fn new(members: Vec<usize>) -> Self {
        Self {
            members,
            elsewhere: Needs::default(),
        }
    }
}

/// How some needs stand. By default, all have passed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// The first by name of those that have ended without passing. A waived need left nothing to build on either.
    unpassed: Option<(CellId, CellStatus)>,
    has_unfinished: bool,
}

impl Needs {
    /// How one need stands.
    pub fn of(id: &CellId, status: CellStatus) -> Self {
        let is_unpassed = status.is_finished() && status != CellStatus::Passed;
        Self {
            unpassed: is_unpassed.then(|| (id.clone(), status)),
            has_unfinished: !status.is_finished(),
        }
    }

    /// How these and `others` stand together.
    pub fn and(self, others: Self) -> Self {
        Self {
            unpassed: self.unpassed.into_iter().chain(others.unpassed).min(),
            has_unfinished: self.has_unfinished || others.has_unfinished,
        }
    }

    /// What they mean for a waiting cell.
    pub(super) fn readiness(self, rules: CellRules) -> Readiness {
        match self.unpassed {
            Some((need, status)) if !rules.runs_always => Readiness::Never(need, status),
            _ if self.has_unfinished => Readiness::Later,
            _ => Readiness::Now,
        }
    }
}

/// When a waiting cell can start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Readiness {
    Now,
    Later,
    /// This need has ended without passing.
    Never(CellId, CellStatus),
}

/// Sorts the needs of a plan's cells into groups. Gives the groups, and for each cell the places of its own.
pub fn group_needs(cells: &[Cell]) -> (Vec<NeedGroup>, Vec<Vec<usize>>) {
    let places: HashMap<&CellId, usize> = cells.iter().map(|cell| &cell.id).zip(0..).collect();
    let mut groups = Vec::new();
    let mut known: HashMap<Vec<usize>, usize> = HashMap::new();
    let mut groups_of_cells = Vec::new();
    for cell in cells {
        let mut by_job: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for &place in cell.needs.iter().filter_map(|need| places.get(need)) {
            by_job.entry(&cells[place].job).or_default().push(place);
        }
        let own = by_job.into_values().map(|mut members| {
            members.sort_unstable();
            members.dedup();
            *known.entry(members).or_insert_with_key(|members| {
                groups.push(NeedGroup::new(members.clone()));
                groups.len() - 1
            })
        });
        groups_of_cells.push(own.collect());
    }
    (groups, groups_of_cells)
}

/// Remembers an answer for each group, on a walk through the cells in the plan's order. A group's members all come
/// before the cells that need it, so its answer is final by the time that it is first asked for.
pub(super) struct GroupAnswers<T>(HashMap<usize, T>);

impl<T: Clone> GroupAnswers<T> {
    pub(super) fn new() -> Self {
        Self(HashMap::new())
    }

    pub(super) fn get(&mut self, group: usize, answer: impl FnOnce() -> T) -> T {
        self.0.entry(group).or_insert_with(answer).clone()
    }
}

impl Step<'_> {
    /// Queues the waiting cells whose needs have passed, and blocks those with a need that never will.
    pub(super) fn advance(&mut self) {
        if self.run.head.status != RunStatus::Running || self.run.head.plan.is_none() {
            return;
        }
        self.resume_after_failure();
        self.block_cells();
        self.stop_after_failure();
        // A cell that was spared may need one that was not.
        self.block_cells();
        let mut answers = GroupAnswers::new();
        for place in self.places(|cell| cell.status == CellStatus::Waiting) {
            if self.readiness(place, &mut answers) == Readiness::Now {
                self.move_cell(place, CellStatus::Queued, None);
            }
        }
    }

    /// Blocks the waiting cells with a need that has ended without passing.
    fn block_cells(&mut self) {
        let mut answers = GroupAnswers::new();
        for place in self.places(|cell| cell.status == CellStatus::Waiting) {
            if let Readiness::Never(need, status) = self.readiness(place, &mut answers) {
                self.move_cell(
                    place,
                    CellStatus::Blocked,
                    Some(Reason::NeedDidNotPass { need, status }),
                );
            }
        }
    }

    fn readiness(&self, place: usize, answers: &mut GroupAnswers<Needs>) -> Readiness {
        let cells = &self.run.cells;
        let of_group = |group: &NeedGroup| {
            let members = group
                .members
                .iter()
                .map(|member| Needs::of(&cells[*member].id, cells[*member].status));
            members.fold(group.elsewhere.clone(), Needs::and)
        };
        let groups = cells[place].need_groups.iter();
        groups
            .map(|&group| answers.get(group, || of_group(&self.run.groups[group])))
            .fold(Needs::default(), Needs::and)
            .readiness(cells[place].rules)
    }

    /// Restarts the needs of `starting`, and theirs in turn, as far as they are `unfit` for a cell with those rules.
    pub(super) fn restart_needs(
        &mut self,
        starting: &[usize],
        unfit: impl Fn(&CellState, CellRules) -> bool,
    ) {
        let mut to_visit = starting.to_vec();
        let mut visited = HashSet::new();
        while let Some(place) = to_visit.pop() {
            let rules = self.run.cells[place].rules;
            for group in self.run.cells[place].need_groups.clone() {
                if !visited.insert((group, rules)) {
                    continue;
                }
                for member in self.run.groups[group].members.clone() {
                    if unfit(&self.run.cells[member], rules) {
                        self.restart_cell(member);
                        to_visit.push(member);
                    }
                }
            }
        }
    }

    /// Makes the cells that are `wanted` wait again if a need of theirs does.
    fn wait_behind_needs(&mut self, wanted: impl Fn(&CellState) -> bool) {
        let mut answers = GroupAnswers::new();
        for place in self.places(wanted) {
            let run = &*self.run;
            let waits = |member: &usize| run.cells[*member].status == CellStatus::Waiting;
            let mut groups = run.cells[place].need_groups.iter();
            if !groups
                .any(|&group| answers.get(group, || run.groups[group].members.iter().any(waits)))
            {
                continue;
            }
            match run.cells[place].status {
                CellStatus::Blocked | CellStatus::Queued => {
                    self.move_cell(place, CellStatus::Waiting, None);
                }
                _ => self.restart_cell(place),
            }
        }
    }

    /// Makes the cells wait again that restarted needs held up, and those with `always`, whose results speak of how their
    /// needs had ended.
    pub(super) fn follow_restarted_needs(&mut self) {
        self.wait_behind_needs(|cell| match cell.status {
            CellStatus::Blocked | CellStatus::Queued => true,
            CellStatus::Waiting | CellStatus::Waived => false,
            _ => cell.rules.runs_always && !cell.has_deployed,
        });
    }

    /// Has lost artifacts made again, where a cell that has yet to start needs them.
    pub(super) fn rebuild_lost_needs(&mut self) {
        if self.run.head.status == RunStatus::Running {
            self.block_cells();
        }
        let unstarted =
            self.places(|cell| matches!(cell.status, CellStatus::Waiting | CellStatus::Queued));
        self.restart_needs(&unstarted, |need, _| {
            need.status == CellStatus::Passed && need.artifacts_lost && !need.rules.is_deploy
        });
        self.wait_behind_needs(|cell| cell.status == CellStatus::Queued);
    }
}
