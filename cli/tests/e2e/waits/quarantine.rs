//! Quarantined tests.

use std::time::Duration;

use weft_demo::github::{MAINTAINER, State};
use weft_protocol::{Finding, QuarantineReport, WorkaroundStatus};

use super::*;
use crate::dashboard::browser::Browser;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const ADD: &str = "quarantine add ops.c --cells sm_80 --reason Unstable";

async fn with_failing_test() -> Weft {
    let weft = start(suite(&["sm_80", "sm_90"], json!({}))).await;
    weft.release("c.sm_80");
    weft
}

async fn listed(weft: &Weft) -> Vec<QuarantineReport> {
    weft.cli("quarantine list --json")
        .await
        .expect_code(0)
        .json()
}

#[tokio::test]
async fn it_excuses_one_test_in_its_cells_on_record_and_says_when_it_can_go() {
    let weft = with_failing_test().await;
    weft.cli(ADD).await.expect_code(0);
    assert_eq!(listed(&weft).await[0].status, WorkaroundStatus::Untried);
    let run = weft.run("main").await;
    assert_says(&run.head.summary, &["failed in quarantine: ops.c"]);
    let warnings = cell(&run, "test/sm_80").warnings.concat();
    assert_says(
        &warnings,
        &[
            "ops.c failed, and is quarantined by admin until",
            "Unstable",
        ],
    );
    assert_eq!(listed(&weft).await[0].status, WorkaroundStatus::Needed);

    mend(&weft, "c.sm_80");
    weft.commit("main", &[("b.sm_80", ""), ("c.sm_90", "")])
        .await;
    let run = weft.run("main").await;
    assert_cell(&run, "test/sm_80", Failed, "ops.b failed");
    assert_cell(&run, "test/sm_90", Failed, "ops.c failed");
    weft.cli("quarantine list")
        .await
        .expect_text("it now passes in test/sm_80, so the quarantine can go");

    weft.cli("quarantine remove ops.c").await.expect_code(0);
    assert!(listed(&weft).await.is_empty());
    assert_says(
        &audited(&weft, "quarantine.add").await[0].1,
        &["ops.c on sm_80, until", "Unstable"],
    );
    assert_eq!(audited(&weft, "quarantine.remove").await.len(), 1);
}

#[tokio::test]
async fn a_pass_that_rests_on_it_is_reused_only_while_it_lasts_and_its_end_is_nobodys_fault() {
    let weft = with_failing_test().await;
    weft.cli(ADD).await.expect_code(0);
    weft.run("main").await;
    let pull = open(&weft, &[("a.c", "1")]).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    let again = async || ended_on(&weft, &pull.push("Again", &[]).await.unwrap()).await;

    let_pass(&weft, 13 * DAY).await;
    assert!(cell(&again().await, "test/sm_80").reused_from.is_some());
    let_pass(&weft, 2 * DAY).await;
    let run = again().await;
    assert!(cell(&run, "test/sm_90").reused_from.is_some());
    let failed = assert_cell(&run, "test/sm_80", Failed, "ops.c failed");
    assert_eq!(failed.finding, Some(Finding::Preexisting));
    assert!(listed(&weft).await.is_empty());
}

#[tokio::test]
async fn it_excuses_no_crash() {
    let run = format!("( {SUITE} ) || kill -SEGV $$");
    let weft = start(suite(&["sm_80"], json!({"run": run}))).await;
    weft.release("c.sm_80");
    weft.cli(ADD).await.expect_code(0);
    assert_cell(&weft.run("main").await, "test/sm_80", Failed, "code 139");
}

#[tokio::test]
async fn in_a_split_job_a_retry_after_its_end_runs_the_test_again() {
    let weft = start(suite(&["sm_80"], json!({"split": r"printf '%s\n' a b c"}))).await;
    weft.release("b.sm_80");
    weft.release("c.sm_80");
    weft.cli(ADD).await.expect_code(0);
    let run = weft.run("main").await;
    assert_cell(&run, "test/sm_80", Failed, "ops.b failed");

    mend(&weft, "b.sm_80");
    weft.cli("quarantine remove ops.c --cells sm_80")
        .await
        .expect_code(0);
    assert_cell(
        &retry(&weft, &run, "").await,
        "test/sm_80",
        Failed,
        "ops.c failed",
    );
    weft.cli(ADD).await.expect_code(0);
    assert_cell(
        &retry(&weft, &run, "").await,
        "test/sm_80",
        Passed,
        "1 failed as expected",
    );
    assert_eq!(weft.marks("shares"), ["a+b+c", "b+c", "c"]);
}

#[tokio::test]
async fn in_a_split_job_an_excused_test_of_no_item_makes_a_retry_run_the_whole_share() {
    let run = format!(r#"if grep -qx a "$WEFT_TESTS"; then echo c >> "$WEFT_TESTS"; fi; {SUITE}"#);
    let keys = json!({"split": r"printf '%s\n' a b", "run": run});
    let weft = start(suite(&["sm_80"], keys)).await;
    weft.release("b.sm_80");
    weft.release("c.sm_80");
    weft.cli(ADD).await.expect_code(0);
    let run = weft.run("main").await;
    assert_cell(&run, "test/sm_80", Failed, "ops.b failed");

    mend(&weft, "b.sm_80");
    weft.cli("quarantine remove ops.c").await.expect_code(0);
    let retried = retry(&weft, &run, "").await;
    assert_cell(&retried, "test/sm_80", Failed, "ops.c failed");
}

#[tokio::test]
async fn a_release_shows_it_for_as_long_as_its_passes_rest_on_it() {
    let weft = with_failing_test().await;
    weft.cli(ADD).await.expect_code(0);
    weft.cli("quarantine add ops.a --cells sm_90 --reason Idle")
        .await
        .expect_code(0);
    weft.run("main").await;
    weft.cli("release main")
        .await
        .expect_code(0)
        .expect_text("sm_90: ops.a may fail. Quarantined by admin: Idle");

    for test in ["ops.a", "ops.c"] {
        weft.cli(&format!("quarantine remove {test}"))
            .await
            .expect_code(0);
    }
    let table = weft.cli("support main").await.expect_code(0).stdout;
    let row = |arch: &str| table.lines().find(|line| line.contains(arch)).unwrap();
    assert_says(
        row("sm_80"),
        &["tested with exclusions", "ops.c is quarantined: Unstable"],
    );
    assert!(!row("sm_90").contains("exclusions"), "{table}");
}

#[tokio::test]
async fn a_comment_adds_one_for_those_with_write_access_and_a_retry_gets_it() {
    let weft = with_failing_test().await;
    let pull = open(&weft, &[("a.c", "1")]).await;
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    let add = "/weft quarantine add ops.c --cells sm_80 --reason It fails for @everyone";
    assert_eq!(say(&weft, &pull, "stranger", add).await, "-1");
    assert!(listed(&weft).await.is_empty());

    let text = format!("{add}\n/weft quarantine list\n/weft retry");
    assert_eq!(say(&weft, &pull, MAINTAINER, &text).await, "+1");
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    assert_eq!(
        cell(&ended_on(&weft, &pull.head()).await, "test/sm_80").finding,
        None,
        "it is not flaky"
    );
    let replies = pull
        .replies()
        .into_iter()
        .find(|reply| reply.contains("Quarantined"))
        .unwrap();
    assert_says(&replies, &["- `ops.c` on `sm_80`"]);
    assert!(!replies.contains(" @everyone"), "{replies}");
    assert_eq!(listed(&weft).await[0].quarantine.added_by, MAINTAINER);
}

#[tokio::test]
async fn a_mistake_is_refused_with_its_fix_and_a_repeat_renews() {
    let weft = with_failing_test().await;
    weft.run("main").await;
    for (arguments, words) in [
        ("add * --cells all --reason x", "would excuse every test"),
        ("add a --cells tset --reason x", "tset"),
        ("add a --cells status=failed --reason x", "status=failed"),
        (
            "add a --cells all --reason x --until 2020-01-01",
            "a day from today",
        ),
        ("add a --cells all --reason x --until soon", "YYYY-MM-DD"),
        ("remove a", "see `weft quarantine list`"),
    ] {
        weft.cli(&format!("quarantine {arguments}"))
            .await
            .expect_code(2)
            .expect_text(words);
    }
    let node_id = "tests/test_a.py::TestB::test_c";
    weft.cli(&format!("quarantine add {node_id} --cells all --reason x"))
        .await
        .expect_text("`tests.test_a.TestB.test_c`");
    weft.cli(&format!("quarantine remove {node_id}"))
        .await
        .expect_code(0);
    for until in ["2098-01-01", "2099-01-01"] {
        weft.cli(&format!(
            "quarantine add a --cells test --reason x --until {until}"
        ))
        .await
        .expect_code(0);
    }
    let [only] = &listed(&weft).await[..] else {
        panic!("there is not one")
    };
    assert_eq!(
        (&*only.quarantine.cells, &*only.quarantine.until.to_string()),
        ("job=test", "2099-01-01")
    );
}

#[tokio::test]
async fn a_failed_tests_button_leads_to_the_form_and_the_list_removes_it() {
    let weft = with_failing_test().await;
    let run = weft.run("main").await;
    let Some(browser) =
        Browser::at(&weft, &format!("/runs/{}/cells/test/sm_80", run.head.id)).await
    else {
        return;
    };
    browser.click("#tests .quarantine").await;
    browser
        .type_in("#add [name=reason]", "<b>Unstable</b>")
        .await;
    browser.click("#add button").await;
    browser.until_text("#quarantines", "<b>Unstable</b>").await;
    assert_eq!(retry(&weft, &run, "").await.head.status, RunStatus::Passed);

    browser.click("#quarantines .remove").await;
    browser
        .until_text("#quarantines", "No test is quarantined")
        .await;
    browser.finish().await;
}
