//! Step 1 of planning, done once when the file is read: every job becomes its cells.

mod combinations;
mod consistency;
mod needs;
mod ruling;
mod unit;
mod weight;

use std::collections::HashSet;
use std::ops::ControlFlow;

pub(crate) use combinations::{Budget, Point, Stop, walk};
pub(crate) use ruling::{RuledOut, Terms};
pub(crate) use unit::{Place, Target, Unit, each_or_none};

use crate::Diagnostics;
use crate::pipeline::{Definition, Per};
use crate::text::quoted;

const MAX_CELLS: usize = 10_000;
/// Every selector may be judged on every architecture of every cell.
const MAX_JUDGEMENTS: usize = 100_000_000;

/// Fills in the targets and units, for a file whose selectors hold `terms`. Gives none if a limit stopped it.
pub(crate) fn expand(
    definition: &mut Definition,
    terms: usize,
    report: &mut Diagnostics,
) -> Option<()> {
    definition.targets = unit::targets(&definition.vendors);
    let (pairs_left, budget) = (MAX_JUDGEMENTS / terms.max(1), Budget::default());
    let mut expansion = Expansion {
        definition,
        units: Vec::new(),
        cells: 0,
        pairs_left,
        budget,
    };
    let places = Per::ALL.map(|per| definition.places(per));
    for (index, job) in definition.jobs.iter().enumerate() {
        if let ControlFlow::Break(stop) = expansion.add_job(index, &places[job.per as usize]) {
            let name = quoted(&job.name);
            let message = match stop {
                Stop::Enough => {
                    format!("job {name} takes the pipeline over the limit of 10,000 cells")
                }
                Stop::TooMuchToJudge => {
                    format!(
                        "job {name} takes cells times architectures times selector terms over the limit of 100 million"
                    )
                }
                Stop::TooMuchWork => {
                    format!(
                        "job {name} has too many combinations to narrow to the limit of 10,000 cells"
                    )
                }
            };
            report.error(
                job.at,
                message,
                "list fewer values, or narrow the job with `only` and `except`",
            );
            return None;
        }
    }
    definition.units = expansion.units;
    weight::check(definition, report)?;
    consistency::check(definition, report);
    let needs = needs::resolve(definition, report)?;
    definition
        .units
        .iter_mut()
        .zip(needs)
        .for_each(|(unit, needs)| unit.needs = needs);
    Some(())
}

struct Expansion<'a> {
    definition: &'a Definition,
    units: Vec<Unit>,
    cells: usize,
    /// What a selector sees of a cell and one of its architectures.
    pairs_left: usize,
    budget: Budget,
}

impl Expansion<'_> {
    fn add_job(&mut self, index: usize, places: &[Place]) -> ControlFlow<Stop> {
        let Self {
            definition,
            units,
            cells,
            pairs_left,
            budget,
        } = self;
        let job = &definition.jobs[index];
        let terms = [&job.only, &job.except]
            .into_iter()
            .flatten()
            .map(|selector| selector.term_count())
            .sum::<usize>();
        let mut ids = HashSet::new();
        for place in places {
            for row in &job.rows {
                let cost = (1 + terms + row.cells.as_ref().map_or(0, |cells| cells.term_count()))
                    * place.targets.len().max(1);
                let possible = |point: &Point<'_>| {
                    let targets = || point.narrow(definition, job);
                    let in_row = |target| {
                        row.cells.as_ref().is_none_or(|it| {
                            point.judge(definition, job, target, it) != Some(false)
                        })
                    };
                    targets().any(in_row)
                };
                let add = |point: &Point<'_>| {
                    let unit = new_unit(
                        definition,
                        index,
                        point.narrow(definition, job).flatten().collect(),
                        point,
                    );
                    let Some(left) = pairs_left.checked_sub(unit.targets.len().max(1)) else {
                        return ControlFlow::Break(Stop::TooMuchToJudge);
                    };
                    *pairs_left = left;
                    if job.rows.len() == 1 || ids.insert(unit.id.clone()) {
                        *cells += unit.shards as usize;
                        units.push(unit);
                    }
                    if *cells > MAX_CELLS {
                        ControlFlow::Break(Stop::Enough)
                    } else {
                        ControlFlow::Continue(())
                    }
                };
                walk(
                    definition.id_stem(job, place),
                    place,
                    row,
                    budget,
                    cost,
                    possible,
                    add,
                )?;
            }
        }
        ControlFlow::Continue(())
    }
}

fn new_unit(
    definition: &Definition,
    job_index: usize,
    targets: Vec<usize>,
    point: &Point<'_>,
) -> Unit {
    let job = &definition.jobs[job_index];
    let mut unit = Unit {
        job: job_index,
        id: point.id.clone(),
        vendor: point.place.vendor,
        targets,
        axes: point.axes(),
        fields: point.fields(),
        overrides: Vec::new(),
        gpus: job.settings.gpus.unwrap_or(0),
        os: definition.os_at(point.place, point, job.settings.os.as_ref()),
        shards: job.settings.shards.unwrap_or(1),
        needs: Vec::new(),
    };
    // An architecture that a `per: toolkit` cell never builds must not bring its overrides along.
    let mut judged = unit.targets.clone();
    if job.per == Per::Toolkit && !job.overrides.is_empty() {
        judged.retain(|target| {
            definition
                .ruling(&unit, Some(*target), Terms::ALWAYS)
                .is_none()
        });
        if judged.is_empty() {
            judged.clone_from(&unit.targets);
        }
    }
    for (index, layer) in job.overrides.iter().enumerate() {
        if definition.matches(&layer.cells, &unit, &judged) {
            unit.overrides.push(index);
            unit.gpus = layer.settings.gpus.unwrap_or(unit.gpus);
            unit.shards = layer.settings.shards.unwrap_or(unit.shards);
            if let Some(os) = &layer.settings.os {
                unit.os = definition.os_at(point.place, point, Some(os));
            }
        }
    }
    unit
}
