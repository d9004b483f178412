//! The GPU time that a run did without.

use weft_protocol::RunEvent;

use crate::platform::Tx;
use crate::platform::error::Result;
use crate::runs::RunRecord;

/// How many of a branch's latest runs tell a cell's usual length.
const RECENT_RUNS: i64 = 5;

/// Stores the GPU time that a run saved by skipping and reusing cells. A skipped cell counts for as
/// long as it last took on the branch, and for nothing if it has not run there. Cells that a
/// person, a baseline or a bisection left out are no saving: nobody would have run them.
pub(super) async fn record(tx: &mut Tx, run: &RunRecord) -> Result<()> {
    let is_narrowed_by_change = matches!(
        run.event,
        RunEvent::PullRequest | RunEvent::MergeGroup | RunEvent::Push
    );
    sqlx::query!(
        "with skipped as materialized (
             select it.id from runs, jsonb_to_recordset(plan->'skipped') it (id text, kind text, gpus int)
             where runs.id = $1 and $2 and it.gpus > 0 and it.kind in ('not_selected', 'not_sampled')),
         usual as (
             select distinct on (key) attempt_id, gpus from cells
             where exists (select from skipped) and planned and status = 'passed' and key in (select id from skipped)
                 and run_id = any(array(
                     select id from runs
                     where repo_id = $3 and branch = $4 and event in ('push', 'manual', 'schedule')
                     order by id desc limit $5))
             order by key, run_id desc),
         spared as (
             select reused, gpus * (select extract(epoch from finished_at - started_at)::float8 from attempts where id = attempt_id) as secs
             from (select false as reused, attempt_id, gpus from usual
                   union all
                   select true, attempt_id, gpus from cells
                   where run_id = $1 and planned and gpus > 0 and reused_from is not null) cell)
         insert into savings
         select $1, $6, coalesce(sum(secs) filter (where not reused), 0), coalesce(sum(secs) filter (where reused), 0)
         from spared having count(*) > 0 or exists (select from savings where run_id = $1)
         on conflict (run_id) do update set not_needed_secs = excluded.not_needed_secs, reused_secs = excluded.reused_secs",
        run.id.0,
        is_narrowed_by_change,
        run.repo.0,
        run.branch,
        RECENT_RUNS,
        tx.now
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
