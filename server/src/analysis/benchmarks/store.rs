//! Stores what workers measure.

use itertools::Itertools;
use sqlx::types::Json;
use weft_model::benchmarks::rounds::{MAX_ROUNDS, Rounds};
use weft_model::benchmarks::{MAX_BENCHMARKS, MAX_NAME, MAX_UNIT};
use weft_protocol::{AttemptId, Benchmark, Direction, Measurement, RunId};

use crate::auth::LiveAttempt;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};

/// Stores an attempt's values. It keeps the first of each name, so they are safe to send twice.
pub(crate) async fn store_benchmarks(
    platform: &Platform,
    attempt: AttemptId,
    values: &[Measurement],
) -> Result<()> {
    if values.len() > MAX_BENCHMARKS {
        return Err(Error::TooLarge(format!(
            "a cell is limited to {MAX_BENCHMARKS} benchmarks; split the job"
        )));
    }
    if !values.iter().all(|it| it.benchmark.is_valid()) {
        return Err(Error::BadRequest(format!(
            "a benchmark's name must be one line of 1 to {MAX_NAME} bytes, and its unit of up to {MAX_UNIT}"
        )));
    }
    let column =
        |of: fn(&Benchmark) -> &str| values.iter().map(|it| of(&it.benchmark)).collect_vec();
    let mut tx = platform.begin().await?;
    // The lock keeps two uploads apart, which could otherwise pass the limit together.
    let live = sqlx::query!(
        "select id from attempts where id = $1 and status = 'running' for no key update",
        attempt.0
    );
    if live.fetch_optional(&mut *tx).await?.is_some() {
        sqlx::query!(
            "insert into benchmark_values
             select $1, * from unnest($2::float8[], $3::text[], $4::text[], $5::text[])
             where not exists (select from benchmark_values where attempt_id = $1)
             on conflict do nothing",
            attempt.0,
            &values.iter().map(|it| it.value).collect_vec(),
            column(|it| &it.name) as _,
            column(|it| &it.unit) as _,
            column(|it| it.direction.as_str()) as _
        )
        .execute(&mut *tx)
        .await?;
    }
    tx.commit().await
}

/// Stores the values of a comparison, and ignores those of any other attempt. They are safe to send twice.
pub(crate) async fn store_rounds(
    platform: &Platform,
    attempt: &LiveAttempt,
    rounds: &Rounds,
) -> Result<()> {
    if !rounds.is_valid() {
        return Err(Error::BadRequest(format!(
            "a comparison has up to {MAX_BENCHMARKS} benchmarks, each with a valid name, and 1 to {MAX_ROUNDS} values on both sides alike"
        )));
    }
    sqlx::query!(
        "insert into benchmark_rounds
         select a.id, (c.definition->'compared_with')::bigint, $2, $3 from attempts a join cells c on c.id = a.cell_id
         where a.id = $1 and c.definition ? 'compared_with'
         on conflict (attempt_id) do update set rounds = $3",
        attempt.id.0,
        attempt.tested.as_str(),
        Json(rounds) as _
    ).execute(&platform.db).await?;
    Ok(())
}

/// What an attempt measured, by name.
pub(crate) async fn attempt_benchmarks(
    platform: &Platform,
    attempt: AttemptId,
) -> Result<Vec<Measurement>> {
    let rows = sqlx::query!(
        r#"select name, unit, direction as "direction: Direction", value from benchmark_values
           where attempt_id = $1 order by name collate "C""#,
        attempt.0
    );
    let rows = rows.fetch_all(&platform.db).await?.into_iter();
    let values = rows.map(|row| Measurement {
        benchmark: Benchmark {
            name: row.name,
            unit: row.unit,
            direction: row.direction,
        },
        value: row.value,
    });
    Ok(values.collect())
}

/// Drops the values that an old run's attempts measured. What was concluded from them stays.
pub(crate) async fn drop_benchmarks(platform: &Platform, run: RunId) -> Result<()> {
    sqlx::query!(
        "with own as (select id from attempts where run_id = $1),
             rounds as (delete from benchmark_rounds where attempt_id = any(array(select id from own)))
         delete from benchmark_values where attempt_id = any(array(select id from own))",
        run.0
    )
    .execute(&platform.db)
    .await?;
    Ok(())
}
