//! The child runs that compare a run's benchmarks with other commits: starts them, and reads what they gave.

use std::collections::BTreeMap;

use sqlx::types::Json;
use weft_model::benchmarks::rounds::Rounds;
use weft_pipelines::CellId;
use weft_protocol::{AttemptId, RunEvent, RunId, RunStatus, Sha};

use crate::analysis::baseline::{self, ACTOR};
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::runs::{self, Locked, comparison_id};

/// By its cell, each attempt whose job is compared with another commit's.
pub(super) type Attempts = BTreeMap<CellId, AttemptId>;

/// A child run that makes comparisons.
pub(super) struct Child {
    pub id: RunId,
    pub event: RunEvent,
    pub commit: Sha,
    pub status: RunStatus,
    pub attempts: Json<Attempts>,
}

/// How the comparison of one attempt with one commit stands.
pub(super) enum Comparison {
    NotStarted,
    Running(RunId),
    /// Its run has ended with no values, for this reason.
    Failed(RunId, String),
    Done(Compared),
}

pub(super) struct Compared {
    pub run: RunId,
    pub rounds: Rounds,
    /// Why the runner stopped.
    pub why: Option<String>,
    pub gpu: Option<String>,
    pub declared_gpu: bool,
}

/// Oldest first.
pub(super) async fn children(platform: &Platform, run: RunId) -> Result<Vec<Child>> {
    let children = sqlx::query_as!(
        Child,
        r#"select id, event as "event: RunEvent", commit as "commit: Sha", status as "status: RunStatus",
               inputs->'comparisons' as "attempts!: Json<Attempts>"
           from runs where parent_id = $1 and inputs ? 'comparisons' order by id"#,
        run.0
    );
    Ok(children.fetch_all(&platform.db).await?)
}

impl Child {
    pub(super) fn compares(&self, cell: &CellId, attempt: AttemptId) -> bool {
        self.attempts.get(cell) == Some(&attempt)
    }
}

/// How the comparison of a cell's attempt with `base` stands. If the attempt is a reused one, another run may have made it.
pub(super) async fn read(
    platform: &Platform,
    children: &[Child],
    (cell, attempt): (&CellId, AttemptId),
    base: &Sha,
) -> Result<Comparison> {
    let mut own = children.iter();
    let own = own.rfind(|child| child.commit == *base && child.compares(cell, attempt));
    if let Some(child) = own.filter(|child| !child.status.is_finished()) {
        return Ok(Comparison::Running(child.id));
    }
    // Rounds that a failed turn has cut short, and a fork's, will do only for the run that asked for them.
    let found = sqlx::query!(
        r#"select a.run_id, a.why, a.declared, coalesce(a.gpus->0->>'product', a.gpus->0->>'arch') as gpu,
               b.rounds as "rounds: Json<Rounds>"
           from benchmark_rounds b join attempts a on a.id = b.attempt_id
           where b.compared_with = $1 and b.base = $2 and b.rounds <> '[]'
               and (a.status in ('passed', 'failed', 'timed_out') and a.run_id = $3
                   or a.status = 'passed' and not (select fork from runs where id = a.run_id))
           order by a.id desc limit 1"#,
        attempt.0,
        base.as_str(),
        own.map(|child| child.id.0)
    );
    Ok(match (found.fetch_optional(&platform.db).await?, own) {
        (Some(found), _) => Comparison::Done(Compared {
            run: found.run_id.into(),
            rounds: found.rounds.0,
            why: found.why,
            declared_gpu: found.declared && found.gpu.is_some(),
            gpu: found.gpu,
        }),
        (None, Some(child)) => {
            Comparison::Failed(child.id, why_no_values(platform, child.id, cell).await?)
        }
        (None, None) => Comparison::NotStarted,
    })
}

async fn why_no_values(platform: &Platform, child: RunId, cell: &CellId) -> Result<String> {
    let id = comparison_id(cell);
    let found = sqlx::query!(
        r#"select coalesce(
                   (select why from cells where run_id = r.id and planned and key = $2),
                   (select it->>'why' from jsonb_array_elements(plan->'skipped') it where it->>'id' = $2 limit 1),
                   summary, 'it gave no values') as "why!",
               exists (select from cells c join benchmark_rounds b on b.attempt_id = c.attempt_id
                       where c.run_id = r.id and c.key = $2 and c.status = 'passed') as "has_passed!"
           from runs r where id = $1"#,
        child.0,
        id.as_str()
    );
    let found = found.fetch_one(&platform.db).await?;
    Ok(match found.has_passed {
        true => format!("no benchmark was measured on both sides; {}", found.why),
        false => found.why,
    })
}

/// Starts a run that compares these attempts with `base`.
///
/// A fork's comparison is a fork's run as a whole: both sides are confined alike, neither gets a secret, and nothing that
/// it makes counts for the branch.
pub(super) async fn start(
    parent: &mut Locked<'_>,
    event: RunEvent,
    base: Sha,
    attempts: Attempts,
) -> Result<()> {
    let cells = attempts.keys().map(comparison_id).collect();
    let mut child = baseline::child_of(parent, event, base, cells).await?;
    let is_fork = parent.record().head.fork;
    child.fork = is_fork;
    child.inputs.comparisons = attempts;
    let child = runs::create(parent.tx(), child).await?;
    if is_fork {
        // It runs only the base, and a commit that was approved to run.
        runs::lock(parent.tx(), child).await?.approve(ACTOR).await?;
    }
    Ok(())
}
