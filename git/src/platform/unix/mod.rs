//! Linux and macOS.

mod object_store;

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
pub(crate) use object_store::ObjectStore;

/// A path as git printed it.
pub(crate) fn path_from(bytes: &[u8]) -> Cow<'_, Path> {
    Path::new(OsStr::from_bytes(bytes)).into()
}

/// Lets [`ask_to_end`] and [`kill`] reach the helpers that the command starts.
pub(crate) fn own_process_group(command: &mut Command) {
    command.process_group(0);
}

pub(crate) fn ask_to_end(process: u32) {
    killpg(Pid::from_raw(process.cast_signed()), Signal::SIGTERM).ok();
}

pub(crate) fn kill(process: u32) {
    killpg(Pid::from_raw(process.cast_signed()), Signal::SIGKILL).ok();
}
