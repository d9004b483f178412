//! Runs, from their creation to their verdict.
//!
//! Every change to a run's cells happens under the lock of its row, except a claim, which takes only the cell's row in
//! `ready`. Locks are taken in the order run, ready, cells, attempts.

mod actions;
pub(crate) mod cells;
mod create;
mod fingerprint;
mod finish;
pub(crate) mod gate;
mod plan;
mod prepare;
mod standing;
mod view;

use weft_protocol::{AttemptId, PullNumber, RepoId, RunEvent, RunId, RunStatus, Sha, Timestamp};

pub(crate) use actions::{approve, cancel_by, request, retry, revive, waive};
pub(crate) use create::{Inputs, NewRun, create, describe};
pub(crate) use finish::{cancel, settle, supersede};
pub(crate) use prepare::{pipeline_for, prepare};
pub(crate) use view::{around_cell, get, list, of_pull, repo_of, summary};

use crate::database::Tx;
use crate::error::{Error, Result};
use crate::tasks::Task;

/// A run whose row this transaction has locked.
#[derive(Clone, Debug)]
pub(crate) struct Locked {
    pub id: RunId,
    pub repo: RepoId,
    pub event: RunEvent,
    pub pr: Option<PullNumber>,
    pub branch: String,
    pub commit: Sha,
    pub fork: bool,
    pub approved: bool,
    pub status: RunStatus,
    pub superseded: bool,
    pub planned: bool,
    pub queued_at: Timestamp,
}

impl Locked {
    /// Has GitHub told, if this run speaks for a commit there.
    pub(crate) fn report(&self, tx: &mut Tx) {
        if self.event.gates() {
            tx.enqueue(Task::Report { repo: self.repo, commit: self.commit.clone() });
        }
    }
}

pub(crate) async fn lock(tx: &mut Tx, run: RunId) -> Result<Locked> {
    lock_either(tx, Some(run), None).await?.ok_or_else(|| not_found(run))
}

pub(crate) async fn lock_by_attempt(tx: &mut Tx, attempt: AttemptId) -> Result<Option<Locked>> {
    lock_either(tx, None, Some(attempt)).await
}

async fn lock_either(tx: &mut Tx, run: Option<RunId>, attempt: Option<AttemptId>) -> Result<Option<Locked>> {
    let locked = sqlx::query_as!(
        Locked,
        r#"select id, repo_id as repo, event as "event: RunEvent", pr as "pr: PullNumber", branch,
               commit as "commit: Sha", fork, approved_by is not null as "approved!", status as "status: RunStatus",
               superseded, plan is not null as "planned!", queued_at
           from runs where id = coalesce($1, (select run_id from attempts where id = $2)) for no key update"#,
        run.map(|run| run.0),
        attempt.map(|attempt| attempt.0)
    );
    Ok(locked.fetch_optional(&mut **tx).await?)
}

/// Locks the runs of these attempts, and passes over those that somebody else has locked.
pub(crate) async fn lock_unless_busy(tx: &mut Tx, attempts: &[i64]) -> Result<Vec<Locked>> {
    let locked = sqlx::query_as!(
        Locked,
        r#"select id, repo_id as repo, event as "event: RunEvent", pr as "pr: PullNumber", branch,
               commit as "commit: Sha", fork, approved_by is not null as "approved!", status as "status: RunStatus",
               superseded, plan is not null as "planned!", queued_at
           from runs where id = any(array(select run_id from attempts where id = any($1)))
           for no key update skip locked"#,
        attempts
    );
    Ok(locked.fetch_all(&mut **tx).await?)
}

pub(crate) fn not_found(run: RunId) -> Error {
    Error::NotFound(format!("there is no run {run}; see `weft runs`"))
}
