//! A branch's heat map, workarounds and tests.

use weft_protocol::{BranchQuery, CellStatus, Retry, WorkaroundStatus};

use super::browser::Browser;
use super::pages::expect;
use super::{SUITE, library};
use crate::harness::*;

const TWO_CARDS: &str = r##"
targets: {nvidia: {archs: [sm_75, sm_90]}}
triggers: {push: false}
jobs:
  build: {run: test ! -e $OUT/build.$WEFT_ARCH}
  test: {needs: build, run: bash test.sh, reports: [junit.xml]}
"##;

async fn two_cards(more: &str) -> (Weft, Process) {
    let weft = Weft::with(&format!("{TWO_CARDS}{more}"))
        .file("test.sh", SUITE)
        .start()
        .await;
    let worker = weft.worker("box", "").await;
    (weft, worker)
}

#[tokio::test]
async fn a_workaround_cannot_go_while_one_of_its_cells_was_not_tried() {
    let (weft, _) =
        two_cards("workarounds: [{cells: nvidia, issue: '#7', expect_failure: [ops.conv]}]").await;
    let status = async || {
        let repo = REPO.parse().unwrap();
        weft.client
            .workarounds(&repo, &BranchQuery::default())
            .await
            .unwrap()[0]
            .status
    };
    let narrow = weft.cli("run main --cells sm_90").await.expect_code(0);
    assert!(!narrow.stdout.contains("removable"), "{}", narrow.stdout);
    assert_eq!(status().await, WorkaroundStatus::Untried);

    weft.release("build.sm_75");
    weft.run("main").await;
    let Some(browser) = Browser::at(&weft, &format!("/repos/{REPO}/workarounds")).await else {
        return;
    };
    assert_says(
        &browser.text("main").await,
        &["Not tried", "not tried on sm_75", "test/sm_75: blocked"],
    );

    mend(&weft, "build.sm_75");
    assert_says(&weft.run("main").await.head.summary, &["removable"]);
    browser.until_text("main", "Can go").await;
    browser.finish().await;
}

#[tokio::test]
async fn a_blocked_probe_keeps_its_workaround_through_later_runs() {
    let schedule = "{push: false, schedule: [{name: nightly, cron: '0 3 29 2 *'}]}";
    let workaround = "workarounds: [{cells: test, issue: '#7', env: {SLOW_PATH: '1'}}]";
    let pipeline = TWO_CARDS.replace("{push: false}", schedule) + workaround;
    let weft = Weft::with(&pipeline).file("test.sh", SUITE).start().await;
    weft.worker("box", "").await;
    let page = format!("/repos/{REPO}/workarounds");
    weft.release("build.sm_75");
    weft.run("nightly").await;
    mend(&weft, "build.sm_75");
    weft.run("main").await;
    expect(
        &weft,
        &page,
        &["not tried on sm_75", "test/sm_90 passed without it"],
    )
    .await;
    weft.run("nightly").await;
    expect(&weft, &page, &["Can go"]).await;
}

#[tokio::test]
async fn the_heat_map_shows_the_commit_that_bisection_blames_on_a_desktop_and_a_phone() {
    let (weft, _) = two_cards("").await;
    weft.run("main").await;
    let mut commits = Vec::new();
    for file in ["a", "gemm.sm_75", "c", "d"] {
        let title = format!("Add {file}, under a title of some length");
        commits.push(weft.repo.push("main", &title, &[(file, "")]).await.unwrap());
    }
    weft.run("main").await;
    let Some(browser) = Browser::at(&weft, &format!("/repos/{REPO}/branches/main")).await else {
        return;
    };
    let culprit = format!("#commit-{}", commits[1]);
    browser.until_text(&culprit, "Broke test/sm_75").await;
    browser
        .until_text(&culprit, "Only the cells of a bisection ran")
        .await;
    let first_red = "[...document.querySelectorAll('.heat tbody tr:has(.square.bad)')].at(-1).id";
    assert_eq!(browser.eval(first_red).await, culprit[1..]);
    let newest = browser.property(".heat tbody tr", "id").await;
    assert_eq!(newest, format!("commit-{}", commits[3]));

    browser.become_a_phone().await;
    assert_says(&browser.text(&culprit).await, &[&commits[1][..7]]);
    let is_whole = format!(
        "(title => title.scrollWidth <= title.clientWidth)(document.querySelector('{culprit} .clip'))"
    );
    assert_eq!(browser.eval(&is_whole).await, true);
    browser.finish().await;
}

#[tokio::test]
async fn neither_a_cancelled_rerun_nor_a_removed_commit_speaks_for_a_branch() {
    let (weft, worker) = two_cards("").await;
    let good = weft.run("main").await.head.commit;
    weft.commit("main", &[("gemm.sm_75", "")]).await;
    let removed = weft.run("main").await.head.commit;
    weft.repo
        .create_branch("main", good.as_str())
        .await
        .unwrap();
    weft.settle().await;
    let Some(browser) = Browser::at(&weft, &format!("/repos/{REPO}/branches/main")).await else {
        return;
    };
    let shows_only_the_good_commit = async || {
        browser.open(&format!("/repos/{REPO}/branches/main")).await;
        let page = browser.text("main").await;
        assert!(
            page.contains(good.short()) && !page.contains(removed.short()),
            "{page}"
        );
        assert_eq!(browser.count("#latest .tile.built").await, 2, "{page}");
        expect(&weft, "/", &["sm_75 Built, not run sm_90 Built, not run"]).await;
    };
    shows_only_the_good_commit().await;

    worker.kill();
    let rerun = weft.start_run("main").await;
    until("its plan", async || {
        !weft.client.run(rerun).await.unwrap().cells.is_empty()
    })
    .await;
    weft.client.cancel(rerun).await.unwrap();
    weft.until_cell(rerun, "test/sm_75", CellStatus::Cancelled)
        .await;
    shows_only_the_good_commit().await;
    browser.finish().await;
}

#[tokio::test]
async fn a_search_that_matches_many_tests_gives_all_of_them_in_pages() {
    let pipeline = r#"
triggers: {push: false}
jobs:
  test:
    per: run
    reports: [junit.xml]
    run: (echo '<testsuite>'; seq -f '<testcase classname="ops" name="case%03g"/>' 250; echo '</testsuite>') > junit.xml
"#;
    let weft = Weft::start(pipeline).await;
    weft.worker("box", "").await;
    weft.run("main").await;
    let Some(browser) = Browser::at(&weft, &format!("/repos/{REPO}/tests?name=CASE")).await else {
        return;
    };
    let mut names = Vec::new();
    for range in ["1 to 100", "101 to 200", "201 to 250"] {
        if !names.is_empty() {
            browser.click("[rel=next]").await;
        }
        browser
            .until_text("#pages", &format!("{range} of 250 tests"))
            .await;
        names.extend(browser.text(".items").await.lines().map(str::to_owned));
    }
    assert_eq!(
        names,
        Vec::from_iter((1..=250).map(|number| format!("ops.case{number:03}")))
    );
    assert_eq!(browser.count("[rel=next]").await, 0);
    browser.finish().await;

    let address = format!(
        "{}/api/v1/repos/{REPO}/tests?name=case&after=ops.case200",
        weft.url
    );
    let last = weft
        .http()
        .get(address)
        .bearer_auth(ADMIN_TOKEN)
        .send()
        .await
        .unwrap();
    assert_eq!(last.json::<Vec<String>>().await.unwrap(), names[200..]);
}

#[tokio::test]
async fn a_flaky_tests_link_leads_to_the_branch_on_which_it_flaked() {
    let weft = library().await;
    weft.run("main").await;
    weft.commit("rel-1.0", &[("a", "")]).await;
    weft.release("gemm.gfx90a");
    let run = weft.run("rel-1.0").await.head.id;
    mend(&weft, "gemm.gfx90a");
    weft.client.retry(run, &Retry::default()).await.unwrap();
    weft.finished(run).await;
    let Some(browser) = Browser::at(&weft, &format!("/repos/{REPO}/flaky")).await else {
        return;
    };
    browser.click(".test-name").await;
    browser.until_text(".lead", "on rel-1.0").await;
    browser.until_text("#history", "1 of 2").await;
    browser.finish().await;
}
