//! The plan as it takes shape: for each unit, whether it runs and why.

use super::{Runnable, ids_of, shards};
use crate::{Cell, CellId, SkipKind, Skipped, Variant};

pub(super) struct Choices<'a> {
    pub(super) runnable: &'a Runnable<'a>,
    pub(super) units: Vec<Choice>,
}

pub(super) struct Choice {
    /// None for a unit that runs.
    pub(super) skip: Option<SkipKind>,
    pub(super) why: String,
    pub(super) guard: Option<String>,
    pub(super) required: bool,
    /// `ignore` or the job's own `when` left it out, so naming its architecture does not bring it back.
    pub(super) declined: bool,
    /// The base branch's cells that run in its place.
    pub(super) replaced_by: Option<Vec<CellId>>,
}

impl<'a> Choices<'a> {
    /// Starts with all that is not ruled out unselected.
    pub(super) fn new(runnable: &'a Runnable<'a>) -> Self {
        let units = runnable
            .states
            .iter()
            .zip(&runnable.definition.units)
            .map(|(state, unit)| Choice {
                skip: Some(
                    state
                        .ruled_out
                        .as_ref()
                        .map_or(SkipKind::NotSelected, |ruling| ruling.kind),
                ),
                why: state
                    .ruled_out
                    .as_ref()
                    .map(|ruling| ruling.why.clone())
                    .unwrap_or_default(),
                guard: None,
                required: !runnable.definition.is_optional(unit),
                declined: false,
                replaced_by: None,
            });
        Self {
            runnable,
            units: units.collect(),
        }
    }

    pub(super) fn runs(&self, unit: usize) -> bool {
        self.units[unit].skip.is_none()
    }

    /// Whether it runs, or the base branch's cells do in its place.
    pub(super) fn is_answered(&self, unit: usize) -> bool {
        self.runs(unit) || self.units[unit].replaced_by.is_some()
    }

    /// Brings back a unit that was not selected or not sampled. One that already runs keeps its reason.
    pub(super) fn add(&mut self, unit: usize, why: impl FnOnce() -> String) {
        let choice = &mut self.units[unit];
        if choice.skip.is_some_and(|kind| !kind.is_ruled_out()) {
            (choice.skip, choice.why) = (None, why());
        }
    }

    /// Adds the needs of the chosen cells. Needs come before their dependants, so one pass from the end reaches them all.
    pub(super) fn close(&mut self) {
        let runnable = self.runnable;
        for unit in runnable.live().rev() {
            if !self.runs(unit) || self.units[unit].replaced_by.is_some() {
                continue;
            }
            for &need in runnable.firm_needs(unit) {
                self.add(need, || {
                    format!("needed by {}", runnable.definition.units[unit].id)
                });
                self.units[need].required |= self.units[unit].required;
            }
        }
    }

    /// The ids that answer a need for the unit.
    pub(super) fn ids(&self, unit: usize) -> Vec<CellId> {
        self.units[unit]
            .replaced_by
            .clone()
            .unwrap_or_else(|| self.runnable.definition.units[unit].ids(Variant::None))
    }

    pub(super) fn finish(self) -> (Vec<Cell>, Vec<Skipped>) {
        let ids: Vec<Vec<CellId>> = (0..self.units.len()).map(|unit| self.ids(unit)).collect();
        let answered: Vec<bool> = (0..ids.len()).map(|unit| self.is_answered(unit)).collect();
        let (mut cells, mut skipped) = (Vec::with_capacity(ids.len()), Vec::new());
        for (unit, choice) in self
            .units
            .into_iter()
            .enumerate()
            .filter(|(_, choice)| choice.replaced_by.is_none())
        {
            if let Some(kind) = choice.skip {
                skipped.extend(
                    ids[unit]
                        .iter()
                        .map(|id| self.runnable.skipped(unit, id, kind, &choice.why)),
                );
                continue;
            }
            let needs = ids_of(&self.runnable.states[unit].needs, |need| {
                answered[need].then(|| &ids[need])
            });
            let cell = Cell {
                required: choice.required,
                guard: choice.guard,
                ..self.runnable.cell(unit, choice.why, needs)
            };
            cells.extend(shards(cell, &ids[unit]));
        }
        (cells, skipped)
    }
}
