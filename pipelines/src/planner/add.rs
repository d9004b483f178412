//! Adds the cells that somebody asks for, or that the change names.

use std::collections::HashMap;

use super::{Choices, Situation};
use crate::catalog::Arch;
use crate::change::architectures_in;
use crate::expand::each_or_none;
use crate::selector::Subject;
use crate::text::quoted;
use crate::{Context, Selector, Variant};

const LABEL_PREFIX: &str = "weft:";

/// What follows `weft:`, in any letter case, in a label that asks for cells.
pub(crate) fn selector_in_label(label: &str) -> Option<&str> {
    let (prefix, selector) = label.split_at_checked(LABEL_PREFIX.len())?;
    prefix
        .eq_ignore_ascii_case(LABEL_PREFIX)
        .then_some(selector)
}

pub(super) fn everything(why: &str, choices: &mut Choices<'_>) {
    choices
        .runnable
        .live()
        .for_each(|unit| choices.add(unit, || why.to_owned()));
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
            .map(|target| &runnable.definition.arch_of(*target).arch);
        let named = archs.find_map(|arch| Some((arch.stem(), places.get(arch.chip())?)));
        if let Some((arch, place)) = named.filter(|_| !choices.units[unit].declined) {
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
    let names_a_shard = |index: usize| {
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
    let matching: Vec<usize> = runnable
        .live()
        .filter(|unit| runnable.matches(selector, *unit) || names_a_shard(*unit))
        .collect();
    if matching.is_empty() {
        warnings.push(format!("{asker} matches no cell that can run"));
    }
    matching
        .into_iter()
        .for_each(|unit| choices.add(unit, || format!("asked for by {asker}")));
}
