//! Files on Linux and macOS.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
pub(crate) use std::os::unix::fs::symlink;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::fcntl::AT_FDCWD;
use nix::libc::{O_NOFOLLOW, O_NONBLOCK};
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;

use crate::platform::{Disk, Inode};

/// Whether every user can make symbolic links.
pub(crate) const HAS_LINKS: bool = true;
/// Whether a file's mode can say that it is a program.
pub(crate) const HAS_EXECUTABLE_BITS: bool = true;
/// Whether names such as `aux.c` and `a:b` are refused, and a backslash separates folders.
pub(crate) const HAS_WINDOWS_NAMES: bool = false;

/// `found` describes what is at `path`.
pub(crate) fn inode(_path: &Path, found: &Metadata) -> io::Result<Inode> {
    Ok(Inode {
        device: found.dev(),
        number: found.ino(),
        links: found.nlink(),
        changed: (found.ctime(), found.ctime_nsec()),
    })
}

/// The file's type and permissions, as Unix numbers them.
pub(crate) fn mode(found: &Metadata) -> u32 {
    found.mode()
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub(crate) fn group(found: &Metadata) -> Option<u32> {
    Some(found.gid())
}

pub(crate) fn size_on_disk(found: &Metadata) -> u64 {
    found.blocks() * 512
}

/// Makes a folder, and those above it, that no other user can enter.
pub(crate) fn make_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Options that make a file which no other user can read.
pub(crate) fn private_file() -> OpenOptions {
    File::options().mode(0o600).clone()
}

/// Opens what a job has left, without waiting if that is a pipe, and without following a link at the end of the path.
pub(crate) fn open_untrusted(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(O_NOFOLLOW | O_NONBLOCK)
        .open(path)
}

/// Sets the time of a file, a folder, or a link itself.
pub(crate) fn set_modified(path: &Path, since_1970: Duration) -> io::Result<()> {
    let (accessed, modified) = (TimeSpec::UTIME_OMIT, since_1970.into());
    Ok(utimensat(
        AT_FDCWD,
        path,
        &accessed,
        &modified,
        UtimensatFlags::NoFollowSymlink,
    )?)
}

/// Removes a file or a link.
pub(crate) fn remove_file(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

pub(crate) fn disk(folder: &Path) -> Option<Disk> {
    /// The counts have 32 bits on macOS, and 64 on Linux.
    fn wide(count: impl Into<u64>) -> u64 {
        count.into()
    }
    let disk = nix::sys::statvfs::statvfs(folder).ok()?;
    let bytes = |blocks| wide(blocks).saturating_mul(disk.fragment_size());
    Some(Disk {
        size: bytes(disk.blocks()),
        free: bytes(disk.blocks_available()),
        // File systems that make inodes as needed report none at all.
        free_inodes: (disk.files() > 0).then(|| wide(disk.files_available())),
    })
}

/// Moves or removes something. No other process can stand in the way of that.
pub(crate) fn despite_locks(mut change: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    change()
}

/// The system's words for an error's number.
pub(crate) fn describe_error(code: i32) -> String {
    nix::errno::Errno::from_raw(code).desc().to_owned()
}
