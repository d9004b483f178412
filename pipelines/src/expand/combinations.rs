//! Walks a row's combinations of values, leaving a branch as soon as no cell can be in it.
//!
//! The limit on cells applies after `only` and `except`, so a vast matrix must never be built whole.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Place, each_or_none};
use crate::pipeline::{AxisValue, Definition, Job, Row};
use crate::selector::{Axes, Axis, Subject};
use crate::{Os, Selector};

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
    chosen: Vec<&'a AxisValue>,
    pub(super) id: String,
}

impl Axes for Point<'_> {
    fn axis(&self, name: &str) -> Axis<'_> {
        let axes = || self.row.axes.iter().map(|(axis, _)| &**axis);
        if let Some(position) = axes().position(|axis| axis == name) {
            return self
                .chosen
                .get(position)
                .map_or(Axis::Open, |value| Axis::Is(&value.name));
        }
        let is_its_field = |axis: &str| {
            name.strip_prefix(axis)
                .is_some_and(|rest| rest.starts_with('.'))
        };
        if axes().skip(self.chosen.len()).any(is_its_field) {
            return Axis::Open;
        }
        let mut owners = axes()
            .zip(&self.chosen)
            .filter(|(axis, _)| is_its_field(axis));
        let found =
            owners.find_map(|(_, value)| value.fields.iter().find(|(field, _)| &**field == name));
        found.map_or(Axis::Absent, |(_, text)| Axis::Is(text))
    }

    fn is_open(&self) -> bool {
        self.chosen.len() < self.row.axes.len()
    }
}

impl Point<'_> {
    pub(super) fn axes(&self) -> Vec<(Arc<str>, Arc<str>)> {
        let chosen = self.row.axes.iter().zip(&self.chosen);
        chosen
            .map(|((axis, _), value)| (axis.clone(), value.name.clone()))
            .collect()
    }

    pub(super) fn fields(&self) -> Vec<(Arc<str>, Arc<str>)> {
        self.chosen
            .iter()
            .flat_map(|value| &value.fields)
            .cloned()
            .collect()
    }

    /// None while the answer depends on a value that is not chosen yet.
    pub(crate) fn judge(
        &self,
        definition: &Definition,
        job: &Job,
        target: Option<usize>,
        selector: &Selector,
    ) -> Option<bool> {
        let is_known = selector.asks_for_os() && (job.settings.os.is_none() || !self.is_open());
        let os = is_known.then(|| definition.os_at(self.place, self, job.settings.os.as_ref()));
        selector.judge(&Subject {
            os: os.as_ref().map(Os::as_str),
            id: &self.id,
            job: &job.name,
            gpus: job.settings.gpus.unwrap_or(0),
            axes: self,
            ..definition.subject_on(self.place.vendor, target)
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
        point.chosen.push(value);
        point.id.extend(["/", axis, "=", &value.name]);
        descend(point, enter)?;
        point.id.truncate(length);
        point.chosen.pop();
    }
    ControlFlow::Continue(())
}
