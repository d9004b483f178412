//! Finds the commit that broke a cell on a branch. All that a search knows is in its steps, the run's child runs.

use std::collections::BTreeMap;

use sqlx::PgConnection;
use sqlx::types::Json;
use weft_pipelines::CellId;
use weft_protocol::{BisectionStatus, BreakingCommit, Evidence, Finding, PullNumber, RunEvent, RunId, RunStatus, Sha};

use super::baseline::start_child;
use super::compare::{Base, endings};
use super::findings::Explained;
use super::flaky::Peers;
use super::store::test_id;
use crate::app::App;
use crate::database::Tx;
use crate::error::Result;
use crate::mirrors::Mirror;
use crate::runs::{self, Locked};
use crate::tasks::Task;
use crate::{repos, text};

/// Of one run. A commit that breaks everything must not take the fleet for a day.
const MAX_CELLS: usize = 20;
/// Steps without a result, after which a search gives up.
const MAX_UNCLEAR: usize = 3;
const MAX_SUBJECT: usize = 200;

/// Opens a search for each new failure with untested commits behind it, and ends those that a retry has made moot.
pub(super) async fn begin(tx: &mut Tx, run: &Locked, explained: &[Explained]) -> Result<()> {
    let new: Vec<_> = explained.iter().filter_map(|it| Some((it.cell.row, it.good.as_ref()?))).collect();
    let rows: Vec<i64> = new.iter().map(|(row, _)| *row).collect();
    sqlx::query!("delete from bisections where run_id = $1 and cell_id <> all($2)", run.id.0, &rows)
        .execute(&mut **tx)
        .await?;
    if new.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into bisections (cell_id, run_id, good, status, why)
         select (it->0)::bigint, r.id, it->>1, 'running', 'Looking for the commit that broke it.'
         from runs r, jsonb_array_elements($2) it where r.id = $1 and it->>1 <> r.ancestors[1] limit $3
         on conflict do nothing",
        run.id.0,
        Json(new) as _,
        MAX_CELLS as i64
    )
    .execute(&mut **tx)
    .await?;
    tx.enqueue(Task::Explain { repo: run.repo, run: run.id });
    Ok(())
}

pub(super) async fn abandon(db: &mut PgConnection, run: RunId) -> Result<()> {
    sqlx::query!("delete from bisections where run_id = $1 and status = 'running'", run.0).execute(db).await?;
    Ok(())
}

/// What a step showed of one commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Seen {
    Untried,
    Good,
    Bad,
    Unclear,
}

#[derive(Debug, PartialEq, Eq)]
enum Move {
    Try(usize),
    Blame(usize),
    /// The first and the last of the commits that could have done it.
    GiveUp(usize, usize),
}

/// `suspects` are oldest first, and the last has failed once. It is tried again before it is blamed: were that
/// failure a flake, every step would pass and point at it.
fn next_move(suspects: &[Seen]) -> Move {
    let last = suspects.iter().position(|seen| *seen == Seen::Bad).unwrap_or(suspects.len() - 1);
    let first = suspects[..last].iter().rposition(|seen| *seen == Seen::Good).map_or(0, |good| good + 1);
    let untried = (first..last).filter(|at| suspects[*at] == Seen::Untried);
    let unclear = suspects.iter().filter(|seen| **seen == Seen::Unclear).count();
    match untried.min_by_key(|at| at.abs_diff((first + last).saturating_sub(1) / 2)) {
        Some(at) if unclear < MAX_UNCLEAR => Move::Try(at),
        _ if first == last && suspects[last] == Seen::Bad => Move::Blame(last),
        _ if first == last && suspects[last] == Seen::Untried => Move::Try(last),
        _ => Move::GiveUp(first, last),
    }
}

struct Search {
    row: i64,
    cell: CellId,
    good: Sha,
    finding: Option<Finding>,
    evidence: Option<Json<Evidence>>,
}

struct Step {
    id: RunId,
    commit: Sha,
    status: RunStatus,
    cells: Option<Json<Vec<CellId>>>,
}

enum Progress {
    Try(Sha, String),
    Found(BreakingCommit),
    Inconclusive(String),
}

/// Moves on each of a run's searches whose last step has ended. Returns whether one found its commit.
pub(super) async fn advance(app: &App, id: RunId) -> Result<bool> {
    let searches = sqlx::query_as!(
        Search,
        r#"select b.cell_id as row, c.key as cell, b.good as "good: Sha", c.finding as "finding: Finding",
               (select evidence from findings where cell_id = c.id) as "evidence: Json<Evidence>"
           from bisections b join cells c on c.id = b.cell_id join runs r on r.id = b.run_id
           where b.run_id = $1 and b.status = 'running' and r.finished_at is not null"#,
        id.0
    );
    let mut moves = Vec::new();
    for search in searches.fetch_all(&app.db).await? {
        moves.extend(consider(app, id, &search).await?.map(|progress| (search, progress)));
    }

    let mut tx = app.begin().await?;
    let run = runs::lock(&mut tx, id).await?;
    let (mut steps, mut found) = (BTreeMap::<Sha, Vec<CellId>>::new(), false);
    for (search, progress) in moves {
        let (status, why, culprit) = match progress {
            Progress::Try(commit, why) => {
                steps.entry(commit).or_default().push(search.cell);
                (BisectionStatus::Running, why, None)
            }
            Progress::Found(it) => {
                found = true;
                (BisectionStatus::Found, format!("Broken by {}: {}", it.commit.short(), it.subject), Some(Json(it)))
            }
            Progress::Inconclusive(why) => (BisectionStatus::Inconclusive, why, None),
        };
        sqlx::query!(
            "update bisections set status = $2, why = $3, culprit = $4 where cell_id = $1",
            search.row,
            status.as_str(),
            why,
            culprit as _
        )
        .execute(&mut *tx)
        .await?;
    }
    for (commit, cells) in steps {
        start_child(&mut tx, &run, RunEvent::Bisect, commit, cells).await?;
    }
    tx.commit().await?;
    Ok(found)
}

/// None while a step is under way.
async fn consider(app: &App, run: RunId, search: &Search) -> Result<Option<Progress>> {
    let stop = |why: &str| Ok(Some(Progress::Inconclusive(format!("No commit is blamed: {why}."))));
    let mut db = app.db.acquire().await?;
    let steps = sqlx::query_as!(
        Step,
        r#"select id, commit as "commit: Sha", status as "status: RunStatus", inputs->'only' as "cells: Json<Vec<CellId>>"
           from runs where parent_id = $1 and event = 'bisect' order by id"#,
        run.0
    );
    let mut steps = steps.fetch_all(&mut *db).await?;
    steps.retain(|step| step.cells.as_ref().is_some_and(|cells| cells.contains(&search.cell)));
    let tests = match (search.finding, &search.evidence) {
        _ if steps.iter().any(|step| !step.status.is_finished()) => return Ok(None),
        _ if steps.iter().any(|step| step.status == RunStatus::Cancelled) => return stop("the search was cancelled"),
        (Some(Finding::New), Some(evidence)) => &evidence.new_tests,
        (Some(Finding::Flaky), _) => return stop("the failure is flaky"),
        _ => return stop("another run has since shown that the failure is older"),
    };

    let line = sqlx::query!(r#"select repo_id, commit || ancestors as "commits!" from runs where id = $1"#, run.0);
    let line = line.fetch_one(&mut *db).await?;
    let commits = line.commits.iter().filter_map(|commit| commit.parse().ok());
    let mut suspects: Vec<Sha> = commits.take_while(|commit| *commit != search.good).collect();
    suspects.reverse();
    let mut seen = vec![Seen::Untried; suspects.len()];
    for step in &steps {
        let Some(at) = suspects.iter().position(|commit| *commit == step.commit) else { continue };
        let reproduced = reproduces(&mut db, step.id, &search.cell, tests).await?;
        seen[at] = reproduced.map_or(Seen::Unclear, |bad| if bad { Seen::Bad } else { Seen::Good });
    }
    drop(db);
    match next_move(&seen) {
        Move::Try(at) => {
            let (among, short) = (text::count(suspects.len(), "commit"), suspects[at].short());
            let why =
                format!("Bisecting {among} since {}: step {} tries {short}.", search.good.short(), steps.len() + 1);
            Ok(Some(Progress::Try(suspects[at].clone(), why)))
        }
        Move::Blame(at) => {
            let (repo, commit) = (repos::get(app, line.repo_id.into()).await?, suspects[at].clone());
            let mirror = Mirror::open(app, &repo).await?;
            mirror.ensure(&commit).await?;
            let subject = mirror.with(move |git| git.subject(&commit)).await?;
            let pr = weft_git::pick::pull_number(&subject).and_then(|pr| pr.try_into().ok()).map(PullNumber);
            let subject = text::clip(&subject, MAX_SUBJECT);
            Ok(Some(Progress::Found(BreakingCommit { commit: suspects[at].clone(), subject, pr })))
        }
        Move::GiveUp(first, last) => {
            let (first, last) = (suspects[first].short(), suspects[last].short());
            stop(&format!("it broke between {first} and {last}, where the cell gave no clear result"))
        }
    }
}

/// Whether a step fails as its parent run did: in one of `tests`, or with none given, outside any test. None if the
/// cell was flaky there, gave no result, or broke before it came to those tests.
pub(crate) async fn reproduces(
    db: &mut PgConnection,
    step: RunId,
    cell: &CellId,
    tests: &[String],
) -> Result<Option<bool>> {
    let only = std::slice::from_ref(cell);
    let shards = endings(db, &[step], Some(only)).await?;
    let peers = Peers::read(db, step).await?;
    let is_flaky = shards.iter().any(|shard| peers.passed(&shard.id).is_some() && peers.failed(&shard.id).is_some());
    let Some(result) = Base::pool(&Vec::from_iter(&shards)).filter(|_| !is_flaky) else { return Ok(None) };
    if result.failures.is_empty() {
        return Ok(Some(false));
    }
    let run = sqlx::query!("select repo_id, parent_id from runs where id = $1", step.0).fetch_one(&mut *db).await?;
    if tests.is_empty() {
        let original = endings(db, run.parent_id.map(RunId).as_slice(), Some(only)).await?;
        let original = original.iter().find(|it| it.id == *cell).and_then(|it| it.failure.as_ref());
        let mut outside = result.failures.iter().filter(|failure| failure.is_outside_tests());
        return Ok(Some(outside.any(|failure| original.is_none_or(|original| failure.is_like(original)))));
    }
    let attempts: Vec<i64> = result.attempts.iter().map(|attempt| attempt.0).collect();
    let ids: Vec<i64> = tests.iter().map(|test| test_id(run.repo_id.into(), test)).collect();
    let failed = sqlx::query_scalar!(
        "select bool_or(outcome = 'failed') from test_results
         where attempt_id = any($1) and test_id = any($2) and outcome <> 'skipped'",
        &attempts,
        &ids
    );
    let came_that_far = !result.failures.iter().any(|failure| failure.is_outside_tests());
    Ok(failed.fetch_one(db).await?.or(came_that_far.then_some(false)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last move, and the number of steps before it.
    fn play(suspects: usize, answer: impl Fn(usize) -> Seen) -> (Move, u32) {
        let (mut seen, mut steps) = (vec![Seen::Untried; suspects], 0);
        while let Move::Try(at) = next_move(&seen) {
            assert_eq!(seen[at], Seen::Untried);
            (seen[at], steps) = (answer(at), steps + 1);
        }
        (next_move(&seen), steps)
    }

    #[test]
    fn any_culprit_is_found_by_halving() {
        for suspects in 2..70_usize {
            for culprit in 0..suspects {
                let (end, steps) = play(suspects, |at| if at < culprit { Seen::Good } else { Seen::Bad });
                assert_eq!(end, Move::Blame(culprit));
                assert!(steps <= suspects.next_power_of_two().ilog2() + u32::from(culprit == suspects - 1));
            }
        }
    }

    #[test]
    fn a_failure_that_never_comes_again_is_blamed_on_nobody() {
        assert_eq!(play(8, |_| Seen::Good).0, Move::GiveUp(7, 7));
    }

    #[test]
    fn a_commit_without_a_result_is_stepped_around_and_never_blamed() {
        for unclear in 0..7 {
            let answer = |at| {
                if at == unclear {
                    Seen::Unclear
                } else if at < 5 {
                    Seen::Good
                } else {
                    Seen::Bad
                }
            };
            let expected = match unclear {
                4 => Move::GiveUp(4, 5),
                5 => Move::GiveUp(5, 6),
                _ => Move::Blame(5),
            };
            assert_eq!(play(8, answer).0, expected, "{unclear}");
        }
        assert_eq!(play(100, |_| Seen::Unclear), (Move::GiveUp(0, 99), 3));
    }
}
