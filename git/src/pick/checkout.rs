//! Makes a batch into a local branch with `git cherry-pick`, so that git's own commands carry on from a conflict.

use super::{Batch, PickError, PickStatus, Result};
use crate::command::Git;
use crate::{Repository, Sha};

/// What git leaves in its folder while one of these commands waits for the user.
const UNDER_WAY: [(&str, &str); 6] = [
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick"),
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
];

impl Repository {
    /// Switches to a new branch `name` and picks the batch there. Gives the commit that it stopped at, if one conflicts.
    pub fn check_out(&self, name: &str, batch: &Batch) -> Result<Option<Sha>> {
        self.require_room_for(name)?;
        let previous = match (self.current_branch()?, self.resolve("HEAD")?) {
            (Some(branch), Some(_)) => vec![branch],
            (_, commit) => vec![
                "--detach".to_owned(),
                commit.unwrap_or_else(|| batch.base.clone()).to_string(),
            ],
        };
        let switched = self
            .git("switch")
            .args(["--quiet", "--no-track", "--create", name])
            .arg(&batch.base)
            .output()?;
        if switched.code != Some(0) {
            return Err(PickError::CannotCheckOut(switched.message()));
        }
        let wanted = batch
            .picks
            .iter()
            .filter(|pick| pick.status != PickStatus::AlreadyPicked);
        let commits: Vec<&Sha> = wanted.flat_map(|pick| &pick.commits).collect();
        if commits.is_empty() {
            return Ok(None);
        }
        let options = ["-x", "--mainline=1", "--keep-redundant-commits"];
        let picked = self
            .as_user("cherry-pick")
            .args(options)
            .args(commits)
            .output()?;
        if picked.code == Some(0) {
            return Ok(None);
        }
        if !self.git("ls-files").arg("--unmerged").run()?.is_empty() {
            return Ok(self.resolve("CHERRY_PICK_HEAD")?);
        }
        // Not a conflict, but something like an untracked file in the way: put everything back.
        self.git("cherry-pick").arg("--abort").output()?;
        self.git("switch").arg("--quiet").args(previous).run()?;
        self.git("branch")
            .args(["--delete", "--force", name])
            .run()?;
        Err(PickError::CannotCheckOut(picked.message()))
    }

    fn require_room_for(&self, name: &str) -> Result<()> {
        let refuse = |why: String| Err(PickError::CannotCheckOut(why));
        if self.work_tree().is_none() {
            return refuse(
                "this repository is bare; run this in a clone with a working tree".to_owned(),
            );
        }
        let well_formed = self
            .git("check-ref-format")
            .arg(format!("refs/heads/{name}"))
            .optional_text()?;
        if well_formed.is_none() || name.starts_with('-') {
            return refuse(format!("{name:?} is not a valid name for a branch"));
        }
        if self.resolve(&format!("refs/heads/{name}"))?.is_some() {
            return refuse(format!(
                "{name} already exists; choose another name, or delete it"
            ));
        }
        if let Some((_, command)) = UNDER_WAY
            .iter()
            .find(|(file, _)| self.git_dir().join(file).exists())
        {
            return refuse(format!(
                "a {command} is under way; finish it, or run `git {command} --abort`"
            ));
        }
        if !self
            .git("status")
            .args(["--porcelain", "--untracked-files=no", "--ignore-submodules"])
            .run()?
            .is_empty()
        {
            return refuse(
                "the working tree has uncommitted changes; commit or stash them".to_owned(),
            );
        }
        if self
            .as_user("var")
            .arg("GIT_COMMITTER_IDENT")
            .output()?
            .code
            != Some(0)
        {
            return refuse(
                "git does not know who you are; set user.name and user.email with `git config`"
                    .to_owned(),
            );
        }
        Ok(())
    }

    fn as_user(&self, command: &'static str) -> Git {
        let set = ["GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"]
            .map(|key| Some((key, std::env::var_os(key)?)));
        set.into_iter()
            .flatten()
            .fold(self.git(command), |git, (key, value)| git.env(key, value))
    }
}
