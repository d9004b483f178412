//! A release manager's work in the dashboard, in real Chromium.

use super::*;
use crate::dashboard::browser::Browser;

const BOARD: &str = "/repos/acme/kernels/releases/rel-1.0";

async fn value_of(browser: &Browser, field: &str) -> String {
    let script = format!("document.querySelector('#validate [name={field}]').value");
    browser.eval(&script).await.as_str().unwrap().to_owned()
}

#[tokio::test]
async fn an_open_board_follows_its_branch_without_asking_github_each_time() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    let Some(browser) = Browser::start(&weft).await else {
        return;
    };
    browser.sign_in(BOARD, ADMIN_TOKEN).await;
    browser.until_text("#archs", "Never run").await;
    browser.click("#run").await;
    browser
        .until("location.pathname.startsWith('/runs/')")
        .await;
    browser.open(BOARD).await;
    browser.until_text("#archs", "In progress").await;
    browser.type_in("[name=picks]", "12 13").await;

    let lists = || {
        weft.github
            .exchanges()
            .iter()
            .filter(|it| it.query.contains_key("labels"))
            .count()
    };
    let asked = lists();
    weft.worker("box", BOX).await;
    browser.until("document.title.startsWith('Ready')").await;
    assert_eq!(lists(), asked);

    weft.commit(RELEASE, &[("breaks-sm_75", "x")]).await;
    browser.until_text("#verdict", "Not ready").await;
    weft.run(RELEASE).await;
    browser.until_text("#cells", TURING).await;
    assert_eq!(value_of(&browser, "picks").await, "12 13");

    weft.commit(RELEASE, &[(".weft.yml", "jobz: {}")]).await;
    browser.until_text("#cause", "jobz").await;
    browser.finish().await;
}

#[tokio::test]
async fn a_batch_goes_from_a_conflict_to_a_pull_request_by_buttons_alone() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    for (path, text) in [("a.c", "1"), ("a.c", "2"), ("breaks-sm_75", "x")] {
        weft.merge(path, text).await;
    }
    weft.worker("box", BOX).await;
    let Some(browser) = Browser::start(&weft).await else {
        return;
    };
    browser.sign_in(BOARD, ADMIN_TOKEN).await;
    browser.type_in("[name=picks]", "2 3").await;
    for (button, verdict) in [
        ("#try-pick", "Conflict"),
        ("#add_lacking", "Applies, not run"),
        ("#validate", "#3 breaks"),
        ("#drop_culprit", "Passed"),
        ("#land", "Pull request #4"),
    ] {
        browser.click(button).await;
        browser.until_text("#verdict", verdict).await;
    }
    assert_eq!(
        weft.repo.pull(4).title(),
        "Cherry-pick #1 and #2 onto rel-1.0"
    );
    browser.finish().await;
}

#[tokio::test]
async fn a_refused_batch_comes_back_in_its_form_and_then_goes_onto_two_branches() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.commit("rel-0.9", &[("old", "x")]).await;
    weft.merge("a.c", "x").await;
    weft.repo
        .open_pull("Not yet", &[("b.c", "x")])
        .await
        .unwrap();
    weft.worker("box", BOX).await;
    let Some(browser) = Browser::start(&weft).await else {
        return;
    };
    browser.sign_in(BOARD, ADMIN_TOKEN).await;
    browser.type_in("[name=picks]", "2").await;
    browser.type_in("[name=also_onto]", "rel-0.9").await;
    browser.click("#start-pick").await;
    browser
        .until_text("#error-message", "#2 is not merged into main")
        .await;
    browser
        .until_text("#error-message", "with “Merged into”")
        .await;

    weft.github.faults(|faults| faults.outage = true);
    browser.type_in("[name=picks]", "\u{e003}1").await;
    browser.click("#start-pick").await;
    browser.until_text("#error-message", "annot fetch").await;
    browser.eval("location.reload()").await;
    browser.until("!document.querySelector('#refusal')").await;
    assert_eq!(
        [
            value_of(&browser, "picks").await,
            value_of(&browser, "also_onto").await
        ],
        ["1", "rel-0.9"]
    );

    weft.github.faults(|faults| faults.outage = false);
    browser.click("#try-pick").await;
    browser.until_text("#branches", "rel-0.9").await;
    browser.click("#validate").await;
    browser.until_text("#verdict", "Passed").await;
    browser
        .until_text("#siblings", "2 cells passed on rel-0.9")
        .await;
    browser.finish().await;
}

#[tokio::test]
async fn a_reverted_pick_is_accepted_or_taken_back_from_the_board_and_the_notes_follow() {
    let weft = Weft::with(&pipeline("")).file("c.c", "c1\n").start().await;
    let weft = weft.with_release().await;
    weft.repo.tag("v1.0.0", RELEASE).await.unwrap();
    weft.worker("box", BOX).await;
    let pull = weft.merge("c.c", "c2\n").await;
    weft.land("1").await;
    weft.run(RELEASE).await;
    let Some(browser) = Browser::start(&weft).await else {
        return;
    };
    browser.sign_in(BOARD, ADMIN_TOKEN).await;
    browser.until("document.title.startsWith('Ready')").await;
    weft.revert(&pull, "c.c", "c1\n").await;
    browser
        .until_text("#verdict", "which was reverted by #3")
        .await;
    browser.become_a_phone().await;
    browser
        .until("document.documentElement.scrollWidth <= innerWidth")
        .await;

    browser.type_in("[name=reason]", "<b>harmless</b>").await;
    browser.click(".accept").await;
    browser
        .until_text("#followed-up", "Accepted by admin: <b>harmless</b>")
        .await;
    browser.until("document.title.startsWith('Ready')").await;

    browser.click("#write-notes").await;
    browser.type_in("[name=since]", "v1.0.0").await;
    browser.click("#write").await;
    browser.until_text("#notes", "- Write c.c (#1)").await;

    browser.open(BOARD).await;
    browser.click(".take-back").await;
    browser
        .until_text("h1", "Taking 1 pick back from rel-1.0")
        .await;
    browser.click("#land").await;
    browser.until_text("#verdict", "Pull request #4").await;
    browser.finish().await;
}
