//! The plan as it takes shape: for each unit, whether it runs and why.

use super::{Ground, ids_of, shards};
use crate::{Cell, CellId, SkipKind, Skipped, Variant};

pub(super) struct Choices<'a> {
    pub(super) ground: &'a Ground<'a>,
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
    pub(super) fn new(ground: &'a Ground<'a>) -> Self {
        let units = ground.states.iter().zip(&ground.definition.units).map(|(state, unit)| Choice {
            skip: Some(state.ruled_out.as_ref().map_or(SkipKind::NotSelected, |ruling| ruling.kind)),
            why: state.ruled_out.as_ref().map(|ruling| ruling.why.clone()).unwrap_or_default(),
            guard: None,
            required: !ground.definition.is_optional(unit),
            declined: false,
            replaced_by: None,
        });
        Self { ground, units: units.collect() }
    }

    pub(super) fn runs(&self, unit: usize) -> bool {
        self.units[unit].skip.is_none()
    }

    /// Brings back a unit that was not selected or not sampled. One that already runs keeps its reason.
    pub(super) fn add(&mut self, unit: usize, why: impl FnOnce() -> String) {
        let choice = &mut self.units[unit];
        if choice.skip.is_some_and(|kind| !kind.is_ruled_out()) {
            (choice.skip, choice.why) = (None, why());
        }
    }

    /// Step 6. Needs come before their dependants, so one pass from the end reaches them all.
    pub(super) fn close(&mut self) {
        let ground = self.ground;
        for unit in ground.live().rev() {
            if !self.runs(unit) || self.units[unit].replaced_by.is_some() {
                continue;
            }
            for &need in &ground.states[unit].needs {
                self.add(need, || format!("needed by {}", ground.definition.units[unit].id));
                self.units[need].required |= self.units[unit].required;
            }
        }
    }

    /// The ids that answer a need for the unit.
    pub(super) fn ids(&self, unit: usize) -> Vec<CellId> {
        self.units[unit].replaced_by.clone().unwrap_or_else(|| self.ground.definition.units[unit].ids(Variant::None))
    }

    pub(super) fn finish(self) -> (Vec<Cell>, Vec<Skipped>) {
        let ids: Vec<Vec<CellId>> = (0..self.units.len()).map(|unit| self.ids(unit)).collect();
        let (mut cells, mut skipped) = (Vec::with_capacity(ids.len()), Vec::new());
        for (unit, choice) in self.units.into_iter().enumerate().filter(|(_, choice)| choice.replaced_by.is_none()) {
            if let Some(kind) = choice.skip {
                skipped.extend(ids[unit].iter().map(|id| self.ground.skipped(unit, id, kind, &choice.why)));
                continue;
            }
            let needs = ids_of(&self.ground.states[unit].needs, |need| &ids[need]);
            let cell =
                Cell { required: choice.required, guard: choice.guard, ..self.ground.cell(unit, choice.why, needs) };
            cells.extend(shards(cell, &ids[unit]));
        }
        (cells, skipped)
    }
}
