//! Where features meet: reuse, quarantines, split jobs, tags, deploys and `fail_fast`.

use serde_json::{Value, json};
use weft_protocol::CellStatus::{Blocked, Cancelled, Failed, Passed, Running};
use weft_protocol::{Run, RunEvent, RunStatus};

use crate::harness::*;
use crate::waits::{SUITE, assert_cell, retry, start, suite, take_shares};

/// A deploy on `event` that needs the job `need`, runs `script`, and then notes the event in `$OUT/published`.
fn publish(event: &str, need: &str, script: &str) -> Value {
    let run = format!("{script}; echo $WEFT_EVENT >> $OUT/published");
    json!({"per": "run", "needs": need, "deploy": true, "when": {"events": [event]}, "run": run})
}

/// Pushes to `main`, and gives that run as soon as it is there.
async fn push(weft: &Weft, files: Files<'_>) -> Run {
    run_on(weft, weft.commit("main", files).await.as_str()).await
}

#[tokio::test]
async fn a_tag_shows_the_quarantine_behind_a_reused_test_and_its_own_run_reuses_nothing() {
    let mut pipeline = suite(&["sm_80", "sm_90"], json!({}));
    pipeline["triggers"] = json!({"tag": {"names": ["v*"]}});
    pipeline["jobs"]["publish"] = publish("tag", "test", "true");
    let weft = start(pipeline).await;
    caught_up(&weft).await;
    weft.release("c.sm_80");
    weft.cli("quarantine add ops.c --cells sm_80 --reason Unstable")
        .await
        .expect_code(0);
    let first = push(&weft, &[("a.c", "1")]).await.head.id;
    weft.finished(first).await;
    let second = weft.finished(push(&weft, &[]).await.head.id).await;
    assert_eq!(cell(&second, "test/sm_80").reused_from, Some(first));
    weft.cli("quarantine remove ops.c").await.expect_code(0);

    // The trigger does not match this tag, so its board rests on the reused passes.
    weft.repo.tag("preview", "main").await.unwrap();
    caught_up(&weft).await;
    weft.cli("release preview").await.expect_code(0);
    assert_says(
        &weft.cli("support preview").await.expect_code(0).stdout,
        &["tested with exclusions", "ops.c is quarantined: Unstable"],
    );

    weft.repo.tag("v1.0.0", "main").await.unwrap();
    let own = ended_on(&weft, second.head.commit.as_str()).await;
    assert_eq!(own.head.event, RunEvent::Tag);
    assert_eq!(cell(&own, "test/sm_90").reused_from, None);
    assert_cell(&own, "test/sm_80", Failed, "ops.c failed");
    assert_eq!(cell(&own, "publish").status, Blocked);
    weft.cli("release v1.0.0").await.expect_code(1);
}

#[tokio::test]
async fn shards_are_reused_after_a_retry_only_while_the_quarantine_in_one_of_them_lasts() {
    const SHARDS: [&str; 2] = ["test/sm_80/shard=1", "test/sm_80/shard=2"];
    // The test `b` fails once.
    let run = format!(
        r#"( {SUITE} ) || {{ if grep -qx b "$WEFT_TESTS"; then rm -f "$OUT/b.sm_80"; fi; exit 1; }}"#
    );
    let keys =
        json!({"split": r"printf '%s\n' a b c d e f", "shards": 2, "retries": 1, "run": run});
    let weft = start(suite(&["sm_80"], keys)).await;
    weft.release("b.sm_80");
    weft.release("d.sm_80");
    weft.cli("quarantine add ops.d --cells sm_80 --reason Unstable")
        .await
        .expect_code(0);
    let pull = open(&weft, &[("a.c", "1")]).await;
    let first = ended_on(&weft, &pull.head()).await;
    assert_cell(&first, SHARDS[1], Passed, "1 failed as expected");
    assert_eq!(take_shares(&weft), ["a+c+e", "b+d", "b+d+f"]);

    let again = async || ended_on(&weft, &pull.push("Again", &[]).await.unwrap()).await;
    let reused = |run: &Run| SHARDS.map(|id| cell(run, id).reused_from);
    let second = again().await;
    assert_eq!(reused(&second), [Some(first.head.id); 2]);
    assert_says(&second.head.summary, &["failed in quarantine: ops.d"]);

    weft.cli("quarantine remove ops.d").await.expect_code(0);
    let third = again().await;
    assert_eq!(reused(&third), [None; 2]);
    assert_eq!(third.head.status, RunStatus::Failed);
}

/// Pushes fail fast. `lint` fails once `$OUT/linted` exists, and `build` and `publish` wait for `built` and `uploaded`.
async fn failing_fast() -> Weft {
    let held_until = |name: &str| format!("until test -e $OUT/{name}; do sleep 0.05; done");
    let jobs = json!({
        "lint": {"per": "run", "run": format!("{}; false", held_until("linted"))},
        "build": {"per": "run", "run": held_until("built")},
        "publish": publish("push", "build", &held_until("uploaded")),
        "verify": {"per": "run", "needs": "publish", "run": "true"},
    });
    let pipeline = json!({"triggers": {"push": {"fail_fast": true}}, "jobs": jobs});
    let weft = story(&pipeline.to_string(), Access::Token).start().await;
    weft.worker("box", "--slots 3").await;
    weft
}

#[tokio::test]
async fn a_deploy_that_fail_fast_has_cancelled_starts_only_by_a_retry() {
    let weft = failing_fast().await;
    weft.release("linted");
    let id = push(&weft, &[("a", "1")]).await.head.id;
    assert_cell(&weft.finished(id).await, "publish", Cancelled, "fail_fast");

    weft.release("built");
    weft.release("uploaded");
    weft.cli(&format!("waive {id} job=lint --reason known"))
        .await
        .expect_code(0);
    let run = weft.finished(id).await;
    assert_eq!(
        ["build", "publish", "verify"].map(|job| cell(&run, job).status),
        [Passed, Cancelled, Cancelled]
    );
    assert_eq!(run.head.status, RunStatus::Failed);
    assert!(weft.marks("published").is_empty());

    assert_eq!(retry(&weft, &run, "").await.head.status, RunStatus::Passed);
    assert_eq!(weft.marks("published"), ["push"]);
}

#[tokio::test]
async fn fail_fast_lets_a_running_deploy_end() {
    let weft = failing_fast().await;
    weft.release("built");
    let id = push(&weft, &[("a", "1")]).await.head.id;
    weft.until_cell(id, "publish", Running).await;
    weft.release("linted");
    weft.until_cell(id, "lint", Failed).await;

    weft.release("uploaded");
    let run = weft.finished(id).await;
    assert_eq!(cell(&run, "publish").status, Passed);
    assert_eq!(run.head.status, RunStatus::Failed);
    assert_eq!(weft.marks("published"), ["push"]);
}
