//! A batch of picks, for a terminal.

use std::fmt::{self, Write};

use weft_pipelines::text::some_of;
use weft_protocol::{CellNote, CommitRef, Pick, PickReport, PickStatus, PickVerdict};

use super::Text;
use super::list::{MOST_LISTED, write_list, write_warnings};
use super::style::{BAD, BOLD, BUSY, DIM, GOOD, WARN, paint};

/// The verdict, each pick with what it lacks, the comparison, and what to do next.
pub(crate) struct PickText<'a>(pub &'a PickReport);

impl fmt::Display for PickText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.without_advice())?;
        write_advice(f, self.0)
    }
}

impl PickText<'_> {
    pub(crate) fn without_advice(&self) -> String {
        fmt::from_fn(|f| write_findings(f, self.0)).to_string()
    }
}

/// "[regression]".
pub(crate) fn verdict(report: &PickReport) -> String {
    let style = match report.verdict {
        PickVerdict::Applies if !report.finished => return paint(BUSY, "[running]"),
        PickVerdict::Applies | PickVerdict::Passed => GOOD,
        PickVerdict::Conflict | PickVerdict::Regression => BAD,
        PickVerdict::Inconclusive => WARN,
    };
    paint(style, format!("[{}]", report.verdict))
}

fn write_findings(f: &mut fmt::Formatter, report: &PickReport) -> fmt::Result {
    writeln!(
        f,
        "{} at {:.10}",
        paint(BOLD, format!("Picks onto {}", Text(&report.onto))),
        report.base
    )?;
    writeln!(f, "{} {}", verdict(report), Text(&report.summary))?;
    if !report.picks.is_empty() {
        writeln!(f)?;
    }
    let width = report
        .picks
        .iter()
        .map(|pick| pick.source.to_string().len())
        .max()
        .unwrap_or(0);
    report
        .picks
        .iter()
        .try_for_each(|pick| write_pick(f, pick, width))?;
    if let Some(beyond) = report.beyond.as_ref().filter(|beyond| !beyond.is_empty()) {
        let commits = beyond
            .commits
            .iter()
            .map(|commit| format!("commit {}", named(commit)));
        let files = beyond
            .files
            .iter()
            .map(|file| format!("file {}", Text(file)));
        write_list(
            f,
            WARN,
            "Beyond the picks",
            commits.take(MOST_LISTED / 2).chain(files),
        )?;
    }
    write_comparison(f, report)?;
    if let Some(run) = report.run {
        f.write_str(&super::kernels::of_cells(run, &report.comparison.kernels))?;
    }
    if let Some(pull) = &report.pull_request {
        writeln!(f, "\nPull request #{}: {}", pull.number, Text(&pull.url))?;
    }
    if let Some(problem) = &report.problem {
        writeln!(
            f,
            "\n{} {}",
            paint(BAD, "No pull request was opened:"),
            Text(problem)
        )?;
    }
    write_warnings(f, &report.warnings)
}

fn named(commit: &CommitRef) -> String {
    format!("{commit} {}", Text(commit.title()))
}

fn write_pick(f: &mut fmt::Formatter, pick: &Pick, width: usize) -> fmt::Result {
    let (symbol, style) = match pick.status {
        PickStatus::Applied => ('✓', GOOD),
        PickStatus::Resolved => ('✓', WARN),
        PickStatus::AlreadyPicked => ('=', DIM),
        PickStatus::Conflict => ('✗', BAD),
    };
    let (source, status) = (&pick.source, paint(style, format!("{:14}", pick.status)));
    writeln!(
        f,
        "{} {source:width$}  {status}  {}",
        paint(style, symbol),
        Text(source.title())
    )?;
    if !pick.why.is_empty() {
        writeln!(f, "    {}", Text(&pick.why))?;
    }
    for file in pick.conflicts.iter().take(MOST_LISTED) {
        writeln!(f, "    {} {}", paint(DIM, "conflict in"), Text(file))?;
    }
    if pick.conflicts.len() > MOST_LISTED {
        writeln!(
            f,
            "    and {} more files",
            pick.conflicts.len() - MOST_LISTED
        )?;
    }
    for commit in &pick.prerequisites {
        writeln!(f, "    {} {}", paint(WARN, "lacks"), named(commit))?;
    }
    for later in &pick.follow_ups {
        writeln!(
            f,
            "    {} {}",
            paint(WARN, format!("later {}", later.kind)),
            named(&later.source)
        )?;
    }
    Ok(())
}

fn write_comparison(f: &mut fmt::Formatter, report: &PickReport) -> fmt::Result {
    let comparison = &report.comparison;
    let regressions = comparison.regressions.iter().map(|regression| {
        let mut text = format!(
            "{}: {}",
            Text(regression.cell.as_str()),
            Text(&regression.why)
        );
        regression
            .culprit
            .iter()
            .for_each(|culprit| _ = write!(text, "\n    culprit: {}", named(culprit)));
        if !regression.tests.is_empty() {
            _ = write!(text, "\n    tests: {}", Text(&some_of(&regression.tests)));
        }
        text
    });
    let note = |note: &CellNote| format!("{}: {}", Text(note.cell.as_str()), Text(&note.why));
    write_list(f, BAD, "Regressions", regressions)?;
    write_list(
        f,
        WARN,
        "Inconclusive",
        comparison.inconclusive.iter().map(note),
    )?;
    write_list(
        f,
        WARN,
        "Left untested",
        comparison.untested.iter().map(note),
    )?;
    write_list(
        f,
        WARN,
        "Passed, but flaky",
        comparison
            .flaky
            .iter()
            .map(|cell| Text(cell.as_str()).to_string()),
    )?;
    if comparison.declared {
        writeln!(
            f,
            "\n{}",
            paint(
                DIM,
                "Some of the GPUs were declared by their runner, not detected."
            )
        )?;
    }
    Ok(())
}

fn write_advice(f: &mut fmt::Formatter, report: &PickReport) -> fmt::Result {
    let mut lacking: Vec<&CommitRef> = report
        .picks
        .iter()
        .flat_map(|pick| &pick.prerequisites)
        .collect();
    lacking.sort_by_key(|commit| (commit.pr, &commit.commit));
    lacking.dedup();
    match (report.verdict, report.run) {
        (PickVerdict::Conflict, _) => {
            if !lacking.is_empty() {
                writeln!(
                    f,
                    "\nTo add what is lacking:\n  {}",
                    command(report, &lacking, &["--dry-run"])
                )?;
            }
            writeln!(
                f,
                "\nTo resolve it by hand:\n  {}",
                command(report, &[], &["--checkout", "NAME"])
            )
        }
        (_, Some(run)) if !report.finished => {
            writeln!(f, "\nFollow it with `weft show {run} --wait`.")
        }
        (PickVerdict::Inconclusive, Some(run)) => {
            writeln!(
                f,
                "\nTo try again: `weft retry {run}`, then `weft show {run} --wait`."
            )
        }
        (PickVerdict::Regression, Some(run)) => {
            let cell = report
                .comparison
                .regressions
                .first()
                .map_or("", |regression| regression.cell.as_str());
            writeln!(
                f,
                "\nIts output: weft logs {run} {}",
                Text(&shlex::try_quote(cell).unwrap_or_default())
            )
        }
        _ => Ok(()),
    }
}

/// The command for the same batch with `more` picks, ready to paste.
pub(crate) fn command(report: &PickReport, more: &[&CommitRef], flags: &[&str]) -> String {
    let name = |commit: &CommitRef| {
        commit
            .pr
            .map_or_else(|| format!("{:.12}", commit.commit), |pr| pr.to_string())
    };
    let picks: Vec<String> = more
        .iter()
        .copied()
        .chain(report.picks.iter().map(|pick| &pick.source))
        .map(name)
        .collect();
    let from = ["--from", &report.from]
        .into_iter()
        .filter(|_| !["main", "master"].contains(&report.from.as_str()));
    let words = ["weft", "pick"]
        .into_iter()
        .chain(picks.iter().map(String::as_str))
        .chain(["--onto", &report.onto]);
    Text(&shlex::try_join(words.chain(from).chain(flags.iter().copied())).unwrap_or_default())
        .to_string()
}
