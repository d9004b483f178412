//! A success is taken back as soon as its plan may be out of date, and before all other work.

use weft_demo::github::MAINTAINER;
use weft_protocol::worker::Verdict;

use super::*;

/// The edit makes a green gate pending while nothing can be fetched, and the new plan then fails.
async fn is_withdrawn_by(pipeline: &str, edit: impl AsyncFnOnce(&Pull)) {
    let weft = start(pipeline).await;
    let pull = green(&weft).await;
    lose_mirrors(&weft);
    weft.github.faults(|faults| faults.hang_git = true);
    edit(&pull).await;
    gate_shows(&weft, &pull.head(), State::Pending).await;
    assert_eq!(weft.latest(1).await.head.status, RunStatus::Running);

    weft.github.faults(|faults| faults.hang_git = false);
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    assert_eq!(
        gate_history(&weft, &pull.head()),
        [State::Pending, State::Passed, State::Pending, State::Failed]
    );
    assert_eq!(weft.runs_of(1).await.len(), 1);
}

/// Returns once the server knows of the label, even if its tasks hang. The title that follows it shows that.
async fn label_and_be_heard(weft: &Weft, pull: &Pull) {
    pull.label("strict").await.unwrap();
    pull.set_title("Labelled").await.unwrap();
    until("the label to be heard of", async || {
        weft.latest(pull.number()).await.head.title == "Labelled"
    })
    .await;
}

#[tokio::test]
async fn a_label_that_a_job_names_takes_a_success_back() {
    is_withdrawn_by(PIPELINE, async |pull| pull.label("strict").await.unwrap()).await;
}

#[tokio::test]
async fn a_label_that_asks_for_cells_takes_a_success_back() {
    is_withdrawn_by(PIPELINE, async |pull| {
        pull.label("weft:job=strict").await.unwrap()
    })
    .await;
}

#[tokio::test]
async fn a_comment_that_asks_for_cells_takes_a_success_back() {
    is_withdrawn_by(PIPELINE, async |pull| {
        pull.comment(MAINTAINER, "/weft run job=strict")
            .await
            .unwrap();
    })
    .await;
}

#[tokio::test]
async fn a_title_that_names_another_architecture_takes_a_success_back() {
    let pipeline = r#"
targets: {nvidia: {archs: [sm_75, sm_90]}}
triggers: {push: false, pull_request: {cells: sm_75}}
jobs: {build: {toolkit: self, run: 'test "$WEFT_ARCH" = sm_75'}}"#;
    is_withdrawn_by(pipeline, async |pull| {
        pull.set_title("Tune for sm_90").await.unwrap()
    })
    .await;
}

#[tokio::test]
async fn a_title_that_a_cell_reads_takes_a_success_back() {
    let pipeline = r#"{triggers: {push: false}, jobs: {title: {per: run, run: 'test "$WEFT_PR_TITLE" != Unfinished'}}}"#;
    is_withdrawn_by(pipeline, async |pull| {
        pull.set_title("Unfinished").await.unwrap()
    })
    .await;
}

#[tokio::test]
async fn an_edit_that_cannot_alter_the_plan_writes_nothing_and_plans_nothing() {
    let weft = start(PIPELINE).await;
    let pull = green(&weft).await;
    let ended = weft.latest(1).await.head.finished_at;
    let written = writes(&weft);
    let fetched = weft.github.git_requests();
    lose_mirrors(&weft);

    pull.label("documentation").await.unwrap();
    pull.set_title("A better title").await.unwrap();
    pull.set_draft(true).await.unwrap();
    let run = run_on(&weft, &pull.head()).await.head;
    assert_eq!(run.title, "A better title");
    assert_eq!(run.finished_at, ended);
    assert_eq!(writes(&weft), written);
    assert_eq!(
        weft.github.git_requests(),
        fetched,
        "a new plan needs the lost mirror"
    );
}

#[tokio::test]
async fn a_plan_that_a_label_overtook_during_its_fetch_does_not_pass() {
    let weft = start(&PIPELINE.replace("check: {", "check: {when: {labels: unused}, ")).await;
    weft.github.faults(|faults| faults.hang_git = true);
    let pull = open(&weft, FINE).await;
    gate_shows(&weft, &pull.head(), State::Pending).await;
    label_and_be_heard(&weft, &pull).await;

    weft.github.faults(|faults| faults.hang_git = false);
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    assert_never_shown(&weft, &pull.head(), State::Passed);
}

#[tokio::test]
async fn the_last_cell_of_an_outdated_plan_does_not_pass_the_run() {
    let weft = unstaffed(story(PIPELINE, Access::Token)).await;
    let runner = weft.puppet("box").await;
    let pull = open(&weft, FINE).await;
    let check = runner.take().await;
    caught_up(&weft).await;
    lose_mirrors(&weft);
    weft.github.faults(|faults| faults.hang_git = true);
    label_and_be_heard(&weft, &pull).await;
    runner.finish(&check, Verdict::Passed).await;
    assert_eq!(weft.latest(1).await.head.status, RunStatus::Running);

    weft.github.faults(|faults| faults.hang_git = false);
    runner.play(Verdict::Failed).await;
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    assert_never_shown(&weft, &pull.head(), State::Passed);
}

#[tokio::test]
async fn a_cancelled_run_is_not_green_while_its_new_plan_cannot_be_made() {
    let weft = start(&format!(
        "{PIPELINE}  extra: {{per: run, optional: true, runs_on: nobody, run: x}}"
    ))
    .await;
    let pull = green(&weft).await;
    weft.client
        .cancel(weft.latest(1).await.head.id)
        .await
        .unwrap();
    gate_becomes(&weft, &pull.head(), State::Passed).await;

    lose_mirrors(&weft);
    weft.github.faults(|faults| faults.git_outage = true);
    pull.label("strict").await.unwrap();
    until("the success to be taken back", async || {
        pull.gate().unwrap().state != State::Passed
    })
    .await;
    for _ in 0..5 {
        let_pass(&weft, 4 * MINUTE).await;
        assert_ne!(pull.gate().unwrap().state, State::Passed);
    }
}

#[tokio::test]
async fn a_success_is_taken_back_before_most_of_a_crowd_gets_its_gates() {
    const CROWD: usize = 60;
    let weft = unstaffed(story(PIPELINE, Access::Token)).await;
    let pull = open(&weft, FINE).await;
    weft.puppet("box").await.play(Verdict::Passed).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    weft.github.faults(|faults| faults.hold_deliveries = true);
    for number in 0..CROWD {
        open(&weft, &[("b.c", &number.to_string())]).await;
    }

    weft.github.release_deliveries().await;
    let before = weft.github.exchanges().len();
    pull.retarget("next").await.unwrap();
    gate_shows(&weft, &pull.head(), State::Pending).await;
    let exchanges = weft.github.exchanges();
    let mut written = exchanges[before..]
        .iter()
        .filter(|exchange| exchange.is_write());
    let ahead = written
        .position(|write| write.path.ends_with(&pull.head()))
        .unwrap();
    assert!(ahead < CROWD / 2, "{ahead} writes went first");
}

#[tokio::test]
async fn gates_go_pending_while_fetches_of_branches_and_pull_requests_hang() {
    let weft = start(PIPELINE).await;
    let pull = green(&weft).await;
    weft.github.faults(|faults| faults.hang_git = true);
    // Each pushes a branch too, and a repository has fewer places for its tasks than this.
    let mut others = Vec::new();
    for number in 0..8 {
        others.push(open(&weft, &[("b.c", &number.to_string())]).await);
    }

    pull.retarget("next").await.unwrap();
    gate_shows(&weft, &pull.head(), State::Pending).await;
    for other in others {
        gate_shows(&weft, &other.head(), State::Pending).await;
    }
}
