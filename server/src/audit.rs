//! Who approved, waived, picked or changed what.

use weft_protocol::{AuditEntry, RepoId, RepoName};

use crate::platform::Platform;
use crate::platform::Tx;
use crate::platform::error::Result;

pub(crate) const PAGE: usize = 500;

/// Who asks for an action.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Requester<'a> {
    pub name: &'a str,
    /// Names a request that may be delivered twice, such as one command of a comment. It is carried out only once.
    pub request: Option<&'a str>,
}

impl<'a, Name: AsRef<str> + ?Sized> From<&'a Name> for Requester<'a> {
    fn from(name: &'a Name) -> Self {
        Self {
            name: name.as_ref(),
            request: None,
        }
    }
}

/// Puts an action on record, in the transaction that carries it out. `action` is `NOUN.VERB`, such as `run.approve`.
pub(crate) async fn record(
    tx: &mut Tx,
    requester: impl Into<Requester<'_>>,
    repo: Option<RepoId>,
    action: &str,
    detail: &str,
) -> Result<()> {
    let requester = requester.into();
    sqlx::query!(
        "insert into audit_log (at, actor, repo_id, action, detail, request) values ($1, $2, $3, $4, $5, $6)",
        tx.now,
        requester.name,
        repo as _,
        action,
        detail,
        requester.request
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Whether that request has been carried out already.
pub(crate) async fn is_done(platform: &Platform, requester: Requester<'_>) -> Result<bool> {
    let entry = sqlx::query_scalar!(
        "select id from audit_log where request = $1",
        requester.request
    );
    Ok(entry.fetch_optional(&platform.db).await?.is_some())
}

/// A page of entries, newest first.
pub(crate) async fn list(platform: &Platform, before: Option<i64>) -> Result<Vec<AuditEntry>> {
    let entries = sqlx::query_as!(
        AuditEntry,
        r#"select a.id, a.at, a.actor, r.name as "repo?: RepoName", a.action, a.detail
           from audit_log a left join repos r on r.id = a.repo_id
           where a.id < $1 order by a.id desc limit $2"#,
        before.unwrap_or(i64::MAX),
        PAGE as i64
    );
    Ok(entries.fetch_all(&platform.db).await?)
}
