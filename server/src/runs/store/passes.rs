//! Records passes in batches. Most attempts end so, and each would otherwise wait its turn for its run's lock.
//!
//! This moves the passed cells itself, in SQL, and leaves only their dependants to the model. A property test holds it
//! to the model's answers.

use itertools::Itertools;
use serde::Serialize;
use sqlx::types::Json;
use weft_model::run::Command;
use weft_pipelines::Version;
use weft_protocol::worker::{Outcome, Verdict};
use weft_protocol::{AttemptId, Gpu};

use super::{Locked, load, record};
use crate::auth::AttemptToken;
use crate::platform::error::Result;
use crate::platform::{Platform, Tx};
use crate::runs::{attempts, logs};

/// An attempt that passed, and has nothing else to report.
#[derive(Clone, Serialize)]
pub(crate) struct Pass {
    attempt: AttemptId,
    nonce: Option<i64>,
    why: Option<String>,
    exit_code: Option<i32>,
    gpus: Option<Vec<Gpu>>,
    toolkit: Option<Version>,
    declared: Option<bool>,
}

impl Pass {
    /// `None` for any other outcome.
    pub(crate) fn new(token: AttemptToken, outcome: &Outcome) -> Option<Self> {
        let Outcome {
            verdict,
            why,
            exit_code,
            gpus,
            declared,
            toolkit,
            sickened,
            diagnosis,
            log_end: _,
            warnings,
            outputs,
        } = attempts::fit_to_store(outcome);
        let is_plain_pass = verdict == Verdict::Passed
            && sickened.is_empty()
            && diagnosis.is_none()
            && warnings.is_empty()
            && outputs.is_empty();
        is_plain_pass.then_some(Self {
            attempt: token.attempt,
            nonce: token.nonce,
            why,
            exit_code,
            gpus,
            toolkit,
            declared,
        })
    }
}

/// Says of each pass whether this ended its attempt. It leaves out all that may be slow: the last cell of a run, a run
/// that is locked, and one that is waiting out an outage.
pub(crate) async fn record_passes(platform: &Platform, passes: &[Pass]) -> Result<Vec<bool>> {
    let attempts: Vec<_> = passes.iter().map(|pass| pass.attempt.0).collect();
    let mut tx = Tx::begin(platform, &platform.dispatch_db).await?;
    let mut runs = record::lock_unless_busy(&mut tx, &attempts).await?;
    runs.retain(|run| run.head.outage.is_none());
    // `order by` starts at the end of the index that has no dead entries yet, and `array_position` keeps the planner from
    // reading all of a run's attempts.
    let ended = sqlx::query!(
        r#"with going_on as (
               select run from unnest($2::bigint[]) run
               where (select id from cells where run_id = run and finished_at is null and coalesce(attempt_id, 0) <> all($3)
                      order by required desc, id desc limit 1) is not null),
           ended as (
               update attempts a set status = 'passed', why = pass.why, exit_code = pass.exit_code, finished_at = $4,
                   gpus = coalesce(pass.gpus, a.gpus), toolkit = coalesce(pass.toolkit, a.toolkit),
                   declared = coalesce(pass.declared, a.declared)
               from jsonb_to_recordset($1)
                   as pass (attempt bigint, nonce bigint, why text, exit_code int, gpus jsonb, toolkit text, declared bool)
               where a.id = any($3) and a.id = pass.attempt and a.nonce is not distinct from pass.nonce
                   and a.finished_at is null and array_position(array(select run from going_on), a.run_id) is not null
               returning a.id, a.nonce, a.cell_id, a.why, a.log_bytes)
           update cells c set status = 'passed', why = ended.why, finished_at = $4 from ended
           where c.id = any(array(select cell_id from ended)) and c.id = ended.cell_id
           returning ended.id, ended.nonce, ended.log_bytes, ended.cell_id, c.run_id, c.key,
               (select group_id from need_groups where need_id = c.id limit 1) is not null as "is_needed!""#,
        Json(passes) as _,
        &runs.iter().map(|run| run.id.0).collect_vec(),
        &attempts,
        tx.now
    );
    let ended = ended.fetch_all(&mut *tx).await?;

    for attempt in &ended {
        logs::close(&mut tx, attempt.id.into(), attempt.log_bytes);
    }
    let by_run = ended.iter().into_group_map_by(|attempt| attempt.run_id);
    for record in runs {
        if let Some(passed) = by_run.get(&record.id.0) {
            let needed: Vec<i64> = passed
                .iter()
                .filter(|row| row.is_needed)
                .map(|row| row.cell_id)
                .collect();
            Locked {
                tx: &mut tx,
                record,
            }
            .follow_passes(&needed)
            .await?;
        }
    }
    tx.commit().await?;
    for attempt in &ended {
        attempts::count_end(
            platform,
            attempt.run_id.into(),
            &attempt.key,
            attempt.id.into(),
            Verdict::Passed,
        );
    }
    let was_ended = |pass: &Pass| {
        ended
            .iter()
            .any(|row| row.id == pass.attempt.0 && row.nonce == pass.nonce)
    };
    Ok(passes.iter().map(was_ended).collect())
}

impl Locked<'_> {
    /// Queues the cells that were waiting only for the `needed` ones, which have just passed.
    async fn follow_passes(&mut self, needed: &[i64]) -> Result<()> {
        let released = if needed.is_empty() {
            Vec::new()
        } else {
            load::released_by(self.tx, needed).await?
        };
        if released.is_empty() {
            self.announce(false);
            return Ok(());
        }
        let loaded = load::part(self.tx, &self.record, &released).await?;
        self.decide_and_write(loaded, Command::AttemptsEnded(Vec::new()))
            .await
            .map(drop)
    }
}
