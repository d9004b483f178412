//! What the analysis says about each pick.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Sha;

/// A commit, and the pull request that it came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CommitRef {
    pub pr: Option<u64>,
    pub commit: Sha,
    pub subject: String,
}

impl CommitRef {
    /// What to type to pick it.
    pub fn spec(&self) -> String {
        self.pr
            .map_or_else(|| format!("{:.12}", self.commit), |pr| pr.to_string())
    }

    /// The subject without the number that GitHub appends to it.
    pub fn title(&self) -> &str {
        let bare = self
            .pr
            .and_then(|pr| self.subject.strip_suffix(&format!("(#{pr})")));
        bare.unwrap_or(&self.subject).trim()
    }
}

/// `#123`, or the short commit id: what a user types to pick it.
impl fmt::Display for CommitRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pr {
            Some(pr) => f.pad(&format!("#{pr}")),
            None => f.pad(self.commit.short()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PickStatus {
    Applied,
    /// Somebody settled its conflict by hand.
    Resolved,
    AlreadyPicked,
    Conflict,
}

impl PickStatus {
    /// Whether the batch brings this pick to the branch.
    pub fn is_added(self) -> bool {
        matches!(self, Self::Applied | Self::Resolved)
    }
}

impl fmt::Display for PickStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Applied => "applied",
            Self::Resolved => "resolved",
            Self::AlreadyPicked => "already picked",
            Self::Conflict => "conflict",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Pick {
    #[serde(flatten)]
    pub source: CommitRef,
    /// Oldest first, ending in `commit`. Only a pull request merged by rebasing has several.
    pub commits: Vec<Sha>,
    pub status: PickStatus,
    /// The reason for the status, in a sentence; empty for a pick that simply applies.
    pub why: String,
    pub conflicts: Vec<String>,
    /// The fewest earlier commits that remove the conflict, likeliest first.
    pub prerequisites: Vec<CommitRef>,
    pub follow_ups: Vec<FollowUp>,
    /// The commit by which the branch reverted this pick earlier, so that the batch brings it back.
    #[serde(default)]
    pub reverted_by: Option<CommitRef>,
    /// It was chosen by its commit, so its number may stand for more or for something else.
    #[serde(default)]
    pub chosen_by_commit: bool,
}

impl Pick {
    /// What to type to choose the same pick again.
    pub fn spec(&self) -> String {
        match self.chosen_by_commit {
            true => format!("{:.12}", self.source.commit),
            false => self.source.spec(),
        }
    }
}

/// A later commit that names a pick, and that neither the branch nor the batch has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FollowUp {
    #[serde(flatten)]
    pub source: CommitRef,
    pub kind: FollowUpKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FollowUpKind {
    Fix,
    Revert,
}

impl fmt::Display for FollowUpKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Fix => "fix",
            Self::Revert => "revert",
        })
    }
}

/// What a branch made by hand holds besides the listed picks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Beyond {
    /// Its commits that carry none of the picks.
    pub commits: Vec<CommitRef>,
    /// Files that differ from what the picks give, other than those that conflicted.
    pub files: Vec<String>,
}

impl Beyond {
    pub fn is_empty(&self) -> bool {
        self.commits.is_empty() && self.files.is_empty()
    }
}

/// The release branch with the batch applied as far as one pick: what a bisection tests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub adds: CommitRef,
    pub commit: Sha,
}

/// A batch of picks, applied to a branch and diagnosed.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The tip of the untouched branch.
    pub base: Sha,
    /// The branch with every pick, and its tree; `None` if a pick conflicts.
    pub commit: Option<Sha>,
    pub tree: Option<Sha>,
    pub picks: Vec<Pick>,
    /// Only for a branch made by hand.
    pub beyond: Option<Beyond>,
    /// The last one has the tree of `commit`.
    pub steps: Vec<Step>,
}
