//! Brings runs into line with the repositories. Events are only hints: each task here reads the present state.

mod branch;
mod groups;
mod pull;
mod schedules;

use std::time::Duration;

use weft_protocol::RepoId;

pub(crate) use branch::{branch, branches, manual};
pub(crate) use groups::merge_group;
pub(crate) use pull::pull;
pub(crate) use schedules::schedules;

use crate::app::App;
use crate::repos::{self, Repo};
use crate::tasks::Next;
use crate::{github, runs};

const SOONER_AFTER_FAILURE: Duration = Duration::from_secs(30);

/// Makes up for the events that never came.
pub(crate) async fn reconcile(app: &App, id: RepoId) -> anyhow::Result<Next> {
    let Some(repo) = repos::active(app, id).await? else { return Ok(Next::Done) };
    let pulls = if repo.github_id.is_some() { github::reconcile(app, &repo).await } else { Ok(()) };
    // Read again, since GitHub may have told of a new name.
    let Some(repo) = repos::active(app, id).await? else { return Ok(Next::Done) };
    let mut period = app.config.reconcile;
    if let Err(error) = reconcile_branches(app, &repo).await.and(pulls) {
        tracing::warn!(repo = %repo.name, "cannot reconcile: {error:#}");
        period = period.min(SOONER_AFTER_FAILURE);
    }
    Ok(Next::At(app.clock.now() + period))
}

async fn reconcile_branches(app: &App, repo: &Repo) -> anyhow::Result<()> {
    branches(app, repo).await?;
    // The remote has answered, so the runs that failed for want of it get another chance.
    let stranded = sqlx::query_scalar!(
        "select id from runs r where repo_id = $1 and unreachable
             and (event in ('push', 'schedule', 'merge_group')
                 or exists (select from pulls p where p.repo_id = $1 and p.run_id = r.id and p.open))",
        repo.id.0
    );
    for run in stranded.fetch_all(&app.db).await? {
        runs::revive(app, run.into()).await?;
    }
    Ok(())
}
