//! Which caches an attempt may read and write. Nothing that a worker says has a part in it.

use sha2::{Digest, Sha256};
use weft_model::reuse::Trust;
use weft_protocol::caches::UPLOAD_TIME;
use weft_protocol::{AttemptId, PullNumber, RepoId, RunEvent, RunId};

use crate::auth::attempt_gone;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};

pub(crate) struct Access {
    pub(super) repo: RepoId,
    pub(super) run: RunId,
    /// The only scope that it can write to.
    pub(super) own: String,
    /// The pull request whose scope that is.
    pub(super) pr: Option<PullNumber>,
    /// The scopes of its branch and of the default branch.
    fallbacks: [String; 2],
    pub(super) may_store: bool,
    /// Its job has a secret, or needs one that has, whose artifacts and outputs may hold it. A fork's never has.
    pub(super) is_private: bool,
    /// How many its cell has.
    pub(super) caches: usize,
    image: Option<String>,
}

pub(super) const BRANCH_SCOPE: &str = "branch ";

impl Access {
    /// For an attempt that is running.
    pub(crate) async fn to_read(platform: &Platform, attempt: AttemptId) -> Result<Self> {
        Self::of(platform, attempt, false).await
    }

    /// Also for one that has lately passed, so that its verdict need not wait for the upload.
    pub(crate) async fn to_write(platform: &Platform, attempt: AttemptId) -> Result<Self> {
        Self::of(platform, attempt, true).await
    }

    async fn of(platform: &Platform, attempt: AttemptId, may_have_passed: bool) -> Result<Self> {
        let row = sqlx::query!(
            r#"select r.id, r.repo_id, r.branch, r.fork, r.event as "event: RunEvent", r.pr as "pr: PullNumber",
                   (select event from runs where id = r.parent_id) as "parent_event: RunEvent",
                   (select default_branch from repos where id = r.repo_id) as "default_branch!",
                   c.definition -> 'image' ->> 'name' as image,
                   coalesce(jsonb_array_length(c.definition -> 'cache'), 0) as "caches!",
                   exists (
                       with recursive upstream (id) as (
                           select c.id union select need_id from upstream u join cell_needs e on e.cell_id = u.id)
                       select from upstream u join cells n on n.id = u.id where n.definition -> 'secrets' <> '[]')
                       as "has_secrets!"
               from attempts a join cells c on c.id = a.cell_id join runs r on r.id = a.run_id
               where a.id = $1 and (a.status = 'running' or $2 and a.status = 'passed' and a.finished_at > $3)"#,
            attempt.0,
            may_have_passed,
            platform.clock.now() - UPLOAD_TIME
        );
        let row = row.fetch_optional(&platform.db).await?;
        let row = row.ok_or_else(|| attempt_gone(attempt))?;
        if row.caches == 0 {
            return Err(Error::Forbidden(format!(
                "the cell of attempt {attempt} has no `cache`"
            )));
        }
        let fallbacks =
            [&row.branch, &row.default_branch].map(|branch| format!("{BRANCH_SCOPE}{branch}"));
        let number = row.pr.unwrap_or(PullNumber(0)).0;
        let (own, pr) = match Trust::of(row.event, row.parent_event, row.fork, row.pr) {
            Trust::Merged => (fallbacks[0].clone(), None),
            Trust::Unmerged => (format!("pull request {number}"), row.pr),
            Trust::Fork(_) => (format!("pull request {number} from a fork"), row.pr),
        };
        // Nothing would start from a tag's cache, and that of an earlier commit would replace a fresher one.
        let is_one_off = row.branch.starts_with("refs/")
            || matches!(row.event, RunEvent::Baseline | RunEvent::Bisect);
        Ok(Self {
            repo: RepoId(row.repo_id),
            run: RunId(row.id),
            own,
            pr,
            fallbacks,
            may_store: !is_one_off,
            is_private: row.has_secrets && !row.fork,
            caches: row.caches.unsigned_abs() as usize,
            image: row.image,
        })
    }

    /// The scopes that it may start from, nearest first.
    pub(super) fn readable(&self) -> Vec<String> {
        let scopes = [&self.own].into_iter().chain(&self.fallbacks);
        scopes.cloned().collect()
    }

    /// What the cache that a worker calls `name` is stored as. No name gives a fork the key of a private cache.
    ///
    /// The image counts here because a cluster's worker runs inside it, and takes it for its machine.
    pub(super) fn key(&self, name: &str) -> String {
        let parts = serde_json::json!([self.is_private, self.image, name]);
        hex::encode(Sha256::digest(parts.to_string()))
    }
}
