//! What the stories are played on. Each test gets its own server, database, GitHub and folders.

mod cli;
mod database;
mod git;
mod process;
mod proxy;
mod puppet;
mod runs;
mod server;
mod steps;
mod wait;
mod weft;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

pub(crate) use cli::{Cli, cli};
pub(crate) use git::GitRepo;
pub(crate) use nix::sys::signal::Signal;
pub(crate) use process::Process;
pub(crate) use proxy::Proxy;
pub(crate) use puppet::Puppet;
pub(crate) use runs::{cell, statuses};
pub(crate) use server::Server;
pub(crate) use steps::*;
use tempfile::TempDir;
pub(crate) use wait::{until, within};
pub(crate) use weft::{ADMIN_TOKEN, Access, Builder, REPO, Weft};

/// Paths and their text.
pub(crate) type Files<'a> = &'a [(&'a str, &'a str)];

/// A folder that goes when it is dropped. Other users can enter it, since jobs and Postgres may run as one.
pub(crate) fn scratch() -> TempDir {
    tempfile::Builder::new()
        .prefix("weft-test-")
        .permissions(Permissions::from_mode(0o755))
        .tempdir()
        .unwrap()
}

/// Finds a real part. Without it, a test fails in CI, and elsewhere says that it was skipped.
pub(crate) fn require(program: &str) -> Option<PathBuf> {
    let found = which::which(program).ok();
    if found.is_none() {
        skip(&format!("{program} is not installed"));
    }
    found
}

/// Call this before leaving a test early.
pub(crate) fn skip(why: &str) {
    use std::io::Write;

    assert!(
        std::env::var_os("CI").is_none(),
        "CI must not skip a test: {why}"
    );
    // `eprintln!` would be captured, and never seen.
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let _ = writeln!(std::io::stderr(), "skipped {test}: {why}");
}
