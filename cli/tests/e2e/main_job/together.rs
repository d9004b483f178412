//! Claims and passes that arrive together, and so share a batch.

use futures::future::join_all;
use sqlx::Connection;
use weft_protocol::worker::Verdict;
use weft_protocol::{AttemptStatus, CellStatus, RunStatus};

use crate::harness::*;

const SHARDS: usize = 12;
const FAN_IN: &str = "
jobs:
  build: {per: run, shards: 12, run: x}
  test: {per: run, shards: 12, needs: build, run: x}
";

#[tokio::test]
async fn passes_that_arrive_at_once_on_two_servers_queue_what_needs_them_and_end_their_runs() {
    let mut weft = Weft::start(FAN_IN).await;
    let (second, mut runners) = (weft.another_server().await, Vec::new());
    for (number, url) in [weft.url.clone(), second.url.clone()]
        .iter()
        .cycle()
        .take(2 * SHARDS)
        .enumerate()
    {
        weft.url.clone_from(url);
        runners.push(weft.puppet(&format!("box-{number}")).await);
    }
    let runs = [weft.start_run("main").await, weft.start_run("main").await];
    for stage in ["build", "test"] {
        let jobs = join_all(runners.iter().map(|runner| runner.take())).await;
        assert!(jobs.iter().all(|job| job.cell.job == stage));
        let twice = runners.iter().zip(&jobs).flat_map(|pair| [pair, pair]);
        join_all(twice.map(|(runner, job)| runner.finish(job, Verdict::Passed))).await;
    }
    for run in runs {
        let run = weft.finished(run).await;
        assert_eq!(run.head.status, RunStatus::Passed);
        let attempts = run
            .cells
            .iter()
            .flat_map(|cell| &cell.attempts)
            .map(|attempt| attempt.status);
        assert_eq!(
            Vec::from_iter(attempts),
            [AttemptStatus::Passed; 2 * SHARDS]
        );
    }
}

#[tokio::test]
async fn a_locked_run_holds_up_no_other_and_loses_no_pass() {
    let weft = Weft::start("jobs: {check: {per: run, shards: 2, run: x}}").await;
    let runner = weft.puppet("box").await;
    let locked = weft.start_run("main").await;
    let held = [runner.take().await, runner.take().await];
    let mut database = weft.database.connect().await;
    let mut lock = database.begin().await.unwrap();
    sqlx::query("select from runs where id = $1 for no key update")
        .bind(locked.0)
        .execute(&mut *lock)
        .await
        .unwrap();

    let other_run = async {
        let id = weft.start_run("main").await;
        runner.play(Verdict::Passed).await;
        runner.play(Verdict::Passed).await;
        assert_eq!(weft.finished(id).await.head.status, RunStatus::Passed);
        lock.rollback().await.unwrap();
    };
    tokio::join!(
        join_all(held.iter().map(|job| runner.finish(job, Verdict::Passed))),
        other_run
    );
    assert_eq!(weft.finished(locked).await.head.status, RunStatus::Passed);
}

#[tokio::test]
async fn a_repeated_claim_takes_no_second_cell_from_a_full_queue() {
    let weft = Weft::start(FAN_IN).await;
    let (runner, id) = (weft.puppet("box").await, weft.start_run("main").await);
    runner.take().await;
    let job = runner.take_as("one key").await;
    assert_eq!(runner.take_as("one key").await.attempt.id, job.attempt.id);
    assert_eq!(
        weft.client.run_summary(id, 0).await.unwrap().counts[&CellStatus::Running],
        2
    );
}
