//! Finds a cell's reports, inside its workspace only.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;
use weft_pipelines::{Cell, glob::Globs, text::some_of};

const MAX_REPORTS: usize = 100_000;
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

pub(super) struct Report {
    /// From the workspace.
    pub(super) name: String,
    pub(super) path: PathBuf,
}

/// Removes the reports that an earlier job left in a cache, which would otherwise speak for this one.
pub fn discard_cached(cell: &Cell, workspace: &Path) {
    let Ok(root) = workspace.canonicalize() else { return };
    let is_cached = |name: &str| cell.spec.cache.iter().any(|folder| Path::new(name).starts_with(relative(folder)));
    for pattern in cell.spec.reports.iter().filter(|_| !cell.spec.cache.is_empty()) {
        let stale = matches(&root, pattern).unwrap_or_default().into_iter().filter(|report| is_cached(&report.name));
        for report in stale {
            if let Err(error) = fs::remove_file(root.join(&report.name)) {
                tracing::warn!(%error, report = report.name, "could not remove a report from the cache");
            }
        }
    }
}

/// At least one file. A pattern is a file, a folder of `.xml` files, or a glob.
pub(super) fn find(workspace: &Path, patterns: &[String]) -> Result<Vec<Report>, String> {
    let root = workspace.canonicalize().map_err(|error| format!("the workspace cannot be read: {error}"))?;
    let mut found = BTreeMap::new();
    for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
        found.extend(matches(&root, pattern)?.into_iter().map(|report| (report.path.clone(), report)));
    }
    let excluded = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).map(relative);
    let excluded = Globs::new(excluded).map_err(|error| error.to_string())?;
    found.retain(|_, report| !excluded.matches(&report.name));
    if found.is_empty() {
        return Err(format!("no test report was written at {}; check `reports`", some_of(patterns)));
    }
    Ok(found.into_values().collect())
}

fn matches(root: &Path, pattern: &str) -> Result<Vec<Report>, String> {
    let pattern = relative(pattern);
    let is_glob = pattern.contains(WILDCARDS) && !root.join(pattern).exists();
    let glob = is_glob.then(|| Globs::new([pattern])).transpose().map_err(|error| error.to_string())?;
    let fixed: PathBuf = pattern.split('/').take_while(|part| !is_glob || !part.contains(WILDCARDS)).collect();
    if pattern.starts_with('/') {
        return Err(outside(pattern));
    }
    if resolve(root, &fixed.to_string_lossy())?.is_none() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for entry in WalkDir::new(root.join(fixed)) {
        let entry = entry.map_err(|error| format!("the reports at {pattern} cannot be listed: {error}"))?;
        let name = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy().into_owned();
        let wanted = match &glob {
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

fn relative(pattern: &str) -> &str {
    pattern.trim_start_matches("./").trim_end_matches('/')
}
