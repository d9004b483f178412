//! Finds a cell's reports, inside its workspace only.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;
use weft_pipelines::{Cell, text::some_of};

use crate::files::patterns::{Pattern, Patterns, tidy};

const MAX_REPORTS: usize = 100_000;

pub(super) struct Report {
    /// From the workspace.
    pub(super) name: String,
    pub(super) path: PathBuf,
}

/// Removes the reports that other jobs wrote, which would otherwise speak for this one: those in a cache, and any that
/// a GPU cell got with its needs' artifacts. A cell without GPUs may be there to gather its needs' reports.
pub(crate) fn discard_stale(cell: &Cell, workspace: &Path) {
    let inherits = cell.spec.gpus > 0 && !cell.needs.is_empty();
    if !inherits && cell.spec.cache.is_empty() {
        return;
    }
    let Ok(root) = workspace.canonicalize() else {
        return;
    };
    let Ok(patterns) = Patterns::new(&root, &cell.spec.reports) else {
        return;
    };
    let is_cached = |name: &Path| {
        cell.spec
            .cache
            .iter()
            .any(|folder| name.starts_with(tidy(folder)))
    };
    let is_stale = |name: &Path| (inherits || is_cached(name)) && !patterns.excludes(name);
    for pattern in &patterns.wanted {
        for report in matches(&root, pattern)
            .unwrap_or_default()
            .iter()
            .filter(|it| is_stale(it.name.as_ref()))
        {
            if let Err(error) = fs::remove_file(root.join(&report.name)) {
                tracing::warn!(%error, report = report.name, "could not remove another job's report");
            }
        }
    }
}

/// At least one file. A pattern is a file, a folder of `.xml` files, or a glob.
pub(super) fn find(workspace: &Path, written: &[String]) -> Result<Vec<Report>, String> {
    let root = workspace
        .canonicalize()
        .map_err(|error| format!("the workspace cannot be read: {error}"))?;
    let patterns = Patterns::new(&root, written).map_err(|error| error.to_string())?;
    let mut found = BTreeMap::new();
    for pattern in &patterns.wanted {
        found.extend(
            matches(&root, pattern)?
                .into_iter()
                .map(|report| (report.path.clone(), report)),
        );
    }
    found.retain(|_, report| !patterns.excludes(report.name.as_ref()));
    if found.is_empty() {
        return Err(format!(
            "no test report was written at {}; check `reports`",
            some_of(written)
        ));
    }
    Ok(found.into_values().collect())
}

fn matches(
    root: &Path,
    Pattern {
        text: pattern,
        fixed,
        glob,
    }: &Pattern,
) -> Result<Vec<Report>, String> {
    if pattern.starts_with('/') {
        return Err(outside(pattern));
    }
    if resolve(root, &fixed.to_string_lossy())?.is_none() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for entry in WalkDir::new(root.join(fixed)) {
        let entry =
            entry.map_err(|error| format!("the reports at {pattern} cannot be listed: {error}"))?;
        let name = entry
            .path()
            .strip_prefix(root)
            .unwrap_or(entry.path())
            .to_string_lossy()
            .into_owned();
        let wanted = match glob {
            Some(glob) => glob.matches(&name),
            None => entry.depth() == 0 || name.to_ascii_lowercase().ends_with(".xml"),
        };
        // Opening a pipe would block for ever.
        if wanted && let Some(path) = resolve(root, &name)?.filter(|path| path.is_file()) {
            found.push(Report { name, path });
        }
        if found.len() > MAX_REPORTS {
            return Err(format!("{pattern} matches more than {MAX_REPORTS} reports"));
        }
    }
    Ok(found)
}

fn resolve(root: &Path, name: &str) -> Result<Option<PathBuf>, String> {
    match root.join(name).canonicalize() {
        Ok(path) if !path.starts_with(root) => Err(outside(name)),
        resolved => Ok(resolved.ok()),
    }
}

fn outside(name: &str) -> String {
    format!("the report {name} lies outside the workspace; write it to a path inside")
}
