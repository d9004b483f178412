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
use super::{Place, Storage, name_for, paths, patterns, relocation, remove, text};
use crate::job::Fault;

/// The file in a kept cache that holds its [`BuiltFrom`]. It moves with the cache, and no job sees it.
const RECORD: &str = ".weft-built-from.json";
/// The same for the workspace's path, as the job saw it.
const BUILT_IN: &str = ".weft-built-in.json";

pub(crate) struct Cache {
    /// As the pipeline names it.
    path: String,
    /// Where it is kept: for any workspace, or once it has been taken from there, for this one alone.
    kept_at: PathBuf,
}

/// Jobs share a cache if they name the same folder for the same target: a build folder of another architecture would
/// quietly build for that one.
pub(crate) fn of(storage: &Storage, repo: &str, scope: &str, cell: &Cell) -> Vec<Cache> {
    let image = cell.spec.image.as_ref().map(|image| &image.name);
    let target = serde_json::json!([
        cell.vendor,
        cell.archs,
        cell.toolkit,
        cell.matrix,
        image,
        cell.probe_of.is_some()
    ]);
    let target = target.to_string();
    // Another job's cache would bring files that this one is not to see.
    let owner = cell.spec.gets_only_files().then_some(cell.job.as_str());
    let cache = |path: &String| {
        let path = patterns::tidy(path).to_owned();
        Cache {
            kept_at: storage.cache(&name_for(
                [repo, scope, &target, &path].into_iter().chain(owner),
            )),
            path,
        }
    };
    cell.spec.cache.iter().map(cache).collect()
}

/// Moves the caches into the workspace by way of the folder `aside`, and dates the `inputs` for them. What the workspace
/// has stays. Returns whether any input's time was changed.
pub(crate) fn restore(
    caches: &mut [Cache],
    storage: &Storage,
    place: Place,
    inputs: &mut Inputs,
    aside: &Path,
) -> Result<bool, Fault> {
    let workspace = place.folder;
    let folders: Vec<PathBuf> = caches
        .iter()
        .map(|cache| cache.locate(workspace))
        .collect::<Result<_, _>>()?;
    fs::create_dir_all(aside)?;
    let mut taken = Vec::new();
    for (number, (cache, folder)) in caches.iter_mut().zip(folders).enumerate() {
        let content = aside.join(number.to_string());
        if cache.take(storage, place.seen_as, &content) {
            remove(&content.join(BUILT_IN))?;
            // With no record it counts as built from nothing, so that every file looks newer than it.
            let record: BuiltFrom = read_note(&content, RECORD).unwrap_or_default();
            remove(&content.join(RECORD))?;
            taken.push((cache, folder, record, content));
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
    remove(aside)?;
    Ok(has_dated)
}

fn read_note<T: DeserializeOwned>(content: &Path, name: &str) -> Option<T> {
    let path = content.join(name);
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    serde_json::from_reader(BufReader::new(File::open(path).ok()?)).ok()
}

fn write_note(content: &Path, name: &str, note: &impl Serialize) -> io::Result<()> {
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

    /// Puts the cache away with the record of what it was built from.
    pub(crate) fn save(
        &self,
        storage: &Storage,
        place: Place,
        record: &BuiltFrom,
    ) -> Result<(), Fault> {
        let folder = self.locate(place.folder)?;
        if folder.is_dir() {
            storage.discard(&self.kept_at);
            let kept = write_note(&folder, RECORD, record)
                .and_then(|()| write_note(&folder, BUILT_IN, &place.seen_as))
                .and_then(|()| fs::rename(folder, &self.kept_at));
            match kept {
                Ok(()) => touch(&self.kept_at),
                Err(error) => tracing::warn!(cache = self.path, "cannot keep a cache: {error}"),
            }
        }
        Ok(())
    }

    fn locate(&self, workspace: &Path) -> Result<PathBuf, Fault> {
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
        Err(_) => fs::rename(from, into),
        Ok(there) if there.is_dir() && from.symlink_metadata()?.is_dir() => fs::read_dir(from)?
            .try_for_each(|entry| {
                let entry = entry?;
                merge(&entry.path(), &into.join(entry.file_name()))
            }),
        Ok(_) => Ok(()),
    }
}
