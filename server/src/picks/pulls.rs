//! What picks and releases ask of GitHub.

use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use weft_protocol::{PullLink, PullNumber, Sha};

use crate::app::App;
use crate::error::Error;
use crate::github::{Client, GitHubError, optional};
use crate::repos::Repo;

type Result<T> = std::result::Result<T, GitHubError>;

pub(crate) struct Pulls<'a> {
    client: Client<'a>,
    repo: &'a Repo,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Pull {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    pub html_url: String,
    #[serde(default)]
    pub merged: bool,
    /// Before the merge, this is a trial.
    merge_commit_sha: Option<Sha>,
    pub commits: Option<usize>,
    pub head: Side,
    pub base: Side,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: Sha,
}

/// An issue or a pull request, as the list of issues has it.
#[derive(Debug, Deserialize)]
pub(crate) struct Issue {
    pub number: u64,
    pub title: String,
    #[serde(default)]
    pub html_url: String,
    state: String,
    pull_request: Option<Value>,
}

impl Pull {
    pub(super) fn merge_commit(&self) -> Option<&Sha> {
        self.merge_commit_sha.as_ref().filter(|_| self.merged)
    }

    pub(super) fn link(&self) -> PullLink {
        PullLink { number: PullNumber(self.number.cast_signed()), url: self.html_url.clone() }
    }
}

impl Issue {
    pub(crate) fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub(crate) fn is_pull(&self) -> bool {
        self.pull_request.is_some()
    }

    /// A closed pull request that is not known to have been abandoned.
    pub(crate) fn may_be_merged(&self) -> bool {
        !self.is_open() && self.pull_request.as_ref().is_some_and(|pull| pull.get("merged_at") != Some(&Value::Null))
    }
}

impl From<GitHubError> for Error {
    fn from(error: GitHubError) -> Self {
        Self::Upstream(format!("{error:#}"))
    }
}

fn encoded(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

impl<'a> Pulls<'a> {
    /// `None` for a plain git remote.
    pub(crate) async fn of(app: &'a App, repo: &'a Repo) -> Result<Option<Self>> {
        Ok(match repo.github_id {
            Some(_) => Some(Self { client: Client::of(app, repo).await?, repo }),
            None => None,
        })
    }

    pub(crate) async fn get(&self, number: u64) -> Result<Option<Pull>> {
        optional(self.client.get(&format!("/pulls/{number}")).await)
    }

    /// Open and closed alike, by number.
    pub(crate) async fn labelled(&self, label: &str) -> Result<Vec<Issue>> {
        let path = format!("/issues?state=all&per_page=100&labels={}", encoded(label));
        let mut issues: Vec<Issue> = self.client.list(&path).await?;
        issues.sort_by_key(|issue| issue.number);
        Ok(issues)
    }

    /// Opens a pull request from `head`, or updates the one that is open. Safe to repeat.
    pub(super) async fn open_or_update(&self, head: &str, base: &str, title: &str, body: &str) -> Result<Pull> {
        let owner = self.repo.name.as_str().split('/').next().unwrap_or_default();
        let path = format!("/pulls?state=open&per_page=100&head={owner}:{}&base={}", encoded(head), encoded(base));
        let open: Vec<Pull> = self.client.list(&path).await?;
        let Some(pull) = open.iter().find(|pull| pull.head.branch == head) else {
            let new = json!({"title": title, "body": body, "head": head, "base": base});
            return self.client.write(Method::POST, "/pulls", &new).await;
        };
        self.client
            .write(Method::PATCH, &format!("/pulls/{}", pull.number), &json!({"title": title, "body": body}))
            .await
    }
}
