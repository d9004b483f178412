//! While git or the blob store is away the gate waits and says so. It fails after 15 minutes, and starts again by itself.

use std::time::Duration;

use super::*;

/// The gate names a cause by one of these words.
type Cause = &'static [&'static str];

const GIT: Cause = &["git", "fetch"];
const BLOB_STORE: Cause = &["blob"];

/// `build` waits while `$OUT` holds `hold-build`, and `data` while it holds `hold-data`.
const STAGES: &str = r#"
triggers: {push: false}
jobs:
  lint: {per: run, run: "true"}
  build:
    per: run
    needs: lint
    artifacts: [built]
    run: while [ -e $OUT/hold-build ]; do sleep 0.1; done; touch built
  data: {per: run, needs: build, run: "while [ -e $OUT/hold-data ]; do sleep 0.1; done"}
  test: {per: run, needs: [build, data], run: "test -e built"}
"#;

/// Puts a file in the place of the store's folder, so that not even root can read or write there.
fn take_blob_store_away(weft: &Weft) {
    let store = weft.home.join("server/blobs");
    std::fs::rename(&store, store.with_extension("away")).unwrap();
    std::fs::write(store, "").unwrap();
}

fn bring_blob_store_back(weft: &Weft) {
    let store = weft.home.join("server/blobs");
    std::fs::remove_file(&store).unwrap();
    std::fs::rename(store.with_extension("away"), store).unwrap();
}

/// Lets the seconds go by until the gate is as wanted, or has failed. It does not wait for tasks, which may hang.
async fn watch_gate(weft: &Weft, commit: &str, wanted: impl Fn(&str) -> bool) -> (State, String) {
    let gate = until("the gate to tell of the outage", async || {
        weft.clock.advance(Duration::from_secs(1));
        weft.repo
            .gate(commit)
            .filter(|gate| gate.state != State::Pending || wanted(&gate.title))
    });
    let gate = gate.await;
    (gate.state, gate.title)
}

async fn waits_for(weft: &Weft, commit: &str, cause: Cause) {
    let names_cause = |title: &str| cause.iter().any(|word| title.to_lowercase().contains(word));
    let (state, title) = watch_gate(weft, commit, |title| {
        title.starts_with("Waiting") && names_cause(title)
    })
    .await;
    assert_eq!(state, State::Pending, "{title}");
}

/// The run fails for want of an answer, which the CLI tells from a failure of the change.
async fn gives_up(weft: &Weft, commit: &str) {
    weft.clock.advance(16 * MINUTE);
    let (state, title) = watch_gate(weft, commit, |_| false).await;
    assert_eq!(state, State::Failed, "{title}");
    let run = weft
        .runs()
        .await
        .into_iter()
        .find(|run| run.commit.as_str() == commit)
        .unwrap();
    assert_eq!(run.status, RunStatus::Failed);
    weft.cli(&format!("show {} --wait", run.id))
        .await
        .expect_code(3);
}

/// With nobody's help, and sooner than reconciliation comes round.
async fn recovers(weft: &Weft, commit: &str) -> Run {
    for _ in 0..4 {
        let_pass(weft, MINUTE / 2).await;
    }
    gate_shows(weft, commit, State::Passed).await;
    ended_on(weft, commit).await
}

/// Starts a run of [`STAGES`], and takes the blob store away while `job` is held.
async fn lose_blob_store_during(job: &str) -> (Weft, String) {
    let weft = start(STAGES).await;
    let hold = format!("hold-{job}");
    weft.release(&hold);
    let head = open(&weft, FINE).await.head();
    weft.until_cell(weft.latest(1).await.head.id, job, CellStatus::Running)
        .await;
    caught_up(&weft).await;
    take_blob_store_away(&weft);
    mend(&weft, &hold);
    (weft, head)
}

#[tokio::test]
async fn the_gate_stays_pending_through_ten_minutes_without_git() {
    let weft = start(PIPELINE).await;
    weft.github.faults(|faults| faults.git_outage = true);
    let head = open(&weft, FINE).await.head();
    let began = weft.clock.now();
    waits_for(&weft, &head, GIT).await;
    while weft.clock.now() < began + 10 * MINUTE {
        let_pass(&weft, MINUTE).await;
    }

    weft.github.faults(|faults| faults.git_outage = false);
    recovers(&weft, &head).await;
    assert_eq!(gate_history(&weft, &head), [State::Pending, State::Passed]);
}

#[tokio::test]
async fn a_run_gives_up_on_a_failing_git_and_starts_again_when_it_is_back() {
    let weft = start(PIPELINE).await;
    weft.github.faults(|faults| faults.git_outage = true);
    let head = open(&weft, FINE).await.head();
    waits_for(&weft, &head, GIT).await;
    gives_up(&weft, &head).await;

    let_pass(&weft, 5 * MINUTE).await;
    assert_eq!(gate_history(&weft, &head), [State::Pending, State::Failed]);
    weft.github.faults(|faults| faults.git_outage = false);
    recovers(&weft, &head).await;
}

#[tokio::test]
async fn a_run_gives_up_on_a_hung_git_and_starts_again_when_it_answers() {
    let weft = start(PIPELINE).await;
    weft.github.faults(|faults| faults.hang_git = true);
    let head = open(&weft, FINE).await.head();
    waits_for(&weft, &head, GIT).await;
    gives_up(&weft, &head).await;
    weft.github.faults(|faults| faults.hang_git = false);
    recovers(&weft, &head).await;
}

#[tokio::test]
async fn passed_cells_are_kept_while_a_new_plan_waits_for_git() {
    let weft = start(&PIPELINE.replace(r#""false""#, r#""true""#)).await;
    let pull = green(&weft).await;
    lose_mirrors(&weft);
    weft.github.faults(|faults| faults.git_outage = true);
    pull.label("strict").await.unwrap();
    gate_shows(&weft, &pull.head(), State::Pending).await;
    waits_for(&weft, &pull.head(), GIT).await;
    gives_up(&weft, &pull.head()).await;

    weft.github.faults(|faults| faults.git_outage = false);
    let run = recovers(&weft, &pull.head()).await;
    assert_eq!(
        ["check", "strict"].map(|id| cell(&run, id).attempts.len()),
        [1, 1]
    );
}

#[tokio::test]
async fn planning_waits_for_the_blob_store() {
    let weft = start(PIPELINE).await;
    take_blob_store_away(&weft);
    let head = open(&weft, FINE).await.head();
    waits_for(&weft, &head, BLOB_STORE).await;
    gives_up(&weft, &head).await;
    bring_blob_store_back(&weft);
    recovers(&weft, &head).await;
}

#[tokio::test]
async fn an_upload_outlasts_a_short_outage_of_the_blob_store() {
    let (weft, head) = lose_blob_store_during("build").await;
    waits_for(&weft, &head, BLOB_STORE).await;
    bring_blob_store_back(&weft);
    recovers(&weft, &head).await;
    assert_never_shown(&weft, &head, State::Failed);
}

#[tokio::test]
async fn a_run_that_gave_up_on_an_upload_starts_again_with_its_passes() {
    let (weft, head) = lose_blob_store_during("build").await;
    waits_for(&weft, &head, BLOB_STORE).await;
    gives_up(&weft, &head).await;
    bring_blob_store_back(&weft);
    assert_eq!(
        cell(&recovers(&weft, &head).await, "lint").attempts.len(),
        1
    );
}

#[tokio::test]
async fn a_run_that_gave_up_on_a_download_starts_again_with_its_passes() {
    let (weft, head) = lose_blob_store_during("data").await;
    waits_for(&weft, &head, BLOB_STORE).await;
    gives_up(&weft, &head).await;
    bring_blob_store_back(&weft);
    let run = recovers(&weft, &head).await;
    assert_eq!(
        ["lint", "build", "data"].map(|id| cell(&run, id).attempts.len()),
        [1; 3]
    );
}

#[tokio::test]
async fn a_merge_group_waits_for_git() {
    let weft = staffed(story(PIPELINE, Access::App)).await;
    let pull = green(&weft).await;
    weft.github.faults(|faults| faults.git_outage = true);
    let group = pull.enqueue().await.unwrap();
    waits_for(&weft, &group, GIT).await;
    gives_up(&weft, &group).await;
    weft.github.faults(|faults| faults.git_outage = false);
    recovers(&weft, &group).await;
}

#[tokio::test]
async fn a_merge_group_waits_for_its_commit_to_reach_the_remote() {
    let weft = staffed(story(PIPELINE, Access::App)).await;
    let pull = green(&weft).await;
    weft.github.faults(|faults| faults.delay_group_refs = true);
    let group = pull.enqueue().await.unwrap();
    waits_for(&weft, &group, &["git", "fetch", "commit"]).await;
    let_pass(&weft, MINUTE).await;

    pull.publish_group().await.unwrap();
    recovers(&weft, &group).await;
    assert_never_shown(&weft, &group, State::Failed);
}
