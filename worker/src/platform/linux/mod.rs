//! What only Linux has.

pub(crate) mod fixed_path;
pub(crate) mod sandbox;
mod xids;

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use nix::sys::prctl;
use nix::time::ClockId;
pub(crate) use xids::{Xids, minor_number};

/// Keeps jobs, which run as this same user, from reading the token in this process's environment. Only Linux can.
pub fn hide_from_jobs() -> io::Result<()> {
    Ok(prctl::set_dumpable(false)?)
}

/// Makes this process the parent of every orphan below it.
pub(super) fn adopt_orphans() -> io::Result<()> {
    prctl::set_child_subreaper(true)?;
    Ok(prctl::set_name(c"weft-keeper")?)
}

/// The time by the clock that dates files. It lags behind the usual one, so that no file written later is older.
pub(crate) fn file_clock() -> SystemTime {
    ClockId::CLOCK_REALTIME_COARSE.now().map_or_else(
        |_| SystemTime::now(),
        |time| SystemTime::UNIX_EPOCH + Duration::from(time),
    )
}

/// The real path of a file that was opened at `path`, even if a link has since been swapped.
pub(crate) fn opened_path(file: &File, path: &Path) -> io::Result<PathBuf> {
    match super::has_linux_features() {
        true => fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())),
        false => super::real_path(path),
    }
}
