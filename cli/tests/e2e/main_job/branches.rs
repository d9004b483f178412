//! Pushes, schedules, stored pipelines and reused results.

use std::time::Duration;

use weft_protocol::worker::Verdict;
use weft_protocol::{Run, RunEvent, RunStatus};

use super::A_FILE;
use crate::harness::*;

const BUILD: &str = "jobs: {build: {per: run, run: 'echo built | tee -a $OUT/builds'}}";
const DAY: Duration = Duration::from_secs(86_400);

#[tokio::test]
async fn only_later_pushes_to_main_and_release_branches_run_and_none_writes_the_gate() {
    let weft = Weft::start(BUILD).await;
    weft.settle().await;
    assert!(weft.runs().await.is_empty());
    let mut tips = Vec::new();
    for branch in ["main", "topic", "rel-1.0"] {
        tips.push(weft.commit(branch, &[(branch, "")]).await);
        weft.settle().await;
    }
    assert_eq!(
        Vec::from_iter(weft.runs().await.into_iter().map(|run| run.branch)),
        ["rel-1.0", "main"]
    );
    assert!(tips.iter().all(|tip| weft.gate(tip).is_none()));
}

#[tokio::test]
async fn a_schedule_fires_once_with_two_servers_and_once_for_a_long_outage() {
    // Half a day from now, so that no due time passes by itself.
    let hour = (chrono::Utc::now() + DAY / 2).format("%-H");
    let mut weft = Weft::start(&format!(
        "triggers: {{schedule: [{{name: nightly, cron: '0 {hour} * * *'}}]}}\n{BUILD}"
    ))
    .await;
    let fired = async |weft: &Weft| {
        weft.settle().await;
        weft.runs()
            .await
            .iter()
            .filter(|run| run.event == RunEvent::Schedule)
            .count()
    };
    let mut second = weft.another_server().await;
    assert_eq!(fired(&weft).await, 0);
    weft.clock.advance(DAY);
    assert_eq!(fired(&weft).await, 1);
    weft.restart().await;
    assert_eq!(fired(&weft).await, 1);

    second.stop().await;
    weft.stop().await;
    weft.clock.advance(3 * DAY);
    weft.restart().await;
    assert_eq!(fired(&weft).await, 2);
}

#[tokio::test]
async fn a_pass_on_the_same_tree_is_reused_and_a_retry_really_runs() {
    let weft = Weft::start(BUILD).await;
    weft.worker("box", "").await;
    assert!(weft.verdict(&weft.push(1, A_FILE).await).await);
    let first = weft.latest(1).await.head.id;
    weft.repo.pull(1).merge().await.unwrap();
    let push = until("the push's run", async || {
        weft.runs()
            .await
            .into_iter()
            .find(|run| run.event == RunEvent::Push)
    });
    let run = weft.finished(push.await.id).await;
    assert_eq!(
        (run.head.status, cell(&run, "build").reused_from),
        (RunStatus::Passed, Some(first))
    );
    assert_eq!(
        weft.cli(&format!("logs {} build", run.head.id))
            .await
            .stdout,
        "built\n"
    );
    assert_eq!(weft.marks("builds").len(), 1);

    let run: Run = weft
        .cli(&format!("retry {} --wait --json", run.head.id))
        .await
        .expect_code(0)
        .json();
    assert_eq!(
        (cell(&run, "build").reused_from, weft.marks("builds").len()),
        (None, 2)
    );
}

#[tokio::test]
async fn a_failure_is_not_reused() {
    let weft = Weft::start(BUILD).await;
    let runner = weft.puppet("box").await;
    weft.push(1, A_FILE).await;
    runner.play(Verdict::Failed).await;
    weft.push(2, A_FILE).await;
    weft.until_cell(
        weft.latest(2).await.head.id,
        "build",
        weft_protocol::CellStatus::Queued,
    )
    .await;
}

#[tokio::test]
async fn a_branch_with_no_pipeline_takes_the_stored_one_or_else_mains() {
    let weft = Weft::with(BUILD).start_empty().await;
    weft.worker("box", "").await;
    let repo = GitRepo::new(A_FILE);
    repo.git("branch rel-1.0");
    repo.git("branch rel-2.0");
    repo.commit(
        &[(".weft.yml", "jobs: {current: {per: run, run: 'true'}}")],
        "Add a pipeline",
    );
    std::fs::write(
        weft.home.join("old.yml"),
        "\u{feff}jobs:\r\n  stored: {per: run, run: 'true'}\r\n",
    )
    .unwrap();
    let add = weft.cli("repo add acme/kernels --pipeline old.yml --branch 'rel-1.*' --git-url");
    add.arg(repo.path()).await.expect_code(0);
    for (branch, job) in [("rel-1.0", "stored"), ("rel-2.0", "current")] {
        assert_eq!(
            statuses(&weft.run(branch).await),
            [(job, weft_protocol::CellStatus::Passed)].into()
        );
    }
}

#[tokio::test]
async fn removing_a_repository_cancels_its_runs_and_keeps_their_record() {
    let weft = Weft::start(BUILD).await;
    let id = weft.start_run("main").await;
    weft.cli("repo remove acme/kernels").await.expect_code(0);
    weft.cli(&format!("show {id}"))
        .await
        .expect_code(3)
        .expect_text("the repository was removed");
    weft.cli("run main")
        .await
        .expect_code(2)
        .expect_text("weft repo add acme/kernels");
}
