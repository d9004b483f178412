//! GitHub's API is behind its webhooks, or an event does not come.

use weft_protocol::RunStatus;

use super::*;

/// With a branch `next`, on which `check` fails, and a pull request into `main` that has passed.
async fn with_green_pull() -> (Weft, Pull) {
    let weft = staffed(story(PIPELINE, Access::Token)).await;
    weft.commit("next", BROKEN).await;
    let pull = open(&weft, FINE).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    (weft, pull)
}

fn reads_of_first_pull(weft: &Weft) -> usize {
    weft.github
        .exchanges()
        .iter()
        .filter(|exchange| exchange.path.ends_with("/pulls/1"))
        .count()
}

#[tokio::test]
async fn a_retarget_that_the_api_does_not_show_yet_is_acted_on_and_not_undone() {
    let (weft, pull) = with_green_pull().await;
    let before = reads_of_first_pull(&weft);
    weft.github.faults(|faults| faults.lag_pull_reads = true);
    pull.retarget("next").await.unwrap();
    weft.settle().await;
    for _ in 0..30 {
        let_pass(&weft, Duration::from_secs(1)).await;
    }
    assert_eq!(weft.latest(1).await.head.branch, "next");
    assert_eq!(
        reads_of_first_pull(&weft) - before,
        4,
        "at once, and after 1, 3 and 10 s"
    );
    gate_shows(&weft, &pull.head(), State::Failed).await;
    assert_eq!(
        gate_history(&weft, &pull.head()),
        [State::Pending, State::Passed, State::Pending, State::Failed]
    );
}

#[tokio::test]
async fn a_push_that_the_api_does_not_show_yet_runs() {
    let (weft, pull) = with_green_pull().await;
    weft.github.faults(|faults| faults.lag_pull_reads = true);
    let head = pull.push("Break it", BROKEN).await.unwrap();
    gate_shows(&weft, &head, State::Failed).await;
    weft.github.faults(|faults| faults.lag_pull_reads = false);
    caught_up(&weft).await;
    assert_eq!(weft.runs_of(1).await.len(), 2);
}

#[tokio::test]
async fn a_pull_request_that_the_api_does_not_know_yet_runs() {
    let weft = with_app(PIPELINE).await;
    weft.github.faults(|faults| faults.lag_pull_reads = true);
    let trusted = open(&weft, FINE).await;
    let fork = open_from_fork(&weft, BROKEN).await;
    assert_eq!(
        ended_on(&weft, &trusted.head()).await.head.status,
        RunStatus::Passed
    );
    assert_eq!(
        run_on(&weft, &fork.head()).await.head.status,
        RunStatus::AwaitingApproval
    );
}

#[tokio::test]
async fn a_success_is_taken_back_while_pull_requests_cannot_be_read() {
    let (weft, pull) = with_green_pull().await;
    weft.github.faults(|faults| faults.fail_pull_reads = true);
    pull.retarget("next").await.unwrap();
    gate_shows(&weft, &pull.head(), State::Failed).await;
}

#[tokio::test]
async fn reading_again_finds_what_the_payload_did_not_hold() {
    let (weft, pull) = with_green_pull().await;
    weft.github.faults(|faults| faults.lag_pull_reads = true);
    pull.set_title("A better title").await.unwrap();
    weft.github.faults(|faults| faults.drop_deliveries = true);
    pull.label("thorough").await.unwrap();
    weft.settle().await;

    weft.github.faults(|faults| faults.lag_pull_reads = false);
    assert_eq!(ended_on(&weft, &pull.head()).await.cells.len(), 2);
}

#[tokio::test]
async fn deleting_a_branch_finds_the_pull_requests_that_github_moved_off_it() {
    let (weft, lower) = with_green_pull().await;
    let upper = weft
        .open(
            NewPull {
                base: &lower.branch(),
                ..NewPull::default()
            },
            &[("b.c", "\n")],
        )
        .await;
    gate_becomes(&weft, &upper.head(), State::Passed).await;
    weft.github.faults(|faults| faults.drop_deliveries = true);
    upper.retarget("next").await.unwrap();
    weft.github.faults(|faults| faults.drop_deliveries = false);

    weft.repo.delete_branch(&lower.branch()).await.unwrap();
    assert_eq!(run_on(&weft, &upper.head()).await.head.branch, "next");
    gate_becomes(&weft, &upper.head(), State::Failed).await;
}
