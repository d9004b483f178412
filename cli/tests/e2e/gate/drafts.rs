//! With `drafts: false`, a draft has not been tested, and its gate never says that it has.

use super::*;

/// The AMD guard builds on CUDA changes, draft or not.
const GUARDED: &str = r#"
targets: {nvidia: {archs: [sm_75]}, amd: {archs: [gfx90a]}}
triggers: {push: false, pull_request: {drafts: false}}
jobs: {build: {toolkit: self, run: "test ! -e broken"}}
"#;
const KERNEL: (&str, &str) = ("conv.cu", "__global__ void conv() {}\n");

async fn open_draft(weft: &Weft, files: Files<'_>) -> Pull {
    weft.open(
        NewPull {
            draft: true,
            ..NewPull::default()
        },
        files,
    )
    .await
}

/// Its run was cut short, and its gate asks for more.
async fn assert_held_back(weft: &Weft, pull: &Pull) {
    let run = ended_on(weft, &pull.head()).await.head;
    assert_eq!(run.status, RunStatus::Cancelled, "{}", run.summary);
    assert_says(&run.summary, &["draft"]);
    caught_up(weft).await;
    let gate = pull.gate().unwrap();
    assert_eq!(gate.state, State::Pending);
    assert!(
        gate.is_status || gate.conclusion() == Some("action_required"),
        "{gate:?}"
    );
}

#[tokio::test]
async fn a_draft_is_not_green_until_it_is_ready_and_has_passed() {
    for access in [Access::Token, Access::App] {
        let weft = staffed(story(&without_drafts(PIPELINE), access)).await;
        let pull = open_draft(&weft, FINE).await;
        assert_held_back(&weft, &pull).await;
        assert_never_shown(&weft, &pull.head(), State::Passed);

        pull.set_draft(false).await.unwrap();
        assert_says(
            &gate_becomes(&weft, &pull.head(), State::Passed).await.title,
            &["1 cell passed"],
        );
        crate::github::contract::check(&weft.github);
    }
}

#[tokio::test]
async fn a_failed_pull_request_does_not_turn_green_by_becoming_a_draft() {
    let weft = start(&without_drafts(PIPELINE)).await;
    let pull = red(&weft).await;
    pull.set_draft(true).await.unwrap();
    assert_held_back(&weft, &pull).await;
    pull.set_draft(false).await.unwrap();
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    assert_never_shown(&weft, &pull.head(), State::Passed);
}

#[tokio::test]
async fn becoming_a_draft_takes_a_success_back_without_a_fetch() {
    let weft = start(&without_drafts(PIPELINE)).await;
    let pull = green(&weft).await;
    lose_mirrors(&weft);
    weft.github.faults(|faults| faults.hang_git = true);
    pull.set_draft(true).await.unwrap();
    gate_shows(&weft, &pull.head(), State::Pending).await;

    weft.github.faults(|faults| faults.hang_git = false);
    assert_held_back(&weft, &pull).await;
    assert_eq!(
        gate_history(&weft, &pull.head()),
        [State::Pending, State::Passed, State::Pending]
    );
}

#[tokio::test]
async fn an_unapproved_forks_draft_is_not_green() {
    let weft = start(&without_drafts(PIPELINE)).await;
    let pull = weft
        .open(
            NewPull {
                draft: true,
                fork: true,
                ..NewPull::default()
            },
            FINE,
        )
        .await;
    caught_up(&weft).await;
    assert_eq!(gate_history(&weft, &pull.head()), [State::Pending]);
}

#[tokio::test]
async fn a_guard_can_fail_a_draft_and_cannot_pass_it() {
    let weft = start(GUARDED).await;
    let failing = open_draft(&weft, &[KERNEL, ("broken", "\n")]).await;
    assert_eq!(
        ended_on(&weft, &failing.head()).await.head.status,
        RunStatus::Failed
    );
    gate_becomes(&weft, &failing.head(), State::Failed).await;

    let passing = open_draft(&weft, &[KERNEL]).await;
    assert_eq!(
        statuses(&ended_on(&weft, &passing.head()).await),
        [("build/gfx90a", CellStatus::Passed)].into()
    );
    assert_held_back(&weft, &passing).await;
    assert_never_shown(&weft, &passing.head(), State::Passed);
}
