//! The gate is green only while that is true, and says why while it cannot answer.

mod drafts;
mod merge_queue;
mod outages;
mod reuse;
mod shared_commits;
mod waivers;
mod withdrawal;

use weft_demo::github::{NewPull, Pull, State};
use weft_protocol::{CellStatus, Run, RunStatus};

use crate::harness::*;

/// `check` fails while the commit or `$OUT` holds a file named `broken`. The other two fail wherever they apply.
const PIPELINE: &str = r#"
triggers: {push: false}
jobs:
  check: {per: run, run: "test ! -e broken -a ! -e $OUT/broken"}
  strict: {per: run, when: {labels: strict}, run: "false"}
  compat: {per: run, when: {branches: [next]}, run: "false"}
"#;
const FINE: Files = &[("a.c", "int a;\n")];
const BROKEN: Files = &[("broken", "\n")];

/// With a branch `next` beside `main`, and no worker.
async fn unstaffed(story: Builder) -> Weft {
    let weft = story.start().await;
    weft.repo.create_branch("next", "main").await.unwrap();
    caught_up(&weft).await;
    weft
}

async fn staffed(story: Builder) -> Weft {
    let weft = unstaffed(story).await;
    weft.fork_worker("box", "").await;
    weft
}

/// With a token, so that every state of a gate stays on record, and with a worker.
async fn start(pipeline: &str) -> Weft {
    staffed(story(pipeline, Access::Token)).await
}

fn without_drafts(pipeline: &str) -> String {
    pipeline.replace("push: false", "push: false, pull_request: {drafts: false}")
}

/// Opens a pull request, and sees it pass.
async fn green(weft: &Weft) -> Pull {
    let pull = open(weft, FINE).await;
    gate_becomes(weft, &pull.head(), State::Passed).await;
    pull
}

/// Opens a pull request on which `check` fails, and sees that.
async fn red(weft: &Weft) -> Pull {
    let pull = open(weft, BROKEN).await;
    gate_becomes(weft, &pull.head(), State::Failed).await;
    pull
}

/// Opens another pull request whose head is `commit`.
async fn propose(weft: &Weft, commit: &str, pull: NewPull<'_>) -> Pull {
    let branch = format!("copy-{}", weft.repo.pulls().len());
    weft.repo.create_branch(&branch, commit).await.unwrap();
    weft.open(
        NewPull {
            branch: Some(&branch),
            ..pull
        },
        &[],
    )
    .await
}

/// After this, the server can plan nothing without a fetch.
fn lose_mirrors(weft: &Weft) {
    std::fs::remove_dir_all(weft.home.join("server/mirrors")).unwrap();
}

#[track_caller]
fn assert_never_shown(weft: &Weft, commit: &str, state: State) {
    let history = gate_history(weft, commit);
    assert!(
        !history.contains(&state),
        "the gate was {state:?}: {history:?}"
    );
}
