//! A branch's history: its steps, their commits, its chart, and the notes of its releases.

use std::time::Duration;

use weft_protocol::{BisectionStatus, ReleaseNotes};

use super::*;
use crate::binaries::page;

async fn bisected(weft: &Weft, run: RunId) -> Benchmarks {
    once(weft, run, |found| {
        let mut searches = found.changes().filter_map(|(_, it)| it.bisection.as_ref());
        found.settled && searches.all(|search| search.status != BisectionStatus::Running)
    })
    .await
}

#[tokio::test]
async fn a_step_is_traced_to_its_commit_and_shows_in_the_chart_and_the_notes() {
    let weft = start(json!({})).await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    weft.run("rel-1.0").await;
    weft.commit("main", &[("a.c", "")]).await;
    let run = change(&weft, 1, &[("cost", "120")]).await;
    settled(&weft, run).await;
    let culprit = weft.repo.pull(1).merge().await.unwrap();
    for file in ["b.c", "c.c", "d.c"] {
        weft.commit("main", &[(file, "")]).await;
    }
    let run = weft.run("main").await.head.id;
    let found = bisected(&weft, run).await;
    assert_eq!(listed(&found), ["gemm slower +20.0%"]);
    let search = found.slower[0].bisection.clone().unwrap();
    assert_eq!(
        search.culprit.unwrap().commit.as_str(),
        culprit,
        "{}",
        search.why
    );
    assert_eq!(
        children(&weft, run).await.len(),
        4,
        "one comparison, and three tries"
    );
    caught_up(&weft).await;
    assert_says(
        &weft.repo.pull(1).replies().concat(),
        &["this change slowed `main` down", &culprit],
    );

    let nightly = weft.run("main").await.head.id;
    assert_eq!(settled(&weft, nightly).await, found);
    assert!(children(&weft, nightly).await.is_empty());

    let pages = format!("/repos/{REPO}/benchmarks");
    assert_says(&page(&weft, &pages).await, &["gemm", "copy"]);
    assert_says(
        &page(&weft, &format!("{pages}/history?name=gemm")).await,
        &[
            "sm_90",
            "1.000 ms.",
            "1.200 ms, confirmed slower",
            r#"class="step bad""#,
            "declared GPU",
        ],
    );
    let heat_map = page(&weft, &format!("/repos/{REPO}/branches/main")).await;
    assert!(!heat_map.contains("benchmarks=compared"));

    let notes = weft.cli("release main --since rel-1.0 --json").await;
    let notes: ReleaseNotes = notes.json();
    assert_eq!(notes.benchmarks.len(), 1, "{}", notes.markdown);
    assert_says(
        &notes.markdown,
        &["## Benchmarks", &format!("slower since {:.7}", culprit)],
    );
}

#[tokio::test]
async fn releases_that_no_comparison_links_differ_only_unclearly() {
    let weft = start_without_runner(json!({})).await;
    weft.worker("box", HOST).await;
    for (branch, cost) in [("rel-1.0", "90"), ("rel-1.1", "180")] {
        weft.commit(branch, &[("cost", cost)]).await;
        let first = settled(&weft, weft.run(branch).await.head.id).await;
        assert_says(&first.why, &["first values"]);
    }
    let notes = weft.cli("release rel-1.1 --since rel-1.0").await;
    notes
        .expect_text("| unclear | 900.0 µs | 1.800 ms |")
        .expect_text("measured once for each release");
}

#[tokio::test]
async fn a_merge_that_reuses_its_pull_requests_pass_shares_its_comparison() {
    let on_push = pipeline(json!({})).replace(r#""push":false"#, r#""push":true"#);
    let weft = start(json!({})).await;
    let base = weft.commit("main", &[(".weft.yml", &on_push)]).await;
    ended_on(&weft, base.as_str()).await;
    let of_pull = settled(&weft, change(&weft, 1, &[("cost", "120")]).await).await;
    let merged = weft.repo.pull(1).merge().await.unwrap();
    let run = ended_on(&weft, &merged).await;
    assert!(cell(&run, CELL).reused_from.is_some());
    let found = bisected(&weft, run.head.id).await;
    assert_eq!(listed(&found), ["gemm slower +20.0%"]);
    assert_eq!(found.confirmation, of_pull.confirmation);
    assert!(children(&weft, run.head.id).await.is_empty());
}

#[tokio::test]
async fn old_values_are_dropped_and_what_they_showed_stays() {
    let weft = start(json!({})).await;
    let run = change(&weft, 1, &[("cost", "120")]).await;
    let found = settled(&weft, run).await;
    let_pass(&weft, Duration::from_secs(3 * 365 * 24 * 60 * 60)).await;
    let kept =
        "select (select count(*) from benchmark_values) + (select count(*) from benchmark_rounds)";
    let mut database = weft.database.connect().await;
    let kept: i64 = sqlx::query_scalar(kept)
        .fetch_one(&mut database)
        .await
        .unwrap();
    assert_eq!((kept, settled(&weft, run).await), (0, found));
}

#[tokio::test]
async fn a_step_that_a_merge_group_measured_first_is_still_found_on_the_branch() {
    let weft = start(json!({})).await;
    let culprit = weft.commit("main", &[("cost", "150")]).await;
    let first = weft.run("main").await.head.id;
    settled(&weft, first).await;
    // As a merge queue leaves it: the commit has values, and no run that reported its step.
    let as_group = "with unreported as (delete from benchmark_reports where run_id = $1)
                    update runs set event = 'merge_group' where id = $1";
    let mut database = weft.database.connect().await;
    sqlx::query(as_group)
        .bind(first.0)
        .execute(&mut database)
        .await
        .unwrap();

    weft.commit("main", &[("a.c", "")]).await;
    let found = bisected(&weft, weft.run("main").await.head.id).await;
    assert_eq!(listed(&found), ["gemm slower +50.0%"]);
    let search = found.slower[0].bisection.clone().unwrap();
    assert_eq!(search.culprit.unwrap().commit, culprit);
}

#[tokio::test]
async fn a_second_run_of_a_commit_that_measures_otherwise_is_compared_again() {
    let weft = start(json!({"run": ["test ! -e $OUT/slow || echo 300 > built", MEASURE]})).await;
    weft.commit("main", &[("cost", "120")]).await;
    let first = bisected(&weft, weft.run("main").await.head.id).await;
    weft.release("slow");
    let second = settled(&weft, weft.run("main").await.head.id).await;
    assert_ne!(second.confirmation, first.confirmation);
}

#[tokio::test]
async fn values_that_were_measured_with_other_inputs_hide_no_step() {
    let triggers = r#""push":false,"manual":{"inputs":{"mode":{"default":"plain"}}}"#;
    let run = ["test $WEFT_INPUT_MODE = plain || echo 120 > built", MEASURE];
    let with_input = pipeline(json!({"run": run})).replace(r#""push":false"#, triggers);
    let builder = story(&with_input, Access::App);
    let weft = builder.file("cost", "100").start().await;
    weft.worker("box", HOST).await;
    weft.run("main").await;
    weft.cli("run main --input mode=large").await.expect_code(0);
    let found = settled(&weft, change(&weft, 1, &[("cost", "120")]).await).await;
    assert_eq!(listed(&found), ["gemm slower +20.0%"]);
}
