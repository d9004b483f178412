//! A run, for a terminal.

use std::collections::BTreeSet;
use std::fmt;

use anstyle::Style;
use itertools::Itertools;
use weft_model::equivalence::NotReused;
use weft_pipelines::text::some_of;
use weft_protocol::{
    CellBenchmarks, CellKernels, CellStatus, Changed, Run, RunCell, RunEvent, RunStatus,
    RunSummary, SkipsOf,
};

use super::findings::Findings;
use super::grid::{Grid, Mark};
use super::list::write_warnings;
use super::style::{BAD, BOLD, BUSY, DIM, GOOD, WARN, paint};
use super::{Lines, Table, Text, count, declared, kernels, span, words};

/// Beyond this, the grid says enough.
const MOST_EXPLAINED: usize = 20;
/// The most cells whose kernels are listed.
const MOST_BUILDS: usize = 4;

/// The summary sentence, the grid, and why each cell that has not passed stands as it does.
pub(crate) struct Report<'a>(pub &'a Run);

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Run {
            head, cells, notes, ..
        } = self.0;
        let title = format!("Run {}, {}", head.id, head.repo);
        writeln!(
            f,
            "{}: {} at {:.10}  {}",
            paint(BOLD, title),
            subject(head),
            head.commit.as_str(),
            Text(&head.title)
        )?;
        writeln!(
            f,
            "{} {}",
            paint(
                status_style(head.status),
                format!("[{}]", words(head.status))
            ),
            Text(&head.summary)
        )?;
        if let Some(end) = self.0.expected_end {
            writeln!(
                f,
                "It should end {}.",
                weft_model::text::time_left(end - chrono::Utc::now())
            )?;
        }
        if let Some(problem) = self.0.problem_in_detail() {
            writeln!(f, "\n{}", Lines(problem))?;
        }
        if !cells.is_empty() {
            write_grid(f, self.0)?;
            write_reasons(f, self.0)?;
            write_builds(f, self.0)?;
        }
        let declared: BTreeSet<_> = cells
            .iter()
            .filter(|it| it.declared_gpu)
            .flat_map(|it| &it.cell.archs)
            .collect();
        if !declared.is_empty() {
            let archs = declared.into_iter().join(", ");
            writeln!(
                f,
                "\n{}",
                paint(
                    DIM,
                    format!(
                        "Results from GPUs that were declared, not detected: {}",
                        Text(&archs)
                    )
                )
            )?;
        }
        write_warnings(f, &notes.warnings)
    }
}

fn write_grid(f: &mut fmt::Formatter, run: &Run) -> fmt::Result {
    let mut grid = Grid::default();
    for cell in &run.cells {
        grid.add(
            &cell.cell.job,
            &cell.cell.archs,
            &cell.cell.os(),
            mark(cell.status),
        );
    }
    for skipped in &run.notes.skipped {
        grid.add(
            &skipped.job,
            &skipped.archs,
            &skipped.os,
            Mark {
                symbol: '·',
                style: DIM,
            },
        );
    }
    let legend = run.head.counts.iter().map(|(status, number)| {
        let Mark { symbol, style } = mark(*status);
        format!("{} {number} {}", paint(style, symbol), words(status))
    });
    let skipped = Some(run.notes.skipped.len()).filter(|number| *number > 0);
    let legend: Vec<_> = legend
        .chain(skipped.map(|number| format!("{} {number} skipped", paint(DIM, '·'))))
        .collect();
    writeln!(
        f,
        "\n{}\n{}",
        grid.to_string().trim_end(),
        legend.join("   ")
    )
}

fn write_reasons(f: &mut fmt::Formatter, run: &Run) -> fmt::Result {
    let mut notable: Vec<_> = run
        .cells
        .iter()
        .filter(|cell| {
            urgency(cell.status).is_some()
                || cell.finding.is_some()
                || !cell.warnings.is_empty()
                || !cell.ran_on.is_empty()
                || cell.not_reused.is_some()
                || !cell.outputs.is_empty()
        })
        .collect();
    notable.sort_by_key(|cell| (urgency(cell.status).unwrap_or(u8::MAX), cell.finding));
    if !notable.is_empty() {
        writeln!(f)?;
    }
    let mut advised = BTreeSet::new();
    for whole @ RunCell { cell, status, .. } in notable.iter().take(MOST_EXPLAINED) {
        let Mark { symbol, style } = mark(*status);
        let optional = if cell.required { "" } else { " (optional)" };
        let why = whole.why_less_not_reused();
        writeln!(
            f,
            "{} {}{optional}: {}",
            paint(style, symbol),
            Text(cell.id.as_str()),
            Text(why.as_str())
        )?;
        write!(f, "{}", Findings(whole))?;
        if let Some(not_reused) = &whole.not_reused {
            write_not_reused(f, not_reused, &mut advised)?;
        }
    }
    if let Some(more) = notable
        .len()
        .checked_sub(MOST_EXPLAINED)
        .filter(|more| *more > 0)
    {
        writeln!(f, "and {more} more; see `weft show {} --list`", run.head.id)?;
    }
    if let Some(failed) = notable.iter().find(|cell| cell.status.is_script_failure()) {
        let id = shlex::try_quote(failed.cell.id.as_str()).unwrap_or_default();
        writeln!(
            f,
            "{}",
            paint(
                DIM,
                format!("Its output: weft logs {} {}", run.head.id, Text(&id))
            )
        )?;
    }
    Ok(())
}

/// Many cells share their advice, so each is given only once.
fn write_not_reused<'a>(
    f: &mut fmt::Formatter,
    why: &'a str,
    advised: &mut BTreeSet<&'a str>,
) -> fmt::Result {
    let (cause, advice) = NotReused::cause_and_advice(why);
    writeln!(f, "    not reused: {}", Text(cause))?;
    if !advice.is_empty() && advised.insert(advice) {
        writeln!(f, "    help: {}", Text(advice))?;
    }
    Ok(())
}

/// Which builds are proved, which cells were reused or skipped tests, and what became of the kernels.
fn write_builds(f: &mut fmt::Formatter, run: &Run) -> fmt::Result {
    let ids = |is_wanted: fn(&RunCell) -> bool| {
        let cells = run.cells.iter().filter(|cell| is_wanted(cell));
        some_of(cells.map(|cell| Text(cell.cell.id.as_str())))
    };
    let skipping = run.cells.iter().filter_map(|it| {
        let tests = it.passed_with_skips(SkipsOf::AnyPass)?;
        Some(format!("{} ({tests})", Text(it.cell.id.as_str())))
    });
    let lists = [
        (
            "Proved by their binaries",
            ids(|cell| cell.proved == Some(true)),
        ),
        (
            "Unproved, for lack of `binaries`",
            ids(|cell| cell.proved == Some(false)),
        ),
        (
            "Reused, and not run again",
            ids(|cell| cell.reused_from.is_some()),
        ),
        ("Passed with skipped tests", some_of(skipping)),
    ];
    let lines = lists.iter().filter(|(_, ids)| !ids.is_empty());
    let lines = lines
        .map(|(title, ids)| format!("{title}: {ids}"))
        .join("\n");
    if !lines.is_empty() {
        writeln!(f, "\n{}", paint(DIM, lines))?;
    }
    let changed = CellKernels::of_changed(&run.cells);
    f.write_str(&kernels::of_cells(
        run.head.id,
        &changed[..changed.len().min(MOST_BUILDS)],
    ))?;
    if changed.len() > MOST_BUILDS {
        let more = count(changed.len() - MOST_BUILDS, "more cell");
        writeln!(
            f,
            "\nKernels changed in {more}; see `weft show {} --kernels`",
            run.head.id
        )?;
    }
    let measured = CellBenchmarks::of_notable(&run.cells);
    f.write_str(&super::benchmarks::in_brief(run.head.id, &measured))
}

/// Causes come before their effects. Cells that need no explanation have none.
fn urgency(status: CellStatus) -> Option<u8> {
    match status {
        CellStatus::Failed | CellStatus::TimedOut => Some(0),
        CellStatus::Errored | CellStatus::NoRunner => Some(1),
        CellStatus::Waived | CellStatus::Queued => Some(2),
        CellStatus::Blocked => Some(3),
        CellStatus::Passed | CellStatus::Running | CellStatus::Waiting | CellStatus::Cancelled => {
            None
        }
    }
}

/// Every cell, skipped ones too, with its reason.
pub(crate) fn cell_table(run: &Run) -> Table<5> {
    let planned = run.cells.iter().map(
        |whole @ RunCell {
             cell,
             status,
             attempts,
             ..
         }| {
            let latest = attempts.last();
            let runner = latest
                .map(|attempt| format!("{}{}", Text(&attempt.runner), declared(attempt.declared)));
            let took =
                latest.and_then(|attempt| Some(span(attempt.finished_at? - attempt.started_at)));
            let (id, status) = (
                Text(cell.id.as_str()).to_string(),
                paint(mark(*status).style, words(status)),
            );
            [
                id,
                status,
                runner.unwrap_or_default(),
                took.unwrap_or_default(),
                Text(&whole.why_with_place()).to_string(),
            ]
        },
    );
    let skipped = run.notes.skipped.iter().map(|cell| {
        let (id, why) = (
            Text(cell.id.as_str()).to_string(),
            Text(&cell.why).to_string(),
        );
        [
            id,
            paint(DIM, words(cell.kind)),
            String::new(),
            String::new(),
            why,
        ]
    });
    Table::of(
        ["CELL", "STATUS", "RUNNER", "TOOK", "WHY"],
        planned.chain(skipped),
        "It has no cells.",
    )
}

/// "#12 into main", "push on main".
pub(crate) fn subject(run: &RunSummary) -> String {
    match run.pr {
        Some(pr) if run.event.gates() => format!("#{pr} into {}", Text(&run.branch)),
        _ if run.event == RunEvent::Tag => format!("tag {}", Text(run.shown_name())),
        _ => format!("{} on {}", words(run.event), Text(run.shown_name())),
    }
}

/// "Retrying 2 cells of run 7:", and then each.
pub(crate) fn changed(verb: &str, changed: &Changed) -> String {
    let cells: String = changed
        .cells
        .iter()
        .map(|cell| format!("\n  {}", Text(cell.as_str())))
        .collect();
    format!(
        "{verb} {} of run {}{cells}",
        count(changed.cells.len(), "cell"),
        changed.run
    )
}

pub(crate) fn status_style(status: RunStatus) -> Style {
    match status {
        RunStatus::Passed => GOOD,
        RunStatus::Failed => BAD,
        RunStatus::Running => BUSY,
        RunStatus::AwaitingApproval => WARN,
        RunStatus::Cancelled => DIM,
    }
}

fn mark(status: CellStatus) -> Mark {
    let (symbol, style) = match status {
        CellStatus::Waiting => ('…', DIM),
        CellStatus::Queued => ('○', BUSY),
        CellStatus::Running => ('●', BUSY),
        CellStatus::Passed => ('✓', GOOD),
        CellStatus::Failed => ('✗', BAD),
        CellStatus::TimedOut => ('T', BAD),
        CellStatus::Errored => ('!', WARN),
        CellStatus::NoRunner => ('?', WARN),
        CellStatus::Blocked => ('⊘', DIM),
        CellStatus::Cancelled => ('-', DIM),
        CellStatus::Waived => ('W', WARN),
    };
    Mark { symbol, style }
}
