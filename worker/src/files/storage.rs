//! The workspaces and caches that stay between jobs: who has which, and which go when.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::inputs::since_1970;
use super::outgoing::Outbox;
use super::{Layout, make_folder, name_for, remove};
use crate::config::HostConfig;
use crate::platform;

pub(crate) const PRUNE_EVERY: Duration = Duration::from_secs(10 * 60);
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// Each fork has workspaces of its own, so there can be many.
const FORKS_KEPT_FOR: Duration = Duration::from_secs(6 * 60 * 60);
const FORK_PREFIX: &str = "fork-";
const USUAL_MIN_FREE: u64 = 1 << 30;
const NEXT_TO_NOTHING: u64 = 16 << 20;
const MIN_FREE_INODES: u64 = 1000;

pub(crate) struct Storage {
    data_dir: PathBuf,
    max_cache: u64,
    min_free: Option<u64>,
    leased: Mutex<HashSet<PathBuf>>,
    pruning: Mutex<()>,
    pub outbox: Outbox,
}

/// A folder that is one job's until this is dropped.
pub(crate) struct Lease {
    pub folder: PathBuf,
    storage: Arc<Storage>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        touch(&self.folder);
        self.storage.leased.lock().remove(&self.folder);
    }
}

impl Storage {
    pub(crate) fn new(data_dir: &Path, config: &HostConfig) -> Self {
        let (max_cache, min_free) = (config.max_cache, config.min_free);
        Self {
            data_dir: data_dir.into(),
            max_cache,
            min_free,
            leased: Mutex::default(),
            pruning: Mutex::default(),
            outbox: Outbox::default(),
        }
    }

    /// The first free workspace of a repository, which is the likeliest to be warm. A fork shares none outside its scope.
    pub(crate) fn workspace(
        self: &Arc<Self>,
        repo: &str,
        fork_scope: Option<&str>,
    ) -> io::Result<Lease> {
        let name = fork_scope.map_or_else(
            || repo.to_owned(),
            |scope| format!("{FORK_PREFIX}{}", name_for([repo, scope])),
        );
        let workspaces = Layout(&self.data_dir).workspaces();
        let mut leased = self.leased.lock();
        let mut folders = (0..).map(|number| workspaces.join(format!("{name}-{number}")));
        let folder = folders
            .find(|folder| leased.insert(folder.clone()))
            .unwrap_or_default();
        drop(leased);
        let lease = Lease {
            folder,
            storage: Arc::clone(self),
        };
        make_folder(&lease.folder, fork_scope.is_some())?;
        Ok(lease)
    }

    pub(super) fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    pub(super) fn cache(&self, name: &str) -> PathBuf {
        Layout(&self.data_dir).caches().join(name)
    }

    pub(super) fn max_cache(&self) -> u64 {
        self.max_cache
    }

    /// A folder for what outlasts its job but not the worker. It lies among the slots, which each start sweeps.
    pub(super) fn passing_folder(&self) -> io::Result<PathBuf> {
        let folder = Layout(&self.data_dir).slots().join("outgoing");
        make_folder(&folder, false).map(|()| folder)
    }

    /// Frees the name at once. The space comes back with the next pruning.
    pub(crate) fn discard(&self, path: &Path) {
        fs::rename(
            path,
            Layout(&self.data_dir)
                .trash()
                .join(format!("{:016x}", fastrand::u64(..))),
        )
        .ok();
    }

    /// Why there is no room for a job.
    pub(crate) fn shortage(&self) -> Option<String> {
        self.lack(|size| self.min_free.unwrap_or(USUAL_MIN_FREE.min(size / 20)))
    }

    /// Why a job's writes may have failed.
    pub(crate) fn exhausted(&self) -> Option<String> {
        self.lack(|size| NEXT_TO_NOTHING.min(size / 100))
    }

    fn lack(&self, wanted_of: impl Fn(u64) -> u64) -> Option<String> {
        let disk = platform::disk(&self.data_dir)?;
        let (wanted, folder) = (wanted_of(disk.size), self.data_dir.display());
        if disk.free < wanted {
            return Some(format!(
                "the disk of {folder} is full: it has less than {} MiB free",
                wanted.div_ceil(1 << 20)
            ));
        }
        disk.free_inodes
            .is_some_and(|free| free < MIN_FREE_INODES)
            .then(|| format!("the disk of {folder} is full: it has no room for more files"))
    }

    /// Removes what is old, the caches beyond their limit, and then, least recently used first, whatever it takes to
    /// have room for a job. Blocks.
    pub(crate) fn prune(&self) {
        let _alone = self.pruning.lock();
        let layout = Layout(&self.data_dir);
        let mut cached = 0;
        let caches = by_age(&layout.caches());
        for (age, cache) in &caches {
            let size = size(cache);
            // One that could never fit must not push out all the older ones.
            cached += if size > self.max_cache { 0 } else { size };
            if cached.max(size) > self.max_cache || *age > KEPT_FOR {
                self.discard(cache);
            }
        }
        let workspaces = by_age(&layout.workspaces());
        for (age, workspace) in &workspaces {
            let is_forks = workspace
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(FORK_PREFIX));
            if *age > if is_forks { FORKS_KEPT_FOR } else { KEPT_FOR } {
                self.discard_unless_leased(workspace);
            }
        }
        self.empty_trash();
        let mut rest = [caches, workspaces].concat();
        rest.sort();
        while self.shortage().is_some()
            && let Some((_, oldest)) = rest.pop()
        {
            self.discard_unless_leased(&oldest);
            self.empty_trash();
        }
    }

    fn discard_unless_leased(&self, folder: &Path) {
        let leased = self.leased.lock();
        if !leased.contains(folder) {
            self.discard(folder);
        }
    }

    fn empty_trash(&self) {
        for (_, path) in by_age(&Layout(&self.data_dir).trash()) {
            if let Err(error) = remove(&path) {
                tracing::warn!(path = %path.display(), "cannot remove what a job left: {error}");
            }
        }
    }
}

pub(super) fn touch(folder: &Path) {
    platform::set_modified(folder, since_1970(SystemTime::now())).ok();
}

/// Youngest first.
fn by_age(folder: &Path) -> Vec<(Duration, PathBuf)> {
    let aged = |entry: fs::DirEntry| {
        Some((
            entry
                .metadata()
                .ok()?
                .modified()
                .ok()?
                .elapsed()
                .unwrap_or_default(),
            entry.path(),
        ))
    };
    let mut entries: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(aged)
        .collect();
    entries.sort();
    entries
}

fn size(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries
        .filter_map(|entry| entry.path().symlink_metadata().ok())
        .map(|file| platform::size_on_disk(&file))
        .sum()
}
