//! What a cell gets from its needs: outputs, artifacts kept apart, and with `always`, word of their failures.

use super::*;

async fn started(jobs: Value) -> Weft {
    let weft = Weft::with(&pipeline(json!({"jobs": jobs})))
        .file("version", "1")
        .start()
        .await;
    weft.worker("box", "--slots 2").await;
    weft
}

#[tokio::test]
async fn an_output_outlasts_reuse_and_counts_as_an_input() {
    let weft = started(json!({
        "name": {"run": r#"echo "version=\$PATH $(cat version)" >> "$WEFT_OUTPUT""#},
        "show": {"needs": "name", "reuse": "never", "env": {"V": "v${{ needs.name.version }}"}, "run": r#"echo "$V" >> $OUT/shown"#},
        "test": {"needs": "name", "reuse": "inputs", "checkout": false, "env": {"V": "${{ needs.name.version }}"}, "run": "true"},
    }))
    .await;
    let run = weft.run("main").await;
    assert_eq!(cell(&run, "name").outputs["version"], "$PATH 1");
    let same_tree = weft.finished(push_to_main(&weft, &[]).await).await;
    assert!(cell(&same_tree, "name").reused_from.is_some());
    let same_output = weft
        .finished(push_to_main(&weft, &[("other", "")]).await)
        .await;
    assert!(cell(&same_output, "test").reused_from.is_some());
    let other_output = weft
        .finished(push_to_main(&weft, &[("version", "2")]).await)
        .await;
    assert_says(
        cell(&other_output, "test").not_reused.as_ref().unwrap(),
        &["the output that fills in V"],
    );
    assert_eq!(
        weft.marks("shown"),
        ["v$PATH 1", "v$PATH 1", "v$PATH 1", "v$PATH 2"]
    );
}

#[tokio::test]
async fn a_missing_output_fails_its_reader_once_and_says_who_should_have_given_it() {
    let reader = json!({"needs": "name", "retries": 2, "env": {"V": "${{ needs.name.version }}"}, "run": "true"});
    let run = started(json!({"name": {"run": "true"}, "reader": reader}))
        .await
        .run("main")
        .await;
    let reader = cell(&run, "reader");
    assert_eq!(
        (reader.status, reader.attempts.len()),
        (CellStatus::Failed, 1)
    );
    assert_says(&reader.cell.why, &["name gave no output `version`"]);
}

#[tokio::test]
async fn a_job_that_always_runs_gets_what_each_need_left_in_a_folder_of_its_own() {
    let script = "mkdir out; echo $WEFT_MATRIX_N > out/log; test $WEFT_MATRIX_N != 2";
    let report = r#"grep -r . needs | sort > $OUT/report; echo "$WEFT_UNPASSED_NEEDS" >> $OUT/report; test ! -e out"#;
    let weft = started(json!({
        "test": {"matrix": {"n": [1, 2]}, "run": script, "artifacts": ["out"]},
        "pack": {"needs": "test", "run": "true"},
        "report": {"needs": [{"job": "test", "apart": true}, "pack"], "always": true, "run": report},
    }))
    .await;
    let run = weft.run("main").await;
    assert_eq!(
        (run.head.status, cell(&run, "report").status),
        (RunStatus::Failed, CellStatus::Passed)
    );
    assert_eq!(
        weft.marks("report"),
        [
            "needs/test/n=1/out/log:1",
            "needs/test/n=2/out/log:2",
            "test/n=2",
            "pack"
        ]
    );
}

#[tokio::test]
async fn a_fork_is_told_of_the_secret_that_it_did_not_get() {
    let jobs = json!({"image": {"secrets": ["HUB_KEY"], "run": r#"test -n "$HUB_KEY""#}});
    let weft = story(&pipeline(json!({"jobs": jobs})), Access::Token)
        .start()
        .await;
    weft.fork_worker("box", "").await;
    let head = open_from_fork(&weft, &[("a", "")]).await.head();
    weft.client
        .approve(run_on(&weft, &head).await.head.id)
        .await
        .unwrap();
    let run = ended_on(&weft, &head).await;
    assert_says(
        &cell(&run, "image").warnings.concat(),
        &["a fork's run gets no secrets", "HUB_KEY"],
    );
}

#[tokio::test]
async fn a_pipeline_keeps_its_own_variables_of_the_names_that_weft_has_since_taken() {
    let env = json!({"WEFT_TAG": "a", "WEFT_BASE": "b", "WEFT_OUTPUT": "c"});
    let weft = started(
        json!({"say": {"env": env, "run": "echo $WEFT_TAG$WEFT_BASE$WEFT_OUTPUT > $OUT/said"}}),
    )
    .await;
    weft.run("main").await;
    assert_eq!(weft.marks("said"), ["abc"]);
}
