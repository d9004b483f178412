//! Reads the table of cells that can start now.

use sqlx::types::Json;
use weft_model::CellRow;
use weft_protocol::{RunId, RunnerId, Timestamp};

use super::matching::{Queue, Queued};
use crate::fleet::{Class, Requirement};
use crate::platform::{CLOCK_TOLERANCE, Database};

/// How many cells of each class are read at a time.
const FRONT: usize = 8;

/// The fields of a [`Queued`], in their order.
type ReadyRow = (CellRow, RunId, f64, Timestamp, Timestamp, Option<RunnerId>);

/// The first cells of every class, less those `granted`. Its cost does not depend on the length of the queues.
pub(super) async fn fronts(
    db: &Database,
    granted: &[CellRow],
    now: Timestamp,
) -> sqlx::Result<Vec<Queue>> {
    let rows = sqlx::query!(
        r#"with recursive classes as (
               (select class, requirement from ready order by class limit 1)
               union all
               select next.* from classes, lateral (
                   select class, requirement from ready where class > classes.class order by class limit 1) next)
           select class as "class!", requirement as "requirement!: Json<Requirement>",
               (select json_agg(json_build_array(cell_id, run_id, chain_secs, rank, since, avoid_runner)) from (
                    select cell_id, run_id, chain_secs, rank, since, avoid_runner from ready
                    where class = classes.class and cell_id <> all($1) order by rank, cell_id limit $2) front)
                   as "cells: Json<Vec<ReadyRow>>"
           from classes"#,
        granted as _,
        FRONT as i64
    );
    // A cell that seems to be from the future was queued while the clock was ahead, and has waited long enough.
    let mended = |since: Timestamp| {
        if since > now + CLOCK_TOLERANCE {
            Timestamp::UNIX_EPOCH
        } else {
            since
        }
    };
    let queues = rows.fetch_all(db).await?.into_iter().filter_map(|row| {
        let Json(cells) = row.cells?;
        Some(Queue {
            class: Class(row.class),
            requirement: row.requirement.0,
            more: cells.len() == FRONT,
            cells: cells
                .into_iter()
                .map(|(cell, run, chain, rank, since, avoid)| Queued {
                    cell,
                    run,
                    chain,
                    rank,
                    since: mended(since),
                    avoid,
                })
                .collect(),
            unservable: false,
        })
    });
    Ok(queues.collect())
}
