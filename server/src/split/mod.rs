//! Deals out the items that a job's `split` lists to its shards.
//!
//! The first shard of a cell to ask makes the *deal*, and every other gets its share of that one. So each item is in
//! exactly one share, however the durations change while the shards wait.

mod deals;
mod history;

use std::collections::HashSet;

use itertools::Itertools;
use sqlx::types::Json;
use weft_model::CellRow;
use weft_model::split::{self, MAX_ITEMS};
use weft_pipelines::Cell;
use weft_protocol::split::{ItemList, ItemOutcome, Share, ShareResults};
use weft_protocol::{AttemptId, RunId};

use self::deals::DealId;
use crate::analysis::{keep_tests, test_id};
use crate::auth::LiveAttempt;
use crate::platform::error::{Error, Result};
use crate::platform::{Connection, Platform};
use crate::runs;

/// The id, the milliseconds and the outcome of each item that has a result.
type StoredResults = Json<Vec<(i64, u32, ItemOutcome)>>;

/// Gives an attempt its share. A repeat gets the same one.
pub(crate) async fn give_share(
    platform: &Platform,
    attempt: &LiveAttempt,
    list: &ItemList,
) -> Result<Share> {
    split::check(&list.items)
        .map_err(|invalid| Error::BadRequest(format!("its `split` command {invalid}")))?;
    let _turn = platform.turns.take(format!("run {}", attempt.run)).await;
    let mut tx = platform.begin().await?;
    // The lock lets only one shard make the deal, and keeps the others from being retried, waived or reused meanwhile.
    let mut run = runs::lock(&mut tx, attempt.run).await?;
    attempt.keep_running(run.tx()).await?;
    if let Some(share) = share_of(run.tx(), attempt.id).await? {
        return Ok(share);
    }
    let shard = sqlx::query!(
        r#"select id, definition as "cell: Json<Cell>" from cells
           where id = (select cell_id from attempts where id = $1) and definition ? 'split'"#,
        attempt.id.0
    );
    let shard = shard.fetch_optional(&mut **run.tx()).await?;
    let shard =
        shard.ok_or_else(|| Error::BadRequest(format!("{} has no `split`", attempt.cell)))?;
    let deal = deals::find_or_make(&mut run, attempt, &shard.cell, &list.items).await?;
    let share = match rest_of_last_attempt(&mut tx, attempt, shard.id.into(), deal).await? {
        Some(rest) => rest,
        None => Share {
            items: deals::whole_share(&mut tx, deal, &shard.cell).await?,
            ..Share::default()
        },
    };
    sqlx::query!(
        "insert into shares (attempt_id, deal_id, items, kept_from, failed_before) values ($1, $2, $3, $4, $5)",
        attempt.id.0,
        deal.0,
        &share.items,
        share.kept_from as _,
        &share.failed_before
    )
    .execute(&mut *tx)
    .await?;
    tx.commit().await?;
    Ok(share)
}

/// What an attempt was given, if it has asked.
pub(crate) async fn share_of(db: &mut Connection, attempt: AttemptId) -> Result<Option<Share>> {
    let share = sqlx::query_as!(
        Share,
        r#"select items, kept_from as "kept_from: AttemptId", failed_before from shares where attempt_id = $1"#,
        attempt.0
    );
    Ok(share.fetch_optional(db).await?)
}

/// What the cell's last result left to do, if that was a failure in the same deal whose other results still hold.
///
/// They do not hold once a need has run again. Nor do results from declared hardware hold for an attempt on detected
/// hardware, since the cell would then be shown as tested on that.
async fn rest_of_last_attempt(
    db: &mut Connection,
    attempt: &LiveAttempt,
    cell: CellRow,
    deal: DealId,
) -> Result<Option<Share>> {
    let rest = sqlx::query!(
        r#"select s.to_retry, s.attempt_id, s.failed_before, s.results as "results!: StoredResults"
           from (select id, status, declared from attempts
                 where run_id = $1 and cell_id = $2 and status in ('passed', 'failed', 'timed_out')
                 order by id desc limit 1) last
               join shares s on s.attempt_id = last.id
           where last.status <> 'passed' and s.deal_id = $3 and s.to_retry <> '{}'
               and (not last.declared or (select declared from attempts where id = $4))
               and not exists (select from cell_needs e join cells n on n.id = e.need_id
                               where e.cell_id = $2 and n.attempt_id > last.id)"#,
        attempt.run.0,
        cell.0,
        deal.0,
        attempt.id.0
    );
    Ok(rest.fetch_optional(db).await?.map(|last| {
        let failed = last
            .results
            .iter()
            .filter(|(.., outcome)| *outcome == ItemOutcome::Failed);
        let failed_earlier = last
            .failed_before
            .iter()
            .map(|item| test_id(attempt.repo, item));
        let failed: HashSet<i64> = failed.map(|(id, ..)| *id).chain(failed_earlier).collect();
        let has_failed = |item: &&String| failed.contains(&test_id(attempt.repo, item));
        Share {
            failed_before: last.to_retry.iter().filter(has_failed).cloned().collect(),
            items: last.to_retry,
            kept_from: Some(last.attempt_id.into()),
        }
    }))
}

/// Stores what became of an attempt's share, and completes a retry's tests with those that it kept.
pub(crate) async fn store_results(
    platform: &Platform,
    attempt: &LiveAttempt,
    results: &ShareResults,
) -> Result<()> {
    if results.items.len().max(results.to_retry.len()) > MAX_ITEMS {
        return Err(Error::TooLarge(format!(
            "a share has at most {MAX_ITEMS} items"
        )));
    }
    let mut tx = platform.begin().await?;
    attempt.keep_running(&mut tx).await?;
    let share = share_of(&mut tx, attempt.id).await?;
    let share = share.ok_or_else(|| Error::Conflict("ask for the attempt's share first".into()))?;
    let own: HashSet<&String> = share.items.iter().collect();
    let mut named = results
        .items
        .iter()
        .map(|result| &result.item)
        .chain(&results.to_retry);
    if !named.all(|item| own.contains(item)) {
        return Err(Error::BadRequest(
            "report only on the items of the attempt's share".into(),
        ));
    }
    let stored = results
        .items
        .iter()
        .map(|it| (test_id(attempt.repo, &it.item), it.duration_ms, it.outcome));
    sqlx::query!(
        "update shares set results = $2, to_retry = $3 where attempt_id = $1",
        attempt.id.0,
        Json(stored.collect_vec()) as _,
        &results.to_retry
    )
    .execute(&mut *tx)
    .await?;
    if let Some(earlier) = share.kept_from {
        keep_tests(&mut tx, attempt.id, earlier).await?;
    }
    tx.commit().await
}

/// Frees the items of an old run. Its deals stay without them, so that a later retry of one shard is refused and not
/// dealt anew.
pub(crate) async fn drop_items(platform: &Platform, run: RunId) -> Result<()> {
    sqlx::query!(
        "with emptied as (update deals set shares = null where run_id = $1 returning id)
         update shares set items = '{}', failed_before = '{}', results = null, to_retry = '{}' where deal_id in (select id from emptied)",
        run.0
    )
    .execute(&platform.db)
    .await?;
    Ok(())
}
