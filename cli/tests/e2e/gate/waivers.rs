//! A pull request's waiver follows its head into the merge queue, and goes nowhere else.

use weft_protocol::{Readiness, Release};

use super::*;

async fn waive(weft: &Weft, pull: &Pull) {
    let run = run_on(weft, &pull.head()).await.head.id;
    weft.cli(&format!("waive {run} job=check --reason 'It is known'"))
        .await
        .expect_code(0);
    gate_becomes(weft, &pull.head(), State::Passed).await;
}

/// A pull request that is green only by its waiver.
async fn waived(weft: &Weft) -> Pull {
    let pull = red(weft).await;
    waive(weft, &pull).await;
    pull
}

async fn check_on(weft: &Weft, commit: &str) -> CellStatus {
    cell(&ended_on(weft, commit).await, "check").status
}

#[tokio::test]
async fn a_waiver_holds_in_its_pull_requests_merge_group() {
    for access in [Access::Token, Access::App] {
        let weft = staffed(story(PIPELINE, access)).await;
        let group = waived(&weft).await.enqueue().await.unwrap();
        assert_eq!(check_on(&weft, &group).await, CellStatus::Waived);
        assert_says(
            &gate_becomes(&weft, &group, State::Passed).await.title,
            &["waived, not tested"],
        );
    }
}

#[tokio::test]
async fn a_waiver_reaches_a_group_that_has_begun() {
    let weft = unstaffed(story(PIPELINE, Access::App)).await;
    let pull = open(&weft, BROKEN).await;
    // A group knows its pull request only if Weft has heard of that first.
    gate_becomes(&weft, &pull.head(), State::Pending).await;
    let group = pull.enqueue().await.unwrap();
    gate_becomes(&weft, &group, State::Pending).await;
    waive(&weft, &pull).await;
    assert_eq!(weft.repo.gate(&group).unwrap().state, State::Passed);
}

#[tokio::test]
async fn taking_a_waiver_back_takes_it_back_in_the_group() {
    let weft = start(PIPELINE).await;
    let pull = waived(&weft).await;
    let group = pull.enqueue().await.unwrap();
    assert_eq!(check_on(&weft, &group).await, CellStatus::Waived);

    let run = run_on(&weft, &pull.head()).await.head.id;
    weft.cli(&format!("retry {run} --cells job=check"))
        .await
        .expect_code(0);
    assert_eq!(check_on(&weft, &group).await, CellStatus::Failed);
    gate_becomes(&weft, &group, State::Failed).await;
}

#[tokio::test]
async fn a_waiver_does_not_hold_for_the_entries_behind_it() {
    let weft = start(PIPELINE).await;
    let ahead = waived(&weft).await;
    let behind = green(&weft).await;
    ahead.enqueue().await.unwrap();
    assert_eq!(
        check_on(&weft, &behind.enqueue().await.unwrap()).await,
        CellStatus::Failed
    );
}

#[tokio::test]
async fn a_waiver_does_not_hold_for_another_pull_request_on_its_commit() {
    let weft = start(PIPELINE).await;
    let head = waived(&weft).await.head();
    let other = propose(&weft, &head, NewPull::default()).await;
    assert_eq!(check_on(&weft, &head).await, CellStatus::Failed);
    gate_becomes(&weft, &head, State::Failed).await;
    assert_eq!(
        check_on(&weft, &other.enqueue().await.unwrap()).await,
        CellStatus::Failed
    );
}

#[tokio::test]
async fn a_waiver_does_not_hold_for_a_push_or_a_manual_run_of_its_commit() {
    let weft = start(&PIPELINE.replace("triggers: {push: false}", "")).await;
    let head = waived(&weft).await.head();
    weft.repo.create_branch("main", &head).await.unwrap();
    assert_eq!(check_on(&weft, &head).await, CellStatus::Failed);
    assert_eq!(
        cell(&weft.run("main").await, "check").status,
        CellStatus::Failed
    );
}

#[tokio::test]
async fn a_waiver_does_not_make_a_release_ready() {
    let weft = start(PIPELINE).await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    let pull = weft
        .open(
            NewPull {
                base: "rel-1.0",
                ..NewPull::default()
            },
            BROKEN,
        )
        .await;
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    waive(&weft, &pull).await;

    weft.repo
        .create_branch("rel-1.0", &pull.head())
        .await
        .unwrap();
    let board: Release = weft
        .cli("release rel-1.0 --json")
        .await
        .expect_code(1)
        .json();
    assert!(
        board
            .cells
            .iter()
            .all(|cell| cell.state != Readiness::Waived),
        "{:?}",
        board.cells
    );
}

#[tokio::test]
async fn a_new_head_has_no_waiver_and_nor_has_its_group() {
    let weft = start(PIPELINE).await;
    let pull = waived(&weft).await;
    assert_eq!(
        check_on(&weft, &pull.push("Again", &[]).await.unwrap()).await,
        CellStatus::Failed
    );
    assert_eq!(
        check_on(&weft, &pull.enqueue().await.unwrap()).await,
        CellStatus::Failed
    );
}
