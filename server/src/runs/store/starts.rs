//! Starts attempts in batches, without their runs' locks: deleting a cell's row in `ready` takes the cell.
//!
//! This moves the cells itself, in SQL. A property test holds it to the model's answers.

use serde::Serialize;
use sqlx::types::Json;
use weft_model::CellRow;
use weft_pipelines::{Cpu, Version};
use weft_protocol::{AttemptId, Gpu, RunnerId, Timestamp, TokenId};

use crate::fleet::Class;
use crate::platform::error::Result;
use crate::platform::{Connection, Platform};

/// A runner's bid for a queued cell.
#[derive(Clone, Serialize)]
pub(crate) struct Start {
    pub cell: CellRow,
    /// With `rank`, this finds the cell's row in `ready`.
    pub class: Class,
    pub rank: Timestamp,
    pub runner: RunnerId,
    pub token: TokenId,
    /// The key of the runner's claim.
    pub key: String,
    /// Random. It goes into the attempt's token.
    pub nonce: i64,
    pub gpus: Vec<Gpu>,
    pub toolkit: Option<Version>,
    pub cpu: Cpu,
    pub declared: bool,
}

/// Gives the attempts that started. A bid fails if its cell is taken, locked or no longer queued, if its runner is out
/// of service, or if its claim has had a cell.
pub(crate) async fn start_attempts(
    platform: &Platform,
    db: &mut Connection,
    starts: &[Start],
) -> Result<Vec<AttemptId>> {
    let now = platform.clock.now();
    // No attempt starts before its cell was queued, whatever two servers' clocks say. A committed row of `ready` is
    // never updated, so its ctid names it.
    let attempts = sqlx::query_scalar!(
        r#"with free as (
               select asked.*, queued.*
               from jsonb_to_recordset($1) as asked (cell bigint, class bigint, rank timestamptz, runner bigint,
                       token bigint, key text, nonce bigint, gpus jsonb, toolkit text, cpu text, declared bool),
                   lateral (select ctid as place, run_id, since from ready
                            where (class, rank, cell_id) = (asked.class, asked.rank, asked.cell) for update skip locked) queued
               where (select token_id = asked.token and not draining and not stopped from runners where id = asked.runner)
                   and (select revoked_at is null from tokens where id = asked.token)),
           started as (
               insert into attempts (cell_id, run_id, runner_id, claim_key, nonce, status, gpus, toolkit, cpu, declared,
                                     lease_until, queued_at, started_at)
               select cell, run_id, runner, key, nonce, 'running', gpus, toolkit, cpu, declared, $3, since, greatest(since, $2)
               from free on conflict do nothing returning id, cell_id),
           taken as (delete from ready where ctid = any(array(select place from free join started on cell_id = cell)))
           update cells set status = 'running', why = null, attempt_id = (select id from started where cell_id = cells.id)
           where id = any(array(select cell_id from started)) returning attempt_id as "attempt!: AttemptId""#,
        Json(starts) as _,
        now,
        now + platform.settings.lease
    );
    Ok(attempts.fetch_all(db).await?)
}
