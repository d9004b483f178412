//! Steps the wall clock of server processes, through libfaketime. Their monotonic clock goes on as it was.

use std::path::PathBuf;

use tempfile::TempDir;

use crate::harness::*;

pub(super) struct WallClock {
    library: PathBuf,
    folder: TempDir,
}

impl WallClock {
    /// `None`, and a skip, without libfaketime.
    pub(super) fn new() -> Option<Self> {
        let library = PathBuf::from(format!(
            "/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1",
            std::env::consts::ARCH
        ));
        if !library.exists() {
            skip("libfaketime is not installed");
            return None;
        }
        let clock = Self {
            library,
            folder: scratch(),
        };
        clock.set_ahead(0);
        Some(clock)
    }

    /// Has the story's servers go by this clock.
    pub(super) fn govern(&self, story: Builder) -> Builder {
        story
            .env("LD_PRELOAD", &self.library)
            .env("FAKETIME_TIMESTAMP_FILE", self.file())
            .env("FAKETIME_NO_CACHE", "1")
            .env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
    }

    /// Sets it so many minutes ahead of the true time, or behind it.
    pub(super) fn set_ahead(&self, minutes: i32) {
        // A server must never read half of it.
        let draft = self.folder.path().join("draft");
        std::fs::write(&draft, format!("{minutes:+}m\n")).unwrap();
        std::fs::rename(draft, self.file()).unwrap();
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("offset")
    }
}
