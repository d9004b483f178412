//! Sends the gate.

use std::time::Duration;

use serde_json::{Value, json};
use weft_model::gate::GateState;
use weft_protocol::{CellStatus, RepoId, Sha};

use super::checks::{Check, CheckState, Wanted};
use super::{GATE, render};
use crate::analysis;
use crate::github::client::Client;
use crate::github::error::Result;
use crate::github::pace::{Urgency, WRITE_EVERY};
use crate::platform::tasks::{Next, Track};
use crate::sync::SyncTask;
use crate::sync::gate::{self, Gate};

/// How often in a run its progress is shown.
const STEPS: usize = 4;
/// How long after a run's end its verdict waits for the findings that go into its description.
const WAIT_FOR_FINDINGS: Duration = Duration::from_secs(10);
/// How soon a success that was held back is looked at again.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub(super) struct Sent {
    pub gate: Gate,
    /// When to come back, if the gate could not be written yet.
    pub next: Next,
}

pub(super) fn verdict(state: GateState) -> CheckState {
    match state {
        GateState::Passed => CheckState::Passed,
        GateState::Pending => CheckState::Running,
        GateState::Draft => CheckState::Draft,
        GateState::AwaitingApproval => CheckState::AwaitingApproval,
        GateState::Cancelled => CheckState::Cancelled,
        GateState::Failed => CheckState::Failed,
    }
}

/// Stands for all that is worth a write when it changes.
fn milestone(gate: &Gate) -> Value {
    let run = &gate.run.summary;
    let tally = &gate.run.tally;
    match gate.state {
        GateState::Pending if gate.run.record.head.outage.is_some() => json!([run.id, "waiting"]),
        GateState::Pending if tally.total() > 0 && gate.run.record.head.has_current_plan() => {
            let step =
                (tally.count(CellStatus::is_finished) * STEPS / tally.total()).min(STEPS - 1);
            json!([
                run.id,
                tally.total(),
                step,
                tally.count(CellStatus::did_not_pass) > 0
            ])
        }
        // Only optional cells are left.
        GateState::Passed | GateState::Failed | GateState::Draft if !run.status.is_finished() => {
            json!([run.id])
        }
        _ => json!([run.id, gate.description, run.finished_at]),
    }
}

/// Makes GitHub show the gate as it stands. `None` if the commit has no gate.
///
/// A gate that must wait for its turn is read afresh at each try, so that one which has come to take back a success
/// goes ahead at once.
pub(super) async fn send(
    client: &Client<'_>,
    repo: RepoId,
    commit: &Sha,
    track: Track,
) -> Result<Option<Sent>> {
    let github = client.github;
    loop {
        let Some(gate) = gate::read(github, repo, commit).await? else {
            return Ok(None);
        };
        let verdict = verdict(gate.state);
        let check = Check::load(client, repo, commit, GATE).await?;
        let now = github.clock.now();
        if check.shows(verdict, &milestone(&gate)) {
            return Ok(Some(Sent {
                gate,
                next: Next::Done,
            }));
        }
        let urgency = match verdict {
            CheckState::Passed => Urgency::Gate,
            _ if check.may_show_success() => Urgency::Withdrawal,
            CheckState::Running
                if check.shows_verdict(CheckState::Running)
                    && gate.run.record.head.outage.is_none() =>
            {
                Urgency::Detail
            }
            _ => Urgency::Gate,
        };
        if verdict == CheckState::Passed && !gate.is_up_to_date() {
            for &number in &gate.unstarted {
                github
                    .enqueue(SyncTask::Pull {
                        repo,
                        number,
                        track: Track::Urgent,
                    })
                    .await?;
            }
            return Ok(Some(Sent {
                gate,
                next: Next::At(now + LOOK_AGAIN),
            }));
        }
        let findings_due = gate
            .run
            .summary
            .finished_at
            .map(|end| end + WAIT_FOR_FINDINGS);
        if let Some(due) = findings_due.filter(|due| gate.run.record.is_explaining && now < *due)
            && urgency != Urgency::Withdrawal
        {
            return Ok(Some(Sent {
                gate,
                next: Next::At(due),
            }));
        }

        if client.try_booking(urgency).await? {
            let wanted = describe(client, &gate).await?;
            // Describing a large run takes a while, in which its inputs may have changed.
            if verdict != CheckState::Passed
                || !client.is_app()
                || is_still_green(client, repo, commit).await?
            {
                check.send(&wanted).await?;
                return Ok(Some(Sent {
                    gate,
                    next: Next::Done,
                }));
            }
        } else if urgency == Urgency::Detail
            || (track == Track::Urgent && urgency != Urgency::Withdrawal)
        {
            // It would keep a worker from something more urgent.
            return Ok(Some(Sent {
                gate,
                next: Next::At(now + WRITE_EVERY),
            }));
        } else {
            github.clock.sleep(WRITE_EVERY / 2).await;
        }
    }
}

async fn is_still_green(client: &Client<'_>, repo: RepoId, commit: &Sha) -> Result<bool> {
    let gate = gate::read(client.github, repo, commit).await?;
    Ok(gate.is_some_and(|gate| gate.state == GateState::Passed && gate.is_up_to_date()))
}

async fn describe(client: &Client<'_>, gate: &Gate) -> Result<Wanted> {
    let id = gate.run.record.id;
    let mut wanted = Wanted {
        verdict: verdict(gate.state),
        milestone: milestone(gate),
        title: gate.description.clone(),
        url: client.github.run_url(id),
        summary: String::new(),
        annotations: Vec::new(),
    };
    if client.is_app() {
        let run = analysis::run(client.github, id).await?;
        wanted.summary =
            render::whole_run(&client.github.public_url, &run, &wanted.title, None, &[]);
        wanted.annotations =
            render::annotations(run.cells.iter().filter(|cell| cell.cell.archs.is_empty()));
    }
    Ok(wanted)
}
