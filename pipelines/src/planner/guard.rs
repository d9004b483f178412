//! The cells that a pipeline's guards demand.

use std::collections::BTreeSet;

use super::{Choices, Ground, Occasion};
use crate::pipeline::Guard;
use crate::{Cell, Selector, Vendor};

/// Makes guarded units run and be required. Of two guards on one unit, the first gives the reason.
pub(super) fn add(occasion: &Occasion<'_>, choices: &mut Choices<'_>) {
    for guard in occasion.definition.guards.iter().rev().filter(|_| occasion.is_guarded()) {
        let Some(cause) = cause(occasion, guard) else { continue };
        for unit in demanded(occasion, choices.ground, guard) {
            let choice = &mut choices.units[unit];
            (choice.skip, choice.required, choice.guard) = (None, true, Some(guard.name.clone()));
            choice.why = format!("{}: {cause}", guard.title());
        }
    }
}

/// Why the guard fires, if it does.
fn cause(occasion: &Occasion<'_>, guard: &Guard) -> Option<String> {
    match guard.when.map(|when| occasion.verdict(when)) {
        Some(verdict) if !verdict.holds => None,
        Some(verdict) if !verdict.why.is_empty() => Some(verdict.why.clone()),
        _ => Some(format!("it applies to every {}", occasion.noun())),
    }
}

/// The units that a guard covers, whether or not it fires.
pub(super) fn covered(ground: &Ground<'_>, guard: &Guard) -> Vec<usize> {
    let matching =
        |selector: &Selector| ground.live().filter(|unit| ground.matches(selector, *unit)).collect::<Vec<_>>();
    match (matching(&guard.require), &guard.fallback) {
        (units, Some(fallback)) if units.is_empty() => matching(fallback),
        (units, _) => units,
    }
}

/// Leaves out a job that `when.events` or `when.branches` keeps off this run, as long as another remains.
fn demanded(occasion: &Occasion<'_>, ground: &Ground<'_>, guard: &Guard) -> Vec<usize> {
    let units = &ground.definition.units;
    let kept_off = |unit: usize| {
        let when = ground.definition.setting(&units[unit], |settings| settings.when);
        when.is_some_and(|when| occasion.verdict(when).kept_off)
    };
    let mut covered = covered(ground, guard);
    let remaining: BTreeSet<usize> =
        covered.iter().filter(|unit| !kept_off(**unit)).map(|unit| units[*unit].job).collect();
    covered.retain(|unit| !kept_off(*unit) || remaining.iter().all(|job| *job == units[*unit].job));
    covered
}

/// Warns of a CUDA change for which the AMD guard fires and finds nothing to build.
pub(super) fn missing_amd_build(occasion: &Occasion<'_>, cells: &[Cell]) -> Option<String> {
    let guard = occasion.definition.guards.iter().find(|guard| guard.name == Guard::AMD && occasion.is_guarded())?;
    let file = cause(occasion, guard).and(occasion.code.cuda.first())?;
    let builds = |cell: &Cell| {
        cell.guard.as_deref() == Some(Guard::AMD) || (cell.guard.is_some() && cell.vendor == Some(Vendor::Amd))
    };
    if cells.iter().any(builds) {
        return None;
    }
    let fix = match occasion.definition.vendors.iter().any(|listed| listed.vendor == Vendor::Amd) {
        true => "every cell that the AMD guard would require is ruled out, or there is none",
        false => "add `targets.amd`, or write `guards: {amd: false}`",
    };
    Some(format!("{} is CUDA code, but no AMD build exists to check it; {fix}", file.path))
}
