//! Tells a damaged repository from a healthy one.

use std::sync::LazyLock;

use regex::Regex;

use crate::{Repository, Result};

/// A line of `git fsck` that tells of no damage. `error in commit ID: badTimezone: ...` is about what somebody once
/// committed: the object is intact, and a new clone would hold it too.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(notice: |warning|error in \w+ [0-9a-f]+: [a-z]\w+: )")
        .expect("the pattern is valid")
});

impl Repository {
    /// Whether the repository's settings, refs and objects are all intact. It reads every object, so ask only after
    /// a command has failed.
    pub fn is_sound(&self) -> Result<bool> {
        if !self.git_dir().is_dir() {
            return Ok(false);
        }
        // This fails if git cannot open the repository, and also if `config` was emptied, which fsck lets pass.
        let format = self
            .git("config")
            .args(["--local", "--get", "core.repositoryFormatVersion"])
            .output()?;
        match format.code {
            Some(0) => {}
            Some(_) => return Ok(false),
            None => return Err(format.error()),
        }
        let check = self
            .git("fsck")
            .with_bounded_memory()
            .args(["--full", "--no-dangling", "--no-progress"])
            .output()?;
        if check.code == Some(0) {
            return Ok(true);
        }
        let complains_of_damage = check.stderr.lines().any(|line| !HARMLESS.is_match(line));
        if check.stderr.contains("Out of memory") || (check.code.is_none() && !complains_of_damage)
        {
            return Err(check.error());
        }
        // Missing objects are listed on standard output.
        Ok(!complains_of_damage && check.stdout.is_empty())
    }
}
