//! On a schedule, tries the cells that workarounds affect without them, to find those that can go.

use std::collections::BTreeMap;

use super::select::Selection;
use super::{Choices, Situation, ids_of, shards};
use crate::{Cell, CellId, Event, SkipKind, Variant};

/// The probes. What they need of the ordinary cells is added to `choices`.
pub(super) fn plan(situation: &Situation<'_>, choices: &mut Choices<'_>) -> Vec<Cell> {
    let (runnable, definition) = (choices.runnable, situation.definition);
    if !matches!(situation.event, Event::Schedule(_)) || definition.workarounds.is_empty() {
        return Vec::new();
    }
    choices.close();
    let (bare, selection) = (runnable.without_workarounds(), Selection::new(situation));
    let is_affected = |unit: usize| {
        let state = &runnable.states[unit];
        !state.workarounds.is_empty()
            || state
                .dropped
                .iter()
                .any(|(_, ruling)| ruling.kind == SkipKind::Workaround)
    };
    let is_wanted = |unit: usize| {
        choices.runs(unit) || (!runnable.is_live(unit) && selection.judge(&bare, unit).is_ok())
    };
    let mut probed: Vec<bool> = (0..bare.states.len())
        .map(|it| bare.is_live(it) && is_affected(it) && is_wanted(it))
        .collect();
    for unit in bare.live().rev() {
        let needs = if probed[unit] {
            bare.firm_needs(unit)
        } else {
            &[]
        };
        for &need in needs {
            probed[need] = is_affected(need) || !runnable.is_live(need);
            if !probed[need] {
                let probe = CellId::from_stem(&definition.units[unit].id, None, Variant::Probe);
                choices.add(need, || format!("needed by {probe}"));
            }
        }
    }

    let named = |unit: usize| {
        if probed[unit] {
            definition.units[unit].ids(Variant::Probe)
        } else {
            choices.ids(unit)
        }
    };
    let running = bare
        .live()
        .filter(|unit| probed[*unit] || choices.is_answered(*unit));
    let ids: BTreeMap<usize, Vec<CellId>> = running.map(|unit| (unit, named(unit))).collect();
    let mut cells = Vec::new();
    for unit in bare.live().filter(|unit| probed[*unit]) {
        let why =
            "tries the cell without workarounds, to see whether they are still needed".to_owned();
        let whole = bare.cell(
            unit,
            why,
            ids_of(&bare.states[unit].needs, |need| ids.get(&need)),
        );
        let probes = shards(whole, &ids[&unit]).zip(definition.units[unit].ids(Variant::None));
        cells.extend(probes.map(|(cell, of)| Cell {
            required: false,
            probe_of: Some(of),
            ..cell
        }));
    }
    cells
}
