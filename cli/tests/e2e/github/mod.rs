//! Weft as people meet it on GitHub, and GitHub at its worst.

mod checks;
mod commands;
pub(crate) mod contract;
mod faults;
mod installations;
mod proxy;
mod pulls;
mod setup;
mod sign_in;
mod webhooks;

use std::time::Duration;

use weft_demo::github::{Check, NewPull, Pull, State};
use weft_protocol::Timestamp;

use crate::harness::*;

/// `check` fails while the commit or `$OUT` holds a file named `broken`, and waits while `$OUT` holds `hold`.
const PIPELINE: &str = r#"
triggers: {push: false}
jobs:
  check:
    per: run
    run: while [ -e $OUT/hold ]; do sleep 0.1; done; test ! -e broken -a ! -e $OUT/broken
  slow: {per: run, when: {labels: thorough}, run: "true"}
"#;

/// The AMD guard builds on CUDA changes. That build fails as a compiler would while `$OUT/broken` exists.
const MATRIX: &str = r#"
targets:
  nvidia: {archs: [sm_75, {name: sm_90, build_only: true}], toolkits: [12.8]}
  amd: {archs: [gfx90a], toolkits: [6.4], when: {code: hip}}
triggers: {push: false}
jobs:
  build:
    run: |
      if [ "$WEFT_VENDOR" = amd -a -e $OUT/broken ]; then
        echo "conv.cu:2:5: error: use of undeclared identifier '__dp4a'"; exit 1
      fi
  test: {needs: build, gpus: 1, run: "true"}
"#;
const FLEET: &str = "--gpu sm_75 --toolkit cuda=12.8 --toolkit rocm=6.4";
const KERNEL: Files = &[("conv.cu", "__global__ void conv() {\n    __dp4a();\n}\n")];
const FINE: Files = &[("a.c", "int a;\n")];
const BROKEN: Files = &[("broken", "\n")];
const RECONCILE: Duration = Duration::from_secs(24 * 60 * 60);
/// In which the pace allows a whole burst of writes again.
const FULL_BURST: Duration = Duration::from_secs(12);

/// These stories move the clock past pauses, so nothing else may depend on it.
fn story(pipeline: &str, access: Access) -> Builder {
    Weft::with(pipeline).access(access).config(|config| {
        (config.reconcile, config.lease, config.no_runner_timeout) = (RECONCILE, RECONCILE * 30, RECONCILE * 30);
    })
}

/// With the App installed, and a worker.
async fn with_app(pipeline: &str) -> Weft {
    staffed(story(pipeline, Access::App)).await
}

async fn staffed(story: Builder) -> Weft {
    let weft = story.start().await;
    weft.fork_worker("box", FLEET).await;
    weft
}

async fn open(weft: &Weft, files: Files<'_>) -> Pull {
    weft.open(NewPull::default(), files).await
}

async fn open_from_fork(weft: &Weft, files: Files<'_>) -> Pull {
    weft.open(NewPull { fork: true, ..NewPull::default() }, files).await
}

/// Makes `$OUT/NAME` go away.
fn mend(weft: &Weft, name: &str) {
    std::fs::remove_file(weft.out.join(name)).unwrap();
}

/// Lets time pass until the server has nothing left to do or to tell GitHub.
async fn caught_up(weft: &Weft) {
    let mut database = weft.database.connect().await;
    until("the server to catch up", async || {
        let tasks = "select bool_or(holder is not null or due_at <= $1), min(due_at) filter (where lane <> 'upkeep') from tasks";
        let (busy, next): (bool, Option<Timestamp>) =
            sqlx::query_as(tasks).bind(weft.clock.now()).fetch_one(&mut database).await.unwrap();
        if let Some(next) = next.filter(|_| !busy) {
            weft.clock.advance((next - weft.clock.now()).to_std().unwrap_or_default() + FULL_BURST);
        }
        !busy && next.is_none()
    })
    .await;
}

async fn reconciled(weft: &Weft) {
    caught_up(weft).await;
    weft.clock.advance(RECONCILE);
    caught_up(weft).await;
}

/// Lets time pass until the gate on `commit` is in `state`, and all else has been told too.
async fn gate_becomes(weft: &Weft, commit: &str, state: State) -> Check {
    until(&format!("the gate to be {state:?}"), async || {
        caught_up(weft).await;
        weft.repo.gate(commit).is_some_and(|gate| gate.state == state)
    })
    .await;
    caught_up(weft).await;
    weft.repo.gate(commit).unwrap()
}

/// Comments, and gives Weft's reaction.
async fn say(weft: &Weft, pull: &Pull, login: &str, text: &str) -> String {
    let comment = pull.comment(login, text).await.unwrap();
    caught_up(weft).await;
    pull.reactions(comment).concat()
}

fn writes(weft: &Weft) -> usize {
    weft.github.exchanges().iter().filter(|exchange| exchange.is_write()).count()
}

async fn audited(weft: &Weft, action: &str) -> Vec<(String, String)> {
    let entries = weft.client.audit_log().await.unwrap().into_iter().filter(|entry| entry.action == action);
    entries.map(|entry| (entry.actor, entry.detail)).collect()
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is missing from:\n{text}");
    }
}
