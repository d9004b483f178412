//! Finds the cells that answer each need.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::{Unit, each_or_none};
use crate::Diagnostics;
use crate::diagnostic::Mark;
use crate::pipeline::{Definition, Need, Per};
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
        let mut indexes: HashMap<usize, Index<'_>> = HashMap::new();
        let mut selected: HashMap<*const Need, Vec<usize>> = HashMap::new();
        let mut unanswered: BTreeMap<Mark, (&Need, Vec<&str>)> = BTreeMap::new();
        for at in definition.units_of(index) {
            let unit = &units[at];
            for need in definition.needs_of(unit) {
                let Some(&needed) = jobs.get(&*need.job) else {
                    continue;
                };
                let found = match &need.cells {
                    Some(cells) => {
                        let matching = |other: &usize| {
                            definition.matches(cells, &units[*other], &units[*other].targets)
                        };
                        selected
                            .entry(need)
                            .or_insert_with(|| {
                                definition.units_of(needed).filter(matching).collect()
                            })
                            .clone()
                    }
                    None => indexes
                        .entry(needed)
                        .or_insert_with(|| Index::new(definition, needed))
                        .agreeing(unit),
                };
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

/// What two cells must have in common, as far as both have it: toolkit, architecture, and the values of axes.
type Key<'a> = (Option<(usize, Option<usize>)>, Option<usize>, Vec<&'a str>);

/// One job's units, by what another job's may share with them. Rows can differ in their axes.
struct Index<'a> {
    definition: &'a Definition,
    per: Per,
    groups: Vec<Group<'a>>,
}

/// Units with the same axes, and a table of them for each set of axes that was asked about.
struct Group<'a> {
    axes: Vec<&'a str>,
    units: Vec<usize>,
    tables: HashMap<Vec<&'a str>, HashMap<Key<'a>, Vec<usize>>>,
}

impl<'a> Index<'a> {
    fn new(definition: &'a Definition, job: usize) -> Self {
        let mut groups: BTreeMap<Vec<&str>, Vec<usize>> = BTreeMap::new();
        for at in definition.units_of(job) {
            groups
                .entry(axis_names(&definition.units[at]).collect())
                .or_default()
                .push(at);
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
            groups,
        }
    }

    /// All the units that are asked about must be of one job.
    fn agreeing(&mut self, unit: &'a Unit) -> Vec<usize> {
        let definition = self.definition;
        let pers = [self.per, definition.jobs[unit.job].per];
        let key = |unit: &'a Unit, axes: &[&str]| -> Key<'a> {
            let target = unit
                .targets
                .first()
                .filter(|_| !pers.contains(&Per::Run))
                .map(|it| &definition.targets[*it]);
            let arch = target
                .filter(|_| !pers.contains(&Per::Toolkit))
                .map(|target| target.arch);
            (
                target.map(|it| (it.vendor, it.toolkit)),
                arch,
                axes.iter().map(|axis| unit.axis(axis)).collect(),
            )
        };
        let mut found = Vec::new();
        for Group {
            axes,
            units,
            tables,
        } in &mut self.groups
        {
            let shared: Vec<&str> = axis_names(unit)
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
            definition.share_an_architecture((unit, &unit.targets), (other, &other.targets))
        });
        found.sort_unstable();
        found
    }
}

fn axis_names(unit: &Unit) -> impl Iterator<Item = &str> {
    unit.axes.iter().map(|(axis, _)| &**axis)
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
                one.1.iter().any(|it| other.1.contains(it))
            }
            _ => true,
        }
    }
}
