//! The few fields of GitHub's objects that Weft reads. octocrab's own types refuse values that GitHub really sends.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use weft_pipelines::Description;
use weft_protocol::{PullNumber, RepoName, Sha, Timestamp};

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Id {
    pub id: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct User {
    pub id: i64,
    pub login: String,
}

impl User {
    pub(super) fn is_bot(&self) -> bool {
        self.login.ends_with("[bot]")
    }
}

/// GitHub's own name for a deleted account.
pub(super) fn login(user: Option<&User>) -> String {
    user.map_or("ghost", |user| &user.login).to_owned()
}

#[derive(Debug, Deserialize)]
pub(super) struct Repository {
    pub id: i64,
    pub full_name: RepoName,
    pub clone_url: String,
    pub default_branch: String,
    pub private: bool,
    #[serde(default)]
    pub archived: bool,
    pub pushed_at: Option<Value>,
    /// Pull requests count too.
    pub open_issues_count: Option<i64>,
}

const DEPENDABOT: &str = "dependabot[bot]";

pub(super) fn is_dependabots_branch(branch: &str) -> bool {
    // Its separator can be changed.
    branch
        .strip_prefix("dependabot")
        .is_some_and(|rest| rest.starts_with(['/', '-', '_']))
}

#[derive(Debug, Deserialize)]
pub(super) struct Pull {
    pub number: PullNumber,
    pub state: String,
    pub title: String,
    #[serde(default)]
    pub draft: bool,
    #[serde(default)]
    pub labels: Vec<Label>,
    pub user: Option<User>,
    pub head: Side,
    pub base: Side,
    stack: Option<Stack>,
    pub updated_at: Timestamp,
    #[serde(default)]
    html_url: String,
    body: Option<String>,
    #[serde(default)]
    merged: bool,
    merged_at: Option<Timestamp>,
    /// Before the merge, this is a trial.
    merge_commit_sha: Option<Sha>,
    commits: Option<usize>,
}

impl Pull {
    /// Whether its head lies in the repository itself.
    pub(super) fn is_within_repository(&self) -> bool {
        let repos = self.head.repo.as_ref().zip(self.base.repo.as_ref());
        repos.is_some_and(|(head, base)| head.id == base.id)
    }

    /// Its code comes from the makers of a dependency, and GitHub withholds secrets from it too.
    fn is_dependabots(&self) -> bool {
        is_dependabots_branch(&self.head.branch)
            || self
                .user
                .as_ref()
                .is_some_and(|user| user.login == DEPENDABOT)
    }

    /// A list says so only by the time.
    pub(super) fn is_merged(&self) -> bool {
        self.merged || self.merged_at.is_some()
    }

    /// Whether it may be this commit that merged it.
    pub(super) fn may_be_merged_as(&self, commit: &Sha) -> bool {
        self.merge_commit_sha
            .as_ref()
            .is_none_or(|merge| merge == commit)
    }
}

impl From<Pull> for crate::forge::Pull {
    fn from(pull: Pull) -> Self {
        let fork = !pull.is_within_repository() || pull.is_dependabots();
        let mut labels: Vec<_> = pull
            .labels
            .into_iter()
            .map(|label| label.name.replace('\0', ""))
            .collect();
        labels.sort();
        Self {
            number: pull.number,
            open: pull.state == "open",
            description: Description {
                title: pull.title.replace('\0', ""),
                labels,
                draft: pull.draft,
            },
            author: login(pull.user.as_ref()),
            author_id: pull.user.as_ref().map(|user| user.id),
            fork,
            head: pull.head.sha,
            head_branch: Some(pull.head.branch.replace('\0', "")),
            target: pull
                .stack
                .map_or_else(|| pull.base.branch.clone(), |stack| stack.base.branch),
            base: pull.base.branch,
            updated_at: pull.updated_at,
            url: pull.html_url,
            body: pull.body.unwrap_or_default(),
            merged: pull.merged,
            merge_commit: if pull.merged {
                pull.merge_commit_sha
            } else {
                None
            },
            commits: pull.commits,
        }
    }
}

/// An issue or a pull request, as the list of issues has it.
#[derive(Debug, Deserialize)]
pub(super) struct Issue {
    pub number: PullNumber,
    title: String,
    #[serde(default)]
    html_url: String,
    state: String,
    #[serde(default)]
    labels: Vec<Label>,
    pull_request: Option<Value>,
    user: Option<User>,
}

impl Issue {
    pub(super) fn is_merged_pull_of(&self, author: &User) -> bool {
        self.user.as_ref().is_some_and(|user| user.id == author.id)
            && self
                .pull_request
                .as_ref()
                .is_some_and(|pull| pull["merged_at"].is_string())
    }
}

impl From<Issue> for crate::forge::Issue {
    fn from(issue: Issue) -> Self {
        let is_open = issue.state == "open";
        let is_not_abandoned = |pull: &Value| pull.get("merged_at") != Some(&Value::Null);
        Self {
            number: issue.number,
            title: issue.title,
            url: issue.html_url,
            labels: issue.labels.into_iter().map(|label| label.name).collect(),
            is_open,
            is_pull: issue.pull_request.is_some(),
            may_be_merged: !is_open && issue.pull_request.as_ref().is_some_and(is_not_abandoned),
        }
    }
}

/// A page of check runs.
#[derive(Deserialize)]
pub(super) struct CheckRuns {
    pub check_runs: Box<RawValue>,
}

#[derive(Debug, Deserialize)]
struct Stack {
    base: StackBase,
}

#[derive(Debug, Deserialize)]
struct StackBase {
    #[serde(rename = "ref")]
    branch: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct Label {
    pub name: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: Sha,
    /// Null once a fork is deleted.
    pub repo: Option<SideRepo>,
}

#[derive(Debug, Deserialize)]
pub(super) struct SideRepo {
    pub id: i64,
    pub owner: Option<Id>,
}

/// The App, as GitHub describes it.
#[derive(Deserialize)]
pub(super) struct Registration {
    pub slug: String,
    pub html_url: String,
    pub permissions: Map<String, Value>,
    pub events: Vec<String>,
}
