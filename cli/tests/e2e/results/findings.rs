//! New, old, unknown, flaky, or the fleet's fault.

use std::time::Duration;

use weft_protocol::Finding::{Flaky, Infrastructure, New, Preexisting};
use weft_protocol::worker::Verdict;
use weft_protocol::{CellStatus, Retry, RunStatus};

use super::*;

#[tokio::test]
async fn a_new_failure_is_told_from_an_old_one_even_behind_it() {
    let weft = library(NO_PUSH, &["conv.gfx90a"]).await;
    let base = weft.run("main").await.head.id;
    weft.commit("main", &[("notes.txt", "a commit that no run has tested")])
        .await;

    let run = pull_request(&weft, 1, &[("gemm.gfx942", "")]).await;
    assert_eq!(findings(&run), [(MI250, Preexisting), (MI300, New)].into());
    assert_eq!(
        run.head.summary,
        "New in this change: test fails only on CDNA3 (gfx942; ops.gemm); \
         already failing on main: test fails only on CDNA2 (gfx90a; ops.conv)."
    );

    let behind = pull_request(&weft, 2, &[("gemm.gfx90a", "")]).await;
    let (cell, id) = (cell(&behind, MI250), behind.head.id);
    let evidence = cell.evidence.as_ref().unwrap();
    assert_eq!(cell.failed_tests, ["ops.conv", "ops.gemm"]);
    assert_eq!(
        (
            cell.finding,
            evidence.baseline,
            evidence.new_tests.join(" ")
        ),
        (Some(New), Some(base), "ops.gemm".into())
    );
    let shown = weft
        .cli(&format!("show {id}"))
        .await
        .expect_text("new: ops.gemm did not fail on main at ");
    shown
        .expect_text("1 commit back")
        .expect_text("pattern: test fails only on CDNA2 (gfx90a) [cdna2]");
    assert!(runs_of(&weft, RunEvent::Baseline).await.is_empty());
}

#[tokio::test]
async fn without_a_baseline_the_failed_cells_are_tried_once_on_the_base() {
    let pipeline = r#"
targets: {amd: {archs: [gfx90a, gfx942, gfx950], toolkits: [6.4]}}
triggers: {push: false}
jobs:
  test:
    when: {events: [pull_request]}
    run: |
      until [ "$WEFT_EVENT" = pull_request ] && [ -e changed ] || [ -e $OUT/go ]; do sleep 0.02; done
      test ! -e "bad.$WEFT_ARCH"
"#;
    let weft = Weft::with(pipeline).file("bad.gfx90a", "").start().await;
    weft.worker(
        "box",
        "--slots 3 --toolkit rocm=6.4 --containers none --sandbox none",
    )
    .await;
    let run = pull_request(&weft, 1, &[("changed", ""), ("bad.gfx942", "")]).await;
    assert_eq!(
        findings(&run),
        [(MI250, Finding::Unknown), (MI300, Finding::Unknown)].into()
    );

    weft.client
        .retry(run.head.id, &Retry::default())
        .await
        .unwrap();
    weft.release("go");
    weft.finished(run.head.id).await;
    let baselines = runs_of(&weft, RunEvent::Baseline).await;
    let [baseline] = baselines.as_slice() else {
        panic!("{} baseline runs", baselines.len())
    };
    assert_eq!(
        statuses(baseline),
        [(MI250, CellStatus::Failed), (MI300, CellStatus::Passed)].into()
    );
    assert_eq!(
        (baseline.head.parent, Some(&baseline.head.commit)),
        (Some(run.head.id), run.head.base.as_ref())
    );

    weft.settle().await;
    let run = weft.finished(run.head.id).await;
    assert_eq!(findings(&run), [(MI250, Preexisting), (MI300, New)].into());
    assert!(
        run.head.summary.starts_with("New in this change"),
        "{}",
        run.head.summary
    );
    assert!(!weft.verdict(&run.head.commit).await);
}

#[tokio::test]
async fn a_test_that_moved_to_another_shard_is_still_old() {
    let pipeline = r#"
triggers: {push: false}
jobs:
  test:
    per: run
    shards: 2
    reports: [r.xml]
    run: |
      case='<testcase name="conv"><failure/></testcase>'
      [ -e "in.$WEFT_SHARD" ] && [ ! -e "out.$WEFT_SHARD" ] || case='<testcase name="gemm"/>'
      echo "<testsuite>$case</testsuite>" > r.xml
"#;
    let weft = Weft::with(pipeline).file("in.1", "").start().await;
    weft.worker("box", "--slots 2 --containers none --sandbox none")
        .await;
    weft.run("main").await;
    let run = pull_request(&weft, 1, &[("out.1", ""), ("in.2", "")]).await;
    assert_eq!(findings(&run), [("test/shard=2", Preexisting)].into());
}

#[tokio::test]
async fn flaky_takes_a_failure_and_a_pass_on_the_same_tree_and_architecture() {
    let weft = library(NO_PUSH, &[]).await;
    weft.run("main").await;
    weft.release("gemm.gfx942");
    let run = pull_request(&weft, 1, &[("a.txt", "")]).await;
    assert_eq!(
        findings(&run),
        [(MI300, New)].into(),
        "passing on gfx90a, and on main, is no evidence"
    );
    assert!(weft.client.flaky_tests(&repo()).await.unwrap().is_empty());

    weft.client
        .retry(run.head.id, &Retry::default())
        .await
        .unwrap();
    let run = weft.finished(run.head.id).await;
    assert_eq!(
        (run.head.status, findings(&run)),
        (RunStatus::Passed, [(MI300, Flaky)].into())
    );
    assert_eq!(
        run.head.summary,
        "All 2 cells passed, on declared GPUs; flaky: test/gfx942/rocm-6.4."
    );

    weft.release("gemm.gfx942");
    let again = weft.run("main").await;
    assert_eq!(
        (again.head.status, findings(&again)),
        (RunStatus::Failed, [(MI300, Flaky)].into())
    );
    let flaky = weft.client.flaky_tests(&repo()).await.unwrap();
    let flaky: Vec<_> = flaky
        .iter()
        .map(|it| (it.test.as_deref(), it.arch.as_deref(), it.times))
        .collect();
    assert_eq!(flaky, [(Some("ops.gemm"), Some("gfx942"), 2)]);
}

#[tokio::test]
async fn a_cell_that_no_runner_can_take_is_not_blamed_on_the_code() {
    let weft = Weft::start(&format!("{PIPELINE}{NO_PUSH}")).await;
    let id = weft.start_run("main").await;
    let run = until("the wait for a runner to run out", async || {
        weft.clock.advance(Duration::from_secs(60));
        Some(weft.client.run(id).await.unwrap()).filter(|run| run.head.status.is_finished())
    });
    assert_eq!(
        findings(&run.await),
        [(MI250, Infrastructure), (MI300, Infrastructure)].into()
    );
}

#[tokio::test]
async fn a_broken_build_says_where_on_which_hardware_and_whose_fault() {
    if require("cc").is_none() {
        return;
    }
    let pipeline = r#"
targets: {nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}, amd: {archs: [gfx90a, gfx942], toolkits: [6.4]}}
triggers: {push: false}
jobs: {build: {run: 'cc -fsyntax-only -D"$WEFT_VENDOR" "$PWD/ops/pad.c"'}}
"#;
    let weft = Weft::with(pipeline)
        .file("ops/pad.c", "int pad;\n")
        .start()
        .await;
    weft.worker(
        "box",
        "--slots 4 --toolkit cuda=12.8 --toolkit rocm=6.4 --containers none --sandbox none",
    )
    .await;
    weft.run("main").await;
    let run = pull_request(
        &weft,
        1,
        &[("ops/pad.c", "#ifdef amd\n#error no warp shuffle\n#endif\n")],
    )
    .await;
    let start = "New in this change: build fails on all AMD, passes on NVIDIA (ops/pad.c:2: ";
    assert!(
        run.head.summary.starts_with(start) && run.head.summary.contains("no warp"),
        "{}",
        run.head.summary
    );
    let diagnosis = cell(&run, "build/gfx90a/rocm-6.4")
        .diagnosis
        .clone()
        .unwrap();
    assert_eq!(
        (
            diagnosis.file.as_deref(),
            diagnosis.line,
            diagnosis.log_line
        ),
        (Some("ops/pad.c"), Some(2), 1)
    );
}

#[tokio::test]
async fn a_lost_runner_makes_no_cell_flaky() {
    let weft = Weft::start(ONE_CELL).await;
    let (runner, id) = (weft.puppet("box").await, weft.start_run("main").await);
    runner.play(Verdict::Errored).await;
    runner.play(Verdict::Passed).await;
    assert_eq!(findings(&weft.finished(id).await), [].into());
}

#[tokio::test]
async fn a_cell_that_reads_its_run_is_not_flaky_for_failing_in_another() {
    let weft = Weft::start(&ONE_CELL.replace("make test", "'test $WEFT_BRANCH = main'")).await;
    weft.worker("box", "--containers none --sandbox none").await;
    weft.repo.create_branch("other", "main").await.unwrap();
    assert_eq!(weft.run("main").await.head.status, RunStatus::Passed);
    assert_eq!(
        findings(&weft.run("other").await),
        [("test", Finding::Unknown)].into()
    );
}

#[tokio::test]
async fn an_old_failure_keeps_its_hardware_behind_a_new_one_and_the_comment_quotes_the_test() {
    let weft = library(NO_PUSH, &["conv.gfx90a", "conv.gfx942"]).await;
    weft.run("main").await;
    let run = pull_request(&weft, 1, &[("gemm.gfx942", "")]).await;
    assert_eq!(
        run.head.summary,
        "New in this change: test fails only on CDNA3 (gfx942; ops.gemm); \
         already failing on main: test fails everywhere (ops.conv)."
    );
    let comment = until("the comment", async || weft.repo.pull(1).replies().pop()).await;
    assert_says(
        &comment,
        &["- `ops.gemm`: `=wrong, by \"1\"`\n- `ops.conv`"],
    );
    weft.cli(&format!("show {}", run.head.id))
        .await
        .expect_text("ops.gemm: =wrong");
}

#[tokio::test]
async fn a_base_that_ran_on_another_branch_is_named_with_that_branch() {
    let weft = library(NO_PUSH, &[]).await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    let base = weft.run("rel-1.0").await.head;
    weft.commit("main", &[("gemm.gfx942", "")]).await;
    let run = weft.run("main").await;
    assert_eq!(
        cell(&run, MI300).evidence.as_ref().unwrap().why,
        format!(
            "ops.gemm did not fail at {} (run {} of rel-1.0, 1 commit back).",
            base.commit.short(),
            base.id
        )
    );
}
