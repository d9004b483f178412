//! All that differs between the systems that a worker runs on. No other module asks which system this is.
//!
//! | Module | Is for | Gives |
//! | --- | --- | --- |
//! | `unix` | Linux and macOS | files, processes, variables and the keeper |
//! | `windows` | Windows | the same, with job objects and Windows' shells |
//! | `linux` | Linux | the sandbox, the fixed path and NVIDIA's error events |
//! | `not_linux` | macOS and Windows | the same names, each saying that it is absent |

mod confinement;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "not_linux.rs")]
mod extras;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
// It holds no system call, so Linux's tests can run it.
#[cfg(any(windows, test))]
mod windows_shells;

use std::sync::LazyLock;

pub use extras::hide_from_jobs;
pub(crate) use extras::*;
pub use system::host_name;
pub(crate) use system::*;

/// Set to anything, it has a Linux worker do as one on macOS does, so that Linux's tests cover that code.
const PORTABLE_VARIABLE: &str = "WEFT_PORTABLE";

/// Whether the worker uses what only Linux has: `/proc`, subreapers, namespaces and containers.
pub(crate) fn has_linux_features() -> bool {
    static IS_FORCED_OFF: LazyLock<bool> = LazyLock::new(|| {
        std::env::var_os(PORTABLE_VARIABLE).is_some_and(|value| !value.is_empty())
    });
    cfg!(target_os = "linux") && !*IS_FORCED_OFF
}

/// Whether two names that differ only by case are one file, as they are by default on Windows and macOS.
pub(crate) fn ignores_case() -> bool {
    !has_linux_features()
}

/// This program, to start helpers with.
pub(crate) fn own_program() -> std::path::PathBuf {
    match has_linux_features() {
        // Unlike the binary's path, this still names the same version after an upgrade.
        true => "/proc/self/exe".into(),
        false => std::env::current_exe().unwrap_or_default(),
    }
}

/// The few of the worker's variables that its helper processes need.
pub(crate) fn helper_variables() -> impl Iterator<Item = (&'static str, std::ffi::OsString)> {
    [PORTABLE_VARIABLE, "SystemRoot", "PATHEXT"]
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)))
}

/// What the file system knows of a file apart from its names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inode {
    pub device: u64,
    pub number: u64,
    /// How many names it has.
    pub links: u64,
    /// When it was last written, or changed in any other way: seconds since 1970, and nanoseconds.
    pub changed: (i64, i64),
}

/// The room on a disk.
pub(crate) struct Disk {
    pub size: u64,
    pub free: u64,
    /// How many more files it can hold, if that is limited.
    pub free_inodes: Option<u64>,
}
