//! Lets runners take deploys one at a time.
//!
//! A deploy is queued like any other cell, but gets no row in `ready` until `weft_model::deploy_order` says so.

use std::collections::{BTreeMap, HashSet};

use chrono::TimeDelta;
use itertools::Itertools;
use weft_model::CellRow;
use weft_model::deploy_order::{Deploy, Unplanned, waits_for};
use weft_pipelines::{Cell, CellId};
use weft_protocol::{CellStatus, RepoId, RunEvent, RunId};

use super::{Locked, load, queue};
use crate::platform::error::Result;
use crate::platform::tasks::Next;
use crate::platform::{Platform, Tx};

/// A runner hears of a cancellation within five seconds, and then gives the job five more to stop.
const TIME_TO_STOP: TimeDelta = TimeDelta::seconds(12);
/// No event tells of a plan that has no deploy, or that a cancelled attempt has had its time.
const LOOK_AGAIN_AFTER: TimeDelta = TimeDelta::seconds(2);

/// A deploy whose needs have passed, and that has no row in `ready`.
struct Held {
    row: CellRow,
    /// The run that it waits for.
    after: Option<RunId>,
    stored_why: Option<String>,
}

impl Held {
    fn why(&self) -> Option<String> {
        let run = self.after?;
        Some(format!(
            "waiting for run {run}, since a deploy runs one at a time, in the order of the runs"
        ))
    }
}

/// Releases each of a repository's deploys whose turn it is, and has the others say what they wait for.
pub(crate) async fn start_deploys_in_turn(platform: &Platform, repo: RepoId) -> Result<Next> {
    let mut tx = platform.begin().await?;
    // Two servers can have one task at once, if the first has stalled for long.
    sqlx::query!(
        "select from pg_advisory_xact_lock(hashtextextended('deploys ' || $1::bigint, 0))",
        repo.0
    )
    .execute(&mut *tx)
    .await?;
    let held = held_by_run(&mut tx, repo).await?;
    let is_any_left = held.values().flatten().any(|cell| cell.after.is_some());
    for (run, mut cells) in held {
        cells.retain(|cell| cell.after.is_none() || cell.why() != cell.stored_why);
        if !cells.is_empty() {
            super::lock(&mut tx, run).await?.give_turns(&cells).await?;
        }
    }
    let again = tx.now + LOOK_AGAIN_AFTER;
    tx.commit().await?;
    Ok(if is_any_left {
        Next::At(again)
    } else {
        Next::Done
    })
}

async fn held_by_run(tx: &mut Tx, repo: RepoId) -> Result<BTreeMap<RunId, Vec<Held>>> {
    // Read first, so that a run which gets its plan meanwhile shows in one of the two answers.
    let unplanned = sqlx::query_as!(
        Unplanned,
        r#"select id as run, event as "event: RunEvent" from runs
           where repo_id = $1 and (finished_at is null or unreachable) and plan is null and not fork and not superseded
               and event not in ('pick', 'baseline', 'bisect')"#,
        repo.0
    );
    let unplanned = unplanned.fetch_all(&mut **tx).await?;
    let rows = sqlx::query!(
        r#"select c.id, c.run_id, r.event as "event: RunEvent", c.key, c.status as "status: CellStatus", c.why,
               exists (select from ready where cell_id = c.id) as "is_ready!",
               exists (select from attempts where id = c.attempt_id and status = 'cancelled' and finished_at > $2)
                   as "is_stopping!"
           from cells c join runs r on r.id = c.run_id
           where c.deploy and (c.finished_at is null or c.finished_at > $2) and r.repo_id = $1"#,
        repo.0,
        tx.now - TIME_TO_STOP
    );
    let mut rows = rows.fetch_all(&mut **tx).await?;
    rows.retain(|row| !row.status.is_finished() || row.is_stopping);
    let deploys = rows.iter().map(|row| Deploy {
        run: RunId(row.run_id),
        event: row.event,
        cell: row.key.as_str().into(),
        has_turn: row.status == CellStatus::Running || row.is_ready || row.is_stopping,
    });
    let deploys = deploys.collect_vec();
    let mut held: BTreeMap<RunId, Vec<Held>> = BTreeMap::new();
    for (row, deploy) in rows.into_iter().zip(&deploys) {
        if row.status == CellStatus::Queued && !row.is_ready {
            held.entry(deploy.run).or_default().push(Held {
                row: CellRow(row.id),
                after: waits_for(deploy, &deploys, &unplanned),
                stored_why: row.why,
            });
        }
    }
    Ok(held)
}

impl Locked<'_> {
    /// Acts on those of `held` that are still queued.
    async fn give_turns(&mut self, held: &[Held]) -> Result<()> {
        let loaded = load::whole(self.tx, &self.record).await?;
        sqlx::query!(
            "update cells set why = held.why from unnest($1::bigint[], $2::text[]) held (id, why)
             where cells.id = held.id and status = 'queued'",
            &held.iter().map(|cell| cell.row.0).collect_vec(),
            held.iter().map(Held::why).collect_vec() as _
        )
        .execute(&mut **self.tx)
        .await?;
        let free = held.iter().filter(|cell| cell.after.is_none());
        let free: HashSet<Option<CellRow>> = free.map(|cell| Some(cell.row)).collect();
        let cells = loaded.run.cells.iter();
        let cells =
            cells.filter(|cell| cell.status == CellStatus::Queued && free.contains(&cell.row));
        queue::add(
            self.tx,
            &loaded.run.head,
            &cells.collect_vec(),
            &loaded.group_ids,
        )
        .await
    }

    /// The deploys of this run that a runner has taken, under whichever plan. None is looked for unless `cells` has one.
    pub(super) async fn started_deploys(&mut self, cells: &[Cell]) -> Result<HashSet<CellId>> {
        if !cells.iter().any(|cell| cell.spec.deploy) {
            return Ok(HashSet::new());
        }
        let started = sqlx::query_scalar!(
            "select c.key from attempts a join cells c on c.id = a.cell_id where a.run_id = $1 and c.deploy",
            self.record.id.0
        );
        let started = started.fetch_all(&mut **self.tx).await?;
        Ok(started.into_iter().map(CellId::from).collect())
    }
}
