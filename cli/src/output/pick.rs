//! A batch of picks, for a terminal.

use std::fmt::{self, Write};

use anstyle::Style;
use weft_pipelines::text::some_of;
use weft_protocol::{CellNote, CommitRef, Pick, PickReport, PickStatus, PickVerdict, StartPick};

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
    match report.verdict {
        PickVerdict::Applies if !report.finished => paint(BUSY, "[running]"),
        verdict => paint(verdict_style(verdict), format!("[{verdict}]")),
    }
}

pub(crate) fn verdict_style(verdict: PickVerdict) -> Style {
    match verdict {
        PickVerdict::Applies | PickVerdict::Passed => GOOD,
        PickVerdict::Conflict | PickVerdict::Regression => BAD,
        PickVerdict::Inconclusive => WARN,
    }
}

fn write_findings(f: &mut fmt::Formatter, report: &PickReport) -> fmt::Result {
    let what = if report.revert {
        "Picks taken back from"
    } else {
        "Picks onto"
    };
    writeln!(
        f,
        "{} at {:.10}",
        paint(BOLD, format!("{what} {}", Text(&report.onto))),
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
        .try_for_each(|pick| write_pick(f, pick, width, report.revert))?;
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
        f.write_str(&super::benchmarks::in_brief(
            run,
            &report.comparison.benchmarks,
        ))?;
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

pub(super) fn named(commit: &CommitRef) -> String {
    format!("{commit} {}", Text(commit.title()))
}

fn write_pick(f: &mut fmt::Formatter, pick: &Pick, width: usize, is_revert: bool) -> fmt::Result {
    let (symbol, style) = match pick.status {
        PickStatus::Applied => ('✓', GOOD),
        PickStatus::Resolved => ('✓', WARN),
        PickStatus::AlreadyPicked => ('=', DIM),
        PickStatus::Conflict => ('✗', BAD),
    };
    let word = match pick.status {
        PickStatus::Applied if is_revert => "taken back".to_owned(),
        status => status.to_string(),
    };
    let (source, status) = (&pick.source, paint(style, format!("{word:14}")));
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
    if let Some(revert) = &pick.reverted_by {
        writeln!(
            f,
            "    {} {}",
            paint(WARN, "reverted here by"),
            named(revert)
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
    // Retrying the run is cheaper than validating the batch again.
    let steps = report.next.iter();
    for step in steps.filter(|_| report.verdict != PickVerdict::Inconclusive) {
        writeln!(
            f,
            "\nTo {}:\n  {}",
            step.words(),
            command_for(&step.request, &[])
        )?;
    }
    match (report.verdict, report.run) {
        (PickVerdict::Conflict, _) if report.revert => writeln!(
            f,
            "\nTo resolve it by hand, run `git revert` in a clone and open a pull request."
        ),
        (PickVerdict::Conflict, _) => writeln!(
            f,
            "\nTo resolve it by hand:\n  {}",
            command(report, &["--checkout", "NAME"])
        ),
        (_, Some(run)) if !report.finished => {
            writeln!(f, "\nFollow it with `weft show {run} --wait`.")
        }
        (PickVerdict::Inconclusive, Some(run)) => {
            writeln!(f, "\nTo try again: `weft retry {run} --wait`.")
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
        _ if report.must_be_landed_by_hand() => write_landing_by_hand(f, report),
        _ => Ok(()),
    }
}

fn write_landing_by_hand(f: &mut fmt::Formatter, report: &PickReport) -> fmt::Result {
    let onto = Text(&report.onto);
    match &report.head {
        Some(head) => writeln!(f, "\nTo land it, merge {} into {onto}.", Text(head)),
        None if report.revert => writeln!(
            f,
            "\nTo land it, run `git revert` on {onto} in a clone, and push that."
        ),
        None => writeln!(
            f,
            "\nTo land it:\n  {}\n  git push origin NAME:{}",
            command(report, &["--checkout", "NAME"]),
            Text(&shlex::try_quote(&report.onto).unwrap_or_default())
        ),
    }
}

/// The command for the same batch with other `flags`, ready to paste.
pub(crate) fn command(report: &PickReport, flags: &[&str]) -> String {
    let request = StartPick {
        picks: report.picks.iter().map(Pick::spec).collect(),
        onto: report.onto.clone(),
        from: Some(report.from.clone()),
        ..StartPick::default()
    };
    command_for(&request, flags)
}

fn command_for(request: &StartPick, flags: &[&str]) -> String {
    let mut words = vec!["weft", "pick"];
    words.extend(request.picks.iter().map(String::as_str));
    words.extend(["--onto", &request.onto]);
    let from = request.from.as_deref();
    let from = from.filter(|from| !["main", "master"].contains(from));
    for (flag, value) in [("--from", from), ("--head", request.head.as_deref())] {
        words.extend(value.into_iter().flat_map(|value| [flag, value]));
    }
    let switches = [
        ("--revert", request.revert),
        ("--open-pr", request.open_pr),
        ("--dry-run", request.dry_run),
    ];
    words.extend(
        switches
            .into_iter()
            .filter(|(_, is_on)| *is_on)
            .map(|(flag, _)| flag),
    );
    words.extend(flags);
    Text(&shlex::try_join(words).unwrap_or_default()).to_string()
}
