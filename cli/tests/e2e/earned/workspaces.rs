//! What ordinary projects do with files: modes, links, and needs that write the same path.

use weft_protocol::CellStatus::{Failed, Passed};

use super::*;

#[tokio::test]
async fn a_job_inherits_no_mode_or_hard_link_from_the_last() {
    let show = r#"stat -c '%n %a %h' src src/a.c src/b.c src/c.c >> "$OUT/modes""#;
    let damage = format!(
        r#"{show}; chmod 0444 src/a.c; chmod 2666 src/b.c; ln src/c.c "$OUT/twin"; chmod 500 src"#
    );
    let jobs = json!({"first": {"run": damage}, "second": {"needs": "first", "run": show}});
    let weft = start(
        jobs,
        &[("src/a.c", "a"), ("src/b.c", "b"), ("src/c.c", "c")],
    )
    .await;
    assert_cell(&weft.run("main").await, "second", Passed, "");
    let modes = weft.marks("modes");
    assert_eq!(modes[1..4], modes[5..]);
    assert!(modes[4].starts_with("src 755"), "{modes:?}");
}

#[tokio::test]
async fn needs_that_overwrite_each_other_with_other_content_are_named() {
    let build = |text: &str| json!({"run": format!("mkdir out; echo {text} > out/lib.so; echo same > out/a.h"), "artifacts": ["out"]});
    let jobs = json!({
        "debug": build("one"), "again": build("one"), "release": build("two"),
        "calm": {"needs": ["debug", "again"], "run": "true"},
        "test": {"needs": ["debug", "release"], "run": "true"},
    });
    let weft = start(jobs, &[]).await;
    let run = weft.run("main").await;
    assert_eq!(cell(&run, "calm").warnings, [""; 0]);
    let [warning] = &assert_cell(&run, "test", Passed, "").warnings[..] else {
        panic!("one warning is expected")
    };
    assert_says(warning, &["debug", "release", "at out/lib.so;"]);
    assert_says(&weft.log(&run, "test").await, &[warning]);
    weft.cli(&format!("show {}", run.head.id))
        .await
        .expect_text(warning);
}

#[tokio::test]
async fn bazel_s_links_work_as_artifacts_and_reports_but_an_old_report_does_not_count() {
    let links = r#"ln -s "$OUT/base/bin" bazel-bin; ln -s "$OUT/base/testlogs" bazel-testlogs"#;
    let build = format!(
        r#"mkdir -p "$OUT"/base/{{bin/t.runfiles,testlogs/t}}; {links}; echo tool > bazel-bin/t
           ln -sf "$OUT/base/bin/t" "$PWD/data.txt" bazel-bin/t.runfiles; {}"#,
        report("bazel-testlogs/t/test.xml", "ok")
    );
    let reports = ["bazel-testlogs/**/test.xml"];
    let jobs = json!({
        "build": {"run": build, "artifacts": ["bazel-bin"], "reports": reports},
        "idle": {"needs": "build", "run": r#"ln -s "$OUT/base/testlogs" bazel-testlogs"#, "reports": reports},
        "use": {"needs": "build", "checkout": false, "run": r#"rm -r "$OUT/base/bin"; cat bazel-bin/t.runfiles/*"#},
    });
    let weft = start(jobs, &[("data.txt", "data\n")]).await;
    let run = weft.run("main").await;
    assert_cell(&run, "build", Passed, "1 passed");
    assert_cell(&run, "idle", Failed, "--nocache_test_results");
    assert_eq!(weft.log(&run, "use").await, "data\ntool\n");
}

#[tokio::test]
async fn a_venv_works_in_the_next_job() {
    let Some(_) = require("python3") else { return };
    let make = r#"python3 -m venv --without-pip venv
        printf '#!%s\nimport sys; print(sys.prefix)\n' "$PWD/venv/bin/python" > venv/bin/tool; chmod +x venv/bin/tool"#;
    let check = r#"test "$(venv/bin/tool)" = "$PWD/venv"; . venv/bin/activate; test "$VIRTUAL_ENV" = "$PWD/venv""#;
    let jobs = json!({"make": {"run": make, "artifacts": ["venv"]}, "use": {"needs": "make", "checkout": false, "run": check}});
    assert_cell(&start(jobs, &[]).await.run("main").await, "use", Passed, "");
}
