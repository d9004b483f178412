//! GitHub as the forge that the other modules know.

use std::collections::HashMap;

use async_trait::async_trait;
use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::SecretString;
use serde_json::json;
use weft_protocol::{ApprovalRule, PullLink, PullNumber, RepoId, RepoName, Role, Sha};

use super::client::Client;
use super::error::optional;
use super::{
    GitHub, access, comments, credentials, events, model, pages, people, report, repositories,
};
use crate::forge::{Forge, FoundRepo, Issue, Proposal, Pull, QueueEntry};
use crate::platform::error::{Error, Result};
use crate::repos::{Origin, Repo};

fn encoded(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

#[async_trait]
impl Forge for GitHub {
    async fn find_repository(&self, name: &RepoName) -> Result<Option<FoundRepo>> {
        Ok(repositories::find(self, name).await?)
    }

    async fn has_pipeline(&self, repo: &Repo, revision: &str) -> Result<bool> {
        let client = Client::for_installation(self, repo.installation_id).await?;
        Ok(repositories::has_pipeline(&client, &repo.name, revision).await?)
    }

    async fn may_poll(&self, repo: &Repo) -> Result<bool> {
        Ok(!repo.is_on_forge() || Client::of(self, repo).await?.reserved_until().is_none())
    }

    async fn is_public(&self, repo: &Repo, git_url: &str) -> Result<bool> {
        Ok(repositories::is_public(self, repo, git_url).await?)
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
            .as_ref()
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
        let client = Client::of(self, repo).await?.polling();
        let open = client
            .list::<model::Pull>("/pulls?state=open&per_page=100")
            .await;
        // There is no list where pull requests are turned off.
        Ok(optional(open)?
            .into_iter()
            .flatten()
            .map(Pull::from)
            .collect())
    }

    async fn pull_that_merged(
        &self,
        repo: &Repo,
        branch: &str,
        commit: &Sha,
        named: Option<PullNumber>,
    ) -> Result<Option<PullNumber>> {
        let client = Client::of(self, repo).await?;
        let is_merged_there = |pull: &model::Pull| pull.is_merged() && pull.base.branch == branch;
        let holding = client
            .list::<model::Pull>(&format!("/commits/{commit}/pulls?per_page=100"))
            .await;
        if let Some(pull) = optional(holding)?
            .into_iter()
            .flatten()
            .find(is_merged_there)
        {
            return Ok(Some(pull.number));
        }
        // A subject can also name an issue, or the original of a cherry-pick.
        let Some(number) = named else { return Ok(None) };
        let pull = optional(client.get::<model::Pull>(&format!("/pulls/{number}")).await)?;
        Ok(pull
            .filter(|pull| is_merged_there(pull) && pull.may_be_merged_as(commit))
            .map(|_| number))
    }

    async fn is_outsiders(&self, repo: &Repo, pull: &Pull) -> Result<bool> {
        let author = pull.author_id.map(|id| model::User {
            id,
            login: pull.author.clone(),
        });
        // An App is no collaborator, and only an admin can install one.
        let Some(author) = author.filter(|author| !author.is_bot()) else {
            return Ok(false);
        };
        Ok(access::write_access(&Client::of(self, repo).await?, &author).await? == Some(false))
    }

    fn is_untrusted_branch(&self, branch: &str) -> bool {
        model::is_dependabots_branch(branch)
    }

    async fn person_id(&self, origin: &Origin, login: &str) -> Result<Option<i64>> {
        Ok(access::person_id(self, origin, login).await?)
    }

    async fn approving_rule(
        &self,
        repo: &Repo,
        number: PullNumber,
    ) -> Result<Option<(ApprovalRule, String)>> {
        Ok(access::approving_rule(self, repo, number).await?)
    }

    async fn labelled(&self, repo: &Repo, label: &str) -> Result<Vec<Issue>> {
        let path = format!("/issues?state=all&per_page=100&labels={}", encoded(label));
        let mut issues: Vec<model::Issue> = Client::of(self, repo)
            .await?
            .repeating()
            .list(&path)
            .await?;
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
        if repo.quiet {
            return Ok(());
        }
        Ok(comments::comment(&Client::of(self, repo).await?, repo.id, number, topic, body).await?)
    }

    fn web_url(&self, repo: &Repo) -> String {
        format!("{}/{}", self.hosts.web, repo.name)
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
