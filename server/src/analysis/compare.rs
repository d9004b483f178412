//! Compares a run with others, cell by cell and test by test.

use std::collections::{BTreeMap, HashMap, HashSet};

use sqlx::types::Json;
use weft_model::CellRow;
use weft_model::judge::{FailedTests, Failure, Judgement, judge};
use weft_pipelines::{CellId, Os};
use weft_protocol::{AttemptId, AttemptStatus, CellStatus, Diagnosis, RunId};

use super::flaky::Peers;
use crate::platform::Connection;
use crate::platform::error::Result;

/// Of each list of tests.
const MAX_NAMES: i32 = 100;
const BASES_AT_ONCE: usize = 16;

/// How one cell ended.
#[derive(Clone, Debug)]
pub(super) struct CellEnd {
    pub row: CellRow,
    pub run: RunId,
    pub id: CellId,
    pub os: Os,
    pub status: CellStatus,
    pub required: bool,
    pub is_probe: bool,
    pub why: Option<String>,
    /// The attempt that gave a result. A waiver does not take a failure away.
    pub attempt: Option<AttemptId>,
    pub failure: Option<Failure>,
}

/// How the cells of these runs ended. With `only`, just these cells in all their shards.
pub(super) async fn endings(
    db: &mut Connection,
    runs: &[RunId],
    only: Option<&[CellId]>,
) -> Result<Vec<CellEnd>> {
    let runs: Vec<i64> = runs.iter().map(|run| run.0).collect();
    let jobs: Option<Vec<String>> =
        only.map(|ids| ids.iter().map(|id| id.job().to_owned()).collect());
    let only: Option<HashSet<CellId>> =
        only.map(|ids| ids.iter().map(CellId::without_shard).collect());
    let rows = sqlx::query!(
        r#"select c.id, c.run_id, c.key, c.status as "status: CellStatus", c.required, c.why, c.requirement->>'os' as "os!",
               c.definition->>'probe_of' is not null as "is_probe!", a.id as "attempt?",
               a.status as "ended?: AttemptStatus", a.diagnosis as "diagnosis?: Json<Diagnosis>",
               a.exit_code, a.log_end, a.why as attempt_why,
               (select failed from test_reports where attempt_id = a.id) as failed_tests
           from cells c left join lateral (
               select id, status, diagnosis, exit_code, log_end, why from attempts where id = c.attempt_id limit 1) a on true
           where c.run_id = any($1) and c.planned
               and ($2::text[] is null or c.job = any($2))
           order by c.run_id, c.position"#,
        &runs,
        jobs.as_deref()
    );
    let endings = rows.fetch_all(db).await?.into_iter().map(|row| {
        let failed = matches!(
            row.ended,
            Some(AttemptStatus::Failed | AttemptStatus::TimedOut)
        ) && (row.status.is_script_failure() || row.status == CellStatus::Waived);
        let has_result = failed || row.status == CellStatus::Passed;
        let attempt = if has_result {
            row.attempt.map(AttemptId)
        } else {
            None
        };
        let failed_attempt = if failed { attempt } else { None };
        let failure = failed_attempt.map(|attempt| Failure {
            attempt,
            timed_out: row.ended == Some(AttemptStatus::TimedOut),
            failed_tests: row.failed_tests.unwrap_or_default().unsigned_abs(),
            diagnosis: row.diagnosis.map(|diagnosis| diagnosis.0),
            exit_code: row.exit_code,
            log_end: row.log_end,
            why: row.attempt_why,
        });

        CellEnd {
            row: row.id.into(),
            run: row.run_id.into(),
            id: row.key.into(),
            os: Os::new(&row.os),
            status: row.status,
            required: row.required,
            is_probe: row.is_probe,
            why: row.why,
            attempt,
            failure,
        }
    });
    Ok(endings
        .filter(|ending| {
            only.as_ref()
                .is_none_or(|only| only.contains(&ending.id.without_shard()))
        })
        .collect())
}

/// A cell's result in another run, with its shards pooled, since tests move between them.
#[derive(Clone, Debug)]
pub(super) struct Base {
    pub run: RunId,
    pub os: Os,
    pub attempts: Vec<AttemptId>,
    pub failures: Vec<Failure>,
}

impl Base {
    /// Joins the results of a cell's shards into one. None unless every shard gave a result.
    pub(super) fn pool(shards: &[&CellEnd]) -> Option<Self> {
        let attempts = shards
            .iter()
            .map(|shard| shard.attempt)
            .collect::<Option<_>>()?;
        let failures = shards
            .iter()
            .filter_map(|shard| shard.failure.clone())
            .collect();
        Some(Self {
            run: shards.first()?.run,
            os: shards.first()?.os.clone(),
            attempts,
            failures,
        })
    }
}

/// For each cell, less its shard, the first of `runs` in which it gave a result.
async fn bases(
    db: &mut Connection,
    runs: &[RunId],
    mut wanted: Vec<CellId>,
) -> Result<HashMap<CellId, Base>> {
    let mut found = HashMap::new();
    let (nearest, rest) = runs.split_at(runs.len().min(1));
    for runs in [nearest].into_iter().chain(rest.chunks(BASES_AT_ONCE)) {
        wanted.retain(|id| !found.contains_key(id));
        if wanted.is_empty() {
            break;
        }
        let endings = endings(db, runs, Some(&wanted)).await?;
        let mut cells: BTreeMap<_, Vec<&CellEnd>> = BTreeMap::new();
        for ending in &endings {
            let distance = runs.iter().position(|run| *run == ending.run);
            cells
                .entry((distance, ending.id.without_shard()))
                .or_default()
                .push(ending);
        }
        for ((_, id), shards) in cells {
            if let Some(base) = Base::pool(&shards) {
                found.entry(id).or_insert(base);
            }
        }
    }
    Ok(found)
}

/// A failed attempt, and the attempts to hold its tests against.
#[derive(serde::Serialize)]
pub(super) struct Question<'a> {
    pub attempt: AttemptId,
    pub base: &'a [AttemptId],
    pub peers: &'a [AttemptId],
}

/// Postgres does the sorting, as a run can hold millions of failed tests. A failure that a quarantine excused on the base is
/// old, since no commit is to blame for the end of a quarantine.
pub(super) async fn sort_failed_tests(
    db: &mut Connection,
    questions: &[Question<'_>],
) -> Result<HashMap<AttemptId, FailedTests>> {
    let rows = sqlx::query!(
        r#"select q.attempt as "attempt!", t.flaky, t.old, t.new, t.new_count as "new_count!", t.ran as "ran!"
           from jsonb_to_recordset($1) q (attempt bigint, base bigint[], peers bigint[]), lateral (
               select (array_agg(name order by name) filter (where flaky))[:$2] as flaky,
                   (array_agg(name order by name) filter (where not flaky and old))[:$2] as old,
                   (array_agg(name order by name) filter (where not flaky and not old))[:$2] as new,
                   count(*) filter (where not flaky and not old) as new_count,
                   count(*) filter (where not flaky and not old and ran) as ran
               from (select (select name collate "C" from tests where id = f.test_id) as name, peer.flaky, base.old, base.ran
                     from test_results f,
                         lateral (select count(*) > 0 as flaky from test_results
                                  where attempt_id = any(q.peers) and test_id = f.test_id
                                      and outcome in ('passed', 'flaky', 'unexpected_pass')) peer,
                         lateral (select coalesce(bool_or(outcome = 'failed' or outcome = 'expected_failure'
                                      and exists (select from quarantine_uses where attempt_id = b.attempt_id)), false) as old,
                                      count(*) > 0 as ran
                                  from test_results b
                                  where attempt_id = any(q.base) and test_id = f.test_id and outcome <> 'skipped') base
                     where f.attempt_id = q.attempt and f.outcome = 'failed' offset 0) failed) t"#,
        Json(questions) as _,
        MAX_NAMES
    );
    let sorted = rows.fetch_all(db).await?.into_iter().map(|row| {
        let tests = FailedTests {
            flaky: row.flaky.unwrap_or_default(),
            old: row.old.unwrap_or_default(),
            new: row.new.unwrap_or_default(),
            new_count: row.new_count.unsigned_abs() as usize,
            ran_on_base: row.ran.unsigned_abs() as usize,
        };
        (AttemptId(row.attempt), tests)
    });
    Ok(sorted.collect())
}

pub(super) struct Judged {
    pub judgement: Judgement,
    pub tests: FailedTests,
    pub base: Option<Base>,
}

/// Judges the failed ones of `cells`, by their rows, each against the first of `base` with a result for it.
pub(super) async fn judge_failures(
    db: &mut Connection,
    cells: &[CellEnd],
    peers: &Peers,
    base: &[RunId],
) -> Result<HashMap<CellRow, Judged>> {
    let failed: Vec<(&CellEnd, &Failure)> = cells
        .iter()
        .filter_map(|cell| Some((cell, cell.failure.as_ref()?)))
        .collect();
    if failed.is_empty() {
        return Ok(HashMap::new());
    }
    let bases = bases(
        db,
        base,
        failed
            .iter()
            .map(|(cell, _)| cell.id.without_shard())
            .collect(),
    )
    .await?;
    // A job that has moved to another system keeps its ids, and its earlier results say nothing of it.
    let base_of = |cell: &CellEnd| {
        let base = bases.get(&cell.id.without_shard());
        base.filter(|base| base.os == cell.os)
    };
    let others: Vec<_> = failed
        .iter()
        .map(|(cell, failure)| peers.others(&cell.id, failure.attempt))
        .collect();
    let questions = failed
        .iter()
        .zip(&others)
        .map(|((cell, failure), peers)| Question {
            attempt: failure.attempt,
            base: base_of(cell).map_or(&[], |base| &base.attempts),
            peers,
        });
    let mut sorted = sort_failed_tests(db, &Vec::from_iter(questions)).await?;
    let judged = failed.iter().map(|(cell, failure)| {
        let tests = sorted.remove(&failure.attempt).unwrap_or_default();
        let base = base_of(cell);
        let also_passed = peers.passed(&cell.id).is_some();
        let judgement = judge(
            failure,
            &tests,
            also_passed,
            base.map(|base| base.failures.as_slice()),
        );
        (
            cell.row,
            Judged {
                judgement,
                tests,
                base: base.cloned(),
            },
        )
    });
    Ok(judged.collect())
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Compared {
    pub cell: CellId,
    pub change: Change,
}

/// A list holds a hundred tests at most, and none if the cell failed outside any test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Passed,
    /// It failed and passed on the same tree.
    Flaky,
    Regressed {
        base: RunId,
        tests: Vec<String>,
    },
    Preexisting {
        base: RunId,
        tests: Vec<String>,
    },
    /// It failed, and no base run came as far as its failure.
    NoBaseline,
    /// It failed in that base run too, and nothing shows whether in the same way.
    Undecided {
        base: RunId,
    },
    NoResult,
}

/// Each planned cell of `run`, against the first of `base` that has a result for it.
pub(crate) async fn compare(
    db: &mut Connection,
    run: RunId,
    base: &[RunId],
) -> Result<Vec<Compared>> {
    let cells = endings(db, &[run], None).await?;
    let peers = Peers::read(db, run).await?;
    let mut judged = judge_failures(db, &cells, &peers, base).await?;

    let compared = cells.into_iter().map(|cell| {
        let change = match judged.remove(&cell.row) {
            Some(judged) => change(judged),
            None if cell.attempt.is_none() => Change::NoResult,
            None if peers.failed(&cell.id).is_some() => Change::Flaky,
            None => Change::Passed,
        };
        Compared {
            cell: cell.id,
            change,
        }
    });
    Ok(compared.collect())
}

/// What a judgement means for a comparison of two runs.
fn change(
    Judged {
        judgement,
        tests,
        base,
    }: Judged,
) -> Change {
    match (judgement, base.map(|base| base.run)) {
        (Judgement::Flaky, _) => Change::Flaky,
        (Judgement::Preexisting, Some(base)) => Change::Preexisting {
            base,
            tests: tests.old,
        },
        (Judgement::New, Some(base)) => Change::Regressed {
            base,
            tests: tests.new,
        },
        (Judgement::Undecided, Some(base)) => Change::Undecided { base },
        _ => Change::NoBaseline,
    }
}
