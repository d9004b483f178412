//! A gate belongs to a commit, which several pull requests and a merge group can share.

use super::*;

/// `compat` fails there.
fn into_next() -> NewPull<'static> {
    NewPull {
        base: "next",
        ..NewPull::default()
    }
}

#[tokio::test]
async fn a_live_merge_group_alone_decides_its_commit() {
    let weft = start(PIPELINE).await;
    let group = green(&weft).await.enqueue().await.unwrap();
    gate_becomes(&weft, &group, State::Passed).await;
    propose(&weft, &group, into_next()).await;
    assert_eq!(ended_on(&weft, &group).await.head.status, RunStatus::Failed);
    caught_up(&weft).await;
    assert_eq!(gate_history(&weft, &group), [State::Pending, State::Passed]);
}

#[tokio::test]
async fn a_fork_lowers_a_trusted_verdict_only_once_it_is_approved() {
    let weft = start(PIPELINE).await;
    let head = green(&weft).await.head();
    propose(
        &weft,
        &head,
        NewPull {
            fork: true,
            ..into_next()
        },
    )
    .await;
    let run = run_on(&weft, &head).await.head;
    assert_eq!(run.status, RunStatus::AwaitingApproval);
    assert_eq!(gate_history(&weft, &head), [State::Pending, State::Passed]);

    weft.client.approve(run.id).await.unwrap();
    gate_becomes(&weft, &head, State::Failed).await;
}

#[tokio::test]
async fn an_unapproved_forks_conflict_does_not_lower_a_trusted_verdict() {
    let weft = start(PIPELINE).await;
    weft.commit("next", &[("a.c", "long a;\n")]).await;
    let head = green(&weft).await.head();
    propose(
        &weft,
        &head,
        NewPull {
            fork: true,
            ..into_next()
        },
    )
    .await;
    caught_up(&weft).await;
    assert_eq!(gate_history(&weft, &head), [State::Pending, State::Passed]);
}

#[tokio::test]
async fn the_gate_names_the_pull_request_that_decides_it() {
    let weft = start(PIPELINE).await;
    let head = green(&weft).await.head();
    let other = propose(&weft, &head, into_next()).await;
    assert_says(
        &gate_becomes(&weft, &head, State::Failed).await.title,
        &["#2"],
    );
    other.close().await.unwrap();
    let title = gate_becomes(&weft, &head, State::Passed).await.title;
    assert!(!title.contains("#2"), "{title}");
}

#[tokio::test]
async fn a_pull_request_from_before_the_install_borrows_no_success() {
    let weft = story(PIPELINE, Access::App).start_empty().await;
    weft.repo.create_branch("next", "main").await.unwrap();
    let head = weft.open(into_next(), FINE).await.head();
    weft.repo.install().await.unwrap();
    caught_up(&weft).await;
    weft.worker("box", "").await;

    propose(&weft, &head, NewPull::default()).await;
    weft.finished(weft.latest(2).await.head.id).await;
    caught_up(&weft).await;
    assert_eq!(weft.runs_of(1).await.len(), 1);
    gate_becomes(&weft, &head, State::Failed).await;
    assert_never_shown(&weft, &head, State::Passed);
}
