//! Makes a workspace hold exactly one commit. A workspace is used again and again, so only what differs is fetched
//! and written.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use weft_git::{LfsPointer, Sha, SnapshotStore, Tracked};
use weft_pipelines::Checkout;
use weft_protocol::worker::MAX_HAVE;

use super::{name_for, remove};
use crate::blocking;
use crate::job::{Fault, Origin, Wanted};

/// Where a job runs, in a leased folder.
pub(crate) fn files_in(lease: &Path) -> PathBuf {
    lease.join("src")
}

/// What a checkout's `.git` borrows its objects from.
pub(crate) fn stores_in(lease: &Path) -> PathBuf {
    lease.join("git")
}

pub(crate) async fn check_out(
    lease: &Path,
    commit: &Sha,
    options: Checkout,
    origin: &impl Origin,
) -> Result<(), Fault> {
    let mut parts = vec![(PathBuf::new(), commit.clone())];
    while let Some((path, commit)) = parts.pop() {
        let name = path.to_string_lossy().into_owned();
        let (folder, store) = (
            files_in(lease).join(&path),
            stores_in(lease).join(name_for([name.as_str()])),
        );
        let mut store = blocking(move || SnapshotStore::open(&store)).await?;
        let pack = (!store.commits().contains(&commit)).then(|| lease.join("download"));
        if let Some(pack) = &pack {
            let have = store
                .commits()
                .iter()
                .rev()
                .take(MAX_HAVE)
                .cloned()
                .collect();
            origin
                .fetch(&Wanted::Snapshot { path: name, have }, pack)
                .await?;
        }
        let at = folder.clone();
        let written = blocking(move || -> Result<_, Fault> {
            if let Some(pack) = pack {
                store.add(&commit, &pack)?;
                fs::remove_file(pack)?;
            }
            let tracked = store.tracked(&commit)?;
            clean(&at, &tracked, options.submodules)?;
            store.check_out(&commit, &at)?;
            Ok((
                tracked,
                if options.lfs {
                    store.lfs_files(&at)?
                } else {
                    Vec::new()
                },
            ))
        });
        let (tracked, lfs_files) = written.await?;
        for file in lfs_files {
            let name = path.join(&file).to_string_lossy().into_owned();
            fill_in(&folder.join(file), name, &lease.join("lfs"), origin).await?;
        }
        if options.submodules {
            parts.extend(
                tracked
                    .into_iter()
                    .filter_map(|entry| Some((path.join(entry.path), entry.submodule?))),
            );
        }
    }
    Ok(())
}

/// Removes all that the commit lacks. `git clean` would leave pipes, sockets and a `.git` inside a tracked folder, and
/// would fail at read-only folders.
pub(super) fn clean(root: &Path, tracked: &[Tracked], keep_submodules: bool) -> io::Result<()> {
    let paths = |submodules: bool| {
        tracked
            .iter()
            .filter(move |entry| entry.submodule.is_some() == submodules)
    };
    let files: HashSet<&Path> = paths(false).map(|entry| entry.path.as_path()).collect();
    let submodules: HashSet<&Path> = paths(true)
        .filter(|_| keep_submodules)
        .map(|entry| entry.path.as_path())
        .collect();
    let folders: HashSet<&Path> = tracked
        .iter()
        .flat_map(|entry| entry.path.ancestors().skip(1))
        .collect();
    if !root.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        remove(root)?;
        return fs::create_dir(root);
    }
    let mut pending = vec![PathBuf::new()];
    while let Some(folder) = pending.pop() {
        let real = root.join(&folder);
        if real.metadata()?.permissions().mode() & 0o7777 != 0o755 {
            fs::set_permissions(&real, Permissions::from_mode(0o755))?;
        }
        for entry in fs::read_dir(real)? {
            let entry = entry?;
            let (name, kind) = (folder.join(entry.file_name()), entry.file_type()?);
            let kept = if kind.is_dir() { &submodules } else { &files };
            if kind.is_dir() && folders.contains(name.as_path()) {
                pending.push(name);
            } else if !kept.contains(name.as_path()) {
                remove(&entry.path())?;
            }
        }
    }
    Ok(())
}

/// Replaces an LFS pointer by its content, which is kept in `objects` for the next job.
async fn fill_in(
    file: &Path,
    name: String,
    objects: &Path,
    origin: &impl Origin,
) -> Result<(), Fault> {
    let found = file.symlink_metadata()?;
    let is_small = found.is_file() && found.len() < LfsPointer::MAX_BYTES as u64;
    let Some(pointer) = is_small
        .then(|| fs::read(file))
        .transpose()?
        .and_then(|text| LfsPointer::parse(&text))
    else {
        return Ok(());
    };
    let (file, kept, download) = (
        file.to_owned(),
        objects.join(pointer.oid()),
        objects.join("download"),
    );
    let is_new = !kept.exists();
    if is_new {
        fs::create_dir_all(objects)?;
        origin
            .fetch(&Wanted::Lfs { path: name.clone() }, &download)
            .await?;
    }
    blocking(move || {
        if is_new {
            if sha256(&download)? != pointer.oid() {
                return Err(Fault::Runner(format!(
                    "the LFS file {name} was damaged on its way"
                )));
            }
            fs::rename(download, &kept)?;
        }
        fs::copy(kept, &file)?;
        Ok(fs::set_permissions(file, found.permissions())?)
    })
    .await
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hash, mut buffer) = (fs::File::open(path)?, Sha256::new(), vec![0; 1 << 18]);
    while let length @ 1.. = io::Read::read(&mut file, &mut buffer)? {
        hash.update(&buffer[..length]);
    }
    Ok(hex::encode(hash.finalize()))
}
