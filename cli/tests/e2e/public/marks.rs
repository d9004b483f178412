//! The checks on a branch's commits, and its badge.

use weft_demo::github::{Check, MAINTAINER, OUTSIDER};

use super::*;

const PUSH: &str = "weft / push";

fn mark(weft: &Weft, commit: &Sha, name: &str) -> Check {
    let check = weft.repo.check(commit.as_str(), name);
    check.unwrap_or_else(|| panic!("no {name} among {:?}", weft.repo.checks(commit.as_str())))
}

#[tokio::test]
async fn a_push_a_tag_and_a_schedule_each_have_a_check_and_none_is_the_gate() {
    let triggers = "tag: {names: ['v*']}, schedule: [{name: nightly, cron: '0 0 29 2 *'}]";
    for access in [Access::Token, Access::App] {
        let weft = staffed(story(
            &PIPELINE.replace("push: {narrow: true}", triggers),
            access,
        ))
        .await;
        let commit = pushed(&weft, "main", FINE).await.head.commit;
        weft.repo.tag("v1", "main").await.unwrap();
        ended_on(&weft, commit.as_str()).await;
        weft.release("broken");
        weft.cli("run nightly").await.expect_code(1);
        // Neither says anything of the schedule as a whole.
        mend(&weft, "broken");
        weft.cli("run nightly --cells job=test")
            .await
            .expect_code(0);
        weft.cli("run main").await.expect_code(0);
        caught_up(&weft).await;
        let shown = weft
            .repo
            .checks(commit.as_str())
            .into_iter()
            .map(|check| (check.name, check.state));
        let expected = [
            ("weft / nightly", State::Failed),
            (PUSH, State::Passed),
            ("weft / tag", State::Passed),
        ];
        assert_eq!(
            Vec::from_iter(shown),
            expected.map(|(name, state)| (name.to_owned(), state))
        );
    }
}

#[tokio::test]
async fn a_push_that_does_not_run_the_broken_cell_is_not_green() {
    let weft = staffed(story(PIPELINE, Access::Token)).await;
    set(&weft, "--public").await;
    assert_eq!(badge(&weft, "").await, "weft: unknown");
    weft.release("broken");
    let red = pushed(&weft, "main", FINE).await;
    let docs = pushed(&weft, "main", DOCS).await;
    assert_eq!((docs.head.status, docs.cells.len()), (RunStatus::Passed, 0));
    let shown = mark(&weft, &docs.head.commit, PUSH);
    assert_eq!(shown.state, State::Failed);
    assert_says(&shown.title, &["main is still broken: test"]);
    assert_eq!(badge(&weft, "").await, "weft: failing");

    mend(&weft, "broken");
    weft.cli(&format!("retry {}", red.head.id))
        .await
        .expect_code(0);
    weft.finished(red.head.id).await;
    caught_up(&weft).await;
    for run in [&red, &docs] {
        assert_eq!(mark(&weft, &run.head.commit, PUSH).state, State::Passed);
    }
    assert_eq!(badge(&weft, "?branch=main&arch=").await, "weft: passing");
}

#[tokio::test]
async fn a_push_that_left_the_broken_cell_out_stays_red_when_a_later_run_fails_it_again() {
    let weft = staffed(story(PIPELINE, Access::Token)).await;
    weft.release("broken");
    pushed(&weft, "main", FINE).await;
    let tip = pushed(&weft, "main", DOCS).await.head.commit;

    assert_eq!(weft.run("main").await.head.status, RunStatus::Failed);
    caught_up(&weft).await;
    assert_eq!(mark(&weft, &tip, PUSH).state, State::Failed);

    mend(&weft, "broken");
    assert_eq!(weft.run("main").await.head.status, RunStatus::Passed);
    caught_up(&weft).await;
    assert_eq!(mark(&weft, &tip, PUSH).state, State::Passed);
}

#[tokio::test]
async fn an_older_push_that_left_the_broken_cell_out_stays_red_when_its_commit_is_tagged() {
    let pipeline = PIPELINE.replace("triggers: {", "triggers: {tag: true, ");
    let weft = staffed(story(&pipeline, Access::Token)).await;
    weft.release("broken");
    pushed(&weft, "main", FINE).await;
    let older = pushed(&weft, "main", DOCS).await.head.commit;
    weft.repo.create_branch("then", "main").await.unwrap();
    pushed(&weft, "main", &[("later.c", "int b;\n")]).await;

    weft.repo.tag("v1.0.0", "then").await.unwrap();
    caught_up(&weft).await;
    weft.finished(weft.runs().await[0].id).await;
    caught_up(&weft).await;
    assert_eq!(mark(&weft, &older, "weft / tag").state, State::Failed);
    assert_eq!(mark(&weft, &older, PUSH).state, State::Failed);
}

#[tokio::test]
async fn a_gate_on_the_same_commit_leaves_the_check_of_its_push_alone() {
    let weft = staffed(story(PIPELINE, Access::App)).await;
    weft.repo.create_branch("next", "main").await.unwrap();
    weft.release("broken");
    let commit = pushed(&weft, "main", FINE).await.head.commit;
    mend(&weft, "broken");
    let pull = NewPull {
        base: "next",
        branch: Some("main"),
        ..NewPull::default()
    };
    weft.open(pull, &[]).await;
    gate_becomes(&weft, commit.as_str(), State::Passed).await;
    assert_eq!(mark(&weft, &commit, PUSH).state, State::Failed);

    for (login, state) in [(OUTSIDER, State::Failed), (MAINTAINER, State::Passed)] {
        weft.repo
            .press(login, commit.as_str(), PUSH, Some("retry"))
            .await
            .unwrap();
        caught_up(&weft).await;
        for run in weft.runs().await {
            weft.finished(run.id).await;
        }
        caught_up(&weft).await;
        assert_eq!(mark(&weft, &commit, PUSH).state, state);
    }
    assert_eq!(audited(&weft, "run.retry").await.len(), 1);
}

#[tokio::test]
async fn a_push_that_was_never_tested_is_neither_pending_nor_green() {
    let weft = story(PIPELINE, Access::App).start().await;
    let skipped = weft.commit("main", FINE).await;
    caught_up(&weft).await;
    assert_eq!(mark(&weft, &skipped, PUSH).state, State::Pending);
    weft.commit("main", BROKEN).await;
    caught_up(&weft).await;
    assert_eq!(mark(&weft, &skipped, PUSH).conclusion(), Some("neutral"));
}

#[tokio::test]
async fn the_badge_tells_architectures_apart_and_shows_nothing_of_a_private_repository() {
    let pipeline = r#"
targets: {nvidia: {archs: [sm_75, sm_80, {name: sm_90, build_only: true}], toolkits: [12.8]}}
jobs:
  build: {run: test $WEFT_ARCH != sm_80}
  test: {needs: build, gpus: 1, run: "true"}
"#;
    let weft = staffed(story(pipeline, Access::Token)).await;
    weft.run("main").await;
    caught_up(&weft).await;
    for name in [REPO, "acme/unknown"] {
        let hidden = weft
            .http()
            .get(format!("{}/repos/{name}/badge.svg", weft.url))
            .send()
            .await
            .unwrap();
        assert_eq!(hidden.status(), 303);
    }
    set(&weft, "--public").await;
    for (query, title) in [
        ("", "weft: failing (declared GPUs)"),
        ("?arch=sm_75", "weft sm_75: passing (declared GPUs)"),
        ("?arch=sm_80", "weft sm_80: failing"),
        ("?arch=sm_90", "weft sm_90: built, not run"),
        ("?arch=%3Cscript%3E", "weft &lt;script&gt;: unknown"),
        ("?branch=other", "weft: unknown"),
    ] {
        assert_eq!(badge(&weft, query).await, title);
    }
}
