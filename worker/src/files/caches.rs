//! Moves a job's `cache` folders into its workspace and out again. A move costs nothing and leaves no cache half
//! written; in exchange, of two jobs that want one cache at once, the second starts without it.
//!
//! A cache goes to any workspace, unless it names the one that it was built in, as CMake's files and compilers' lists of
//! headers do. A build would then check that other workspace's sources, so each workspace keeps such a cache of its own.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use weft_pipelines::Cell;

use super::inputs::{BuiltFrom, Inputs};
use super::storage::touch;
use super::{Place, Storage, name_for, paths, patterns, relocation, remove, rename, text};
use crate::job::Fault;

/// The file in a kept cache that holds its [`BuiltFrom`]. It moves with the cache, and no job sees it.
const RECORD: &str = ".weft-built-from.json";
/// The same for the workspace's path, as the job saw it.
pub(super) const BUILT_IN: &str = ".weft-built-in.json";
/// The same for how it stands to the caches in the blob store.
pub(super) const LINEAGE: &str = ".weft-lineage.json";

pub(crate) struct Cache {
    /// As the pipeline names it.
    pub(super) path: String,
    /// Where it is kept: for any workspace, or once it has been taken from there, for this one alone.
    pub(super) kept_at: PathBuf,
    /// Where it waits to go into the workspace, if there is one to start from.
    pub(super) content: Option<PathBuf>,
}

/// What tells each of a cell's caches from others. Jobs share a cache if they name the same folder for the same target: a
/// build folder of another architecture would quietly build for that one.
pub(super) fn identities(cell: &Cell) -> Vec<Vec<String>> {
    let image = cell.spec.image.as_ref().map(|image| &image.name);
    let target = serde_json::json!([
        cell.vendor,
        cell.archs,
        cell.toolkit,
        cell.matrix,
        image,
        cell.probe_of.is_some()
    ]);
    // Another job's cache would bring files that this one is not to see.
    let owner = cell.spec.gets_only_files().then_some(&cell.job);
    let backend = cell.backend.as_ref().map(|name| format!("for {name}"));
    let identity = |path: &String| {
        let parts = [target.to_string(), patterns::tidy(path).to_owned()];
        let parts = parts.into_iter().chain(owner.cloned());
        parts.chain(backend.clone()).collect()
    };
    cell.spec.cache.iter().map(identity).collect()
}

/// A cell's caches on this runner.
pub(crate) fn of(storage: &Storage, repo: &str, scope: &str, cell: &Cell) -> Vec<Cache> {
    let cache = |(path, identity): (&String, Vec<String>)| {
        let parts = identity.iter().map(String::as_str);
        Cache {
            path: patterns::tidy(path).to_owned(),
            kept_at: storage.cache(&name_for([repo, scope].into_iter().chain(parts))),
            content: None,
        }
    };
    let paths = cell.spec.cache.iter();
    paths.zip(identities(cell)).map(cache).collect()
}

/// Moves the runner's copies of the caches into the folder `aside`, where no other job can take them.
pub(super) fn take(
    caches: &mut [Cache],
    storage: &Storage,
    place: Place,
    aside: &Path,
) -> Result<(), Fault> {
    for cache in &*caches {
        cache.locate(place.folder)?;
    }
    fs::create_dir_all(aside)?;
    storage
        .outbox
        .wait_for(caches.iter().map(|cache| &*cache.kept_at));
    for (number, cache) in caches.iter_mut().enumerate() {
        let content = aside.join(number.to_string());
        cache.content = cache
            .take(storage, place.seen_as, &content)
            .then_some(content);
    }
    Ok(())
}

/// Moves the caches that were taken into the workspace, and dates the `inputs` for them. What the workspace has stays.
/// Returns whether any input's time was changed.
pub(super) fn restore(
    caches: &[Cache],
    workspace: &Path,
    inputs: &mut Inputs,
) -> Result<bool, Fault> {
    let mut taken = Vec::new();
    for cache in caches {
        if let Some(content) = &cache.content {
            // With no record it counts as built from nothing, so that every file looks newer than it.
            let record: BuiltFrom = read_note(content, RECORD).unwrap_or_default();
            remove_notes(content)?;
            taken.push((cache, cache.locate(workspace)?, record, content));
        }
    }
    let records: Vec<_> = taken
        .iter()
        .map(|(_, _, record, content)| (content.as_path(), record))
        .collect();
    let has_dated = inputs.date_for(workspace, &records)?;
    for (cache, folder, record, content) in &taken {
        let moved = remove_inputs(content, &paths::relative(workspace, folder), record)
            .and_then(|()| fs::create_dir_all(folder.parent().unwrap_or(workspace)))
            .and_then(|()| merge(content, folder));
        if let Err(error) = moved {
            tracing::warn!(cache = cache.path, "cannot restore all of a cache: {error}");
        }
    }
    Ok(has_dated)
}

pub(super) fn remove_notes(content: &Path) -> io::Result<()> {
    [RECORD, BUILT_IN, LINEAGE]
        .iter()
        .try_for_each(|name| remove(&content.join(name)))
}

/// Notes in a cache what it was built from, and where.
pub(super) fn write_notes(content: &Path, place: Place, record: &BuiltFrom) -> io::Result<()> {
    write_note(content, RECORD, record)?;
    write_note(content, BUILT_IN, &place.seen_as)
}

pub(super) fn read_note<T: DeserializeOwned>(content: &Path, name: &str) -> Option<T> {
    let path = content.join(name);
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()
}

pub(super) fn write_note(content: &Path, name: &str, note: &impl Serialize) -> io::Result<()> {
    let path = content.join(name);
    remove(&path)?;
    let mut file = BufWriter::new(File::create_new(path)?);
    serde_json::to_writer(&mut file, note)?;
    file.flush()
}

/// Takes the files of an earlier commit, and of its needs, out of a cache whose place in the workspace is `folder`. One
/// that is no longer there would otherwise come back.
fn remove_inputs(content: &Path, folder: &Path, record: &BuiltFrom) -> io::Result<()> {
    for name in record
        .names()
        .filter_map(|name| name.strip_prefix(folder).ok())
    {
        if let Some(path) = paths::resolve_parent(content, name) {
            remove(&path)?;
        }
    }
    Ok(())
}

impl Cache {
    /// Moves it to `to`, and returns whether there was one for a job that sees its workspace at `seen_as`.
    fn take(&mut self, storage: &Storage, seen_as: &Path, to: &Path) -> bool {
        let own = self.kept_for(seen_as);
        if fs::rename(&own, to).is_ok() {
            self.kept_at = own;
            return true;
        }
        if fs::rename(&self.kept_at, to).is_err() {
            return false;
        }
        let built_in: Option<PathBuf> = read_note(to, BUILT_IN);
        if built_in.as_deref() == Some(seen_as) {
            return true;
        }
        remove(&to.join(BUILT_IN)).ok();
        let is_tied = match &built_in {
            Some(other) => relocation::names_folder(to, &text(other), &text(seen_as)),
            // An earlier release did not note the workspace.
            None => relocation::names_folder(to, &text(storage.data_dir()), &text(seen_as)),
        };
        if is_tied {
            if let Some(other) = built_in {
                fs::rename(to, self.kept_for(&other)).ok();
            }
            storage.discard(to);
        }
        !is_tied
    }

    /// Where it is kept for one workspace alone.
    fn kept_for(&self, workspace: &Path) -> PathBuf {
        self.kept_at
            .with_extension(name_for([text(workspace).as_str()]))
    }

    /// Puts the cache that is in `folder` away.
    pub(super) fn keep(&self, storage: &Storage, folder: &Path) -> io::Result<()> {
        storage.discard(&self.kept_at);
        rename(folder, &self.kept_at).map(|()| touch(&self.kept_at))
    }

    /// Its place in the workspace.
    pub(super) fn locate(&self, workspace: &Path) -> Result<PathBuf, Fault> {
        let inside =
            paths::resolve(workspace, self.path.as_ref()).filter(|folder| folder != workspace);
        inside.ok_or_else(|| {
            Fault::Job(format!(
                "the cache {} must be a folder inside the workspace",
                self.path
            ))
        })
    }
}

fn merge(from: &Path, into: &Path) -> io::Result<()> {
    match into.symlink_metadata() {
        Err(_) => rename(from, into),
        Ok(there) if there.is_dir() && from.symlink_metadata()?.is_dir() => fs::read_dir(from)?
            .try_for_each(|entry| {
                let entry = entry?;
                merge(&entry.path(), &into.join(entry.file_name()))
            }),
        Ok(_) => Ok(()),
    }
}
