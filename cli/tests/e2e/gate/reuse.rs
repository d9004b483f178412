//! A pass stands for another only if nothing that the cell could see differs, and nothing has failed since.

use weft_protocol::Retry;

use super::*;

const SECRET: &str =
    "{triggers: {push: false}, jobs: {check: {per: run, secrets: [HUB_KEY], run: 'true'}}}";
/// What it reads is in a file, where the pipeline does not show it.
const FROM_A_FILE: &str = "jobs: {check: {per: run, run: sh ci.sh}}";

fn reused(run: &Run) -> Vec<&str> {
    run.cells
        .iter()
        .filter(|cell| cell.reused_from.is_some())
        .map(|cell| cell.cell.id.as_str())
        .collect()
}

async fn is_reused_on(weft: &Weft, commit: &str) -> bool {
    cell(&ended_on(weft, commit).await, "check")
        .reused_from
        .is_some()
}

/// Gives a new head with the same tree.
async fn push_nothing(pull: &Pull) -> String {
    pull.push("Again", &[]).await.unwrap()
}

/// Opens another pull request with the tree of [`green`]'s, and gives its head.
async fn open_twin(weft: &Weft, pull: NewPull<'_>) -> String {
    let branch = format!("twin-{}", weft.repo.pulls().len());
    weft.repo.push(&branch, &branch, FINE).await.unwrap();
    weft.open(
        NewPull {
            branch: Some(&branch),
            ..pull
        },
        &[],
    )
    .await
    .head()
}

async fn with_script(script: &str) -> Weft {
    staffed(story(FROM_A_FILE, Access::Token).file("ci.sh", script)).await
}

async fn set_secret(weft: &Weft, value: &str) {
    weft.cli("secret set HUB_KEY")
        .stdin(value)
        .await
        .expect_code(0);
}

#[tokio::test]
async fn a_failed_retry_ends_reuse_until_the_next_pass() {
    let weft = start(PIPELINE).await;
    let pull = green(&weft).await;
    assert!(is_reused_on(&weft, &push_nothing(&pull).await).await);
    weft.release("broken");
    weft.client
        .retry(weft.latest(1).await.head.id, &Retry::default())
        .await
        .unwrap();
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    assert_eq!(
        ended_on(&weft, &push_nothing(&pull).await)
            .await
            .head
            .status,
        RunStatus::Failed
    );

    mend(&weft, "broken");
    assert!(!is_reused_on(&weft, &push_nothing(&pull).await).await);
    assert!(is_reused_on(&weft, &push_nothing(&pull).await).await);
}

#[tokio::test]
async fn a_failure_in_a_manual_run_of_the_same_tree_ends_reuse() {
    let weft = start(PIPELINE).await;
    let pull = green(&weft).await;
    weft.release("broken");
    assert_eq!(
        weft.run(&pull.branch()).await.head.status,
        RunStatus::Failed
    );
    assert_eq!(
        ended_on(&weft, &push_nothing(&pull).await)
            .await
            .head
            .status,
        RunStatus::Failed
    );
}

#[tokio::test]
async fn a_pass_is_reused_only_while_its_secret_keeps_its_value() {
    let weft = start(SECRET).await;
    set_secret(&weft, "correct-horse").await;
    let pull = green(&weft).await;
    assert!(is_reused_on(&weft, &push_nothing(&pull).await).await);
    set_secret(&weft, "battery-staple").await;
    assert!(!is_reused_on(&weft, &push_nothing(&pull).await).await);
}

#[tokio::test]
async fn a_pass_is_not_reused_once_its_secret_is_removed() {
    let weft = start(SECRET).await;
    set_secret(&weft, "correct-horse").await;
    let pull = green(&weft).await;
    weft.cli("secret remove HUB_KEY").await.expect_code(0);
    assert!(!is_reused_on(&weft, &push_nothing(&pull).await).await);
}

#[tokio::test]
async fn a_fork_does_not_reuse_a_pass_that_had_secrets() {
    let weft = start(SECRET).await;
    set_secret(&weft, "correct-horse").await;
    green(&weft).await;
    let head = open_twin(
        &weft,
        NewPull {
            fork: true,
            ..NewPull::default()
        },
    )
    .await;
    weft.client
        .approve(run_on(&weft, &head).await.head.id)
        .await
        .unwrap();
    assert!(!is_reused_on(&weft, &head).await);
}

#[tokio::test]
async fn a_tree_that_names_no_variable_of_the_run_is_reused_everywhere() {
    let weft = with_script("echo $WEFT_ARCH").await;
    let pull = green(&weft).await;
    let twin = open_twin(
        &weft,
        NewPull {
            title: "Another",
            base: "next",
            ..NewPull::default()
        },
    )
    .await;
    assert!(is_reused_on(&weft, &twin).await);
    assert!(is_reused_on(&weft, &pull.enqueue().await.unwrap()).await);
}

#[tokio::test]
async fn a_tree_that_names_the_event_is_reused_only_for_the_same_event() {
    let weft = with_script("echo $WEFT_EVENT").await;
    let pull = green(&weft).await;
    assert!(is_reused_on(&weft, &open_twin(&weft, NewPull::default()).await).await);
    assert!(!is_reused_on(&weft, &pull.enqueue().await.unwrap()).await);
}

#[tokio::test]
async fn a_tree_that_names_the_branch_is_reused_only_on_the_same_branch() {
    let weft = with_script("echo $WEFT_BRANCH").await;
    green(&weft).await;
    assert!(is_reused_on(&weft, &open_twin(&weft, NewPull::default()).await).await);
    assert!(
        !is_reused_on(
            &weft,
            &open_twin(
                &weft,
                NewPull {
                    base: "next",
                    ..NewPull::default()
                }
            )
            .await
        )
        .await
    );
}

#[tokio::test]
async fn a_tree_that_names_the_commit_is_reused_only_on_the_same_commit() {
    let weft = with_script("echo $WEFT_COMMIT").await;
    let tip = weft.commit("main", FINE).await;
    ended_on(&weft, tip.as_str()).await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    assert!(is_reused_on(&weft, tip.as_str()).await);
    assert!(!is_reused_on(&weft, weft.commit("main", &[]).await.as_str()).await);
}

#[tokio::test]
async fn a_tree_that_names_the_pull_request_is_reused_only_in_the_same_one() {
    let weft = with_script("echo $WEFT_PR").await;
    let pull = green(&weft).await;
    assert!(is_reused_on(&weft, &push_nothing(&pull).await).await);
    assert!(!is_reused_on(&weft, &open_twin(&weft, NewPull::default()).await).await);
}

#[tokio::test]
async fn a_tree_that_names_the_title_is_reused_only_under_the_same_title() {
    let weft = with_script("echo $WEFT_PR_TITLE").await;
    green(&weft).await;
    assert!(is_reused_on(&weft, &open_twin(&weft, NewPull::default()).await).await);
    assert!(
        !is_reused_on(
            &weft,
            &open_twin(
                &weft,
                NewPull {
                    title: "Another",
                    ..NewPull::default()
                }
            )
            .await
        )
        .await
    );
}

#[tokio::test]
async fn a_new_title_runs_a_cell_again_that_reads_it_from_a_file() {
    let weft = with_script(r#"test "$WEFT_PR_TITLE" != Unfinished"#).await;
    let pull = green(&weft).await;
    pull.set_title("Unfinished").await.unwrap();
    assert_eq!(
        ended_on(&weft, &pull.head()).await.head.status,
        RunStatus::Failed
    );
    pull.set_title("Finished").await.unwrap();
    gate_becomes(&weft, &pull.head(), State::Passed).await;
}

#[tokio::test]
async fn reuse_never_opts_out_a_job_and_its_dependants() {
    let pipeline = "
triggers: {push: false}
jobs:
  lint: {per: run, run: 'true'}
  download: {per: run, needs: lint, reuse: never, run: 'true'}
  test: {per: run, needs: download, run: 'true'}";
    let weft = start(pipeline).await;
    let pull = open(&weft, FINE).await;
    let first = ended_on(&weft, &pull.head()).await.head;
    assert_eq!(first.status, RunStatus::Passed, "{}", first.summary);
    assert_eq!(
        reused(&ended_on(&weft, &push_nothing(&pull).await).await),
        ["lint"]
    );
}

#[tokio::test]
async fn a_gate_that_rests_on_declared_gpus_says_so_whether_reused_or_not() {
    let pipeline = "{targets: {nvidia: {archs: [sm_90]}}, triggers: {push: false}, jobs: {test: {gpus: 1, run: 'true'}}}";
    let weft = unstaffed(story(pipeline, Access::Token)).await;
    weft.worker("trial", "--gpu sm_90").await;
    let pull = green(&weft).await;
    assert_says(&pull.gate().unwrap().title, &["declared"]);

    let head = push_nothing(&pull).await;
    assert_eq!(reused(&ended_on(&weft, &head).await), ["test/sm_90"]);
    assert_says(
        &gate_becomes(&weft, &head, State::Passed).await.title,
        &["declared"],
    );
}

#[tokio::test]
async fn a_gate_that_needed_no_gpu_says_nothing_of_declared_ones() {
    let weft = unstaffed(story(PIPELINE, Access::Token)).await;
    weft.worker("trial", "--gpu sm_90").await;
    let title = green(&weft).await.gate().unwrap().title;
    assert!(!title.contains("declared"), "{title}");
}
