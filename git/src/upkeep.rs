//! Decides what a mirror keeps.

use crate::{Repository, Result, Sha};

const PINS: &str = "refs/weft/pins";
const KEPT_SECONDS: u64 = 90 * 24 * 60 * 60;

impl Repository {
    /// The ref that keeps `commit` from being collected. Fetching into it pins without another process.
    pub fn pin_ref(commit: &Sha) -> String {
        format!("{PINS}/{commit}")
    }

    pub fn pin(&self, commit: &Sha) -> Result<()> {
        self.update_refs(|| {
            self.git("update-ref")
                .arg(Self::pin_ref(commit))
                .arg(commit)
        })?
        .success()
        .map(drop)
    }

    /// Drops old pins and pull requests' refs, then packs and prunes if git thinks it is time. No other method does,
    /// so call this on a mirror now and then.
    pub fn tidy(&self) -> Result<()> {
        self.drop_old_refs()?;
        let gc = self.git("gc").args(["--auto", "--quiet"]);
        gc.config("gc.auto", "2000")
            .config("gc.autoDetach", "false")
            .run()?;
        self.git("pack-refs").arg("--all").run().map(drop)
    }

    /// Each ref slows every fetch. Age is counted back from the newest branch, so a quiet project loses nothing.
    fn drop_old_refs(&self) -> Result<()> {
        let format = "--format=%(committerdate:unix) %(refname)";
        let list = self
            .git("for-each-ref")
            .args([format, "refs/heads", "refs/pull", PINS])
            .text()?;
        let dated = list.lines().filter_map(|line| line.split_once(' '));
        let dated = dated.filter_map(|(time, name)| Some((time.parse::<u64>().ok()?, name)));
        let (branches, others): (Vec<_>, Vec<_>) =
            dated.partition(|(_, name)| name.starts_with("refs/heads/"));
        let oldest_kept = branches
            .iter()
            .map(|(time, _)| time.saturating_sub(KEPT_SECONDS))
            .max()
            .unwrap_or(0);
        let old = others.iter().filter(|(time, _)| *time < oldest_kept);
        let orders: String = old.map(|(_, name)| format!("delete {name}\n")).collect();
        self.update_refs(|| self.git("update-ref").arg("--stdin").stdin(orders.as_str()))?
            .success()
            .map(drop)
    }
}
