//! How long cells usually take.

use std::collections::HashMap;

use itertools::Itertools;
use weft_pipelines::Cell;
use weft_protocol::{RepoId, RunId, Timestamp};

use crate::platform::error::Result;
use crate::platform::{Connection, Platform};

/// What every cell counts for in a repository that has run none. Chains are then compared by their number of cells.
const FIRST_GUESS: f64 = 60.0;
/// Keeps a required cell's chain above an optional one's, which is zero.
const SHORTEST: f64 = 0.001;

/// Moves each cell's usual time halfway to what its pass in this run took. A fork's code could make up any time, and a
/// retry of a part of a share is quicker than the cell.
pub(crate) async fn record_times(platform: &Platform, run: RunId) -> Result<()> {
    sqlx::query!(
        "insert into cell_times as t
         select r.repo_id, c.key, c.job, greatest(date_part('epoch', a.finished_at - a.started_at), 0), $2
         from runs r join cells c on c.run_id = r.id,
             lateral (select started_at, finished_at from attempts where id = c.attempt_id limit 1) a
         where r.id = $1 and not r.fork and c.planned and c.status = 'passed' and c.reused_from is null
             and not exists (select from shares where attempt_id = c.attempt_id and kept_from is not null)
         order by c.key
         on conflict (repo_id, cell) do update set secs = (t.secs + excluded.secs) / 2, seen_at = $2",
        run.0,
        platform.clock.now()
    )
    .execute(&platform.db)
    .await?;
    Ok(())
}

/// Forgets the cells that have not passed since `before`.
pub(crate) async fn forget_times(platform: &Platform, before: Timestamp) -> Result<()> {
    sqlx::query!(
        "delete from cell_times where ctid = any(array(select ctid from cell_times where seen_at < $1 for update skip locked))",
        before
    )
    .execute(&platform.db)
    .await?;
    Ok(())
}

/// The usual time of each cell, or for one that has never passed, the mean of its job's cells.
pub(super) async fn expected(
    db: &mut Connection,
    repo: RepoId,
    cells: &[Cell],
) -> Result<Vec<Option<f64>>> {
    let own = sqlx::query!(
        "select cell, secs from cell_times where repo_id = $1 and cell = any($2)",
        repo.0,
        &cells.iter().map(|cell| cell.id.as_str()).collect_vec() as _
    );
    let own = own.fetch_all(&mut *db).await?.into_iter();
    let own: HashMap<_, _> = own.map(|row| (row.cell, row.secs)).collect();
    let mut of_job = HashMap::new();
    if own.len() < cells.len() {
        let means = sqlx::query!(
            r#"select job, avg(secs) as "secs!" from cell_times where repo_id = $1 group by job"#,
            repo.0
        );
        of_job.extend(
            means
                .fetch_all(db)
                .await?
                .into_iter()
                .map(|row| (row.job, row.secs)),
        );
    }
    let of_cell = |cell: &Cell| own.get(cell.id.as_str()).or(of_job.get(&cell.job)).copied();
    Ok(cells.iter().map(of_cell).collect())
}

/// A time for every cell. One of a new job counts for the mean of the others.
pub(super) fn with_guesses(expected: &[Option<f64>]) -> Vec<f64> {
    let guess = match expected.iter().flatten().count() {
        0 => FIRST_GUESS,
        known => expected.iter().flatten().sum::<f64>() / known as f64,
    };
    expected
        .iter()
        .map(|secs| secs.unwrap_or(guess).max(SHORTEST))
        .collect()
}
