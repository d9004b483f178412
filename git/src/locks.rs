//! Gets past the locks that git takes on refs, including those of a git that was killed.

use std::path::Path;
use std::time::Duration;

use crate::command::{Git, Output};
use crate::{Repository, Result};

const ATTEMPTS: usize = 4;
/// Git holds the lock on a ref for milliseconds.
const STALE_AFTER: Duration = Duration::from_secs(3);
const PACKING_STALE_AFTER: Duration = Duration::from_secs(120);

impl Repository {
    /// Runs a command that writes refs, and again if another git got in its way.
    pub(crate) fn update_refs(&self, command: impl Fn() -> Git) -> Result<Output> {
        let run = || {
            command()
                .config("core.filesRefLockTimeout", "1100")
                .output()
        };
        for _ in 1..ATTEMPTS {
            let output = run()?;
            if output.code == Some(0)
                || !["cannot lock ref", ".lock'"]
                    .iter()
                    .any(|sign| output.stderr.contains(sign))
            {
                return Ok(output);
            }
            // Locks in somebody's own clone are theirs to remove.
            if self.work_tree().is_none() {
                self.remove_stale_locks(&output.stderr);
            }
        }
        run()
    }

    fn remove_stale_locks(&self, complaint: &str) {
        let paths = complaint
            .lines()
            .filter_map(|line| line.split_once("Unable to create '")?.1.rsplit_once("': "));
        for lock in paths.map(|(path, _)| Path::new(path)) {
            let age = lock
                .metadata()
                .and_then(|lock| lock.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            let is_ours = lock.starts_with(self.common_dir())
                && lock.extension().is_some_and(|end| end == "lock");
            let stale_after = if lock.ends_with("packed-refs.lock") {
                PACKING_STALE_AFTER
            } else {
                STALE_AFTER
            };
            if is_ours && age.is_some_and(|age| age > stale_after) {
                tracing::warn!(lock = %lock.display(), "removing a lock that an ended git left in the mirror");
                std::fs::remove_file(lock).ok();
            }
        }
    }
}
