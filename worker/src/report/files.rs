//! Finds and reads a cell's reports.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use weft_pipelines::Cell;
use weft_pipelines::text::some_of;

use super::results::Tests;
use super::text::Scrubber;
use super::{Committed, Job, Reach, junit};
use crate::files::patterns::{Pattern, Patterns, tidy};
use crate::files::{Stamp, paths};
use crate::platform;

const MAX_REPORTS: usize = 100_000;

pub(super) struct Report {
    /// From the workspace.
    pub name: String,
    /// Its real path.
    pub path: PathBuf,
    pub stamp: Stamp,
}

pub(super) struct Found {
    pub reports: Vec<Report>,
    /// Says which reports should be there and are not.
    pub missing: Option<String>,
}

/// Removes the reports that other jobs wrote, which would otherwise speak for this one: those in a cache, and any that
/// a GPU cell got with its needs' artifacts. A cell without GPUs may be there to gather its needs' reports.
pub(crate) fn discard_stale(cell: &Cell, workspace: &Path) {
    discard_stale_at(cell, workspace, &cell.spec.reports, cell.spec.gpus > 0);
    super::benchmarks::discard_stale(cell, workspace);
}

/// Removes the files at `written` that are in a cache, and with `of_needs`, those that its needs left.
pub(super) fn discard_stale_at(cell: &Cell, workspace: &Path, written: &[String], of_needs: bool) {
    let inherits = of_needs && !cell.needs.is_empty();
    if !inherits && cell.spec.cache.is_empty() {
        return;
    }
    let Ok(patterns) = Patterns::new(workspace, written) else {
        return;
    };
    let is_cached = |name: &Path| {
        cell.spec
            .cache
            .iter()
            .any(|folder| name.starts_with(tidy(folder)))
    };
    for pattern in &patterns.wanted {
        for report in matches(workspace, pattern, Reach::Machine).unwrap_or_default() {
            // One outside the workspace is not Weft's to remove, and does not count until it is written again.
            let Ok(real_name) = report.path.strip_prefix(workspace) else {
                continue;
            };
            let name = Path::new(&report.name);
            let is_stale =
                (inherits || is_cached(name) || is_cached(real_name)) && !patterns.excludes(name);
            if is_stale && let Err(error) = fs::remove_file(workspace.join(name)) {
                tracing::warn!(%error, report = report.name, "could not remove another job's report");
            }
        }
    }
}

/// The reports that are there now. A pattern is a file, a folder of `.xml` files, or a glob.
///
/// What lies outside the workspace outlives a job, so a report there counts only if this job has written it. A `committed`
/// one is found, but does not stand in for a report that the job should have written.
pub(super) fn find(job: &Job, committed: &Committed) -> Result<Found, String> {
    let written = &job.cell.spec.reports;
    let patterns = Patterns::new(&job.workspace, written).map_err(|error| error.to_string())?;
    let mut by_path = BTreeMap::new();
    let mut missing = Vec::new();
    let mut has_old_ones = false;
    for pattern in &patterns.wanted {
        let is_own = |report: &Report| {
            report.path.starts_with(&job.workspace) || report.stamp.is_since(job.started)
        };
        let (own, old): (Vec<_>, Vec<_>) = matches(&job.workspace, pattern, job.reach)?
            .into_iter()
            .partition(is_own);
        has_old_ones |= !old.is_empty();
        let is_unwritten = own.iter().all(|report| committed.has(report));
        if is_unwritten && pattern.glob.is_none() && !patterns.excludes(&pattern.fixed) {
            missing.push(pattern.text);
        }
        by_path.extend(own.into_iter().map(|report| (report.path.clone(), report)));
    }
    by_path.retain(|_, report| !patterns.excludes(report.name.as_ref()));
    if by_path.values().all(|report| committed.has(report)) {
        missing = written.iter().map(String::as_str).collect();
    }
    let fix = match has_old_ones {
        true => {
            "one that an earlier job left does not count, so give Bazel `--nocache_test_results`"
        }
        false if by_path.values().any(|report| committed.has(report)) => {
            "one that came with the commit does not count, so have the job write it, or check `reports`"
        }
        false => "check `reports`",
    };
    let missing = (!missing.is_empty())
        .then(|| format!("no test report was written at {}; {fix}", some_of(missing)));
    Ok(Found {
        reports: by_path.into_values().collect(),
        missing,
    })
}

/// The tests of all these reports, or what is wrong with one of them.
pub(super) fn read(job: &Job, reports: &[Report], scrubber: &Scrubber) -> Result<Tests, String> {
    let mut tests = Tests::default();
    for report in reports {
        let file = open(job, &report.path).map_err(junit::Malformed::from);
        file.and_then(|file| junit::read(file, scrubber, &mut tests))
            .map_err(|error| format!("the report {} {error}", report.name))?;
    }
    Ok(tests)
}

/// Opens a report, and checks what was opened: between two scripts, the job's processes can still replace it.
pub(super) fn open(job: &Job, path: &Path) -> io::Result<File> {
    let file = platform::open_untrusted(path)?;
    let opened = platform::opened_path(&file, path)?;
    if file.metadata()?.is_file() && job.reach.allows(&job.workspace, &opened) {
        return Ok(file);
    }
    Err(io::Error::other("it was replaced by something else"))
}

pub(super) fn matches(
    workspace: &Path,
    pattern: &Pattern,
    reach: Reach,
) -> Result<Vec<Report>, String> {
    let Pattern { text, fixed, glob } = pattern;
    if text.starts_with('/') {
        return Err(outside(text));
    }
    let resolve = |name: &str| {
        let reach = if paths::is_downward(name.as_ref()) {
            reach
        } else {
            Reach::Workspace
        };
        match paths::route(workspace, name.as_ref()).filter(|route| route.real.exists()) {
            Some(route) if !reach.allows(workspace, &route.real) => Err(outside(name)),
            route => Ok(route.map(|route| route.real)),
        }
    };
    let Some(start) = resolve(&fixed.to_string_lossy())? else {
        return Ok(Vec::new());
    };
    let mut found = Vec::new();
    for entry in WalkDir::new(&start) {
        let entry =
            entry.map_err(|error| format!("the reports at {text} cannot be listed: {error}"))?;
        let name = paths::joined(
            fixed,
            entry.path().strip_prefix(&start).unwrap_or(entry.path()),
        );
        let name = name.to_string_lossy().into_owned();
        let is_wanted = match glob {
            Some(glob) => glob.matches(&name),
            None => entry.depth() == 0 || name.to_ascii_lowercase().ends_with(".xml"),
        };
        if is_wanted
            && let Some(path) = resolve(&name)?
            && let Some(file) = path.metadata().ok().filter(fs::Metadata::is_file)
        {
            let stamp = Stamp::of(&path, &file)
                .map_err(|error| format!("the report {name} cannot be read: {error}"))?;
            found.push(Report { name, path, stamp });
        }
        if found.len() > MAX_REPORTS {
            return Err(format!("{text} matches more than {MAX_REPORTS} reports"));
        }
    }
    Ok(found)
}

fn outside(name: &str) -> String {
    format!("the report {name} lies outside the workspace; write it to a path inside")
}
