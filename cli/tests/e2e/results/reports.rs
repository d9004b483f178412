//! From a job's reports to stored tests and exports.

use serde_json::{Value, json};
use weft_protocol::worker::Verdict;
use weft_protocol::{CellStatus, MAX_TEST_BATCH, Role, TestFilter, TestOutcome, TestResult};

use super::*;

#[tokio::test]
async fn results_export_as_csv_and_json() {
    let weft = library(
        &format!("{NO_PUSH}unsupported: [{{cells: gfx942, reason: later}}]\n"),
        &["gemm.gfx90a"],
    )
    .await;
    let run = weft.run("main").await.head;
    let (id, viewer) = (run.id, weft.token(Role::Viewer).await);
    let start = format!("{id},{},{MI250},test,amd,gfx90a,6.4,1,box,true", run.commit);
    assert_eq!(
        weft.cli(&format!("export {id}"))
            .token(&viewer)
            .await
            .expect_code(0)
            .stdout,
        format!(
            "run,commit,cell,job,vendor,arch,toolkit,attempt,runner,declared,test,outcome,duration_ms,message\n\
             {start},ops.conv,passed,250,\n{start},ops.gemm,failed,250,\"'=wrong, by \"\"1\"\"\"\n"
        )
    );
    let tests: Value = weft.cli(&format!("export {id} --json")).await.json();
    assert_eq!(
        (&tests[1]["message"], &tests[1]["duration_ms"]),
        (&json!("=wrong, by \"1\""), &json!(250))
    );
    let cells: Vec<Value> = weft
        .cli(&format!("export {id} --cells --json"))
        .await
        .json();
    let cells: Vec<_> = cells
        .iter()
        .map(|row| json!([row["cell"], row["status"], row["tests_failed"]]))
        .collect();
    assert_eq!(
        cells,
        [json!([MI250, "failed", 1]), json!([MI300, "skipped", null])]
    );

    weft.cli("export 999").await.expect_code(2);
    weft.cli(&format!("export {id}"))
        .token(weft.token(Role::Worker).await)
        .await
        .expect_code(3);
}

#[tokio::test]
async fn a_reused_cell_is_exported_with_the_runner_of_its_pass() {
    let weft = library(NO_PUSH, &[]).await;
    pull_request(&weft, 1, &[("a", "")]).await;
    let run = pull_request(&weft, 1, &[("a", "")]).await;
    assert!(cell(&run, MI250).reused_from.is_some());
    let export = format!("export {} --cells --json", run.head.id);
    let cells: Vec<Value> = weft.cli(&export).await.json();
    let row = &cells[0];
    assert_eq!(
        json!([row["attempts"], row["runner"], row["declared"]]),
        json!([0, "box", true])
    );
}

#[tokio::test]
async fn a_report_larger_than_one_upload_is_stored_whole_and_read_in_pages() {
    let passes = MAX_TEST_BATCH + 5;
    let script = format!(
        "echo '<testsuite>'; seq -f '<testcase name=\"t%g\"/>' {passes}
         echo \"<testcase name='z'><failure>key $KEY</failure></testcase></testsuite>\""
    );
    let pipeline = format!(
        "{NO_PUSH}jobs: {{test: {{per: run, run: bash t.sh > r.xml, reports: [r.xml], secrets: [KEY]}}}}"
    );
    let weft = Weft::with(&pipeline).file("t.sh", &script).start().await;
    weft.cli("secret set KEY")
        .stdin("hunter2-hunter2")
        .await
        .expect_code(0);
    weft.worker("box", "--containers none --sandbox none").await;
    let run = weft.run("main").await;
    let attempt = cell(&run, "test").result.unwrap();

    let filter = |offset| TestFilter {
        notable: None,
        offset,
        limit: Some(10_000),
    };
    let first = weft.client.tests(attempt, &filter(None)).await.unwrap();
    let second = weft
        .client
        .tests(attempt, &filter(first.next))
        .await
        .unwrap();
    assert_eq!(
        (
            first.counts.passed as usize,
            first.counts.failed,
            second.next
        ),
        (passes, 1, None)
    );
    assert_eq!(
        (first.tests[0].outcome, first.tests[0].message.as_deref()),
        (TestOutcome::Failed, Some("key ***"))
    );
    let names: std::collections::HashSet<_> = first
        .tests
        .iter()
        .chain(&second.tests)
        .map(|test| &test.name)
        .collect();
    assert_eq!(names.len(), passes + 1);
}

#[tokio::test]
async fn a_script_that_succeeds_does_not_pass_without_a_sound_report() {
    let pipeline = r#"
triggers: {push: false}
jobs:
  absent: {per: run, run: "true", reports: [r.xml]}
  cut: {per: run, run: "echo '<testsuite>' > r.xml", reports: [r.xml]}
  skipped: {per: run, run: "echo '<testsuite><testcase name=\"a\"><skipped/></testcase></testsuite>' > r.xml", reports: [r.xml]}
"#;
    let weft = Weft::start(pipeline).await;
    weft.worker("box", "--slots 3 --containers none --sandbox none")
        .await;
    let run = weft.run("main").await;
    for (id, why) in [
        ("absent", "no test report"),
        ("cut", "r.xml is malformed"),
        ("skipped", "no test ran"),
    ] {
        let cell = cell(&run, id);
        assert!(
            cell.status == CellStatus::Failed && cell.cell.why.contains(why),
            "{id}: {}",
            cell.cell.why
        );
    }
}

#[tokio::test]
async fn a_committed_report_proves_nothing_until_the_job_writes_it() {
    let pipeline = r#"
triggers: {push: false}
jobs:
  idle: {per: run, run: "true", reports: [old.xml]}
  writes: {per: run, run: cp report.txt old.xml, reports: [old.xml]}
  split: {per: run, split: "echo conv; echo gemm", run: cp report.txt new.xml, reports: ["*.xml"]}
  bench: {per: run, run: "true", benchmarks: [b.json]}
"#;
    let report =
        |test: &str| format!("<testsuite><testcase classname='ops' name='{test}'/></testsuite>");
    let weft = Weft::with(pipeline)
        .file("old.xml", &report("conv"))
        .file("report.txt", &report("gemm"))
        .file("b.json", r#"[{"name": "gemm", "value": 1, "unit": "ms"}]"#)
        .start()
        .await;
    weft.worker("box", "--containers none --sandbox none").await;
    let run = weft.run("main").await;
    for (id, status, why) in [
        ("idle", CellStatus::Failed, "came with the commit"),
        ("split", CellStatus::Failed, "no result for conv"),
        ("writes", CellStatus::Passed, "1 passed"),
        ("bench", CellStatus::Passed, ""),
    ] {
        let cell = cell(&run, id);
        assert_eq!(cell.status, status, "{id}: {}", cell.cell.why);
        assert_says(&cell.cell.why, &[why]);
        let is_warned = cell
            .warnings
            .iter()
            .any(|it| it.starts_with("the job did not write"));
        assert_eq!(is_warned, id != "writes", "{id}");
    }
}

#[tokio::test]
async fn an_upload_is_safe_to_repeat_and_refused_when_unsound_or_late() {
    let weft = Weft::start(ONE_CELL).await;
    let (runner, id) = (weft.puppet("box").await, weft.start_run("main").await);
    let job = runner.take().await;
    let upload = async |name: &str, message: usize| {
        let test = TestResult {
            name: name.into(),
            outcome: TestOutcome::Failed,
            duration_ms: None,
            message: Some("x".repeat(message)),
        };
        let sent = runner
            .client
            .upload_tests(&job.attempt, &[test.clone(), test])
            .await;
        sent.err()
            .and_then(|error| error.status())
            .map(|status| status.as_u16())
    };
    assert_eq!(
        (upload("conv", 1).await, upload("conv", 1).await),
        (None, None)
    );
    for (name, message) in [
        ("", 1),
        ("two\nlines", 1),
        (&"n".repeat(1001), 1),
        ("gemm", 2001),
    ] {
        assert_eq!(upload(name, message).await, Some(400), "{name}");
    }
    runner.finish(&job, Verdict::Failed).await;
    assert_eq!(upload("late", 1).await, Some(410));
    let run = weft.finished(id).await;
    assert_eq!(
        (
            cell(&run, "test").tests.unwrap().failed,
            cell(&run, "test").failed_tests.join(" ")
        ),
        (1, "conv".into())
    );
}
