//! What a release board counts as a pass, and what a bisection may touch.

use weft_demo::github::NewPull;
use weft_protocol::worker::Verdict;
use weft_protocol::{Readiness, Release, RunEvent};

use super::*;

const STORED: &str = "
targets: {nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}}
triggers: {push: false}
jobs:
  lint: {per: run, run: echo lint}
  build: {per: toolkit, run: echo build}
";

async fn board(weft: &Weft) -> Release {
    weft.client
        .release(&REPO.parse().unwrap(), RELEASE)
        .await
        .unwrap()
}

/// The board of a branch that has passed under [`STORED`], once that is replaced under the same tip.
async fn board_after_storing(pipeline: &str) -> Release {
    let weft = Weft::with("").start_empty().await;
    weft.worker("box", "--toolkit cuda=12.8").await;
    let repo = GitRepo::new(&[("a.c", "int a;\n")]);
    repo.git("branch rel-1.0");
    let store = async |pipeline: &str| {
        std::fs::write(weft.home.join("stored.yml"), pipeline).unwrap();
        let add =
            weft.cli("repo add acme/kernels --pipeline stored.yml --branch 'rel-*' --git-url");
        add.arg(repo.path()).await.expect_code(0);
    };
    store(STORED).await;
    weft.run(RELEASE).await;
    assert!(board(&weft).await.ready);
    store(pipeline).await;
    board(&weft).await
}

fn passed(board: &Release) -> Vec<&str> {
    board
        .cells
        .iter()
        .filter(|cell| cell.state == Readiness::BuiltOnly)
        .map(|cell| cell.id.as_str())
        .collect()
}

#[tokio::test]
async fn a_pass_does_not_count_for_a_script_that_has_changed() {
    let board = board_after_storing(&STORED.replace("echo build", "make")).await;
    assert_eq!(passed(&board), ["lint"]);
    assert!(!board.ready);
}

#[tokio::test]
async fn a_build_does_not_count_for_an_architecture_that_it_did_not_compile() {
    let board = board_after_storing(&STORED.replace("sm_90]", "sm_90, sm_100]")).await;
    assert_eq!(passed(&board), ["lint"]);
    assert!(
        board
            .archs
            .iter()
            .all(|arch| arch.state != Readiness::BuiltOnly),
        "{:?}",
        board.archs
    );
}

#[tokio::test]
async fn a_cell_with_a_failed_shard_is_not_said_to_have_passed() {
    for verdicts in [
        [Verdict::Failed, Verdict::Passed],
        [Verdict::Passed, Verdict::Failed],
    ] {
        let pipeline = "{triggers: {push: false}, jobs: {test: {per: run, shards: 2, run: x}}}";
        let weft = Weft::start(pipeline).await.with_release().await;
        let runner = weft.puppet("box").await;
        weft.start_run(RELEASE).await;
        for verdict in verdicts {
            runner.play(verdict).await;
        }
        weft.commit(RELEASE, &[("a.c", "\n")]).await;
        let cells = board(&weft).await.cells;
        assert!(
            cells.iter().any(|cell| cell.why.contains("failed on")),
            "{cells:?}"
        );
        assert!(
            cells.iter().all(|cell| !cell.why.contains("passed on")),
            "{cells:?}"
        );
    }
}

#[tokio::test]
async fn the_bisection_of_a_pull_request_keeps_to_the_cache_of_pull_requests() {
    let weft = Weft::start("{triggers: {push: false}, jobs: {test: {per: run, run: x}}}")
        .await
        .with_release()
        .await;
    for path in ["a.c", "b.c"] {
        weft.repo
            .push("fixes", &format!("Write {path}"), &[(path, "\n")])
            .await
            .unwrap();
    }
    weft.open(
        NewPull {
            base: RELEASE,
            branch: Some("fixes"),
            ..NewPull::default()
        },
        &[],
    )
    .await;
    let runner = weft.puppet("box").await;
    let mut scopes = Vec::new();
    for verdict in [Verdict::Failed, Verdict::Passed, Verdict::Passed] {
        let job = runner.play(verdict).await;
        scopes.push((
            weft.client.run(job.run).await.unwrap().head.event,
            job.cache_scope,
        ));
    }
    let expected = [
        (RunEvent::PullRequest, "pulls"),
        (RunEvent::Baseline, "branches"),
        (RunEvent::Bisect, "pulls"),
    ];
    assert_eq!(
        scopes,
        expected.map(|(event, scope)| (event, scope.to_owned()))
    );
}

#[tokio::test]
async fn a_board_names_the_validation_of_its_tips_files_and_does_not_count_it() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.worker("box", BOX).await;
    weft.merge("a.c", "x\n").await;
    let run = weft.pick("1", 0).await.run.unwrap();
    assert_eq!(board(&weft).await.reasons.len(), 1);

    weft.commit(RELEASE, &[("a.c", "x\n")]).await;
    assert_eq!(
        weft.board(RELEASE, 1).await.reasons[1],
        format!(
            "Run {run} validated the same files as picks, but only results on the tip's own commit count."
        )
    );
}
