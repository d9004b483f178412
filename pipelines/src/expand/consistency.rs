//! Checks what only a cell can tell, because it depends on axes or on which overrides apply.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Terms, Unit, each_or_none};
use crate::diagnostic::Mark;
use crate::pipeline::{Definition, Per, Placeholder, Template};
use crate::text::quoted;
use crate::{Cpu, Diagnostics, Reuse};

pub(super) fn check(definition: &Definition, report: &mut Diagnostics) {
    check_rendered(definition, report);
    for unit in &definition.units {
        check_gpus(definition, unit, report);
        check_history(definition, unit, report);
        check_uses_of_needs(definition, unit, report);
    }
}

fn check_gpus(definition: &Definition, unit: &Unit, report: &mut Diagnostics) {
    let job = &definition.jobs[unit.job];
    if unit.gpus > 0 && matches!(job.per, Per::Toolkit | Per::Run) {
        report.error(
            job.place_of("gpus"),
            format!(
                "job {} asks for GPUs, but its cells have no one architecture",
                quoted(&job.name)
            ),
            "remove `per`, and narrow with `only`; or write `per: vendor` for any GPU of a vendor",
        );
    }
}

/// A job that gets only files has no `.git` to hold a history.
fn check_history(definition: &Definition, unit: &Unit, report: &mut Diagnostics) {
    let checkout = definition.setting(unit, |it| it.checkout.as_ref());
    let Some(checkout) = checkout.and_then(Option::as_ref) else {
        return;
    };
    let rival = match definition.setting(unit, |it| it.reuse) {
        _ if checkout.paths.is_some() => "`paths`",
        Some(Reuse::Inputs) => "`reuse: inputs`",
        _ => return,
    };
    if let Some(at) = checkout.history {
        let message = format!("a job with {rival} gets no `.git`, so it can have no `history`");
        report.error(at, message, "remove one of the two");
    }
}

/// Outputs and an image's archive can come only from a cell's own needs.
fn check_uses_of_needs(definition: &Definition, unit: &Unit, report: &mut Diagnostics) {
    let (job, needs) = (&definition.jobs[unit.job], definition.needs_of(unit));
    let image = definition.image_of(unit);
    if let Some(image) = image.filter(|image| image.is_artifact && needs.is_empty()) {
        report.error(
            image.name.at,
            format!(
                "job {} takes its image from an artifact, but needs no job",
                quoted(&job.name)
            ),
            "add the job that builds the image to its `needs`",
        );
    }
    let variables = definition.layers(unit).flat_map(|layer| &layer.env);
    let variables: BTreeMap<&String, &Template> =
        variables.map(|(name, value)| (name, value)).collect();
    let texts = variables
        .into_values()
        .chain(image.map(|image| &image.name));
    let uses: Vec<(Mark, &str)> = texts
        .flat_map(|text| text.output_jobs().map(|job| (text.at, job)))
        .collect();
    if uses.is_empty() {
        return;
    }
    let needed: HashSet<&str> = needs.iter().map(|need| need.job.as_str()).collect();
    for (at, source) in uses.into_iter().filter(|(_, job)| !needed.contains(job)) {
        report.error(
            at,
            format!(
                "job {} uses an output of `{source}`, which it does not need",
                quoted(&job.name)
            ),
            format!("add `{source}` to its `needs`"),
        );
    }
}

/// `run` and `cpu` may come from an axis, so only a cell can tell whether they are valid.
fn check_rendered(definition: &Definition, report: &mut Diagnostics) {
    let mut idle = BTreeSet::new();
    for unit in &definition.units {
        let value = |placeholder: &Placeholder| match placeholder {
            Placeholder::Axis(axis) => unit.axis(axis),
            _ => "?",
        };
        let steps = definition.setting(unit, |it| it.run.as_deref());
        let scripts = || steps.into_iter().flatten().map(|step| &step.script);
        let can_run = || {
            each_or_none(&unit.targets)
                .any(|it| definition.ruling(unit, it, Terms::ALWAYS).is_none())
        };
        if let Some(script) = scripts().find(|script| !script.holes.is_empty())
            && scripts().all(|script| script.is_blank(value))
            && can_run()
            && idle.insert(script.at)
        {
            let message = format!(
                "`run` is empty for {}, so the cell passes having done nothing",
                unit.id
            );
            report.warn(
                script.at,
                message,
                "give that row of `matrix` a value, or the cell a script by `overrides`",
            );
        }
        let Some(template) = definition.setting(unit, |it| it.cpu.as_ref()) else {
            continue;
        };
        let cpu = template.render(value);
        if !cpu.is_empty() && cpu.parse::<Cpu>().is_err() {
            report.error(
                template.at,
                format!("unknown value {} for `cpu`", quoted(&cpu)),
                "write `x64` or `arm64`",
            );
        }
    }
}
