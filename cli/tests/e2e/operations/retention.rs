use std::time::Duration;

use weft_protocol::{CellStatus, LogRange, Retry, Run, RunStatus};

use crate::harness::*;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const PIPELINE: &str = r#"
triggers: {push: false}
jobs:
  build: {per: run, artifacts: [built], run: "echo build >> $OUT/starts; seq 1 10000 | tee built"}
  test:
    per: run
    needs: build
    reports: [junit.xml]
    run: |
      test -s built; echo checked
      echo '<testsuite><testcase classname="ops" name="add"/>
        <testcase classname="ops" name="conv"><failure/></testcase></testsuite>' > junit.xml
      exit 1
"#;

/// Whether the build's log, the test's log and the build's artifacts can be had, and how many tests are stored.
async fn kept(weft: &Weft, run: &Run) -> ([bool; 3], i64) {
    let [build, test] = ["build", "test"].map(|id| cell(run, id).result.unwrap());
    let log = async |attempt| weft.client.log(attempt, &LogRange::default()).await.is_ok();
    let tests =
        sqlx::query_scalar("select count(*) from test_results where attempt_id = $1").bind(test.0);
    let tests = tests
        .fetch_one(&mut weft.database.connect().await)
        .await
        .unwrap();
    (
        [
            log(build).await,
            log(test).await,
            weft.client.artifacts(build).await.is_ok(),
        ],
        tests,
    )
}

#[tokio::test]
async fn old_runs_lose_blobs_and_then_passed_tests_but_release_evidence_stays() {
    let weft = Weft::with(PIPELINE)
        .config(|config| (config.keep_logs, config.keep_tests) = (DAY, DAY * 3))
        .start()
        .await;
    weft.worker("box", "").await;
    weft.commit("rel-1.0", &[("VERSION", "1.0")]).await;
    let (main, release) = (weft.run("main").await, weft.run("rel-1.0").await);
    weft.settle().await;
    assert_eq!(kept(&weft, &main).await, ([true; 3], 2));

    weft.clock.advance(DAY * 2);
    weft.settle().await;
    assert_eq!(kept(&weft, &main).await, ([false; 3], 2));
    assert_eq!(kept(&weft, &release).await, ([true, true, false], 2));
    let blobs = |kind| {
        std::fs::read_dir(weft.home.join("server/blobs").join(kind)).map_or(0, Iterator::count)
    };
    assert_eq!((blobs("logs"), blobs("artifacts")), (1, 0));

    weft.clock.advance(DAY * 2);
    weft.settle().await;
    assert_eq!(
        (kept(&weft, &main).await.1, kept(&weft, &release).await.1),
        (1, 2)
    );
    let verdict = weft.client.run(main.head.id).await.unwrap();
    assert_eq!(verdict.head.status, RunStatus::Failed);
    assert_eq!(cell(&verdict, "test").failed_tests, ["ops.conv"]);

    // The artifacts that a retry needs are gone, so they are built again.
    weft.client
        .retry(main.head.id, &Retry::default())
        .await
        .unwrap();
    let retried = weft.finished(main.head.id).await;
    assert_eq!(
        (cell(&retried, "build").status, weft.marks("starts").len()),
        (CellStatus::Passed, 3)
    );
    assert_eq!(weft.log(&retried, "test").await, "checked\n");
}
