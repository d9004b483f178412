//! Warnings about settings that do something other than they seem to.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::expand::Unit;
use crate::pipeline::{Clause, Definition, Job, Placeholder};
use crate::text::quoted;
use crate::{Diagnostics, Event, Os};

/// Warns of a job that has secrets and names its events, which a label or an edit can draw into other runs.
pub(crate) fn undeclared_deploys(definition: &Definition, report: &mut Diagnostics) {
    // `deploy: false` says that its author has thought about it.
    for job in definition
        .jobs
        .iter()
        .filter(|job| job.source.get("deploy").is_none())
    {
        let has_secrets = job
            .all_settings()
            .flat_map(|it| &it.secrets)
            .any(|names| !names.is_empty());
        let names_events = job
            .settings
            .when
            .is_some_and(|when| definition.whens[when.0].names_its_events());
        if has_secrets && names_events {
            report.warn(
                job.at,
                format!(
                    "job {} has secrets, and a label, an edit or a bisection can run it outside its `when.events`",
                    quoted(&job.name)
                ),
                "if it publishes anything, add `deploy: true`; if not, add `deploy: false`",
            );
        }
    }
}

/// Warns of a deploy job whose `when` can never hold, since nobody would notice before a release was missing.
pub(crate) fn idle_deploys(definition: &Definition, report: &mut Diagnostics) {
    let can_hold = |clause: &Clause| {
        let is_possible = |event: &String| {
            let is_tag = event == "tag"
                && definition
                    .triggers
                    .schedules
                    .iter()
                    .all(|it| it.name != *event);
            !is_tag || (definition.triggers.of(&Event::Tag).is_some() && clause.branches.is_none())
        };
        clause.events.iter().flatten().any(is_possible)
    };
    for job in definition.jobs.iter().filter(|job| job.deploy) {
        let whens = job.all_settings().filter_map(|it| it.when);
        if !whens
            .flat_map(|when| &definition.whens[when.0].0)
            .any(can_hold)
        {
            report.warn(
                job.at,
                format!("the deploy job {} can never run", quoted(&job.name)),
                "name an event in its `when`; `tag` needs `triggers.tag`, and matches no `branches`",
            );
        }
    }
}

/// Warns of a search path that names another variable. Only a variable's own name is expanded in its value.
pub(crate) fn unexpanded_variables(definition: &Definition, report: &mut Diagnostics) {
    let of_jobs = definition.jobs.iter().flat_map(Job::all_settings);
    let variables = (definition.env.iter())
        .chain(definition.vendors.iter().flat_map(|it| &it.env))
        .chain(of_jobs.flat_map(|it| &it.env))
        .chain(definition.features.iter().flat_map(|it| &it.env))
        .chain(definition.workarounds.iter().flat_map(|it| &it.env));
    for (name, value) in variables.filter(|(name, _)| name.ends_with("PATH")) {
        let text = value.render(|_| "-");
        // `$ORIGIN` is for the dynamic loader, which wants it as text.
        if let Some(other) = variables_in(&text).find(|it| it != name && *it != "ORIGIN") {
            report.warn(
                value.at,
                format!("{} stays as text in {}", quoted(&format!("${other}")), quoted(name)),
                "in `env`, only a search path's own name is expanded; `export` it in the script instead",
            );
        }
    }
}

/// The names in each `$NAME` and `${NAME}`.
fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let names = text.split('$').skip(1).filter_map(|rest| {
        let rest = rest.strip_prefix('{').unwrap_or(rest);
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
    });
    names.filter(|name| name.starts_with(|c: char| !c.is_ascii_digit()))
}

/// Warns of cells whose system no runner can give them, once for each place that asks for one.
pub(crate) fn systems_without_workers(definition: &Definition, report: &mut Diagnostics) {
    const DISTRIBUTIONS: [&str; 7] = [
        "ubuntu", "debian", "rhel", "rocky", "alma", "centos", "fedora",
    ];
    let mut warned = BTreeSet::new();
    for unit in &definition.units {
        let os = unit.os.as_str();
        let meant = match os {
            _ if os.starts_with("win") => Os::WINDOWS,
            _ if ["mac", "darwin", "osx"]
                .iter()
                .any(|start| os.starts_with(start)) =>
            {
                Os::MACOS
            }
            _ if DISTRIBUTIONS.iter().any(|start| os.starts_with(start)) => Os::LINUX,
            _ => continue,
        };
        let (at, cause, fix) = match (
            definition.setting(unit, |it| it.os.as_ref()),
            definition.image_of(unit),
        ) {
            (Some(written), _) if os != meant => (
                written.at,
                format!("no worker has the `os` {}", quoted(os)),
                format!("write `{meant}`"),
            ),
            (_, Some(image))
                if !image
                    .name
                    .render(|it| match it {
                        Placeholder::Axis(axis) => unit.axis(axis),
                        _ => "-",
                    })
                    .is_empty() =>
            {
                (
                    image.name.at,
                    format!(
                        "{} workers run no containers, so none can take a cell with an `image`",
                        unit.os.title()
                    ),
                    format!("give those cells `image: \"\"`, with an override for `os={meant}`"),
                )
            }
            _ => continue,
        };
        if warned.insert(at) {
            report.warn(at, cause, fix);
        }
    }
}

/// Warns of a cell that gets the artifacts of one job from several systems, one over the other.
pub(crate) fn needs_across_systems(definition: &Definition, report: &mut Diagnostics) {
    let mut warned = BTreeSet::new();
    for unit in &definition.units {
        for (need, needed) in definition.needs_of(unit).iter().zip(&unit.needs) {
            let has_artifacts = |other: &&Unit| {
                definition
                    .setting(other, |it| it.artifacts.as_ref())
                    .is_some_and(|paths| !paths.is_empty())
            };
            let needed = needed.iter().map(|other| &definition.units[*other]);
            let mut systems = needed.filter(has_artifacts).map(|other| &other.os);
            let are_laid_together =
                !need.apart && !need.artifacts.as_ref().is_some_and(Vec::is_empty);
            if are_laid_together && !warned.contains(&need.at) && !systems.all_equal() {
                warned.insert(need.at);
                report.warn(
                    need.at,
                    format!(
                        "{} gets the artifacts of {} from several systems, one over the other",
                        quoted(&unit.id),
                        quoted(&need.job)
                    ),
                    format!(
                        "give the need `cells: os={}`, or `apart: true` to collect them all",
                        unit.os.as_str()
                    ),
                );
            }
        }
    }
}
