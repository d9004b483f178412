//! Replaces a mirror that is damaged, as a power cut can leave one.

use std::path::Path;
use std::time::Duration;

use weft_git::Repository;

use super::tidy::{discard, submodule_copies};
use super::{Mirror, blocking};
use crate::platform::error::Result;

/// A check reads every object, so a failure that has another cause must not start one each time.
const CHECK_EVERY: Duration = Duration::from_secs(60);

impl Mirror<'_> {
    /// Empties the mirror, or a copy of one of its submodules, if it is damaged. Returns whether one was.
    pub(crate) async fn repair(&self) -> Result<bool> {
        let platform = self.platform();
        let _turn = platform
            .turns
            .take(format!("repair {}", self.repo.id))
            .await;
        let found_sound = self.notes(|notes| notes.found_sound);
        if found_sound.is_some_and(|time| platform.clock.instant() < time + CHECK_EVERY) {
            return Ok(false);
        }
        let git = self.git.clone();
        let repaired = blocking(move || -> Result<bool> {
            let mut repaired = replace_if_damaged(git.git_dir())?;
            for copy in submodule_copies(&git)? {
                repaired |= replace_if_damaged(&copy)?;
            }
            Ok(repaired)
        });
        let repaired = repaired.await??;
        self.notes(|notes| notes.found_sound = (!repaired).then(|| platform.clock.instant()));
        Ok(repaired)
    }
}

fn replace_if_damaged(path: &Path) -> Result<bool> {
    if Repository::open_or_init_bare(path)?.is_sound()? {
        return Ok(false);
    }
    tracing::warn!("{} is damaged, so it will be fetched again", path.display());
    discard(path)?;
    Repository::open_or_init_bare(path)?;
    Ok(true)
}
