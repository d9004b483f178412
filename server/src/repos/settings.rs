//! What an admin chooses for a repository.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use weft_protocol::{ApprovalRule, RepoId};

use crate::audit;
use crate::platform::Tx;
use crate::platform::error::Result;

/// A rule for approving commits of forks. It is stored as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredRule {
    pub rule: ApprovalRule,
    /// The forge's id of the person that it names, since a login can pass to somebody else.
    pub person: Option<i64>,
}

/// The settings to change. Those that are `None` stay as they are.
#[derive(Default)]
pub(crate) struct Settings {
    pub public: Option<bool>,
    pub quiet: Option<bool>,
    pub auto_approve: Option<Vec<StoredRule>>,
}

impl Settings {
    pub(crate) async fn store(&self, tx: &mut Tx, actor: &str, repo: RepoId) -> Result<()> {
        let choose = |is_on, on: &str, off: &str| if is_on { on } else { off }.to_owned();
        let rules = self.auto_approve.as_ref().map(|rules| match &rules[..] {
            [] => "no automatic approval".to_owned(),
            rules => format!(
                "automatic approval for {}",
                rules.iter().map(|it| &it.rule).join(", ")
            ),
        });
        let changes = [
            self.public.map(|is_on| choose(is_on, "public", "private")),
            self.quiet.map(|is_on| choose(is_on, "quiet", "not quiet")),
            rules,
        ];
        let changes = changes.into_iter().flatten().join("; ");
        if changes.is_empty() {
            return Ok(());
        }
        sqlx::query!(
            "update repos set public = coalesce($2, public), quiet = coalesce($3, quiet),
                 auto_approve = coalesce($4, auto_approve)
             where id = $1",
            repo.0,
            self.public,
            self.quiet,
            self.auto_approve.as_ref().map(Json) as _
        )
        .execute(&mut **tx)
        .await?;
        audit::record(tx, actor, Some(repo), "repo.set", &changes).await
    }
}

/// Records whether the forge hides a repository. One that it has just hidden stops being public here too.
pub(crate) async fn note_privacy(
    tx: &mut Tx,
    actor: &str,
    repo: RepoId,
    is_private: bool,
) -> Result<()> {
    let was_open = sqlx::query_scalar!(
        r#"update repos set private_on_forge = $2 from repos before where repos.id = $1 and before.id = $1
           returning coalesce(before.public and not before.private_on_forge, false) as "was_open!""#,
        repo.0,
        is_private
    );
    if was_open.fetch_one(&mut **tx).await? && is_private {
        let hidden = Settings {
            public: Some(false),
            ..Settings::default()
        };
        hidden.store(tx, actor, repo).await?;
    }
    Ok(())
}
