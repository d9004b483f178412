use std::collections::HashMap;
use std::time::Duration;

use weft_protocol::CellStatus;

use crate::harness::*;

const PIPELINE: &str = "
targets: {nvidia: {archs: [sm_75, sm_90]}}
jobs: {test: {gpus: 1, run: 'true'}}
";

async fn metrics(weft: &Weft) -> HashMap<String, f64> {
    let text = weft
        .http()
        .get(format!("{}/metrics", weft.url))
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    let samples = text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.rsplit_once(' ').unwrap());
    samples
        .map(|(name, value)| (name.to_owned(), value.parse().unwrap()))
        .collect()
}

#[tokio::test]
async fn metrics_show_which_architecture_is_short_and_that_github_is_behind() {
    let weft = Weft::start(PIPELINE).await;
    weft.worker("t4", "--gpu sm_75").await;
    weft.push(1, &[("a.c", "int a;")]).await;
    weft.until_cell(
        weft.latest(1).await.head.id,
        "test/sm_75",
        CellStatus::Passed,
    )
    .await;
    weft.settle().await;
    weft.clock.advance(Duration::from_secs(20));

    let metrics = metrics(&weft).await;
    assert_eq!(metrics[r#"weft_queue_depth{arch="sm_90"}"#], 1.0);
    assert_eq!(metrics[r#"weft_queue_depth{arch="sm_75"}"#], 0.0);
    assert!(metrics[r#"weft_queue_age_seconds{arch="sm_90"}"#] >= 20.0);
    assert_eq!(metrics[r#"weft_attempts_total{outcome="passed"}"#], 1.0);
    assert_eq!(metrics[r#"weft_quarantined_gpus{arch="sm_75"}"#], 0.0);
    assert_eq!(metrics[r#"weft_task_lag_seconds{lane="inbox"}"#], 0.0);
    assert!(metrics[r#"weft_github_quota_remaining{account="token"}"#] > 0.0);
}

#[tokio::test]
async fn json_logs_name_the_run_the_cell_and_the_attempt() {
    let mut weft = Weft::with("jobs: {lint: {per: run, run: 'true'}}")
        .as_process()
        .start()
        .await;
    weft.worker("box", "").await;
    let run = weft.run("main").await;
    let process = weft.server.process().unwrap().clone();
    weft.stop().await;

    let lines: Vec<serde_json::Value> = process
        .stderr()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let end = lines
        .iter()
        .find(|line| line["message"] == "an attempt ended")
        .unwrap();
    assert_eq!(end["run"], run.head.id.0);
    assert_eq!(end["cell"], "lint");
    assert_eq!(end["attempt"], cell(&run, "lint").result.unwrap().0);
}
