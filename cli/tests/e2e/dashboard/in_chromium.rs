//! What a person does with the dashboard.

use weft_demo::github::NewPull;
use weft_protocol::{CellStatus, Role};

use super::browser::{Browser, ENTER};
use super::{AMD_TEST, MARKUP, library};
use crate::harness::*;

const BREAKS_ONCE: &str = r#"
targets: {amd: {archs: [gfx90a], toolkits: [6.4]}}
triggers: {push: false}
jobs:
  build:
    run: |
      printf '\033[32mcompiling\033[0m <b>conv</b>\n'
      until [ -e $OUT/go ]; do sleep 0.05; done
      [ -e $OUT/mended ] || { echo "src/conv.cu:12:5: error: no such intrinsic"; exit 1; }
"#;

#[tokio::test]
async fn a_maintainer_signs_in_watches_a_run_reads_its_failure_and_retries_it() {
    let weft = Weft::start(BREAKS_ONCE).await;
    let Some(browser) = Browser::start(&weft).await else {
        return;
    };
    let run = weft.start_run("main").await;

    browser.open(&format!("/runs/{run}")).await;
    browser
        .type_in("#token", &format!("not-a-token{ENTER}"))
        .await;
    browser
        .until_text("main [role=alert]", "unknown or revoked")
        .await;
    browser
        .type_in(
            "#token",
            &format!("{}{ENTER}", weft.token(Role::Maintainer).await),
        )
        .await;
    browser.until_text(".grid .chip", "Queued").await;
    browser.until_text("#why-held", "ROCm 6.4").await;

    browser.eval("window.neverReloaded = true").await;
    browser.type_in("body", "/").await;
    browser.type_in(":focus", "am").await;
    weft.worker("builder", "--toolkit rocm=6.4").await;
    browser.until_text(".grid .chip", "Running").await;
    weft.release("go");
    browser.until_text("#verdict", "Failed").await;
    browser.until_text("#failures", "src/conv.cu:12").await;
    assert_eq!(
        browser
            .eval("window.neverReloaded && document.activeElement.value")
            .await,
        "am"
    );

    browser.click(".first-error").await;
    browser
        .until_text(".line.marked", "error: no such intrinsic")
        .await;
    browser.until_text("#L1 .fg2", "compiling").await;
    browser.until_text("#L1", "<b>conv</b>").await;
    browser
        .until_text("#reproduce", "weft exec build/gfx90a/rocm-6.4")
        .await;

    weft.release("mended");
    browser.click(".crumb").await;
    browser.click("#retry").await;
    browser.until_text("#verdict", "Passed").await;
    browser.until_text(".grid .arch", "Built, not run").await;
    assert_eq!(
        weft.client.run(run).await.unwrap().cells[0].attempts.len(),
        2
    );

    browser.click("form[action='/logout'] button").await;
    browser.until_text("h1", "Sign in").await;
    browser.finish().await;
}

const CHATTY: &str = r#"
triggers: {push: false}
jobs:
  chatty:
    per: run
    run: |
      seq -f 'step %g' 50000
      until [ -e $OUT/go ]; do sleep 0.05; done
      printf 'all done'
"#;

#[tokio::test]
async fn a_long_log_is_followed_scrolled_searched_and_linked_by_line() {
    let weft = Weft::start(CHATTY).await;
    let Some(browser) = Browser::start(&weft).await else {
        return;
    };
    let run = weft.start_run("main").await;
    weft.until_cell(run, "chatty", CellStatus::Queued).await;
    browser
        .sign_in(&format!("/runs/{run}/cells/chatty"), ADMIN_TOKEN)
        .await;
    browser.until_text("main", "No log yet").await;

    weft.worker("box", "").await;
    browser.until_text("#L50000", "step 50000").await;
    weft.release("go");
    browser.until_text("#L50001", "all done").await;
    browser.until_text("#verdict", "Passed").await;

    browser.until("(document.querySelector('.log-pane').scrollTop = 0, document.querySelector('#L46500'))").await;
    let numbers = browser
        .eval("[...document.querySelectorAll('.line > a')].map(a => Number(a.textContent))")
        .await;
    let numbers: Vec<u64> = serde_json::from_value(numbers).unwrap();
    assert_eq!(
        numbers,
        Vec::from_iter(numbers[0]..numbers[0] + 3000),
        "far lines go, and the rest have no gap"
    );

    browser
        .type_in("#log [name=q]", &format!("STEP 1234{ENTER}"))
        .await;
    browser.until_text(".log-note", "11 lines").await;
    browser.click("#L12345 a").await;
    browser.until_text(".line.marked", "step 12345").await;
    browser.click("#L12346 a").await;
    let link = browser.eval("location.pathname + location.search").await;
    browser.open(link.as_str().unwrap()).await;
    browser.until_text(".line.marked", "step 12346").await;
    browser.finish().await;
}

const STEPS: &str = r#"
triggers: {push: false}
jobs:
  build:
    per: run
    run:
      - name: <b>Configure</b>
        run: |
          seq -f 'check %g' 50000
          until [ -e $OUT/go ]; do sleep 0.05; done
      - {name: Compile, run: 'echo it broke; exit 2'}
"#;

#[tokio::test]
async fn a_step_folds_when_it_passes_and_opens_for_a_click_a_link_or_a_match() {
    let weft = Weft::start(STEPS).await;
    let Some(browser) = Browser::start(&weft).await else {
        return;
    };
    let run = weft.start_run("main").await;
    weft.worker("box", "").await;
    weft.until_cell(run, "build", CellStatus::Running).await;
    let page = format!("/runs/{run}/cells/build");
    browser.sign_in(&page, ADMIN_TOKEN).await;
    browser.until_text("#L50001", "check 50000").await;

    weft.release("go");
    browser.until_text("#L50003", "failed with code 2").await;
    browser
        .until_text("#L1", "<b>Configure</b> passed in")
        .await;
    browser.until_text("#L50004", "it broke").await;
    assert_eq!(browser.count(".line").await, 4);

    // What a browser without scripts would follow.
    let link = browser
        .eval("document.querySelector('#L1 .step').search")
        .await;
    browser.click("#L1 .step").await;
    browser.until_text("#L2", "check 1").await;
    browser.until("(document.querySelector('.log-pane').scrollTop = 1e9, document.querySelector('#L900'))").await;
    browser
        .open(&format!("{page}{}", link.as_str().unwrap()))
        .await;
    browser.until_text("#L2", "check 1").await;
    browser.click("#L1 .step").await;
    browser.until_text("#L50004", "it broke").await;

    browser
        .type_in("#log [name=q]", &format!("check 12345{ENTER}"))
        .await;
    browser.until_text(".log-note", "1 line").await;
    browser.click("#L12346 a").await;
    browser.until_text(".line.marked", "check 12345").await;
    browser.finish().await;
}

#[tokio::test]
async fn on_a_phone_every_page_fits_and_a_refused_waiver_loses_nothing() {
    let weft = library().await;
    let Some(browser) = Browser::start(&weft).await else {
        return;
    };
    weft.run("main").await;
    let title = format!("{MARKUP} {}", "unbroken".repeat(20));
    weft.open(
        NewPull {
            title: &title,
            ..NewPull::default()
        },
        &[("gemm.gfx90a", "")],
    )
    .await;
    let run = weft.finished(weft.latest(1).await.head.id).await.head.id;

    browser.become_a_phone().await;
    browser.sign_in("/", ADMIN_TOKEN).await;
    browser.click("#theme").await;
    let theme = browser.eval("document.documentElement.dataset.theme").await;
    let in_repo = [
        "",
        "/branches/main",
        "/tests",
        "/tests/history?name=ops.gemm",
        "/flaky",
        "/workarounds",
    ];
    let others = [
        "/",
        "/runs",
        "/fleet",
        "/nowhere",
        &format!("/runs/{run}/cells/{AMD_TEST}"),
        &format!("/runs/{run}"),
    ];
    for path in in_repo
        .map(|path| format!("/repos/{REPO}{path}"))
        .into_iter()
        .chain(others.map(str::to_owned))
    {
        browser.open(&path).await;
        let fits = browser
            .eval("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
            .await;
        assert_eq!(fits, true, "{path} scrolls sideways");
        assert_eq!(
            browser.eval("document.documentElement.dataset.theme").await,
            theme
        );
        assert_eq!(
            browser.count("main script, main img").await,
            0,
            "{path} has a user's markup"
        );
    }
    browser.until_text("h1", MARKUP).await;

    browser.type_in("#waive summary", ENTER).await;
    browser
        .eval("document.querySelector('#waive [name=cells]').value = 'amdd'")
        .await;
    browser
        .type_in("#waive [name=reason]", &format!("the card is away{ENTER}"))
        .await;
    browser.until_text("#problem", "amdd").await;
    browser
        .type_in("#waive [name=cells]", &format!("\u{e003}{ENTER}"))
        .await;
    browser.until_text("#why-waived", "the card is away").await;
    assert_eq!(
        cell(&weft.finished(run).await, AMD_TEST).status,
        CellStatus::Waived
    );
    browser.finish().await;
}
