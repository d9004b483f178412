//! The buttons on checks: GitHub's "Re-run", and Weft's own. A check belongs to one commit, so each press does too.

use serde::{Deserialize, Serialize};
use weft_pipelines::Selector;
use weft_protocol::{RepoId, RunId, RunStatus, Sha};

use super::{may_write, target};
use crate::app::App;
use crate::error::{Error, Result};
use crate::github::client::Client;
use crate::github::credentials::GitHubApp;
use crate::github::jobs::on_github;
use crate::github::model::User;
use crate::github::report::{APPROVE_BUTTON, RETRY_BUTTON, arch_of};
use crate::runs;
use crate::tasks::Next;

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
}

impl Press {
    pub(in crate::github) async fn carry_out(self, app: &App) -> anyhow::Result<Next> {
        let Some(repo) = on_github(app, self.repo).await? else { return Ok(Next::Done) };
        let is_ours = GitHubApp::of(app).await?.is_some_and(|ours| u64::try_from(self.app) == Ok(ours.keys.id));
        if !is_ours || !may_write(&Client::of(app, &repo).await?, &self.user).await? {
            return Ok(Next::Done);
        }
        for run in self.runs(app).await? {
            match self.act(app, run).await {
                Ok(()) => {}
                Err(error @ (Error::Unavailable(_) | Error::Internal(_))) => return Err(error.into()),
                Err(refusal) => tracing::info!(run = run.0, "a button did nothing: {refusal}"),
            }
        }
        Ok(Next::Done)
    }

    /// The run that the checks show, and any other that keeps the commit's gate from passing.
    async fn runs(&self, app: &App) -> Result<Vec<RunId>> {
        let Some(gate) = runs::gate::read(app, self.repo, &self.commit).await? else { return Ok(Vec::new()) };
        let runs = sqlx::query_scalar!(
            "select r.id from runs r left join pulls p on (p.repo_id, p.number, p.run_id) = (r.repo_id, r.pr, r.id)
             where r.repo_id = $1 and r.commit = $2 and (p.open or r.event = 'merge_group') and not r.superseded
                 and (r.id = $3 or r.status <> 'passed')
             order by r.id",
            self.repo.0,
            self.commit.as_str(),
            gate.run.0
        );
        Ok(runs.fetch_all(&app.db).await?.into_iter().map(RunId).collect())
    }

    async fn act(&self, app: &App, id: RunId) -> Result<()> {
        let run = runs::get(app, id).await?;
        match self.button.as_deref() {
            Some(APPROVE_BUTTON) => return target::approve(app, &self.user, id).await,
            Some(RETRY_BUTTON) if run.head.status != RunStatus::Passed => {}
            None => {}
            Some(_) => return Ok(()),
        }
        let cells = self.check.as_deref().and_then(arch_of).map(|arch| {
            let own = || run.cells.iter().filter(|cell| cell.cell.archs.iter().any(|it| it == arch));
            let all_well = own().all(|cell| cell.status.satisfies_gate());
            let again = own().filter(|cell| !cell.status.satisfies_gate() || (all_well && self.button.is_none()));
            Selector::any_of(again.filter_map(|cell| cell.cell.id.as_str().parse().ok()))
        });
        runs::retry(app, &self.user.login, id, cells.as_ref()).await.map(drop)
    }
}
