//! GitHub as the forge that the other modules know.

use std::collections::HashMap;

use async_trait::async_trait;
use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::SecretString;
use serde_json::json;
use weft_protocol::{PullLink, PullNumber, RepoId, RepoName, Role};

use super::client::Client;
use super::error::optional;
use super::{GitHub, comments, credentials, events, model, pages, people, report, repositories};
use crate::forge::{Forge, Issue, Proposal, Pull, QueueEntry};
use crate::platform::error::{Error, Result};
use crate::repos::{Origin, Repo};

fn encoded(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

#[async_trait]
impl Forge for GitHub {
    async fn find_repository(&self, name: &RepoName) -> Result<Option<(Origin, Vec<Pull>)>> {
        Ok(repositories::find(self, name).await?)
    }

    async fn catch_up(&self, repo: &Repo) -> Result<()> {
        repositories::refresh(self, repo).await?;
        report::resend(self, repo.id).await
    }

    async fn git_token(&self, repo: &Repo) -> Result<Option<SecretString>> {
        Ok(credentials::git_token(self, repo).await?)
    }

    fn git_was_refused(&self, repo: &Repo) {
        credentials::git_was_refused(self, repo);
    }

    async fn pull(&self, repo: &Repo, number: PullNumber) -> Result<Option<Pull>> {
        let client = Client::of(self, repo).await?;
        let Some(pull) = optional(client.get::<model::Pull>(&format!("/pulls/{number}")).await)?
        else {
            return Ok(None);
        };
        if pull
            .base
            .repo
            .is_some_and(|base| Some(base.id) != repo.github_id)
        {
            return Err(Error::Upstream(format!(
                "{} now names another repository",
                repo.name
            )));
        }
        Ok(Some(pull.into()))
    }

    async fn open_pulls(&self, repo: &Repo) -> Result<Vec<Pull>> {
        let open: Vec<model::Pull> = Client::of(self, repo)
            .await?
            .list("/pulls?state=open&per_page=100")
            .await?;
        Ok(open.into_iter().map(Pull::from).collect())
    }

    async fn labelled(&self, repo: &Repo, label: &str) -> Result<Vec<Issue>> {
        let path = format!("/issues?state=all&per_page=100&labels={}", encoded(label));
        let mut issues: Vec<model::Issue> = Client::of(self, repo).await?.list(&path).await?;
        issues.sort_by_key(|issue| issue.number);
        Ok(issues.into_iter().map(Issue::from).collect())
    }

    async fn propose(&self, repo: &Repo, proposal: Proposal<'_>) -> Result<PullLink> {
        let Proposal {
            head,
            base,
            title,
            body,
        } = proposal;
        let client = Client::of(self, repo).await?;
        let owner = repo.name.as_str().split('/').next().unwrap_or_default();
        let path = format!(
            "/pulls?state=open&per_page=100&head={owner}:{}&base={}",
            encoded(head),
            encoded(base)
        );
        let open: Vec<model::Pull> = client.list(&path).await?;
        let (method, path, fields) = match open.iter().find(|pull| pull.head.branch == head) {
            Some(pull) => (
                Method::PATCH,
                format!("/pulls/{}", pull.number),
                json!({"title": title, "body": body}),
            ),
            None => (
                Method::POST,
                "/pulls".to_owned(),
                json!({"title": title, "body": body, "head": head, "base": base}),
            ),
        };
        Ok(Pull::from(client.write::<model::Pull>(method, &path, &fields).await?).link())
    }

    async fn comment(
        &self,
        repo: &Repo,
        number: PullNumber,
        topic: &str,
        body: &str,
    ) -> Result<()> {
        Ok(comments::comment(&Client::of(self, repo).await?, repo.id, number, topic, body).await?)
    }

    fn queue_entry(&self, branch: &str) -> Option<QueueEntry> {
        events::queue_entry(branch)
    }

    async fn can_sign_in(&self) -> bool {
        pages::can_sign_in(self).await
    }

    async fn roles(&self, user: i64) -> Result<Option<HashMap<RepoId, Role>>> {
        people::roles(self, user).await
    }
}
