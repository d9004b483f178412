//! Gives a workspace's files the times that make a cached build right.
//!
//! Build tools compare times, and a cache goes from workspace to workspace and from commit to commit. So each cache
//! carries a record of the files that it was built from. A file that is as recorded gets its recorded time back, and any
//! other becomes newer than all that the cache holds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Stamp, content_id, paths};
pub(super) use crate::platform::set_modified;

/// Older than any source. Zip files cannot hold a time before 1980.
const LONG_AGO: Duration = Duration::from_secs(400_000_000);

/// The files that a cache was built from, by their paths in the workspace.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct BuiltFrom(BTreeMap<String, Input>);

#[derive(Clone, Serialize, Deserialize)]
struct Input {
    /// Changes with its content. It is empty if the job changed the file, so that it matches nothing.
    version: String,
    /// The time that the build saw, since 1970.
    modified: Duration,
}

/// The files that a job starts with: its commit's and its needs'.
#[derive(Default)]
pub(crate) struct Inputs(BTreeMap<PathBuf, (Input, Stamp)>);

impl BuiltFrom {
    pub(super) fn names(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(Path::new)
    }
}

impl Inputs {
    /// Lists the workspace's files. Those that `tracked` gives no version for are read.
    pub(crate) fn read(workspace: &Path, tracked: &HashMap<PathBuf, String>) -> io::Result<Self> {
        let mut inputs = BTreeMap::new();
        for entry in WalkDir::new(workspace)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
        {
            let entry = entry?;
            if entry.file_type().is_dir() {
                continue;
            }
            let found = entry.path().symlink_metadata()?;
            let name = paths::relative(workspace, entry.path());
            let version = match tracked.get(&name) {
                // The length tells an LFS file from its pointer, and one kind of line end from another.
                Some(version) => format!("{version} {}", found.len()),
                None => content_id(entry.path())?,
            };
            let input = Input {
                version,
                modified: since_1970(found.modified()?),
            };
            inputs.insert(name, (input, Stamp::of(entry.path(), &found)?));
        }
        Ok(Self(inputs))
    }

    /// Dates each file for the caches, given as their folders and records. Returns whether any time was changed.
    pub(crate) fn date_for(
        &mut self,
        workspace: &Path,
        caches: &[(&Path, &BuiltFrom)],
    ) -> io::Result<bool> {
        if caches.is_empty() {
            return Ok(false);
        }
        let mut times: BTreeMap<PathBuf, Option<Duration>> = self
            .0
            .iter()
            .map(|(name, (input, _))| (name.clone(), recorded_time(name, input, caches)))
            .collect();
        let changed: Vec<PathBuf> = times
            .iter()
            .filter(|(_, time)| time.is_none())
            .map(|(name, _)| name.clone())
            .collect();
        // A tool that follows a changed link sees the time of its target.
        for link in changed
            .iter()
            .filter(|name| workspace.join(name).is_symlink())
        {
            let Some(real) = paths::resolve(workspace, link) else {
                continue;
            };
            let target = real.strip_prefix(workspace).unwrap_or(&real);
            let reached = times
                .range_mut(target.to_owned()..)
                .take_while(|(name, _)| name.starts_with(target));
            reached.for_each(|(_, time)| *time = None);
        }
        let folders = self.changed_folders(caches);
        let has_changes = !changed.is_empty() || !folders.is_empty();
        let now = if has_changes {
            time_after(caches)?
        } else {
            Duration::ZERO
        };

        let mut has_dated = false;
        for (name, (input, _)) in &mut self.0 {
            let time = times.get(name).copied().flatten().unwrap_or(now);
            if input.modified != time {
                set_modified(&workspace.join(name), time)?;
                input.modified = time;
                has_dated = true;
            }
        }
        for folder in folders
            .iter()
            .filter_map(|folder| paths::resolve(workspace, folder))
        {
            if folder.is_dir() {
                set_modified(&folder, now)?;
            }
        }
        Ok(has_dated)
    }

    /// The folders that have gained or lost a file since a cache was built, for rules that depend on a folder.
    fn changed_folders(&self, caches: &[(&Path, &BuiltFrom)]) -> BTreeSet<PathBuf> {
        let mut folders = BTreeSet::new();
        for (_, BuiltFrom(recorded)) in caches {
            let lost = recorded
                .keys()
                .map(Path::new)
                .filter(|name| !self.0.contains_key(*name));
            let is_new = |name: &&Path| {
                name.to_str()
                    .is_none_or(|name| !recorded.contains_key(name))
            };
            let gained = self.0.keys().map(PathBuf::as_path).filter(is_new);
            folders.extend(
                lost.chain(gained)
                    .filter_map(Path::parent)
                    .map(Path::to_owned),
            );
        }
        folders
    }

    /// Takes the files as they are now for untouched.
    pub(crate) fn stamp_again(&mut self, workspace: &Path) {
        for (name, (_, stamp)) in &mut self.0 {
            if let Ok(now) = Stamp::at(&workspace.join(name)) {
                *stamp = now;
            }
        }
    }

    /// The record for the caches of a job that has ended.
    pub(crate) fn record(&self, workspace: &Path) -> BuiltFrom {
        let recorded = self.0.iter().filter_map(|(name, (input, stamp))| {
            let now = Stamp::at(&workspace.join(name));
            // A job that patches a file builds from something else than it was given.
            let is_untouched = now.is_ok_and(|now| now == *stamp);
            let version = if is_untouched {
                input.version.clone()
            } else {
                String::new()
            };
            Some((name.to_str()?.to_owned(), Input { version, ..*input }))
        });
        BuiltFrom(recorded.collect())
    }
}

/// The time that a file had when the caches were built, or `None` if any of them was built from another version.
///
/// Of several times the latest holds, since a build that failed may have left an older product of an older version.
fn recorded_time(name: &Path, input: &Input, caches: &[(&Path, &BuiltFrom)]) -> Option<Duration> {
    let mut latest = Duration::ZERO;
    for (_, BuiltFrom(recorded)) in caches {
        let recorded = recorded
            .get(name.to_str()?)
            .filter(|recorded| recorded.version == input.version)?;
        latest = latest.max(recorded.modified);
    }
    // A time that is still to come was recorded before the clock was set back.
    (latest <= since_1970(SystemTime::now())).then_some(latest)
}

/// The present time, once that is later than every file of the caches by whole seconds, as some tools count them.
fn time_after(caches: &[(&Path, &BuiltFrom)]) -> io::Result<Duration> {
    let now = since_1970(SystemTime::now());
    let mut is_too_soon = false;
    for entry in caches
        .iter()
        .flat_map(|(folder, _)| WalkDir::new(folder).follow_root_links(false))
        .flatten()
    {
        let seconds = since_1970(entry.path().symlink_metadata()?.modified()?).as_secs();
        // A clock was set back, or the job dated the file ahead. No source could ever look newer than it.
        if seconds > now.as_secs() {
            set_modified(entry.path(), LONG_AGO)?;
        }
        is_too_soon |= seconds == now.as_secs();
    }
    if !is_too_soon {
        return Ok(since_1970(super::now()).max(Duration::from_secs(now.as_secs())));
    }
    let next_second = Duration::from_secs(now.as_secs() + 1);
    std::thread::sleep(next_second - now);
    Ok(next_second)
}

pub(super) fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default()
}
