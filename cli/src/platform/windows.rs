//! Windows.

use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Windows};
use tempfile::NamedTempFile;
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

/// Ctrl-C and Ctrl-Break, which is also how a service's wrapper asks. Once this listens, neither ends the process by itself.
pub(crate) struct Interrupts(CtrlC, CtrlBreak);

impl Interrupts {
    pub(crate) fn listen() -> std::io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_break()?))
    }

    pub(crate) async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}

/// `%LOCALAPPDATA%`. The folder for data proper would be copied to every machine that the user signs in to.
pub(crate) fn data_folder() -> Option<PathBuf> {
    Some(Windows::new().ok()?.cache_dir())
}

/// `%APPDATA%`.
pub(crate) fn config_folder() -> Option<PathBuf> {
    Some(Windows::new().ok()?.config_dir())
}

/// A temporary file with the rights of its folder.
pub(crate) fn public_file(folder: &Path) -> std::io::Result<NamedTempFile> {
    NamedTempFile::new_in(folder)
}

/// Gives `work` as large a stack as Linux's main thread has. Windows' has 1 MiB.
pub(crate) fn with_room_on_stack<T: Send + 'static>(work: fn() -> T) -> T {
    match std::thread::Builder::new().stack_size(8 << 20).spawn(work) {
        Ok(thread) => thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => work(),
    }
}
