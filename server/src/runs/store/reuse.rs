//! Finds the passes that cells can reuse, and keeps track of the failures that rule them out.

use itertools::Itertools;
use weft_model::CellRow;
use weft_model::reuse::{Fingerprint, Trust};
use weft_model::run::EarlierPass;
use weft_pipelines::Cell;
use weft_protocol::{PullNumber, RunEvent};

use crate::platform::Connection;
use crate::platform::error::Result;

/// How many of a fingerprint's latest passes are looked at for one that is trusted enough.
const PASSES_TRIED: i64 = 10;

/// For each cell, the latest pass on its inputs that still has its log and artifacts, and after which nothing has failed
/// on those inputs.
pub(super) async fn earlier_passes(
    db: &mut Connection,
    trust: Trust,
    cells: &[Cell],
    fingerprints: &[Option<Fingerprint>],
) -> Result<Vec<Option<EarlierPass>>> {
    let rows = sqlx::query!(
        r#"select wanted as "fingerprint!", pass.id, pass.run_id, pass.declared, pass.fork, pass.pr as "pr: PullNumber",
               pass.event as "event: RunEvent",
               (select event from runs where id = pass.parent_id) as "parent_event: RunEvent"
           from unnest($1::bytea[]) wanted, lateral (
               select a.id, a.run_id, a.declared, r.event, r.fork, r.pr, r.parent_id
               from cells c join attempts a on a.id = c.attempt_id join runs r on r.id = a.run_id
               where c.fingerprint = wanted and c.status = 'passed' and c.reused_from is null and r.swept = 0
                   and not a.log_dropped and (a.artifacts_blob is null) = (a.artifacts_bytes is null)
                   and a.id > coalesce((select last_attempt from failed_inputs where fingerprint = wanted), 0)
               order by a.id desc limit $2) pass
           order by pass.id desc"#,
        &fingerprints
            .iter()
            .flatten()
            .map(|fingerprint| fingerprint.0.clone())
            .collect_vec(),
        PASSES_TRIED
    );
    let passes = rows
        .fetch_all(db)
        .await?
        .into_iter()
        .into_group_map_by(|row| Fingerprint(row.fingerprint.clone()));
    let best = cells.iter().zip(fingerprints).map(|(cell, fingerprint)| {
        let uses_cache = !cell.spec.cache.is_empty();
        let mut passes = passes.get(fingerprint.as_ref()?)?.iter();
        let pass = passes.find(|row| {
            trust.accepts(
                Trust::of(row.event, row.parent_event, row.fork, row.pr),
                uses_cache,
            )
        })?;
        Some(EarlierPass {
            run: pass.run_id.into(),
            attempt: pass.id.into(),
            declared: pass.declared,
        })
    });
    Ok(best.collect())
}

/// Rules out every pass on a cell's inputs that has started so far. Attempts are ordered by id, which no clock upsets.
pub(super) async fn note_failure(db: &mut Connection, cell: CellRow) -> Result<()> {
    sqlx::query!(
        "insert into failed_inputs
         select fingerprint, (select max(id) from attempts) from cells where id = $1 and fingerprint is not null
         on conflict (fingerprint) do update set last_attempt = greatest(failed_inputs.last_attempt, excluded.last_attempt)",
        cell.0
    )
    .execute(db)
    .await?;
    Ok(())
}
