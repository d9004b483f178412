//! Adds the cells that somebody asks for, or that the change names.

use std::collections::{BTreeSet, HashMap};

use super::{Choices, Situation};
use crate::catalog::Arch;
use crate::change::architectures_in;
use crate::expand::each_or_none;
use crate::selector::Subject;
use crate::text::{quoted, some_of};
use crate::{Context, Selector, Variant};

const LABEL_PREFIX: &str = "weft:";

/// What follows `weft:`, in any letter case, in a label that asks for cells.
pub(crate) fn selector_in_label(label: &str) -> Option<&str> {
    let (prefix, selector) = label.split_at_checked(LABEL_PREFIX.len())?;
    prefix
        .eq_ignore_ascii_case(LABEL_PREFIX)
        .then_some(selector)
}

pub(super) fn new_pipeline(situation: &Situation<'_>, choices: &mut Choices<'_>) {
    let runnable = choices.runnable;
    for unit in runnable
        .live()
        .filter(|unit| follows_edits(situation, *unit))
    {
        choices.add(unit, || "this change adds the pipeline".to_owned());
    }
}

/// Whether an edit of the pipeline may draw the unit in. Before a merge that is how the edit is tried, whatever the
/// job's `when` says. After it, a job that belongs to other events or branches would only do harm.
pub(super) fn follows_edits(situation: &Situation<'_>, unit: usize) -> bool {
    let (definition, unit) = (situation.definition, &situation.definition.units[unit]);
    !definition.is_deploy(unit)
        && !definition.is_on_request(unit)
        && (situation.is_guarded() || !situation.keeps_off(unit))
}

/// Warns of jobs with secrets that were drawn into a pull request against their `when`.
pub(super) fn misplaced_secrets(
    situation: &Situation<'_>,
    choices: &Choices<'_>,
) -> Option<String> {
    let definition = situation.definition;
    let running = definition
        .units
        .iter()
        .enumerate()
        .filter(|(index, _)| choices.runs(*index));
    let misplaced = running.map(|(_, unit)| unit).filter(|unit| {
        let secrets = definition.setting(unit, |settings| settings.secrets.as_ref());
        situation.keeps_off(unit) && secrets.is_some_and(|names| !names.is_empty())
    });
    let jobs: BTreeSet<&str> = misplaced
        .map(|unit| definition.jobs[unit.job].name.as_str())
        .collect();
    (situation.is_guarded() && !jobs.is_empty()).then(|| {
        format!(
            "jobs with secrets run although their `when` is for other events or branches: {}; `deploy: true` keeps a job out",
            some_of(jobs)
        )
    })
}

pub(super) fn named_architectures(situation: &Situation<'_>, choices: &mut Choices<'_>) {
    let in_title = architectures_in(&situation.context.title);
    let in_change = situation
        .change
        .mentions()
        .iter()
        .map(|mention| (&mention.arch, mention.place.as_str()));
    let mut places: HashMap<String, &str> = HashMap::new();
    for (name, place) in in_title
        .iter()
        .map(|name| (name, "the title"))
        .chain(in_change)
    {
        places
            .entry(Arch::parse(name).map_or_else(|| name.clone(), |arch| arch.chip().to_owned()))
            .or_insert(place);
    }
    let runnable = choices.runnable;
    for unit in runnable.live() {
        let mut archs = runnable.states[unit]
            .targets
            .iter()
            .filter_map(|target| runnable.definition.arch_of(*target).arch.as_ref());
        let named = archs.find_map(|arch| Some((arch.stem(), places.get(arch.chip())?)));
        let is_deploy = runnable
            .definition
            .is_deploy(&runnable.definition.units[unit]);
        if let Some((arch, place)) = named.filter(|_| !choices.units[unit].declined && !is_deploy) {
            choices.add(unit, || format!("{place} names {arch}"));
        }
    }
}

pub(super) fn requested(context: &Context, choices: &mut Choices<'_>, warnings: &mut Vec<String>) {
    let mut labels: Vec<&String> = context.labels.iter().collect();
    labels.sort();
    for label in labels {
        let Some(text) = selector_in_label(label) else {
            continue;
        };
        let asker = format!("the label {}", quoted(label));
        match Selector::parse(text, Some(&choices.runnable.definition.vocabulary)) {
            Ok(selector) => request(&selector, &asker, choices, warnings),
            Err(error) => warnings.push(format!("{asker} asks for nothing: {error}")),
        }
    }
    for selector in &context.requested {
        request(
            selector,
            &format!("the request {}", quoted(&selector.to_string())),
            choices,
            warnings,
        );
    }
}

fn request(
    selector: &Selector,
    asker: &str,
    choices: &mut Choices<'_>,
    warnings: &mut Vec<String>,
) {
    let (runnable, definition) = (choices.runnable, choices.runnable.definition);
    let names_a_shard = |selector: &Selector, index: usize| {
        let unit = &definition.units[index];
        let subjects = || {
            each_or_none(&runnable.states[index].targets)
                .map(|target| definition.subject(unit, target))
        };
        unit.shards > 1
            && unit.ids(Variant::None).iter().any(|id| {
                subjects().any(|it| {
                    selector.holds(&Subject {
                        id: id.as_str(),
                        ..it
                    })
                })
            })
    };
    let by_name = selector.by_name_only();
    let is_asked_for = |unit: &usize| {
        let is_on_request = definition.is_on_request(&definition.units[*unit]);
        let selector = if is_on_request { &by_name } else { selector };
        runnable.matches(selector, *unit) || names_a_shard(selector, *unit)
    };
    let matching: Vec<usize> = runnable.live().filter(is_asked_for).collect();
    if matching.is_empty() {
        warnings.push(format!("{asker} matches no cell that can run"));
    }
    matching
        .into_iter()
        .for_each(|unit| choices.add(unit, || format!("asked for by {asker}")));
}
