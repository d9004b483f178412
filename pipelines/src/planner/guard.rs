//! The cells that a pipeline's guards demand.

use std::collections::BTreeSet;

use super::{Choices, Runnable, Situation};
use crate::pipeline::{Guard, Per};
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
    let definition = runnable.definition;
    let matching = |selector: &Selector| {
        let candidates = runnable
            .live()
            .filter(|unit| !definition.is_deploy(&definition.units[*unit]));
        candidates
            .filter(|unit| runnable.matches(selector, *unit))
            .collect::<Vec<_>>()
    };
    // A `per: vendor` cell is no build for any architecture.
    let has_an_architecture = |unit: &usize| !runnable.states[*unit].targets.is_empty();
    let mut units = matching(&guard.require);
    let Some(fallback) = &guard.fallback else {
        return units;
    };
    // A build on one system says nothing of another, so each falls back by itself.
    let os_of = |unit: &usize| &definition.units[*unit].os;
    let built_on: BTreeSet<_> = units
        .iter()
        .filter(|unit| has_an_architecture(unit))
        .map(os_of)
        .collect();
    units.retain(|unit| built_on.contains(os_of(unit)));
    units.extend(
        matching(fallback)
            .into_iter()
            .filter(|unit| !built_on.contains(os_of(unit))),
    );
    units.sort_unstable();
    units
}

/// Leaves out a job that `when.events`, `when.branches` or `on_request` keeps off this run, as long as another remains on its system.
fn demanded(situation: &Situation<'_>, runnable: &Runnable<'_>, guard: &Guard) -> Vec<usize> {
    let units = &runnable.definition.units;
    let kept_off = |unit: usize| {
        situation.keeps_off(&units[unit]) || runnable.definition.is_on_request(&units[unit])
    };
    let mut covered = covered(runnable, guard);
    let remaining: BTreeSet<_> = covered
        .iter()
        .filter(|unit| {
            !kept_off(**unit) && runnable.definition.jobs[units[**unit].job].per != Per::Vendor
        })
        .map(|unit| (units[*unit].job, &units[*unit].os))
        .collect();
    covered.retain(|unit| {
        !kept_off(*unit)
            || remaining
                .iter()
                .all(|(job, os)| *job == units[*unit].job || **os != units[*unit].os)
    });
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
        .any(|listed| listed.vendor() == Some(Vendor::Amd))
    {
        true => "every cell that the AMD guard would require is ruled out, or there is none",
        false => "add `targets.amd`, or write `guards: {amd: false}`",
    };
    Some(format!(
        "{} is CUDA code, but no AMD build exists to check it; {fix}",
        file.path
    ))
}
