//! A plan, for a terminal.

use std::fmt;

use chrono::TimeDelta;
use indexmap::IndexMap;
use itertools::Itertools;
use weft_pipelines::text::some_of;
use weft_pipelines::{Cell, CellId, CodeKind, Context, Plan, Skipped};

use super::grid::{Grid, Mark};
use super::list::write_warnings;
use super::style::{BOLD, BUSY, DIM, GOOD, WARN, paint};
use super::{Lines, Text, count, span, words};

const MOST_REASONS: usize = 25;
const MOST_FILES: usize = 5;

const GUARDED: (Mark, &str) = (
    Mark {
        symbol: '◆',
        style: WARN,
    },
    "guarded",
);
const REQUIRED: (Mark, &str) = (
    Mark {
        symbol: '●',
        style: GOOD,
    },
    "required",
);
const OPTIONAL: (Mark, &str) = (
    Mark {
        symbol: '○',
        style: BUSY,
    },
    "optional",
);
const LEFT_OUT: (Mark, &str) = (
    Mark {
        symbol: '·',
        style: DIM,
    },
    "left out",
);
const RULED_OUT: (Mark, &str) = (
    Mark {
        symbol: '×',
        style: DIM,
    },
    "ruled out",
);

/// The totals, the grid, and then the reasons.
pub(crate) struct Report<'a>(pub &'a Plan, pub &'a Context);

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(plan, context) = self;
        let possible = plan.cells.len()
            + plan
                .skipped
                .iter()
                .filter(|cell| !cell.kind.is_ruled_out())
                .count();
        let on_gpus = plan.cells.iter().filter(|cell| cell.spec.gpus > 0).count();
        let totals = paint(
            BOLD,
            format_args!("{} of {}", plan.cells.len(), count(possible, "cell")),
        );
        writeln!(
            f,
            "{totals} would run, {on_gpus} on GPUs ({}, {})",
            words(&context.event),
            Text(&context.branch)
        )?;
        write_grid(f, plan)?;
        write_code(f, plan)?;
        write_reasons(
            f,
            "Runs",
            plan.cells.iter().map(|cell| (cell.why.clone(), &cell.id)),
        )?;
        let skipped = plan
            .skipped
            .iter()
            .map(|cell| (format!("{}: {}", words(cell.kind), cell.why), &cell.id));
        write_reasons(f, "Skipped", skipped)?;
        if !plan.warnings.is_empty() {
            writeln!(f)?;
        }
        write_warnings(f, &plan.warnings)
    }
}

fn class_of(cell: &Cell) -> (Mark, &'static str) {
    match (&cell.guard, cell.required) {
        (Some(_), _) => GUARDED,
        (None, true) => REQUIRED,
        (None, false) => OPTIONAL,
    }
}

fn write_grid(f: &mut fmt::Formatter, plan: &Plan) -> fmt::Result {
    let planned = plan
        .cells
        .iter()
        .map(|cell| (&cell.job, &cell.archs, class_of(cell)));
    let class = |cell: &Skipped| {
        if cell.kind.is_ruled_out() {
            RULED_OUT
        } else {
            LEFT_OUT
        }
    };
    let all: Vec<_> = planned
        .chain(
            plan.skipped
                .iter()
                .map(|cell| (&cell.job, &cell.archs, class(cell))),
        )
        .collect();
    let mut grid = Grid::default();
    all.iter()
        .for_each(|(job, archs, (mark, _))| grid.add(job, archs, *mark));
    let mut legend = [GUARDED, REQUIRED, OPTIONAL, LEFT_OUT, RULED_OUT]
        .into_iter()
        .filter_map(|class @ (mark, name)| {
            let number = all.iter().filter(|(.., other)| *other == class).count();
            (number > 0).then(|| format!("{} {number} {name}", paint(mark.style, mark.symbol)))
        });
    writeln!(f, "\n{grid}\n{}", legend.join("   "))
}

fn write_code(f: &mut fmt::Formatter, plan: &Plan) -> fmt::Result {
    for kind in CodeKind::ALL
        .into_iter()
        .filter(|kind| !plan.code.of(*kind).is_empty())
    {
        let files = plan.code.of(kind);
        writeln!(
            f,
            "\n{}",
            paint(BOLD, format_args!("Changed {} code", kind.title()))
        )?;
        for file in files.iter().take(MOST_FILES) {
            writeln!(f, "  {}: {}", Text(&file.path), Text(&file.why))?;
        }
        if files.len() > MOST_FILES {
            writeln!(f, "  and {}", count(files.len() - MOST_FILES, "more file"))?;
        }
    }
    Ok(())
}

/// Each reason once, with the cells that share it.
fn write_reasons<'a>(
    f: &mut fmt::Formatter,
    title: &str,
    cells: impl Iterator<Item = (String, &'a CellId)>,
) -> fmt::Result {
    let mut groups: IndexMap<String, Vec<&CellId>> = IndexMap::new();
    cells.for_each(|(why, id)| groups.entry(why).or_default().push(id));
    if groups.is_empty() {
        return Ok(());
    }
    if groups.len() > MOST_REASONS {
        groups.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    }
    writeln!(f, "\n{}", paint(BOLD, title))?;
    for (why, ids) in groups.iter().take(MOST_REASONS) {
        writeln!(
            f,
            "  {}\n    {}",
            Text(why),
            paint(DIM, Text(&some_of(ids)))
        )?;
    }
    if groups.len() > MOST_REASONS {
        writeln!(
            f,
            "  and {}; see --explain CELL, or --json",
            count(groups.len() - MOST_REASONS, "more reason")
        )?;
    }
    Ok(())
}

/// One planned cell in full.
pub(crate) struct Explanation<'a>(pub &'a Cell, pub &'a Plan);

impl fmt::Display for Explanation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(cell, plan) = self;
        let spec = &cell.spec;
        writeln!(
            f,
            "{} runs ({}): {}",
            paint(BOLD, Text(cell.id.as_str())),
            class_of(cell).1,
            Text(&cell.why)
        )?;
        let dependants = plan
            .cells
            .iter()
            .filter(|other| other.needs.contains(&cell.id))
            .map(|other| &other.id);
        let facts = [
            ("needs", some_of(&cell.needs)),
            ("needed by", some_of(dependants)),
            ("runner", runner_for(cell).join(", ")),
            (
                "workarounds",
                some_of(cell.workarounds.iter().map(|workaround| &workaround.issue)),
            ),
            (
                "timeout",
                span(TimeDelta::seconds(spec.timeout_secs as i64)),
            ),
            ("secrets", spec.secrets.join(", ")),
            ("artifacts", spec.artifacts.join(", ")),
            ("reports", spec.reports.join(", ")),
        ];
        for (name, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
            writeln!(
                f,
                "  {} {}",
                paint(DIM, format_args!("{name:12}")),
                Text(value)
            )?;
        }
        writeln!(f, "\n{}", paint(BOLD, "Environment"))?;
        spec.env
            .iter()
            .try_for_each(|(name, value)| writeln!(f, "  {name}={}", Text(value)))?;
        writeln!(f, "\n{}", paint(BOLD, "Script"))?;
        spec.run.iter().try_for_each(|script| {
            writeln!(f, "  {}", Lines(script).to_string().replace('\n', "\n  "))
        })
    }
}

fn runner_for(cell: &Cell) -> Vec<String> {
    let spec = &cell.spec;
    let gpus = cell
        .arch
        .as_ref()
        .filter(|_| spec.gpus > 0)
        .map(|arch| format!("{}× {arch}", spec.gpus));
    let toolkit = match (&spec.image, cell.vendor.zip(cell.toolkit.as_ref())) {
        (Some(image), _) => Some(format!("the image {}", image.name)),
        (None, Some((vendor, version))) if !spec.own_toolkit => {
            Some(format!("{} {version}", vendor.toolkit_title()))
        }
        _ => None,
    };
    let machine = [
        gpus,
        toolkit,
        Some(spec.os.clone()),
        spec.cpu.map(|cpu| cpu.to_string()),
    ];
    machine
        .into_iter()
        .flatten()
        .chain(spec.runs_on.iter().map(|tag| format!("the tag {tag}")))
        .collect()
}

pub(crate) fn explain_skipped(cell: &Skipped) -> String {
    let id = Text(cell.id.as_str());
    let remedy = match cell.kind.is_ruled_out() {
        true => "No label or guard of this pipeline brings it back.".to_owned(),
        false => format!(
            "The label `weft:job={}` on a pull request would add the job's cells.",
            Text(&cell.job)
        ),
    };
    format!(
        "{} is skipped ({}): {}\n{remedy}\n",
        paint(BOLD, id),
        words(cell.kind),
        Text(&cell.why)
    )
}
