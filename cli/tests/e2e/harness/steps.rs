//! The steps of stories that are played on GitHub, and that move the clock past the server's pauses.

use std::time::Duration;

use weft_demo::github::{Check, NewPull, Pull, State};
use weft_protocol::{Run, Timestamp};

use super::{Access, Builder, Files, Weft, until};

pub(crate) const MINUTE: Duration = Duration::from_secs(60);
/// In which the pace allows a whole burst of writes again.
pub(crate) const FULL_BURST: Duration = Duration::from_secs(12);
/// Longer than any pause, and short enough that reconciliation still finds a merge group young.
const RECONCILE: Duration = Duration::from_secs(2 * 60 * 60);
const MONTH: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// These stories move the clock past pauses, so nothing else may depend on it.
pub(crate) fn story(pipeline: &str, access: Access) -> Builder {
    Weft::with(pipeline).access(access).config(|config| {
        config.reconcile = RECONCILE;
        config.lease = MONTH;
        config.no_runner_timeout = MONTH;
    })
}

pub(crate) async fn open(weft: &Weft, files: Files<'_>) -> Pull {
    weft.open(NewPull::default(), files).await
}

pub(crate) async fn open_from_fork(weft: &Weft, files: Files<'_>) -> Pull {
    weft.open(
        NewPull {
            fork: true,
            ..NewPull::default()
        },
        files,
    )
    .await
}

/// Makes `$OUT/NAME` go away.
pub(crate) fn mend(weft: &Weft, name: &str) {
    std::fs::remove_file(weft.out.join(name)).unwrap();
}

/// Lets time pass until the server has nothing left to do or to tell GitHub.
pub(crate) async fn caught_up(weft: &Weft) {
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

pub(crate) async fn reconciled(weft: &Weft) {
    caught_up(weft).await;
    weft.clock.advance(RECONCILE);
    caught_up(weft).await;
}

/// Lets time pass until the gate on `commit` is in `state`, and all else has been told too.
pub(crate) async fn gate_becomes(weft: &Weft, commit: &str, state: State) -> Check {
    until(&format!("the gate to be {state:?}"), async || {
        caught_up(weft).await;
        weft.repo
            .gate(commit)
            .is_some_and(|gate| gate.state == state)
    })
    .await;
    caught_up(weft).await;
    weft.repo.gate(commit).unwrap()
}

/// Comments, and gives Weft's reaction.
pub(crate) async fn say(weft: &Weft, pull: &Pull, login: &str, text: &str) -> String {
    let comment = pull.comment(login, text).await.unwrap();
    caught_up(weft).await;
    pull.reactions(comment).concat()
}

pub(crate) fn writes(weft: &Weft) -> usize {
    weft.github
        .exchanges()
        .iter()
        .filter(|exchange| exchange.is_write())
        .count()
}

pub(crate) async fn audited(weft: &Weft, action: &str) -> Vec<(String, String)> {
    let entries = weft
        .client
        .audit_log()
        .await
        .unwrap()
        .into_iter()
        .filter(|entry| entry.action == action);
    entries.map(|entry| (entry.actor, entry.detail)).collect()
}

#[track_caller]
pub(crate) fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is missing from:\n{text}");
    }
}

/// Advances the clock, and waits for what that makes due. Unlike [`caught_up`], it ends while something is retried.
pub(crate) async fn let_pass(weft: &Weft, period: Duration) {
    weft.clock.advance(period);
    weft.settle().await;
}

/// Waits for the gate on `commit` to be in `state`, with no help from the clock, and whatever else the server is at.
pub(crate) async fn gate_shows(weft: &Weft, commit: &str, state: State) -> String {
    weft.until_gate(&commit.parse().unwrap(), state).await
}

/// The states that the gate on `commit` went through, without repeats. Of a check run, only its last state is kept.
pub(crate) fn gate_history(weft: &Weft, commit: &str) -> Vec<State> {
    let gates = weft
        .repo
        .check_history(commit)
        .into_iter()
        .filter(|check| check.name == "weft");
    let mut states: Vec<_> = gates.map(|gate| gate.state).collect();
    states.dedup();
    states
}

/// The newest run of `commit` that is no other's helper, once the server has caught up.
pub(crate) async fn run_on(weft: &Weft, commit: &str) -> Run {
    caught_up(weft).await;
    let run = weft
        .runs()
        .await
        .into_iter()
        .find(|run| run.commit.as_str() == commit && run.parent.is_none());
    weft.client
        .run(run.unwrap_or_else(|| panic!("{commit} has no run")).id)
        .await
        .unwrap()
}

/// [`run_on`], at its end.
pub(crate) async fn ended_on(weft: &Weft, commit: &str) -> Run {
    weft.finished(run_on(weft, commit).await.head.id).await
}
