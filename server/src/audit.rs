//! Who approved, waived, picked or changed what.

use weft_protocol::{AuditEntry, RepoId, RepoName};

use crate::app::App;
use crate::database::Tx;
use crate::error::Result;

const PAGE: i64 = 500;

/// `action` is `NOUN.VERB`, such as `run.approve`.
pub(crate) async fn record(tx: &mut Tx, actor: &str, repo: Option<RepoId>, action: &str, detail: &str) -> Result<()> {
    sqlx::query!(
        "insert into audit_log (at, actor, repo_id, action, detail) values ($1, $2, $3, $4, $5)",
        tx.now,
        actor,
        repo as _,
        action,
        detail
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// A page of entries, newest first.
pub(crate) async fn list(app: &App, before: Option<i64>) -> Result<Vec<AuditEntry>> {
    let entries = sqlx::query_as!(
        AuditEntry,
        r#"select a.id, a.at, a.actor, r.name as "repo?: RepoName", a.action, a.detail
           from audit_log a left join repos r on r.id = a.repo_id
           where a.id < $1 order by a.id desc limit $2"#,
        before.unwrap_or(i64::MAX),
        PAGE
    );
    Ok(entries.fetch_all(&app.db).await?)
}
