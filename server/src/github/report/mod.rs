//! Tells GitHub how runs stand.

use http::Method;
use serde_json::json;
use weft_protocol::{RepoId, Sha};

use super::client::Client;
use super::error::settle;
use super::model::Id;
use super::pace::Urgency;
use crate::app::App;
use crate::runs::gate::{self, GateState};
use crate::tasks::{Next, Task};
use crate::{repos, text};

/// Sends the gate of `commit`, if GitHub does not show it yet.
pub(crate) async fn report(app: &App, repo: RepoId, commit: &Sha) -> anyhow::Result<Next> {
    settle(send_gate(app, repo, commit).await)
}

async fn send_gate(app: &App, repo: RepoId, commit: &Sha) -> anyhow::Result<Next> {
    let Some(repo) = repos::active(app, repo).await?.filter(|repo| repo.github_id.is_some()) else {
        return Ok(Next::Done);
    };
    let Some(gate) = gate::read(app, repo.id, commit).await? else { return Ok(Next::Done) };
    let state = match gate.state {
        GateState::Pending => "pending",
        GateState::Passed => "success",
        GateState::Failed => "failure",
        GateState::Cancelled => "error",
    };
    let description: String = gate.description.chars().filter(|c| c.len_utf8() < 4).collect();
    let status = json!({
        "state": state, "context": "weft", "description": text::clip(&description, 140), "target_url": app.run_url(gate.run),
    });
    let client = Client::of(app, &repo).await?;
    client.book(Urgency::Gate).await?;
    client.send(Method::POST, &format!("/statuses/{commit}"), Some(&status)).await?.json::<Id>()?;
    Ok(Next::Done)
}

/// Tries again what GitHub refused to show on open pull requests: a permission may have been granted since.
pub(super) async fn resend(app: &App, repo: RepoId) -> anyhow::Result<()> {
    let mut tx = app.begin().await?;
    let commits = sqlx::query_scalar!(
        r#"select distinct c.commit as "commit: Sha"
           from pulls p join github_checks c on (c.repo_id, c.commit) = (p.repo_id, p.head)
           where p.repo_id = $1 and p.open and c.unsure"#,
        repo.0
    );
    for commit in commits.fetch_all(&mut *tx).await? {
        tx.enqueue(Task::Report { repo, commit });
    }
    Ok(tx.commit().await?)
}
