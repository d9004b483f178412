//! Stores the tests that a worker uploads.

use sha2::{Digest, Sha256};
use weft_protocol::{
    AttemptId, MAX_TEST_BATCH, MAX_TEST_MESSAGE, MAX_TEST_NAME, MAX_TESTS, RepoId, TestResult,
};

use crate::auth::LiveAttempt;
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, Tx};

pub(crate) fn test_id(repo: RepoId, name: &str) -> i64 {
    let hash = Sha256::new()
        .chain_update(repo.0.to_be_bytes())
        .chain_update(name)
        .finalize();
    i64::from_be_bytes(std::array::from_fn(|at| hash[at]))
}

/// Stores a batch of tests. It keeps the first result of each name, so a batch is safe to send twice.
pub(crate) async fn store_tests(
    platform: &Platform,
    attempt: &LiveAttempt,
    tests: &[TestResult],
) -> Result<()> {
    check(tests)?;
    // In one order, so that two uploads of the same new names cannot deadlock.
    let mut rows: Vec<(i64, &TestResult)> = tests
        .iter()
        .map(|test| (test_id(attempt.repo, &test.name), test))
        .collect();
    rows.sort_by_key(|(id, _)| *id);
    let (ids, tests): (Vec<i64>, Vec<&TestResult>) = rows.into_iter().unzip();
    tokio::try_join!(
        store_names(platform, attempt.repo, &ids, &tests),
        store_results(platform, attempt, &ids, &tests)
    )?;
    Ok(())
}

fn check(tests: &[TestResult]) -> Result<()> {
    if tests.len() > MAX_TEST_BATCH {
        return Err(Error::TooLarge(format!(
            "send at most {MAX_TEST_BATCH} tests at a time"
        )));
    }
    if tests.iter().any(|test| {
        !(1..=MAX_TEST_NAME).contains(&test.name.len()) || test.name.contains(char::is_control)
    }) {
        return Err(Error::BadRequest(format!(
            "a test's name must be one line of 1 to {MAX_TEST_NAME} bytes"
        )));
    }
    if tests
        .iter()
        .filter_map(|test| test.message.as_ref())
        .any(|message| message.len() > MAX_TEST_MESSAGE)
    {
        return Err(Error::BadRequest(format!(
            "a test's message is limited to {MAX_TEST_MESSAGE} bytes"
        )));
    }
    Ok(())
}

async fn store_names(
    platform: &Platform,
    repo: RepoId,
    ids: &[i64],
    tests: &[&TestResult],
) -> Result<()> {
    let names: Vec<&str> = tests.iter().map(|test| test.name.as_str()).collect();
    sqlx::query!(
        "insert into tests select id, $1, name from unnest($2::bigint[], $3::text[]) t (id, name) on conflict do nothing",
        repo.0,
        ids,
        &names as _
    )
    .execute(&platform.db)
    .await?;
    Ok(())
}

async fn store_results(
    platform: &Platform,
    attempt: &LiveAttempt,
    ids: &[i64],
    tests: &[&TestResult],
) -> Result<()> {
    let outcomes: Vec<&str> = tests.iter().map(|test| test.outcome.as_str()).collect();
    let messages: Vec<Option<&str>> = tests.iter().map(|test| test.message.as_deref()).collect();
    let durations: Vec<Option<i32>> = tests
        .iter()
        .map(|test| test.duration_ms.map(|ms| ms.try_into().unwrap_or(i32::MAX)))
        .collect();

    let mut tx = platform.begin().await?;
    attempt.keep_running(&mut tx).await?;
    let total = sqlx::query_scalar!(
        r#"with added as (
               insert into test_results
               select $1, * from unnest($3::bigint[], $4::int[], $5::text[], $6::text[])
               on conflict do nothing returning outcome)
           insert into test_reports as r
           select $1, $2, count(*) filter (where outcome in ('passed', 'flaky', 'unexpected_pass')),
               count(*) filter (where outcome = 'failed'), count(*) filter (where outcome = 'expected_failure'),
               count(*) filter (where outcome = 'skipped'), count(*) filter (where outcome = 'flaky')
           from added
           on conflict (attempt_id) do update set
               passed = r.passed + excluded.passed, failed = r.failed + excluded.failed,
               expected_failures = r.expected_failures + excluded.expected_failures,
               skipped = r.skipped + excluded.skipped, flaky = r.flaky + excluded.flaky
           returning passed + failed + expected_failures + skipped as "total!""#,
        attempt.id.0,
        attempt.run.0,
        ids,
        &durations as _,
        &outcomes as _,
        &messages as _
    );
    if total.fetch_one(&mut *tx).await?.unsigned_abs() as usize > MAX_TESTS {
        return Err(Error::TooLarge(format!(
            "a cell is limited to {MAX_TESTS} tests; split the job with `shards`"
        )));
    }
    tx.commit().await
}

/// Gives a retry that ran only some items the earlier attempt's results of the other tests. A flake stays that attempt's.
pub(crate) async fn keep_tests(tx: &mut Tx, attempt: AttemptId, earlier: AttemptId) -> Result<()> {
    sqlx::query!(
        "with kept as (
             insert into test_results (attempt_id, test_id, duration_ms, outcome)
             select $1, test_id, duration_ms, case outcome when 'flaky' then 'passed' else outcome end from test_results
             where attempt_id = $2 and outcome not in ('failed', 'expected_failure')
             on conflict do nothing returning outcome)
         insert into test_reports as r
         select $1, (select run_id from attempts where id = $1), count(*) filter (where outcome <> 'skipped'), 0, 0,
             count(*) filter (where outcome = 'skipped'), 0
         from kept
         on conflict (attempt_id) do update set passed = r.passed + excluded.passed, skipped = r.skipped + excluded.skipped",
        attempt.0,
        earlier.0
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
