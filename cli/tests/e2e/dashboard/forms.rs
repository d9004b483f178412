//! Forms that fail, addresses that are wrong, and a server that is away.

use reqwest::StatusCode;
use weft_protocol::{CellStatus, Role};

use super::browser::{Browser, ENTER};
use super::pages::words;
use crate::harness::*;

const WITH_INPUTS: &str = "
triggers:
  push: false
  manual: {inputs: {note: {default: none}}}
jobs: {check: {per: run, run: 'true'}}
";

#[tokio::test]
async fn without_scripts_a_refused_form_comes_back_filled_in_with_its_cause() {
    let weft = Weft::start(WITH_INPUTS).await;
    let Some(browser) = Browser::at(&weft, &format!("/runs?repo={REPO}")).await else {
        return;
    };
    browser.disable_scripts().await;
    browser.click("#start-run").await;
    browser.type_in("[name='input.note']", " \"<b>").await;
    browser
        .type_in("[name=cells]", &format!("checks{ENTER}"))
        .await;
    browser.until_text("#refusal", "checks").await;
    assert_eq!(
        browser.property("[name='input.note']", "value").await,
        "none \"<b>"
    );
    browser
        .type_in("[name=cells]", &format!("\u{e003}{ENTER}"))
        .await;
    browser.until_text("#details", "none \"<b>").await;
    assert_eq!(audited(&weft, "run.start").await.len(), 1);

    let run = weft.runs().await[0].id;
    weft.until_cell(run, "check", CellStatus::Queued).await;
    browser.open(&format!("/runs/{run}")).await;
    browser.click("#waive summary").await;
    browser.type_in("#waive [name=cells]", "x").await;
    browser
        .type_in("#waive [name=reason]", &format!("it is away{ENTER}"))
        .await;
    browser
        .until_text("#refusal", "matches no required cell")
        .await;
    assert_eq!(
        browser.property("#waive [name=reason]", "value").await,
        "it is away"
    );
    browser
        .type_in("#waive [name=cells]", &format!("\u{e003}{ENTER}"))
        .await;
    browser.until_text("#why-waived", "it is away").await;

    let search = "w ".repeat(11);
    browser.type_in("#find", &format!("{search}{ENTER}")).await;
    browser.until_text("main [role=alert]", "10 words").await;
    assert_eq!(browser.property("#find", "value").await, search.trim());
    browser.finish().await;
}

#[tokio::test]
async fn the_form_that_starts_a_run_outlasts_a_remote_that_is_away() {
    let weft = Weft::start(WITH_INPUTS).await;
    let Some(browser) = Browser::at(&weft, &format!("/repos/{REPO}/run")).await else {
        return;
    };
    browser.disable_scripts().await;
    browser.open(&format!("/repos/{REPO}/run")).await;
    let (remote, away) = (weft.repo.git_dir(), weft.home.join("away"));
    std::fs::rename(&remote, &away).unwrap();
    browser
        .type_in("[name='input.note']", &format!(" yet{ENTER}"))
        .await;
    browser.until("document.querySelector('#refusal')").await;
    assert_eq!(
        browser.property("[name='input.note']", "value").await,
        "none yet"
    );

    std::fs::rename(away, remote).unwrap();
    browser.click("#start").await;
    browser.until_text("#details", "none yet").await;
    browser.finish().await;
}

#[tokio::test]
async fn a_wrong_address_is_explained_in_words_for_people_and_names_keep_their_spelling() {
    let weft = Weft::start(WITH_INPUTS).await;
    weft.worker("box", "").await;
    let run = weft.run("main").await.head.id;
    for (path, cause) in [
        (
            &*format!("/runs/{run}/cells/check?line=abc"),
            "gives line the value abc",
        ),
        (
            &format!("/runs/{run}/export?format=xml"),
            "gives format the value xml",
        ),
        ("/fleet?days=abc", "gives days the value abc"),
        ("/fleet?days=1&days=2", "gives one twice"),
        ("/picks/x", "The address /picks/x has a part"),
        ("/runs?status=green", "No run has that status"),
    ] {
        let page = words(&weft, path, StatusCode::BAD_REQUEST).await;
        assert_says(&page, &[cause]);
        for jargon in ["deserialize", "invalid digit", "i64", "ariant"] {
            assert!(!page.contains(jargon), "{page}");
        }
    }

    weft.settle().await;
    let Some(browser) = Browser::at(&weft, &format!("/repos/{REPO}/branches/mian")).await else {
        return;
    };
    assert_eq!(
        browser.text("#error-message").await,
        "acme/kernels has no branch \"mian\"; did you mean main?"
    );
    browser
        .open(&format!("/repos/{REPO}/workarounds?branch=mian"))
        .await;
    browser
        .until_text("main [role=alert]", "did you mean main?")
        .await;
    assert_eq!(browser.property("[name=branch]", "value").await, "mian");
    browser.finish().await;
}

#[tokio::test]
async fn every_page_is_live_and_says_when_it_has_lost_the_server() {
    let mut weft = Weft::start(WITH_INPUTS).await;
    let run = weft.start_run("main").await;
    weft.until_cell(run, "check", CellStatus::Queued).await;
    let Some(browser) = Browser::start(&weft).await else {
        return;
    };
    browser
        .sign_in("/", &weft.token(Role::Maintainer).await)
        .await;
    assert_eq!(browser.count("nav a[href='/admin']").await, 0);
    let of_repo = ["", "/branches/main", "/tests", "/flaky", "/workarounds"]
        .map(|path| format!("/repos/{REPO}{path}"));
    let of_run = ["/kernels", "/cells/check", ""].map(|path| format!("/runs/{run}{path}"));
    for path in ["/", "/runs", "/fleet"]
        .map(str::to_owned)
        .iter()
        .chain(&of_repo)
        .chain(&of_run)
    {
        browser.open(path).await;
        assert_eq!(browser.count("main[data-refresh]").await, 1, "{path}");
    }

    weft.stop().await;
    browser
        .until_text("#connection", "Cannot reach the server")
        .await;
    weft.restart().await;
    weft.client.cancel(run).await.unwrap();
    browser.until_text(".verdict-word", "Cancelled").await;
    browser
        .until("!document.querySelector('#connection').textContent")
        .await;

    browser.sign_in("/login", ADMIN_TOKEN).await;
    browser
        .until("document.querySelector(\"nav a[href='/admin']\")")
        .await;
    browser.finish().await;
}
