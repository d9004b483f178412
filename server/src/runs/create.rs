//! Records a run before anything is fetched, so that its gate is pending from the start.

use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use weft_pipelines::{CellId, Event, Selector};
use weft_protocol::{PullNumber, RepoId, RunEvent, RunId, Sha};

use crate::database::Tx;
use crate::error::Result;
use crate::tasks::Task;
use crate::text;

pub(super) const MAX_TITLE: usize = 1024;

/// What a plan depends on besides the commits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Inputs {
    pub labels: Vec<String>,
    pub draft: bool,
    /// Cells to add to the plan.
    pub requested: Vec<Selector>,
    /// Just these cells and their needs.
    pub cells: Option<Selector>,
    /// Just these cells, in all their shards, and their needs.
    pub only: Option<Vec<CellId>>,
    pub schedule: Option<String>,
    /// The trigger to plan by, where it is not the run's own.
    pub plan_as: Option<Event>,
    /// Reuse no earlier result.
    pub fresh: bool,
}

pub(crate) struct NewRun {
    pub repo: RepoId,
    pub event: RunEvent,
    pub branch: String,
    pub commit: Sha,
    pub actor: String,
    /// If empty, the commit's subject.
    pub title: String,
    pub pr: Option<PullNumber>,
    pub parent: Option<RunId>,
    /// For a pull request or a merge group, the branch's tip is used instead.
    pub base: Option<Sha>,
    pub fork: bool,
    pub inputs: Inputs,
}

impl NewRun {
    pub(crate) fn new(repo: RepoId, event: RunEvent, branch: impl Into<String>, commit: Sha, actor: &str) -> Self {
        Self {
            repo,
            event,
            branch: branch.into(),
            commit,
            actor: actor.to_owned(),
            title: String::new(),
            pr: None,
            parent: None,
            base: None,
            fork: false,
            inputs: Inputs::default(),
        }
    }
}

pub(crate) async fn create(tx: &mut Tx, run: NewRun) -> Result<RunId> {
    // An approval binds a commit, so it also holds when the pull request is retargeted or reopened.
    let id = sqlx::query_scalar!(
        "insert into runs (repo_id, event, pr, parent_id, branch, commit, base, title, actor, fork, inputs, created_at,
             queued_at, approved_by, status)
         select $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $12, approver,
             case when $10 and approver is null then 'awaiting_approval' else 'running' end
         from (select max(approved_by) as approver from runs where repo_id = $1 and commit = $6 and pr = $3) approval
         returning id",
        run.repo.0,
        run.event.as_str(),
        run.pr.map(|pr| pr.0),
        run.parent.map(|parent| parent.0),
        run.branch,
        run.commit.as_str(),
        run.base.as_ref().map(Sha::as_str),
        text::clip(&run.title, MAX_TITLE),
        run.actor,
        run.fork,
        Json(&run.inputs) as _,
        tx.now
    );
    let id = RunId(id.fetch_one(&mut **tx).await?);
    tx.enqueue(Task::Prepare { repo: run.repo, run: id });
    if run.event.gates() {
        tx.enqueue(Task::Report { repo: run.repo, commit: run.commit });
    }
    Ok(id)
}

/// Plans a pull request's run again, on the same merge, if its title, labels or draft state have changed.
pub(crate) async fn describe(tx: &mut Tx, run: RunId, title: &str, labels: &[String], draft: bool) -> Result<()> {
    let changed = sqlx::query_scalar!(
        "update runs set title = $2, inputs = inputs || $3
         where id = $1 and (title <> $2 or inputs || $3 <> inputs) returning repo_id",
        run.0,
        text::clip(title, MAX_TITLE),
        serde_json::json!({"labels": labels, "draft": draft})
    );
    if let Some(repo) = changed.fetch_optional(&mut **tx).await? {
        tx.enqueue(Task::Prepare { repo: repo.into(), run });
    }
    Ok(())
}
