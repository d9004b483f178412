//! What a board says besides its verdict: exclusions, optional failures, blockers, and why it cannot say.

use std::time::Duration;

use weft_demo::github::RateLimit;

use super::*;

#[tokio::test]
async fn what_a_rule_takes_from_a_tested_architecture_is_on_the_board_and_in_the_table() {
    let pipeline = r##"
targets: {nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}}
triggers: {push: false}
unsupported:
  - {cells: job=rtx turing, branches: ["rel-*"], reason: Dropped in this release}
  - {cells: job=docs, branches: ["rel-*"], reason: Built from main}
workarounds:
  - {cells: job=test sm_90 mode=slow, issue: "#7", skip: true}
  - {cells: sm_90, issue: "#8", expect_failure: [ops.conv]}
jobs:
  docs: {per: run, run: "true"}
  test: {gpus: 1, matrix: {mode: [fast, slow]}, run: "true"}
  rtx:
    gpus: 1
    reports: [junit.xml]
    run: echo '<testsuite><testcase classname="ops" name="conv"><failure/></testcase></testsuite>' > junit.xml
"##;
    let weft = Weft::start(pipeline).await.with_release().await;
    weft.worker("box", BOX).await;
    weft.run(RELEASE).await;
    let gaps = [
        "rtx: Dropped in this release",
        "part of test: skipped by the workaround for #7",
        "rtx: ops.conv may fail, by the workaround for #8",
    ];
    let table = weft.cli("support rel-1.0").await.stdout;
    assert_holds(&table, &gaps);
    assert_holds(&table, &["CUDA 12.8: rtx: ops.conv may fail"]);
    assert_eq!(
        table.matches("| tested with exclusions").count(),
        2,
        "{table}"
    );
    let (_, page) = weft.view("/repos/acme/kernels/releases/rel-1.0").await;
    let board = weft.cli("release rel-1.0").await.expect_code(0).stdout;
    for text in [&board, &page] {
        assert_holds(text, &gaps);
        assert_holds(text, &["Built from main"]);
    }
    assert!(!weft.cli("support main").await.stdout.contains("Dropped"));
}

#[tokio::test]
async fn a_ready_board_says_that_a_failing_architecture_is_optional() {
    let pipeline = "
targets: {nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}}
triggers: {push: false}
jobs: {test: {gpus: 1, run: 'test $WEFT_ARCH = sm_90', overrides: [{cells: sm_75, optional: true}]}}
";
    let weft = Weft::start(pipeline).await.with_release().await;
    weft.worker("box", BOX).await;
    weft.run(RELEASE).await;
    let board = weft.cli("release rel-1.0").await.expect_code(0).stdout;
    assert_holds(
        &board,
        &[
            "Failing, but only in optional cells: sm_75.",
            "failing, optional",
        ],
    );
    let (_, page) = weft.view("/repos/acme/kernels/releases/rel-1.0").await;
    assert_eq!(page.matches(">optional<").count(), 1);
}

#[tokio::test]
async fn every_failing_cell_is_on_the_board() {
    let pipeline = "
targets: {nvidia: {archs: [sm_90], toolkits: [12.8]}}
triggers: {push: false}
jobs: {test: {matrix: {part: [a, b, c, d, e]}, run: 'false'}}
";
    let weft = Weft::start(pipeline).await.with_release().await;
    weft.worker("box", BOX).await;
    let run = weft.run(RELEASE).await;
    let ids = Vec::from_iter(statuses(&run).into_keys());
    assert_eq!(ids.len(), 5);
    assert_holds(
        &weft.cli("release rel-1.0").await.expect_code(1).stdout,
        &ids,
    );
    assert_holds(
        &weft.view("/repos/acme/kernels/releases/rel-1.0").await.1,
        &ids,
    );
}

#[tokio::test]
async fn a_blocker_with_a_releases_label_blocks_only_that_release() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.repo.create_branch("rel-1.1", "main").await.unwrap();
    for (path, label) in [("a.c", "release:1.1"), ("b.c", "bug")] {
        let pull = weft.merge(path, "x\n").await;
        pull.label("blocker").await.unwrap();
        pull.label(label).await.unwrap();
    }
    for (branch, expected) in [(RELEASE, &[2][..]), ("rel-1.1", &[1, 2])] {
        let blockers = weft.board(branch, 1).await.blockers;
        assert_eq!(
            Vec::from_iter(blockers.iter().map(|it| it.number)),
            expected
        );
    }
}

#[tokio::test]
async fn a_board_is_shown_and_is_not_ready_while_github_does_not_list_the_blockers() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.worker("box", BOX).await;
    weft.run(RELEASE).await;
    weft.board(RELEASE, 0).await;

    weft.github.faults(|faults| faults.hang_issue_lists = true);
    let time_passes = until("the page", async || {
        weft.clock.advance(Duration::from_secs(1));
        false
    });
    let (status, page) = tokio::select! {
        page = weft.view("/repos/acme/kernels/releases/rel-1.0") => page,
        () = time_passes => unreachable!(),
    };
    assert_eq!(status, 200);
    assert_holds(
        &page,
        &[
            "Not ready",
            "cannot tell whether a blocker is outstanding: GitHub did not answer",
            "sm_75",
        ],
    );

    weft.github.faults(|faults| {
        faults.hang_issue_lists = false;
        faults.rate_limit = Some(RateLimit::Primary {
            resets_in_secs: 3000,
        });
    });
    let board = weft.board(RELEASE, 3).await;
    assert_eq!((board.ready, board.archs.len()), (false, 2));
}

#[tokio::test]
async fn a_branch_that_its_pipeline_does_not_call_a_release_says_so_and_follows_the_default_branch()
{
    let jobs = "jobs: {test: {per: run, run: 'true'}}";
    let weft = Weft::start(jobs).await;
    let runs_of_branch = async || {
        weft.settle().await;
        weft.runs()
            .await
            .iter()
            .filter(|run| run.branch == "v13")
            .count()
    };
    weft.commit("v13", &[("VERSION", "13")]).await;
    assert_holds(
        &weft.board("v13", 1).await.warnings[0],
        &[
            "v13 is not a release branch, so pushes to it start no run",
            "`releases.branches`",
        ],
    );
    assert_eq!(runs_of_branch().await, 0);

    let named = format!("releases: {{branches: ['v*']}}\n{jobs}");
    weft.commit("main", &[(".weft.yml", &named)]).await;
    weft.settle().await;
    weft.commit("v13", &[("VERSION", "13.1")]).await;
    assert_eq!(runs_of_branch().await, 1);
    let board = weft.board("v13", 1).await;
    assert_eq!(board.label.as_deref(), Some("release:13"));
    assert_holds(
        &board.warnings[0],
        &["only the pipeline of main calls v13 a release branch"],
    );
}

#[tokio::test]
async fn the_list_of_releases_has_their_states_and_names_what_is_wrong() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.worker("box", BOX).await;
    weft.run(RELEASE).await;
    weft.commit("rel-1.1", &[("a.c", "x")]).await;
    weft.settle().await;
    let (_, list) = weft.view("/repos/acme/kernels/releases").await;
    let (newer, older) = list.split_once(">rel-1.1<").unwrap();
    assert_holds(newer, &["Not ready"]);
    assert_holds(older, &["Ready", "2 required cells passed"]);

    let (status, mistyped) = weft.view("/repos/acme/kernels/releases/rel-1.O").await;
    assert_eq!(status, 404);
    assert_holds(
        &mistyped,
        &["acme/kernels has no branch or tag", "did you mean rel-1."],
    );
    let (_, no_number) = weft.view("/picks/x").await;
    assert!(
        no_number.contains("check the link") && !no_number.contains("parse"),
        "{no_number}"
    );

    weft.commit(
        "main",
        &[(".weft.yml", &format!("relaeses: {{}}\n{}", pipeline("")))],
    )
    .await;
    weft.settle().await;
    let (_, list) = weft.view("/repos/acme/kernels/releases").await;
    assert_holds(&list, &["is broken", "relaeses"]);
    assert!(!list.contains("No release branches"));
}

#[tokio::test]
async fn a_board_on_a_plain_git_remote_promises_nothing_about_blockers() {
    let weft = Weft::with("").start_empty().await;
    weft.worker("box", "").await;
    let repo = GitRepo::new(&[(
        ".weft.yml",
        "{triggers: {push: false}, releases: {blocker_label: blocker}, jobs: {test: {per: run, run: 'true'}}}",
    )]);
    repo.git("branch rel-1.0");
    let add = weft.cli("repo add acme/kernels --git-url");
    add.arg(repo.path()).await.expect_code(0);
    weft.run(RELEASE).await;
    let board = weft.board(RELEASE, 0).await;
    assert_eq!(board.reasons, ["1 required cell passed on the tip."]);
    assert_holds(
        &board.warnings.concat(),
        &["no blocker can be known", "`blocker_label`"],
    );
}

#[tokio::test]
async fn a_plain_git_remote_is_offered_no_pull_request() {
    let weft = Weft::with("").start_empty().await;
    weft.worker("box", "").await;
    let repo = GitRepo::new(&[(
        ".weft.yml",
        "{triggers: {push: false}, jobs: {test: {per: run, run: 'true'}}}",
    )]);
    repo.git("branch rel-1.0");
    repo.commit(&[("a.c", "x")], "Write a (#1)");
    let add = weft.cli("repo add acme/kernels --git-url");
    add.arg(repo.path()).await.expect_code(0);
    let report = weft.pick("1", 0).await;
    assert!(report.next.is_empty(), "{:?}", report.next);
    weft.cli(&format!("show {}", report.run.unwrap()))
        .await
        .expect_code(0)
        .expect_text("weft pick 1 --onto rel-1.0 --checkout NAME\n  git push origin NAME:rel-1.0");
    let (_, page) = weft.view(&format!("/picks/{}", report.id.unwrap())).await;
    assert_holds(&page, &["git push origin picked:rel-1.0"]);
    let (_, board) = weft.view("/repos/acme/kernels/releases/rel-1.0").await;
    assert!(board.contains("start-pick") && !board.contains("open_pr"));
}

#[tokio::test]
async fn tests_that_were_skipped_on_a_gpu_are_on_the_board_and_in_the_table() {
    let pipeline = r#"
targets: {nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}}
triggers: {push: false}
jobs:
  test:
    gpus: 1
    reports: [junit.xml]
    run: |
      skip=$(test "$WEFT_ARCH" = sm_90 || echo '<skipped/>')
      echo "<testsuite><testcase name='blocks'/><testcase name='sum'>$skip</testcase></testsuite>" > junit.xml
"#;
    let weft = Weft::start(pipeline).await.with_release().await;
    weft.worker("box", BOX).await;
    weft.run(RELEASE).await;
    assert_holds(
        &weft.cli("support rel-1.0").await.stdout,
        &[
            "(turing) | tested, on declared GPUs | CUDA 12.8 | CUDA 12.8 | CUDA 12.8: GPU cells skipped 1 of 2 tests |",
            "(hopper) | tested, on declared GPUs | CUDA 12.8 | CUDA 12.8 |  |",
        ],
    );
    weft.cli("release rel-1.0")
        .await
        .expect_code(0)
        .expect_text("sm_75, CUDA 12.8: GPU cells skipped 1 of 2 tests");
}
