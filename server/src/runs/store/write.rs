//! Writes what the model decided, and emits the events that follow from it.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Serialize;
use sqlx::types::Json;
use weft_model::run::{Changes, Ending, GUARD_GRACE, Head, Run};
use weft_model::summary::{self, Unpassed};
use weft_model::{CellRow, Reason};
use weft_protocol::{CellStatus, RunStatus};

use super::load::GroupId;
use super::{Locked, queue};
use crate::platform::error::Result;
use crate::platform::signals::Signal;
use crate::platform::tasks::Track;
use crate::platform::text;
use crate::runs::{Event, logs};

const MAX_PROBLEM: usize = 20_000;
const MAX_SUMMARY: usize = 500;

/// The columns of a cell that a command can change.
#[derive(Serialize)]
struct CellUpdate {
    status: CellStatus,
    why: Option<String>,
    finished: bool,
    failures: u32,
    errors: u32,
    restarted: bool,
    planned: bool,
    #[serde(skip)]
    from: CellStatus,
}

impl Locked<'_> {
    /// Stores a command's changes. Cells that it added are in their table already.
    pub(super) async fn write(
        &mut self,
        run: &Run,
        changes: &Changes,
        group_ids: &[GroupId],
    ) -> Result<()> {
        self.write_cells(&updates(run, changes)).await?;
        let queued = changes
            .moved
            .keys()
            .map(|place| &run.cells[*place])
            // A deploy gets its place in the queue once it is its turn.
            .filter(|cell| cell.status == CellStatus::Queued && !cell.rules.is_deploy);
        let free = self.hold_for_comparison(queued.collect()).await?;
        queue::add(self.tx, &run.head, &free, group_ids).await?;

        let before = std::mem::replace(&mut self.record.head, run.head.clone());
        if before != run.head || changes.ending.is_some() {
            self.write_head(changes.reopened).await?;
        }
        if let Some(ending) = &changes.ending {
            self.write_ending(run, ending).await?;
        }
        let moved = changes.moved.keys().map(|place| &run.cells[*place]);
        let dropped = changes.dropped.iter().map(|dropped| &dropped.cell);
        if moved.chain(dropped).any(|cell| cell.rules.is_deploy) {
            self.tx.enqueue(Event::DeploysChanged {
                repo: self.record.repo,
            });
        }
        self.emit(&before, changes);
        Ok(())
    }

    async fn write_cells(&mut self, updates: &HashMap<CellRow, CellUpdate>) -> Result<()> {
        if updates.is_empty() {
            return Ok(());
        }
        let rows_that_were = |status| {
            updates
                .iter()
                .filter(|(_, update)| update.from == status)
                .map(|(row, _)| row.0)
                .collect_vec()
        };
        queue::remove(self.tx, &rows_that_were(CellStatus::Queued)).await?;
        // An attempt that ended by itself has its own status by now.
        let cancelled = sqlx::query!(
            r#"with changed as (
                   update cells set (status, why, finished_at, failures, errors, planned, finding, attempt_id, reused_from) = (
                       select new.status, new.why, case when new.finished then coalesce(cells.finished_at, $3) end,
                           new.failures, new.errors, new.planned, case when not new.restarted then cells.finding end,
                           case when not new.restarted or cells.reused_from is null then cells.attempt_id end,
                           case when not new.restarted then cells.reused_from end
                       from jsonb_to_record($2::jsonb->cells.id::text) as new (
                           status text, why text, finished bool, failures int, errors int, restarted bool, planned bool))
                   where id = any($1))
               update attempts set status = 'cancelled', why = $2::jsonb->cell_id::text->>'why', finished_at = $3
               where cell_id = any($4) and status = 'running' returning id, log_bytes"#,
            &updates.keys().map(|row| row.0).collect_vec(),
            Json(updates) as _,
            self.tx.now,
            &rows_that_were(CellStatus::Running)
        );
        for attempt in cancelled.fetch_all(&mut **self.tx).await? {
            logs::close(self.tx, attempt.id.into(), attempt.log_bytes);
        }
        Ok(())
    }

    async fn write_head(&mut self, reopened: bool) -> Result<()> {
        let head = &self.record.head;
        let is_open = !head.status.is_finished();
        sqlx::query!(
            "update runs set status = $2, cause = $3, superseded = $4, inputs_version = $5,
                 plan = case when $6::bigint is not null then plan end, planned_version = coalesce($6, planned_version),
                 cut_for_draft = $7, outage = $8, unreachable = $9, queued_at = $10,
                 finished_at = case when not $11 then coalesce(finished_at, $12) end,
                 summary = case when not $11 then summary end, problem = case when not $11 then problem end,
                 explanation = case when not $11 then explanation end, explaining = explaining and not $11,
                 swept = case when $13 then 0 else swept end, fail_fast = $14, failed_fast = $15,
                 front_rank = case when $11 then front_rank end,
                 idle = idle + greatest('0', case
                     when $13 then $12 - finished_at
                     when status = 'awaiting_approval' and status <> $2 then $12 - queued_at end)
             where id = $1",
            head.id.0,
            head.status.as_str(),
            head.cause.map(|cause| cause.as_str()),
            head.superseded,
            head.inputs_version.0,
            head.plan.map(|plan| plan.version.0),
            head.is_cut_for_draft(),
            head.outage.as_ref().map(Json) as _,
            head.awaits_recovery(),
            head.queued_at,
            is_open,
            self.tx.now,
            reopened,
            head.fails_fast(),
            head.failed_fast
        )
        .execute(&mut **self.tx)
        .await?;
        self.record.is_explaining &= !is_open;
        Ok(())
    }

    /// Stores when and why the run ended. Its findings follow in a task, so that they can never undo or delay that.
    async fn write_ending(&mut self, run: &Run, ending: &Ending) -> Result<()> {
        let (sentence, problem) = match ending {
            Ending::Passed if run.cells.is_empty() => (
                summary::nothing_to_run(self.why_skipped().await?.as_deref()),
                None,
            ),
            Ending::Passed => (summary::passed(&run.tally(), &[]), None),
            Ending::Failed => (summary::failed(&self.unpassed().await?), None),
            Ending::Draft => (summary::draft(&run.tally()), None),
            Ending::Cancelled(why) => (format!("Cancelled: {why}."), Some(why.to_string())),
            Ending::Unplanned(problem) => {
                let problem = problem.to_string();
                (
                    problem.lines().next().unwrap_or_default().to_owned(),
                    Some(problem),
                )
            }
        };
        self.record.is_explaining = matches!(ending, Ending::Passed | Ending::Failed);
        sqlx::query!(
            "update runs set summary = $2, problem = $3, finished_at = $4, explaining = $5, explanation = null where id = $1",
            self.record.id.0,
            text::clip(&sentence, MAX_SUMMARY),
            problem.map(|problem| text::clip(&problem, MAX_PROBLEM)),
            self.tx.now,
            self.record.is_explaining
        )
        .execute(&mut **self.tx)
        .await?;
        Ok(())
    }

    /// The reason for which the first cell that could have run was left out.
    async fn why_skipped(&mut self) -> Result<Option<String>> {
        let why = sqlx::query_scalar!(
            r#"select jsonb_path_query_first(plan, '$.skipped[*] ? (@.kind == "not_selected").why') #>> '{}'
               from runs where id = $1"#,
            self.record.id.0
        );
        Ok(why.fetch_one(&mut **self.tx).await?)
    }

    async fn unpassed(&mut self) -> Result<Vec<Unpassed>> {
        let cells = sqlx::query_as!(
            Unpassed,
            r#"select key as id, status as "status: CellStatus", why from cells
               where run_id = $1 and planned and required and status not in ('passed', 'waived') order by position"#,
            self.record.id.0
        );
        Ok(cells.fetch_all(&mut **self.tx).await?)
    }

    fn emit(&mut self, before: &Head, changes: &Changes) {
        let head = &self.record.head;
        let repo = self.record.repo;
        let has_new_inputs = head.inputs_version != before.inputs_version;
        if head.wants_plan() && (!before.wants_plan() || has_new_inputs || changes.reopened) {
            // Planning the same commits again needs no fetch.
            let track = if head.plan.is_some() {
                Track::Urgent
            } else {
                Track::Slow
            };
            self.tx.enqueue(Event::PlanWanted {
                repo,
                run: head.id,
                is_counted: true,
                track,
            });
        }
        if changes.reopened {
            self.tx.enqueue(Event::RunReopened { repo, run: head.id });
        }
        if changes.began_grace {
            let due = self.tx.now + GUARD_GRACE;
            self.tx
                .enqueue_at(Event::GraceOver { repo, run: head.id }, due);
        }
        if changes.ending.is_some() {
            tracing::info!(
                run = head.id.0,
                status = head.status.as_str(),
                "a run ended"
            );
            self.tx.enqueue(Event::RunEnded { repo, run: head.id });
            if !self.record.is_explaining {
                self.tx.signal(Signal::RunEnded(head.id));
            }
        }
        if changes.reopened && self.record.event.marks_commit() {
            self.tx
                .enqueue(Event::mark_changed(repo, &self.record.commit));
        }
        let could_be_green = before.has_current_plan() && before.status != RunStatus::Failed;
        let undoes_something = has_new_inputs
            || head.plan.is_none()
            || head.superseded
            || changes.moved.values().any(|change| change.restarted);
        self.announce(could_be_green && undoes_something);
    }

    /// Has the forge told, if this run speaks for a commit there.
    pub(crate) fn announce(&mut self, may_fall: bool) {
        let record = &self.record;
        if record.event.gates() {
            let event = if may_fall {
                Event::gate_may_fall
            } else {
                Event::gate_changed
            };
            self.tx.enqueue(event(record.repo, &record.commit));
        }
    }
}

/// The new columns of the stored cells that were moved or dropped.
fn updates(run: &Run, changes: &Changes) -> HashMap<CellRow, CellUpdate> {
    let moved = changes.moved.iter().filter_map(|(place, change)| {
        let cell = &run.cells[*place];
        let update = CellUpdate {
            status: cell.status,
            why: change.reason.as_ref().map(Reason::to_string),
            finished: cell.status.is_finished(),
            failures: cell.failures,
            errors: cell.errors,
            restarted: change.restarted,
            planned: true,
            from: change.from?,
        };
        Some((cell.row?, update))
    });
    let dropped = changes.dropped.iter().filter_map(|dropped| {
        let cell = &dropped.cell;
        let update = CellUpdate {
            status: if cell.status.is_finished() {
                cell.status
            } else {
                CellStatus::Cancelled
            },
            why: Some(dropped.reason.to_string()),
            finished: true,
            failures: cell.failures,
            errors: cell.errors,
            restarted: false,
            planned: false,
            from: cell.status,
        };
        Some((cell.row?, update))
    });
    moved.chain(dropped).collect()
}
