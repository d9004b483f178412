//! What cannot be confirmed is called unclear, with the reason, and settles all the same.

use super::*;

async fn assert_unclear(weft: &Weft, run: RunId, why: &str) -> Benchmarks {
    let found = settled(weft, run).await;
    assert_eq!(listed(&found), ["gemm unclear +20.0%"], "{}", found.why);
    assert_says(&found.why, &[why]);
    found
}

#[tokio::test]
async fn with_no_history_a_pull_request_is_compared_unless_its_base_cannot_be() {
    let weft = start_without_runner(json!({})).await;
    weft.worker("box", &format!("{HOST} --tag lab")).await;
    let compared = settled(&weft, change(&weft, 1, &[("cost", "120")]).await).await;
    assert_eq!(listed(&compared), ["gemm slower +20.0%"]);

    let elsewhere = pipeline(json!({"runs_on": ["lab"]}));
    let run = change(&weft, 1, &[(".weft.yml", &elsewhere)]).await;
    assert_says(
        &settled(&weft, run).await.why,
        &["ask for different runners"],
    );

    let without = pipeline(json!({"benchmarks": null}));
    weft.commit("main", &[(".weft.yml", &without)]).await;
    let run = change(&weft, 2, &[(".weft.yml", &pipeline(json!({})))]).await;
    let first = settled(&weft, run).await;
    assert_says(&first.why, &["no `benchmarks` on the base"]);
    assert_eq!(listed(&first), [""; 0]);
}

#[tokio::test]
async fn a_job_that_its_budget_cannot_hold_is_not_started_again() {
    let weft = start(json!({"run": ["sleep 0.3", MEASURE], "benchmark_budget": "1s"})).await;
    let run = change(&weft, 1, &[("cost", "120")]).await;
    assert_unclear(&weft, run, "raise `benchmark_budget` from 1s").await;
    assert!(children(&weft, run).await.is_empty());
}

#[tokio::test]
async fn a_comparison_ends_with_its_budget_even_in_the_middle_of_a_turn() {
    let hangs_in_second_round = "echo >> $OUT/turns; test $(wc -l < $OUT/turns) -le 4 || sleep 600";
    let weft =
        start(json!({"run": [hangs_in_second_round, MEASURE], "benchmark_budget": "30s"})).await;
    let found = settled(&weft, change(&weft, 1, &[("cost", "120")]).await).await;
    assert_eq!(
        listed(&found),
        ["gemm unclear +20.0%", "copy unclear +0.0%"]
    );
    assert_says(&found.why, &["its budget was spent after 1 round"]);
    assert_eq!(found.unclear[0].interval, None);
}

#[tokio::test]
async fn a_base_that_fails_is_named_and_the_comparison_can_be_retried() {
    let fails = "test $(cat built) != 100 -o ! -e $OUT/broken";
    let weft = start(json!({"run": [fails, MEASURE]})).await;
    weft.release("broken");
    let run = change(&weft, 1, &[("cost", "120")]).await;
    let found = assert_unclear(&weft, run, "the base failed in round 1").await;

    mend(&weft, "broken");
    let retry = format!("retry {}", found.confirmation.unwrap());
    weft.cli(&retry).await.expect_code(0);
    let confirmed = once(&weft, run, |it| it.rounds > 0).await;
    assert_eq!(listed(&confirmed), ["gemm slower +20.0%"]);
}

#[tokio::test]
async fn a_deploy_is_never_run_again() {
    let run = ["echo >> $OUT/deploys", MEASURE];
    let weft = start(json!({"run": run, "deploy": true, "when": {"events": ["manual"]}})).await;
    weft.commit("main", &[("cost", "120")]).await;
    assert_unclear(&weft, weft.run("main").await.head.id, "never run again").await;
    assert_eq!(weft.marks("deploys").len(), 2);
}

#[tokio::test]
async fn a_suspect_that_the_base_lacks_stays_unclear_and_a_new_name_is_not_called_unchanged() {
    let weft = start(json!({})).await;
    let renamed = pipeline(json!({"run": MEASURE.replace("gemm", "matmul")}));
    let before = weft.commit("main", &[(".weft.yml", &renamed)]).await;
    let found = settled(&weft, weft.run("main").await.head.id).await;
    assert_says(
        &found.why,
        &["no change in 1 benchmark since", "1 is new; 1 is gone"],
    );

    weft.commit(
        "main",
        &[(".weft.yml", &pipeline(json!({}))), ("cost", "120")],
    )
    .await;
    let found = assert_unclear(
        &weft,
        weft.run("main").await.head.id,
        "the base did not measure",
    )
    .await;
    assert_eq!(found.base, Some(before));
}
