//! What Weft asks of the host of its pull requests. `github` is the only such host; this is as narrow as its needs.

pub(crate) mod markdown;

use std::collections::HashMap;

use async_trait::async_trait;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use weft_pipelines::Description;
use weft_protocol::{ApprovalRule, PullLink, PullNumber, RepoId, RepoName, Role, Sha, Timestamp};

use crate::platform::error::Result;
use crate::repos::{Origin, Repo};

/// The host of pull requests. A method that takes a repository is only for one that [`Repo::is_on_forge`].
#[async_trait]
pub(crate) trait Forge: Send + Sync {
    /// The repository now called `name`, or renamed from that.
    async fn find_repository(&self, name: &RepoName) -> Result<Option<FoundRepo>>;

    /// Whether a branch or a commit holds a pipeline. It needs no mirror.
    async fn has_pipeline(&self, repo: &Repo, revision: &str) -> Result<bool>;

    /// Whether there is quota to spare for looking at what no event has told of.
    async fn may_poll(&self, repo: &Repo) -> Result<bool>;

    /// Whether anybody may read the repository at `git_url`, as far as the forge of `repo` can say.
    async fn is_public(&self, repo: &Repo, git_url: &str) -> Result<bool>;

    /// Follows a repository's renames, and has anything sent again that the forge may not show.
    async fn catch_up(&self, repo: &Repo) -> Result<()>;

    /// The password for git, unless the repository is fetched from somewhere else.
    async fn git_token(&self, repo: &Repo) -> Result<Option<SecretString>>;

    /// Hears that git was refused with that password.
    fn git_was_refused(&self, repo: &Repo);

    async fn pull(&self, repo: &Repo, number: PullNumber) -> Result<Option<Pull>>;

    async fn open_pulls(&self, repo: &Repo) -> Result<Vec<Pull>>;

    /// The pull request whose merge brought `commit` to `branch`. `named` is the one that its subject names.
    async fn pull_that_merged(
        &self,
        repo: &Repo,
        branch: &str,
        commit: &Sha,
        named: Option<PullNumber>,
    ) -> Result<Option<PullNumber>>;

    /// Whether the author of a pull request is known to be unable to push to the repository.
    async fn is_outsiders(&self, repo: &Repo, pull: &Pull) -> Result<bool>;

    /// Whether a branch holds updates of dependencies that a bot made, and that nobody has read.
    fn is_untrusted_branch(&self, branch: &str) -> bool;

    /// The id of the person with this login.
    async fn person_id(&self, origin: &Origin, login: &str) -> Result<Option<i64>>;

    /// The first of the repository's rules that approves this pull request, with its author's login.
    async fn approving_rule(
        &self,
        repo: &Repo,
        number: PullNumber,
    ) -> Result<Option<(ApprovalRule, String)>>;

    /// The issues and pull requests that have a label, open and closed alike, by number.
    async fn labelled(&self, repo: &Repo, label: &str) -> Result<Vec<Issue>>;

    /// Opens a pull request, or updates the one that is open from that branch. Safe to repeat.
    async fn propose(&self, repo: &Repo, proposal: Proposal<'_>) -> Result<PullLink>;

    /// Makes a pull request's one comment on `topic` say `body`. Safe to repeat.
    async fn comment(&self, repo: &Repo, number: PullNumber, topic: &str, body: &str)
    -> Result<()>;

    /// The address of a repository's own page there.
    fn web_url(&self, repo: &Repo) -> String;

    /// What a branch stands for, if it is one that a merge queue made.
    fn queue_entry(&self, branch: &str) -> Option<QueueEntry>;

    /// Whether people can sign in with their accounts there.
    async fn can_sign_in(&self) -> bool;

    /// What such a person may do in each repository, or `None` if they must sign in again.
    async fn roles(&self, user: i64) -> Result<Option<HashMap<RepoId, Role>>>;
}

/// A repository that is about to be added.
pub(crate) struct FoundRepo {
    pub origin: Origin,
    /// The latest of them.
    pub open_pulls: Vec<Pull>,
    /// False only if its default branch is known to hold none.
    pub has_pipeline: bool,
    /// `None` for a plain git remote.
    pub is_private: Option<bool>,
}

/// A pull request. An event's copy is stored as JSON, so a released field must stay readable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pull {
    pub number: PullNumber,
    pub open: bool,
    /// Its labels are sorted.
    pub description: Description,
    pub author: String,
    #[serde(default)]
    pub author_id: Option<i64>,
    pub head: Sha,
    /// The branch that it comes from.
    #[serde(default)]
    pub head_branch: Option<String>,
    /// It is trusted as a fork is: its head lies in another repository or in one that is gone, or is Dependabot's.
    pub fork: bool,
    /// The branch that it is merged into.
    pub base: String,
    /// The branch that it will land on, and whose rules it is held to. In a stack, this is not `base`.
    pub target: String,
    /// By the forge's clock, in whole seconds.
    pub updated_at: Timestamp,
    pub url: String,
    #[serde(skip)]
    pub body: String,
    pub merged: bool,
    /// What merged it, where the forge says.
    pub merge_commit: Option<Sha>,
    /// How many commits it has, where the forge says.
    pub commits: Option<usize>,
}

impl Pull {
    /// Whether both would lead to the same run.
    pub(crate) fn is_planned_like(&self, other: &Self) -> bool {
        (self.open, &self.head, &self.target, &self.description)
            == (other.open, &other.head, &other.target, &other.description)
    }

    pub(crate) fn link(&self) -> PullLink {
        PullLink {
            number: self.number,
            url: self.url.clone(),
        }
    }
}

/// An issue or a pull request, as a list by label has it.
#[derive(Debug)]
pub(crate) struct Issue {
    pub number: PullNumber,
    pub title: String,
    pub url: String,
    pub labels: Vec<String>,
    pub is_open: bool,
    pub is_pull: bool,
    /// It is a closed pull request that is not known to have been abandoned.
    pub may_be_merged: bool,
}

/// A pull request that Weft wants to be open.
pub(crate) struct Proposal<'a> {
    pub head: &'a str,
    pub base: &'a str,
    pub title: String,
    pub body: String,
}

/// The pull request that a group of a merge queue ends with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct QueueEntry {
    /// The branch that it is queued for.
    pub target: String,
    pub pull: Option<PullNumber>,
}

/// Fetches the head of a pull request.
pub(crate) fn pull_refspec(number: PullNumber) -> String {
    format!("refs/pull/{number}/head:refs/pull/{number}/head")
}
