//! Compares the kernels of a run's cells with those of the same cells on its base.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use sqlx::types::Json;
use weft_model::CellRow;
use weft_model::kernels::{self, BuiltKernel, Figures, KernelChange};
use weft_protocol::{AttemptId, KernelCounts, KernelSummary, RunId};

use crate::platform::error::Result;
use crate::platform::{Connection, Platform};

/// The most changes that are kept of one cell.
const MAX_CHANGES: usize = 2000;
/// How many runs of the commits before a run are searched for a build.
const MAX_BASE_RUNS: i64 = 100;

/// A cell that passed with `binaries`, and the nearest pass of the same cell on a commit before it.
struct Build {
    cell: CellRow,
    attempt: AttemptId,
    set: Vec<u8>,
    kernels: i32,
    base_run: Option<RunId>,
    base_set: Option<Vec<u8>>,
    distance: Option<i64>,
}

/// Compares those of a run's builds that have not been compared with their present base.
pub(in crate::analysis) async fn record(platform: &Platform, run: RunId) -> Result<()> {
    let builds = builds(&mut platform.db.acquire().await?, run).await?;
    for build in builds {
        let changes = match &build.base_set {
            Some(base) => changes(platform, base, &build.set).await?,
            None => None,
        };
        let mut summary = KernelSummary {
            kernels: build.kernels.unsigned_abs(),
            ..KernelSummary::default()
        };
        if let Some(changes) = &changes {
            summary.base_run = build.base_run;
            summary.commits_before_base = build
                .distance
                .and_then(|commits| commits.try_into().ok())
                .unwrap_or(0);
            summary.counts = KernelCounts::of(changes);
        }
        let mut changes = changes.unwrap_or_default();
        changes.truncate(MAX_CHANGES);
        sqlx::query!(
            "insert into kernel_changes values ($1, $2, $3, $4, $5)
             on conflict (run_id, cell_id) do update set attempt_id = $3, summary = $4, changes = $5",
            run.0,
            build.cell.0,
            build.attempt.0,
            Json(summary) as _,
            Json(changes) as _
        )
        .execute(&platform.db)
        .await?;
    }
    Ok(())
}

/// The base's run need not have ended: its builds are mostly done long before its tests. A run that was given other
/// inputs is no base, since those may have changed its kernels.
async fn builds(db: &mut Connection, run: RunId) -> Result<Vec<Build>> {
    let builds = sqlx::query_as!(
        Build,
        r#"with built as materialized (
               select c.id, c.key, c.requirement->>'os' as os, k.attempt_id, k.set_id, k.kernels
               from cells c, lateral (select * from attempt_kernels where attempt_id = c.attempt_id limit 1) k
               where c.run_id = $1 and c.planned and c.status = 'passed'),
           earlier as materialized (
               select b.id, ancestor.place from runs r, unnest(r.ancestors) with ordinality ancestor (commit, place), lateral (
                   select id from runs
                   where repo_id = r.repo_id and commit = ancestor.commit and tested = commit and not fork and id <> r.id
                       and not inputs ? 'comparisons' and (not inputs ? 'given' or inputs->'given' = r.inputs->'given')
                   order by id desc limit $2) b
               where r.id = $1 and exists (select from built) order by ancestor.place, b.id desc limit $2)
           select built.id as "cell!", built.attempt_id as "attempt!", built.set_id as "set!", built.kernels as "kernels!",
               base.run as "base_run?: RunId", base.set_id as "base_set?", base.place - 1 as distance
           from built left join lateral (
               select earlier.id as run, earlier.place, found.set_id from earlier, lateral (
                   select k.set_id from cells c join attempt_kernels k on k.attempt_id = c.attempt_id
                   where c.run_id = earlier.id and c.planned and c.key = built.key and c.status = 'passed'
                       and c.requirement->>'os' = built.os limit 1) found
               order by earlier.place, earlier.id desc limit 1) base on true
           where not exists (select from kernel_changes
                             where run_id = $1 and cell_id = built.id and attempt_id = built.attempt_id
                                 and (summary->>'base_run')::bigint = base.run)"#,
        run.0,
        MAX_BASE_RUNS
    );
    Ok(builds.fetch_all(db).await?)
}

/// What differs between two sets. `None` if one of them, or a kernel in which they differ, is no longer stored.
async fn changes(
    platform: &Platform,
    before: &[u8],
    after: &[u8],
) -> Result<Option<Vec<KernelChange>>> {
    if before == after {
        return Ok(Some(Vec::new()));
    }
    let Some((before, after)) = ids_in(platform, before)
        .await?
        .zip(ids_in(platform, after).await?)
    else {
        return Ok(None);
    };
    // Side by side, since each can hold a hundred thousand kernels.
    let only_in = |one: &HashSet<i64>, other| {
        tokio::spawn(read(
            platform.clone(),
            one.difference(other).copied().collect(),
        ))
    };
    let (gone, new) = (only_in(&before, &after), only_in(&after, &before));
    let (gone, new) = (gone.await??, new.await??);
    Ok(gone
        .zip(new)
        .map(|(gone, new)| kernels::compare(&gone, &new)))
}

async fn ids_in(platform: &Platform, set: &[u8]) -> Result<Option<HashSet<i64>>> {
    let ids = sqlx::query_scalar!("select kernels from kernel_sets where id = $1", set);
    Ok(ids
        .fetch_optional(&platform.db)
        .await?
        .map(HashSet::from_iter))
}

/// These kernels, if all of them are stored.
async fn read(platform: Platform, ids: Vec<i64>) -> Result<Option<BTreeSet<BuiltKernel>>> {
    let rows = sqlx::query!(
        "select arch, name, fingerprint, registers, stack, shared, spills, code_bytes from kernels where id = any($1)",
        &ids.iter().copied().sorted_unstable().collect_vec()
    );
    let rows = rows.fetch_all(&platform.db).await?;
    let is_whole = rows.len() == ids.len();
    let figure = |stored: Option<i64>| stored?.try_into().ok();
    let kernels = rows.into_iter().map(|row| BuiltKernel {
        arch: row.arch,
        name: row.name,
        fingerprint: row.fingerprint,
        figures: Figures {
            registers: figure(row.registers),
            stack: figure(row.stack),
            shared: figure(row.shared),
            spills: figure(row.spills),
            code_bytes: figure(row.code_bytes),
        },
    });
    Ok(is_whole.then(|| kernels.collect()))
}
