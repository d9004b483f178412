//! Moves a job's `cache` folders into its workspace and out again. A move costs nothing and leaves no cache half
//! written; in exchange, of two jobs that want one cache at once, the second starts without it.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use weft_pipelines::Cell;

use super::inputs::{BuiltFrom, Inputs};
use super::storage::touch;
use super::{Storage, name_for, paths, patterns, remove};
use crate::job::Fault;

/// The file in a kept cache that holds its [`BuiltFrom`]. It moves with the cache, and no job sees it.
const RECORD: &str = ".weft-built-from.json";

pub(crate) struct Cache {
    /// As the pipeline names it.
    path: String,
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
    let cache = |path: &String| {
        let path = patterns::tidy(path).to_owned();
        Cache {
            kept_at: storage.cache(&name_for([repo, scope, &target.to_string(), &path])),
            path,
        }
    };
    cell.spec.cache.iter().map(cache).collect()
}

/// Moves the caches into the workspace by way of the folder `aside`, and dates the `inputs` for them. What the workspace
/// has stays. Returns whether any input's time was changed.
pub(crate) fn restore(
    caches: &[Cache],
    workspace: &Path,
    inputs: &mut Inputs,
    aside: &Path,
) -> Result<bool, Fault> {
    let folders: Vec<PathBuf> = caches
        .iter()
        .map(|cache| cache.locate(workspace))
        .collect::<Result<_, _>>()?;
    fs::create_dir_all(aside)?;
    let mut taken = Vec::new();
    for (number, (cache, folder)) in caches.iter().zip(folders).enumerate() {
        let content = aside.join(number.to_string());
        if fs::rename(&cache.kept_at, &content).is_ok() {
            taken.push((cache, folder, take_record(&content), content));
        }
    }
    let records: Vec<_> = taken
        .iter()
        .map(|(_, _, record, content)| (content.as_path(), record))
        .collect();
    let has_dated = inputs.date_for(workspace, &records)?;
    for (cache, folder, record, content) in &taken {
        let moved = remove_tracked(content, &paths::relative(workspace, folder), record)
            .and_then(|()| fs::create_dir_all(folder.parent().unwrap_or(workspace)))
            .and_then(|()| merge(content, folder));
        if let Err(error) = moved {
            tracing::warn!(cache = cache.path, "cannot restore all of a cache: {error}");
        }
    }
    remove(aside)?;
    Ok(has_dated)
}

/// A cache with no readable record counts as built from nothing, so that every file looks newer than it.
fn take_record(content: &Path) -> BuiltFrom {
    let path = content.join(RECORD);
    let is_file = path.symlink_metadata().is_ok_and(|found| found.is_file());
    let file = if is_file {
        File::open(&path).ok()
    } else {
        None
    };
    let record = file.and_then(|file| serde_json::from_reader(BufReader::new(file)).ok());
    if remove(&path).is_ok() {
        record.unwrap_or_default()
    } else {
        BuiltFrom::default()
    }
}

fn write_record(folder: &Path, record: &BuiltFrom) -> io::Result<()> {
    let path = folder.join(RECORD);
    remove(&path)?;
    let mut file = BufWriter::new(File::create_new(path)?);
    serde_json::to_writer(&mut file, record)?;
    file.flush()
}

/// Takes an earlier commit's own files out of a cache whose place in the workspace is `folder`, or one that has since
/// been deleted would come back.
fn remove_tracked(content: &Path, folder: &Path, record: &BuiltFrom) -> io::Result<()> {
    for name in record
        .tracked()
        .filter_map(|name| name.strip_prefix(folder).ok())
    {
        if let Some(path) = paths::resolve_parent(content, name) {
            remove(&path)?;
        }
    }
    Ok(())
}

impl Cache {
    /// Puts the cache away with the record of what it was built from.
    pub(crate) fn save(
        &self,
        storage: &Storage,
        workspace: &Path,
        record: &BuiltFrom,
    ) -> Result<(), Fault> {
        let folder = self.locate(workspace)?;
        if folder.is_dir() {
            storage.discard(&self.kept_at);
            match write_record(&folder, record).and_then(|()| fs::rename(folder, &self.kept_at)) {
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
