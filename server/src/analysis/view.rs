//! Tests and findings as the API shows them.

use std::collections::HashMap;

use itertools::Itertools;
use sqlx::types::Json;
use weft_protocol::{
    AttemptId, AttemptTests, Bisection, BisectionStatus, BreakingCommit, Diagnosis, Evidence,
    Finding, Run, RunCell, TestCounts, TestFilter, TestOutcome, TestResult,
};

use super::store::test_id;
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, text};
use crate::quarantine::{self, Excused};
use crate::runs;

const DEFAULT_PAGE: u32 = 200;
const MAX_PAGE: u32 = 10_000;
/// A run's failed cells share this many names, within the bounds for one cell.
const NAMES_IN_A_RUN: usize = 10_000;
const NAMES_IN_A_CELL: (usize, usize) = (5, 1000);
/// How many of a run's failed cells get their messages, or the end of their log.
const CELLS_IN_DETAIL: usize = 100;
const MESSAGES_IN_A_CELL: usize = 3;
const MAX_MESSAGE: usize = 500;

/// Adds what results say to a run's cells.
pub(crate) async fn attach(platform: &Platform, run: &mut Run) -> Result<()> {
    let attempts: Vec<i64> = run
        .cells
        .iter()
        .filter_map(|cell| Some(cell.result?.0))
        .collect();
    let explanations = sqlx::query!(
        r#"select c.key, f.evidence as "evidence: Json<Evidence>", b.status as "status?: BisectionStatus",
               b.why as "why?", b.culprit as "culprit?: Json<BreakingCommit>"
           from findings f join cells c on c.id = f.cell_id left join bisections b on b.cell_id = f.cell_id
           where f.run_id = $1 and c.run_id = $1 and c.planned and c.finding is not null"#,
        run.head.id.0
    );
    let diagnoses = sqlx::query!(
        r#"select id, diagnosis as "diagnosis!: Json<Diagnosis>" from attempts
           where run_id = $1 and status in ('failed', 'timed_out') and diagnosis is not null"#,
        run.head.id.0
    );
    let explanations = explanations.fetch_all(&platform.db).await?;
    let mut explanations: HashMap<_, _> = explanations
        .into_iter()
        .map(|row| (row.key.clone(), row))
        .collect();
    let diagnoses = diagnoses.fetch_all(&platform.db).await?.into_iter();
    let mut diagnoses: HashMap<_, _> = diagnoses
        .map(|row| (AttemptId(row.id), row.diagnosis.0))
        .collect();
    let counts = counts(platform, &attempts).await?;
    let mut failed = failed_tests(platform, &counts).await?;
    let excused = match counts.values().any(|counts| counts.expected_failures > 0) {
        true => quarantine::excused_in(&mut platform.db.acquire().await?, &attempts).await?,
        false => HashMap::new(),
    };

    for cell in &mut run.cells {
        for attempt in &mut cell.attempts {
            attempt.diagnosis = diagnoses.remove(&attempt.id);
        }
        // A cell that waits to run again still points at its last attempt.
        if cell.status.is_finished()
            && let Some(result) = cell.result
        {
            cell.tests = counts.get(&result).copied();
            cell.failed_tests = failed.remove(&result).unwrap_or_default();
            for Excused { quarantine, tests } in excused.get(&result).into_iter().flatten() {
                cell.warnings.push(format!(
                    "{} failed, and is {}",
                    text::list(tests, 3),
                    quarantine.in_words()
                ));
            }
            cell.diagnosis = cell
                .attempts
                .last()
                .and_then(|attempt| attempt.diagnosis.clone());
        }
        if let Some(row) = explanations.remove(cell.cell.id.as_str()) {
            let culprit = row.culprit.map(|culprit| culprit.0);
            cell.evidence = Some(row.evidence.0);
            cell.bisection = row.status.zip(row.why).map(|(status, why)| Bisection {
                status,
                why,
                culprit,
            });
        }
    }
    super::kernels::attach(platform, run).await?;
    super::benchmarks::attach(platform, run).await?;
    attach_log_ends(platform, run).await?;
    attach_failure_messages(platform, run).await
}

/// The first of the failed cells that are `wanted`, required ones first, with their attempts.
fn first_failed(run: &mut Run, wanted: fn(&RunCell) -> bool) -> Vec<(AttemptId, &mut RunCell)> {
    let failed = run
        .cells
        .iter_mut()
        .filter(|cell| cell.status.is_script_failure() && wanted(cell));
    let failed = failed.sorted_by_key(|cell| {
        (
            !cell.cell.required,
            cell.finding == Some(Finding::Preexisting),
        )
    });
    failed
        .filter_map(|cell| Some((cell.result?, cell)))
        .take(CELLS_IN_DETAIL)
        .collect()
}

async fn attach_log_ends(platform: &Platform, run: &mut Run) -> Result<()> {
    let cells = first_failed(run, |cell| {
        cell.diagnosis.is_none() && cell.failed_tests.is_empty()
    });
    if cells.is_empty() {
        return Ok(());
    }
    let rows = sqlx::query!(
        "select id, log_end from attempts where id = any($1) and log_end <> ''",
        &cells.iter().map(|(attempt, _)| attempt.0).collect_vec()
    );
    let rows = rows.fetch_all(&platform.db).await?;
    let mut ends: HashMap<_, _> = rows
        .into_iter()
        .map(|row| (AttemptId(row.id), row.log_end))
        .collect();
    for (attempt, cell) in cells {
        cell.log_end = ends.remove(&attempt).flatten();
    }
    Ok(())
}

async fn attach_failure_messages(platform: &Platform, run: &mut Run) -> Result<()> {
    let id = run.head.id;
    let cells = first_failed(run, |cell| !cell.failed_tests.is_empty());
    if cells.is_empty() {
        return Ok(());
    }
    let repo = runs::repo_of(platform, id).await?;
    let wanted = cells.iter().flat_map(|(attempt, cell)| {
        let names = cell.failed_tests_new_first().take(MESSAGES_IN_A_CELL);
        names.map(|name| (attempt.0, test_id(repo, name)))
    });
    let (attempts, tests): (Vec<i64>, Vec<i64>) = wanted.unzip();
    let rows = sqlx::query!(
        r#"select attempt as "attempt!", (select name from tests where id = test) as "name!", found.message as "message!"
           from unnest($1::bigint[], $2::bigint[]) wanted (attempt, test), lateral (
               select message from test_results
               where attempt_id = attempt and test_id = test and message is not null limit 1) found"#,
        &attempts,
        &tests
    );
    let mut messages = rows
        .fetch_all(&platform.db)
        .await?
        .into_iter()
        .into_group_map_by(|row| row.attempt);
    for (attempt, cell) in cells {
        let rows = messages.remove(&attempt.0).into_iter().flatten();
        cell.failure_messages = rows
            .map(|row| (row.name, text::clip(&row.message, MAX_MESSAGE)))
            .collect();
    }
    Ok(())
}

async fn counts(platform: &Platform, attempts: &[i64]) -> Result<HashMap<AttemptId, TestCounts>> {
    let rows = sqlx::query!(
        "select attempt_id, passed, failed, expected_failures, skipped from test_reports where attempt_id = any($1)",
        attempts
    );
    let counts = rows.fetch_all(&platform.db).await?.into_iter().map(|row| {
        let [passed, failed, expected_failures, skipped] =
            [row.passed, row.failed, row.expected_failures, row.skipped].map(i32::unsigned_abs);
        (
            AttemptId(row.attempt_id),
            TestCounts {
                passed,
                failed,
                expected_failures,
                skipped,
            },
        )
    });
    Ok(counts.collect())
}

async fn failed_tests(
    platform: &Platform,
    counts: &HashMap<AttemptId, TestCounts>,
) -> Result<HashMap<AttemptId, Vec<String>>> {
    let attempts: Vec<i64> = counts
        .iter()
        .filter(|(_, counts)| counts.failed > 0)
        .map(|(id, _)| id.0)
        .collect();
    let Some(share) = NAMES_IN_A_RUN.checked_div(attempts.len()) else {
        return Ok(HashMap::new());
    };
    let rows = sqlx::query!(
        r#"select attempt as "attempt!", array(
               select (select name from tests where id = test_id) from test_results
               where attempt_id = attempt and outcome = 'failed' limit $2) as "names!"
           from unnest($1::bigint[]) attempt"#,
        &attempts,
        share.clamp(NAMES_IN_A_CELL.0, NAMES_IN_A_CELL.1) as i64
    );
    let mut rows = rows.fetch_all(&platform.db).await?;
    rows.iter_mut().for_each(|row| row.names.sort());
    Ok(rows
        .into_iter()
        .map(|row| (AttemptId(row.attempt), row.names))
        .collect())
}

/// Pages follow one fixed order. Sorting all of a large report by name would be slow, so only each page is.
pub(crate) async fn attempt_tests(
    platform: &Platform,
    attempt: AttemptId,
    filter: &TestFilter,
) -> Result<AttemptTests> {
    let offset = filter.offset.unwrap_or(0);
    let limit = filter.limit.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(Error::BadRequest(format!(
            "ask for 1 to {MAX_PAGE} tests, and use `offset` for the rest"
        )));
    }
    let rows = sqlx::query!(
        r#"with notable as (
               select * from test_results where attempt_id = $1 and outcome not in ('passed', 'skipped')
               order by outcome <> 'failed', test_id limit $3::bigint + $4::bigint)
           select (select name from tests where id = test_id) as name, outcome as "outcome!: TestOutcome",
               duration_ms, message
           from ((select * from notable order by outcome <> 'failed', test_id offset $3)
                 union all
                 (select * from test_results where attempt_id = $1 and outcome in ('passed', 'skipped') and not $2
                  order by test_id offset greatest($3 - (select count(*) from notable), 0) limit $4)) page
           order by outcome in ('passed', 'skipped'), outcome <> 'failed', test_id limit $4"#,
        attempt.0,
        filter.notable.unwrap_or(false),
        i64::from(offset),
        i64::from(limit) + 1
    );
    let tests = rows
        .fetch_all(&platform.db)
        .await?
        .into_iter()
        .map(|row| TestResult {
            name: row.name.unwrap_or_default(),
            outcome: row.outcome,
            duration_ms: row.duration_ms.map(i32::unsigned_abs),
            message: row.message,
        });
    let mut tests: Vec<TestResult> = tests.collect();
    let next = (tests.len() > limit as usize).then(|| offset.saturating_add(limit));
    tests.truncate(limit as usize);
    tests.sort_by(|one, other| (one.outcome, &one.name).cmp(&(other.outcome, &other.name)));
    Ok(AttemptTests {
        counts: counts(platform, &[attempt.0])
            .await?
            .remove(&attempt)
            .unwrap_or_default(),
        tests,
        next,
    })
}
