//! Leases, fenced writes and repeated requests, with the story in the worker's place.

use std::time::Duration;

use weft_protocol::worker::{AttemptKey, Outcome, Renewal, Verdict};
use weft_protocol::{AttemptStatus, CellStatus, Run, RunStatus};

use super::CHECK;
use crate::harness::*;

const LEASE: Duration = Duration::from_secs(60);

fn attempts(run: &Run) -> Vec<(&str, AttemptStatus)> {
    cell(run, "check")
        .attempts
        .iter()
        .map(|attempt| (attempt.runner.as_str(), attempt.status))
        .collect()
}

#[tokio::test]
async fn every_request_of_a_worker_is_safe_to_repeat() {
    let weft = Weft::start(CHECK).await;
    let (runner, id) = (weft.puppet("box").await, weft.start_run("main").await);
    let job = runner.take_as("one key").await;
    assert_eq!(runner.take_as("one key").await.attempt.id, job.attempt.id);
    for (offset, bytes, next) in [
        (0, "one ", 4),
        (0, "one ", 4),
        (2, "e two", 7),
        (99, "a gap", 7),
    ] {
        assert_eq!(
            runner
                .client
                .append_log(&job.attempt, offset, bytes.into())
                .await
                .unwrap()
                .next,
            next
        );
    }
    runner.finish(&job, Verdict::Passed).await;
    runner.finish(&job, Verdict::Passed).await;
    assert!(
        runner
            .client
            .finish(&job.attempt, &Outcome::new(Verdict::Failed, None))
            .await
            .unwrap_err()
            .is_gone()
    );
    let run = weft.finished(id).await;
    assert_eq!(attempts(&run), [("box", AttemptStatus::Passed)]);
    assert_eq!(weft.log(&run, "check").await, "one two");
}

#[tokio::test]
async fn a_worker_that_overslept_its_lease_can_write_nothing() {
    let weft = Weft::start(CHECK).await;
    let (sleeper, id) = (weft.puppet("sleeper").await, weft.start_run("main").await);
    let stale = sleeper.take().await.attempt;
    weft.clock.advance(2 * LEASE);
    let other = weft.puppet("other").await;
    let job = other.take().await;

    let client = &sleeper.client;
    assert!(
        client
            .renew(&stale, &Renewal::default())
            .await
            .unwrap_err()
            .is_gone()
    );
    assert!(
        client
            .append_log(&stale, 0, "late".into())
            .await
            .unwrap_err()
            .is_gone()
    );
    assert!(
        client
            .upload_artifacts(&stale, "late".into())
            .await
            .unwrap_err()
            .is_gone()
    );
    assert!(
        client
            .finish(&stale, &Outcome::new(Verdict::Passed, None))
            .await
            .unwrap_err()
            .is_gone()
    );
    let borrowed = AttemptKey {
        id: job.attempt.id,
        token: stale.token,
    };
    let refusal = client
        .finish(&borrowed, &Outcome::new(Verdict::Passed, None))
        .await
        .unwrap_err();
    assert_eq!(refusal.status().unwrap(), 401);

    other.finish(&job, Verdict::Failed).await;
    assert_eq!(
        attempts(&weft.finished(id).await),
        [
            ("sleeper", AttemptStatus::Errored),
            ("other", AttemptStatus::Failed)
        ]
    );
}

#[tokio::test]
async fn infrastructure_retries_stop_and_work_handed_back_costs_none() {
    let weft = Weft::start(CHECK).await;
    let (runner, id) = (weft.puppet("box").await, weft.start_run("main").await);
    runner.play(Verdict::HandedBack).await;
    for _ in 0..4 {
        runner.play(Verdict::Errored).await;
    }
    let run = weft.finished(id).await;
    assert_eq!(
        (run.head.status, cell(&run, "check").status),
        (RunStatus::Failed, CellStatus::Errored)
    );
}

#[tokio::test]
async fn a_cell_that_is_handed_back_twenty_times_ends_and_a_retry_starts_the_count_again() {
    let weft = Weft::start(CHECK).await;
    let (runner, id) = (weft.puppet("box").await, weft.start_run("main").await);
    for _ in 0..20 {
        runner.play(Verdict::HandedBack).await;
    }
    let run = weft.finished(id).await;
    assert_eq!(cell(&run, "check").status, CellStatus::Errored);
    assert_says(&cell(&run, "check").cell.why, &["interrupted 20 times"]);

    weft.client.retry(id, &Default::default()).await.unwrap();
    runner.play(Verdict::HandedBack).await;
    runner.play(Verdict::Passed).await;
    assert_eq!(weft.finished(id).await.head.status, RunStatus::Passed);
}

#[tokio::test]
async fn a_cell_goes_to_only_one_of_many_runners_on_two_servers() {
    let mut weft = Weft::start("jobs: {check: {per: run, shards: 12, run: x}}").await;
    let (second, mut runners) = (weft.another_server().await, Vec::new());
    for (number, url) in [weft.url.clone(), second.url.clone()]
        .iter()
        .cycle()
        .take(12)
        .enumerate()
    {
        weft.url.clone_from(url);
        runners.push(weft.puppet(&format!("box-{number}")).await);
    }
    let id = weft.start_run("main").await;
    futures::future::join_all(runners.iter().map(|runner| runner.play(Verdict::Passed))).await;
    let run = weft.finished(id).await;
    assert!(
        run.head.status == RunStatus::Passed
            && run.cells.iter().all(|cell| cell.attempts.len() == 1),
        "{run:?}"
    );
}

#[tokio::test]
async fn a_cell_behind_a_busy_runner_waits_as_long_as_it_takes() {
    let impatient = |config: &mut weft_server::Config| {
        (config.no_runner_timeout, config.lease) =
            (Duration::from_secs(1), Duration::from_secs(3600));
    };
    let weft =
        Weft::with("jobs: {check: {per: run, run: x}, odd: {per: run, runs_on: [odd], run: x}}")
            .config(impatient);
    let weft = weft.start().await;
    let (runner, id) = (weft.puppet("box").await, weft.start_run("main").await);
    weft.until_cell(id, "odd", CellStatus::NoRunner).await;
    runner.play(Verdict::Passed).await;
}
