//! Ends one attempt under its run's lock. Most passes go a faster way, through [`super::passes`].

use sqlx::types::Json;
use weft_model::CellRow;
use weft_model::run::{AttemptEnd, Command, SickGpus};
use weft_pipelines::CellId;
use weft_protocol::worker::{Outcome, Verdict};
use weft_protocol::{AttemptId, AttemptStatus, RunId, Timestamp};

use super::{Locked, load, queue, reuse};
use crate::fleet::Capacity;
use crate::platform::Tx;
use crate::platform::error::Result;
use crate::runs::logs;

/// A cell that has been interrupted this often is not queued again when it is handed back. A job can cause its own
/// eviction, say by filling its node's disk, and would then never end.
const MAX_INTERRUPTIONS: i64 = 20;

/// How an attempt is to end.
pub(in crate::runs) struct AttemptEnding<'a> {
    pub attempt: AttemptId,
    /// It has been cut to what is stored.
    pub outcome: &'a Outcome,
    /// End it only if its lease had run out by then, and has not been renewed since.
    pub lease_expired_by: Option<Timestamp>,
    /// No other runner would do better, so the cell does not run again.
    pub is_final: bool,
    /// The fleet, where the cell should keep off the runner that failed it.
    pub capacity: Option<&'a Capacity>,
}

/// Locks the run of an attempt, and gives the attempt's cell. `None` if the attempt has ended.
pub(in crate::runs) async fn lock_by_attempt(
    tx: &mut Tx,
    run: RunId,
    attempt: AttemptId,
) -> Result<Option<(Locked<'_>, CellId)>> {
    let locked = super::lock(tx, run).await?;
    let cell = sqlx::query_scalar!(
        "select c.key from attempts a join cells c on c.id = a.cell_id where a.id = $1 and a.status = 'running'",
        attempt.0
    );
    let cell = cell.fetch_optional(&mut **locked.tx).await?;
    Ok(cell.map(|cell| (locked, cell.into())))
}

impl Locked<'_> {
    /// Ends an attempt of this run, and gives its cell. `None` if it had ended already, or its lease still holds.
    pub(in crate::runs) async fn end_attempt(
        &mut self,
        ending: AttemptEnding<'_>,
    ) -> Result<Option<CellId>> {
        let outcome = ending.outcome;
        let ended = sqlx::query!(
            r#"with a as (
                   update attempts set status = $2, why = $3, exit_code = $4, gpus = coalesce($5, gpus),
                       toolkit = coalesce($6, toolkit), sickened = $7, finished_at = $8, diagnosis = $10,
                       declared = coalesce($11, declared), log_end = $12, warnings = nullif($13::text[], '{}'),
                       outputs = nullif($14::jsonb, '{}')
                   where id = $1 and finished_at is null and ($9::timestamptz is null or lease_until < $9)
                   returning cell_id, runner_id, log_bytes, declared)
               select a.cell_id, a.runner_id, a.log_bytes, c.key, a.declared and c.gpus > 0 as "declared_gpu!",
                   coalesce((c.definition->'retries')::bigint, 0) as "retries!"
               from a join cells c on c.id = a.cell_id"#,
            ending.attempt.0,
            AttemptStatus::from(outcome.verdict).as_str(),
            outcome.why,
            outcome.exit_code,
            outcome.gpus.as_ref().map(Json) as _,
            outcome.toolkit.as_ref().map(|version| version.as_str()),
            &outcome.sickened,
            self.tx.now,
            ending.lease_expired_by,
            outcome.diagnosis.as_ref().map(Json) as _,
            outcome.declared,
            outcome.log_end,
            &outcome.warnings,
            Json(&outcome.outputs) as _
        );
        let Some(ended) = ended.fetch_optional(&mut **self.tx).await? else {
            return Ok(None);
        };
        let row = CellRow(ended.cell_id);
        logs::close(self.tx, ending.attempt, ended.log_bytes);
        if matches!(outcome.verdict, Verdict::Failed | Verdict::TimedOut) {
            reuse::note_failure(self.tx, row).await?;
        }
        let given_up = self.why_given_up(row, outcome).await?;
        let end = AttemptEnd {
            cell: ended.key.into(),
            verdict: outcome.verdict,
            is_final: ending.is_final || given_up.is_some(),
            why: given_up.or_else(|| outcome.why.clone()),
            retries: ended.retries.try_into().unwrap_or(u32::MAX),
            declared_gpu: ended.declared_gpu,
            sick_gpus: if outcome.sickened.is_empty() {
                SickGpus::default()
            } else {
                self.sick_gpus(row).await?
            },
        };
        let may_fail_fast = self.record.head.fails_fast() && outcome.verdict != Verdict::Passed;
        let loaded = if may_fail_fast || end.sick_gpus.stop_the_run() {
            load::whole(self.tx, &self.record).await?
        } else {
            load::around(
                self.tx,
                &self.record,
                row,
                outcome.verdict == Verdict::Passed,
            )
            .await?
        };
        let cell = end.cell.clone();
        self.decide_and_write(loaded, Command::AttemptsEnded(vec![end]))
            .await?;
        if let Some(capacity) = ending.capacity {
            queue::avoid(self.tx, capacity, row, ended.runner_id.into()).await?;
        }
        Ok(Some(cell))
    }

    /// Why a cell that has just been handed back does not run again. `None` if it does, or if it ended otherwise.
    async fn why_given_up(&mut self, cell: CellRow, outcome: &Outcome) -> Result<Option<String>> {
        if outcome.verdict != Verdict::HandedBack {
            return Ok(None);
        }
        let times = sqlx::query_scalar!(
            r#"select count(*) as "times!" from attempts
               where run_id = $1 and cell_id = $2 and status = 'errored' and started_at >= $3"#,
            self.record.id.0,
            cell.0,
            self.record.head.queued_at
        );
        let times = times.fetch_one(&mut **self.tx).await?;
        Ok((times >= MAX_INTERRUPTIONS).then(|| {
            format!(
                "it was interrupted {times} times; see whether the job uses up its runner's memory or disk, then use `weft retry`"
            )
        }))
    }

    async fn sick_gpus(&mut self, cell: CellRow) -> Result<SickGpus> {
        let counts = sqlx::query!(
            r#"select count(*) filter (where cell_id = $2)::int as "by_cell!", count(*)::int as "by_run!" from attempts
               where run_id = $1 and sickened <> '{}' and started_at >= $3"#,
            self.record.id.0,
            cell.0,
            self.record.head.queued_at
        );
        let counts = counts.fetch_one(&mut **self.tx).await?;
        Ok(SickGpus {
            by_cell: counts.by_cell.unsigned_abs(),
            by_run: counts.by_run.unsigned_abs(),
        })
    }
}
