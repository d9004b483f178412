//! Keeps a small sample of each job in which every value, or every pair of values, appears.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::{Choices, Runnable};
use crate::pipeline::Cover;
use crate::{Os, SkipKind};

#[derive(PartialEq, Eq, Hash)]
enum Value<'a> {
    Arch(usize, usize),
    Toolkit(usize, Option<usize>),
    Axis(&'a str, &'a str),
}

/// Two numbered values, or one twice.
type Goal = (u32, u32);

/// Dependants go first: the cells that they need will run anyway, so those count towards their own job's sample.
pub(super) fn sample(cover: Cover, choices: &mut Choices<'_>) {
    if cover == Cover::All {
        return;
    }
    let runnable = choices.runnable;
    let mut needed = vec![false; choices.units.len()];
    for job in (0..runnable.definition.jobs.len()).rev() {
        let units = runnable.definition.units_of(job);
        let mut candidates: Vec<usize> = units.clone().filter(|unit| choices.runs(*unit)).collect();
        // Among equals, the newest toolkit is the likeliest to be what users have.
        candidates.sort_by_key(|unit| {
            Reverse(
                runnable.states[*unit]
                    .targets
                    .first()
                    .map(|it| runnable.definition.toolkit_of(*it)),
            )
        });
        let is_deploy = runnable.definition.jobs[job].deploy;
        let kept = candidates
            .iter()
            .map(|unit| is_deploy || needed[*unit] || !runnable.states[*unit].features.is_empty())
            .collect();
        let kept = choose(&goals(runnable, &candidates, cover), kept);
        let thinned = kept.contains(&false);
        for (&unit, kept) in candidates.iter().zip(kept) {
            let choice = &mut choices.units[unit];
            if !kept {
                let what = if cover == Cover::Each {
                    "values"
                } else {
                    "pairs of values"
                };
                choice.skip = Some(SkipKind::NotSampled);
                choice.why = format!("other cells of the job have its {what} (cover: {cover})");
            } else if thinned {
                choice.why = format!(
                    "{}; this cell is in the sample (cover: {cover})",
                    choice.why
                );
            }
        }
        for unit in units {
            if choices.runs(unit) || needed[unit] {
                runnable
                    .firm_needs(unit)
                    .iter()
                    .for_each(|need| needed[*need] = true);
            }
        }
    }
}

/// What each unit would cover.
fn goals(runnable: &Runnable<'_>, units: &[usize], cover: Cover) -> Vec<Vec<Goal>> {
    let definition = runnable.definition;
    // A value on one system does not stand for the same on another.
    let mut numbers: HashMap<(&Os, Value<'_>), u32> = HashMap::new();
    let mut number = |value| {
        let next = numbers.len() as u32;
        *numbers.entry(value).or_insert(next)
    };
    let of_unit = |unit: &usize| {
        let mut number = |value| number((&definition.units[*unit].os, value));
        let targets = || {
            runnable.states[*unit]
                .targets
                .iter()
                .map(|target| &definition.targets[*target])
        };
        let toolkit = targets().next().and_then(|target| target.toolkit);
        let vendor = definition.units[*unit].vendor.into_iter();
        let toolkit = vendor.map(|vendor| Value::Toolkit(vendor, toolkit));
        let axes = definition.units[*unit]
            .axes
            .iter()
            .map(|(axis, value)| Value::Axis(axis, value));
        let mut values: Vec<u32> = toolkit.chain(axes).map(&mut number).collect();
        // The architectures of one `per: toolkit` cell are values of one axis, and so form no pairs.
        let single = values.len();
        values.extend(
            targets()
                .map(|target| Value::Arch(target.vendor, target.arch))
                .map(&mut number),
        );
        let mut goals: Vec<Goal> = values.iter().map(|value| (*value, *value)).collect();
        if cover == Cover::Pairs {
            for (index, first) in values[..single].iter().enumerate() {
                goals.extend(values[index + 1..].iter().map(|second| (*first, *second)));
            }
        }
        goals
    };
    units.iter().map(of_unit).collect()
}

/// Greedy set cover, starting from what is `kept`. A unit's gain only ever falls, so most need no second look.
fn choose(goals: &[Vec<Goal>], mut kept: Vec<bool>) -> Vec<bool> {
    let already = goals.iter().zip(&kept).filter(|(_, kept)| **kept);
    let mut covered: HashSet<Goal> = already.flat_map(|(goals, _)| goals).copied().collect();
    let mut gains: Vec<usize> = goals.iter().map(Vec::len).collect();
    for wanted in (1..=gains.iter().copied().max().unwrap_or(0)).rev() {
        for (unit, gain) in gains
            .iter_mut()
            .enumerate()
            .filter(|(_, gain)| **gain >= wanted)
        {
            *gain = goals[unit]
                .iter()
                .filter(|goal| !covered.contains(goal))
                .count();
            if *gain >= wanted {
                covered.extend(&goals[unit]);
                (kept[unit], *gain) = (true, 0);
            }
        }
    }
    // A cell with no target and no axes has no value by which another could stand for it.
    kept.iter()
        .zip(goals)
        .map(|(kept, goals)| *kept || goals.is_empty())
        .collect()
}
