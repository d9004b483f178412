//! Whose code runs without approval, and with what.

use weft_demo::github::{DEPENDABOT, OUTSIDER, STRANGER};
use weft_protocol::Finding;

use super::*;

/// `test` needs its secret.
const WITH_SECRET: &str = r#"
triggers: {push: {branches: ["**"]}}
jobs:
  lint: {per: run, run: "true"}
  test: {per: run, secrets: [KEY], run: 'test -n "${KEY:-}"'}
"#;

/// With no worker, since only the start of a run matters.
async fn with_rules(rules: &str) -> Weft {
    let weft = story(PIPELINE, Access::App).start().await;
    set(&weft, &format!("--auto-approve {rules}")).await;
    weft
}

/// Whether a new pull request from the outsider's fork may run.
async fn is_approved(weft: &Weft, author: &str, files: Files<'_>) -> bool {
    let title = format!("Change {}", weft.repo.pulls().len());
    let pull = NewPull {
        title: &title,
        fork: true,
        author: Some(author),
        ..NewPull::default()
    };
    let pull = weft.open(pull, files).await;
    let run = run_on(weft, &pull.head()).await;
    assert!(run.head.fork);
    let is_approved = run.head.status == RunStatus::Running;
    let was_asked = weft
        .repo
        .check_history(&pull.head())
        .iter()
        .any(|check| check.buttons == ["approve"]);
    assert_eq!(
        (was_asked, !pull.replies().is_empty()),
        (!is_approved, !is_approved)
    );
    is_approved
}

#[tokio::test]
async fn a_named_person_is_approved_unless_the_pipeline_changes_or_the_fork_is_anothers() {
    let weft = with_rules("@outsider").await;
    assert!(is_approved(&weft, OUTSIDER, FINE).await);
    assert_says(
        &audited(&weft, "run.approve").await[0].1,
        &["of outsider, by the rule @outsider"],
    );
    assert!(
        !is_approved(
            &weft,
            OUTSIDER,
            &[(".weft.yml", "jobs: {test: {per: run, run: 'true'}}")]
        )
        .await
    );
    assert!(!is_approved(&weft, STRANGER, FINE).await);

    set(&weft, "--auto-approve @stranger").await;
    assert!(!is_approved(&weft, STRANGER, FINE).await);
    set(&weft, "--no-auto-approve").await;
    assert!(!is_approved(&weft, OUTSIDER, FINE).await);
    for (rule, advice) in [
        ("@nobody", "GitHub knows no @nobody"),
        ("outsider", "`@LOGIN`"),
    ] {
        weft.cli(&format!("repo add {REPO} --auto-approve {rule}"))
            .await
            .expect_code(2)
            .expect_text(advice);
    }
}

#[tokio::test]
async fn a_member_is_approved_if_the_app_can_see_that() {
    let weft = with_rules("members").await;
    assert!(!is_approved(&weft, OUTSIDER, FINE).await);
    weft.github.add_member(OUTSIDER, false);
    assert!(!is_approved(&weft, OUTSIDER, FINE).await);
    weft.cli("doctor --github")
        .await
        .expect_text("members: read");
    weft.github.set_app_permission("members", Some("read"));
    assert!(is_approved(&weft, OUTSIDER, FINE).await);
    weft.github.set_app_permission("members", None);
    weft.github.add_member(OUTSIDER, true);
    assert!(is_approved(&weft, OUTSIDER, FINE).await);
    assert_says(
        &audited(&weft, "run.approve").await[0].1,
        &["by the rule members"],
    );
}

#[tokio::test]
async fn only_a_merged_pull_request_of_their_own_approves_a_contributor() {
    let weft = with_rules("merged").await;
    open(&weft, DOCS).await.merge().await.unwrap();
    open_from_fork(&weft, FINE).await.close().await.unwrap();
    assert!(!is_approved(&weft, OUTSIDER, FINE).await);
    weft.repo.pull(3).merge().await.unwrap();
    assert!(is_approved(&weft, OUTSIDER, BROKEN).await);
    crate::github::contract::check(&weft.github);
}

#[tokio::test]
async fn an_approved_fork_gets_no_secret_and_is_not_blamed_for_that() {
    let weft = story(WITH_SECRET, Access::App).start().await;
    set(&weft, "--auto-approve @outsider").await;
    weft.cli("secret set KEY")
        .stdin("hunter2")
        .await
        .expect_code(0);
    weft.worker("trusted", "").await;
    assert_eq!(weft.run("main").await.head.status, RunStatus::Passed);
    let pull = open_from_fork(&weft, FINE).await;
    let run = run_on(&weft, &pull.head()).await;
    assert_eq!(cell(&run, "lint").status, CellStatus::Queued);

    weft.fork_worker("confined", "").await;
    let gate = gate_becomes(&weft, &pull.head(), State::Failed).await;
    assert_says(&gate.title, &["A secret was withheld"]);
    assert_says(&pull.replies().concat(), &["ran without KEY"]);
    let run = run_on(&weft, &pull.head()).await;
    assert_eq!(cell(&run, "test").finding, Some(Finding::Infrastructure));
    assert_eq!(weft.runs().await.len(), 2, "no baseline is run");
}

#[tokio::test]
async fn dependabot_and_whoever_cannot_push_are_trusted_as_a_fork_is() {
    let weft = story(WITH_SECRET, Access::App).start().await;
    let propose = async |branch: &str, author| {
        weft.commit(branch, &[("requirements.txt", branch)]).await;
        let pull = NewPull {
            branch: Some(branch),
            author: Some(author),
            ..NewPull::default()
        };
        let number = weft.open(pull, &[]).await.number();
        caught_up(&weft).await;
        weft.latest(number).await.head
    };
    let update = propose("dependabot/pip/numpy-3", DEPENDABOT).await;
    assert_eq!(
        (update.fork, update.status),
        (true, RunStatus::AwaitingApproval)
    );
    assert_eq!(
        weft.runs().await.len(),
        1,
        "its push would have had the secret"
    );
    assert!(propose("old-work", OUTSIDER).await.fork);
    assert!(!propose("backport", "backports[bot]").await.fork);

    set(&weft, "--auto-approve @dependabot[bot]").await;
    let update = propose("dependabot/pip/torch-3", DEPENDABOT).await;
    assert_eq!((update.fork, update.status), (true, RunStatus::Running));
}

#[tokio::test]
async fn a_forks_new_submodule_is_fetched_with_credentials_only_if_it_is_public() {
    let pipeline =
        "jobs: {test: {per: run, checkout: {submodules: true}, run: test -e library/a.c}}";
    let weft = staffed(story(pipeline, Access::Token)).await;
    set(&weft, "--auto-approve @outsider").await;
    weft.github
        .faults(|faults| faults.throttle_anonymous_git = true);
    for (name, is_public) in [("secret", false), ("open", true)] {
        let library = weft
            .github
            .create_repo(&format!("acme/{name}"), FINE)
            .await
            .unwrap();
        if is_public {
            library.make_public().await.unwrap();
        }
        let modules = format!("[submodule \"library\"]\npath = library\nurl = ../{name}.git\n");
        let link = format!(
            "{}{}",
            weft_demo::github::SUBMODULE_AT,
            library.tip("main").unwrap()
        );
        let pull = open_from_fork(&weft, &[(".gitmodules", &modules), ("library", &link)]).await;
        let run = until("the run to end", async || {
            let_pass(&weft, MINUTE).await;
            Some(weft.latest(pull.number()).await).filter(|run| run.head.status.is_finished())
        });
        assert_eq!(run.await.head.status == RunStatus::Passed, is_public);
    }
}
