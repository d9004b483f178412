//! What was lost is made again, and is never blamed on the change.

use weft_demo::github::{Pull, State};
use weft_protocol::worker::Verdict;
use weft_protocol::{AttemptStatus, Run, RunStatus};

use crate::harness::*;

/// `data` and `test` fail while `$OUT` holds a file of their name. Without its artifacts, `test` always does.
const PIPELINE: &str = r#"
triggers: {push: false}
jobs:
  build: {per: run, artifacts: [built], run: touch built}
  data: {per: run, run: "test ! -e $OUT/data"}
  test: {per: run, needs: [build, data], run: "test -e built -a ! -e $OUT/test"}
"#;
const CHECK: &str = "{triggers: {push: false}, jobs: {check: {per: run, run: test -e a.c}}}";
const CHANGE: Files = &[("a.c", "int a;\n")];

/// A pull request on which `job` has failed, for a cause that is gone now.
async fn after_failure_of(job: &str) -> (Weft, Pull) {
    let weft = story(PIPELINE, Access::Token)
        .config(|config| config.keep_logs = 60 * MINUTE)
        .start()
        .await;
    weft.worker("box", "").await;
    weft.release(job);
    let pull = open(&weft, CHANGE).await;
    ended_on(&weft, &pull.head()).await;
    caught_up(&weft).await;
    for run in weft.runs().await {
        weft.finished(run.id).await;
    }
    mend(&weft, job);
    (weft, pull)
}

fn delete(weft: &Weft, folder: &str) {
    std::fs::remove_dir_all(weft.home.join("server").join(folder)).unwrap();
}

async fn sweep(weft: &Weft) {
    let_pass(weft, 180 * MINUTE).await;
    let build = cell(&weft.latest(1).await, "build").result.unwrap();
    assert!(
        weft.client.artifacts(build).await.is_err(),
        "the artifacts are still kept"
    );
}

async fn retry(weft: &Weft, pull: &Pull, flags: &str) -> Run {
    weft.cli(&format!("retry {} {flags}", weft.latest(1).await.head.id))
        .await
        .expect_code(0);
    ended_on(weft, &pull.head()).await
}

/// It passed, and its only failed attempts are the `earlier` ones from before the loss.
#[track_caller]
fn assert_unharmed(run: &Run, earlier: usize) {
    assert_eq!(run.head.status, RunStatus::Passed, "{}", run.head.summary);
    let attempts = run.cells.iter().flat_map(|cell| &cell.attempts);
    assert_eq!(
        attempts
            .filter(|attempt| attempt.status == AttemptStatus::Failed)
            .count(),
        earlier
    );
}

#[tokio::test]
async fn a_retry_builds_deleted_artifacts_again() {
    let (weft, pull) = after_failure_of("test").await;
    delete(&weft, "blobs/artifacts");
    let run = retry(&weft, &pull, "").await;
    assert_unharmed(&run, 1);
    assert_eq!(
        ["build", "data"].map(|id| cell(&run, id).attempts.len()),
        [2, 1]
    );
}

#[tokio::test]
async fn a_retry_builds_swept_artifacts_again_for_a_need_that_it_did_not_name() {
    let (weft, pull) = after_failure_of("data").await;
    sweep(&weft).await;
    assert_unharmed(&retry(&weft, &pull, "--cells job=data").await, 1);
}

#[tokio::test]
async fn a_retry_builds_deleted_artifacts_again_for_a_need_that_it_did_not_name() {
    let (weft, pull) = after_failure_of("data").await;
    delete(&weft, "blobs/artifacts");
    assert_unharmed(&retry(&weft, &pull, "--cells job=data").await, 1);
}

#[tokio::test]
async fn a_new_run_builds_deleted_artifacts_again_in_place_of_reusing_them() {
    let (weft, pull) = after_failure_of("test").await;
    delete(&weft, "blobs/artifacts");
    let head = pull.push("Again", &[]).await.unwrap();
    assert_unharmed(&ended_on(&weft, &head).await, 0);
    caught_up(&weft).await;
    assert_eq!(gate_history(&weft, &head), [State::Pending, State::Passed]);
}

#[tokio::test]
async fn a_new_run_builds_swept_artifacts_again_in_place_of_reusing_them() {
    let (weft, pull) = after_failure_of("test").await;
    sweep(&weft).await;
    assert_unharmed(
        &ended_on(&weft, &pull.push("Again", &[]).await.unwrap()).await,
        0,
    );
}

#[tokio::test]
async fn a_merge_that_is_nowhere_kept_is_made_again_as_it_was() {
    let weft = story(CHECK, Access::Token).start().await;
    let pull = open(&weft, CHANGE).await;
    weft.puppet("old").await.play(Verdict::Passed).await;
    let tested = ended_on(&weft, &pull.head()).await.head.tested;
    weft.commit("main", &[("b.c", "int b;\n")]).await;
    caught_up(&weft).await;
    delete(&weft, "mirrors");
    delete(&weft, "blobs/commits");

    weft.worker("new", "").await;
    let run = retry(&weft, &pull, "").await;
    assert_unharmed(&run, 0);
    assert_eq!(run.head.tested, tested);
}

#[tokio::test]
async fn a_mirror_with_an_emptied_object_is_fetched_again() {
    let mut weft = story(CHECK, Access::Token).start().await;
    caught_up(&weft).await;
    weft.stop().await;
    let tip = weft.repo.tip("main").unwrap();
    let object = weft
        .home
        .join("server/mirrors/1.git/objects")
        .join(&tip[..2])
        .join(&tip[2..]);
    std::fs::remove_file(&object).unwrap();
    std::fs::write(&object, "").unwrap();
    weft.restart().await;

    weft.worker("box", "").await;
    let head = open(&weft, CHANGE).await.head();
    assert_unharmed(&ended_on(&weft, &head).await, 0);
    caught_up(&weft).await;
    assert_eq!(gate_history(&weft, &head), [State::Pending, State::Passed]);
}
