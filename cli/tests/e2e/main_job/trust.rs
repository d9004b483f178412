//! Forks wait for approval, and get nothing that trusted runs have.

use weft_demo::github::{NewPull, Pull, State};
use weft_protocol::worker::Verdict;
use weft_protocol::{CellStatus, Role, RunStatus};

use super::{A_FILE, CHECK};
use crate::harness::*;

async fn from_fork(weft: &Weft, files: Files<'_>) -> Pull {
    let pull = weft
        .open(
            NewPull {
                fork: true,
                ..NewPull::default()
            },
            files,
        )
        .await;
    weft.settle().await;
    pull
}

#[tokio::test]
async fn a_fork_runs_only_the_approved_commit_on_a_runner_for_forks_without_secrets() {
    let weft = Weft::start(
        r#"jobs: {check: {per: run, secrets: [HUB_KEY], run: 'test -z "${HUB_KEY:-}"'}}"#,
    )
    .await;
    weft.cli("secret set HUB_KEY")
        .stdin("correct-horse-4711")
        .await
        .expect_code(0);
    weft.worker("trusted", "").await;
    let pull = from_fork(&weft, A_FILE).await;
    let (head, run) = (pull.head().parse().unwrap(), weft.latest(1).await);
    assert_eq!(run.head.status, RunStatus::AwaitingApproval);
    assert!(
        weft.until_gate(&head, State::Pending)
            .await
            .contains(&format!("/weft approve {head}"))
    );

    let approve = format!("approve {}", run.head.id);
    weft.cli(&approve)
        .token(weft.token(Role::Viewer).await)
        .await
        .expect_code(3)
        .expect_text("maintainer");
    weft.cli(&approve).await.expect_code(0);
    let run = weft
        .until_cell(run.head.id, "check", CellStatus::Queued)
        .await;
    assert!(
        cell(&run, "check").cell.why.contains("fork"),
        "{}",
        cell(&run, "check").cell.why
    );
    weft.fork_worker("disposable", "").await;
    assert!(weft.verdict(&head).await);
    assert_eq!(
        cell(&weft.latest(1).await, "check").attempts[0].runner,
        "disposable"
    );

    pull.push("More", &[("b.c", "")]).await.unwrap();
    weft.settle().await;
    weft.cli(&approve)
        .await
        .expect_code(3)
        .expect_text("superseded");
    assert_eq!(
        weft.latest(1).await.head.status,
        RunStatus::AwaitingApproval
    );
}

#[tokio::test]
async fn a_fork_cannot_pass_by_emptying_its_pipeline_or_by_a_retry() {
    let weft = Weft::start(CHECK).await;
    let pull = from_fork(&weft, &[(".weft.yml", &format!("ignore: ['**']\n{CHECK}"))]).await;
    let id = weft.latest(1).await.head.id;
    weft.cli(&format!("cancel {id}")).await.expect_code(0);
    weft.cli(&format!("retry {id}")).await.expect_code(0);
    weft.settle().await;
    assert_eq!(
        weft.latest(1).await.head.status,
        RunStatus::AwaitingApproval
    );
    assert!(
        weft.repo
            .check_history(&pull.head())
            .iter()
            .all(|gate| gate.state != State::Passed)
    );
}

#[tokio::test]
async fn what_passed_in_a_fork_is_not_reused_by_a_trusted_run() {
    let weft = Weft::start(CHECK).await;
    weft.fork_worker("box", "").await;
    let head = from_fork(&weft, A_FILE).await.head().parse().unwrap();
    weft.client
        .approve(weft.latest(1).await.head.id)
        .await
        .unwrap();
    assert!(weft.verdict(&head).await);
    assert!(weft.verdict(&weft.push(2, A_FILE).await).await);
    assert_eq!(cell(&weft.latest(2).await, "check").reused_from, None);
}

#[tokio::test]
async fn an_attempt_gets_only_its_own_secrets_and_needs() {
    let weft = Weft::start(
        "jobs:
           build: {per: run, run: x, artifacts: [out]}
           test: {per: run, needs: build, secrets: [MINE], run: x}",
    )
    .await;
    for name in ["MINE", "OTHER"] {
        weft.cli(&format!("secret set {name}"))
            .stdin("a secret\r\n")
            .await
            .expect_code(0);
    }
    let (runner, mut builds, mut tests) = (weft.puppet("box").await, Vec::new(), Vec::new());
    for _ in 0..2 {
        weft.start_run("main").await;
        let build = runner.take().await;
        assert!(build.secrets.is_empty());
        runner
            .client
            .upload_artifacts(&build.attempt, "archive".into())
            .await
            .unwrap();
        runner.finish(&build, Verdict::Passed).await;
        builds.push(build.attempt.id);
        tests.push(runner.take().await);
    }
    assert_eq!(
        tests[0].secrets,
        [("MINE".into(), "a secret".into())].into()
    );
    let own = runner
        .client
        .need_artifacts(&tests[0].attempt, builds[0])
        .await
        .unwrap();
    assert_eq!(own.text().await.unwrap(), "archive");
    let refusal = runner
        .client
        .need_artifacts(&tests[0].attempt, builds[1])
        .await
        .unwrap_err();
    assert!(refusal.status().unwrap().is_client_error(), "{refusal}");
}

#[tokio::test]
async fn a_title_reaches_jobs_and_terminals_only_as_text() {
    let weft = Weft::start(r#"jobs: {say: {per: run, run: 'echo "$WEFT_PR_TITLE"'}}"#).await;
    weft.worker("box", "").await;
    let title = format!(
        "Use `fp8`, $(touch {}/ran) and ${{{{ arch }}}} \x1b[2J",
        weft.out.display()
    );
    weft.open(
        NewPull {
            title: &title,
            ..NewPull::default()
        },
        A_FILE,
    )
    .await;
    let run = weft.finished(weft.latest(1).await.head.id).await;
    assert_eq!(weft.log(&run, "say").await.trim_end(), title);
    assert!(!weft.out.join("ran").exists());
    let shown = weft
        .cli(&format!("show {}", run.head.id))
        .without("NO_COLOR")
        .env("CLICOLOR_FORCE", "1")
        .await;
    assert!(
        shown.stdout.contains("\u{fffd}[2J") && !shown.stdout.contains("\x1b[2J"),
        "{}",
        shown.stdout
    );
}
