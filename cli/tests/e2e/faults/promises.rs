//! What must hold once the storm is over.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;

use chrono::Utc;
use sqlx::PgConnection;
use weft_demo::github::State;
use weft_protocol::{AttemptStatus, CellStatus, LogRange, Run, RunFilter, RunStatus};

use super::history::{self, Change};
use super::people::{Deed, People, is_labelled};
use super::{LABEL, LOG_LINES, Storm};
use crate::harness::*;

/// Each server may have read a success, and have been stopped before it wrote it.
const WRITES_IN_FLIGHT: usize = 2;

pub(super) async fn check(storm: &Storm, people: &People) {
    let weft = &storm.weft;
    let mut database = storm.connect().await;
    github_comes_to_agree(weft, &mut database).await;
    storm.proxy.close_silent();
    let mut runs = Vec::new();
    let filter = RunFilter {
        limit: Some(500),
        ..RunFilter::default()
    };
    for run in until("the runs", async || weft.client.runs(&filter).await.ok()).await {
        runs.push(weft.finished(run.id).await);
    }

    let acknowledged = storm.network.acknowledged.lock().unwrap().clone();
    let lost = sqlx::query_scalar("select unnest($1::text[]) except select id from deliveries")
        .bind(&acknowledged);
    assert_eq!(
        lost.fetch_all(&mut database).await.unwrap() as Vec<String>,
        [""; 0],
        "acknowledged, and lost"
    );
    let breaches = sqlx::query_scalar("select what from breaches").fetch_all(&mut database);
    assert_eq!(breaches.await.unwrap() as Vec<String>, [""; 0]);

    let history = history::read(&mut database).await;
    let reopened = what_ended_changed_only_for_a_cause(&history, people);
    for commit in BTreeSet::from_iter(history.iter().map(|change| &change.commit)) {
        every_success_was_deserved(weft, &history, commit);
    }
    for run in &runs {
        a_result_is_final_unless_retried(run, people);
        results_are_those_of_the_code(run, people);
        logs_have_no_gaps(weft, run).await;
    }
    let alive = File::open(weft.out.join("alive")).unwrap();
    until("the jobs' processes to end", async || {
        alive.try_lock().is_ok()
    })
    .await;
    storm.expect_all_running();

    let attempts = || {
        runs.iter()
            .flat_map(|run| &run.cells)
            .flat_map(|cell| &cell.attempts)
    };
    let errored = attempts()
        .filter(|attempt| attempt.status == AttemptStatus::Errored)
        .count();
    let passed = runs
        .iter()
        .filter(|run| run.head.status == RunStatus::Passed)
        .count();
    assert!(
        passed > 0,
        "the storm let nothing through, so it showed nothing"
    );
    println!(
        "{} runs, of which {passed} passed; {} attempts, of which {errored} were lost",
        runs.len(),
        attempts().count()
    );
    println!("{reopened} changes to what had ended");
}

/// Weft comes to know each pull request as it is, and GitHub to show Weft's verdict.
async fn github_comes_to_agree(weft: &Weft, database: &mut PgConnection) {
    let current_runs = "
        select status, branch, coalesce(inputs->'labels' ? $3, false) from runs
        where commit = $1 and pr = $2 and event = 'pull_request' and not superseded and not unreachable";
    for pull in weft.repo.pulls() {
        until(
            &format!("the verdict of pull request {}", pull.number()),
            async || {
                let runs = sqlx::query_as(current_runs)
                    .bind(pull.head())
                    .bind(pull.number())
                    .bind(LABEL);
                let runs: Vec<(String, String, bool)> =
                    runs.fetch_all(&mut *database).await.unwrap();
                assert!(runs.len() <= 1, "one commit has several runs");
                let shown = match pull.gate().map(|gate| gate.state) {
                    Some(State::Passed) => "passed",
                    Some(State::Failed) => "failed",
                    _ => return false,
                };
                runs == [(shown.to_owned(), pull.base(), is_labelled(&pull))]
            },
        )
        .await;
    }
}

/// Gives the number of such changes.
fn what_ended_changed_only_for_a_cause(history: &[Change], people: &People) -> usize {
    // These start again by themselves.
    let mut unreachable = HashSet::new();
    let mut changed = 0;
    for change in history {
        let follows = |deeds| change.gates && people.did(deeds, change.pull.unwrap(), change.at);
        assert!(
            change.status != "waived" || follows(&[Deed::Waive]),
            "nobody waived it: {change:?}"
        );
        if let Some(ended_as) = change
            .ended_as
            .as_deref()
            .filter(|ended_as| *ended_as != change.status)
        {
            let causes: &[Deed] = match (change.cell, ended_as, change.status.as_str()) {
                (None, ..) => &[Deed::Retry, Deed::Waive, Deed::Relabel],
                (_, "passed", _) => &[Deed::Retry],
                (_, "blocked", _) | (_, _, "waived") => &[Deed::Retry, Deed::Waive],
                _ => &[Deed::Retry],
            };
            assert!(
                follows(causes) || unreachable.contains(&change.run),
                "it changed after its end: {change:?}"
            );
            changed += 1;
        }
        unreachable.extend(change.is_unreachable.then_some(change.run));
    }
    changed
}

/// When a success was written, each cell that the run's inputs then required had passed or was waived.
fn every_success_was_deserved(weft: &Weft, history: &[Change], commit: &str) {
    let deserts = history::deserts(history, commit);
    let story = || history::tell(history, commit);
    let gates = weft
        .repo
        .check_history(commit)
        .into_iter()
        .filter(|check| check.name == "weft");
    // Of each success that came late, the last change after which it was deserved.
    let mut late = Vec::new();
    for success in gates.filter(|gate| gate.state == State::Passed) {
        let known = &deserts[..deserts.partition_point(|(at, _)| *at <= success.created_at)];
        let deserved = known.iter().rposition(|(_, is_deserved)| *is_deserved);
        let deserved = deserved
            .unwrap_or_else(|| panic!("green at {}, too soon:\n{}", success.created_at, story()));
        if deserved + 1 < known.len() {
            late.push(deserved);
        }
    }
    let most = late
        .chunk_by(PartialEq::eq)
        .map(<[_]>::len)
        .max()
        .unwrap_or(0);
    assert!(
        most <= WRITES_IN_FLIGHT,
        "{most} successes came too late:\n{}",
        story()
    );
    if weft
        .repo
        .gate(commit)
        .is_some_and(|gate| gate.state == State::Passed)
    {
        assert!(deserts.last().unwrap().1, "it is left green:\n{}", story());
    }
}

fn a_result_is_final_unless_retried(run: &Run, people: &People) {
    let was_retried = run
        .head
        .pr
        .is_some_and(|pull| people.did(&[Deed::Retry], pull.0, Utc::now()));
    for cell in &run.cells {
        assert!(
            cell.attempts
                .iter()
                .all(|attempt| attempt.status != AttemptStatus::Running),
            "{cell:?}"
        );
        for pair in cell.attempts.windows(2) {
            assert!(
                was_retried || pair[0].status == AttemptStatus::Errored,
                "it ran again after a result: {pair:?}"
            );
        }
    }
}

fn results_are_those_of_the_code(run: &Run, people: &People) {
    for cell in &run.cells {
        if people.must_fail(run.head.commit.as_str(), cell.cell.id.as_str()) {
            assert_ne!(cell.status, CellStatus::Passed, "a defect passed: {cell:?}");
        } else {
            assert!(
                !cell.status.is_script_failure(),
                "a fault was blamed on the code: {cell:?}"
            );
        }
    }
}

async fn logs_have_no_gaps(weft: &Weft, run: &Run) {
    let whole: String = (1..=LOG_LINES).map(|line| format!("{line}\n")).collect();
    for attempt in run.cells.iter().flat_map(|cell| &cell.attempts) {
        let log = weft
            .client
            .log(attempt.id, &LogRange::default())
            .await
            .unwrap()
            .text()
            .await
            .unwrap();
        let has_result = matches!(
            attempt.status,
            AttemptStatus::Passed | AttemptStatus::Failed
        );
        assert!(
            if has_result {
                log == whole
            } else {
                whole.starts_with(&log)
            },
            "a gap in {attempt:?}; its log ends {:?}",
            log.lines().last()
        );
    }
}
