//! Finds the passes that cells can reuse, and keeps track of the failures that rule them out.

use itertools::Itertools;
use weft_model::CellRow;
use weft_model::reuse::{Fingerprint, Trust};
use weft_model::run::EarlierPass;
use weft_pipelines::Cell;
use weft_protocol::{AttemptId, PullNumber, RunEvent, RunId, Timestamp};

use super::RunRecord;
use crate::platform::error::Result;
use crate::platform::{Connection, Tx};

/// How many of a fingerprint's latest passes are looked at for one that is trusted enough.
const PASSES_TRIED: i64 = 10;

/// A pass that still has its log and artifacts, after which nothing has failed on its tree or its inputs, and that rests
/// on no quarantine which has ended.
struct Candidate {
    fingerprint: Vec<u8>,
    attempt: AttemptId,
    run: RunId,
    declared: bool,
    fork: bool,
    pr: Option<PullNumber>,
    event: RunEvent,
    parent_event: Option<RunEvent>,
    /// The deal that its share came from, if it has `split`.
    deal: Option<i64>,
}

/// A query for the [`Candidate`]s of `$fingerprints` for `$run` at `$now`, newest first, among the cells that meet
/// `$condition`.
macro_rules! select_candidates {
    ($condition:tt, $fingerprints:expr, $run:expr, $now:expr $(, $argument:expr)?) => {
        sqlx::query_as!(
            Candidate,
            r#"select wanted as "fingerprint!", pass.id as attempt, pass.run_id as run, pass.declared, pass.fork,
                   pass.pr as "pr: PullNumber", pass.event as "event: RunEvent",
                   (select event from runs where id = pass.parent_id) as "parent_event: RunEvent",
                   (select deal_id from shares where attempt_id = pass.id) as deal
               from unnest($1::bytea[]) wanted, lateral (
                   select a.id, a.run_id, a.declared, r.event, r.fork, r.pr, r.parent_id
                   from cells c join attempts a on a.id = c.attempt_id join runs r on r.id = a.run_id
                       left join cell_inputs i on i.cell_id = c.id
                   where c.status = 'passed' and c.reused_from is null and r.swept = 0
                       and not a.log_dropped and (a.artifacts_blob is null) = (a.artifacts_bytes is null)
                       and a.id > coalesce((select max(last_attempt) from failed_inputs
                                            where fingerprint = any(array[c.fingerprint, i.fingerprint])), 0)
                       and not exists (
                           select from quarantine_uses u join test_reports t using (attempt_id)
                           where u.attempt_id = a.id and t.expected_failures > 0
                               and u.quarantine_id not in (select id from quarantines_of_run($3, $4)))
                       and "# + $condition + "
                   order by a.id desc limit $2) pass
               order by pass.id desc",
            $fingerprints,
            PASSES_TRIED,
            $run.id.0,
            $now
            $(, $argument)?
        )
    };
}

/// A cell, and the fingerprint by which it may be reused.
type Wanted<'a> = (&'a Cell, Option<&'a Fingerprint>);

/// For each cell, the latest pass on its tree that it can reuse.
pub(super) async fn earlier_passes(
    tx: &mut Tx,
    run: &RunRecord,
    wanted: &[Wanted<'_>],
) -> Result<Vec<Option<EarlierPass>>> {
    let candidates = select_candidates!(
        "c.fingerprint = wanted",
        &fingerprints_of(wanted),
        run,
        tx.now
    );
    Ok(best(
        run.trust,
        wanted,
        candidates.fetch_all(&mut **tx).await?,
    ))
}

/// The same by the fingerprints of `reuse: inputs`, among the passes since `oldest`.
///
/// A pass whose needs ran again after its inputs were noted may have got other artifacts than those, so it does not count.
pub(super) async fn passes_on_inputs(
    tx: &mut Tx,
    run: &RunRecord,
    wanted: &[Wanted<'_>],
    oldest: Timestamp,
) -> Result<Vec<Option<EarlierPass>>> {
    let candidates = select_candidates!(
        "i.fingerprint = wanted and a.finished_at >= $5
         and not exists (select from cell_needs e join cells n on n.id = e.need_id
                         where e.cell_id = c.id and (n.attempt_id = any(i.need_attempts)) is not true)",
        &fingerprints_of(wanted),
        run,
        tx.now,
        oldest
    );
    Ok(best(
        run.trust,
        wanted,
        candidates.fetch_all(&mut **tx).await?,
    ))
}

fn fingerprints_of(wanted: &[Wanted]) -> Vec<Vec<u8>> {
    let fingerprints = wanted.iter().filter_map(|(_, fingerprint)| *fingerprint);
    fingerprints
        .map(|fingerprint| fingerprint.0.clone())
        .collect()
}

/// For each wanted cell, the first of its candidates that a run with this `trust` accepts.
fn best(trust: Trust, wanted: &[Wanted], candidates: Vec<Candidate>) -> Vec<Option<EarlierPass>> {
    let candidates = candidates
        .into_iter()
        .into_group_map_by(|pass| Fingerprint(pass.fingerprint.clone()));
    let best_for = |&(cell, fingerprint): &Wanted| {
        let uses_cache = !cell.spec.cache.is_empty();
        let is_trusted = |pass: &&Candidate| {
            trust.accepts(
                Trust::of(pass.event, pass.parent_event, pass.fork, pass.pr),
                uses_cache,
            )
        };
        candidates.get(fingerprint?)?.iter().find(is_trusted)
    };
    let passes = wanted.iter().map(best_for).collect_vec();

    // Shares of different deals need not add up to all the items, so the shards of a `split` are reused all from one
    // deal, or not at all.
    let of_deal = |cell: &Cell, pass: &Candidate| Some((cell.id.without_shard(), pass.deal?));
    let found = wanted
        .iter()
        .zip(&passes)
        .filter(|((cell, _), _)| cell.spec.split.is_some());
    let shards_in_deal = found
        .filter_map(|((cell, _), pass)| of_deal(cell, (*pass)?))
        .counts();
    let is_whole = |cell: &Cell, pass: &Candidate| {
        cell.spec.split.is_none()
            || of_deal(cell, pass)
                .is_some_and(|deal| shards_in_deal[&deal] == cell.shard_count() as usize)
    };
    let usable = |((cell, _), pass): (&Wanted, Option<&Candidate>)| {
        pass.filter(|pass| is_whole(cell, pass))
            .map(|pass| EarlierPass {
                run: pass.run,
                attempt: pass.attempt,
                declared: pass.declared,
            })
    };
    wanted.iter().zip(passes).map(usable).collect()
}

/// Rules out every pass on a cell's tree, or its inputs, that has started so far. Attempts are ordered by id, which no
/// clock upsets.
pub(super) async fn note_failure(db: &mut Connection, cell: CellRow) -> Result<()> {
    sqlx::query!(
        "insert into failed_inputs
         select fingerprint, (select max(id) from attempts)
         from (select fingerprint from cells where id = $1 union select fingerprint from cell_inputs where cell_id = $1) failed
         where fingerprint is not null order by fingerprint
         on conflict (fingerprint) do update set last_attempt = greatest(failed_inputs.last_attempt, excluded.last_attempt)",
        cell.0
    )
    .execute(db)
    .await?;
    Ok(())
}
