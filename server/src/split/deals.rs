//! Finds the deal that a shard must follow, or makes one.

use itertools::Itertools;
use sqlx::types::Json;
use weft_model::split::{deal, difference};
use weft_pipelines::Cell;

use super::history;
use crate::auth::LiveAttempt;
use crate::platform::error::{Error, Result};
use crate::platform::{Connection, text};

#[derive(Clone, Copy, Debug)]
pub(super) struct DealId(pub i64);

/// A shard that is running or has a result binds the others to its deal, also if that result is reused from another run.
/// With no such shard, a list may change, as it can when a need has been built again.
pub(super) async fn find_or_make(
    db: &mut Connection,
    attempt: &LiveAttempt,
    cell: &Cell,
    items: &[String],
) -> Result<DealId> {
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
    match binding.fetch_optional(&mut *db).await? {
        Some(other) if other.is_dropped => Err(Error::BadRequest(format!(
            "its share is no longer on record, since the run is too old; {retry_all}"
        ))),
        Some(other) if other.digest != digest => {
            let theirs = sqlx::query_scalar!(
                r#"select shares as "it!: Json<Vec<Vec<String>>>" from deals where id = $1"#,
                other.id
            );
            let theirs = theirs.fetch_one(db).await?.concat();
            Err(Error::BadRequest(format!(
                "its `split` printed a different list from that of {}: this one {}; make it print the same in every shard, and {retry_all}",
                other.key,
                difference(items, &theirs).unwrap_or_default()
            )))
        }
        Some(other) => Ok(DealId(other.id)),
        None => match earlier_deal(db, attempt, cell, &digest).await? {
            Some(earlier) => Ok(earlier),
            None => make(db, attempt, cell, items, &digest).await,
        },
    }
}

/// This run's latest deal of the same items, which lets a retry keep its results.
async fn earlier_deal(
    db: &mut Connection,
    attempt: &LiveAttempt,
    cell: &Cell,
    digest: &str,
) -> Result<Option<DealId>> {
    let earlier = sqlx::query_scalar!(
        "select max(id) from deals where run_id = $1 and cell = $2 and digest = $3 and shards = $4 and shares is not null",
        attempt.run.0,
        cell.id.without_shard().to_string(),
        digest,
        cell.shard_count() as i32
    );
    Ok(earlier.fetch_one(db).await?.map(DealId))
}

async fn make(
    db: &mut Connection,
    attempt: &LiveAttempt,
    cell: &Cell,
    items: &[String],
    digest: &str,
) -> Result<DealId> {
    let pasts = history::of_items(db, attempt, cell, items).await?;
    let named = |share: Vec<usize>| share.into_iter().map(|place| &items[place]).collect_vec();
    let shares = deal(&pasts, cell.shard_count()).into_iter().map(named);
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
    Ok(DealId(made.fetch_one(db).await?))
}

/// All the items that a deal gives this shard.
pub(super) async fn whole_share(
    db: &mut Connection,
    deal: DealId,
    cell: &Cell,
) -> Result<Vec<String>> {
    let share = sqlx::query_scalar!(
        r#"select shares->($2::int - 1) as "items!: Json<Vec<String>>" from deals where id = $1"#,
        deal.0,
        cell.shard.unwrap_or(1) as i32
    );
    Ok(share.fetch_one(db).await?.0)
}
