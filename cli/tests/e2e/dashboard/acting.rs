//! Retrying, waiving, cancelling and moving a run to the front.

use std::time::Duration;

use weft_demo::github::MAINTAINER;
use weft_protocol::worker::Verdict;
use weft_protocol::{CellStatus, Changed, Run, RunId, RunStatus};

use super::browser::{Browser, ENTER};
use crate::harness::*;

/// A cell fails while `$OUT/ARCH` exists.
const THREE_CARDS: &str = "
targets: {amd: {archs: [gfx908, gfx90a, gfx942]}}
triggers: {push: false}
jobs: {test: {run: test ! -e $OUT/$WEFT_ARCH}}
";
/// `all` is also a word of selectors.
const PER_RUN: &str = "
triggers: {push: false}
jobs:
  lint: {per: run, run: exit 1}
  all: {per: run, run: exit 1}
  soak: {per: run, on_request: true, run: 'true'}
";
const ONE_JOB: &str = "triggers: {push: false}\njobs: {check: {per: run, run: 'true'}}";

fn attempts(run: &Run) -> Vec<(CellStatus, usize)> {
    let cells = run.cells.iter();
    cells
        .map(|cell| (cell.status, cell.attempts.len()))
        .collect()
}

/// A run whose cells have passed, been waived and failed, in that order.
async fn one_of_each() -> (Weft, RunId) {
    let weft = Weft::start(THREE_CARDS).await;
    weft.worker("box", "").await;
    weft.release("gfx90a");
    weft.release("gfx942");
    let run = weft.run("main").await.head.id;
    weft.cli(&format!("waive {run} gfx90a --reason known"))
        .await
        .expect_code(0);
    (weft, run)
}

#[tokio::test]
async fn retry_under_a_filter_runs_only_what_failed_and_a_waiver_goes_only_by_its_own_button() {
    use CellStatus::{Failed, Passed, Waived};
    let (weft, run) = one_of_each().await;
    let Some(browser) = Browser::at(&weft, &format!("/runs/{run}?cells=status%3Dfailed")).await
    else {
        return;
    };
    assert_eq!(browser.count(".grid .chip").await, 1);

    browser.open(&format!("/runs/{run}?cells=amd")).await;
    browser.until_text("#why-waived", "known").await;
    assert_eq!(browser.count("#why-held").await, 0);
    mend(&weft, "gfx942");
    browser.click("#retry").await;
    browser.until_text(".verdict-word", "Passed").await;
    assert_eq!(
        attempts(&weft.finished(run).await),
        [(Passed, 1), (Waived, 1), (Passed, 2)]
    );

    browser
        .open(&format!("/runs/{run}/cells/test/gfx90a"))
        .await;
    browser.click("#unwaive").await;
    browser.until_text(".verdict-word", "Failed").await;
    assert_eq!(
        attempts(&weft.finished(run).await),
        [(Passed, 1), (Failed, 2), (Passed, 2)]
    );
    assert_says(
        &audited(&weft, "run.retry").await[0].1,
        &["took back the waiver of test/gfx90a"],
    );
    browser.finish().await;
}

#[tokio::test]
async fn a_selector_keeps_a_waiver_that_it_does_not_ask_for_and_says_so() {
    let (weft, run) = one_of_each().await;
    let retry = async |selector: &str| {
        weft.finished(run).await;
        weft.cli(&format!("retry {run} --cells '{selector}' --json"))
            .await
    };
    let wide = retry("test")
        .await
        .expect_text("Kept the waiver of test/gfx90a");
    assert_eq!(
        wide.json::<Changed>().cells,
        ["test/gfx908".into(), "test/gfx942".into()]
    );
    assert_eq!(
        retry("amd status=failed").await.json::<Changed>().cells,
        ["test/gfx942".into()]
    );
    retry("status=faild")
        .await
        .expect_code(2)
        .expect_text("did you mean `failed`?");
    retry("status=waived")
        .await
        .expect_text("Took back the waiver of test/gfx90a");

    weft.cli("run main --cells status=failed")
        .await
        .expect_code(2)
        .expect_text("cells of a run");
    weft.cli("catalog finding=new")
        .await
        .expect_code(2)
        .expect_text("cells of a run");
}

#[tokio::test]
async fn rerunning_an_architectures_check_on_github_keeps_its_waivers() {
    let pipeline =
        "targets: {amd: {archs: [gfx90a]}}\njobs: {build: {run: 'true'}, test: {run: exit 1}}";
    let weft = story(pipeline, Access::App).start().await;
    weft.worker("box", "").await;
    let pull = open(&weft, &[("a", "")]).await;
    let run = ended_on(&weft, &pull.head()).await.head.id;
    weft.cli(&format!("waive {run} test --reason known"))
        .await
        .expect_code(0);
    caught_up(&weft).await;
    let press = weft
        .repo
        .press(MAINTAINER, &pull.head(), "weft / gfx90a", None)
        .await;
    press.unwrap();
    let after = ended_on(&weft, &pull.head()).await;
    assert_eq!(cell(&after, "build/gfx90a").attempts.len(), 2);
    assert_eq!(cell(&after, "test/gfx90a").status, CellStatus::Waived);
}

#[tokio::test]
async fn no_cell_is_waived_by_its_finding_before_the_run_has_findings() {
    let weft = Weft::start(PER_RUN).await;
    let puppet = weft.puppet("box").await;
    let run = weft.start_run("main").await;
    puppet.play(Verdict::Failed).await;
    let waive = |selector| weft.cli(&format!("waive {run} '{selector}' --reason old"));
    waive("not finding=new")
        .await
        .expect_text("has no findings until it has ended");

    puppet.play(Verdict::Failed).await;
    weft.finished(run).await;
    waive("finding=preexisting")
        .await
        .expect_text("matches no required cell");
    waive("finding=unknown").await.expect_text("Waived 2 cells");
}

#[tokio::test]
async fn a_cell_with_no_target_is_retried_waived_and_asked_for_as_its_page_says() {
    use CellStatus::{Failed, Passed, Waived};
    let weft = story(PER_RUN, Access::App).start().await;
    weft.worker("box", "").await;
    let pull = open(&weft, &[("a", "")]).await;
    let run = ended_on(&weft, &pull.head()).await.head.id;
    let Some(browser) = Browser::at(&weft, &format!("/runs/{run}/cells/all")).await else {
        return;
    };
    browser.click("#retry").await;
    browser.until_text("#attempts", "Attempt 2").await;
    browser.until_text(".verdict-word", "Failed").await;
    browser.click("#waive summary").await;
    browser
        .type_in("#waive [name=reason]", &format!("known{ENTER}"))
        .await;
    browser.until_text(".verdict-word", "Waived").await;
    let now = weft.finished(run).await;
    assert_eq!(
        (cell(&now, "all").status, cell(&now, "lint").status),
        (Waived, Failed)
    );
    assert_eq!(cell(&now, "lint").attempts.len(), 1);

    browser.open(&format!("/runs/{run}/cells/soak")).await;
    let advice = browser.text(".command pre").await;
    for comment in [&advice, "/weft run soak", "/weft waive lint because known"] {
        assert_eq!(
            say(&weft, &pull, MAINTAINER, comment).await,
            "+1",
            "{comment}"
        );
    }
    weft.until_cell(run, "soak", Passed).await;
    assert_eq!(
        say(
            &weft,
            &pull,
            MAINTAINER,
            "/weft retry lint\n/weft retry lnit"
        )
        .await,
        "confused"
    );
    weft.until_cell(run, "lint", Waived).await;
    weft.cli("run main --cells soak").await.expect_code(0);
    browser.finish().await;
}

#[tokio::test]
async fn a_second_click_on_cancel_or_retry_does_nothing() {
    let weft = Weft::start(ONE_JOB).await;
    let run = weft.start_run("main").await;
    weft.until_cell(run, "check", CellStatus::Queued).await;
    let Some(browser) = Browser::at(&weft, &format!("/runs/{run}")).await else {
        return;
    };
    for times in [1, 2] {
        browser.click_twice("#cancel").await;
        browser.until_text(".verdict-word", "Cancelled").await;
        browser.click_twice("#retry").await;
        browser.until_text(".verdict-word", "Running").await;
        for action in ["run.cancel", "run.retry"] {
            assert_eq!(audited(&weft, action).await.len(), times, "{action}");
        }
        browser.disable_scripts().await;
        browser.open(&format!("/runs/{run}")).await;
    }
    browser.finish().await;
}

#[tokio::test]
async fn the_time_between_an_end_and_a_retry_or_a_waiver_is_not_time_taken() {
    const WEEK: Duration = Duration::from_secs(7 * 24 * 60 * 60);
    let weft = story(ONE_JOB, Access::Token).start().await;
    let puppet = weft.puppet("box").await;
    let run = weft.start_run("main").await;
    let job = puppet.take().await;
    weft.clock.advance(10 * MINUTE);
    puppet.finish(&job, Verdict::Failed).await;
    weft.finished(run).await;

    weft.clock.advance(WEEK);
    weft.cli(&format!("retry {run}")).await.expect_code(0);
    puppet.play(Verdict::Failed).await;
    weft.finished(run).await;
    weft.clock.advance(WEEK);
    weft.cli(&format!("waive {run} check --reason known"))
        .await
        .expect_code(0);
    let Some(browser) = Browser::at(&weft, &format!("/runs/{run}")).await else {
        return;
    };
    assert_says(&browser.text("#verdict").await, &["Took 10m"]);
    browser.open("/runs").await;
    assert_says(&browser.text("#runs").await, &["took 10m"]);
    browser.finish().await;
}

#[tokio::test]
async fn a_cancelled_run_takes_no_waiver_and_no_retry_of_nothing() {
    let weft = Weft::start(PER_RUN).await;
    let run = weft.start_run("main").await;
    weft.until_cell(run, "lint", CellStatus::Queued).await;
    weft.client.cancel(run).await.unwrap();
    weft.cli(&format!("waive {run} lint --reason known"))
        .await
        .expect_text("was cancelled; retry it first");
    weft.cli(&format!("retry {run} --cells amd"))
        .await
        .expect_code(2);
    assert_eq!(weft.finished(run).await.head.status, RunStatus::Cancelled);

    let Some(browser) = Browser::at(&weft, &format!("/runs/{run}/cells/lint")).await else {
        return;
    };
    assert_eq!(
        (browser.count("#retry").await, browser.count("#waive").await),
        (1, 0)
    );
    browser.finish().await;
}

#[tokio::test]
async fn a_run_at_the_front_goes_first_with_its_later_cells_too_until_it_ends() {
    let pipeline =
        "triggers: {push: false}\njobs: {a: {per: run, run: x}, b: {per: run, needs: a, run: x}}";
    let weft = story(pipeline, Access::App).start().await;
    let mut runs = Vec::new();
    for _ in 0..2 {
        runs.push(weft.start_run("main").await);
        weft.until_cell(runs[runs.len() - 1], "a", CellStatus::Queued)
            .await;
        weft.clock.advance(24 * 60 * MINUTE);
    }
    let pull = open(&weft, &[("a", "")]).await;
    runs.push(run_on(&weft, &pull.head()).await.head.id);
    let Some(browser) = Browser::at(&weft, &format!("/runs/{}", runs[1])).await else {
        return;
    };
    browser.click("#front").await;
    browser
        .until_text(".heading", "at the front of the queue")
        .await;
    assert_eq!(say(&weft, &pull, MAINTAINER, "/weft front").await, "+1");

    let puppet = weft.puppet("box").await;
    let mut order = Vec::new();
    for _ in 0..6 {
        order.push(puppet.play(Verdict::Passed).await.run);
    }
    assert_eq!(order, [2, 2, 1, 1, 0, 0].map(|place| runs[place]));
    assert!(!weft.finished(runs[1]).await.head.at_front);
    assert_eq!(audited(&weft, "run.front").await.len(), 2);
    let refusal = weft.client.move_to_front(runs[1]).await.unwrap_err();
    assert_says(&refusal.to_string(), &["has ended"]);
    browser.finish().await;
}
