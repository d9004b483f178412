//! Tells GitHub how runs stand: the gate first, then a check for each architecture, and the comment.
//!
//! Each is sent only at its milestones. However many cells a run has and however long it takes, the gate costs at most
//! nine writes, an architecture three, and the comment four.

mod archs;
mod checks;
mod comment;
mod gate;
mod grid;
mod render;

use std::time::Duration;

use weft_protocol::{PullNumber, RepoId, Sha};

pub(super) use archs::{arch_of, send_archs};
pub(super) use checks::{APPROVE_BUTTON, RETRY_BUTTON};
pub(super) use comment::send_comment;
pub(crate) use gate::until_gate_is_shut;

use super::client::Client;
use super::error::settle;
use super::jobs::{Job, on_github};
use crate::app::App;
use crate::tasks::{Next, Task};

/// The one name that branch protection requires.
const GATE: &str = "weft";
/// Lets the cells that end together be reported together.
const GATHER: Duration = Duration::from_secs(1);

/// Sends the gate of `commit` if GitHub does not show it yet, and has the details follow.
pub(crate) async fn report(app: &App, repo: RepoId, commit: &Sha) -> anyhow::Result<Next> {
    settle(gate_then_details(app, repo, commit).await)
}

async fn gate_then_details(app: &App, repo: RepoId, commit: &Sha) -> anyhow::Result<Next> {
    let Some(known) = on_github(app, repo).await? else { return Ok(Next::Done) };
    let Some(sent) = gate::send(&Client::of(app, &known).await?, repo, commit).await? else { return Ok(Next::Done) };

    let mut tx = app.begin().await?;
    let due = if sent.is_running { tx.now + GATHER } else { tx.now };
    tx.enqueue_at(Task::GitHub(Job::Archs { repo, commit: commit.clone() }), due);
    let pulls = sqlx::query_scalar!(
        "select distinct pr from runs where repo_id = $1 and commit = $2 and event = 'pull_request' and not superseded",
        repo.0,
        commit.as_str()
    );
    for number in pulls.fetch_all(&mut *tx).await?.into_iter().flatten().map(PullNumber) {
        tx.enqueue_at(Task::GitHub(Job::Comment { repo, number }), due);
    }
    tx.commit().await?;
    Ok(sent.next)
}

/// Tries again what open pull requests could not be told: GitHub refused it, or their repository was out of Weft.
pub(super) async fn resend(app: &App, repo: RepoId) -> anyhow::Result<()> {
    let mut tx = app.begin().await?;
    let commits = sqlx::query_scalar!(
        r#"select distinct head as "head: Sha" from pulls p
           where repo_id = $1 and open
               and exists (select from github_checks c where c.repo_id = $1 and c.commit = p.head and (c.unsure
                   or coalesce(c.shown->>'conclusion', 'action_required') = 'action_required'
                       and (select finished_at is not null from runs where id = p.run_id)))"#,
        repo.0
    );
    for commit in commits.fetch_all(&mut *tx).await? {
        tx.enqueue(Task::Report { repo, commit });
    }
    Ok(tx.commit().await?)
}
