//! Windows.

mod object_store;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) use object_store::ObjectStore;

/// A path as git printed it. Git for Windows writes UTF-8.
pub(crate) fn path_from(bytes: &[u8]) -> Cow<'_, Path> {
    PathBuf::from(String::from_utf8_lossy(bytes).into_owned()).into()
}

/// [`kill`] finds a command's helpers by their parents, so it needs no group.
pub(crate) fn own_process_group(_: &mut Command) {}

/// Windows has no way to ask a console program to end.
pub(crate) fn ask_to_end(process: u32) {
    kill(process);
}

pub(crate) fn kill(process: u32) {
    let options = ["/f", "/t", "/pid", &process.to_string()];
    Command::new("taskkill").args(options).output().ok();
}
