//! A run's own row: what it is about, and the state that the model calls its head.

use sqlx::types::Json;
use weft_model::reuse::Trust;
use weft_model::run::{Head, InputsVersion, Outage, PlanState};
use weft_protocol::{EndCause, PullNumber, RepoId, RunEvent, RunId, RunStatus, Sha, Timestamp};

use crate::platform::error::Result;
use crate::platform::{Connection, Platform};
use crate::runs::not_found;

/// A run as it was read. Holding one proves no lock.
#[derive(Clone, Debug)]
pub(crate) struct RunRecord {
    pub id: RunId,
    pub repo: RepoId,
    pub event: RunEvent,
    pub pr: Option<PullNumber>,
    /// The run that this one helps to explain.
    pub parent: Option<RunId>,
    pub branch: String,
    pub commit: Sha,
    pub trust: Trust,
    pub head: Head,
    /// It has ended, and its findings are still to come.
    pub is_explaining: bool,
}

struct Row {
    id: RunId,
    repo: RepoId,
    event: RunEvent,
    pr: Option<PullNumber>,
    parent: Option<RunId>,
    parent_event: Option<RunEvent>,
    branch: String,
    commit: Sha,
    fork: bool,
    approved: bool,
    status: RunStatus,
    cause: Option<EndCause>,
    superseded: bool,
    has_plan: bool,
    inputs_version: i64,
    planned_version: i64,
    cut_for_draft: bool,
    fail_fast: bool,
    failed_fast: bool,
    outage: Option<Json<Outage>>,
    explaining: bool,
    queued_at: Timestamp,
}

impl From<Row> for RunRecord {
    fn from(row: Row) -> Self {
        let plan = PlanState {
            version: InputsVersion(row.planned_version),
            cut_for_draft: row.cut_for_draft,
            fail_fast: row.fail_fast,
        };
        Self {
            id: row.id,
            repo: row.repo,
            event: row.event,
            pr: row.pr,
            parent: row.parent,
            branch: row.branch,
            commit: row.commit,
            trust: Trust::of(row.event, row.parent_event, row.fork, row.pr),
            is_explaining: row.explaining,
            head: Head {
                id: row.id,
                event: row.event,
                status: row.status,
                cause: row.cause,
                fork: row.fork,
                approved: row.approved,
                superseded: row.superseded,
                inputs_version: InputsVersion(row.inputs_version),
                plan: row.has_plan.then_some(plan),
                failed_fast: row.failed_fast,
                outage: row.outage.map(|outage| outage.0),
                queued_at: row.queued_at,
            },
        }
    }
}

/// A query for [`Row`]s that ends with `$rest`.
macro_rules! select_rows {
    ($rest:tt, $argument:expr) => {
        sqlx::query_as!(
            Row,
            r#"select id, repo_id as repo, event as "event: RunEvent", pr as "pr: PullNumber", parent_id as "parent: RunId",
                   (select event from runs parent where id = runs.parent_id) as "parent_event: RunEvent", branch,
                   commit as "commit: Sha", fork, approved_by is not null as "approved!", status as "status: RunStatus",
                   cause as "cause: EndCause", superseded, plan is not null as "has_plan!", inputs_version,
                   planned_version, cut_for_draft, fail_fast, failed_fast, outage as "outage: Json<Outage>", explaining,
                   queued_at
               from runs "# + $rest,
            $argument
        )
    };
}

/// Reads a run without locking it.
pub(crate) async fn record(platform: &Platform, run: RunId) -> Result<RunRecord> {
    records(&mut platform.db.acquire().await?, &[run.0])
        .await?
        .pop()
        .ok_or_else(|| not_found(run))
}

/// Reads runs without locking them, newest first.
pub(in crate::runs) async fn records(db: &mut Connection, runs: &[i64]) -> Result<Vec<RunRecord>> {
    let rows = select_rows!("where id = any($1) order by id desc", runs)
        .fetch_all(db)
        .await?;
    Ok(rows.into_iter().map(RunRecord::from).collect())
}

pub(super) async fn lock(db: &mut Connection, run: RunId) -> Result<RunRecord> {
    let row = select_rows!("where id = $1 for no key update", run.0)
        .fetch_optional(db)
        .await?;
    row.map(RunRecord::from).ok_or_else(|| not_found(run))
}

/// Locks the runs of these attempts, and passes over those that somebody else has locked.
pub(super) async fn lock_unless_busy(
    db: &mut Connection,
    attempts: &[i64],
) -> Result<Vec<RunRecord>> {
    let rows = select_rows!(
        "where id = any(array(select run_id from attempts where id = any($1))) for no key update skip locked",
        attempts
    );
    Ok(rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(RunRecord::from)
        .collect())
}
