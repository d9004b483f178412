//! Files on Windows. The standard library lifts the limit of 260 characters from every path that it is given.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::{FileTypeExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use backon::{BlockingRetryable, ExponentialBuilder};
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_DIR_NOT_EMPTY, ERROR_SHARING_VIOLATION,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FILE_WRITE_ATTRIBUTES, FileBasicInfo,
    GetDiskFreeSpaceExW, GetFileInformationByHandle, GetFileInformationByHandleEx,
};

use super::succeeded;
use crate::platform::{Disk, Inode};

/// Whether every user can make symbolic links.
pub(crate) const HAS_LINKS: bool = false;
/// Whether a file's mode can say that it is a program.
pub(crate) const HAS_EXECUTABLE_BITS: bool = false;
/// Whether names such as `aux.c` and `a:b` are refused, and a backslash separates folders.
pub(crate) const HAS_WINDOWS_NAMES: bool = true;

/// Windows counts time from 1601, in tenths of a microsecond.
const TICKS_PER_SECOND: i64 = 10_000_000;
const SECONDS_BEFORE_1970: i64 = 11_644_473_600;

/// `found` describes what is at `path`.
pub(crate) fn inode(path: &Path, _found: &Metadata) -> io::Result<Inode> {
    let file = open_itself(path, FILE_READ_ATTRIBUTES)?;
    let (mut about, mut times) = (
        BY_HANDLE_FILE_INFORMATION::default(),
        FILE_BASIC_INFO::default(),
    );
    // SAFETY: the file is open, and each structure is writable and is the one that its call fills.
    unsafe {
        succeeded(GetFileInformationByHandle(
            file.as_raw_handle(),
            &raw mut about,
        ))?;
        let size = size_of_val(&times) as u32;
        succeeded(GetFileInformationByHandleEx(
            file.as_raw_handle(),
            FileBasicInfo,
            (&raw mut times).cast(),
            size,
        ))?;
    }
    Ok(Inode {
        device: about.dwVolumeSerialNumber.into(),
        number: u64::from(about.nFileIndexHigh) << 32 | u64::from(about.nFileIndexLow),
        links: about.nNumberOfLinks.into(),
        changed: (
            times.ChangeTime / TICKS_PER_SECOND - SECONDS_BEFORE_1970,
            times.ChangeTime % TICKS_PER_SECOND * 100,
        ),
    })
}

/// Opens a file, a folder, or a link itself.
fn open_itself(path: &Path, access: u32) -> io::Result<File> {
    File::options()
        .access_mode(access)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT)
        .open(path)
}

/// The file's type and permissions, as Unix numbers them.
pub(crate) fn mode(found: &Metadata) -> u32 {
    match found {
        _ if found.is_symlink() => 0o120_777,
        _ if found.is_dir() => 0o040_755,
        _ if found.permissions().readonly() => 0o100_444,
        _ => 0o100_644,
    }
}

/// All that Windows keeps of a mode is whether a file may be written.
pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let found = path.metadata()?;
    let mut permissions = found.permissions();
    permissions.set_readonly(found.is_file() && mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

pub(crate) fn group(_: &Metadata) -> Option<u32> {
    None
}

pub(crate) fn size_on_disk(found: &Metadata) -> u64 {
    found.len().next_multiple_of(4096)
}

/// Makes a folder, and those above it. It is as private as the data folder, whose rights it inherits.
pub(crate) fn make_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Options that make a file which is as private as its folder.
pub(crate) fn private_file() -> OpenOptions {
    File::options()
}

/// Opens what a job has left. No file can make that wait.
pub(crate) fn open_untrusted(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Needs Developer Mode, or the privilege to make links.
pub(crate) fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let link = link.as_ref();
    match link.with_file_name(target.as_ref()).is_dir() {
        true => std::os::windows::fs::symlink_dir(target, link),
        false => std::os::windows::fs::symlink_file(target, link),
    }
}

/// Sets the time of a file, a folder, or a link itself.
pub(crate) fn set_modified(path: &Path, since_1970: Duration) -> io::Result<()> {
    let time = SystemTime::UNIX_EPOCH.checked_add(since_1970);
    open_itself(path, FILE_WRITE_ATTRIBUTES)?.set_modified(time.ok_or(io::ErrorKind::InvalidInput)?)
}

/// Removes a file, even a read-only one, or a link, even one to a folder.
pub(crate) fn remove_file(path: &Path) -> io::Result<()> {
    let found = path.symlink_metadata()?;
    if found.file_type().is_symlink_dir() {
        return fs::remove_dir(path);
    }
    if found.is_file() && found.permissions().readonly() {
        set_mode(path, 0o600)?;
    }
    fs::remove_file(path)
}

/// With its drive letter and without `\\?\`, which `cmd` and many compilers refuse.
pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    Ok(
        match real.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
            Some(rest) if let Some(share) = rest.strip_prefix(r"UNC\") => {
                format!(r"\\{share}").into()
            }
            Some(rest) if rest.get(1..2) == Some(":") => rest.into(),
            _ => real,
        },
    )
}

pub(crate) fn disk(folder: &Path) -> Option<Disk> {
    let name: Vec<u16> = folder.as_os_str().encode_wide().chain([0]).collect();
    let (mut free, mut size) = (0, 0);
    // SAFETY: the name ends in NUL, both numbers are writable, and the third may be left out.
    let result = unsafe {
        GetDiskFreeSpaceExW(
            name.as_ptr(),
            &raw mut free,
            &raw mut size,
            std::ptr::null_mut(),
        )
    };
    succeeded(result).ok().map(|()| Disk {
        size,
        free,
        free_inodes: None,
    })
}

/// Moves or removes something, and tries again for five seconds while another process has it open, as a virus scanner
/// does with each new file.
pub(crate) fn despite_locks(change: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    let is_locked = |error: &io::Error| {
        let code = error.raw_os_error().map(i32::cast_unsigned);
        matches!(
            code,
            Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION | ERROR_DIR_NOT_EMPTY)
        )
    };
    let pauses = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(10))
        .with_max_times(9);
    change
        .retry(pauses)
        .sleep(std::thread::sleep)
        .when(is_locked)
        .call()
}

/// The system's words for an error's number.
pub(crate) fn describe_error(code: i32) -> String {
    io::Error::from_raw_os_error(code).to_string()
}
