//! Warnings: what is valid, but cannot be what its author meant.

mod benchmarks;
mod jobs;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use chrono::NaiveDate;

pub(crate) use self::benchmarks::{idle_benchmarks, split_benchmarks};
pub(crate) use self::jobs::{
    guard_on_gpus, lenient_shells, reuse_by_inputs, splits_without_reports, unproved_guards,
};
pub(crate) use self::settings::{
    idle_deploys, needs_across_systems, systems_without_workers, undeclared_deploys,
    unexpanded_variables,
};
use crate::expand::{Budget, Place, Point, Stop, Unit, each_or_none, walk};
use crate::glob::Globs;
use crate::pipeline::{Definition, Job, Kind, ListedArch, Per, VendorTargets, WhenId};
use crate::read::{Scope, WrittenSelector};
use crate::text::{quoted, some_of};
use crate::yaml::Node;
use crate::{CodeKind, Diagnostics, Selector, catalog};

pub(crate) fn targets(definition: &Definition, report: &mut Diagnostics) {
    for listed in &definition.vendors {
        let Some(vendor) = listed.vendor() else {
            continue;
        };
        let title = vendor.toolkit_title();
        if let Some(newest) = catalog::toolkits(vendor).last().map(|known| &known.version) {
            for (at, toolkit) in listed
                .toolkits
                .iter()
                .filter(|(_, toolkit)| toolkit.cmp_written(newest).is_gt())
            {
                let message = format!(
                    "{title} {toolkit} is newer than the catalog, and is taken to support what {newest} does"
                );
                report.warn(*at, message, "check the version, or upgrade Weft");
            }
        }
        listed
            .archs
            .iter()
            .for_each(|arch| toolkits_of(listed, arch, report));
    }
}

fn toolkits_of(
    listed: &VendorTargets,
    ListedArch { at, arch, like, .. }: &ListedArch,
    report: &mut Diagnostics,
) {
    let Some(arch) = arch else { return };
    let toolkits = listed.toolkits.iter().map(|(_, toolkit)| toolkit);
    let refusals: Option<Vec<String>> = toolkits
        .clone()
        .map(|it| arch.refusal(like.as_ref(), it))
        .collect();
    if let Some(refusal) = refusals.as_ref().and_then(|refusals| refusals.first()) {
        report.warn(
            *at,
            format!("no listed toolkit compiles {}", arch.name),
            format!("add one: {refusal}"),
        );
    }
    let Some(official) = arch.entry.and_then(|entry| entry.official.as_ref()) else {
        return;
    };
    let outside: Vec<_> = toolkits
        .filter(|toolkit| !official.includes(toolkit))
        .collect();
    if !outside.is_empty() {
        let title = arch.vendor.toolkit_title();
        let message = format!(
            "{title} {} does not officially support {}: {}",
            some_of(outside),
            arch.name,
            support_in_words(official, title)
        );
        report.warn(
            *at,
            message,
            "its cells run all the same; `unsupported` rules them out",
        );
    }
}

fn support_in_words(official: &catalog::Official, title: &str) -> String {
    match (&official.from, &official.after, &official.until) {
        (_, Some(after), _) => format!("no release up to {title} {after} does"),
        (Some(from), _, Some(until)) => format!("{title} {from} to {until} do"),
        (Some(from), _, None) => format!("support starts with {title} {from}"),
        (None, _, Some(until)) => format!("support ended with {title} {until}"),
        (None, None, None) => "no release does".to_owned(),
    }
}

pub(crate) fn selectors(
    definition: &Definition,
    written: &[WrittenSelector],
    report: &mut Diagnostics,
) {
    let places = Per::ALL.map(|per| definition.places(per));
    let position = |name: &str| definition.jobs.iter().position(|job| job.name == name);
    let units_of =
        |name: &str| &definition.units[position(name).map_or(0..0, |job| definition.units_of(job))];
    let mut budget = Budget::default();
    // A template's selector is read once for each job that extends it, and need match in only one of them.
    let (mut matched, mut unmatched) = (BTreeSet::new(), BTreeMap::new());
    for WrittenSelector {
        at,
        selector,
        scope,
    } in written
    {
        let matches = |unit: &Unit| definition.matches(selector, unit, &unit.targets);
        let (found, job) = match scope {
            Scope::Need => continue,
            Scope::Pipeline => (definition.units.iter().any(matches), None),
            Scope::Job(job) => (units_of(job).iter().any(matches), Some(job)),
            Scope::Requirement(job) => {
                let meets = |unit: &Unit| {
                    each_or_none(&unit.targets)
                        .any(|it| selector.shortfall(&definition.subject(unit, it)).is_none())
                };
                (units_of(job).iter().any(meets), Some(job))
            }
            Scope::Candidates(name) => {
                let job = position(name).map(|job| &definition.jobs[job]);
                let found = |job: &Job| {
                    has_candidate(
                        definition,
                        job,
                        &places[job.per as usize],
                        selector,
                        &mut budget,
                    )
                };
                (job.is_none_or(found), Some(name))
            }
        };
        if found {
            matched.insert(*at);
        } else {
            unmatched.entry(*at).or_insert((selector, job));
        }
    }
    for (at, (selector, job)) in unmatched
        .into_iter()
        .filter(|(at, _)| !matched.contains(at))
    {
        let among = job
            .map(|job| format!(" of job `{job}`"))
            .unwrap_or_default();
        let message = format!(
            "the selector {} matches no cell{among}",
            quoted(&selector.to_string())
        );
        report.warn(at, message, "correct it, or remove it");
    }
    for (_, job) in definition
        .jobs
        .iter()
        .enumerate()
        .filter(|(index, _)| definition.units_of(*index).is_empty())
    {
        report.warn(
            job.at,
            format!("job `{}` has no cells", job.name),
            "check its `only`, `except` and `matrix`",
        );
    }
}

/// Also true if finding out would take too long.
fn has_candidate(
    definition: &Definition,
    job: &Job,
    places: &[Place],
    selector: &Selector,
    budget: &mut Budget,
) -> bool {
    places.iter().any(|place| {
        let possible = |point: &Point<'_>| {
            each_or_none(&place.targets)
                .any(|it| point.judge(definition, job, it, selector) != Some(false))
        };
        let cost = selector.term_count() * place.targets.len().max(1);
        let stop = |_: &Point<'_>| ControlFlow::Break(Stop::Enough);
        job.rows.iter().any(|row| {
            walk(
                definition.id_stem(job, place),
                place,
                row,
                budget,
                cost,
                possible,
                stop,
            )
            .is_break()
        })
    })
}

pub(crate) fn expired_workarounds(
    definition: &Definition,
    today: NaiveDate,
    report: &mut Diagnostics,
) {
    for rule in &definition.workarounds {
        if let Some(until) = rule.until.filter(|until| *until < today) {
            let message = format!(
                "the workaround for {} expired on {until}, and still applies",
                rule.issue
            );
            report.warn(rule.at, message, "remove it, or set a later `until`");
        }
    }
}

/// Finds patterns that match no file, and GPU sources that no job answers for.
pub(crate) fn paths(definition: &Definition, files: &[String], report: &mut Diagnostics) {
    const PATTERNS_AT_ONCE: usize = 256;
    for patterns in definition.path_patterns.chunks(PATTERNS_AT_ONCE) {
        let Ok(globs) = Globs::new(patterns.iter().map(|(_, pattern)| pattern)) else {
            continue;
        };
        let mut used = vec![false; patterns.len()];
        files
            .iter()
            .flat_map(|file| globs.matching(file))
            .for_each(|pattern| used[pattern] = true);
        for ((at, pattern), _) in patterns.iter().zip(used).filter(|(_, used)| !used) {
            report.warn(
                *at,
                format!("the pattern {} matches no file", quoted(pattern)),
                help_for(pattern, files),
            );
        }
    }
    let Some(first) = definition
        .jobs
        .first()
        .filter(|_| report.errors_raised() == 0)
    else {
        return;
    };
    let sources = files
        .iter()
        .filter_map(|file| Some((file, source_kind(file)?)));
    let uncovered: Vec<_> = sources
        .filter(|(file, kind)| !is_covered(definition, file, *kind))
        .map(|(file, _)| file)
        .collect();
    let Some(example) = uncovered.first() else {
        return;
    };
    let ignoring = definition
        .ignore
        .deciding(example)
        .filter(|glob| !glob.starts_with('!'));
    let written = definition.source.get("ignore").map_or(&[][..], Node::items);
    let (at, help) = match written.iter().find(|item| item.text() == ignoring) {
        Some(glob) => (
            glob.at,
            "narrow this glob, or add them to a job's `when.paths`",
        ),
        None => (
            first.at,
            "add them to a job's `when.paths`, and keep them out of `ignore`",
        ),
    };
    let message = format!(
        "a change to these GPU sources selects no job: {}",
        some_of(uncovered)
    );
    report.warn(at, message, help);
}

fn help_for(pattern: &str, files: &[String]) -> String {
    let (sign, glob) = pattern.split_at(usize::from(pattern.starts_with('!')));
    let matches_some = |guess: &String| {
        Globs::new([guess]).is_ok_and(|globs| files.iter().any(|file| globs.matches(file)))
    };
    match [format!("{glob}/**"), format!("**/{glob}")]
        .into_iter()
        .find(matches_some)
    {
        Some(guess) => format!("did you mean {}?", quoted(&format!("{sign}{guess}"))),
        None => "if the files have moved, correct it; patterns start at the repository's root"
            .to_owned(),
    }
}

fn source_kind(file: &str) -> Option<CodeKind> {
    match file.rsplit_once('.')?.1 {
        "cu" | "cuh" => Some(CodeKind::Cuda),
        "hip" => Some(CodeKind::Hip),
        _ => None,
    }
}

fn is_covered(definition: &Definition, file: &str, kind: CodeKind) -> bool {
    let ignored = definition.ignore.matches(file);
    let selects = |when: WhenId| {
        definition.whens[when.0].0.iter().any(|clause| {
            clause
                .paths
                .as_ref()
                .map_or(!ignored, |paths| paths.matches(file))
                && clause
                    .code
                    .as_ref()
                    .is_none_or(|kinds| kinds.contains(&Kind::BuiltIn(kind)))
        })
    };
    definition.jobs.iter().any(|job| {
        (job.settings.when.is_none() && !ignored)
            || job
                .all_settings()
                .filter_map(|settings| settings.when)
                .any(selects)
    })
}
