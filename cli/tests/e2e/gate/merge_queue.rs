//! Which branches of a merge queue are groups to run.

use weft_protocol::RunEvent;

use super::*;

/// The commits and statuses of the groups' runs, newest first.
async fn group_runs(weft: &Weft) -> Vec<(String, RunStatus)> {
    let runs = weft
        .runs()
        .await
        .into_iter()
        .filter(|run| run.event == RunEvent::MergeGroup);
    runs.map(|run| (run.commit.to_string(), run.status))
        .collect()
}

/// Only reconciliation can find this group.
async fn enqueue_unheard(weft: &Weft, pull: &Pull) -> String {
    caught_up(weft).await;
    weft.github.faults(|faults| faults.drop_deliveries = true);
    let group = pull.enqueue().await.unwrap();
    weft.github.faults(|faults| faults.drop_deliveries = false);
    group
}

#[tokio::test]
async fn a_failed_group_that_leaves_and_comes_back_runs_anew() {
    for access in [Access::App, Access::Token] {
        let weft = staffed(story(PIPELINE, access)).await;
        weft.release("broken");
        let pull = open(&weft, FINE).await;
        let group = pull.enqueue().await.unwrap();
        gate_becomes(&weft, &group, State::Failed).await;
        pull.dequeue().await.unwrap();
        caught_up(&weft).await;

        mend(&weft, "broken");
        pull.requeue(&group).await.unwrap();
        assert_eq!(ended_on(&weft, &group).await.head.status, RunStatus::Passed);
        gate_becomes(&weft, &group, State::Passed).await;
    }
}

#[tokio::test]
async fn a_destroyed_group_whose_branch_stays_is_not_run_anew() {
    let weft = unstaffed(story(PIPELINE, Access::App)).await;
    let pull = open(&weft, FINE).await;
    let group = pull.enqueue().await.unwrap();
    gate_becomes(&weft, &group, State::Pending).await;
    pull.destroy_group().await.unwrap();
    reconciled(&weft).await;
    assert_eq!(group_runs(&weft).await, [(group, RunStatus::Cancelled)]);
}

#[tokio::test]
async fn reconciliation_starts_a_group_only_if_its_pull_request_is_open() {
    let weft = unstaffed(story(PIPELINE, Access::Token)).await;
    let live = enqueue_unheard(&weft, &open(&weft, FINE).await).await;
    let closed = open(&weft, BROKEN).await;
    enqueue_unheard(&weft, &closed).await;
    closed.close().await.unwrap();
    reconciled(&weft).await;
    assert_eq!(group_runs(&weft).await, [(live, RunStatus::Running)]);
}

#[tokio::test]
async fn reconciliation_starts_a_group_only_if_a_queue_could_still_wait_for_it() {
    for (minutes, runs) in [(350, 1), (361, 0)] {
        let weft = unstaffed(story(PIPELINE, Access::Token)).await;
        enqueue_unheard(&weft, &open(&weft, FINE).await).await;
        weft.clock.advance(minutes * MINUTE);
        caught_up(&weft).await;
        assert_eq!(
            group_runs(&weft).await.len(),
            runs,
            "after {minutes} minutes"
        );
    }
}
