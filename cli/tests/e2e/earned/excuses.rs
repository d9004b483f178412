//! What `expect_failure` excuses, and what else must hold for a pass.

use weft_protocol::CellStatus::{Failed, Passed};
use weft_protocol::worker::{Outcome, Verdict};

use super::*;

#[tokio::test]
async fn only_a_script_s_own_named_failures_are_excused_and_the_rest_then_runs() {
    let known = format!("{}; exit 1", report("a.xml", "asm"));
    let mark = |name: &str| format!("echo ran >> \"$OUT/{name}\"");
    let job = |run: Value| json!({"run": run, "reports": ["*.xml"]});
    let jobs = json!({
        "goes-on": job(json!([known, report("a.xml", "ok"), mark("goes-on")])),
        "last": job(json!(["true", known])),
        "later-fails": job(json!([known, "echo no such kernel; exit 3", mark("never")])),
        "not-own": job(json!([report("a.xml", "asm"), "exit 1"])),
        "crash": job(json!([format!("{}; kill -SEGV $$", report("a.xml", "asm")), mark("never")])),
        "hidden-crash": job(json!(format!("{}; sh -c 'kill -SEGV $$' || exit 1", report("a.xml", "asm")))),
        "stops-early": job(json!(format!("{}; echo '!!!! stopping after 1 failures !!!!'; exit 1", report("a.xml", "asm")))),
        "other-test": job(json!([format!("{}; {known}", report("b.xml", "gemm")), mark("never")])),
    });
    let workarounds =
        json!({"workarounds": [{"cells": "all", "issue": "#1", "expect_failure": ["asm"]}]});
    let weft = Weft::start(&pipeline(jobs, workarounds)).await;
    weft.worker("box", PLAIN).await;
    let run = weft.run("main").await;

    assert_cell(&run, "goes-on", Passed, "1 passed, 1 failed as expected");
    assert_cell(&run, "last", Passed, "1 failed as expected");
    assert_cell(
        &run,
        "later-fails",
        Failed,
        "code 3, which `expect_failure` does not excuse",
    );
    assert_cell(
        &run,
        "not-own",
        Failed,
        "that script reported no failed test",
    );
    assert_cell(&run, "crash", Failed, "code 139");
    assert_cell(&run, "hidden-crash", Failed, "Segmentation fault");
    assert_cell(&run, "stops-early", Failed, "stopping after 1 failures");
    assert_cell(&run, "other-test", Failed, "gemm failed");
    assert_eq!(
        (weft.marks("goes-on").len(), weft.marks("never").len()),
        (1, 0)
    );
}

#[tokio::test]
async fn a_crash_that_an_older_worker_excused_is_no_pass() {
    let weft = Weft::start(&pipeline(json!({"test": {"run": "x"}}), json!({}))).await;
    let runner = weft.puppet("old").await;
    let run = weft.start_run("main").await;
    let attempt = runner.take().await.attempt;
    let outcome = Outcome {
        exit_code: Some(139),
        ..Outcome::new(Verdict::Passed, None)
    };
    for _ in 0..2 {
        weft.client.finish(&attempt, &outcome).await.unwrap();
    }
    assert_cell(&weft.finished(run).await, "test", Failed, "code 139");
}

#[tokio::test]
async fn a_missing_report_or_a_failure_inside_a_pipe_fails_the_cell() {
    let jobs = json!({
        "missing": {"run": report("a.xml", "ok"), "reports": ["a.xml", "b.xml", "more/*.xml"]},
        "piped": {"run": "false | cat", "shell": "/usr/bin/env bash"},
        "carries-on": {"run": "false\ntrue", "shell": which::which("bash").unwrap()},
    });
    let run = start(jobs, &[]).await.run("main").await;
    assert_cell(
        &run,
        "missing",
        Failed,
        "no test report was written at b.xml;",
    );
    assert_cell(&run, "piped", Failed, "code 1");
    assert_cell(&run, "carries-on", Failed, "code 1");
}
