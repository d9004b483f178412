//! When a run should end, and where its cells stand in the queue. Both are worked out when they are read.

use std::collections::HashMap;

use chrono::TimeDelta;
use itertools::Itertools;
use sqlx::types::Json;
use weft_model::schedule::{self, Unfinished};
use weft_protocol::{CellStatus, Run, RunCell, RunId, RunStatus, RunnerId, Timestamp};

use crate::fleet::{Capacity, Requirement, SeatMap};
use crate::platform::Platform;
use crate::platform::error::Result;

/// Gives each queued cell its place among the queued cells, of any run, that ask the same of a runner.
pub(crate) async fn add_queue_places(platform: &Platform, run: &mut Run) -> Result<()> {
    if !run
        .cells
        .iter()
        .any(|cell| cell.status == CellStatus::Queued)
    {
        return Ok(());
    }
    let rows = sqlx::query!(
        r#"select (select key from cells where id = cell_id) as "key!", place as "place!"
           from (select cell_id, run_id, row_number() over (partition by class order by rank, cell_id) as place
                 from ready where class = any(array(select distinct class from ready where run_id = $1))) placed
           where run_id = $1"#,
        run.head.id.0
    );
    let rows = rows.fetch_all(&platform.db).await?.into_iter();
    let places: HashMap<_, _> = rows.map(|row| (row.key, row.place)).collect();
    for cell in run
        .cells
        .iter_mut()
        .filter(|cell| cell.status == CellStatus::Queued)
    {
        cell.queue_place = places
            .get(cell.cell.id.as_str())
            .and_then(|place| (*place).try_into().ok());
    }
    Ok(())
}

/// Adds the queue's places, and the expected end. `run` must have all of its cells.
pub(crate) async fn add_forecast(platform: &Platform, run: &mut Run) -> Result<()> {
    if run.head.status == RunStatus::Running {
        add_queue_places(platform, run).await?;
        run.expected_end = expected_end(platform, run).await?;
    }
    Ok(())
}

/// The unfinished cells of a run that ask the same of a runner.
struct UnfinishedClass {
    requirement: Json<Requirement>,
    /// The id, the expected time and the chain of each.
    cells: Json<Vec<(String, Option<f64>, f64)>>,
    /// The rank of the last of them.
    last_rank: Timestamp,
}

/// `None` if a cell's job has never passed, or no runner can take one.
async fn expected_end(platform: &Platform, run: &Run) -> Result<Option<Timestamp>> {
    let now = platform.clock.now();
    let classes = sqlx::query_as!(
        UnfinishedClass,
        r#"select requirement as "requirement: Json<Requirement>",
               json_agg(json_build_array(key, expected_secs, chain_secs)) as "cells!: Json<Vec<(String, Option<f64>, f64)>>",
               (select coalesce(front_rank, queued_at) from runs where id = $1) + make_interval(secs => max(delay_secs))
                   as "last_rank!"
           from cells where run_id = $1 and planned and finished_at is null group by requirement"#,
        run.head.id.0
    );
    let classes = classes.fetch_all(&platform.db).await?;
    let Some(cells) = unfinished(&run.cells, &classes, now).filter(|cells| !cells.is_empty())
    else {
        return Ok(None);
    };
    let capacity = Capacity::read(platform).await?;
    let mut seats = SeatMap::new(&capacity, classes.iter().map(|class| &class.requirement.0));
    for running in running_attempts(platform, &seats.runners(), now).await? {
        seats.occupy(running.runner, running.gpu.as_deref(), running.secs);
    }
    for (class, secs) in work_ahead(platform, run.head.id, &classes)
        .await?
        .into_iter()
        .enumerate()
    {
        seats.delay_class(class, secs);
    }
    let secs = schedule::time_to_end(&cells, &seats.into());
    Ok(secs.and_then(|secs| {
        now.checked_add_signed(TimeDelta::try_milliseconds((secs * 1000.0) as i64)?)
    }))
}

/// `None` if the time of one is not known. A cell that has ended since the run was read is left out.
fn unfinished(
    cells: &[RunCell],
    classes: &[UnfinishedClass],
    now: Timestamp,
) -> Option<Vec<Unfinished>> {
    let stored = classes.iter().enumerate().flat_map(|(class, stored)| {
        stored
            .cells
            .iter()
            .map(move |(id, secs, chain)| (id.as_str(), (class, *secs, *chain)))
    });
    let stored: HashMap<_, _> = stored.collect();
    let cells = cells
        .iter()
        .filter(|cell| stored.contains_key(cell.cell.id.as_str()))
        .collect_vec();
    let places: HashMap<_, _> = cells.iter().map(|cell| &cell.cell.id).zip(0..).collect();
    let describe = |cell: &&RunCell| {
        let (class, secs, chain) = stored[cell.cell.id.as_str()];
        let running = cell
            .attempts
            .last()
            .filter(|_| cell.status == CellStatus::Running);
        let spent = running.map_or(0.0, |attempt| (now - attempt.started_at).as_seconds_f64());
        Some(Unfinished {
            needs: cell
                .cell
                .needs
                .iter()
                .filter_map(|need| places.get(need).copied())
                .collect(),
            secs: (secs? - spent).max(0.0),
            chain,
            class: running.is_none().then_some(class),
        })
    };
    cells.iter().map(describe).collect()
}

struct RunningAttempt {
    runner: RunnerId,
    /// The first of its GPUs.
    gpu: Option<String>,
    /// How long it should still take.
    secs: f64,
}

async fn running_attempts(
    platform: &Platform,
    runners: &[RunnerId],
    now: Timestamp,
) -> Result<Vec<RunningAttempt>> {
    // `+ 0` has the planner read the small index of live attempts.
    let running = sqlx::query_as!(
        RunningAttempt,
        r#"select runner_id as runner, gpus->0->>'id' as gpu,
               greatest((select expected_secs from cells where id = cell_id) - date_part('epoch', $2 - started_at), 0) as "secs!"
           from attempts where status = 'running' and runner_id + 0 in (select unnest($1::bigint[]))"#,
        runners as _,
        now
    );
    Ok(running.fetch_all(&platform.db).await?)
}

/// For each class, the expected time of the other runs' queued cells that go before this run's last.
async fn work_ahead(
    platform: &Platform,
    run: RunId,
    classes: &[UnfinishedClass],
) -> Result<Vec<f64>> {
    let (ids, ranks): (Vec<i64>, Vec<Timestamp>) = classes
        .iter()
        .map(|class| (class.requirement.class().0, class.last_rank))
        .unzip();
    let ahead = sqlx::query_scalar!(
        r#"select (select coalesce(sum(expected_secs), 0) from ready
                   where class = own.class and rank < own.rank and run_id <> $1) as "secs!"
           from unnest($2::bigint[], $3::timestamptz[]) with ordinality own (class, rank, place) order by place"#,
        run.0,
        &ids,
        &ranks
    );
    Ok(ahead.fetch_all(&platform.db).await?)
}
