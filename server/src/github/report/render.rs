//! A run in words, as Markdown.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use weft_pipelines::Reuse;
use weft_protocol::{
    CellBenchmarks, CellKernels, CellStatus, Finding, Run, RunCell, RunEvent, RunStatus, SkipsOf,
};
use weft_web::links;

use super::grid;
use crate::analysis::{add_benchmark_changes, add_kernel_changes};
use crate::forge::markdown::{Document, block, code, plain, prose};
use crate::platform::text::{clip, count};

const MAX_FAILURES: usize = 20;
const MAX_ITEMS: usize = 10;
const MAX_TEST_MESSAGE: usize = 300;
const MAX_LOG_END: usize = 1500;
const MAX_ANNOTATION_CHARS: usize = 4000;

pub(super) fn verb(status: CellStatus) -> &'static str {
    match status {
        CellStatus::TimedOut => "timed out",
        CellStatus::Errored => "could not run",
        CellStatus::NoRunner => "found no runner",
        CellStatus::Blocked => "was blocked",
        other => other.as_str(),
    }
}

/// The Markdown report of a run. `site` is the dashboard's address. `comparison` is Markdown, on
/// how the run compares with a release branch. Only the comment has `benchmarks`, since they settle after a check is written.
pub(super) fn whole_run(
    site: &str,
    run: &Run,
    sentence: &str,
    comparison: Option<String>,
    benchmarks: &[CellBenchmarks],
) -> String {
    let mut document = Document::default();
    if run.head.status == RunStatus::AwaitingApproval {
        document.add("This commit comes from a fork, or is trusted no more than one. After reading it, someone with write access can comment:");
        document.add(block(&format!("/weft approve {}", run.head.commit)));
    } else {
        document.add(prose(sentence));
    }
    if let Some(problem) = run
        .problem
        .as_ref()
        .filter(|problem| problem.trim().contains('\n'))
    {
        document.add(block(problem));
    }
    // A comparison lists the kernels and the benchmarks itself.
    let (kernels, benchmarks) = match comparison {
        Some(_) => Default::default(),
        None => (CellKernels::of_changed(&run.cells), benchmarks),
    };
    document.add(comparison.unwrap_or_default());
    describe(&mut document, site, run, &Vec::from_iter(&run.cells), None);
    add_kernel_changes(&mut document, site, run.head.id, &kernels);
    add_benchmark_changes(&mut document, site, run.head.id, benchmarks);
    document.add(list(
        "Warnings",
        run.notes.warnings.iter().map(|warning| prose(warning)),
    ));
    document.add(left_out(run));
    let help = if run.head.pr.is_some() {
        " · `/weft retry` runs what failed again · `/weft help`"
    } else {
        ""
    };
    document.finish(&format!("{}{help}", ending(site, run)))
}

pub(super) fn some_cells(
    site: &str,
    run: &Run,
    cells: &[&RunCell],
    arch: &str,
    sentence: &str,
) -> String {
    let mut document = Document::default();
    document.add(prose(sentence));
    describe(&mut document, site, run, cells, Some(arch));
    add_kernel_changes(
        &mut document,
        site,
        run.head.id,
        &CellKernels::of_changed(cells.iter().copied()),
    );
    let not_reused = cells.iter().filter_map(|cell| {
        Some(format!(
            "{}: {}",
            code(cell.cell.id.as_str()),
            prose(cell.not_reused.as_ref()?)
        ))
    });
    let not_reused = Vec::from_iter(not_reused);
    let total = not_reused.len();
    document.add(folded(
        total,
        "not reused",
        bullets(not_reused.into_iter(), total),
    ));
    document.finish(&ending(site, run))
}

fn ending(site: &str, run: &Run) -> String {
    let merged = match run.head.event {
        RunEvent::PullRequest => "merged into",
        RunEvent::MergeGroup => "queued for",
        _ => "of",
    };
    format!(
        "[Run {}]({site}{}), {merged} {}",
        run.head.id,
        links::run(run.head.id),
        code(&run.head.branch)
    )
}

fn describe(
    document: &mut Document,
    site: &str,
    run: &Run,
    cells: &[&RunCell],
    arch: Option<&str>,
) {
    document.add(grid::table(cells, arch));
    let guards: BTreeSet<_> = cells
        .iter()
        .filter_map(|cell| cell.cell.guard.as_ref().map(|_| &cell.why_planned))
        .collect();
    document.add(list(
        "Why a guard added cells",
        guards.into_iter().map(|why| prose(why)),
    ));

    let mut failures: Vec<_> = cells
        .iter()
        .filter(|cell| cell.status.is_failure() && cell.status != CellStatus::Blocked)
        .collect();
    failures.sort_by_key(|cell| {
        (
            !cell.cell.required,
            cell.finding == Some(Finding::Preexisting),
        )
    });
    failures
        .iter()
        .take(MAX_FAILURES)
        .for_each(|cell| document.add(failure(site, run, cell)));
    if failures.len() > MAX_FAILURES {
        document.add(format!(
            "{} more did not pass.",
            failures.len() - MAX_FAILURES
        ));
    }

    let named = |cell: &&RunCell| code(cell.cell.id.as_str());
    let waived = cells
        .iter()
        .filter(|cell| cell.status == CellStatus::Waived);
    document.add(list(
        "Waived, not tested",
        waived.map(|cell| format!("{}: {}", named(cell), prose(&cell.cell.why))),
    ));
    let reused = cells
        .iter()
        .filter(|cell| cell.reused_from.is_some() && cell.cell.spec.reuse == Reuse::Inputs);
    document.add(list(
        "Not run again",
        reused.map(|cell| format!("{}: {}", named(cell), prose(&cell.cell.why))),
    ));
    let flaky = cells
        .iter()
        .filter(|cell| cell.status == CellStatus::Passed && cell.finding == Some(Finding::Flaky));
    document.add(list("Passed only on a retry", flaky.map(named)));
    document.add(list(
        "GPU cells that skipped tests",
        with_skipped_tests(cells),
    ));
    let warnings = cells.iter().flat_map(|cell| {
        cell.warnings
            .iter()
            .map(move |warning| format!("{}: {}", named(cell), prose(warning)))
    });
    document.add(list("Warnings about cells", warnings));
    let on_members = cells.iter().filter(|cell| !cell.ran_on.is_empty());
    document.add(list(
        "Family targets",
        on_members.map(|cell| format!("{} ran on {}", named(cell), code(&cell.ran_on.join(", ")))),
    ));
    if cells.iter().any(|cell| cell.declared_gpu) {
        document.add("Some of these GPUs were declared by their runner, not detected. They may be simulated.");
    }
}

/// The cells that passed on a GPU and skipped tests, those with the most first.
fn with_skipped_tests(cells: &[&RunCell]) -> impl Iterator<Item = String> {
    let mut found = Vec::new();
    for cell in cells {
        if let Some(tests) = cell.passed_with_skips(SkipsOf::GpuPass) {
            let line = format!("{}: {tests}", code(cell.cell.id.as_str()));
            found.push((tests.skipped, line));
        }
    }
    found.sort_by_key(|(skipped, _)| Reverse(*skipped));
    found.into_iter().map(|(_, line)| line)
}

fn failure(site: &str, run: &Run, cell: &RunCell) -> String {
    let log = format!("{site}{}", links::cell(run.head.id, &cell.cell.id));
    let log = cell.diagnosis.as_ref().map_or(log.clone(), |found| {
        format!("{log}?line={}", found.log_line)
    });
    let finding = match cell.finding {
        Some(Finding::New) => " (new)",
        Some(Finding::Preexisting) => " (also on the base branch)",
        Some(Finding::Flaky) => " (flaky)",
        Some(Finding::Infrastructure) => " (infrastructure)",
        Some(Finding::Unknown) | None => "",
    };
    let optional = if cell.cell.required { "" } else { ", optional" };
    let name = code(cell.cell.id.as_str());
    let mut parts = vec![format!(
        "**[{name}]({log}) {}{finding}{optional}:** {}",
        verb(cell.status),
        prose(&cell.cell.why)
    )];
    parts.extend(
        cell.evidence
            .iter()
            .filter(|evidence| !evidence.why.is_empty())
            .map(|evidence| prose(&evidence.why)),
    );
    if let Some(diagnosis) = &cell.diagnosis {
        parts.push(block(&clip(&diagnosis.to_string(), 1000)));
        parts.extend(diagnosis.explanation.as_deref().map(prose));
    }
    parts.extend(
        cell.log_end
            .as_deref()
            .map(|lines| block(&clip(lines, MAX_LOG_END))),
    );
    if !cell.failed_tests.is_empty() {
        let total = cell
            .tests
            .map_or(0, |tests| tests.failed as usize)
            .max(cell.failed_tests.len());
        let test = |name: &String| {
            let message = cell
                .failure_messages
                .get(name)
                .map(|message| format!(": {}", code(&clip(message, MAX_TEST_MESSAGE))));
            format!("{}{}", code(&clip(name, 200)), message.unwrap_or_default())
        };
        parts.push(bullets(cell.failed_tests_new_first().map(test), total));
    }
    parts.join("\n\n")
}

/// The commonest reasons for which cells do not run.
fn left_out(run: &Run) -> String {
    let mut reasons = BTreeMap::new();
    run.notes
        .skipped
        .iter()
        .for_each(|cell| *reasons.entry(&cell.why).or_insert(0) += 1);
    let mut reasons = Vec::from_iter(reasons);
    reasons.sort_by_key(|(_, cells)| Reverse(*cells));
    let lines = reasons
        .iter()
        .map(|(why, cells)| format!("{}: {}", count(*cells, "cell"), prose(why)));
    folded(
        run.notes.skipped.len(),
        "not run",
        bullets(lines, reasons.len()),
    )
}

/// `details` behind a line such as "3 cells not run", which a reader can open. Nothing if there are no such cells.
fn folded(cells: usize, state: &str, details: String) -> String {
    match cells {
        0 => String::new(),
        _ => format!(
            "<details><summary>{} {state}</summary>\n\n{details}\n\n</details>",
            count(cells, "cell")
        ),
    }
}

/// A Markdown list under a title, or nothing if there are no items.
fn list(title: &str, items: impl Iterator<Item = String>) -> String {
    match Vec::from_iter(items) {
        items if items.is_empty() => String::new(),
        items => format!(
            "**{title}**\n\n{}",
            bullets(items.iter().cloned(), items.len())
        ),
    }
}

fn bullets(items: impl Iterator<Item = String>, total: usize) -> String {
    let mut lines: Vec<_> = items
        .take(MAX_ITEMS)
        .map(|item| format!("- {item}"))
        .collect();
    if total > lines.len() {
        lines.push(format!("- and {} more", total - lines.len()));
    }
    lines.join("\n")
}

/// Each distinct error that names a line of the repository.
pub(super) fn annotations<'a>(cells: impl Iterator<Item = &'a RunCell>) -> Vec<Value> {
    let mut errors = BTreeMap::new();
    for cell in cells.filter(|cell| cell.status.is_failure()) {
        let Some(found) = &cell.diagnosis else {
            continue;
        };
        let path = found
            .file
            .as_ref()
            .filter(|path| !path.split('/').any(|part| matches!(part, "" | "..")));
        if let (Some(path), Some(line @ 1..)) = (path, found.line) {
            *errors
                .entry((path, line, &found.message, &found.explanation))
                .or_insert(false) |= cell.cell.required;
        }
    }
    let annotation = |((path, line, message, explanation), required): (
        (_, u32, &String, &Option<String>),
        bool,
    )| {
        let lines = [Some(message), explanation.as_ref()]
            .into_iter()
            .flatten()
            .map(|line| plain(line, MAX_ANNOTATION_CHARS));
        json!({
            "path": path, "start_line": line, "end_line": line, "message": Vec::from_iter(lines).join("\n"),
            "annotation_level": if required { "failure" } else { "warning" },
        })
    };
    errors.into_iter().map(annotation).collect()
}
