//! Events are hints: which ones start a run, which re-plan it, and which change nothing.

use std::time::Duration;

use weft_demo::github::{NewPull, State};
use weft_protocol::CellStatus::{Passed, Queued, Running};
use weft_protocol::worker::{Renewal, Verdict};
use weft_protocol::{RunEvent, RunStatus};

use super::{A_FILE, CHECK};
use crate::harness::*;

async fn history(weft: &Weft) -> Vec<RunStatus> {
    weft.settle().await;
    weft.runs_of(1).await.iter().map(|run| run.status).collect()
}

#[tokio::test]
async fn a_webhook_sent_three_times_as_a_form_starts_one_run() {
    let weft = Weft::start(CHECK).await;
    weft.github
        .faults(|faults| (faults.repeat_deliveries, faults.form_deliveries) = (true, true));
    weft.push(1, A_FILE).await;
    assert_eq!(history(&weft).await, [RunStatus::Running]);
}

#[tokio::test]
async fn a_new_push_cancels_the_old_run_for_good() {
    let weft = Weft::start(CHECK).await;
    let (runner, old) = (weft.puppet("box").await, weft.push(1, A_FILE).await);
    let stale = runner.take().await;
    let new = weft.push(1, &[("b.c", "")]).await;
    runner.play(Verdict::Passed).await;
    assert!(weft.verdict(&new).await);
    assert!(!weft.verdict(&old).await);
    assert!(
        runner
            .client
            .renew(&stale.attempt, &Renewal::default())
            .await
            .unwrap_err()
            .is_gone()
    );
    assert_eq!(
        history(&weft).await,
        [RunStatus::Passed, RunStatus::Cancelled]
    );
    weft.cli(&format!("retry {}", stale.run))
        .await
        .expect_code(3)
        .expect_text("superseded");
}

#[tokio::test]
async fn events_that_come_late_and_backwards_cancel_nothing() {
    let weft = Weft::start(CHECK).await;
    weft.settle().await;
    weft.github.faults(|faults| faults.hold_deliveries = true);
    weft.push(1, A_FILE).await;
    let newest = weft.push(1, &[("b.c", "")]).await;
    weft.github.release_deliveries().await;
    assert_eq!(history(&weft).await, [RunStatus::Running]);
    assert_eq!(weft.latest(1).await.head.commit, newest);
}

#[tokio::test]
async fn a_webhook_that_never_came_is_made_up_for() {
    let weft = Weft::start(CHECK).await;
    weft.settle().await;
    weft.github.faults(|faults| faults.drop_deliveries = true);
    let head = weft.push(1, A_FILE).await;
    assert_eq!(history(&weft).await, []);
    weft.clock.advance(Duration::from_secs(5 * 60));
    assert_eq!(weft.latest(1).await.head.commit, head);
}

#[tokio::test]
async fn a_label_adds_cells_while_finished_and_running_ones_carry_over() {
    let weft = Weft::start(
        "jobs:
           one: {per: run, run: x}
           two: {per: run, needs: one, run: x}
           soak: {per: run, when: {labels: soak}, run: x}",
    )
    .await;
    let (runner, head) = (weft.puppet("box").await, weft.push(1, A_FILE).await);
    let (id, pull) = (runner.play(Verdict::Passed).await.run, weft.repo.pull(1));
    let two = runner.take().await;

    pull.label("soak").await.unwrap();
    let run = weft.until_cell(id, "soak", Queued).await;
    assert_eq!(
        statuses(&run),
        [("one", Passed), ("two", Running), ("soak", Queued)].into()
    );
    runner.finish(&two, Verdict::Passed).await;
    weft.settle().await;
    assert_eq!(weft.gate(&head), Some(State::Pending));

    pull.unlabel("soak").await.unwrap();
    assert!(weft.verdict(&head).await);
    let written = weft.repo.check_history(head.as_str()).len();
    pull.label("of no concern").await.unwrap();
    pull.set_title("A better title").await.unwrap();
    assert_eq!(history(&weft).await, [RunStatus::Passed]);
    assert_eq!(weft.repo.check_history(head.as_str()).len(), written);
    assert!(
        weft.latest(1)
            .await
            .cells
            .iter()
            .all(|cell| cell.attempts.len() == 1)
    );
}

#[tokio::test]
async fn a_draft_runs_once_it_is_marked_ready() {
    let weft =
        Weft::start("triggers: {pull_request: {drafts: false}}\njobs: {check: {per: run, run: x}}")
            .await;
    let pull = weft
        .open(
            NewPull {
                draft: true,
                ..NewPull::default()
            },
            A_FILE,
        )
        .await;
    assert_eq!(
        weft.finished(weft.latest(1).await.head.id)
            .await
            .head
            .status,
        RunStatus::Cancelled
    );
    pull.set_draft(false).await.unwrap();
    weft.puppet("box").await.play(Verdict::Failed).await;
    gate_shows(&weft, &pull.head(), State::Failed).await;
    assert_eq!(
        gate_history(&weft, &pull.head()),
        [State::Pending, State::Failed]
    );
}

#[tokio::test]
async fn retargeting_and_reopening_start_afresh_and_closing_cancels() {
    let weft = Weft::start(CHECK).await;
    weft.commit("next", &[("next.c", "")]).await;
    weft.push(1, A_FILE).await;
    weft.settle().await;
    let pull = weft.repo.pull(1);
    pull.retarget("next").await.unwrap();
    assert_eq!(
        history(&weft).await,
        [RunStatus::Running, RunStatus::Cancelled]
    );
    assert_eq!(weft.latest(1).await.head.branch, "next");
    pull.close().await.unwrap();
    assert_eq!(history(&weft).await, [RunStatus::Cancelled; 2]);
    pull.reopen().await.unwrap();
    assert_eq!(
        history(&weft).await,
        [
            RunStatus::Running,
            RunStatus::Cancelled,
            RunStatus::Cancelled
        ]
    );
}

#[tokio::test]
async fn a_merge_group_goes_before_a_pull_request_and_that_before_a_push() {
    let weft = Weft::start("jobs: {check: {per: run, run: x}}").await;
    weft.commit("main", &[("pushed.c", "")]).await;
    weft.settle().await;
    weft.push(1, A_FILE).await;
    weft.settle().await;
    weft.repo.pull(1).enqueue().await.unwrap();
    weft.settle().await;
    let (runner, mut order) = (weft.puppet("box").await, Vec::new());
    for _ in 0..3 {
        order.push(
            weft.client
                .run(runner.take().await.run)
                .await
                .unwrap()
                .head
                .event,
        );
    }
    assert_eq!(
        order,
        [RunEvent::MergeGroup, RunEvent::PullRequest, RunEvent::Push]
    );
}

#[tokio::test]
async fn a_push_that_has_waited_long_goes_before_a_new_pull_request() {
    let patient = |config: &mut weft_server::Config| {
        config.no_runner_timeout = Duration::from_secs(7 * 86_400)
    };
    let weft = Weft::with("jobs: {check: {per: run, run: x}}")
        .config(patient)
        .start()
        .await;
    weft.commit("main", &[("pushed.c", "")]).await;
    weft.settle().await;
    weft.clock.advance(Duration::from_secs(86_400));
    weft.push(1, A_FILE).await;
    weft.settle().await;
    let first = weft.puppet("box").await.take().await;
    assert_eq!(
        weft.client.run(first.run).await.unwrap().head.event,
        RunEvent::Push
    );
}

#[tokio::test]
async fn a_cancelled_run_is_not_green_once_a_label_asks_for_more() {
    let pipeline = "
triggers: {push: false}
jobs:
  check: {per: run, run: 'true'}
  extra: {per: run, run: 'true', optional: true, runs_on: nobody}
  deep: {per: run, run: 'true', when: {labels: deep}}";
    let weft = Weft::start(pipeline).await;
    let (runner, head) = (weft.puppet("box").await, weft.push(1, A_FILE).await);
    runner.play(Verdict::Passed).await;
    assert!(weft.verdict(&head).await);
    let run = weft.latest(1).await.head.id;
    weft.client.cancel(run).await.unwrap();

    weft.repo.pull(1).label("deep").await.unwrap();
    until("the gate to fail", async || {
        matches!(weft.gate(&head), Some(State::Failed))
    })
    .await;
    assert_eq!(history(&weft).await, [RunStatus::Cancelled]);
}

#[tokio::test]
async fn a_branch_reuses_a_pull_requests_pass_unless_a_cache_went_into_it() {
    let pipeline =
        "jobs: {plain: {per: run, run: 'true'}, cached: {per: run, run: 'true', cache: [ccache]}}";
    let weft = Weft::start(pipeline).await;
    weft.worker("box", "").await;
    assert!(weft.verdict(&weft.push(1, A_FILE).await).await);
    weft.repo.pull(1).merge().await.unwrap();
    let push = until("the push's run", async || {
        weft.runs()
            .await
            .into_iter()
            .find(|run| run.event == RunEvent::Push)
    });
    let push = weft.finished(push.await.id).await;
    assert_eq!(
        ["plain", "cached"].map(|id| cell(&push, id).reused_from.is_some()),
        [true, false]
    );
}
