//! Reads and takes from the table of cells that can start now.

use sqlx::types::Json;
use sqlx::{PgConnection, PgPool};
use weft_protocol::{AttemptId, Machine, RunnerId, Timestamp};

use super::matching::{Match, Queue, Queued};
use super::{Class, Requirement};
use crate::app::App;

/// How many cells of each class are read at a time.
const FRONT: usize = 8;

/// The first cells of every class, less those `granted`. Its cost does not depend on the length of the queues.
pub(super) async fn fronts(db: &PgPool, granted: &[i64]) -> sqlx::Result<Vec<Queue>> {
    let rows = sqlx::query!(
        r#"with recursive classes as (
               (select class, requirement from ready order by class limit 1)
               union all
               select next.* from classes, lateral (
                   select class, requirement from ready where class > classes.class order by class limit 1) next)
           select class as "class!", requirement as "requirement!: Json<Requirement>",
               (select json_agg(json_build_array(cell_id, rank, since, avoid_runner)) from (
                    select cell_id, rank, since, avoid_runner from ready
                    where class = classes.class and cell_id <> all($1) order by rank, cell_id limit $2) front)
                   as "cells: Json<Vec<(i64, Timestamp, Timestamp, Option<RunnerId>)>>"
           from classes"#,
        granted,
        FRONT as i64
    );
    let queues = rows.fetch_all(db).await?.into_iter().filter_map(|row| {
        let Json(cells) = row.cells?;
        Some(Queue {
            class: Class(row.class),
            requirement: row.requirement.0,
            more: cells.len() == FRONT,
            cells: cells.into_iter().map(|(cell, rank, since, avoid)| Queued { cell, rank, since, avoid }).collect(),
            barren: false,
        })
    });
    Ok(queues.collect())
}

/// Starts an attempt, unless the cell has been taken or cancelled, or the runner may no longer have one.
pub(super) async fn take(
    app: &App,
    db: &mut PgConnection,
    matched: &Match,
    machine: &Machine,
    key: &str,
) -> sqlx::Result<Option<AttemptId>> {
    let now = app.clock.now();
    let attempt = sqlx::query_scalar!(
        "with taken as (
             delete from ready
             where cell_id = (select cell_id from ready where cell_id = $1 and class = $10 for update skip locked)
                 and exists (select from runners r join tokens t on t.id = r.token_id
                     where r.id = $2 and not r.draining and not r.stopped and t.revoked_at is null)
             returning run_id, since),
         attempt as (
             insert into attempts (cell_id, run_id, runner_id, claim_key, status, gpus, toolkit, cpu, declared,
                 lease_until, queued_at, started_at)
             select $1, run_id, $2, $3, 'running', $4, $5, $6, $7, $8, since, $9 from taken returning id)
         update cells set status = 'running', why = null, attempt_id = attempt.id from attempt where cells.id = $1
         returning attempt.id",
        matched.cell,
        matched.runner.0,
        key,
        Json(&matched.gpus) as _,
        matched.requirement.toolkit_on(machine).map(|version| version.as_str()),
        machine.cpu.as_str(),
        machine.declared,
        now + app.config.lease,
        now,
        matched.requirement.class().0
    );
    match attempt.fetch_optional(db).await {
        // A repeat of this claim has got its attempt in the meantime.
        Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(None),
        attempt => Ok(attempt?.map(AttemptId)),
    }
}
