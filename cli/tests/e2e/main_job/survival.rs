//! Any process may die at any time.

use std::time::Duration;

use weft_demo::github::State;
use weft_protocol::worker::Verdict;
use weft_protocol::{AttemptStatus, Run};

use super::{A_FILE, CHECK, SLOW};
use crate::harness::*;

async fn expect_one_whole_attempt(weft: &Weft) {
    let run = weft.latest(1).await;
    assert_eq!(
        (
            weft.marks("starts").len(),
            cell(&run, "slow").attempts.len()
        ),
        (1, 1)
    );
    assert_eq!(weft.log(&run, "slow").await, "started\nfinished\n");
}

#[tokio::test]
async fn an_outage_longer_than_the_lease_does_not_disturb_a_job() {
    let mut weft = Weft::start(SLOW).await;
    weft.worker("box", "").await;
    let head = weft.push(1, A_FILE).await;
    until("the job", async || weft.marks("starts").len() == 1).await;
    weft.settle().await;
    weft.crash().await;
    weft.clock.advance(Duration::from_secs(3600));
    weft.release("go");
    weft.restart().await;
    assert!(weft.verdict(&head).await);
    expect_one_whole_attempt(&weft).await;
}

#[tokio::test]
async fn a_killed_server_gets_its_private_postgres_back_and_commands_ride_it_out() {
    let mut weft = Weft::with(SLOW)
        .as_process()
        .config(|config| config.database_url = None)
        .start()
        .await;
    weft.worker("box", "").await;
    let head = weft.push(1, A_FILE).await;
    let id = weft.latest(1).await.head.id;
    let (show, logs) = (
        weft.cli(&format!("show {id} --wait --json")).spawn(),
        weft.cli(&format!("logs {id} slow -f")).spawn(),
    );
    until("both commands to follow the job", async || {
        logs.stdout() == "started\n" && !show.stderr().is_empty()
    })
    .await;

    weft.crash().await;
    weft.release("go");
    until("the wait to notice", async || {
        show.stderr().contains("trying again")
    })
    .await;
    weft.restart().await;
    assert_eq!((show.wait().await, logs.wait().await), (Some(0), Some(0)));
    assert_eq!(
        serde_json::from_str::<Run>(&show.stdout()).unwrap().head.id,
        id
    );
    assert_eq!(logs.stdout(), "started\nfinished\n");
    assert!(weft.verdict(&head).await);
    expect_one_whole_attempt(&weft).await;

    weft.stop().await;
    assert!(
        !weft
            .home
            .join("server/postgres/data/postmaster.pid")
            .exists(),
        "Postgres did not stop cleanly"
    );
}

#[tokio::test]
async fn a_lost_workers_cell_runs_elsewhere() {
    let weft = Weft::start(SLOW).await;
    let first = weft.worker("first", "").await;
    let head = weft.push(1, A_FILE).await;
    until("the job", async || weft.marks("starts").len() == 1).await;
    first.kill();
    weft.release("go");
    weft.clock.advance(Duration::from_secs(120));
    weft.worker("second", "").await;
    assert!(weft.verdict(&head).await);
    let run = weft.latest(1).await;
    let attempts: Vec<_> = cell(&run, "slow")
        .attempts
        .iter()
        .map(|it| (it.runner.as_str(), it.status))
        .collect();
    assert_eq!(
        attempts,
        [
            ("first", AttemptStatus::Errored),
            ("second", AttemptStatus::Passed)
        ]
    );
}

#[tokio::test]
async fn an_acknowledged_webhook_and_an_unsent_verdict_both_outlive_their_server() {
    let mut weft = Weft::start(CHECK).await;
    // Only the stored webhook can tell of this pull request.
    weft.github
        .faults(|faults| (faults.outage, faults.truncate_lists) = (true, Some(0)));
    let head = weft.push(1, A_FILE).await;
    let revive = async |weft: &mut Weft| {
        weft.crash().await;
        weft.github.faults(|faults| faults.outage = false);
        weft.clock.advance(Duration::from_secs(45));
        weft.restart().await;
    };
    revive(&mut weft).await;
    weft.until_gate(&head, State::Pending).await;

    let runner = weft.puppet("box").await;
    let job = runner.take().await;
    weft.github.faults(|faults| faults.outage = true);
    runner.finish(&job, Verdict::Passed).await;
    revive(&mut weft).await;
    weft.until_gate(&head, State::Passed).await;
}

#[tokio::test]
async fn a_server_that_lost_its_mirror_still_serves_the_same_merge() {
    let mut weft = Weft::start(CHECK).await;
    let head = weft.push(1, A_FILE).await;
    let run = weft
        .until_cell(
            weft.latest(1).await.head.id,
            "check",
            weft_protocol::CellStatus::Queued,
        )
        .await;
    weft.stop().await;
    std::fs::remove_dir_all(weft.home.join("server/mirrors")).unwrap();
    weft.restart().await;
    weft.worker("box", "").await;
    assert!(weft.verdict(&head).await);
    assert_eq!(weft.latest(1).await.head.tested, run.head.tested);
}
