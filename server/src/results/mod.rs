//! Results per test, and what they mean. Findings explain a verdict and never change it.

mod api;
mod baseline;
mod bisect;
mod compare;
mod export;
mod findings;
mod flaky;
mod health;
mod history;
mod judge;
mod pattern;
mod savings;
mod store;
mod summary;
mod usage;
mod view;
mod workarounds;

use weft_protocol::{RunEvent, RunId, RunStatus};

pub(crate) use api::routes;
pub(crate) use baseline::runs_on;
pub(crate) use bisect::reproduces;
pub(crate) use compare::{Change, compare};
pub(crate) use export::export;
pub(crate) use flaky::flaky_tests;
pub(crate) use health::{branches, heat_map};
pub(crate) use history::{find_tests, test_history};
pub(crate) use store::fit_to_store;
pub(crate) use usage::usage;
pub(crate) use view::{attach, attempt_tests};
pub(crate) use workarounds::{date_workarounds, workarounds};

use crate::app::App;
use crate::database::Tx;
use crate::error::Result;
use crate::runs::{self, Locked};
use crate::tasks::{Next, Task};

/// Whether the run tests a branch as it is, and so belongs to that branch's history.
fn is_branch_run(event: RunEvent) -> bool {
    matches!(event, RunEvent::Push | RunEvent::Manual | RunEvent::Schedule)
}

/// Sets a run's findings and summary, and starts the runs that would explain more.
pub(crate) async fn on_end(tx: &mut Tx, run: &Locked) -> Result<()> {
    if matches!(run.event, RunEvent::Baseline | RunEvent::Bisect) {
        let parent = sqlx::query_scalar!("select parent_id from runs where id = $1", run.id.0);
        if let Some(parent) = parent.fetch_one(&mut **tx).await? {
            // A parent is locked before its children, so this cannot be done here.
            tx.enqueue(Task::Explain { repo: run.repo, run: parent.into() });
        }
    }
    if !run.planned || run.status == RunStatus::Cancelled {
        return bisect::abandon(tx, run.id).await;
    }
    let explained = findings::record(tx, run).await?;
    let mut removable = Vec::new();
    if is_branch_run(run.event) {
        bisect::begin(tx, run, &explained).await?;
        removable = workarounds::record(tx, run).await?;
    } else if run.event == RunEvent::PullRequest {
        baseline::start(tx, run, &explained).await?;
    }
    summary::revise(tx, run, &explained).await?;
    summary::annotate(tx, run, &explained, &removable).await?;
    savings::record(tx, run).await
}

/// Takes in what a run's baseline and bisect runs have shown, and starts the next ones.
pub(crate) async fn explain(app: &App, id: RunId) -> anyhow::Result<Next> {
    reconsider(app, id).await?;
    if bisect::advance(app, id).await? {
        reconsider(app, id).await?;
    }
    Ok(Next::Done)
}

async fn reconsider(app: &App, id: RunId) -> Result<()> {
    let mut tx = app.begin().await?;
    let run = runs::lock(&mut tx, id).await?;
    if run.planned && matches!(run.status, RunStatus::Passed | RunStatus::Failed) {
        let explained = findings::record(&mut tx, &run).await?;
        summary::revise(&mut tx, &run, &explained).await?;
        run.report(&mut tx);
    }
    tx.commit().await
}
