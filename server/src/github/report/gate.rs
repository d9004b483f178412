//! Sends the gate.

use std::time::Duration;

use serde_json::{Value, json};
use weft_protocol::{RepoId, RunStatus, RunSummary, Sha};

use super::checks::{Check, Verdict, Wanted};
use super::{GATE, render};
use crate::app::App;
use crate::github::client::Client;
use crate::github::error::GitHubError;
use crate::github::pace::Urgency;
use crate::runs;
use crate::runs::gate::{Gate, GateState};
use crate::tasks::Next;

/// How often in a run its progress is shown.
const STEPS: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(25);

pub(super) struct Sent {
    pub is_running: bool,
    /// A mere report of progress waits while more urgent writes use up the pace.
    pub next: Next,
}

struct Standing {
    gate: Gate,
    verdict: Verdict,
    milestone: Value,
}

async fn standing(app: &App, repo: RepoId, commit: &Sha) -> anyhow::Result<Option<Standing>> {
    let Some(gate) = runs::gate::read(app, repo, commit).await? else { return Ok(None) };
    let run = runs::summary(app, gate.run).await?;
    let verdict = match gate.state {
        GateState::Pending if run.status == RunStatus::AwaitingApproval => Verdict::AwaitingApproval,
        GateState::Pending => Verdict::Running,
        GateState::Passed => Verdict::Passed,
        GateState::Failed => Verdict::Failed,
        GateState::Cancelled => Verdict::Cancelled,
    };
    Ok(Some(Standing { milestone: milestone(verdict, &gate.description, &run), gate, verdict }))
}

fn milestone(verdict: Verdict, description: &str, run: &RunSummary) -> Value {
    let total: u32 = run.counts.values().sum();
    let finished = || run.counts.iter().filter(|(status, _)| status.is_finished());
    match verdict {
        Verdict::Running if total > 0 => {
            let step = (finished().map(|(_, count)| count).sum::<u32>() * STEPS / total).min(STEPS - 1);
            json!([run.id, total, step, finished().any(|(status, _)| !status.satisfies_gate())])
        }
        // Only optional cells are left.
        Verdict::Passed | Verdict::Failed if !run.status.is_finished() => json!([run.id]),
        _ => json!([run.id, description, run.finished_at]),
    }
}

/// `None` if the commit has no gate.
pub(super) async fn send(client: &Client<'_>, repo: RepoId, commit: &Sha) -> anyhow::Result<Option<Sent>> {
    let Some(first) = standing(client.app, repo, commit).await? else { return Ok(None) };
    let sent = |verdict, next| Ok(Some(Sent { is_running: verdict == Verdict::Running, next }));
    let check = Check::load(client, repo, commit, GATE).await?;
    if check.shows(first.verdict, &first.milestone) {
        return sent(first.verdict, Next::Done);
    }
    let is_progress = first.verdict == Verdict::Running && check.shows_verdict(Verdict::Running);
    match client.book(if is_progress { Urgency::Detail } else { Urgency::Gate }).await {
        Err(GitHubError::Wait(until)) if is_progress => return sent(first.verdict, Next::At(until)),
        booked => booked?,
    }
    // Its turn may have been long in coming.
    let Standing { gate, verdict, milestone } = standing(client.app, repo, commit).await?.unwrap_or(first);
    let url = client.app.run_url(gate.run);
    let mut wanted =
        Wanted { verdict, milestone, title: gate.description, url, summary: String::new(), annotations: Vec::new() };
    if client.is_app {
        let run = runs::get(client.app, gate.run).await?;
        wanted.summary = render::whole_run(&client.app.public_url, &run, &wanted.title, None);
        wanted.annotations = render::annotations(run.cells.iter().filter(|cell| cell.cell.archs.is_empty()));
    }
    check.send(&wanted).await?;
    sent(verdict, Next::Done)
}

/// Gives the outbox a moment to make GitHub show a gate that is not green. A run goes on whether or not it does.
pub(crate) async fn until_gate_is_shut(app: &App, repo: RepoId, commit: &Sha) -> sqlx::Result<()> {
    let deadline = app.clock.now() + LONGEST_WAIT;
    while app.clock.now() < deadline {
        let shut = sqlx::query_scalar!(
            "select name from github_checks where repo_id = $1 and commit = $2 and name = $3
                 and not unsure and shown->>'conclusion' is distinct from 'success'",
            repo.0,
            commit.as_str(),
            GATE
        );
        if shut.fetch_optional(&app.db).await?.is_some() {
            break;
        }
        app.clock.sleep(LOOK_EVERY).await;
    }
    Ok(())
}
