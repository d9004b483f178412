//! The token of one attempt. It is a signature, so a repeated claim can be given the same one by any server.

use sqlx::types::Json;
use weft_model::run::Outage;
use weft_pipelines::CellId;
use weft_protocol::worker::AttemptKey;
use weft_protocol::{AttemptId, RepoId, RunId, Sha};

use crate::platform::error::{Error, Result};
use crate::platform::{Platform, Tx};

pub(crate) fn attempt_gone(id: AttemptId) -> Error {
    Error::Gone(format!("attempt {id} has ended; stop its job"))
}

/// What an attempt's token says. A restored database gives out ids a second time, so the token opens only the attempt
/// that has both this id and this nonce.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AttemptToken {
    pub attempt: AttemptId,
    /// `None` for an attempt that started before attempts had one.
    pub nonce: Option<i64>,
}

impl AttemptToken {
    /// Reads a token that came with a request about `attempt`. `None` if this server did not sign it.
    pub(crate) fn verify(platform: &Platform, attempt: AttemptId, text: &str) -> Option<Self> {
        let (nonce, signature) = match text.split_once('.') {
            Some((nonce, signature)) => (Some(nonce.parse().ok()?), signature),
            None => (None, text),
        };
        let token = Self { attempt, nonce };
        platform
            .keys
            .verify(&token.subject(), signature)
            .then_some(token)
    }

    /// Signs it, for a worker.
    pub(crate) fn key(self, platform: &Platform) -> AttemptKey {
        let signature = platform.keys.sign(&self.subject());
        let prefix = self
            .nonce
            .map(|nonce| format!("{nonce}."))
            .unwrap_or_default();
        AttemptKey {
            id: self.attempt,
            token: prefix + &signature,
        }
    }

    fn subject(self) -> String {
        let nonce = self
            .nonce
            .map(|nonce| format!(" {nonce}"))
            .unwrap_or_default();
        format!("attempt {}{nonce}", self.attempt)
    }

    /// The attempt that it opens. That may have ended, so a write must check `status = 'running'` as it writes.
    pub(crate) async fn attempt(self, platform: &Platform) -> Result<AttemptId> {
        let found = sqlx::query_scalar!(
            "select id from attempts where id = $1 and nonce is not distinct from $2",
            self.attempt.0,
            self.nonce
        );
        found
            .fetch_optional(&platform.db)
            .await?
            .map(AttemptId)
            .ok_or_else(|| attempt_gone(self.attempt))
    }

    /// The attempt that it opens, if that is running.
    pub(crate) async fn live_attempt(self, platform: &Platform) -> Result<LiveAttempt> {
        let live = sqlx::query_as!(
            LiveAttempt,
            r#"select a.id, (select key from cells where id = a.cell_id) as "cell!", r.id as run, r.repo_id as repo,
                   r.tested as "tested!: Sha", r.base as "base: Sha", r.commit as "head: Sha", r.fork,
                   r.outage as "outage: Json<Outage>", null::bigint as "change: AttemptId"
               from attempts a join runs r on r.id = a.run_id
               where a.id = $1 and a.nonce is not distinct from $2 and a.status = 'running'"#,
            self.attempt.0,
            self.nonce
        );
        live.fetch_optional(&platform.db)
            .await?
            .ok_or_else(|| attempt_gone(self.attempt))
    }
}

/// An attempt that was running when its request came, with what it may read.
pub(crate) struct LiveAttempt {
    pub id: AttemptId,
    pub cell: CellId,
    pub run: RunId,
    pub repo: RepoId,
    /// The commit that it checks out: `head`, or the merge of that into `base`.
    pub tested: Sha,
    pub base: Option<Sha>,
    pub head: Sha,
    pub fork: bool,
    /// What its run is waiting for.
    pub outage: Option<Json<Outage>>,
    /// If it is a comparison that asks for its change, the attempt that it runs again. The commits are then that one's.
    pub change: Option<AttemptId>,
}

impl LiveAttempt {
    /// A comparison of benchmarks as it asks for the source or the artifacts of its change.
    pub(crate) async fn for_change(self, platform: &Platform) -> Result<Self> {
        let change = sqlx::query!(
            r#"select earlier.id, r.tested as "tested!: Sha", r.base as "base: Sha", r.commit as "head: Sha"
               from attempts a join cells c on c.id = a.cell_id
                   join attempts earlier on earlier.id = (c.definition->'compared_with')::bigint
                   join runs r on r.id = earlier.run_id
               where a.id = $1"#,
            self.id.0
        );
        let change = change.fetch_optional(&platform.db).await?;
        let change = change.ok_or_else(|| {
            Error::Forbidden(format!(
                "attempt {} is not a comparison of benchmarks",
                self.id
            ))
        })?;
        Ok(Self {
            tested: change.tested,
            base: change.base,
            head: change.head,
            change: Some(change.id.into()),
            ..self
        })
    }
}

impl LiveAttempt {
    /// Fails if it has ended, and keeps it from ending until the transaction does.
    pub(crate) async fn keep_running(&self, tx: &mut Tx) -> Result<()> {
        let live = sqlx::query!(
            "select id from attempts where id = $1 and status = 'running' for share",
            self.id.0
        );
        let live = live.fetch_optional(&mut **tx).await?;
        live.map(drop).ok_or_else(|| attempt_gone(self.id))
    }
}
