//! Keeps the replies to reads that are repeated. GitHub answers a conditional request whose reply is the same with 304,
//! which costs no quota.

use bytes::Bytes;
use http::header::{ETAG, LINK};
use http::{HeaderMap, HeaderValue};

use super::error::{GitHubError, Result};
use crate::platform::Platform;

/// The place of one address's latest reply.
pub(super) struct StoredReply<'a> {
    pub platform: &'a Platform,
    pub credential: &'a str,
    pub uri: &'a str,
}

impl StoredReply<'_> {
    pub(super) async fn etag(&self) -> Result<Option<String>> {
        let etag = sqlx::query_scalar!(
            "select etag from github_replies where credential = $1 and uri = $2",
            self.credential,
            self.uri
        );
        Ok(etag.fetch_optional(&self.platform.db).await?)
    }

    /// Gives the body that GitHub has said is unchanged, and puts its link to the next page among `headers`.
    pub(super) async fn restore(&self, etag: &str, headers: &mut HeaderMap) -> Result<Bytes> {
        let stored = sqlx::query!(
            "update github_replies set used_at = $4 where credential = $1 and uri = $2 and etag = $3 returning link, body",
            self.credential,
            self.uri,
            etag,
            self.platform.clock.now()
        );
        let replaced =
            || GitHubError::Unclear("its answer changed while it was being read".to_owned());
        let stored = stored
            .fetch_optional(&self.platform.db)
            .await?
            .ok_or_else(replaced)?;
        if let Some(link) = stored
            .link
            .and_then(|link| HeaderValue::try_from(link).ok())
        {
            headers.entry(LINK).or_insert(link);
        }
        Ok(stored.body.into())
    }

    pub(super) async fn keep(&self, headers: &HeaderMap, body: &[u8]) -> Result<()> {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let Some(etag) = text(ETAG) else {
            return Ok(());
        };
        sqlx::query!(
            "insert into github_replies values ($1, $2, $3, $4, $5, $6)
             on conflict (credential, uri) do update set etag = $3, link = $4, body = $5, used_at = $6",
            self.credential,
            self.uri,
            etag,
            text(LINK),
            body,
            self.platform.clock.now()
        )
        .execute(&self.platform.db)
        .await?;
        Ok(())
    }
}
