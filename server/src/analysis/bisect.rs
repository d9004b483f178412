//! Finds the commit that broke a cell on a branch. All that a search knows is in its steps, the run's child runs.

use std::collections::BTreeMap;

use itertools::Itertools;
use sqlx::types::Json;
use weft_model::bisect::{Decision, Observation, decide};
use weft_model::judge::Likeness;
use weft_pipelines::CellId;
use weft_protocol::{
    BisectionStatus, BreakingCommit, Evidence, Finding, PullNumber, RepoId, RunEvent, RunId,
    RunStatus, Sha, Timestamp,
};

use super::baseline::{start_child, unrepeatable};
use super::compare::{Base, endings};
use super::findings::Explained;
use super::flaky::Peers;
use super::store::test_id;
use super::{AnalysisTask, Event};
use crate::platform::Connection;
use crate::platform::Tx;
use crate::platform::error::Result;
use crate::platform::text;
use crate::repos;
use crate::runs::{self, RunRecord};
use crate::services::Services;

/// Of one run. A commit that breaks everything must not take the fleet for a day.
pub(super) const MAX_CELLS: usize = 20;
/// Steps without a result, after which a search gives up.
pub(super) const MAX_UNCLEAR: usize = 3;
const MAX_SUBJECT: usize = 200;

/// Opens a search for each new failure with untested commits behind it, and ends those that a retry has made moot.
///
/// With only one commit there is nothing to search. But if that commit is a pull request's, whose author is about to be
/// blamed, the search still repeats the failure once.
pub(super) async fn begin(tx: &mut Tx, run: &RunRecord, explained: &[Explained]) -> Result<()> {
    let unrepeatable = unrepeatable(tx, run.id).await?;
    let new: Vec<_> = explained
        .iter()
        .filter(|entry| !unrepeatable.contains(&entry.cell.row))
        .filter_map(|entry| Some((entry.cell.row, entry.good.as_ref()?)))
        .collect();
    let rows: Vec<i64> = new.iter().map(|(row, _)| row.0).collect();
    sqlx::query!(
        "delete from bisections where run_id = $1 and cell_id <> all($2)",
        run.id.0,
        &rows
    )
    .execute(&mut **tx)
    .await?;
    if new.is_empty() {
        return Ok(());
    }
    let commit = sqlx::query!(
        r#"select title, exists (select from merge_groups where repo_id = r.repo_id and head = r.commit) as "was_queued!"
           from runs r where id = $1"#,
        run.id.0
    );
    let commit = commit.fetch_one(&mut **tx).await?;
    let has_pull = commit.was_queued || weft_git::pick::pull_number(&commit.title).is_some();
    sqlx::query!(
        "insert into bisections (cell_id, run_id, good, status, why)
         select (it->0)::bigint, r.id, it->>1, 'running', 'Looking for the commit that broke it.'
         from runs r, jsonb_array_elements($2) it
         where r.id = $1 and (it->>1 <> r.ancestors[1] or $4) limit $3
         on conflict do nothing",
        run.id.0,
        Json(new) as _,
        MAX_CELLS as i64,
        has_pull
    )
    .execute(&mut **tx)
    .await?;
    tx.enqueue(AnalysisTask::Explain {
        repo: run.repo,
        run: run.id,
    });
    Ok(())
}

pub(super) async fn abandon(db: &mut Connection, run: RunId) -> Result<()> {
    sqlx::query!(
        "delete from bisections where run_id = $1 and status = 'running'",
        run.0
    )
    .execute(db)
    .await?;
    Ok(())
}

struct StoredBisection {
    row: i64,
    cell: CellId,
    good: Sha,
    finding: Option<Finding>,
    evidence: Option<Json<Evidence>>,
}

struct StepRun {
    id: RunId,
    commit: Sha,
    status: RunStatus,
    cells: Option<Json<Vec<CellId>>>,
}

enum Progress {
    Try(Vec<Sha>, String),
    Found(BreakingCommit),
    Inconclusive(String),
}

/// Moves on each of a run's searches whose last step has ended. Returns whether one found its commit.
pub(super) async fn advance(services: &Services, id: RunId) -> Result<bool> {
    let searches = sqlx::query_as!(
        StoredBisection,
        r#"select b.cell_id as row, c.key as cell, b.good as "good: Sha", c.finding as "finding: Finding",
               (select evidence from findings where cell_id = c.id) as "evidence: Json<Evidence>"
           from bisections b join cells c on c.id = b.cell_id join runs r on r.id = b.run_id
           where b.run_id = $1 and b.status = 'running' and r.finished_at is not null"#,
        id.0
    );
    let before = progress_mark(&mut services.db.acquire().await?, id).await?;
    let mut moves = Vec::new();
    for search in searches.fetch_all(&services.db).await? {
        moves.extend(
            consider(services, id, &search)
                .await?
                .map(|progress| (search, progress)),
        );
    }

    let mut tx = services.begin().await?;
    let mut run = runs::lock(&mut tx, id).await?;
    // Whatever has retried the run, or started a step, asks for this task again in its turn.
    if progress_mark(run.tx(), id).await? != before {
        return Ok(false);
    }
    let mut steps = BTreeMap::<Sha, Vec<CellId>>::new();
    let mut found = false;
    for (search, progress) in moves {
        let (status, why, culprit) = match progress {
            Progress::Try(commits, why) => {
                for commit in commits {
                    steps.entry(commit).or_default().push(search.cell.clone());
                }
                (BisectionStatus::Running, why, None)
            }
            Progress::Found(culprit) => {
                found = true;
                (
                    BisectionStatus::Found,
                    format!("Broken by {}: {}", culprit.commit.short(), culprit.subject),
                    Some(Json(culprit)),
                )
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
        .execute(&mut **run.tx())
        .await?;
    }
    for (commit, cells) in steps {
        start_child(&mut run, RunEvent::Bisect, commit, cells).await?;
    }
    if found {
        let repo = run.record().repo;
        tx.enqueue(Event::CulpritFound { repo, run: id });
    }
    tx.commit().await?;
    Ok(found)
}

/// When the run ended and how many children it has, to tell whether either has changed since a search was considered.
async fn progress_mark(db: &mut Connection, run: RunId) -> Result<(Option<Timestamp>, i64)> {
    let mark = sqlx::query!(
        r#"select finished_at, (select count(*) from runs where parent_id = $1 and not inputs ? 'comparisons') as "children!"
           from runs where id = $1"#,
        run.0
    );
    let mark = mark.fetch_one(db).await?;
    Ok((mark.finished_at, mark.children))
}

/// Says what a search does next, or `None` while one of its steps is under way.
async fn consider(
    services: &Services,
    run: RunId,
    search: &StoredBisection,
) -> Result<Option<Progress>> {
    let stop = |why: &str| {
        Ok(Some(Progress::Inconclusive(format!(
            "No commit is blamed: {why}."
        ))))
    };
    let mut db = services.db.acquire().await?;
    let steps = sqlx::query_as!(
        StepRun,
        r#"select id, commit as "commit: Sha", status as "status: RunStatus", inputs->'only' as "cells: Json<Vec<CellId>>"
           from runs where parent_id = $1 and event = 'bisect' and not inputs ? 'comparisons' order by id"#,
        run.0
    );
    let mut steps = steps.fetch_all(&mut db).await?;
    steps.retain(|step| {
        step.cells
            .as_ref()
            .is_some_and(|cells| cells.contains(&search.cell))
    });
    let tests = match (search.finding, &search.evidence) {
        _ if steps.iter().any(|step| !step.status.is_finished()) => return Ok(None),
        _ if steps.iter().any(|step| step.status == RunStatus::Cancelled) => {
            return stop("the search was cancelled");
        }
        (Some(Finding::New), Some(evidence)) => &evidence.new_tests,
        (Some(Finding::Flaky), _) => return stop("the failure is flaky"),
        _ => return stop("another run has since shown that the failure is older"),
    };

    let (repo, suspects) = suspects_since(&mut db, run, &search.good).await?;
    let mut seen = vec![Vec::new(); suspects.len()];
    if let Some(last) = seen.last_mut() {
        last.push(Observation::Present);
    }
    for step in &steps {
        let Some(place) = suspects.iter().position(|commit| *commit == step.commit) else {
            continue;
        };
        seen[place].push(
            match reproduces(&mut db, step.id, &search.cell, tests).await? {
                Some(true) => Observation::Present,
                Some(false) => Observation::Absent,
                None => Observation::Hidden,
            },
        );
    }
    drop(db);
    match decide(&seen, MAX_UNCLEAR) {
        Decision::Try(places) => {
            let commits: Vec<Sha> = places
                .into_iter()
                .map(|place| suspects[place].clone())
                .collect();
            let why = format!(
                "Bisecting {} since {}: step {} tries {}.",
                text::count(suspects.len(), "commit"),
                search.good.short(),
                steps.len() + 1,
                text::list(&commits.iter().map(Sha::short).collect_vec(), 2)
            );
            Ok(Some(Progress::Try(commits, why)))
        }
        Decision::Within(range) => match &suspects[range] {
            [culprit] => Ok(Some(Progress::Found(
                breaking_commit(services, repo, culprit).await?,
            ))),
            [first, .., last] => stop(&format!(
                "it broke between {} and {}, where the cell gave no clear result",
                first.short(),
                last.short()
            )),
            [] => stop("there is no commit to try"),
        },
        Decision::Flaky => stop("the failure comes and goes"),
        Decision::NoResult(why) => stop(&why),
    }
}

/// A run's repository, and the commits after `good` up to the run's own, oldest first.
pub(super) async fn suspects_since(
    db: &mut Connection,
    run: RunId,
    good: &Sha,
) -> Result<(RepoId, Vec<Sha>)> {
    let line = sqlx::query!(
        r#"select repo_id, commit || ancestors as "commits!" from runs where id = $1"#,
        run.0
    );
    let line = line.fetch_one(db).await?;
    let commits = line.commits.iter().filter_map(|commit| commit.parse().ok());
    let mut suspects: Vec<Sha> = commits.take_while(|commit| commit != good).collect();
    suspects.reverse();
    Ok((line.repo_id.into(), suspects))
}

async fn breaking_commit(
    services: &Services,
    repo: RepoId,
    commit: &Sha,
) -> Result<BreakingCommit> {
    let repo = repos::get(services, repo).await?;
    let mirror = services.mirrors.open(&repo).await?;
    mirror.ensure(commit).await?;
    let culprit = commit.clone();
    let subject = mirror.with(move |git| git.subject(&culprit)).await?;
    Ok(blame(commit, &subject))
}

pub(super) fn blame(commit: &Sha, subject: &str) -> BreakingCommit {
    let pr = weft_git::pick::pull_number(subject).and_then(|pr| pr.try_into().ok());
    BreakingCommit {
        commit: commit.clone(),
        subject: text::clip(subject, MAX_SUBJECT),
        pr: pr.map(PullNumber),
    }
}

/// Whether a step fails as its parent run did: in one of `tests`, or with none given, outside any test. None if the
/// cell was flaky there, gave no result, or broke before it came to those tests.
pub(crate) async fn reproduces(
    db: &mut Connection,
    step: RunId,
    cell: &CellId,
    tests: &[String],
) -> Result<Option<bool>> {
    let only = std::slice::from_ref(cell);
    let shards = endings(db, &[step], Some(only)).await?;
    let peers = Peers::read(db, step).await?;
    let is_flaky = shards
        .iter()
        .any(|shard| peers.passed(&shard.id).is_some() && peers.failed(&shard.id).is_some());
    if is_flaky {
        return Ok(None);
    }
    let Some(result) = Base::pool(&Vec::from_iter(&shards)) else {
        return Ok(None);
    };
    if result.failures.is_empty() {
        return Ok(Some(false));
    }
    let run = sqlx::query!("select repo_id, parent_id from runs where id = $1", step.0)
        .fetch_one(&mut *db)
        .await?;
    if tests.is_empty() {
        let original = endings(db, run.parent_id.map(RunId).as_slice(), Some(only)).await?;
        let original = original
            .iter()
            .find(|shard| shard.id == *cell)
            .and_then(|shard| shard.failure.as_ref());
        let outside = result
            .failures
            .iter()
            .filter(|failure| failure.is_outside_tests());
        let likeness = outside
            .map(|failure| original.map_or(Likeness::Same, |original| failure.likeness(original)));
        return Ok(match likeness.max() {
            Some(Likeness::Same) => Some(true),
            Some(Likeness::Unproven) => None,
            Some(Likeness::Different) | None => Some(false),
        });
    }
    let attempts: Vec<i64> = result.attempts.iter().map(|attempt| attempt.0).collect();
    let ids: Vec<i64> = tests
        .iter()
        .map(|test| test_id(run.repo_id.into(), test))
        .collect();
    let failed = sqlx::query_scalar!(
        "select bool_or(outcome = 'failed') from test_results
         where attempt_id = any($1) and test_id = any($2) and outcome <> 'skipped'",
        &attempts,
        &ids
    );
    let came_that_far = !result
        .failures
        .iter()
        .any(|failure| failure.is_outside_tests());
    Ok(failed
        .fetch_one(db)
        .await?
        .or(came_that_far.then_some(false)))
}
