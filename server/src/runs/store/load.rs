//! Loads a locked run for the model: whole, or just the cells that the end of an attempt can affect.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use weft_model::CellRow;
use weft_model::run::{CellRules, CellState, NeedGroup, Needs, Run};
use weft_protocol::CellStatus;

use super::RunRecord;
use crate::platform::Connection;
use crate::platform::error::Result;

/// The id of a [`NeedGroup`] in the database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct GroupId(pub i64);

pub(super) struct Loaded {
    pub run: Run,
    /// One for each of the run's groups.
    pub group_ids: Vec<GroupId>,
}

/// Loads every planned cell.
pub(super) async fn whole(db: &mut Connection, record: &RunRecord) -> Result<Loaded> {
    // Claims do not take the run's lock. They pass over these rows, so from here on no queued cell can start.
    sqlx::query!(
        "select count(*) from (select from ready where run_id = $1 for update) locked",
        record.id.0
    )
    .fetch_one(&mut *db)
    .await?;
    let mut loaded = cells(db, record, None).await?;
    let places = loaded.places();
    let groups = sqlx::query!(
        r#"select array(select need_id from need_groups where group_id = wanted.id) as "members!"
           from unnest($1::bigint[]) with ordinality wanted (id, place) order by place"#,
        &loaded.raw_group_ids()
    );
    for row in groups.fetch_all(db).await? {
        let members = row
            .members
            .iter()
            .filter_map(|member| places.get(&CellRow(*member)));
        loaded
            .run
            .groups
            .push(NeedGroup::new(members.copied().collect()));
    }
    Ok(loaded)
}

/// Loads the cell of an attempt that is ending, and the waiting cells that its end can release or block. If no other
/// cell is unfinished, the run may end, and is loaded whole.
pub(super) async fn around(
    db: &mut Connection,
    record: &RunRecord,
    cell: CellRow,
    passed: bool,
) -> Result<Loaded> {
    let mut rows = vec![cell.0];
    if passed {
        rows.extend(released_by(db, &[cell.0]).await?);
    } else {
        rows.extend(waiting_behind(db, cell).await?);
    }
    // `order by` starts at the end of the index that has no dead entries yet.
    let elsewhere = sqlx::query_scalar!(
        "select id from cells where run_id = $1 and finished_at is null and id not in (select unnest($2::bigint[]))
         order by required desc, id desc limit 1",
        record.id.0,
        &rows
    );
    match elsewhere.fetch_optional(&mut *db).await? {
        Some(_) => part(db, record, &rows).await,
        None => whole(db, record).await,
    }
}

/// Loads some running or waiting cells of a run that goes on whatever becomes of them.
pub(super) async fn part(db: &mut Connection, record: &RunRecord, rows: &[i64]) -> Result<Loaded> {
    let mut loaded = cells(db, record, Some(rows)).await?;
    loaded.run.has_unfinished_elsewhere = true;
    loaded.run.groups = vec![NeedGroup::new(Vec::new()); loaded.group_ids.len()];
    if loaded.group_ids.is_empty() {
        return Ok(loaded);
    }
    let places = loaded.places();
    let unpassed = sqlx::query!(
        r#"select wanted.place as "place!", need.id, need.key, need.status as "status: CellStatus"
           from unnest($1::bigint[]) with ordinality wanted (id, place),
               lateral (select need_id from need_groups where group_id = wanted.id offset 0) member,
               lateral (select id, key, status from cells where id = member.need_id limit 1) need
           where need.status <> 'passed'"#,
        &loaded.raw_group_ids()
    );
    for need in unpassed.fetch_all(db).await? {
        let group = &mut loaded.run.groups[need.place.unsigned_abs() as usize - 1];
        match places.get(&CellRow(need.id)) {
            Some(place) => group.members.push(*place),
            None => {
                group.elsewhere =
                    Needs::of(&need.key.into(), need.status).and(group.elsewhere.clone())
            }
        }
    }
    Ok(loaded)
}

/// The waiting cells with a group of needs of which these passes leave none unfinished.
pub(super) async fn released_by(db: &mut Connection, passed: &[i64]) -> Result<Vec<i64>> {
    // Members mostly pass in order, so a look from the end of a group finds an unfinished one at once.
    let released = sqlx::query_scalar!(
        r#"with complete as materialized (
               select group_id from (select distinct group_id from need_groups where need_id = any($1) offset 0) touched
               where (select need_id from need_groups
                      where group_id = touched.group_id and need_id <> all($1)
                          and (select finished_at from cells where id = need_id) is null
                      order by need_id desc limit 1) is null)
           select distinct cell_id as "cell!" from cell_need_groups
           where group_id = any(array(select group_id from complete))
               and (select status from cells where id = cell_id) = 'waiting'"#,
        passed
    );
    Ok(released.fetch_all(db).await?)
}

/// The waiting cells that need `cell`, directly or through each other.
async fn waiting_behind(db: &mut Connection, cell: CellRow) -> Result<HashSet<i64>> {
    let mut found = HashSet::new();
    let mut latest = vec![cell.0];
    while !latest.is_empty() {
        let dependants = sqlx::query_scalar!(
            "select cell_id from cell_need_groups
             where group_id = any(array(select distinct group_id from need_groups where need_id = any($1)))
                 and (select status from cells where id = cell_id) = 'waiting'",
            &latest
        );
        latest = dependants.fetch_all(&mut *db).await?;
        latest.retain(|dependant| found.insert(*dependant));
    }
    Ok(found)
}

/// Loads cells in the plan's order, and numbers the groups that they need. The caller loads those.
async fn cells(db: &mut Connection, record: &RunRecord, only: Option<&[i64]>) -> Result<Loaded> {
    let rows = sqlx::query!(
        r#"select c.id, c.key, c.status as "status: CellStatus", c.required, c.gpus, c.failures, c.errors,
               c.deploy, c.runs_always, c.guarded, c.attempt_id,
               array(select group_id from cell_need_groups where cell_id = c.id) as "groups!",
               result.declared as "declared?", result.artifacts_lost
           from cells c left join lateral (
               select declared, artifacts_blob is null and artifacts_bytes is not null as artifacts_lost
               from attempts where c.status = 'passed' and id = c.attempt_id limit 1) result on true
           where c.id = any(coalesce($2, array(select id from cells where run_id = $1 and planned)))
           order by c.position"#,
        record.id.0,
        only
    );
    let rows = rows.fetch_all(db).await?;
    let group_ids: Vec<_> = rows
        .iter()
        .flat_map(|row| &row.groups)
        .map(|id| GroupId(*id))
        .unique()
        .collect();
    let group_places: HashMap<GroupId, usize> = group_ids.iter().copied().zip(0..).collect();
    let cells = rows.into_iter().map(|row| CellState {
        id: row.key.into(),
        row: Some(CellRow(row.id)),
        status: row.status,
        required: row.required,
        uses_gpus: row.gpus > 0,
        rules: CellRules {
            is_deploy: row.deploy,
            runs_always: row.runs_always,
            is_guarded: row.guarded,
        },
        has_deployed: row.deploy && row.attempt_id.is_some(),
        need_groups: row
            .groups
            .iter()
            .map(|id| group_places[&GroupId(*id)])
            .collect(),
        failures: row.failures.unsigned_abs(),
        errors: row.errors.unsigned_abs(),
        artifacts_lost: row.artifacts_lost == Some(true),
        declared_gpu: row.gpus > 0 && row.declared == Some(true),
    });
    Ok(Loaded {
        run: Run {
            cells: cells.collect(),
            ..Run::new(record.head.clone())
        },
        group_ids,
    })
}

impl Loaded {
    fn places(&self) -> HashMap<CellRow, usize> {
        self.run
            .cells
            .iter()
            .zip(0..)
            .filter_map(|(cell, place)| Some((cell.row?, place)))
            .collect()
    }

    fn raw_group_ids(&self) -> Vec<i64> {
        self.group_ids.iter().map(|id| id.0).collect()
    }
}
