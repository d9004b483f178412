//! `fail_fast` stops what can no longer turn the gate green, and takes that back with the failure.

use weft_model::run::GUARD_GRACE;

use super::*;

#[tokio::test]
async fn the_gate_is_red_at_once_the_guards_cells_stop_last_and_a_retry_brings_all_back() {
    let lint = format!("{}; test ! -e $OUT/broken", held_until("linted"));
    let jobs = json!({
        "lint": {"run": lint},
        "spell": {"optional": true, "run": "false"},
        "build": {"per": "target", "toolkit": "self", "run": held_until("built")},
        "report": {"needs": ["lint"], "always": true, "run": "echo \"[$WEFT_UNPASSED_NEEDS]\" >> $OUT/reports"},
    });
    let targets = json!({"nvidia": {"archs": ["sm_90"]}, "amd": {"archs": ["gfx942"], "when": {"code": "hip"}}});
    let triggers = json!({"push": false, "pull_request": {"fail_fast": true}});
    let whole = pipeline(json!({"targets": targets, "triggers": triggers, "jobs": jobs}));
    let weft = story(&whole, Access::Token).start().await;
    weft.worker("box", "--slots 4").await;
    weft.release("broken");
    let head = weft.push(1, &[("k.cu", "\n")]).await;
    let id = run_of(&weft, RunEvent::PullRequest, &head).await;
    weft.until_cell(id, "spell", CellStatus::Failed).await;
    weft.until_cell(id, "build/gfx942", CellStatus::Running)
        .await;
    weft.until_cell(id, "build/sm_90", CellStatus::Running)
        .await;

    weft.release("linted");
    let run = weft
        .until_cell(id, "build/sm_90", CellStatus::Cancelled)
        .await;
    assert_says(&cell(&run, "build/sm_90").cell.why, &["fail_fast", "lint"]);
    assert_eq!(cell(&run, "build/gfx942").status, CellStatus::Running);
    gate_shows(&weft, head.as_str(), State::Failed).await;
    weft.clock.advance(GUARD_GRACE.to_std().unwrap());
    let run = weft.finished(id).await;
    assert_eq!(run.head.status, RunStatus::Failed);
    assert_eq!(cell(&run, "build/gfx942").status, CellStatus::Cancelled);
    assert_eq!(weft.marks("reports"), ["[lint]"]);

    mend(&weft, "broken");
    weft.release("built");
    weft.cli(&format!("retry {id} --cells job=lint")).await;
    gate_becomes(&weft, head.as_str(), State::Passed).await;
    assert_eq!(weft.marks("reports"), ["[lint]", "[]"]);
}

#[tokio::test]
async fn a_waiver_of_the_failure_lets_the_rest_run_and_is_not_green_before_they_have() {
    let jobs = json!({"lint": {"run": "false"}, "slow": {"run": held_until("done")}});
    let triggers = json!({"push": false, "pull_request": {"fail_fast": true}});
    let weft = story(
        &pipeline(json!({"triggers": triggers, "jobs": jobs})),
        Access::Token,
    )
    .start()
    .await;
    weft.worker("box", "--slots 3").await;
    let head = weft.push(1, &[("a", "")]).await;
    let id = run_of(&weft, RunEvent::PullRequest, &head).await;
    assert_eq!(
        cell(&weft.finished(id).await, "slow").status,
        CellStatus::Cancelled
    );
    weft.cli(&format!("waive {id} job=lint --reason known"))
        .await
        .expect_code(0);
    weft.until_cell(id, "slow", CellStatus::Running).await;
    gate_becomes(&weft, head.as_str(), State::Pending).await;
    weft.release("done");
    gate_becomes(&weft, head.as_str(), State::Passed).await;
}
