//! `split`: every item runs once, and a retry runs only what it must.

use weft_protocol::{Finding, Release};

use super::*;

const SIX: &str = r"printf '%s\n' a b c d e f";
const WHOLE: &str = "test/sm_90";
const SHARDS: [&str; 2] = ["test/sm_90/shard=1", "test/sm_90/shard=2"];

fn takes(weft: &Weft, test: &str, seconds: u32) {
    std::fs::write(weft.out.join(format!("{test}.time")), seconds.to_string()).unwrap();
}

async fn in_two_shards() -> Weft {
    start(suite(&["sm_90"], json!({"split": SIX, "shards": 2}))).await
}

#[tokio::test]
async fn shares_follow_the_times_with_failures_first_and_a_retried_shard_keeps_its_share() {
    let weft = in_two_shards().await;
    takes(&weft, "a", 50);
    weft.release("e.sm_90");
    let first = weft.run("main").await;
    assert_eq!(take_shares(&weft), ["a+c+e", "b+d+f"]);

    mend(&weft, "e.sm_90");
    weft.run("main").await;
    assert_eq!(take_shares(&weft), ["a", "e+b+c+d+f"]);

    let first = retry(&weft, &first, "all").await;
    assert_eq!(take_shares(&weft), ["b+d+f", "e"]);
    assert_says(
        &weft.log(&first, SHARDS[1]).await,
        &["running 3 of 6 items: b, d, f"],
    );
}

#[tokio::test]
async fn each_architecture_is_balanced_by_its_own_times() {
    let run = SUITE.replace("$OUT", "$OUT/$WEFT_ARCH");
    let weft = start(suite(
        &["sm_80", "sm_90"],
        json!({"split": SIX, "shards": 2, "run": run}),
    ))
    .await;
    for (arch, slow) in [("sm_80", "a"), ("sm_90", "f")] {
        std::fs::create_dir(weft.out.join(arch)).unwrap();
        takes(&weft, &format!("{arch}/{slow}"), 50);
    }
    weft.run("main").await;
    weft.run("main").await;
    for (arch, slow) in [("sm_80", "a"), ("sm_90", "f")] {
        let shares = weft.marks(&format!("{arch}/shares"));
        assert!(shares[2..].contains(&slow.to_owned()), "{arch}: {shares:?}");
    }
}

#[tokio::test]
async fn a_retry_runs_what_failed_or_has_no_result_and_the_cell_keeps_the_rest() {
    let weft = start(suite(&["sm_90"], json!({"split": SIX}))).await;
    weft.release("c.sm_90");
    weft.release("e.lost");
    let run = weft.run("main").await;
    take_shares(&weft);

    mend(&weft, "c.sm_90");
    let run = retry(&weft, &run, "").await;
    assert_cell(&run, WHOLE, Failed, "the reports have no result for e;");
    assert_eq!(take_shares(&weft), ["c+e"]);

    mend(&weft, "e.lost");
    let run = retry(&weft, &run, "").await;
    let passed = assert_cell(
        &run,
        WHOLE,
        Passed,
        "its other results are kept from attempt",
    );
    assert_eq!(take_shares(&weft), ["e"]);
    assert_eq!(
        (passed.tests.unwrap().passed, passed.finding),
        (6, Some(Finding::Flaky))
    );

    retry(&weft, &run, "all").await;
    assert_eq!(take_shares(&weft), ["a+b+c+d+e+f"]);
}

#[tokio::test]
async fn a_retry_runs_everything_where_the_failed_items_may_not_be_the_whole_story() {
    let note = |job: &str| SUITE.replace("$OUT/shares", &format!("$OUT/{job}"));
    let then = |job: &str, command: &str| format!("( {} ) || true\n{command}", note(job));
    let stray = "echo \"<testsuite><testcase name='smoke'><failure/></testcase></testsuite>\" > smoke.xml; exit 1";
    let runs = [
        ("crash", json!(then("crash", "kill -SEGV $$"))),
        ("stray", json!(then("stray", stray))),
        (
            "sanitizer",
            json!(then(
                "sanitizer",
                "echo '========= ERROR SUMMARY: 1 error'; exit 1"
            )),
        ),
        (
            "teardown",
            json!(note("teardown").replace(
                "<failure/>",
                "<error message=\"failed on teardown with a leak\"/>"
            )),
        ),
        ("later-script", json!([note("later-script"), "true"])),
        ("needed", json!(note("needed"))),
        ("last-script", json!(["true", note("last-script")])),
    ];
    let mut pipeline = suite(
        &["sm_90"],
        json!({"split": SIX, "retries": 1, "reports": ["*.xml"], "artifacts": ["junit.xml"]}),
    );
    let template = pipeline["jobs"]["test"].take();
    pipeline["jobs"] =
        json!({"after": {"per": "run", "needs": "needed", "on_request": true, "run": "true"}});
    for (job, run) in &runs {
        pipeline["jobs"][job] = template.clone();
        pipeline["jobs"][job]["run"] = run.clone();
    }
    let weft = start(pipeline).await;
    weft.release("c.sm_90");
    weft.run("main").await;
    let retried = runs.map(|(job, _)| weft.marks(job)[1].len());
    assert_eq!(
        retried,
        ["a+b+c+d+e+f".len(); 6]
            .into_iter()
            .chain([1])
            .collect::<Vec<_>>()[..]
    );
}

#[tokio::test]
async fn a_retry_runs_everything_once_a_need_has_been_built_again() {
    let mut pipeline = suite(&["sm_90"], json!({"split": SIX, "needs": "build"}));
    pipeline["jobs"]["build"] = json!({"per": "run", "run": "true"});
    let weft = start(pipeline).await;
    weft.release("c.sm_90");
    let run = weft.run("main").await;
    retry(&weft, &run, "all").await;
    assert_eq!(take_shares(&weft), ["a+b+c+d+e+f"; 2]);
}

#[tokio::test]
async fn a_retry_on_detected_hardware_keeps_no_result_from_declared_hardware() {
    let weft = start(suite(&["sm_90"], json!({"split": SIX, "gpus": 0}))).await;
    weft.release("c.sm_90");
    let run = weft.run("main").await;
    assert_cell(&run, WHOLE, Failed, "ops.c failed");

    mend(&weft, "c.sm_90");
    weft.cli("runners drain box").await.expect_code(0);
    weft.worker("real", "--containers none --sandbox none")
        .await;
    assert_eq!(retry(&weft, &run, "").await.head.status, RunStatus::Passed);
    assert_eq!(take_shares(&weft), ["a+b+c+d+e+f"; 2]);
}

#[tokio::test]
async fn shards_that_saw_different_lists_fail_until_all_see_one() {
    let split = format!(
        "{SIX} | if [ $WEFT_SHARD = 2 ]; then tac; else cat; fi; cat $OUT/more 2>/dev/null || true"
    );
    let weft = start(suite(&["sm_90"], json!({"split": split, "shards": 2}))).await;
    let run = weft.run("main").await;
    assert_eq!(
        run.head.status,
        RunStatus::Passed,
        "their order does not count"
    );

    std::fs::write(weft.out.join("more"), "g\n").unwrap();
    let run = retry(&weft, &run, SHARDS[1]).await;
    let words = "different list from that of test/sm_90/shard=1: this one has g; make it print the same in every shard";
    assert_cell(&run, SHARDS[1], Failed, words);

    take_shares(&weft);
    assert_eq!(
        retry(&weft, &run, WHOLE).await.head.status,
        RunStatus::Passed
    );
    assert_eq!(take_shares(&weft).concat().replace('+', "").len(), 7);
}

#[tokio::test]
async fn a_bad_list_fails_with_its_cause_and_a_shard_with_no_item_runs_nothing() {
    let job = |split: &str| json!({"per": "run", "split": split, "run": "echo ran >> $OUT/ran", "secrets": ["KEY"]});
    let mut few = job(r"echo noise >&2; printf '\357\273\277 a \r\n\r\n'");
    few["shards"] = json!(2);
    few["run"] = json!("cat $WEFT_TESTS >> $OUT/ran");
    let jobs = json!({
        "empty": job("true"), "broken": job("echo a; echo no such folder >&2; exit 2"), "secret": job("echo $KEY"),
        "coloured": job(r"printf '\033[1ma\n'"), "few": few,
    });
    let weft = start(json!({"triggers": {"push": false}, "jobs": jobs})).await;
    weft.cli("secret set KEY")
        .stdin("correct-horse")
        .await
        .expect_code(0);
    let run = weft.run("main").await;
    assert_cell(&run, "empty", Failed, "its `split` command printed nothing");
    assert_cell(
        &run,
        "broken",
        Failed,
        "its `split` command exited with code 2; the log ends: no such folder",
    );
    assert_cell(&run, "secret", Failed, "printed a secret");
    assert_cell(&run, "coloured", Failed, "turn its colours off");
    assert_cell(&run, "few/shard=2", Passed, "it had nothing to run");
    assert_eq!(weft.marks("ran"), ["a"]);
}

#[tokio::test]
async fn shards_are_reused_together_or_not_at_all() {
    let weft = in_two_shards().await;
    takes(&weft, "a", 50);
    let pull = open(&weft, &[("a.c", "1")]).await;
    let first = ended_on(&weft, &pull.head()).await;
    let again = async || ended_on(&weft, &pull.push("Again", &[]).await.unwrap()).await;
    let reused = |run: &Run| SHARDS.map(|id| cell(run, id).reused_from);
    let second = again().await;
    assert_eq!(reused(&second), [Some(first.head.id); 2]);

    // The times now call for another deal, but the reused shard binds this one.
    take_shares(&weft);
    weft.release("b.sm_90");
    let second = retry(&weft, &second, SHARDS[1]).await;
    assert_cell(&second, SHARDS[1], Failed, "ops.b failed");
    assert_eq!(take_shares(&weft)[0], "b+d+f");

    mend(&weft, "b.sm_90");
    assert_eq!(reused(&again().await), [None; 2]);
}

#[tokio::test]
async fn shards_of_two_deals_do_not_make_a_release_ready() {
    let weft = in_two_shards().await;
    takes(&weft, "c", 50);
    // The first runs a, c, e. The second then runs all but c, so together they happen to cover all, but need not.
    for shard in SHARDS {
        weft.cli(&format!("run main --cells {shard}"))
            .await
            .expect_code(0);
    }
    let board: Release = weft.cli("release main --json").await.expect_code(1).json();
    assert_eq!(
        board
            .cells
            .iter()
            .filter(|cell| cell.state.has_passed())
            .count(),
        1
    );

    weft.run("main").await;
    weft.cli(&format!("run main --cells {}", SHARDS[0]))
        .await
        .expect_code(0);
    weft.cli("release main").await.expect_code(0);
}

#[tokio::test]
async fn a_failure_that_moves_to_another_shard_makes_neither_flaky() {
    let weft = in_two_shards().await;
    takes(&weft, "a", 50);
    weft.release("c.sm_90");
    assert_cell(&weft.run("main").await, SHARDS[0], Failed, "ops.c");
    let run = weft.run("main").await;
    assert_cell(&run, SHARDS[1], Failed, "ops.c");
    assert!(
        run.cells
            .iter()
            .all(|cell| cell.finding != Some(Finding::Flaky))
    );
}

#[tokio::test]
async fn a_fork_lists_in_its_sandbox_and_leaves_no_times_for_branches() {
    let split = format!("ls $OUT >/dev/null 2>&1 && echo unconfined >&2; {SIX}");
    let run = "cat $WEFT_TESTS; echo \"<testsuite><testcase name='a' time='99'/>$(for t in b c d e f; do \
        echo \"<testcase name='$t' time='1'/>\"; done)</testsuite>\" > junit.xml";
    let pipeline = suite(&["sm_90"], json!({"split": split, "shards": 2, "run": run}));
    let weft = story(&pipeline.to_string(), Access::Token).start().await;
    weft.fork_worker("box", "--containers none --gpu sm_90")
        .await;
    let pull = open_from_fork(&weft, &[("a.c", "1")]).await;
    let id = run_on(&weft, &pull.head()).await.head.id;
    weft.cli(&format!("approve {id}")).await.expect_code(0);
    let run = weft.finished(id).await;
    assert_eq!(run.head.status, RunStatus::Passed, "{}", run.head.summary);
    assert!(!weft.log(&run, SHARDS[0]).await.contains("unconfined"));
    assert_says(
        &cell(&run, SHARDS[0]).warnings.concat(),
        &["it also ran b, d, f, outside its share"],
    );

    let on_main = weft.run("main").await;
    assert_says(
        &weft.log(&on_main, SHARDS[0]).await,
        &["unconfined", "a, c, e"],
    );
}

#[tokio::test]
async fn a_worker_of_an_earlier_release_gets_no_split() {
    let pipeline = json!({"triggers": {"push": false}, "jobs": {"test": {"per": "run", "split": "ls", "run": "true"}}});
    let weft = Weft::start(&pipeline.to_string()).await;
    weft.puppet("old").await;
    let run = weft.start_run("main").await;
    let run = weft.until_cell(run, "test", CellStatus::Queued).await;
    assert_says(&cell(&run, "test").cell.why, &["no runner has"]);
}

#[tokio::test]
async fn exec_deals_the_shards_evenly_with_no_server() {
    let pipeline = suite(&["sm_90"], json!({"split": SIX, "shards": 2}));
    let (repo, out) = (
        GitRepo::new(&[(".weft.yml", &pipeline.to_string())]),
        scratch(),
    );
    let exec = cli(&format!(
        "exec {WHOLE} --gpu sm_90 --containers none --pass-env OUT --data-dir"
    ));
    exec.arg(out.path().join("data"))
        .env("OUT", out.path())
        .dir(repo.path())
        .await
        .expect_code(0);
    assert_eq!(
        std::fs::read_to_string(out.path().join("shares")).unwrap(),
        "a+c+e\nb+d+f\n"
    );
}

#[tokio::test]
async fn a_waived_shard_keeps_its_items_in_a_later_run_and_the_others_get_the_rest() {
    let weft = in_two_shards().await;
    takes(&weft, "c", 50);
    weft.release("a.sm_90");
    weft.release("b.sm_90");
    let first = weft.run("main").await.head.id;
    weft.cli(&format!("waive {first} {} --reason known", SHARDS[1]))
        .await
        .expect_code(0);
    take_shares(&weft);

    assert_cell(&weft.run("main").await, SHARDS[0], Failed, "ops.a failed");
    assert_eq!(take_shares(&weft), ["a+c+e"]);
    weft.cli("release main").await.expect_code(1);
    mend(&weft, "a.sm_90");
    assert_eq!(weft.run("main").await.head.status, RunStatus::Passed);
    weft.cli("release main").await.expect_code(0);
}

#[tokio::test]
async fn a_file_may_hold_no_test_unless_it_has_just_failed() {
    let weft = start(suite(
        &["sm_90"],
        json!({"split": r"printf '%s\n' a.py b.py c.py"}),
    ))
    .await;
    for name in ["a.py.sm_90", "b.py.sm_90", "c.py.lost"] {
        weft.release(name);
    }
    let run = weft.run("main").await;
    mend(&weft, "a.py.sm_90");
    weft.release("b.py.lost");
    assert_cell(
        &retry(&weft, &run, "").await,
        WHOLE,
        Failed,
        "the reports have no result for b.py;",
    );

    let run = weft.run("main").await;
    let passed = assert_cell(&run, WHOLE, Passed, "1 passed");
    assert_says(
        &passed.warnings.concat(),
        &["no test was reported from", "b.py", "c.py"],
    );
}
