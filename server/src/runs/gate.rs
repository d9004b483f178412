//! The one check, `weft`, that branch protection requires.

use sqlx::types::Json;
use weft_protocol::{RepoId, RunId, RunStatus, Sha};

use super::standing::{self, Tally};
use crate::app::App;
use crate::error::Result;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum GateState {
    Passed,
    Pending,
    Cancelled,
    Failed,
}

#[derive(Clone, Debug)]
pub(crate) struct Gate {
    pub state: GateState,
    pub description: String,
    /// The run that decides it.
    pub run: RunId,
}

/// The worst verdict of the open pull requests and merge groups on a commit. With none left, their last run's.
pub(crate) async fn read(app: &App, repo: RepoId, commit: &Sha) -> Result<Option<Gate>> {
    let runs = sqlx::query!(
        r#"select r.id, r.status as "status: RunStatus", r.summary, r.plan is not null as "planned!",
               r.fork and r.approved_by is null as "unapproved!", cell_tally(r.id) as "tally!: Json<Tally>",
               not r.superseded and (r.event = 'merge_group' or exists (
                   select from pulls p where p.repo_id = $1 and p.number = r.pr and p.run_id = r.id and p.open))
                   as "current!"
           from runs r where r.repo_id = $1 and r.commit = $2 and r.event in ('pull_request', 'merge_group')
           order by r.id"#,
        repo.0,
        commit.as_str()
    );
    let mut runs = runs.fetch_all(&app.db).await?;
    if runs.iter().any(|run| run.current) {
        runs.retain(|run| run.current);
    } else {
        runs = Vec::from_iter(runs.pop());
    }
    let gates = runs.into_iter().map(|run| {
        let state = judge(run.status, run.planned && !run.unapproved, &run.tally);
        let description = match run.summary {
            Some(_) if state == GateState::Passed && run.status == RunStatus::Cancelled => run.tally.passed(),
            Some(summary) => summary,
            None => standing::ongoing(run.status, run.planned, commit, &run.tally),
        };
        Gate { state, description, run: run.id.into() }
    });
    Ok(gates.max_by_key(|gate| gate.state))
}

/// Optional cells neither delay the gate nor, by being cancelled, take back its pass.
fn judge(status: RunStatus, started: bool, tally: &Tally) -> GateState {
    match status {
        RunStatus::Passed => GateState::Passed,
        RunStatus::Failed => GateState::Failed,
        RunStatus::Cancelled if started && tally.satisfied() => GateState::Passed,
        RunStatus::Cancelled => GateState::Cancelled,
        RunStatus::Running if started && tally.satisfied() => GateState::Passed,
        RunStatus::Running if started && tally.decided() => GateState::Failed,
        RunStatus::Running | RunStatus::AwaitingApproval => GateState::Pending,
    }
}
