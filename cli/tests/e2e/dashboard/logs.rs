//! A log while its cell runs, and runs again.

use weft_protocol::worker::Verdict;
use weft_protocol::{CellStatus, Retry};

use super::browser::{Browser, ENTER};
use crate::harness::*;

const TWO_BURSTS: &str = r#"
triggers: {push: false}
jobs:
  talk:
    per: run
    run: |
      echo found 0
      until [ -e $OUT/first ]; do sleep 0.05; done
      seq -f 'line %g' 300
      until [ -e $OUT/second ]; do sleep 0.05; done
      echo found 1
      until [ -e $OUT/end ]; do sleep 0.05; done
"#;

/// Whether the whole of that line is in the window and in the log's pane.
fn is_in_sight(line: u32) -> String {
    format!(
        "(line => line && line.top >= pane.top && line.bottom <= Math.min(pane.bottom, innerHeight))\
         (document.querySelector('#L{line}')?.getBoundingClientRect())"
    )
    .replace("pane.", "document.querySelector('.log-pane').getBoundingClientRect().")
}

#[tokio::test]
async fn the_newest_line_stays_in_a_small_window_and_the_buttons_work_every_time() {
    let weft = Weft::start(TWO_BURSTS).await;
    weft.worker("box", "").await;
    let run = weft.start_run("main").await;
    weft.until_cell(run, "talk", CellStatus::Running).await;
    let Some(browser) = Browser::start(&weft).await else {
        return;
    };
    browser.resize(1280, 800).await;
    browser
        .sign_in(&format!("/runs/{run}/cells/talk"), ADMIN_TOKEN)
        .await;
    browser.until(&is_in_sight(1)).await;
    weft.release("first");
    browser.until(&is_in_sight(301)).await;

    for (button, line, away) in [("#log-top", 1, "2000"), ("#log-end", 301, "0")] {
        for _ in 0..3 {
            browser
                .eval(&format!(
                    "document.querySelector('.log-pane').scrollTop = {away}"
                ))
                .await;
            browser.click(button).await;
            browser.until(&is_in_sight(line)).await;
        }
    }

    browser
        .type_in("#log [name=q]", &format!("found{ENTER}"))
        .await;
    browser.until_text(".log-note", "1 line").await;
    weft.release("second");
    until("the second match", async || {
        browser.type_in("#log [name=q]", ENTER).await;
        browser.count(".line").await == 2
    })
    .await;
    browser.finish().await;
}

#[tokio::test]
async fn the_log_of_a_retried_cell_is_marked_as_old_until_the_next_attempt_starts() {
    let weft = Weft::start(TWO_BURSTS).await;
    let puppet = weft.puppet("box").await;
    let run = weft.start_run("main").await;
    puppet.play(Verdict::Failed).await;
    weft.finished(run).await;
    let Some(browser) = Browser::at(&weft, &format!("/runs/{run}/cells/talk")).await else {
        return;
    };
    assert_eq!(browser.count("#old-log").await, 0);
    weft.client.retry(run, &Retry::default()).await.unwrap();
    browser.until_text("#old-log", "an earlier attempt").await;
    puppet.take().await;
    browser.until_text(".verdict-word", "Running").await;
    assert_eq!(browser.count("#old-log").await, 0);
    browser.finish().await;
}
