//! The table `ready`, which has a row for each queued cell, unless that is held back for a comparison of its inputs, or
//! is a deploy that waits its turn.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use sqlx::types::Json;
use weft_model::CellRow;
use weft_model::run::{CellState, Command, Head};
use weft_pipelines::Cpu;
use weft_protocol::{MAX_USAGE_DAYS, RunId, RunnerId, Timestamp};

use super::Locked;
use super::load::GroupId;
use crate::fleet::{Capacity, Class, Requirement};
use crate::platform::error::Result;
use crate::platform::signals::Signal;
use crate::platform::{Platform, Tx};
use crate::runs::rank::BEYOND_ALL_DELAYS;

/// Bounds the memory that one statement takes, here and in Postgres.
const CELLS_AT_ONCE: usize = 1000;

/// Gives queued cells their rows.
pub(super) async fn add(
    tx: &mut Tx,
    head: &Head,
    cells: &[&CellState],
    group_ids: &[GroupId],
) -> Result<()> {
    let groups_of = |cell: &CellState| {
        cell.need_groups
            .iter()
            .map(|group| group_ids[*group])
            .collect_vec()
    };
    let cpus = building_cpus(
        tx,
        &cells
            .iter()
            .flat_map(|cell| groups_of(cell))
            .unique()
            .collect_vec(),
    )
    .await?;
    for cells in cells.chunks(CELLS_AT_ONCE) {
        let by_row: HashMap<i64, &CellState> = cells
            .iter()
            .filter_map(|cell| Some((cell.row?.0, *cell)))
            .collect();
        let rows = by_row.keys().copied().collect_vec();
        let stored = sqlx::query!(
            r#"select id, requirement as "requirement: Json<Requirement>", delay_secs, expected_secs, chain_secs
               from cells where id = any($1)"#,
            &rows
        );
        let queued = stored.fetch_all(&mut **tx).await?.into_iter().map(|row| {
            // Artifacts from several kinds of CPU are being collected, not run.
            let groups = groups_of(by_row[&row.id]);
            // Nor can one system run another's programs.
            let builds = groups.iter().filter_map(|group| cpus.get(group)).flatten();
            let built_on = builds.filter(|(os, _)| *os == row.requirement.os).map(|(_, cpu)| cpu).all_equal_value().ok();
            let requirement = row.requirement.0.built_on(built_on.copied());
            serde_json::json!({
                "cell": row.id, "class": requirement.class(), "requirement": requirement, "delay": row.delay_secs,
                "expected": row.expected_secs, "chain": row.chain_secs,
            })
        });
        sqlx::query!(
            "insert into ready (cell_id, run_id, class, requirement, rank, since, expected_secs, chain_secs)
             select cell, $1, class, requirement,
                 coalesce((select front_rank from runs where id = $1), $3) + make_interval(secs => delay), $4, expected, chain
             from jsonb_to_recordset($2)
                 as queued (cell bigint, class bigint, requirement jsonb, delay float8, expected float8, chain float8)",
            head.id.0,
            serde_json::Value::from_iter(queued),
            head.queued_at,
            tx.now
        )
        .execute(&mut **tx)
        .await?;
        tx.signal(Signal::Ready);
    }
    Ok(())
}

/// The systems and the kinds of CPU on which the members of each group made their artifacts.
async fn building_cpus(
    tx: &mut Tx,
    groups: &[GroupId],
) -> Result<HashMap<GroupId, Vec<(String, Cpu)>>> {
    if groups.is_empty() {
        return Ok(HashMap::new());
    }
    let rows = sqlx::query!(
        r#"select distinct group_id, (select cpu from attempts
                                      where id = (select attempt_id from cells where id = need_id)
                                          and artifacts_bytes is not null),
               (select requirement->>'os' from cells where id = need_id) as os
           from need_groups where group_id = any($1)"#,
        &groups.iter().map(|group| group.0).collect_vec()
    );
    let rows = rows.fetch_all(&mut **tx).await?;
    Ok(rows
        .into_iter()
        .filter_map(|row| Some((GroupId(row.group_id), (row.os?, row.cpu?.parse().ok()?))))
        .into_group_map())
}

/// Takes cells off the queue that no runner has taken. How long they waited for a GPU goes on record, since no attempt
/// will show it.
pub(super) async fn remove(tx: &mut Tx, cells: &[i64]) -> Result<()> {
    if cells.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "with removed as (
             delete from ready where cell_id = any($1)
             returning requirement->'gpus'->>'chip' as arch, greatest(date_part('epoch', $2 - since), 0) as secs),
         expired as (
             delete from ended_waits where id in (select id from ended_waits where ended_at < $3 for update skip locked))
         insert into ended_waits (arch, ended_at, cells, total_secs, longest_secs)
         select arch, $2, count(*), sum(secs), max(secs) from removed where arch <> '' group by arch",
        cells,
        tx.now,
        tx.now - chrono::Days::new(MAX_USAGE_DAYS.into())
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

impl Locked<'_> {
    /// Ranks this run's cells before those of every run that has not ended, now and when more of them are queued.
    pub(in crate::runs) async fn move_to_front(&mut self) -> Result<()> {
        let first = sqlx::query_scalar!(
            r#"select least(min(coalesce(front_rank, queued_at)), $1) as "first!" from runs where finished_at is null"#,
            self.tx.now
        );
        let front: Timestamp = first.fetch_one(&mut **self.tx).await? - BEYOND_ALL_DELAYS;
        sqlx::query!(
            "with moved as (update runs set front_rank = $2 where id = $1)
             update ready set rank = $2 + make_interval(secs => (select delay_secs from cells where id = cell_id))
             where run_id = $1",
            self.record.id.0,
            front
        )
        .execute(&mut **self.tx)
        .await?;
        self.tx.signal(Signal::Ready);
        Ok(())
    }
}

/// Keeps a cell that this transaction has queued off the runner that has just failed it, if another could take it.
pub(super) async fn avoid(
    tx: &mut Tx,
    capacity: &Capacity,
    cell: CellRow,
    runner: RunnerId,
) -> Result<()> {
    let queued = sqlx::query_scalar!(
        r#"select requirement as "it: Json<Requirement>" from ready where cell_id = $1"#,
        cell.0
    );
    let requirement = queued.fetch_optional(&mut **tx).await?;
    if requirement
        .is_some_and(|requirement| capacity.able(&requirement).any(|other| other != runner))
    {
        sqlx::query!(
            "update ready set avoid_runner = $2 where cell_id = $1",
            cell.0,
            runner.0
        )
        .execute(&mut **tx)
        .await?;
    }
    Ok(())
}

/// Ends the cells of a class that were queued before `deadline`, because no runner can take them.
pub(crate) async fn give_up_on_runners(
    platform: &Platform,
    class: Class,
    deadline: Timestamp,
    why: &str,
) -> Result<()> {
    // A cell that seems to be from the future was queued while the clock was ahead.
    let future = platform.clock.now() + platform.settings.no_runner_timeout;
    let overdue = |run: Option<i64>| {
        sqlx::query!(
            r#"select run_id, (select key from cells where id = cell_id) as "cell!" from ready
               where class = $1 and (since <= $2 or since > $3) and run_id = coalesce($4, run_id)"#,
            class.0,
            deadline,
            future,
            run
        )
    };
    let runs: BTreeSet<i64> = overdue(None)
        .fetch_all(&platform.db)
        .await?
        .iter()
        .map(|row| row.run_id)
        .collect();
    for run in runs {
        let mut tx = platform.begin().await?;
        let mut locked = super::lock(&mut tx, RunId(run)).await?;
        let cells = overdue(Some(run)).fetch_all(&mut **locked.tx).await?;
        let cells = cells.into_iter().map(|row| row.cell.into()).collect();
        locked
            .apply(Command::NoRunner {
                cells,
                why: why.to_owned(),
            })
            .await?;
        tx.commit().await?;
    }
    Ok(())
}
