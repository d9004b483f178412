//! Cherry-picks: which commits a request means, whether they apply, and what they lack.
//!
//! Git itself makes every pick, without a working tree, so a result equals what a maintainer would get.

mod apply;
mod branch;
mod by_hand;
mod carried;
mod checkout;
mod choose;
mod diagnose;
mod error;
mod hunks;
mod leftover;
mod log;
mod message;
mod prerequisites;
mod presence;
mod report;
mod spec;
mod take_back;
#[cfg(test)]
mod tests;

pub use carried::{Carried, Changes};
pub use choose::{Choice, MergedPull};
pub use error::PickError;
pub use report::{Batch, Beyond, CommitRef, FollowUp, FollowUpKind, Pick, PickStatus, Step};
pub use spec::PickSpec;

use crate::{Repository, Sha};
use apply::Applier;
use branch::Branch;
use log::Log;
use presence::Reverts;

/// The most picks in one batch.
pub const MAX_PICKS: usize = 500;

/// The pull request that a commit with this subject is.
pub fn pull_number(subject: &str) -> Option<u64> {
    message::Message::new(subject, "").pull_request()
}

type Result<T, E = PickError> = std::result::Result<T, E>;

/// A branch, under the name by which messages call it.
#[derive(Clone, Debug)]
pub struct Tip {
    pub name: String,
    pub commit: Sha,
}

/// A pick that is known to have reached the branch, whatever the messages there say.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub source: Sha,
    /// The commit on the branch that brought it.
    pub carrier: Sha,
}

#[derive(Clone, Debug)]
pub struct Route {
    pub from: Tip,
    pub onto: Tip,
    /// `OWNER/NAME`, if known.
    pub repository: Option<String>,
    pub recorded: Vec<Recorded>,
}

/// Two branches' histories since they parted. It writes objects, but no ref, index or file.
pub struct Picker<'a> {
    repository: &'a Repository,
    route: &'a Route,
    /// What `from` has and `onto` lacks.
    source: Log,
    branch: Branch<'a>,
    applier: Applier<'a>,
    reverts: Reverts,
}

impl<'a> Picker<'a> {
    pub fn new(repository: &'a Repository, route: &'a Route) -> Result<Self> {
        repository.require_whole_history()?;
        let (from, onto) = (&route.from.commit, &route.onto.commit);
        Ok(Self {
            repository,
            route,
            reverts: Reverts::default(),
            source: Log::between(repository, onto, from)?,
            branch: Branch::new(Log::between(repository, from, onto)?, route),
            applier: Applier::new(repository),
        })
    }
}

impl Route {
    fn repository(&self) -> Option<&str> {
        self.repository.as_deref()
    }
}

impl Repository {
    /// The tip that a person means by `name` in their clone: a branch, a remote's branch, or any revision.
    pub fn tip(&self, name: &str) -> Result<Tip> {
        for revision in [
            format!("refs/heads/{name}"),
            name.to_owned(),
            format!("refs/remotes/origin/{name}"),
        ] {
            if let Some(commit) = self.resolve(&revision)? {
                return Ok(Tip {
                    name: name.to_owned(),
                    commit,
                });
            }
        }
        self.require_whole_history()?;
        Err(PickError::NoBranch(name.to_owned()))
    }

    fn require_whole_history(&self) -> Result<()> {
        if self.common_dir().join("shallow").exists() {
            Err(PickError::Shallow)
        } else {
            Ok(())
        }
    }

    /// Whether `newer` is `older`, or comes from it.
    pub fn is_ancestor(&self, older: &Sha, newer: &Sha) -> crate::Result<bool> {
        Ok(self
            .git("merge-base")
            .arg("--is-ancestor")
            .args([older, newer])
            .optional_text()?
            .is_some())
    }

    /// The paths that differ between two trees or commits.
    fn differing_files(&self, one: &Sha, other: &Sha) -> crate::Result<Vec<String>> {
        let options = [
            "-r",
            "-z",
            "--name-only",
            "--no-renames",
            "--ignore-submodules=none",
        ];
        let names = self
            .git("diff-tree")
            .args(options)
            .args([one, other])
            .arg("--")
            .run()?;
        Ok(String::from_utf8_lossy(&names)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect())
    }
}
