//! The few fields of GitHub's objects that Weft reads. octocrab's own types refuse values that GitHub really sends.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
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
}

impl Pull {
    /// The branch that it will land on, and whose rules GitHub holds it to.
    pub(super) fn target(&self) -> &str {
        self.stack.as_ref().map_or(&self.base.branch, |stack| &stack.base.branch)
    }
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
    pub repo: Option<Id>,
}

/// The App, as GitHub describes it.
#[derive(Deserialize)]
pub(super) struct Registration {
    pub slug: String,
    pub html_url: String,
    pub permissions: Map<String, Value>,
    pub events: Vec<String>,
}
