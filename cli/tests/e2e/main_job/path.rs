//! From a signed webhook to results per architecture, and a verdict on GitHub.

use std::time::Duration;

use weft_demo::github::{NewPull, State};
use weft_protocol::CellStatus::{
    Blocked, Cancelled, Failed, NoRunner, Passed, Queued, Running, Waived,
};
use weft_protocol::worker::Verdict;
use weft_protocol::{Run, RunStatus};

use super::{A_FILE, CHECK, SLOW};
use crate::harness::*;

const MATRIX: &str = r#"
targets:
  nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}
  amd: {archs: [gfx90a], toolkits: [6.4], when: {code: hip}}
ignore: ["**/*.md"]
triggers: {push: false}
jobs:
  build:
    run: |
      if [ "$WEFT_VENDOR" = amd ] && grep -q nvidia_only src/conv.cu; then echo "no such intrinsic"; exit 1; fi
  test: {needs: build, gpus: 1, run: test -f src/conv.cu}
"#;
const AMD_BUILD: &str = "build/gfx90a/rocm-6.4";

async fn library() -> Weft {
    Weft::with(MATRIX)
        .file("src/conv.cu", "__global__ void conv() {}\n")
        .start()
        .await
}

#[tokio::test]
async fn a_cuda_change_that_breaks_amd_is_stopped_and_then_fixed() {
    let weft = library().await;
    weft.worker("t4", "--gpu sm_75 --toolkit cuda=12.8").await;
    weft.worker("h100", "--gpu sm_90 --toolkit cuda=12.8").await;
    weft.worker("rocm-builder", "--toolkit rocm=6.4").await;

    let broken = weft
        .push(
            1,
            &[("src/conv.cu", "__global__ void conv() { nvidia_only(); }\n")],
        )
        .await;
    assert!(!weft.verdict(&broken).await);
    let id = weft.latest(1).await.head.id;
    let run: Run = weft
        .cli(&format!("show {id} --wait --json"))
        .await
        .expect_code(1)
        .json();
    let expected = [
        (AMD_BUILD, Failed),
        ("build/sm_75/cuda-12.8", Passed),
        ("build/sm_90/cuda-12.8", Passed),
        ("test/sm_75/cuda-12.8", Passed),
        ("test/sm_90/cuda-12.8", Passed),
    ];
    assert_eq!(statuses(&run), expected.into());
    assert_eq!(cell(&run, AMD_BUILD).cell.guard.as_deref(), Some("amd"));
    for (id, runner) in [
        ("test/sm_75/cuda-12.8", "t4"),
        ("test/sm_90/cuda-12.8", "h100"),
        (AMD_BUILD, "rocm-builder"),
    ] {
        assert_eq!(cell(&run, id).attempts[0].runner, runner);
    }
    assert_eq!(
        weft.cli(&format!("logs {id} {AMD_BUILD}"))
            .await
            .expect_code(0)
            .stdout,
        "no such intrinsic\n"
    );

    let fixed = weft
        .push(
            1,
            &[("src/conv.cu", "__global__ void conv() { portable(); }\n")],
        )
        .await;
    assert!(weft.verdict(&fixed).await);
    assert!(!weft.verdict(&broken).await);
}

#[tokio::test]
async fn the_gate_passes_a_change_that_needs_nothing() {
    let weft = library().await;
    let docs = weft
        .push(1, &[("README.md", "CUDA 11.0 is needed for sm_75.\n")])
        .await;
    assert!(
        weft.until_gate(&docs, State::Passed)
            .await
            .starts_with("Nothing to run")
    );
    assert!(weft.latest(1).await.cells.is_empty());
}

#[tokio::test]
async fn a_pull_request_is_tested_as_merged_and_a_retry_keeps_that_merge() {
    let weft = Weft::start(
        "triggers: {push: false}\njobs: {read: {per: run, run: 'cat ours theirs; exit 1'}}",
    )
    .await;
    weft.worker("box", "").await;
    weft.commit("main", &[("theirs", "base one\n")]).await;
    weft.open(
        NewPull {
            start: Some("main~"),
            ..NewPull::default()
        },
        &[("ours", "head\n")],
    )
    .await;
    let run = weft.finished(weft.latest(1).await.head.id).await;
    assert_eq!(weft.log(&run, "read").await, "head\nbase one\n");

    weft.commit("main", &[("theirs", "base two\n")]).await;
    let again: Run = weft
        .cli(&format!("retry {} --wait --json", run.head.id))
        .await
        .expect_code(1)
        .json();
    assert_eq!(cell(&again, "read").attempts.len(), 2);
    assert_eq!(weft.log(&again, "read").await, "head\nbase one\n");
}

#[tokio::test]
async fn a_waiting_cell_says_what_no_runner_has_and_fails_in_the_end() {
    let weft = Weft::start(
        "jobs:
           link: {per: run, runs_on: [nvlink], run: 'true'}
           report: {per: run, needs: link, run: 'true'}",
    )
    .await;
    weft.puppet("box").await;
    let head = weft.push(1, A_FILE).await;
    let run = weft
        .until_cell(weft.latest(1).await.head.id, "link", Queued)
        .await;
    assert!(
        cell(&run, "link").cell.why.contains("nvlink"),
        "{}",
        cell(&run, "link").cell.why
    );
    weft.until_gate(&head, State::Pending).await;

    weft.clock.advance(Duration::from_secs(16 * 60));
    assert!(weft.until_gate(&head, State::Failed).await.contains("link"));
    assert_eq!(
        statuses(&weft.latest(1).await),
        [("link", NoRunner), ("report", Blocked)].into()
    );
}

#[tokio::test]
async fn an_optional_cell_neither_delays_the_gate_nor_fails_it() {
    let weft =
        Weft::start("jobs: {must: {per: run, run: x}, may: {per: run, optional: true, run: x}}")
            .await;
    let (runner, head) = (weft.puppet("box").await, weft.push(1, A_FILE).await);
    let (must, may) = (runner.take().await, runner.take().await);
    assert_eq!(must.cell.id.as_str(), "must", "required cells go first");
    runner.finish(&must, Verdict::Passed).await;
    assert!(weft.verdict(&head).await);
    runner.finish(&may, Verdict::Failed).await;
    assert_eq!(weft.finished(may.run).await.head.status, RunStatus::Passed);
    weft.settle().await;
    assert_eq!(weft.gate(&head), Some(State::Passed));
}

#[tokio::test]
async fn cancelling_ends_the_job_and_is_never_green_until_a_retry_passes() {
    let weft = Weft::with(SLOW)
        .config(|config| config.lease = Duration::from_secs(9))
        .start()
        .await;
    weft.worker("box", "").await;
    let head = weft.push(1, A_FILE).await;
    let id = weft
        .until_cell(weft.latest(1).await.head.id, "slow", Running)
        .await
        .head
        .id;
    until("the job", async || weft.marks("starts").len() == 1).await;
    weft.cli(&format!("cancel {id}")).await.expect_code(0);
    assert!(!weft.verdict(&head).await);
    assert_eq!(
        statuses(
            &weft
                .cli(&format!("show {id} --json"))
                .await
                .expect_code(3)
                .json()
        ),
        [("slow", Cancelled)].into()
    );

    // The runner has one slot, so a second start shows that the first job has ended.
    weft.cli(&format!("retry {id}")).await.expect_code(0);
    until("the second start", async || weft.marks("starts").len() == 2).await;
    weft.until_gate(&head, State::Pending).await;
    weft.release("go");
    weft.until_gate(&head, State::Passed).await;
}

#[tokio::test]
async fn only_a_waiver_lifts_a_failure_and_only_on_its_commit() {
    let weft =
        Weft::start("triggers: {push: false}\njobs: {good: {per: run, run: 'true'}, bad: {per: run, run: 'false'}}")
            .await;
    weft.worker("box", "").await;
    let head = weft.push(1, A_FILE).await;
    assert!(!weft.verdict(&head).await);
    weft.cli(&format!(
        "run {} --cells job=good",
        weft.repo.pull(1).branch()
    ))
    .await
    .expect_code(0);
    weft.settle().await;
    assert_eq!(weft.gate(&head), Some(State::Failed));

    let id = weft.latest(1).await.head.id;
    weft.cli(&format!("waive {id} job=bad --reason 'the check is wrong'"))
        .await
        .expect_code(0)
        .expect_text("bad");
    assert!(
        weft.until_gate(&head, State::Passed)
            .await
            .contains("waived, not tested")
    );
    assert_eq!(
        statuses(&weft.latest(1).await),
        [("bad", Waived), ("good", Passed)].into()
    );
    weft.cli("audit").await.expect_text("the check is wrong");
    assert!(!weft.verdict(&weft.push(1, &[("b.c", "")]).await).await);
}

#[tokio::test]
async fn two_pull_requests_on_one_commit_show_the_worse_verdict() {
    let weft = Weft::start(CHECK).await;
    weft.worker("box", "").await;
    weft.commit("other", &[("broken", "")]).await;
    let head = weft.push(1, A_FILE).await;
    assert!(weft.verdict(&head).await);
    let branch = weft.repo.pull(1).branch();
    let second = weft
        .open(
            NewPull {
                base: "other",
                branch: Some(&branch),
                ..NewPull::default()
            },
            &[],
        )
        .await;
    weft.until_gate(&head, State::Failed).await;
    second.close().await.unwrap();
    weft.until_gate(&head, State::Passed).await;
}
