//! Walks a row's combinations of values, leaving a branch as soon as no cell can be in it.
//!
//! The limit on cells applies after `only` and `except`, so a vast matrix must never be built whole.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Place, each_or_none};
use crate::Selector;
use crate::pipeline::{Definition, Job, Row};
use crate::selector::{Axes, Axis, Subject};

/// The terms that may still be judged: well under a second's work.
pub(crate) struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(10_000_000)
    }
}

pub(crate) enum Stop {
    /// The visitor wants no more.
    Enough,
    TooMuchWork,
    /// Planning the cells that were found would take too long.
    TooMuchToJudge,
}

/// A row with values chosen for its first axes.
pub(crate) struct Point<'a> {
    row: &'a Row,
    pub(super) place: &'a Place,
    pub(super) chosen: Vec<(Arc<str>, Arc<str>)>,
    pub(super) id: String,
}

impl Axes for Point<'_> {
    fn axis(&self, name: &str) -> Axis<'_> {
        match self.row.axes.iter().position(|(axis, _)| &**axis == name) {
            Some(position) => self
                .chosen
                .get(position)
                .map_or(Axis::Open, |(_, value)| Axis::Is(value)),
            None => Axis::Absent,
        }
    }

    fn is_open(&self) -> bool {
        self.chosen.len() < self.row.axes.len()
    }
}

impl Point<'_> {
    /// None while the answer depends on a value that is not chosen yet.
    pub(crate) fn judge(
        &self,
        definition: &Definition,
        job: &Job,
        target: Option<usize>,
        selector: &Selector,
    ) -> Option<bool> {
        let (gpus, target) = (
            job.settings.gpus.unwrap_or(0),
            target.map(|target| definition.view(target)),
        );
        selector.judge(&Subject {
            id: &self.id,
            job: &job.name,
            gpus,
            axes: self,
            vendor: self
                .place
                .vendor
                .map(|vendor| definition.vendors[vendor].vendor),
            target,
        })
    }

    /// The targets that `only` and `except` may still leave.
    pub(super) fn narrow(
        &self,
        definition: &Definition,
        job: &Job,
    ) -> impl Iterator<Item = Option<usize>> {
        each_or_none(&self.place.targets).filter(move |target| {
            let says = |selector: &Option<Selector>| {
                self.judge(definition, job, *target, selector.as_ref()?)
            };
            says(&job.only) != Some(false) && says(&job.except) != Some(true)
        })
    }
}

/// Visits each combination that stays `possible`. Asking that once takes `cost` from the budget.
pub(crate) fn walk(
    id_stem: String,
    place: &Place,
    row: &Row,
    budget: &mut Budget,
    cost: usize,
    possible: impl Fn(&Point<'_>) -> bool,
    mut visit: impl FnMut(&Point<'_>) -> ControlFlow<Stop>,
) -> ControlFlow<Stop> {
    descend(
        &mut Point {
            row,
            place,
            chosen: Vec::new(),
            id: id_stem,
        },
        &mut |point| {
            let Some(left) = budget.0.checked_sub(cost + point.chosen.len()) else {
                return ControlFlow::Break(Stop::TooMuchWork);
            };
            budget.0 = left;
            let possible = possible(point);
            if possible && !point.is_open() {
                visit(point)?;
            }
            ControlFlow::Continue(possible)
        },
    )
}

fn descend(
    point: &mut Point<'_>,
    enter: &mut impl FnMut(&Point<'_>) -> ControlFlow<Stop, bool>,
) -> ControlFlow<Stop> {
    let (true, Some((axis, values))) = (enter(point)?, point.row.axes.get(point.chosen.len()))
    else {
        return ControlFlow::Continue(());
    };
    let length = point.id.len();
    for value in values {
        point.chosen.push((axis.clone(), value.clone()));
        point.id.extend(["/", axis, "=", value]);
        descend(point, enter)?;
        point.id.truncate(length);
        point.chosen.pop();
    }
    ControlFlow::Continue(())
}
