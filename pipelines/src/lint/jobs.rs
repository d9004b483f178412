//! Warnings about jobs that check or save less than they seem to.

use std::collections::BTreeSet;

use crate::expand::{Terms, Unit};
use crate::pipeline::{Definition, Job, Settings, Template};
use crate::shell::KnownShell;
use crate::text::{quoted, some_of};
use crate::{Diagnostics, RUN_VARIABLES, Selector};

/// The units that match `selector`, of those that are not ruled out on every branch.
fn runnable<'a>(
    definition: &'a Definition,
    selector: &'a Selector,
) -> impl Iterator<Item = &'a Unit> {
    definition.units.iter().filter(move |unit| {
        let is_live = |target: &usize| {
            definition
                .ruling(unit, Some(*target), Terms::ALWAYS)
                .is_none()
        };
        let live: Vec<usize> = unit.targets.iter().copied().filter(is_live).collect();
        !live.is_empty() && definition.matches(selector, unit, &live)
    })
}

/// Warns if the AMD guard finds no build without a GPU, and so makes every change of GPU code wait for AMD's GPUs.
pub(crate) fn guard_on_gpus(definition: &Definition, report: &mut Diagnostics) {
    let first = |selector| runnable(definition, selector).next();
    for guard in &definition.guards {
        if let Some(unit) = guard.fallback.as_ref().and_then(first)
            && first(&guard.require).is_none()
        {
            let message = "no AMD cell is free of GPUs, so the AMD guard requires AMD's GPU cells for every change of GPU or build code";
            let help = "add a job that builds for AMD with `gpus: 0` (a `per: run` job does not count; give it `per: toolkit` and `only: amd`), or write `guards: {amd: {require: amd}}` if this is meant";
            report.warn(definition.jobs[unit.job].at, message, help);
        }
    }
}

/// Warns of each guarded job that would pass without having run a GPU compiler.
pub(crate) fn unproved_guards(definition: &Definition, report: &mut Diagnostics) {
    let has_key = |unit: &Unit| {
        definition
            .setting(unit, |settings| settings.binaries.as_ref())
            .is_some()
    };
    // A test of a proved build has nothing to compile.
    let needs_proved_build = |unit: &Unit| {
        unit.needs
            .iter()
            .flatten()
            .any(|need| has_key(&definition.units[*need]))
    };
    let mut jobs = BTreeSet::new();
    for guard in &definition.guards {
        let mut guarded: Vec<&Unit> = runnable(definition, &guard.require).collect();
        if let Some(fallback) = guard.fallback.as_ref().filter(|_| guarded.is_empty()) {
            guarded.extend(runnable(definition, fallback));
        }
        let unproved = guarded.into_iter().filter(|unit| {
            definition.backend_of(unit).is_none() && !has_key(unit) && !needs_proved_build(unit)
        });
        jobs.extend(unproved.map(|unit| unit.job));
    }
    for job in jobs.into_iter().map(|job| &definition.jobs[job]) {
        report.warn(
            job.at,
            format!("job {} is guarded and has no `binaries`, so it passes even if it compiles no kernel", quoted(&job.name)),
            "name what it compiles, as in `binaries: [build]`, or write `binaries: []` if that is no GPU code",
        );
    }
}

/// Warns of a shell that was given flags, and so carries on after a command has failed.
pub(crate) fn lenient_shells(definition: &Definition, report: &mut Diagnostics) {
    let settings = definition.jobs.iter().flat_map(Job::all_settings);
    for shell in settings.filter_map(|settings| settings.shell.as_ref()) {
        let text = shell.render(|_| "X");
        if let Some(known) = KnownShell::parse(&text).filter(KnownShell::goes_on_unasked) {
            report.warn(
                shell.at,
                format!(
                    "{} goes on after a command fails, so only a script's last command counts",
                    quoted(&text)
                ),
                format!(
                    "add `{}` to its flags, or `+e` if this is meant",
                    known.strict_flags.join(" ")
                ),
            );
        }
    }
}

/// Warns of a job whose items Weft can neither time nor check.
pub(crate) fn splits_without_reports(definition: &Definition, report: &mut Diagnostics) {
    for job in &definition.jobs {
        if job.all_settings().any(|it| it.split.is_some())
            && job.all_settings().all(|it| it.reports.is_none())
        {
            report.warn(
                job.place_of("split"),
                format!("job {} has no `reports`, so its shards are balanced by count alone, and a retry runs a whole share", quoted(&job.name)),
                "name its JUnit files, as in `reports: [junit.xml]`",
            );
        }
    }
}

/// Warns of a job that gets only files and looks for more, and of one whose `reuse: inputs` can save nothing.
pub(crate) fn reuse_by_inputs(definition: &Definition, report: &mut Diagnostics) {
    for job in &definition.jobs {
        let checkouts = || {
            job.all_settings()
                .filter_map(|settings| settings.checkout.as_ref())
        };
        let has_paths = checkouts()
            .flatten()
            .any(|checkout| checkout.paths.is_some());
        if job.reuses_by_inputs() && !has_paths && checkouts().all(Option::is_some) {
            report.warn(
                job.at,
                format!("job {} checks out every file, so any change runs it in spite of `reuse: inputs`", quoted(&job.name)),
                "list the files that it reads, as in `checkout: {paths: [tests]}`, or write `checkout: false`",
            );
        }
        let named = named_run_variables(job);
        if (job.reuses_by_inputs() || has_paths) && !named.is_empty() {
            report.warn(
                job.at,
                format!("job {} names {}, which it does not get", quoted(&job.name), some_of(named)),
                "a job with `reuse: inputs` or `checkout.paths` has none of the run's variables; do without the one or the other",
            );
        }
    }
}

fn named_run_variables(job: &Job) -> Vec<&'static str> {
    let texts = job.all_settings().flat_map(texts_of);
    let texts: Vec<String> = texts.map(|text| text.render(|_| "")).collect();
    let is_named = |variable: &&str| {
        let is_separator = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
        texts
            .iter()
            .any(|text| text.split(is_separator).any(|word| word == *variable))
    };
    RUN_VARIABLES.into_iter().filter(is_named).collect()
}

fn texts_of(settings: &Settings) -> impl Iterator<Item = &Template> {
    let values = settings.env.iter().map(|(_, value)| value);
    let scripts = settings.run.iter().flatten().map(|step| &step.script);
    scripts.chain(&settings.split).chain(values)
}
