//! What a worker keeps on disk, and how a job's files come and go.

pub(crate) mod artifacts;
pub(crate) mod binaries;
mod cache_archive;
pub(crate) mod caches;
pub(crate) mod checkout;
mod digests;
pub(crate) mod download;
pub(crate) mod history;
pub(crate) mod inputs;
mod link_copies;
pub(crate) mod names;
pub(crate) mod outgoing;
pub(crate) mod overwrites;
pub(crate) mod paths;
pub(crate) mod patterns;
pub(crate) mod ration;
mod relocation;
mod selection;
pub(crate) mod shared_caches;
mod storage;
mod system;
#[cfg(test)]
mod tests;
pub(crate) mod unpacking;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use crate::platform;
pub(crate) use crate::platform::file_clock as now;
pub(crate) use storage::{Lease, PRUNE_EVERY, Storage};

/// Others may pass through such a folder, as a sandboxed job must, but not list it.
const ENTER_ONLY: u32 = 0o711;

/// Where a job's workspace is.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    /// A real path.
    pub folder: &'a Path,
    /// The path at which the job sees it.
    pub seen_as: &'a Path,
}

impl<'a> Place<'a> {
    /// For a job that sees its workspace where it is.
    pub(crate) fn at(folder: &'a Path) -> Self {
        Self {
            folder,
            seen_as: folder,
        }
    }
}

/// The folders in a data folder.
#[derive(Clone, Copy)]
pub(crate) struct Layout<'a>(pub &'a Path);

impl Layout<'_> {
    /// Gives the data folder's real path.
    pub(crate) fn create(self) -> io::Result<PathBuf> {
        fs::create_dir_all(self.0)?;
        for (folder, open) in [
            (self.slots(), true),
            (self.workspaces(), true),
            (self.caches(), false),
            (self.trash(), false),
        ] {
            make_folder(&folder, open)?;
        }
        let real = platform::real_path(self.0)?;
        real.to_str()
            .ok_or_else(|| io::Error::other("its path is not UTF-8"))?;
        Ok(real)
    }

    pub(crate) fn slots(self) -> PathBuf {
        self.0.join("slots")
    }

    fn workspaces(self) -> PathBuf {
        self.0.join("workspaces")
    }

    fn caches(self) -> PathBuf {
        self.0.join("caches")
    }

    fn trash(self) -> PathBuf {
        self.0.join("trash")
    }
}

/// `open` lets a job that runs as another user reach what is given to it inside.
pub(crate) fn make_folder(path: &Path, open: bool) -> io::Result<()> {
    platform::make_private_folder(path)?;
    if open { let_others_enter(path) } else { Ok(()) }
}

pub(crate) fn let_others_enter(folder: &Path) -> io::Result<()> {
    platform::set_mode(folder, ENTER_ONLY)
}

pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    platform::private_file()
        .write(true)
        .create(true)
        .truncate(true)
        .open(path)
}

pub(crate) fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    create_private(path)?.write_all(content)
}

/// For paths that Weft made, below a data folder whose path is text.
pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Removes whatever is at `path`, read-only folders included. It follows no link.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    platform::despite_locks(|| remove_once(path))
}

pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    platform::despite_locks(|| fs::rename(from, to))
}

fn remove_once(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            let mut folders = vec![path.to_owned()];
            while let Some(folder) = folders.pop() {
                platform::set_mode(&folder, 0o700)?;
                for entry in fs::read_dir(folder)?.flatten() {
                    match entry.file_type() {
                        Ok(kind) if kind.is_dir() => folders.push(entry.path()),
                        _ => platform::remove_file(&entry.path())?,
                    }
                }
            }
            fs::remove_dir_all(path)
        }),
        _ => platform::remove_file(path),
    }
}

/// A short file name that stands for `parts`.
pub(crate) fn name_for<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let hash = parts.into_iter().fold(Sha256::new(), |hash, part| {
        hash.chain_update(part).chain_update([0])
    });
    hex::encode(&hash.finalize()[..12])
}

/// The hash of a file's content, in hexadecimal.
fn sha256(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut hash = Sha256::new();
    let mut buffer = vec![0; 1 << 18];
    while let length @ 1.. = io::Read::read(&mut file, &mut buffer)? {
        hash.update(&buffer[..length]);
    }
    Ok(hex::encode(hash.finalize()))
}

/// A text that differs between two files, links or folders whenever what they hold does.
fn content_id(path: &Path) -> io::Result<String> {
    match path.symlink_metadata()? {
        found if found.is_file() => sha256(path),
        found if found.is_symlink() => Ok(format!("link to {}", path.read_link()?.display())),
        _ => Ok("folder".to_owned()),
    }
}

/// Differs whenever a file has been written, replaced or changed in any other way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    inode: u64,
    length: u64,
    changed: (i64, i64),
}

impl Stamp {
    /// `found` describes what is at `path`.
    pub(crate) fn of(path: &Path, found: &fs::Metadata) -> io::Result<Self> {
        let inode = platform::inode(path, found)?;
        Ok(Self {
            inode: inode.number,
            length: found.len(),
            changed: inode.changed,
        })
    }

    /// Of a file, or of a link itself.
    fn at(path: &Path) -> io::Result<Self> {
        Self::of(path, &path.symlink_metadata()?)
    }

    pub(crate) fn is_since(self, time: SystemTime) -> bool {
        let time = time
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default();
        self.changed >= (time.as_secs().cast_signed(), time.subsec_nanos().into())
    }
}
