//! Stores the kernels that a worker uploads: each distinct kernel once, and each distinct set of them once.

use std::collections::{BTreeMap, HashSet};

use chrono::{NaiveDate, TimeDelta};
use itertools::Itertools;
use sha2::{Digest, Sha256};
use weft_model::kernels::{Figures, MAX_NAME};
use weft_protocol::worker::{BuiltKernel, KernelId, MAX_KERNEL_BATCH, MAX_KERNELS};
use weft_protocol::{AttemptId, Timestamp};

use crate::platform::Platform;
use crate::platform::error::{Error, Result};

/// How old a row's date of use may grow before a build renews it. Most builds then write nothing for most kernels.
const RENEWED_AFTER: TimeDelta = TimeDelta::days(7);
const MAX_WORD: usize = 100;
/// Rows in one statement of a sweep, so that no transaction is long.
const DROPPED_AT_ONCE: i64 = 50_000;

/// Notes which kernels an attempt has built, and gives those that are not stored yet.
pub(crate) async fn store_kernel_set(
    platform: &Platform,
    attempt: AttemptId,
    mut ids: Vec<KernelId>,
) -> Result<Vec<KernelId>> {
    if ids.len() > MAX_KERNELS {
        return Err(Error::TooLarge(format!(
            "a cell is limited to {MAX_KERNELS} kernels; name fewer in `binaries`"
        )));
    }
    ids.sort_unstable();
    ids.dedup();
    let set = ids
        .iter()
        .fold(Sha256::new(), |hash, id| {
            hash.chain_update(id.0.to_be_bytes())
        })
        .finalize();
    let today = platform.clock.now().date_naive();
    sqlx::query!(
        "with stored as (insert into kernel_sets values ($2, $3, $4) on conflict (id) do update set used_on = $3)
         insert into attempt_kernels select id, $2, cardinality($4) from attempts where id = $1 and status = 'running'
         on conflict (attempt_id) do update set set_id = $2, kernels = excluded.kernels",
        attempt.0,
        set.as_slice(),
        today,
        &ids as _
    )
    .execute(&platform.db)
    .await?;
    let known = renew(platform, &ids, today).await?;
    ids.retain(|id| !known.contains(id));
    Ok(ids)
}

/// Keeps those of the kernels that are stored from being dropped, and gives them.
async fn renew(
    platform: &Platform,
    ids: &[KernelId],
    today: NaiveDate,
) -> Result<HashSet<KernelId>> {
    // Two builds that share kernels would deadlock if each waited for the other's rows.
    let known = sqlx::query_scalar!(
        r#"with known as materialized (select id, used_on from kernels where id = any($1)),
           renewed as (
               update kernels set used_on = $2 where id = any(array(
                   select id from kernels where id = any(array(select id from known where used_on < $3))
                   for no key update skip locked)))
           select array(select id from known) as "known!""#,
        ids as _,
        today,
        today - RENEWED_AFTER
    );
    Ok(known
        .fetch_one(&platform.db)
        .await?
        .into_iter()
        .map(KernelId)
        .collect())
}

/// Stores a batch of kernels. It is safe to send twice.
pub(crate) async fn store_kernels(platform: &Platform, kernels: &[BuiltKernel]) -> Result<()> {
    check(kernels)?;
    // In one order, so that two uploads of the same new kernels cannot deadlock.
    let by_id: BTreeMap<KernelId, &BuiltKernel> =
        kernels.iter().map(|kernel| (kernel.id(), kernel)).collect();
    let figure = |of: fn(Figures) -> Option<u32>| {
        by_id
            .values()
            .map(|kernel| of(kernel.figures).map(i64::from))
            .collect_vec()
    };
    sqlx::query!(
        "insert into kernels (used_on, id, registers, stack, shared, spills, code_bytes, arch, name, fingerprint)
         select $1, * from unnest($2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[],
                                  $8::text[], $9::text[], $10::text[])
         on conflict do nothing",
        platform.clock.now().date_naive(),
        by_id.keys().copied().collect_vec() as _,
        figure(|figures| figures.registers) as _,
        figure(|figures| figures.stack) as _,
        figure(|figures| figures.shared) as _,
        figure(|figures| figures.spills) as _,
        figure(|figures| figures.code_bytes) as _,
        by_id.values().map(|kernel| kernel.arch.as_str()).collect_vec() as _,
        by_id.values().map(|kernel| kernel.name.as_str()).collect_vec() as _,
        by_id.values().map(|kernel| kernel.fingerprint.as_deref()).collect_vec() as _
    )
    .execute(&platform.db)
    .await?;
    Ok(())
}

fn check(kernels: &[BuiltKernel]) -> Result<()> {
    if kernels.len() > MAX_KERNEL_BATCH {
        return Err(Error::TooLarge(format!(
            "send at most {MAX_KERNEL_BATCH} kernels at a time"
        )));
    }
    let fits = |text: &str, most: usize| text.len() <= most && !text.contains(char::is_control);
    let is_valid = |kernel: &BuiltKernel| {
        fits(&kernel.name, MAX_NAME)
            && fits(&kernel.arch, MAX_WORD)
            && fits(kernel.fingerprint.as_deref().unwrap_or_default(), MAX_WORD)
    };
    if !kernels.iter().all(is_valid) {
        return Err(Error::BadRequest(format!(
            "a kernel's name must be one line of up to {MAX_NAME} bytes, and its architecture and fingerprint of up to {MAX_WORD}"
        )));
    }
    Ok(())
}

/// Drops the sets and the kernels that no build has had since `before`.
pub(crate) async fn drop_unused_kernels(platform: &Platform, before: Timestamp) -> Result<()> {
    let before = before.date_naive();
    sqlx::query!("delete from kernel_sets where used_on < $1", before)
        .execute(&platform.db)
        .await?;
    loop {
        let dropped = sqlx::query!(
            "delete from kernels where id = any(array(select id from kernels where used_on < $1 limit $2 for update skip locked))",
            before - RENEWED_AFTER,
            DROPPED_AT_ONCE
        );
        if dropped.execute(&platform.db).await?.rows_affected() < DROPPED_AT_ONCE.unsigned_abs() {
            return Ok(());
        }
    }
}
