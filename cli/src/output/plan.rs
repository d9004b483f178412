//! A plan, for a terminal.

mod brief;

use std::fmt;

use chrono::TimeDelta;
use indexmap::IndexMap;
use itertools::Itertools;
use weft_pipelines::text::some_of;
use weft_pipelines::{Cell, CellId, CodeKind, Context, Event, Os, Plan, Skipped};

use super::grid::{Grid, Mark};
use super::list::write_warnings;
use super::style::{BOLD, BUSY, DIM, GOOD, WARN, paint};
use super::{Lines, Text, count, span, words};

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

/// The totals, the grid, and then the reasons. A plan that would not fit a screen is summed up.
pub(crate) struct Report<'a> {
    pub plan: &'a Plan,
    pub context: &'a Context,
    /// Leave nothing out, however long that makes it.
    pub is_full: bool,
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let whole = fmt::from_fn(|f| self.write_whole(f)).to_string();
        if self.is_full || brief::fits(self.plan, &whole) {
            f.write_str(&whole)
        } else {
            brief::write(f, self.plan, &totals(self.plan, self.context))
        }
    }
}

impl Report<'_> {
    fn write_whole(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let plan = self.plan;
        writeln!(f, "{}", totals(plan, self.context))?;
        writeln!(f, "\n{}\n{}", grid(plan), legend(plan))?;
        write_code(f, plan, if self.is_full { usize::MAX } else { MOST_FILES })?;
        self.write_reasons(f, "Runs", &reasons_to_run(plan))?;
        self.write_reasons(f, "Skipped", &reasons_to_skip(plan))?;
        if !plan.warnings.is_empty() {
            writeln!(f)?;
        }
        write_warnings(f, &plan.warnings)
    }

    fn write_reasons(&self, f: &mut fmt::Formatter, title: &str, reasons: &Reasons) -> fmt::Result {
        if !reasons.is_empty() {
            writeln!(f, "\n{}", paint(BOLD, title))?;
        }
        for (why, ids) in reasons {
            writeln!(f, "  {}", Text(why))?;
            let lines = match self.is_full {
                true => ids.iter().map(ToString::to_string).collect(),
                false => vec![some_of(ids)],
            };
            for line in lines {
                writeln!(f, "    {}", paint(DIM, Text(&line)))?;
            }
        }
        Ok(())
    }
}

fn totals(plan: &Plan, context: &Context) -> String {
    let left_out = plan.skipped.iter().filter(|cell| !cell.kind.is_ruled_out());
    let possible = count(plan.cells.len() + left_out.count(), "cell");
    let on_gpus = plan.cells.iter().filter(|cell| cell.spec.gpus > 0).count();
    let branch = match context.event {
        Event::Tag => String::new(),
        _ => format!(", {}", Text(&context.branch)),
    };
    format!(
        "{} would run, {on_gpus} on GPUs ({}{branch})",
        paint(BOLD, format_args!("{} of {possible}", plan.cells.len())),
        words(&context.event)
    )
}

fn class_of(cell: &Cell) -> (Mark, &'static str) {
    match (&cell.guard, cell.required) {
        (Some(_), _) => GUARDED,
        (None, true) => REQUIRED,
        (None, false) => OPTIONAL,
    }
}

/// The job, the architectures with their system, and the class of every cell, planned or not.
fn classes(plan: &Plan) -> impl Iterator<Item = (&str, (&[String], Os), (Mark, &'static str))> {
    let planned = plan
        .cells
        .iter()
        .map(|cell| (&*cell.job, (&*cell.archs, cell.os()), class_of(cell)));
    let class = |cell: &Skipped| {
        if cell.kind.is_ruled_out() {
            RULED_OUT
        } else {
            LEFT_OUT
        }
    };
    planned.chain(
        plan.skipped
            .iter()
            .map(move |cell| (&*cell.job, (&*cell.archs, cell.os.clone()), class(cell))),
    )
}

fn grid(plan: &Plan) -> Grid {
    let mut grid = Grid::default();
    classes(plan).for_each(|(job, (archs, os), (mark, _))| grid.add(job, archs, &os, mark));
    grid
}

fn legend(plan: &Plan) -> String {
    let mut entries = [GUARDED, REQUIRED, OPTIONAL, LEFT_OUT, RULED_OUT]
        .into_iter()
        .filter_map(|class @ (mark, name)| {
            let number = classes(plan).filter(|(.., other)| *other == class).count();
            (number > 0).then(|| format!("{} {number} {name}", paint(mark.style, mark.symbol)))
        });
    entries.join("   ")
}

fn write_code(f: &mut fmt::Formatter, plan: &Plan, most_files: usize) -> fmt::Result {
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
        for file in files.iter().take(most_files) {
            writeln!(f, "  {}: {}", Text(&file.path), Text(&file.why))?;
        }
        if files.len() > most_files {
            writeln!(f, "  and {}", count(files.len() - most_files, "more file"))?;
        }
    }
    Ok(())
}

/// Each reason once, with the cells that share it.
type Reasons<'a> = IndexMap<String, Vec<&'a CellId>>;

fn reasons_to_run(plan: &Plan) -> Reasons<'_> {
    grouped(plan.cells.iter().map(|cell| (cell.why.clone(), &cell.id)))
}

fn reasons_to_skip(plan: &Plan) -> Reasons<'_> {
    let reason = |cell: &Skipped| format!("{}: {}", words(cell.kind), cell.why);
    grouped(plan.skipped.iter().map(|cell| (reason(cell), &cell.id)))
}

fn grouped<'a>(cells: impl Iterator<Item = (String, &'a CellId)>) -> Reasons<'a> {
    let mut reasons = Reasons::new();
    cells.for_each(|(why, id)| reasons.entry(why).or_default().push(id));
    reasons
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
            ("benchmarks", spec.benchmark_files.join(", ")),
            ("secrets", spec.secrets.join(", ")),
            ("artifacts", spec.artifacts.join(", ")),
            ("split", spec.split.clone().unwrap_or_default()),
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
