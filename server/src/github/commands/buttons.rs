//! The buttons on checks: GitHub's "Re-run", and Weft's own. A check belongs to one commit, so each press does too.

use serde::{Deserialize, Serialize};
use weft_model::gate::GateState;
use weft_protocol::{CellStatus, RepoId, RunId, RunStatus, Sha};

use super::target;
use crate::audit::{self, Requester};
use crate::github::GitHub;
use crate::github::access::may_write;
use crate::github::client::Client;
use crate::github::credentials::GitHubApp;
use crate::github::error::GitHubError;
use crate::github::model::User;
use crate::github::report::{APPROVE_BUTTON, RETRY_BUTTON, arch_of, unpassed_under_mark};
use crate::github::tasks::on_github;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::Next;
use crate::runs::{self, ToRetry};
use crate::sync;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Press {
    pub repo: RepoId,
    pub user: User,
    /// The App that owns the check.
    pub app: i64,
    pub commit: Sha,
    /// `None` for "Re-run all checks".
    pub check: Option<String>,
    /// `None` for GitHub's own buttons.
    pub button: Option<String>,
    /// The webhook that told of it, so that it is acted on once.
    #[serde(default)]
    pub delivery: Option<String>,
}

impl Press {
    pub(in crate::github) async fn carry_out(self, github: &GitHub) -> Result<Next, GitHubError> {
        let Some(repo) = on_github(github, self.repo).await? else {
            return Ok(Next::Done);
        };
        let is_ours = GitHubApp::of(github)
            .await?
            .is_some_and(|ours| u64::try_from(self.app) == Ok(ours.keys.id));
        if !is_ours || !may_write(&Client::of(github, &repo).await?, &self.user).await? {
            return Ok(Next::Done);
        }
        let marked = match &self.check {
            Some(name) => unpassed_under_mark(github, self.repo, &self.commit, name).await?,
            None => None,
        };
        let is_on_mark = marked.is_some();
        let runs = match marked {
            Some(runs) => runs,
            None => self.gate_runs(github).await?,
        };
        for run in runs {
            match self.act(github, run, is_on_mark).await {
                Ok(()) => {}
                Err(error @ (Error::Unavailable(_) | Error::Internal(_))) => {
                    return Err(error.into());
                }
                Err(refusal) => tracing::info!(run = run.0, "a button did nothing: {refusal}"),
            }
        }
        Ok(Next::Done)
    }

    /// The run that the checks show, and any other that keeps the commit's gate from passing.
    async fn gate_runs(&self, github: &GitHub) -> Result<Vec<RunId>> {
        let Some(gate) = sync::gate::read(github, self.repo, &self.commit).await? else {
            return Ok(Vec::new());
        };
        let concerned = gate
            .current
            .iter()
            .filter(|run| run.run == gate.run.record.id || run.state != GateState::Passed);
        Ok(concerned.rev().map(|run| run.run).collect())
    }

    async fn act(&self, github: &GitHub, id: RunId, is_on_mark: bool) -> Result<()> {
        let request = self
            .delivery
            .as_ref()
            .map(|delivery| format!("press {delivery} {id}"));
        let requester = Requester {
            name: &self.user.login,
            request: request.as_deref(),
        };
        if audit::is_done(github, requester).await? {
            return Ok(());
        }
        if is_on_mark {
            return runs::retry(github, requester, id, None).await.map(drop);
        }
        let (run, _) = runs::outline(github, id).await?;
        match self.button.as_deref() {
            Some(APPROVE_BUTTON) => {
                return target::approve(github, requester, &self.user, id).await;
            }
            Some(RETRY_BUTTON) if run.head.status != RunStatus::Passed => {}
            None => {}
            Some(_) => return Ok(()),
        }
        let cells = self.check.as_deref().and_then(arch_of).map(|arch| {
            let own = || {
                run.cells
                    .iter()
                    .filter(|cell| cell.cell.headings().iter().any(|own| own == arch))
            };
            let all_well = own().all(|cell| cell.status.satisfies_gate());
            // A button names no cell, so it neither takes back a waiver nor repeats a deploy.
            let again = own().filter(|cell| match cell.status {
                CellStatus::Passed => all_well && self.button.is_none() && !cell.cell.spec.deploy,
                status => !status.satisfies_gate(),
            });
            Vec::from_iter(again.map(|cell| cell.cell.id.clone()))
        });
        let cells = cells.as_deref().map(ToRetry::Cells);
        runs::retry(github, requester, id, cells).await.map(drop)
    }
}
