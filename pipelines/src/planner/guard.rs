//! The cells that a pipeline's guards demand.

use std::collections::BTreeSet;

use super::{Choices, Runnable, Situation};
use crate::pipeline::Guard;
use crate::{Cell, Selector, Vendor};

/// Makes guarded units run and be required. Of two guards on one unit, the first gives the reason.
pub(super) fn add(situation: &Situation<'_>, choices: &mut Choices<'_>) {
    for guard in situation
        .definition
        .guards
        .iter()
        .rev()
        .filter(|_| situation.is_guarded())
    {
        let Some(cause) = cause(situation, guard) else {
            continue;
        };
        for unit in demanded(situation, choices.runnable, guard) {
            let choice = &mut choices.units[unit];
            (choice.skip, choice.required, choice.guard) = (None, true, Some(guard.name.clone()));
            choice.why = format!("{}: {cause}", guard.title());
        }
    }
}

/// Why the guard fires, if it does.
fn cause(situation: &Situation<'_>, guard: &Guard) -> Option<String> {
    match guard.when.map(|when| situation.outcome(when)) {
        Some(outcome) if !outcome.holds => None,
        Some(outcome) if !outcome.why.is_empty() => Some(outcome.why.clone()),
        _ => Some(format!("it applies to every {}", situation.noun())),
    }
}

/// The units that a guard covers, whether or not it fires.
pub(super) fn covered(runnable: &Runnable<'_>, guard: &Guard) -> Vec<usize> {
    let matching = |selector: &Selector| {
        runnable
            .live()
            .filter(|unit| runnable.matches(selector, *unit))
            .collect::<Vec<_>>()
    };
    match (matching(&guard.require), &guard.fallback) {
        (units, Some(fallback)) if units.is_empty() => matching(fallback),
        (units, _) => units,
    }
}

/// Leaves out a job that `when.events` or `when.branches` keeps off this run, as long as another remains.
fn demanded(situation: &Situation<'_>, runnable: &Runnable<'_>, guard: &Guard) -> Vec<usize> {
    let units = &runnable.definition.units;
    let kept_off = |unit: usize| {
        let when = runnable
            .definition
            .setting(&units[unit], |settings| settings.when);
        when.is_some_and(|when| situation.outcome(when).kept_off)
    };
    let mut covered = covered(runnable, guard);
    let remaining: BTreeSet<usize> = covered
        .iter()
        .filter(|unit| !kept_off(**unit))
        .map(|unit| units[*unit].job)
        .collect();
    covered.retain(|unit| !kept_off(*unit) || remaining.iter().all(|job| *job == units[*unit].job));
    covered
}

/// Warns of a CUDA change for which the AMD guard fires and finds nothing to build.
pub(super) fn missing_amd_build(situation: &Situation<'_>, cells: &[Cell]) -> Option<String> {
    let guard = situation
        .definition
        .guards
        .iter()
        .find(|guard| guard.name == Guard::AMD && situation.is_guarded())?;
    let file = cause(situation, guard).and(situation.code.cuda.first())?;
    let builds = |cell: &Cell| {
        cell.guard.as_deref() == Some(Guard::AMD)
            || (cell.guard.is_some() && cell.vendor == Some(Vendor::Amd))
    };
    if cells.iter().any(builds) {
        return None;
    }
    let fix = match situation
        .definition
        .vendors
        .iter()
        .any(|listed| listed.vendor == Vendor::Amd)
    {
        true => "every cell that the AMD guard would require is ruled out, or there is none",
        false => "add `targets.amd`, or write `guards: {amd: false}`",
    };
    Some(format!(
        "{} is CUDA code, but no AMD build exists to check it; {fix}",
        file.path
    ))
}
