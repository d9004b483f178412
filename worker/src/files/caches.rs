//! Moves a job's `cache` folders into its workspace and out again. A move costs nothing and leaves no cache half
//! written; in exchange, of two jobs that want one cache at once, the second starts without it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use weft_pipelines::Cell;

use super::storage::touch;
use super::{Storage, name_for, paths, patterns, remove};
use crate::job::Fault;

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

impl Cache {
    /// What the workspace has stays as it is.
    pub(crate) fn restore(&self, workspace: &Path, aside: &Path) -> Result<(), Fault> {
        let folder = self.locate(workspace)?;
        if fs::rename(&self.kept_at, aside).is_ok() {
            let moved = fs::create_dir_all(folder.parent().unwrap_or(workspace))
                .and_then(|()| merge(aside, &folder));
            if let Err(error) = moved.and_then(|()| remove(aside)) {
                tracing::warn!(cache = self.path, "cannot restore all of a cache: {error}");
            }
        }
        Ok(())
    }

    pub(crate) fn save(&self, storage: &Storage, workspace: &Path) -> Result<(), Fault> {
        let folder = self.locate(workspace)?;
        if folder.is_dir() {
            storage.discard(&self.kept_at);
            match fs::rename(folder, &self.kept_at) {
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
