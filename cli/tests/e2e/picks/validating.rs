use nix::sys::signal::Signal;
use weft_protocol::{CellStatus, PickVerdict, Role, RunEvent};

use super::*;

#[tokio::test]
async fn one_culprit_among_sixteen_takes_four_rounds_of_the_failed_cell() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    let mut commits = Vec::new();
    for number in 101..=116 {
        let path = if number == 106 {
            "breaks-sm_75".to_owned()
        } else {
            format!("{number}.c")
        };
        commits.push(
            weft.repo
                .push("main", &format!("Change (#{number})"), &[(&path, "x\n")])
                .await
                .unwrap(),
        );
    }
    weft.worker("box", BOX).await;
    let report = weft.pick(&commits.join(" "), 1).await;
    assert_eq!(
        (culprits(&report), report.summary.as_str()),
        (
            vec![(TURING, Some(106))],
            "#106 breaks test/sm_75/cuda-12.8."
        )
    );
    assert_eq!(
        (weft.starts_on("sm_75"), weft.starts_on("sm_90")),
        (1 + 1 + 4, 1),
        "the picks, the baseline, the rounds"
    );
    assert!(
        weft.repo.pulls().is_empty() && weft.repo.tip(RELEASE) == Some(report.base.to_string())
    );
}

#[tokio::test]
async fn a_new_failed_test_is_found_behind_an_old_one() {
    let pipeline = r#"
targets: {nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}}
triggers: {push: false, pull_request: false}
unsupported: [{cells: sm_90, branches: [rel-1.0], reason: Hopper comes later}]
jobs:
  test:
    gpus: 1
    reports: [junit.xml]
    run: |
      one() { echo "<testcase classname='conv' name='$1'>$(test ! -e "breaks-$1" || echo '<failure/>')</testcase>"; }
      echo "<testsuite>$(one old)$(one new)</testsuite>" > junit.xml
      ! grep -q failure junit.xml
  package: {needs: test, run: "true"}
"#;
    let weft = Weft::with(pipeline)
        .file("breaks-old", "x")
        .start()
        .await
        .with_release()
        .await;
    for path in ["a.c", "breaks-new", "b.c"] {
        weft.merge(path, "x\n").await;
    }
    weft.worker("box", BOX).await;
    let known = weft.run(RELEASE).await.head.id;

    let report = weft.pick("1 2 3", 1).await;
    assert_eq!(
        (culprits(&report), &report.comparison.regressions[0].tests),
        (vec![(TURING, Some(2))], &vec!["conv.new".to_owned()])
    );
    assert!(
        weft.runs()
            .await
            .iter()
            .all(|run| run.event != RunEvent::Baseline),
        "run {known} is the baseline"
    );

    let report = weft.pick("1 3", 0).await;
    assert_eq!(
        (report.verdict, report.comparison.preexisting),
        (PickVerdict::Passed, vec![TURING.into()])
    );
    let untested: Vec<_> = report
        .comparison
        .untested
        .iter()
        .map(|note| note.cell.as_str())
        .collect();
    assert_eq!(untested, [TURING, "package/sm_75/cuda-12.8"]);
    assert!(
        report.comparison.untested[0]
            .why
            .starts_with("conv.old fails on rel-1.0 too")
    );
}

#[tokio::test]
async fn a_flaky_failure_blames_nobody_and_a_retry_settles_it() {
    let weft = Weft::start(&pipeline(
        r#"if [ "$WEFT_ARCH" = sm_75 ] && mkdir "$OUT/once"; then exit 1; fi"#,
    ))
    .await
    .with_release()
    .await;
    weft.merge("a.c", "x\n").await;
    weft.merge("b.c", "x\n").await;
    weft.worker("box", BOX).await;
    let report = weft.pick("1 2", 3).await;
    assert_eq!(
        (report.verdict, culprits(&report)),
        (PickVerdict::Inconclusive, vec![])
    );
    assert!(
        report.comparison.inconclusive[0].why.contains("flaky"),
        "{report:?}"
    );

    let run = report.run.unwrap();
    weft.client.retry(run, &Default::default()).await.unwrap();
    weft.cli(&format!("show {run} --wait"))
        .await
        .expect_code(0)
        .expect_text("Passed, but flaky");
}

#[tokio::test]
async fn a_missing_result_is_inconclusive() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.merge("a.c", "x\n").await;
    weft.worker("h100", "--gpu sm_90 --toolkit cuda=12.8").await;
    let run = weft.pick("1 --no-wait", 0).await.run.unwrap();
    weft.until_cell(run, "test/sm_90/cuda-12.8", CellStatus::Passed)
        .await;
    let verdict = until("the wait for a runner to end", async || {
        weft.clock.advance(std::time::Duration::from_secs(50));
        weft.client
            .pick_of_run(run)
            .await
            .unwrap()
            .filter(|report| report.finished)
    });
    let report = verdict.await;
    assert_eq!(
        (
            report.verdict,
            report.comparison.inconclusive[0].cell.as_str()
        ),
        (PickVerdict::Inconclusive, TURING)
    );
}

#[tokio::test]
async fn a_validation_outlives_its_command_its_server_and_its_mirror() {
    let waits = r#"until [ "$WEFT_EVENT" != baseline ] || [ -e "$OUT/go" ]; do sleep 0.05; done"#;
    let mut weft = Weft::start(&pipeline(waits)).await.with_release().await;
    for path in ["a.c", "breaks-sm_75", "b.c"] {
        weft.merge(path, "x\n").await;
    }
    weft.worker("box", BOX).await;
    let command = weft.cli("pick 1 2 3 --onto rel-1.0").spawn();
    until("the baseline", async || {
        command
            .stderr()
            .contains("Trying 1 failed cell on the untouched rel-1.0")
    })
    .await;
    command.signal(Signal::SIGINT);
    assert_eq!(command.wait().await, Some(3));
    let run = weft
        .runs()
        .await
        .into_iter()
        .find(|run| run.event == RunEvent::Pick)
        .unwrap()
        .id;
    assert!(
        command
            .stderr()
            .contains(&format!("weft show {run} --wait"))
    );

    weft.crash().await;
    std::fs::remove_dir_all(weft.home.join("server/mirrors")).unwrap();
    weft.release("go");
    weft.restart().await;
    weft.cli(&format!("show {run} --wait"))
        .await
        .expect_code(1)
        .expect_text("culprit: #2 Write breaks-sm_75");
}

#[tokio::test]
async fn a_cell_that_the_batch_adds_is_blamed_on_the_pick_that_adds_it() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.merge("a.c", "x\n").await;
    let jobs = "jobs: {test: {per: run, run: 'true'}, lint: {per: run, run: 'false'}}";
    weft.merge(
        ".weft.yml",
        &format!("triggers: {{push: false, pull_request: false}}\n{jobs}"),
    )
    .await;
    weft.merge("b.c", "x\n").await;
    weft.worker("box", BOX).await;
    assert_eq!(culprits(&weft.pick("1 2 3", 1).await), [("lint", Some(2))]);
}

#[tokio::test]
async fn github_resolves_labels_and_rebase_merges_for_the_server_and_for_a_clone() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.merge("a.c", "x\n")
        .await
        .label("release:1.0")
        .await
        .unwrap();
    let rebased = weft
        .repo
        .open_pull("Rework b", &[("b.c", "x\n")])
        .await
        .unwrap();
    rebased.push("Finish b", &[("c.c", "x\n")]).await.unwrap();
    weft.merge("unwanted.c", "x\n").await;
    rebased.merge_by_rebase().await.unwrap();
    weft.repo
        .open_pull("Not yet", &[("d.c", "x\n")])
        .await
        .unwrap()
        .label("release:1.0")
        .await
        .unwrap();

    let remote = weft.pick("2 --label release:1.0 --dry-run", 0).await;
    assert_eq!(
        (
            pick_statuses(&remote).as_str(),
            remote.picks[1].commits.len()
        ),
        ("#1 applied, #2 applied", 2)
    );
    assert!(remote.warnings[0].starts_with("#4 has the label release:1.0 but is not merged"));
    let clone = GitRepo::new(&[("README", "")]);
    clone.git(&format!(
        "fetch -q --update-head-ok {} +refs/heads/*:refs/heads/*",
        weft.repo.git_dir().display()
    ));
    for picks in ["2 --label release:1.0", "1 2"] {
        let local = weft
            .cli(&format!("pick {picks} --onto rel-1.0 --dry-run --json"))
            .dir(clone.path())
            .await;
        assert_eq!(local.expect_code(0).json::<PickReport>().tree, remote.tree);
    }

    for (arguments, cause) in [
        ("4 --onto rel-1.0", "#4 is not merged into main"),
        ("99 --onto rel-1.0", "no commit on main is pull request #99"),
        ("1 --onto rel-9", "has no branch \"rel-9\""),
        (
            "--label nothing --onto rel-1.0",
            "no pull request merged into main has the label nothing",
        ),
    ] {
        weft.cli(&format!("pick {arguments}"))
            .await
            .expect_code(2)
            .expect_text(cause);
    }
    weft.cli("pick 1 --onto rel-1.0")
        .token(weft.token(Role::Viewer).await)
        .await
        .expect_code(3)
        .expect_text("maintainer");
    assert!(
        weft.runs()
            .await
            .iter()
            .all(|run| run.event != RunEvent::Pick)
    );
}

#[tokio::test]
async fn a_branch_resolved_by_hand_is_validated_as_it_is() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.merge("a.c", "one\n").await;
    weft.merge("a.c", "two\n").await;
    weft.worker("box", BOX).await;
    let conflict = weft.pick("2", 1).await;
    assert_eq!(
        (
            conflict.verdict,
            conflict.run,
            conflict.picks[0].prerequisites[0].pr
        ),
        (PickVerdict::Conflict, None, Some(1))
    );

    weft.repo.create_branch("mine", RELEASE).await.unwrap();
    weft.repo
        .push("mine", "Write a.c (#2)", &[("a.c", "two\n")])
        .await
        .unwrap();
    weft.repo
        .push("mine", "Tidy up (#77)", &[("breaks-sm_75", "x")])
        .await
        .unwrap();
    let report = weft.pick("2 --head mine", 1).await;
    assert_eq!(
        (pick_statuses(&report).as_str(), culprits(&report)),
        ("#2 resolved", vec![(TURING, Some(77))])
    );
    assert_eq!(report.beyond.unwrap().files, ["breaks-sm_75"]);
}

#[tokio::test]
async fn a_failure_of_the_branch_with_other_inputs_excuses_no_pick() {
    let triggers = "push: false, manual: {inputs: {mode: {default: plain}}}";
    let pipeline = pipeline(r#"test "$WEFT_INPUT_MODE-$WEFT_ARCH" != strict-sm_75"#);
    let pipeline = pipeline.replace("push: false", triggers);
    let weft = Weft::start(&pipeline).await.with_release().await;
    weft.worker("box", BOX).await;
    weft.cli("run rel-1.0 --input mode=strict")
        .await
        .expect_code(1);
    weft.merge("breaks-sm_75", "x\n").await;
    assert_eq!(culprits(&weft.pick("1", 1).await), [(TURING, Some(1))]);
}
