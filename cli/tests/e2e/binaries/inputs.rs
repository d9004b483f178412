//! `reuse: inputs`: a test runs again exactly where something that it can see has changed.

use weft_demo::github::NewPull;
use weft_protocol::{Retry, UsageQuery};

use super::*;

const GPUS: &str = "--slots 2 --gpu sm_80 --gpu sm_90";
const TEST: &str = r#"echo "$WEFT_ARCH" >> $OUT/ran; test ! -e $OUT/broken"#;

fn test_job() -> Value {
    json!({"needs": {"job": "build", "artifacts": ["bin"]}, "gpus": 1, "reuse": "inputs", "checkout": {"paths": ["tests"]}, "run": TEST})
}

/// The program is the file `program`, and the build's log is never the same twice.
fn jobs() -> Value {
    let build = "mkdir bin; cp program bin/k; date +%N > log.txt";
    json!({"build": {"run": build, "artifacts": ["bin", "log.txt"], "binaries": []}, "test": test_job()})
}

/// With one pass on `main`, for sm_90.
async fn start(jobs: Value) -> Weft {
    let weft = Weft::with(&pipeline(&["sm_90"], jobs))
        .file("program", "1")
        .file("tests/a", "1")
        .start()
        .await;
    weft.fork_worker(
        "box",
        &format!("--containers none --toolkit cuda=12.8 {GPUS}"),
    )
    .await;
    assert_passed(&weft.run("main").await);
    weft
}

/// Why the test had to run, or `None` if it was reused.
#[track_caller]
fn why_run(run: &Run) -> Option<&str> {
    let test = cell(run, "test/sm_90");
    assert_eq!(
        test.reused_from.is_some(),
        test.attempts.is_empty(),
        "{}",
        test.cell.why
    );
    assert_eq!(
        test.reused_from.is_some(),
        test.not_reused.is_none(),
        "{}",
        test.cell.why
    );
    test.not_reused.as_deref()
}

#[tokio::test]
async fn real_builds_on_two_runners_repeat_so_that_only_the_changed_architecture_is_tested() {
    let Some(_) = require("nvcc") else { return };
    let source = format!(
        "{KERNELS}namespace {{ __global__ void hidden() {{}} }}\nint main() {{ hidden<<<1, 1>>>(); }}\n"
    );
    let build = "mkdir bin; nvcc -c -arch=$WEFT_ARCH $PWD/k.cu -o k.o; nvcc -arch=$WEFT_ARCH k.o -o bin/k; echo $PWD >> $OUT/places";
    let jobs = json!({"build": {"run": build, "artifacts": ["bin"], "binaries": ["bin"]}, "test": test_job()});
    let weft = Weft::with(&pipeline(&["sm_80", "sm_90"], jobs))
        .file("k.cu", &source)
        .file("tests/a", "1")
        .start()
        .await;
    let first = weft.worker("first", &format!("{PLAIN} {GPUS}")).await;
    assert_passed(&weft.run("main").await);
    if weft.marks("places") != ["/var/tmp/weft-workspace"; 2] {
        return skip("this machine allows no mount namespace");
    }
    first.signal(Signal::SIGTERM);
    first.wait().await;
    weft.worker("second", &format!("{PLAIN} {GPUS}")).await;

    mend(&weft, "ran");
    let run = change(&weft, 1, &[("k.cu", &source.replace("2.5f", "3.5f"))]).await;
    assert_passed(&run);
    assert_eq!(weft.marks("ran"), ["sm_90"]);
    assert_says(
        &cell(&run, "test/sm_90").cell.why,
        &["bin/k from build/sm_90", "commit id", "-lineinfo", "path"],
    );
    assert_says(
        &cell(&run, "test/sm_80").cell.why,
        &["reused from run 1", "equivalent inputs", "declared"],
    );

    assert_passed(&change(&weft, 2, &[("k.cu", &format!("{source}// A remark.\n"))]).await);
    assert_eq!(weft.marks("ran"), ["sm_90"]);
    let usage = weft.client.usage(&UsageQuery::default()).await.unwrap();
    assert!(usage.gpu_hours_saved.reused > 0.0);
}

#[tokio::test]
async fn each_input_that_differs_is_named() {
    let weft = start(jobs()).await;
    assert_eq!(why_run(&change(&weft, 1, &[("other", "")]).await), None);
    assert_says(
        why_run(&change(&weft, 2, &[("tests/b", "")]).await).unwrap(),
        &["run 1", "checked-out tests/b"],
    );
    let attributes = [(".gitattributes", "tests/a text eol=crlf\n")];
    assert_says(
        why_run(&change(&weft, 3, &attributes).await).unwrap(),
        &[".gitattributes"],
    );
    let rebuilt = change(&weft, 4, &[("program", "2")]).await;
    assert_says(why_run(&rebuilt).unwrap(), &["bin/k from build/sm_90"]);
    let shown = weft.cli(&format!("show {}", rebuilt.head.id)).await.stdout;
    assert_says(
        &shown,
        &[
            "\n    not reused: it differs from",
            "\n    help: if the change",
        ],
    );
    assert_eq!(shown.matches("not reused").count(), 1, "{shown}");
    assert_eq!(
        why_run(&change(&weft, 4, &[("other", "")]).await),
        None,
        "its own earlier push has passed"
    );

    let mut edited = jobs();
    edited["test"]["env"] = json!({"MODE": "thorough"});
    let run = change(&weft, 5, &[(".weft.yml", &pipeline(&["sm_90"], edited))]).await;
    assert_says(why_run(&run).unwrap(), &["its definition"]);
    assert_says(why_run(&weft.run("main").await).unwrap(), &["a manual run"]);
}

#[tokio::test]
async fn a_retry_runs_and_its_failure_ends_reuse_on_every_tree() {
    let weft = start(jobs()).await;
    let run = change(&weft, 1, &[("other", "1")]).await;
    assert_eq!(why_run(&run), None);
    weft.release("broken");
    let retry = Retry {
        cells: Some("job=test".into()),
    };
    weft.client.retry(run.head.id, &retry).await.unwrap();
    weft.until_cell(run.head.id, "test/sm_90", CellStatus::Failed)
        .await;

    // The first has main's very tree, and the second only its inputs.
    for (number, files) in [(2, &[][..]), (3, &[("other", "3")])] {
        let run = change(&weft, number, files).await;
        assert_eq!(run.head.status, RunStatus::Failed, "{files:?}");
        assert_says(why_run(&run).unwrap(), &["followed by a failure"]);
    }
    mend(&weft, "broken");
    assert!(why_run(&change(&weft, 4, &[("other", "4")]).await).is_some());
    assert_eq!(why_run(&change(&weft, 5, &[("other", "5")]).await), None);
}

#[tokio::test]
async fn a_fork_gains_from_the_branchs_passes_and_gives_it_none() {
    let mut jobs = jobs();
    jobs["test"]["run"] = json!("true");
    let weft = start(jobs).await;
    let from_fork = async |files| {
        let pull = weft
            .open(
                NewPull {
                    fork: true,
                    ..NewPull::default()
                },
                files,
            )
            .await;
        let run = weft
            .until_cell(
                weft.latest(pull.number()).await.head.id,
                "test/sm_90",
                CellStatus::Waiting,
            )
            .await;
        weft.client.approve(run.head.id).await.unwrap();
        weft.finished(run.head.id).await
    };
    assert_eq!(why_run(&from_fork(&[("other", "")]).await), None);
    assert_passed(&from_fork(&[("program", "2")]).await);
    assert!(why_run(&change(&weft, 3, &[("program", "2"), ("other", "")]).await).is_some());
}

#[tokio::test]
async fn nothing_is_reused_behind_a_job_that_always_runs_or_once_its_pass_is_old() {
    let mut always = jobs();
    always["build"]["reuse"] = json!("never");
    let weft = start(always).await;
    assert_says(
        why_run(&change(&weft, 1, &[("other", "")]).await).unwrap(),
        &["`reuse: never`"],
    );

    let weft = start(jobs()).await;
    let mut database = weft.database.connect().await;
    let aged = sqlx::query("update attempts set finished_at = finished_at - interval '1 year'");
    aged.execute(&mut database).await.unwrap();
    assert_says(
        why_run(&change(&weft, 1, &[("other", "")]).await).unwrap(),
        &["too old"],
    );
}

#[tokio::test]
async fn a_job_after_a_reused_one_gets_its_artifacts() {
    let mut jobs = jobs();
    jobs["test"]["run"] = json!("echo 93% > score");
    jobs["test"]["artifacts"] = json!(["score"]);
    jobs["report"] = json!({"needs": "test", "run": "cat score"});
    let weft = start(jobs).await;
    let run = change(&weft, 1, &[("other", "")]).await;
    assert_eq!(why_run(&run), None);
    assert_eq!(weft.log(&run, "report/sm_90").await, "93%\n");
}

#[tokio::test]
async fn a_pass_that_may_have_got_other_artifacts_than_were_compared_is_not_reused() {
    let weft = start(jobs()).await;
    let retry = Retry {
        cells: Some("job=build".into()),
    };
    let first = weft.runs().await[0].id;
    weft.client.retry(first, &retry).await.unwrap();
    weft.finished(first).await;
    assert!(why_run(&change(&weft, 1, &[("other", "")]).await).is_some());
}

#[tokio::test]
async fn new_attributes_reach_the_files_of_a_warm_workspace() {
    let mut jobs = jobs();
    jobs["test"]["run"] = json!("! grep -r $'\\r' tests");
    let weft = start(jobs).await;
    assert_passed(&change(&weft, 1, &[("tests/b", "line\n")]).await);
    let run = change(&weft, 1, &[(".gitattributes", "tests/* text eol=crlf\n")]).await;
    assert_failed(&run, "test/sm_90", &["tests/b"]);
}

#[tokio::test]
async fn a_library_on_a_programs_runpath_is_found_by_every_job_and_counts_wherever_it_can_be_loaded()
 {
    if require("cc").is_none() {
        return;
    }
    let build = "mkdir bin lib; cc -shared -fPIC k.c -o lib/libk.so; cc t.c -Llib -lk -Wl,-rpath,$PWD/lib -o bin/t";
    let jobs = json!({
        "build": {"run": build, "artifacts": ["bin", "lib"], "binaries": []},
        "test": {"needs": {"job": "build", "artifacts": ["bin"]}, "reuse": "inputs", "checkout": false, "run": "true"},
        "bench": {"needs": "build", "run": "bin/t"},
    });
    for flags in ["", "--no-fixed-path"] {
        let weft = Weft::with(&pipeline(&["sm_90"], jobs.clone()))
            .file("k.c", "int k(void) { return 0; }")
            .file("t.c", "int k(void); int main(void) { return k() > 1; }")
            .start()
            .await;
        weft.worker("box", &format!("{PLAIN} --slots 1 {flags}"))
            .await;
        assert_passed(&weft.run("main").await);
        assert_eq!(why_run(&change(&weft, 1, &[("other", "")]).await), None);
        let run = change(&weft, 2, &[("k.c", "int k(void) { return 1; }")]).await;
        assert!(flags.is_empty() || why_run(&run).is_some());
    }
}
