//! Finds the cells that answer each need.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::{Unit, each_or_none};
use crate::Diagnostics;
use crate::diagnostic::Mark;
use crate::pipeline::{Agreement, Definition, Need, Per};
use crate::text::some_of;

const MAX_LINKS: usize = 1_000_000;

/// For each unit and each of its needs, the units that answer it. Gives none if there are too many.
pub(super) fn resolve(
    definition: &Definition,
    report: &mut Diagnostics,
) -> Option<Vec<Vec<Vec<usize>>>> {
    let units = &definition.units;
    let jobs: HashMap<&str, usize> = definition
        .jobs
        .iter()
        .enumerate()
        .map(|(at, job)| (&*job.name, at))
        .collect();
    let mut resolved = vec![Vec::new(); units.len()];
    let mut links = 0;
    for (index, job) in definition.jobs.iter().enumerate() {
        let mut indexes: HashMap<_, Index<'_>> = HashMap::new();
        let mut unanswered: BTreeMap<Mark, (&Need, Vec<&str>)> = BTreeMap::new();
        for at in definition.units_of(index) {
            let unit = &units[at];
            for need in definition.needs_of(unit) {
                let Some(&needed) = jobs.get(&*need.job) else {
                    continue;
                };
                // Needs without `cells` that ask the same of one job can share an index.
                let narrowed = need.cells.as_ref().map(std::ptr::from_ref);
                let found = indexes
                    .entry((needed, narrowed, &need.agreement))
                    .or_insert_with(|| Index::new(definition, needed, need))
                    .agreeing(unit);
                let can_run = || {
                    each_or_none(&unit.targets)
                        .any(|it| definition.incompatibility(unit, it).is_none())
                };
                if found.is_empty()
                    && !job.in_doubt
                    && !definition.jobs[needed].in_doubt
                    && can_run()
                {
                    unanswered
                        .entry(need.at)
                        .or_insert((need, Vec::new()))
                        .1
                        .push(&unit.id);
                }
                links += unit.shards as usize
                    * found
                        .iter()
                        .map(|it| units[*it].shards as usize)
                        .sum::<usize>()
                        .max(1);
                if links > MAX_LINKS {
                    let help =
                        "put a `per: run` job between the two, or narrow the need with `cells`";
                    report.error(
                        need.at,
                        "`needs` links more than the limit of 1,000,000 pairs of cells",
                        help,
                    );
                    return None;
                }
                resolved[at].push(found);
            }
        }
        for (need, cells) in unanswered.into_values() {
            report_unanswered(need, &job.name, &cells, report);
        }
    }
    Some(resolved)
}

fn report_unanswered(need: &Need, job: &str, cells: &[&str], report: &mut Diagnostics) {
    let needed = &need.job;
    match &need.cells {
        _ if ![Agreement::FULL, Agreement::NONE].contains(&need.agreement) => report.error(
            need.at,
            format!(
                "`{needed}` has no cell for {}, which needs it",
                some_of(cells)
            ),
            "check the need's `cells` and `match`; `weft plan` lists the cells that there are",
        ),
        Some(selector) => {
            let message =
                format!("`{job}` needs `{needed}`, which has no cell that matches `{selector}`");
            report.error(
                need.at,
                message,
                "`weft plan` lists the cells that there are",
            );
        }
        None => {
            let help = format!(
                "give `{job}` the same `only`, `except` and axes, or write `{{job: {needed}, cells: SELECTOR}}`"
            );
            report.error(
                need.at,
                format!(
                    "`{needed}` has no cell for {}, which needs it",
                    some_of(cells)
                ),
                help,
            );
        }
    }
}

/// What two cells must have in common, as far as both have it: vendor, toolkit, architecture, and the values of axes.
type Key<'a> = ([Option<usize>; 3], Vec<&'a str>);

/// The units of one job that a need may take, by what another job's may share with them. Rows can differ in their axes.
struct Index<'a> {
    definition: &'a Definition,
    per: Per,
    agreement: &'a Agreement,
    groups: Vec<Group<'a>>,
}

/// Units with the same axes, and a table of them for each set of axes that was asked about.
struct Group<'a> {
    axes: Vec<&'a str>,
    units: Vec<usize>,
    tables: HashMap<Vec<&'a str>, HashMap<Key<'a>, Vec<usize>>>,
}

impl<'a> Index<'a> {
    fn new(definition: &'a Definition, job: usize, need: &'a Need) -> Self {
        let mut groups: BTreeMap<Vec<&str>, Vec<usize>> = BTreeMap::new();
        for at in definition.units_of(job) {
            let unit = &definition.units[at];
            if need
                .cells
                .as_ref()
                .is_none_or(|cells| definition.matches(cells, unit, &unit.targets))
            {
                let axes = agreed_axes(unit, &need.agreement);
                groups.entry(axes.collect()).or_default().push(at);
            }
        }
        let groups = groups
            .into_iter()
            .map(|(axes, units)| Group {
                axes,
                units,
                tables: HashMap::new(),
            })
            .collect();
        Self {
            definition,
            per: definition.jobs[job].per,
            agreement: &need.agreement,
            groups,
        }
    }

    /// All the units that are asked about must be of one job.
    fn agreeing(&mut self, unit: &'a Unit) -> Vec<usize> {
        let definition = self.definition;
        let pers = [self.per, definition.jobs[unit.job].per];
        let agreement = self.agreement;
        let on_vendor = agreement.vendor && !pers.contains(&Per::Run);
        let on_toolkit = agreement.toolkit && on_vendor && !pers.contains(&Per::Vendor);
        let on_arch = agreement.arch && pers == [Per::Target; 2];
        let key = |unit: &'a Unit, axes: &[&str]| -> Key<'a> {
            let target = unit.targets.first().map(|it| &definition.targets[*it]);
            let place = [
                unit.vendor.filter(|_| on_vendor),
                target.and_then(|it| it.toolkit).filter(|_| on_toolkit),
                target.map(|it| it.arch).filter(|_| on_arch),
            ];
            (place, axes.iter().map(|axis| unit.axis(axis)).collect())
        };
        let mut found = Vec::new();
        for Group {
            axes,
            units,
            tables,
        } in &mut self.groups
        {
            let shared: Vec<&str> = agreed_axes(unit, agreement)
                .filter(|axis| axes.contains(axis))
                .collect();
            let wanted = key(unit, &shared);
            let table = tables.entry(shared).or_insert_with_key(|shared| {
                let mut table: HashMap<Key<'a>, Vec<usize>> = HashMap::new();
                units.iter().for_each(|at| {
                    table
                        .entry(key(&definition.units[*at], shared))
                        .or_default()
                        .push(*at)
                });
                table
            });
            found.extend(table.get(&wanted).into_iter().flatten().copied());
        }
        found.retain(|at| {
            let other = &definition.units[*at];
            !agreement.arch
                || definition.share_an_architecture((unit, &unit.targets), (other, &other.targets))
        });
        found.sort_unstable();
        found
    }
}

/// The unit's own axes, or else all that the agreement names. One of those that it lacks counts as empty, so that a
/// plain test does not also take the builds that a further axis sets apart.
fn agreed_axes<'a>(unit: &'a Unit, agreement: &'a Agreement) -> impl Iterator<Item = &'a str> {
    let own = unit.axes.iter().filter(|_| agreement.axes.is_none());
    let named = agreement.axes.iter().flatten().map(String::as_str);
    own.map(|(axis, _)| &**axis).chain(named)
}

impl Definition {
    pub(crate) fn units_of(&self, job: usize) -> Range<usize> {
        self.units.partition_point(|unit| unit.job < job)
            ..self.units.partition_point(|unit| unit.job <= job)
    }

    /// A cell of one architecture agrees with a `per: toolkit` cell only if that one builds it.
    pub(crate) fn share_an_architecture(
        &self,
        one: (&Unit, &[usize]),
        other: (&Unit, &[usize]),
    ) -> bool {
        match (self.jobs[one.0.job].per, self.jobs[other.0.job].per) {
            (Per::Target, Per::Toolkit) | (Per::Toolkit, Per::Target) => {
                let arch =
                    |target: &usize| (self.targets[*target].vendor, self.targets[*target].arch);
                one.1
                    .iter()
                    .map(arch)
                    .any(|own| other.1.iter().map(arch).any(|it| it == own))
            }
            _ => true,
        }
    }
}
