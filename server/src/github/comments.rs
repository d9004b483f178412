//! Weft's comments. Each topic of a pull request has one, which is edited in place.

use http::Method;
use serde::Deserialize;
use serde_json::json;
use weft_protocol::{PullNumber, RepoId};

use super::client::Client;
use super::error::{GitHubError, optional};
use super::model::{Id, User};
use super::pace::Urgency;

/// Every comment of Weft's starts with this, and GitHub does not show it.
pub(super) const MARKER: &str = "<!-- weft:";

/// Only one task at a time may write to a topic.
pub(super) struct Topic<'a> {
    pub repo: RepoId,
    pub number: PullNumber,
    /// Letters, digits and dashes.
    pub name: &'a str,
}

#[derive(Deserialize)]
struct ListedComment {
    id: i64,
    body: Option<String>,
    user: Option<User>,
}

/// Makes the one comment on `topic` say `body`. Safe to repeat.
pub(crate) async fn comment(
    client: &Client<'_>,
    repo: RepoId,
    number: PullNumber,
    topic: &str,
    body: &str,
) -> Result<(), GitHubError> {
    Topic {
        repo,
        number,
        name: topic,
    }
    .say(client, Urgency::Answer, &super::digest(&json!(body)), body)
    .await
}

impl Topic<'_> {
    pub(super) async fn exists(&self, client: &Client<'_>) -> Result<bool, GitHubError> {
        Ok(self.stored(client).await?.is_some())
    }

    /// Makes the comment say `body`, unless it already shows this `version`.
    pub(super) async fn say(
        &self,
        client: &Client<'_>,
        urgency: Urgency,
        version: &str,
        body: &str,
    ) -> Result<(), GitHubError> {
        let marker = format!("{MARKER}{} -->", self.name);
        let body = format!("{marker}\n{body}");
        let mut id = match self.stored(client).await? {
            Some((_, Some(shown))) if shown == version => return Ok(()),
            Some((Some(id), _)) => Some(id),
            // Its creation was begun, and may have succeeded.
            Some((None, _)) => match self.find(client, &marker).await? {
                Some(found) if found.body.as_ref() == Some(&body) => {
                    return self.store(client, Some(found.id), Some(version)).await;
                }
                found => found.map(|found| found.id),
            },
            None => None,
        };
        let body = json!({"body": body});
        loop {
            client.book(urgency).await?;
            self.store(client, id, None).await?;
            let written = match id {
                Some(id) => optional(
                    client
                        .send(
                            Method::PATCH,
                            &format!("/issues/comments/{id}"),
                            Some(&body),
                        )
                        .await,
                )?,
                None => Some(
                    client
                        .send(
                            Method::POST,
                            &format!("/issues/{}/comments", self.number),
                            Some(&body),
                        )
                        .await?,
                ),
            };
            match written {
                Some(reply) => {
                    return self
                        .store(client, Some(reply.json::<Id>()?.id), Some(version))
                        .await;
                }
                // Somebody deleted it.
                None => id = None,
            }
        }
    }

    /// Finds Weft's own comment by its marker. Anyone can copy the marker, so the author must be
    /// Weft too.
    async fn find(
        &self,
        client: &Client<'_>,
        marker: &str,
    ) -> Result<Option<ListedComment>, GitHubError> {
        let mut marked: Vec<ListedComment> = client
            .list(&format!("/issues/{}/comments?per_page=100", self.number))
            .await?;
        marked.retain(|comment| {
            comment
                .body
                .as_ref()
                .is_some_and(|body| body.starts_with(marker))
        });
        if marked.is_empty() {
            return Ok(None);
        }
        let own = client.login().await?;
        Ok(marked
            .into_iter()
            .find(|comment| comment.user.as_ref().is_some_and(|user| user.login == own)))
    }

    async fn stored(
        &self,
        client: &Client<'_>,
    ) -> sqlx::Result<Option<(Option<i64>, Option<String>)>> {
        let row = sqlx::query!(
            "select comment_id, digest from github_comments where repo_id = $1 and number = $2 and topic = $3",
            self.repo.0,
            self.number.0,
            self.name
        );
        Ok(row
            .fetch_optional(&client.github.db)
            .await?
            .map(|row| (row.comment_id, row.digest)))
    }

    async fn store(
        &self,
        client: &Client<'_>,
        id: Option<i64>,
        version: Option<&str>,
    ) -> Result<(), GitHubError> {
        sqlx::query!(
            "insert into github_comments values ($1, $2, $3, $4, $5)
             on conflict (repo_id, number, topic) do update set comment_id = $4, digest = $5",
            self.repo.0,
            self.number.0,
            self.name,
            id,
            version
        )
        .execute(&client.github.db)
        .await?;
        Ok(())
    }
}
