//! Frees what a mirror no longer needs: loose objects, and the submodules and LFS files that no job has asked for lately.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use weft_git::Repository;
use weft_protocol::RepoId;

use super::{Mirrors, blocking};
use crate::platform::error::Result;
use crate::platform::tasks::{Lane, Next, Place, Task};
use crate::repos;

pub(crate) const TIDY_EVERY: Duration = Duration::from_secs(6 * 60 * 60);
const KEEP_UNUSED: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// In a submodule's copy, a file that is as old as its last use. An LFS file is that old itself.
const LAST_USE: &str = "weft-last-use";

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub(crate) enum TidyMirror {
    TidyMirror { repo: RepoId },
}

impl Task for TidyMirror {
    fn place(&self) -> Place {
        let Self::TidyMirror { repo } = self;
        Place::new(Lane::Upkeep, *repo, format!("tidy {repo}"))
    }
}

/// The folder that holds a copy of each submodule. A copy is changed only in a turn at its path.
pub(crate) fn submodules_of(mirror: &Repository) -> PathBuf {
    mirror.git_dir().join("submodules")
}

pub(crate) fn note_submodule_use(copy: &Path, now: SystemTime) -> io::Result<()> {
    File::create(copy.join(LAST_USE))?.set_modified(now)
}

pub(super) fn submodule_copies(mirror: &Repository) -> io::Result<Vec<PathBuf>> {
    let mut copies = entries(&submodules_of(mirror))?;
    // Those with a dot are being made, or discarded.
    copies.retain(|copy| {
        copy.file_name()
            .is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
    });
    Ok(copies)
}

/// Tidies a repository's mirror, or discards it if the repository was removed or is dormant.
pub(crate) async fn tidy(mirrors: &Mirrors, id: RepoId) -> Result<Next> {
    let platform = &mirrors.platform;
    let Some(repo) = repos::active(platform, id)
        .await?
        .filter(|repo| !repo.dormant)
    else {
        let path = mirrors.path_of(id);
        let _turn = platform.turns.take(&path).await;
        blocking(move || discard(&path)).await??;
        return Ok(Next::Done);
    };
    let mirror = mirrors.open(&repo).await?;
    let before = SystemTime::from(platform.clock.now() - KEEP_UNUSED);
    for copy in mirror.with(submodule_copies).await? {
        let _turn = platform.turns.take(&copy).await;
        mirror.with(move |_| tidy_submodule(&copy, before)).await?;
    }
    mirror.with(move |git| tidy_repository(git, before)).await?;
    Ok(Next::At(platform.clock.now() + TIDY_EVERY))
}

fn tidy_submodule(copy: &Path, before: SystemTime) -> Result<()> {
    if is_used_since(&copy.join(LAST_USE), before) {
        tidy_repository(&Repository::open_or_init_bare(copy)?, before)
    } else {
        Ok(discard(copy)?)
    }
}

fn tidy_repository(git: &Repository, before: SystemTime) -> Result<()> {
    remove_unused_files(&git.git_dir().join("lfs"), before)?;
    Ok(git.tidy()?)
}

fn remove_unused_files(folder: &Path, before: SystemTime) -> io::Result<()> {
    for path in entries(folder)? {
        if path.is_dir() {
            remove_unused_files(&path, before)?;
        } else if !is_used_since(&path, before) {
            unless_missing(fs::remove_file(path))?;
        }
    }
    Ok(())
}

fn is_used_since(file: &Path, time: SystemTime) -> bool {
    file.metadata()
        .and_then(|file| file.modified())
        .is_ok_and(|used| used >= time)
}

/// Deletes a repository. It is moved aside first, so that a crash leaves no half of one to be used.
pub(super) fn discard(repository: &Path) -> io::Result<()> {
    let aside = repository.with_file_name(format!(
        ".old-{}",
        repository.file_name().unwrap_or_default().display()
    ));
    unless_missing(fs::remove_dir_all(&aside))?;
    unless_missing(fs::rename(repository, &aside).and_then(|()| fs::remove_dir_all(&aside)))
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    unless_missing(
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()),
    )
}

fn unless_missing<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    outcome.or_else(|error| {
        if error.kind() == ErrorKind::NotFound {
            Ok(T::default())
        } else {
            Err(error)
        }
    })
}
