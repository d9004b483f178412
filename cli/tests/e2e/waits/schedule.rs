//! The order in which a run's cells start, their places in the queue, and the run's expected end.

use weft_protocol::RunId;
use weft_protocol::worker::Verdict;

use super::*;

/// `build` and `test` make the longest chain, though `docs` is the longest cell. `soak` is longer still, and optional.
const PIPELINE: &str = "
triggers: {push: false}
templates: {t: {per: run, run: x}}
jobs:
  soak: {extends: t, optional: true}
  lint: {extends: t}
  docs: {extends: t}
  build: {extends: t}
  test: {extends: t, needs: build}
";
const MINUTES: [(&str, u32); 5] = [
    ("soak", 90),
    ("lint", 1),
    ("docs", 20),
    ("build", 10),
    ("test", 15),
];

async fn queued(weft: &Weft) -> RunId {
    let run = weft.start_run("main").await;
    weft.until_cell(run, "build", CellStatus::Queued).await;
    run
}

/// Plays a run's cells one at a time, each for its minutes, and gives their order.
async fn play(weft: &Weft, runner: &Puppet, run: RunId) -> Vec<String> {
    let mut order = Vec::new();
    for _ in MINUTES {
        let job = runner.take().await;
        let (_, minutes) = MINUTES
            .iter()
            .find(|(name, _)| *name == job.cell.job)
            .unwrap();
        weft.clock.advance(MINUTE * *minutes);
        runner.finish(&job, Verdict::Passed).await;
        order.push(job.cell.job);
    }
    weft.finished(run).await;
    order
}

async fn minutes_left(weft: &Weft, run: RunId) -> Option<i64> {
    let end = weft.client.run(run).await.unwrap().expected_end?;
    Some(((end - weft.clock.now()).num_seconds() + 30) / 60)
}

#[tokio::test]
async fn the_longest_chain_starts_first_and_the_run_says_when_it_should_end() {
    let weft = story(PIPELINE, Access::Token).start().await;
    let runner = weft.puppet("box").await;
    let first = queued(&weft).await;
    assert_eq!(minutes_left(&weft, first).await, None);
    assert_eq!(
        play(&weft, &runner, first).await,
        ["build", "lint", "docs", "test", "soak"]
    );

    let second = queued(&weft).await;
    let run = weft.client.run(second).await.unwrap();
    let places = ["build", "docs", "lint", "soak", "test"].map(|id| cell(&run, id).queue_place);
    assert_eq!(places, [Some(1), Some(2), Some(3), Some(4), None]);
    // The runner has eight slots, so the longest cell decides.
    assert_eq!(minutes_left(&weft, second).await, Some(90));
    let shown = weft.cli(&format!("show {second} --list")).await;
    shown
        .expect_text("It should end in about")
        .expect_text("it is number 2 in the queue");
    assert_eq!(
        play(&weft, &runner, second).await,
        ["build", "docs", "test", "lint", "soak"]
    );
    assert_eq!(minutes_left(&weft, second).await, None);
}

#[tokio::test]
async fn the_expected_end_counts_other_runs_and_the_time_already_spent() {
    let script = "until [ -e $OUT/go ]; do sleep 0.05; done";
    let pipeline =
        json!({"triggers": {"push": false}, "jobs": {"test": {"per": "run", "run": script}}});
    let weft = story(&pipeline.to_string(), Access::Token).start().await;
    weft.worker("box", "--containers none --sandbox none --slots 1")
        .await;
    let start = async |status| {
        let run = weft.start_run("main").await;
        weft.until_cell(run, "test", status).await;
        run
    };
    let learning = start(CellStatus::Running).await;
    weft.clock.advance(10 * MINUTE);
    weft.release("go");
    weft.finished(learning).await;

    mend(&weft, "go");
    let runs = [
        start(CellStatus::Running).await,
        start(CellStatus::Queued).await,
        start(CellStatus::Queued).await,
    ];
    weft.clock.advance(4 * MINUTE);
    for (run, minutes) in runs.into_iter().zip([6, 16, 26]) {
        assert_eq!(minutes_left(&weft, run).await, Some(minutes));
    }
    if let Some(browser) =
        crate::dashboard::browser::Browser::at(&weft, &format!("/runs/{}", runs[2])).await
    {
        browser
            .until_text("#expected-end", "Should end in about 26 minutes")
            .await;
        browser.open(&format!("/runs/{}/cells/test", runs[2])).await;
        browser
            .until_text("main", "it is number 2 in the queue")
            .await;
        browser.finish().await;
    }
    weft.release("go");
}
