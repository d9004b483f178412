//! What the pages say.

use reqwest::StatusCode;
use reqwest::header::{ETAG, IF_NONE_MATCH};
use weft_protocol::{CellStatus, Retry, RunCell};

use super::{AMD_TEST, MATRIX, library};
use crate::harness::*;

fn request(weft: &Weft, path: &str) -> reqwest::RequestBuilder {
    weft.http()
        .get(format!("{}{path}", weft.url))
        .bearer_auth(ADMIN_TOKEN)
}

/// The words of a page, without its markup.
pub(super) async fn words(weft: &Weft, path: &str, status: StatusCode) -> String {
    let response = request(weft, path).send().await.unwrap();
    assert_eq!(response.status(), status, "{path}");
    let html = response.text().await.unwrap();
    let main = html
        .split_once("<main")
        .unwrap_or_else(|| panic!("{path} is not a page: {html}"))
        .1;
    let texts = main
        .split('<')
        .filter_map(|part| Some(part.split_once('>')?.1));
    texts
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ")
}

pub(super) async fn expect(weft: &Weft, path: &str, phrases: &[&str]) -> String {
    let words = words(weft, path, StatusCode::OK).await;
    phrases
        .iter()
        .for_each(|phrase| assert!(words.contains(phrase), "{path} lacks {phrase:?}: {words}"));
    words
}

#[tokio::test]
async fn a_failure_and_its_retry_show_on_every_page_that_they_bear_on() {
    let weft = library().await;
    weft.release("gemm.gfx90a");
    let failed = weft.run("main").await;
    let (run, repo) = (
        format!("/runs/{}", failed.head.id),
        format!("/repos/{REPO}"),
    );
    let health = [
        "sm_75 Tested declared GPU",
        "sm_90 Built, not run",
        "gfx90a Failing",
    ];

    expect(&weft, "/", &health).await;
    expect(&weft, &format!("{repo}/branches/main"), &health).await;
    expect(
        &weft,
        &format!("/runs?repo={REPO}&status=failed&branch=&pr="),
        &[&failed.head.summary],
    )
    .await;
    let grid = [
        "NVIDIA sm_75 Turing Tested CUDA 12.8 Built",
        "sm_90 Hopper Built, not run",
        "AMD gfx90a CDNA2 Failing",
    ];
    expect(&weft, &run, &grid).await;
    expect(
        &weft,
        &run,
        &["declared GPU", "ops.gemm", &failed.notes.skipped[0].why],
    )
    .await;
    let filtered = expect(
        &weft,
        &format!("{run}?cells=amd+job%3Dbuild"),
        &["gfx90a CDNA2 Failing"],
    )
    .await;
    assert!(!filtered.contains("Turing"), "{filtered}");
    expect(&weft, &format!("{run}?cells=amdd"), &["amdd", "Turing"]).await;
    expect(
        &weft,
        &format!("{run}/cells/test/sm_90/cuda-12.8"),
        &["Build only"],
    )
    .await;
    let failure = [
        "Failed ops.gemm 250ms Quarantine… off by 0.5 &lt;img src=x&gt;",
        "box gfx90a declared",
        "ROCm 6.4",
    ];
    expect(&weft, &format!("{run}/cells/{AMD_TEST}"), &failure).await;
    expect(
        &weft,
        &format!("{run}/cells/{AMD_TEST}"),
        &["Needs Built build/gfx90a/rocm-6.4"],
    )
    .await;
    words(&weft, &format!("{run}/cells/test"), StatusCode::NOT_FOUND).await;
    expect(&weft, &format!("{repo}/tests?name=GEMM"), &["ops.gemm"]).await;
    expect(
        &weft,
        &format!("{repo}/workarounds"),
        &["#1146 sm_75 Can go", "2020-01-01 Expired"],
    )
    .await;
    expect(
        &weft,
        "/fleet",
        &[
            "2 declared, not detected",
            "Utilisation",
            "Mean queue time",
            "box",
        ],
    )
    .await;

    std::fs::remove_file(weft.out.join("gemm.gfx90a")).unwrap();
    weft.client
        .retry(failed.head.id, &Retry::default())
        .await
        .unwrap();
    weft.finished(failed.head.id).await;
    expect(
        &weft,
        &format!("{repo}/flaky"),
        &["ops.gemm gfx90a CDNA2 1"],
    )
    .await;
    expect(
        &weft,
        &format!("{repo}/tests/history?name=ops.gemm"),
        &[
            "Turing declared GPU Passed 0 of 1",
            "CDNA2 declared GPU Passed 1 of 2",
        ],
    )
    .await;
    let first = cell(&failed, AMD_TEST).result.unwrap();
    expect(
        &weft,
        &format!("{run}/cells/{AMD_TEST}?attempt={first}"),
        &["an earlier attempt", "off by 0.5"],
    )
    .await;
    words(
        &weft,
        &format!("{run}/cells/build/gfx90a/rocm-6.4?attempt={first}"),
        StatusCode::NOT_FOUND,
    )
    .await;

    weft.push(1, &[]).await;
    let reusing = weft.finished(weft.latest(1).await.head.id).await;
    assert!(cell(&reusing, "test/sm_75/cuda-12.8").reused_from.is_some());
    expect(
        &weft,
        &format!("/runs/{}", reusing.head.id),
        &["declared GPU · reused"],
    )
    .await;
}

#[tokio::test]
async fn empty_pages_say_what_to_do_and_bad_addresses_say_what_is_wrong() {
    let weft = Weft::with(MATRIX).cuttable().start().await;
    let repo = format!("/repos/{REPO}");
    for path in [
        "/",
        &repo,
        &format!("{repo}/branches/main"),
        &format!("/runs?repo={REPO}"),
    ] {
        expect(
            &weft,
            path,
            &["No runs yet", "weft run main --repo acme/kernels"],
        )
        .await;
    }
    expect(&weft, &format!("{repo}/tests"), &["reports:"]).await;
    expect(&weft, &format!("{repo}/flaky"), &["retries: 1"]).await;
    expect(&weft, &format!("{repo}/workarounds"), &["expect_failure"]).await;
    expect(&weft, "/fleet", &["weft token create --role worker"]).await;

    let version = request(&weft, "/").send().await.unwrap().headers()[ETAG].clone();
    let unchanged = request(&weft, "/")
        .header(IF_NONE_MATCH, version)
        .send()
        .await
        .unwrap();
    assert_eq!(unchanged.status(), StatusCode::NOT_MODIFIED);

    let mistakes = [
        ("/nowhere", StatusCode::NOT_FOUND, "no page at this address"),
        ("/runs/9", StatusCode::NOT_FOUND, "no run 9"),
        ("/runs/nine", StatusCode::BAD_REQUEST, "nine"),
        ("/runs?pr=x", StatusCode::BAD_REQUEST, "not a number"),
        ("/runs?branch=%00", StatusCode::BAD_REQUEST, "NUL"),
        ("/fleet?days=91", StatusCode::BAD_REQUEST, "1 to 90 days"),
    ];
    for (path, status, cause) in mistakes {
        assert!(words(&weft, path, status).await.contains(cause), "{path}");
    }

    weft.client
        .remove_repo(&REPO.parse().unwrap())
        .await
        .unwrap();
    expect(&weft, "/", &["weft repo add"]).await;
    weft.database.cut();
    assert!(
        words(&weft, "/", StatusCode::SERVICE_UNAVAILABLE)
            .await
            .contains("The database is unavailable")
    );
}

#[tokio::test]
async fn many_shards_are_counted_and_each_still_has_a_link_and_a_reason() {
    let weft = Weft::start(
        "targets: {amd: {archs: [gfx90a]}}\njobs: {test: {gpus: 1, shards: 40, run: 'true'}}",
    )
    .await;
    let run = weft.start_run("main").await;
    let queued = weft
        .until_cell(run, "test/gfx90a/shard=40", CellStatus::Queued)
        .await;
    expect(
        &weft,
        &format!("/runs/{run}"),
        &["gfx90a CDNA2 In progress Any 40 queued", "and 34 more"],
    )
    .await;
    let html = request(&weft, &format!("/runs/{run}"))
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    for RunCell { cell, .. } in &queued.cells {
        assert!(
            html.contains(&format!(
                r#"href="/runs/{run}/cells/{0}" title="{0}: Queued ("#,
                cell.id
            )),
            "{}",
            cell.id
        );
    }
    expect(&weft, "/", &["Longest gfx90a CDNA2 No runner 40"]).await;
}

#[tokio::test]
async fn a_broken_pipeline_is_shown_with_its_place_until_a_newer_run_replaces_it() {
    let weft = Weft::start(MATRIX).await;
    assert!(
        !weft
            .verdict(
                &weft
                    .push(1, &[(".weft.yml", "jobs: {a: {runn: x}}\n")])
                    .await
            )
            .await
    );
    let run = weft.latest(1).await.head.id;
    expect(
        &weft,
        &format!("/runs/{run}"),
        &["Failed", ".weft.yml:1:", "runn", "Retry"],
    )
    .await;

    weft.verdict(&weft.push(1, &[(".weft.yml", "jobs: [\n")]).await)
        .await;
    let replaced = expect(&weft, &format!("/runs/{run}"), &["A newer run"]).await;
    assert!(!replaced.contains("Retry"), "{replaced}");
}

#[tokio::test]
async fn a_pass_with_skipped_tests_says_so_in_the_grid_and_in_the_terminal() {
    let pipeline = r#"
triggers: {push: false}
jobs:
  test:
    per: run
    reports: [r.xml]
    run: echo '<testsuite><testcase name="a"/><testcase name="b"><skipped/></testcase></testsuite>' > r.xml
"#;
    let weft = Weft::start(pipeline).await;
    weft.worker("box", "").await;
    let run = weft.run("main").await.head.id;
    expect(&weft, &format!("/runs/{run}"), &["1 skipped test"]).await;
    weft.cli(&format!("show {run}"))
        .await
        .expect_code(0)
        .expect_text("Passed with skipped tests: test (1 passed, 1 skipped)");
}
