//! Bounds the size of a plan. Each cell carries its own scripts and variables, so a small file could ask for a vast one.

use crate::pipeline::{
    Definition, Env, ImageTemplate, Job, Row, Settings, Template, VendorTargets,
};
use crate::{Diagnostics, ManualInput};

const MAX_PLAN_BYTES: usize = 128 << 20;
/// What a string costs besides its text.
const ENTRY_BYTES: usize = 64;

pub(super) fn check(definition: &Definition, report: &mut Diagnostics) -> Option<()> {
    let names = |vendor: &VendorTargets| vendor.archs.iter().map(|it| it.name.len() + 1).sum();
    let longest = definition
        .vendors
        .iter()
        .map(names)
        .chain(
            definition
                .units
                .iter()
                .flat_map(|unit| &unit.fields)
                .map(|(_, text)| text.len()),
        )
        .fold(Row::MAX_VALUE_BYTES, usize::max);
    let strings = |all: &mut dyn Iterator<Item = &Template>| {
        all.map(|it| ENTRY_BYTES + it.weight(longest))
            .sum::<usize>()
    };
    let env = |env: &Env| {
        env.iter()
            .map(|(name, value)| ENTRY_BYTES + name.len() + value.weight(longest))
            .sum::<usize>()
    };
    let image = |image: &Option<ImageTemplate>| {
        strings(
            &mut image
                .iter()
                .flat_map(|it| it.options.iter().chain([&it.name])),
        )
    };
    let layer = |it: &Settings| {
        let of_checkout = it.checkout.iter().flatten().map(|checkout| &checkout.paths);
        let of_needs = it.needs.iter().flatten().map(|need| &need.artifacts);
        let lists = [
            &it.secrets,
            &it.artifacts,
            &it.binaries,
            &it.reports,
            &it.benchmarks,
            &it.cache,
        ];
        let lists = lists
            .into_iter()
            .chain(of_checkout)
            .chain(of_needs)
            .flatten()
            .flatten();
        let singles = [&it.shell, &it.split, &it.os, &it.cpu]
            .into_iter()
            .flatten();
        let steps = it
            .run
            .iter()
            .flatten()
            .flat_map(|step| step.name.iter().chain([&step.script]));
        strings(&mut lists.chain(steps).chain(singles).chain(&it.runs_on))
            + env(&it.env)
            + image(&it.image)
    };
    let vendors = definition
        .vendors
        .iter()
        .map(|it| env(&it.env) + image(&it.image) + strings(&mut it.runs_on.iter()));
    let inputs = definition.triggers.inputs.iter();
    let inputs = inputs.map(|input| ENTRY_BYTES + input.name.len() + ManualInput::MAX_VALUE_BYTES);
    let shared = env(&definition.env) + inputs.sum::<usize>() + vendors.max().unwrap_or(0);
    let features = definition
        .features
        .iter()
        .map(|feature| (&feature.one_of, env(&feature.env)));
    let workarounds = definition.workarounds.iter().map(|rule| {
        let tests: usize = rule
            .expect_failure
            .iter()
            .map(|test| ENTRY_BYTES + test.len())
            .sum();
        (
            &rule.cells,
            ENTRY_BYTES + rule.issue.len() + env(&rule.env) + tests,
        )
    });
    let rules: Vec<_> = features.chain(workarounds).collect();
    let layers = |job: &Job| job.all_settings().map(layer).collect::<Vec<_>>();
    let jobs: Vec<Vec<usize>> = definition.jobs.iter().map(layers).collect();

    let mut total = 0;
    for unit in &definition.units {
        let fields = unit
            .fields
            .iter()
            .map(|(name, text)| ENTRY_BYTES + name.len() + text.len());
        let own = jobs[unit.job][0]
            + fields.sum::<usize>()
            + unit
                .overrides
                .iter()
                .map(|layer| jobs[unit.job][layer + 1])
                .sum::<usize>();
        let ruled = rules
            .iter()
            .filter(|(cells, _)| definition.matches(cells, unit, &unit.targets));
        total +=
            (shared + own + ruled.map(|(_, weight)| weight).sum::<usize>()) * unit.shards as usize;
        if total > MAX_PLAN_BYTES {
            let message =
                "the scripts and variables of all cells together exceed the limit of 128 MiB";
            report.error(
                definition.jobs[unit.job].at,
                message,
                "move long scripts into files",
            );
            return None;
        }
    }
    Some(())
}
