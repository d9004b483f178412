//! Holds back the cells with `reuse: inputs` until their inputs have been compared with those of earlier passes.
//!
//! Such a cell is queued like any other, but gets no row in `ready`, so no runner can take it. The comparison then either
//! passes it or gives it that row. This happens each time that it is queued, since its needs may have run again.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use serde::Serialize;
use sqlx::types::Json;
use weft_model::CellRow;
use weft_model::equivalence::{NotReused, OwnInputs};
use weft_model::reuse::Fingerprint;
use weft_model::run::{CellState, Changes, Command, EarlierPass, Run};
use weft_pipelines::{Cell, CellId};
use weft_protocol::{AttemptId, CellStatus, RunId, Timestamp};

use super::{Locked, Prepared, load, queue, reuse};
use crate::platform::error::Result;
use crate::platform::{Connection, text};
use crate::runs::Event;

const MAX_WHY: usize = 2000;

/// A cell that waits for its inputs to be compared.
pub(crate) struct HeldCell {
    pub row: CellRow,
    pub cell: Cell,
    pub own: OwnInputs,
    /// False once it has run or been reused, so that a retry does run it.
    pub may_reuse: bool,
    /// The attempts that passed its needs, in the order in which their artifacts are unpacked.
    pub need_attempts: Vec<AttemptId>,
}

/// What was found out about a held cell.
pub(crate) struct Comparison {
    pub held: HeldCell,
    /// `None` if its inputs are not all known.
    pub fingerprint: Option<Fingerprint>,
    /// Why it runs, if no pass is found for it.
    pub otherwise: NotReused,
}

pub(crate) async fn held_cells(db: &mut Connection, run: RunId) -> Result<Vec<HeldCell>> {
    let rows = sqlx::query!(
        r#"select c.id, c.definition as "cell: Json<Cell>", i.own as "own!: Json<OwnInputs>",
               i.may_reuse and c.attempt_id is null as "may_reuse!",
               array(select n.attempt_id from cell_needs e join cells n on n.id = e.need_id
                     where e.cell_id = c.id order by n.position) as "need_attempts!: Vec<Option<i64>>"
           from cells c join cell_inputs i on i.cell_id = c.id
           where c.run_id = $1 and c.finished_at is null and c.status = 'queued' and i.own is not null
               and not exists (select from ready where cell_id = c.id)"#,
        run.0
    );
    let cells = rows.fetch_all(db).await?.into_iter().map(|row| HeldCell {
        row: row.id.into(),
        cell: row.cell.0,
        own: row.own.0,
        may_reuse: row.may_reuse,
        need_attempts: row
            .need_attempts
            .into_iter()
            .flatten()
            .map(AttemptId)
            .collect(),
    });
    Ok(cells.collect())
}

/// The columns that a comparison sets.
#[derive(Serialize)]
struct Decided<'a> {
    cell: CellRow,
    fingerprint: Option<String>,
    need_attempts: &'a [AttemptId],
    not_reused: Option<String>,
    attempt: Option<AttemptId>,
    reused_from: Option<RunId>,
}

impl Locked<'_> {
    /// Stores what is known of the inputs of the cells that a plan has added.
    pub(super) async fn insert_own_inputs(
        &mut self,
        run: &Run,
        changes: &Changes,
        prepared: &Prepared,
    ) -> Result<()> {
        let added = changes
            .moved
            .iter()
            .filter(|(_, change)| change.from.is_none());
        let rows = added.filter_map(|(place, _)| {
            let cell = &run.cells[*place];
            let own = prepared.own_inputs.get(&cell.id)?.as_ref();
            Some(serde_json::json!({
                "cell": cell.row,
                "own": own.ok(),
                "may_reuse": prepared.may_reuse && cell.status != CellStatus::Passed,
                "not_reused": own.err().map(NotReused::to_string),
            }))
        });
        let rows = rows.collect_vec();
        if !rows.is_empty() {
            sqlx::query!(
                "insert into cell_inputs (cell_id, own, may_reuse, not_reused)
                 select * from jsonb_to_recordset($1) as added (cell bigint, own jsonb, may_reuse bool, not_reused text)",
                Json(rows) as _
            )
            .execute(&mut **self.tx)
            .await?;
        }
        Ok(())
    }

    /// Asks for a comparison of those of the `queued` cells that need one, and gives the others.
    pub(super) async fn hold_for_comparison<'a>(
        &mut self,
        mut queued: Vec<&'a CellState>,
    ) -> Result<Vec<&'a CellState>> {
        if queued.is_empty() {
            return Ok(queued);
        }
        let held = sqlx::query_scalar!(
            "update cell_inputs set fingerprint = null, not_reused = null
             where cell_id = any($1) and own is not null returning cell_id",
            &queued
                .iter()
                .filter_map(|cell| Some(cell.row?.0))
                .collect_vec()
        );
        let held: HashSet<i64> = held.fetch_all(&mut **self.tx).await?.into_iter().collect();
        if !held.is_empty() {
            self.tx.enqueue(Event::ComparisonWanted {
                repo: self.record.repo,
                run: self.record.id,
            });
            queued.retain(|cell| cell.row.is_none_or(|row| !held.contains(&row.0)));
        }
        Ok(queued)
    }

    /// Passes the compared cells that have passed on the same inputs since `oldest`, and lets runners take the rest. A cell
    /// whose needs have run again meanwhile is left for the comparison that this has asked for.
    pub(crate) async fn release_held(
        &mut self,
        mut comparisons: Vec<Comparison>,
        oldest: Timestamp,
    ) -> Result<()> {
        let loaded = load::whole(self.tx, &self.record).await?;
        let now_held = held_cells(self.tx, self.record.id).await?;
        let now_held: HashSet<_> = now_held
            .iter()
            .map(|held| (held.row, &held.need_attempts, held.may_reuse))
            .collect();
        comparisons.retain(|Comparison { held, .. }| {
            now_held.contains(&(held.row, &held.need_attempts, held.may_reuse))
        });
        if comparisons.is_empty() {
            return Ok(());
        }
        let wanted = comparisons.iter().map(|compared| {
            let fingerprint = compared
                .fingerprint
                .as_ref()
                .filter(|_| compared.held.may_reuse);
            (&compared.held.cell, fingerprint)
        });
        let passes =
            reuse::passes_on_inputs(self.tx, &self.record, &wanted.collect_vec(), oldest).await?;
        self.store_decisions(&comparisons, &passes).await?;

        let mut reused: BTreeMap<CellId, EarlierPass> = BTreeMap::new();
        let mut to_run = HashSet::new();
        for (compared, pass) in comparisons.into_iter().zip(passes) {
            match pass {
                Some(pass) => drop(reused.insert(compared.held.cell.id, pass)),
                None => drop(to_run.insert(compared.held.cell.id)),
            }
        }
        let to_run = loaded
            .run
            .cells
            .iter()
            .filter(|cell| to_run.contains(&cell.id));
        queue::add(
            self.tx,
            &loaded.run.head,
            &to_run.collect_vec(),
            &loaded.group_ids,
        )
        .await?;
        if !reused.is_empty() {
            self.decide_and_write(loaded, Command::PassesFound(reused))
                .await?;
        }
        Ok(())
    }

    async fn store_decisions(
        &mut self,
        comparisons: &[Comparison],
        passes: &[Option<EarlierPass>],
    ) -> Result<()> {
        let decided = comparisons
            .iter()
            .zip(passes)
            .map(|(compared, pass)| Decided {
                cell: compared.held.row,
                fingerprint: compared
                    .fingerprint
                    .as_ref()
                    .map(|fingerprint| hex::encode(&fingerprint.0)),
                need_attempts: &compared.held.need_attempts,
                not_reused: pass
                    .is_none()
                    .then(|| text::clip(&compared.otherwise.to_string(), MAX_WHY)),
                attempt: pass.map(|pass| pass.attempt),
                reused_from: pass.map(|pass| pass.run),
            });
        sqlx::query!(
            "with decided as (
                 select * from jsonb_to_recordset($1) as decided (
                     cell bigint, fingerprint text, need_attempts bigint[], not_reused text, attempt bigint, reused_from bigint)),
             noted as (
                 update cell_inputs i set fingerprint = decode(d.fingerprint, 'hex'), need_attempts = d.need_attempts,
                     not_reused = d.not_reused, may_reuse = i.may_reuse and d.attempt is null
                 from decided d where i.cell_id = d.cell)
             update cells c set attempt_id = d.attempt, reused_from = d.reused_from
             from decided d where c.id = d.cell and d.attempt is not null",
            Json(decided.collect_vec()) as _
        )
        .execute(&mut **self.tx)
        .await?;
        Ok(())
    }
}
