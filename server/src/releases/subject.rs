//! What a board is about: a branch's tip, or a tag together with the branch that it was made on.

use weft_git::pick::Tip;
use weft_protocol::{Release, ReleaseTag, Sha};

use crate::mirrors::{Mirror, tag_ref};
use crate::picks;
use crate::planning;
use crate::platform::error::{Error, Result};

/// From a commit's id as git shortens it to a whole SHA-256.
const COMMIT_LENGTHS: std::ops::RangeInclusive<usize> = 7..=64;

#[derive(Clone, Debug)]
pub(super) struct Subject {
    pub name: String,
    pub commit: Sha,
    pub tag: Option<ReleaseTag>,
}

/// A name, as the remote has it now.
pub(super) enum Named {
    Branch(Subject),
    Tag(Tip),
}

/// Fetches `name`. A branch goes before a tag of the same name, unless `refs/tags/` says otherwise.
pub(super) async fn fetch(mirror: &Mirror<'_>, name: &str) -> Result<Named> {
    let name = name.trim();
    let only_tag = name.strip_prefix("refs/tags/");
    let only_branch = name.strip_prefix("refs/heads/");
    let name = only_tag.or(only_branch).unwrap_or(name);
    if only_tag.is_none()
        && let Some(commit) = mirror.fetch_branch(name).await?
    {
        return Ok(Named::Branch(Subject::of_branch(name, commit)));
    }
    if only_branch.is_none()
        && let Some(commit) = mirror.fetch_tag(name).await?
    {
        let name = name.to_owned();
        return Ok(Named::Tag(Tip { name, commit }));
    }
    if COMMIT_LENGTHS.contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Error::NotFound(format!(
            "{} has no branch or tag {name:?}; a commit's id will not do, so push a branch or a tag at that commit, and name that",
            mirror.repo.name
        )));
    }
    Err(picks::unknown_name(mirror, "branch or tag", name).await)
}

impl Subject {
    pub(super) fn of_branch(name: &str, commit: Sha) -> Self {
        Self {
            name: name.to_owned(),
            commit,
            tag: None,
        }
    }

    pub(super) async fn of_tag(mirror: &Mirror<'_>, tag: Tip) -> Result<Self> {
        let branch = planning::branch_of_tag(mirror, &tag).await?;
        Ok(Self {
            name: tag.name,
            commit: tag.commit,
            tag: Some(ReleaseTag {
                branch,
                recorded_at: None,
            }),
        })
    }

    pub(super) fn of_board(board: &Release) -> Self {
        Self {
            name: board.branch.clone(),
            commit: board.commit.clone(),
            tag: board.tag.clone(),
        }
    }

    /// The branch whose rules hold for it.
    pub(super) fn branch(&self) -> Option<&str> {
        match &self.tag {
            Some(tag) => tag.branch.as_deref(),
            None => Some(&self.name),
        }
    }

    /// What the runs that count for it have as their branch.
    pub(super) fn run_branches(&self) -> Vec<String> {
        let own = self.tag.as_ref().map(|_| tag_ref(&self.name));
        let branch = self.branch().map(str::to_owned);
        branch.into_iter().chain(own).collect()
    }

    /// The commit, under the name by which its picks are on record.
    pub(super) fn tip(&self) -> Tip {
        Tip {
            name: self.branch().unwrap_or(&self.name).to_owned(),
            commit: self.commit.clone(),
        }
    }
}
