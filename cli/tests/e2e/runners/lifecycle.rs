//! A worker that is stopped, killed, revoked or out of disk.

use std::time::Duration;

use weft_protocol::AttemptStatus::{Errored, Passed};
use weft_protocol::worker::{Claim, Heartbeat, Phase};
use weft_protocol::{CellStatus, Client, Machine, Role, RunId, RunnerState};

use super::{PLAIN, attempts, expect_passed, is_held, runner};
use crate::harness::*;

const WAITS: &str = r#"
    jobs:
      slow: {per: run, checkout: false, run: 'exec 9> $OUT/lock; flock 9; echo >> $OUT/starts; until [ -e $OUT/go ]; do sleep 0.05; done'}
      next: {per: run, checkout: false, needs: slow, run: 'true'}
"#;

async fn with_a_running_job() -> (Weft, Process, RunId) {
    let weft = Weft::with(WAITS)
        .config(|config| config.lease = Duration::from_secs(8))
        .start()
        .await;
    let worker = weft.worker("first", &format!("{PLAIN} --slots 2")).await;
    let run = weft.start_run("main").await;
    until("the job", async || !weft.marks("starts").is_empty()).await;
    (weft, worker, run)
}

async fn until_the_job_is_gone(weft: &Weft) {
    until("the job to end", async || !is_held(&weft.out.join("lock"))).await;
}

#[tokio::test]
async fn the_first_signal_lets_the_job_finish_and_takes_no_other() {
    let (weft, worker, run) = with_a_running_job().await;
    worker.signal(Signal::SIGTERM);
    until("the drain", async || {
        runner(&weft, "first").await.machine.paused
    })
    .await;
    weft.release("go");
    assert_eq!(worker.wait().await, Some(0));
    assert_eq!(runner(&weft, "first").await.state, RunnerState::Offline);
    let run = weft.until_cell(run, "next", CellStatus::Queued).await;
    assert_eq!(attempts(&run, "slow"), [("first", Passed)]);
}

#[tokio::test]
async fn the_second_signal_hands_the_job_back() {
    let (weft, worker, run) = with_a_running_job().await;
    worker.signal(Signal::SIGINT);
    until("the drain", async || {
        worker.log().contains("a second signal")
    })
    .await;
    worker.signal(Signal::SIGINT);
    assert_eq!(worker.wait().await, Some(0));
    assert!(!is_held(&weft.out.join("lock")));
    weft.release("go");
    weft.worker("second", PLAIN).await;
    assert_eq!(
        attempts(&weft.finished(run).await, "slow"),
        [("first", Errored), ("second", Passed)]
    );
}

#[tokio::test]
async fn a_killed_workers_job_dies_with_it_and_runs_again_when_it_is_back() {
    let (weft, worker, run) = with_a_running_job().await;
    let twin = weft.worker_command("first", PLAIN).await.await;
    twin.expect_code(3).expect_text("another worker uses");
    worker.kill();
    until_the_job_is_gone(&weft).await;
    weft.release("go");
    weft.worker("first", PLAIN).await;
    assert_eq!(
        attempts(&weft.finished(run).await, "slow"),
        [("first", Errored), ("first", Passed)]
    );
}

#[tokio::test]
async fn a_restarted_worker_sweeps_a_job_that_lost_its_keeper_too() {
    let weft = Weft::start(&WAITS.replace("flock 9;", "flock 9; echo $PPID >> $OUT/keeper;")).await;
    let worker = weft.worker("box", PLAIN).await;
    let run = weft.start_run("main").await;
    until("the job", async || !weft.marks("starts").is_empty()).await;
    worker.signal(Signal::SIGSTOP);
    let keeper = nix::unistd::Pid::from_raw(weft.marks("keeper")[0].parse().unwrap());
    nix::sys::signal::kill(keeper, Signal::SIGKILL).unwrap();
    worker.kill();
    assert!(is_held(&weft.out.join("lock")));
    weft.worker("box", PLAIN).await;
    // The second attempt gets the lock only if the first is gone.
    until("the second attempt", async || {
        weft.marks("starts").len() == 2
    })
    .await;
    weft.client.cancel(run).await.unwrap();
    until_the_job_is_gone(&weft).await;
}

#[tokio::test]
async fn a_revoked_worker_ends_its_job_and_says_why_it_leaves() {
    let (weft, worker, _) = with_a_running_job().await;
    let token = weft
        .client
        .tokens()
        .await
        .unwrap()
        .into_iter()
        .find(|token| token.role == Role::Worker)
        .unwrap();
    weft.client.revoke_token(token.id).await.unwrap();
    assert_eq!(worker.wait().await, Some(3));
    assert!(
        worker.log().contains("the server refuses the runner first"),
        "{}",
        worker.log()
    );
    assert!(!is_held(&weft.out.join("lock")));
}

#[tokio::test]
async fn a_drained_runner_gets_jobs_again_once_it_is_resumed() {
    let (weft, _worker, run) = with_a_running_job().await;
    weft.cli("runners drain first").await.expect_code(0);
    weft.release("go");
    weft.until_cell(run, "next", CellStatus::Queued).await;
    weft.cli("runners resume first").await.expect_code(0);
    expect_passed(&weft, &weft.finished(run).await).await;
}

#[tokio::test]
async fn a_worker_without_disk_takes_no_jobs_and_says_why() {
    let weft = Weft::start(WAITS).await;
    weft.worker("full", &format!("{PLAIN} --min-free 1000TiB"))
        .await;
    let run = weft.start_run("main").await;
    weft.release("go");
    weft.until_cell(run, "slow", CellStatus::Queued).await;
    weft.cli("runners")
        .await
        .expect_text("full is paused: the disk of");
    weft.worker("roomy", PLAIN).await;
    assert_eq!(
        attempts(&weft.finished(run).await, "slow"),
        [("roomy", Passed)]
    );
}

#[tokio::test]
async fn one_attempt_runs_with_its_own_token_alone_on_the_gpus_that_a_cluster_gave_it() {
    let weft = Weft::start(
        r#"
        targets: {amd: {archs: [gfx942], toolkits: [6.4], image: rocm/dev}}
        jobs: {test: {gpus: 1, run: 'echo "$ROCR_VISIBLE_DEVICES $FROM_IMAGE ${WEFT_TOKEN-none}"; test -f .weft.yml'}}
        "#,
    )
    .await;
    let doctor = cli(&format!("doctor --json {PLAIN} --gpu gfx942 --data-dir"))
        .arg(&weft.home)
        .await;
    let machine =
        serde_json::from_value(doctor.json::<serde_json::Value>()["machine"].clone()).unwrap();
    let machine = Machine {
        containers: true,
        ..machine
    };
    let launcher = Client::new(&weft.url, weft.token(Role::Worker).await.into()).unwrap();
    let beat = Heartbeat {
        name: "pool".into(),
        instance: "one".into(),
        machine: machine.clone(),
        phase: Phase::Starting,
    };
    let runner = launcher.heartbeat(&beat).await.unwrap().runner;
    let run = weft.start_run("main").await;
    let claim = Claim {
        runner,
        key: "key".into(),
        machine,
        free_gpus: vec!["0".into()],
        taken: Default::default(),
    };
    let key = until("a cell", async || launcher.claim(&claim).await.unwrap())
        .await
        .attempt;

    let pod = || {
        let worker = weft
            .cli(&format!(
                "worker --attempt {} --in-image --gpu gfx942 --data-dir pod",
                key.id
            ))
            .token(&key.token);
        worker
            .env("ROCR_VISIBLE_DEVICES", "5")
            .env("FROM_IMAGE", "kept")
    };
    pod().await.expect_code(0);
    let run = weft.finished(run).await;
    expect_passed(&weft, &run).await;
    assert_eq!(
        weft.log(&run, "test/gfx942/rocm-6.4").await,
        "5 kept none\n"
    );
    pod().await.expect_code(3).expect_text("has ended");
}

#[tokio::test]
async fn a_plan_says_which_cells_the_fleet_cannot_take() {
    let pipeline = "targets: {nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}}\njobs: {test: {gpus: 1, run: 'true'}}";
    let (weft, clone) = (
        Weft::start(pipeline).await,
        GitRepo::new(&[(".weft.yml", pipeline)]),
    );
    weft.worker("t4", &format!("{PLAIN} --gpu sm_75 --toolkit cuda=12.8"))
        .await;
    let plan = |more: &str| {
        weft.cli(&format!("plan --event manual --fleet {more}"))
            .dir(clone.path())
    };
    let unmatched = &plan("--json")
        .await
        .expect_code(1)
        .json::<serde_json::Value>()["unmatched"];
    assert_eq!(
        (unmatched.as_array().unwrap().len(), &unmatched[0]["cell"]),
        (1, &"test/sm_90/cuda-12.8".into())
    );
    weft.worker("h100", &format!("{PLAIN} --gpu sm_90 --toolkit cuda=12.8"))
        .await;
    plan("")
        .await
        .expect_code(0)
        .expect_text("can take every cell");
}
