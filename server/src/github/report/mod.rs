//! Tells GitHub how runs stand: the gate first, then a check for each architecture, and the comment.
//!
//! Each is sent only at its milestones. However many cells a run has and however long it takes, the gate costs at most
//! nine writes, an architecture three, and the comment four.

mod archs;
mod checks;
mod comment;
mod gate;
mod grid;
mod marks;
mod render;
mod restore;

use std::time::Duration;

use weft_protocol::{PullNumber, RepoId, Sha};

pub(super) use archs::{arch_of, send_archs};
pub(super) use checks::{APPROVE_BUTTON, RETRY_BUTTON};
pub(super) use comment::send_comment;
pub(crate) use marks::send_marks;
pub(super) use marks::unpassed_under_mark;
pub(super) use restore::{doubt_gates, watch_database};

use super::client::Client;
use super::tasks::{GitHubTask, reported_on};
use crate::github::GitHub;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::{Next, Try};
use crate::runs;
use weft_model::gate::GateState;

/// The one name that branch protection requires.
pub(super) const GATE: &str = "weft";
/// Lets the cells that end together be reported together.
const GATHER: Duration = Duration::from_secs(1);

/// Sends the gate of `commit` if GitHub does not show it yet, and has the details follow.
pub(crate) async fn report(
    github: &GitHub,
    repo: RepoId,
    commit: &Sha,
    history: Try,
) -> Result<Next> {
    gate_then_details(github, repo, commit, history)
        .await
        .or_else(Error::unless_declined)
}

async fn gate_then_details(
    github: &GitHub,
    repo: RepoId,
    commit: &Sha,
    history: Try,
) -> Result<Next> {
    let Some(known) = reported_on(github, repo).await? else {
        return Ok(Next::Done);
    };
    let client = Client::of(github, &known).await?;
    restore::verify(&client, repo, commit).await?;
    let Some(sent) = gate::send(&client, repo, commit, history.track).await? else {
        return Ok(Next::Done);
    };
    if sent.gate.run.record.is_explaining && sent.next != Next::Done {
        return Ok(sent.next);
    }

    let mut tx = github.begin().await?;
    let due = if sent.gate.state == GateState::Pending {
        tx.now + GATHER
    } else {
        tx.now
    };
    tx.enqueue_at(
        GitHubTask::Archs {
            repo,
            commit: commit.clone(),
        },
        due,
    );
    let pulls = sqlx::query_scalar!(
        "select distinct pr from runs where repo_id = $1 and commit = $2 and event = 'pull_request' and not superseded",
        repo.0,
        commit.as_str()
    );
    for number in pulls
        .fetch_all(&mut *tx)
        .await?
        .into_iter()
        .flatten()
        .map(PullNumber)
    {
        tx.enqueue_at(GitHubTask::Comment { repo, number }, due);
    }
    tx.commit().await?;
    Ok(sent.next)
}

/// Tries again what open pull requests could not be told: GitHub refused it, or their repository was out of Weft.
pub(super) async fn resend(github: &GitHub, repo: RepoId) -> Result<()> {
    let mut tx = github.begin().await?;
    let commits = sqlx::query_scalar!(
        r#"select distinct head as "head: Sha" from pulls p
           where repo_id = $1 and open
               and exists (select from github_checks c where c.repo_id = $1 and c.commit = p.head and not c.of_branch
                   and (c.unsure or c.unverified
                   or coalesce(c.shown->>'conclusion', 'action_required') = 'action_required'
                       and (select finished_at is not null from runs where id = p.run_id)))"#,
        repo.0
    );
    for commit in commits.fetch_all(&mut *tx).await? {
        tx.enqueue(runs::Event::gate_changed(repo, &commit));
    }
    tx.commit().await
}
