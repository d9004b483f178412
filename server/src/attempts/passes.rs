//! Records passes in batches. Most attempts end so, and each would otherwise wait its turn for its run's lock.

use std::collections::HashMap;

use serde::Serialize;
use sqlx::types::Json;
use weft_pipelines::Version;
use weft_protocol::worker::{Outcome, Verdict};
use weft_protocol::{AttemptId, Gpu, RunId};

use super::{MAX_WHY, announce};
use crate::app::App;
use crate::batch::Batcher;
use crate::database::Tx;
use crate::error::Result;
use crate::runs::{self, cells};
use crate::{logs, text};

#[derive(Default)]
pub(crate) struct Passes(Batcher<Pass, bool>);

#[derive(Clone, Serialize)]
struct Pass {
    attempt: AttemptId,
    why: Option<String>,
    exit_code: Option<i32>,
    gpus: Option<Vec<Gpu>>,
    toolkit: Option<Version>,
    declared: Option<bool>,
}

/// Returns whether it ended the attempt. It leaves all that may be slow to [`super::end`]: any other outcome, the last
/// cell of a run, and a run that is locked.
pub(super) async fn record(app: &App, attempt: AttemptId, outcome: &Outcome) -> Result<bool> {
    let Outcome { verdict, why, exit_code, gpus, declared, toolkit, sickened, diagnosis } = outcome.clone();
    if verdict != Verdict::Passed || !sickened.is_empty() || diagnosis.is_some() {
        return Ok(false);
    }
    let pass = Pass { attempt, why: why.map(|why| text::clip(&why, MAX_WHY)), exit_code, gpus, toolkit, declared };
    let shared = app.clone();
    app.passes.0.ask(pass, move |passes| record_all(shared.clone(), passes)).await
}

async fn record_all(app: App, passes: Vec<Pass>) -> Result<Vec<bool>> {
    let attempts: Vec<_> = passes.iter().map(|pass| pass.attempt.0).collect();
    let mut tx = Tx::begin(&app, &app.dispatch_db).await?;
    let locked = runs::lock_unless_busy(&mut tx, &attempts).await?;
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
                   as pass (attempt bigint, why text, exit_code int, gpus jsonb, toolkit text, declared bool)
               where a.id = any($3) and a.id = pass.attempt and a.finished_at is null
                   and array_position(array(select run from going_on), a.run_id) is not null
               returning a.id, a.cell_id, a.why, a.log_bytes)
           update cells c set status = 'passed', why = ended.why, finished_at = $4 from ended
           where c.id = any(array(select cell_id from ended)) and c.id = ended.cell_id
           returning ended.id, ended.log_bytes, c.run_id, c.key,
               array(select cell_id from cell_needs where need_id = c.id) as "dependants!""#,
        Json(&passes) as _,
        &Vec::from_iter(locked.iter().map(|run| run.id.0)),
        &attempts,
        tx.now
    );
    let ended = ended.fetch_all(&mut *tx).await?;

    let mut dependants: HashMap<RunId, Vec<i64>> = HashMap::new();
    for attempt in &ended {
        logs::close(&mut tx, attempt.id.into(), attempt.log_bytes);
        dependants.entry(attempt.run_id.into()).or_default().extend(&attempt.dependants);
    }
    for run in &locked {
        if let Some(dependants) = dependants.remove(&run.id) {
            cells::advance(&mut tx, run, Some(dependants)).await?;
            run.report(&mut tx);
        }
    }
    tx.commit().await?;
    for attempt in &ended {
        announce(&app, attempt.run_id.into(), &attempt.key, attempt.id.into(), Verdict::Passed);
    }
    Ok(attempts.iter().map(|id| ended.iter().any(|attempt| attempt.id == *id)).collect())
}
