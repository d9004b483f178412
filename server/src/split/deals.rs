//! Finds the deal that a shard must follow, or makes one.

use std::collections::{BTreeMap, HashSet};

use anyhow::Context;
use itertools::Itertools;
use sqlx::types::Json;
use weft_model::split::{deal, difference};
use weft_pipelines::{Cell, CellId};

use super::history;
use crate::auth::LiveAttempt;
use crate::platform::error::{Error, Result};
use crate::platform::{Connection, text};
use crate::runs::Locked;

#[derive(Clone, Copy, Debug)]
pub(super) struct DealId(pub i64);

/// A shard that is running or has a result binds the others to its deal, also if that result is reused from another run.
/// With no such shard, a list may change, as it can when a need has been built again.
pub(super) async fn find_or_make(
    run: &mut Locked<'_>,
    attempt: &LiveAttempt,
    cell: &Cell,
    items: &[String],
) -> Result<DealId> {
    let db = run.tx();
    let digest = text::digest(&items.iter().sorted().map(String::as_str).collect());
    let others = cell.shard_ids().into_iter().filter(|id| *id != cell.id);
    let binding = sqlx::query!(
        r#"select c.key, d.id, d.digest, d.shares is null as "is_dropped!"
           from cells c join shares s on s.attempt_id = c.attempt_id join deals d on d.id = s.deal_id
           where c.run_id = $1 and c.planned and c.key = any($2) and c.status in ('running', 'passed', 'failed', 'timed_out')
           limit 1"#,
        attempt.run.0,
        &others.map(|id| id.to_string()).collect_vec()
    );
    let retry_all = format!("retry all of its shards, as `{}`", cell.id.without_shard());
    match binding.fetch_optional(&mut **db).await? {
        Some(other) if other.is_dropped => Err(Error::BadRequest(format!(
            "its share is no longer on record, since the run is too old; {retry_all}"
        ))),
        Some(other) if other.digest != digest => {
            let theirs = sqlx::query_scalar!(
                r#"select shares as "it!: Json<Vec<Vec<String>>>" from deals where id = $1"#,
                other.id
            );
            let theirs = theirs.fetch_one(&mut **db).await?.concat();
            Err(Error::BadRequest(format!(
                "its `split` printed a different list from that of {}: this one {}; make it print the same in every shard, and {retry_all}",
                other.key,
                difference(items, &theirs).unwrap_or_default()
            )))
        }
        Some(other) => Ok(DealId(other.id)),
        None => match earlier_deal(db, attempt, cell, &digest).await? {
            Some(earlier) => Ok(earlier),
            None => make(run, attempt, cell, items, &digest).await,
        },
    }
}

/// This run's latest deal of the same items, if that lets a retry keep some results. Otherwise a new one will be better.
async fn earlier_deal(
    db: &mut Connection,
    attempt: &LiveAttempt,
    cell: &Cell,
    digest: &str,
) -> Result<Option<DealId>> {
    let earlier = sqlx::query_scalar!(
        "select id from (select id, digest, shards from deals where run_id = $1 and cell = $2 order by id desc limit 1) last
         where digest = $3 and shards = $4 and exists (select from shares where deal_id = last.id and to_retry <> '{}')",
        attempt.run.0,
        cell.id.without_shard().to_string(),
        digest,
        cell.shard_count() as i32
    );
    Ok(earlier.fetch_optional(db).await?.map(DealId))
}

/// A waived shard runs nothing, so it gets just the items that it had when it was waived, and the others get the rest.
async fn make(
    run: &mut Locked<'_>,
    attempt: &LiveAttempt,
    cell: &Cell,
    items: &[String],
    digest: &str,
) -> Result<DealId> {
    let mut waived = waived_shares(run, attempt, cell).await?;
    let db = run.tx();
    let mut left: HashSet<&String> = items.iter().collect();
    for share in waived.values_mut() {
        share.retain(|item| left.remove(item));
    }
    let rest = items
        .iter()
        .filter(|item| left.contains(item))
        .cloned()
        .collect_vec();
    let pasts = history::of_items(db, attempt, cell, &rest).await?;
    let named = |share: Vec<usize>| {
        share
            .into_iter()
            .map(|place| rest[place].clone())
            .collect_vec()
    };
    let mut open = deal(&pasts, cell.shard_count() - waived.len() as u32)
        .into_iter()
        .map(named);
    let shares = (1..=cell.shard_count()).map(|shard| {
        waived
            .remove(&shard)
            .or_else(|| open.next())
            .unwrap_or_default()
    });
    let made = sqlx::query_scalar!(
        "insert into deals (run_id, repo_id, job, arch, cell, digest, shards, shares)
         values ($1, $2, $3, $4, $5, $6, $7, $8) returning id",
        attempt.run.0,
        attempt.repo.0,
        cell.job,
        cell.arch,
        cell.id.without_shard().to_string(),
        digest,
        cell.shard_count() as i32,
        Json(shares.collect_vec()) as _
    );
    Ok(DealId(made.fetch_one(&mut **db).await?))
}

/// By the number of each of the cell's shards that is waived in this run, the items that were waived with it.
async fn waived_shares(
    run: &mut Locked<'_>,
    attempt: &LiveAttempt,
    cell: &Cell,
) -> Result<BTreeMap<u32, Vec<String>>> {
    let waived = sqlx::query_scalar!(
        "select key from cells where run_id = $1 and planned and key = any($2) and status = 'waived'",
        attempt.run.0,
        &cell.shard_ids().iter().map(CellId::to_string).collect_vec()
    );
    let waived = waived.fetch_all(&mut **run.tx()).await?;
    let mut shares = BTreeMap::new();
    if waived.is_empty() {
        return Ok(shares);
    }
    let deals = run.deals_of_waivers().await?;
    for id in waived.into_iter().map(CellId::from) {
        let shard = id.key().shard.unwrap_or(1);
        let share = match deals.get(&id) {
            Some(deal) => stored_share(run.tx(), DealId(*deal), shard).await?,
            None => None,
        };
        shares.insert(shard, share.unwrap_or_default());
    }
    Ok(shares)
}

/// All the items that a deal gives this shard.
pub(super) async fn whole_share(
    db: &mut Connection,
    deal: DealId,
    cell: &Cell,
) -> Result<Vec<String>> {
    let share = stored_share(db, deal, cell.shard.unwrap_or(1)).await?;
    Ok(share.with_context(|| format!("the deal of {} has no share for it", cell.id))?)
}

/// `None` once retention has dropped it.
async fn stored_share(
    db: &mut Connection,
    deal: DealId,
    shard: u32,
) -> Result<Option<Vec<String>>> {
    let share = sqlx::query_scalar!(
        r#"select shares->($2::int - 1) as "items: Json<Vec<String>>" from deals where id = $1"#,
        deal.0,
        shard as i32
    );
    Ok(share.fetch_one(db).await?.map(|items| items.0))
}
