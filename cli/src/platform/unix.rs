//! Linux and macOS.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Xdg};
use tempfile::NamedTempFile;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Ctrl-C and TERM. Once this listens, neither ends the process by itself.
pub(crate) struct Interrupts {
    interrupt: Signal,
    terminate: Signal,
}

impl Interrupts {
    pub(crate) fn listen() -> std::io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        })
    }

    pub(crate) async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}

/// Where programs keep the user's data.
pub(crate) fn data_folder() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.data_dir())
}

/// Where programs keep the user's settings.
pub(crate) fn config_folder() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.config_dir())
}

/// A temporary file that everyone may read, once it has been given its name.
pub(crate) fn public_file(folder: &Path) -> std::io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o644))
        .tempfile_in(folder)
}

/// The main thread's stack is large enough.
pub(crate) fn with_room_on_stack<T>(work: fn() -> T) -> T {
    work()
}
