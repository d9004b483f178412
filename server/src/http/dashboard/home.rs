//! The overview.

use axum::extract::State;
use axum::response::Response;
use futures::{StreamExt, TryStreamExt, stream};
use weft_protocol::{RunFilter, RunStatus};
use weft_web::pages::home::{self, Overview, RepoHealth};

use super::Visitor;
use crate::analysis;
use crate::fleet;
use crate::http::App;
use crate::platform::error::Result;
use crate::repos::Repo;
use crate::runs;

/// Of each status.
const ACTIVE_RUNS: u32 = 15;
const RECENT_RUNS: usize = 5;
/// Leaves most of the database's connections to the workers.
const REPOS_AT_ONCE: usize = 4;

pub(super) async fn show(State(app): State<App>, visitor: Visitor) -> Result<Response> {
    let repos = visitor.repos(&app).await?;
    let ids: Vec<i64> = repos.iter().map(|repo| repo.id.0).collect();
    let list = async |status| {
        let filter = RunFilter {
            status,
            limit: Some(ACTIVE_RUNS),
            ..RunFilter::default()
        };
        runs::list(&app, &filter, Some(ids.clone())).await
    };
    let active = [
        list(Some(RunStatus::AwaitingApproval)).await?,
        list(Some(RunStatus::Running)).await?,
    ]
    .concat();
    let recent = list(None)
        .await?
        .into_iter()
        .filter(|run| run.status.is_finished())
        .take(RECENT_RUNS)
        .collect();
    let queue = fleet::queue(&app, Some(&ids)).await?;
    let repos = stream::iter(repos)
        .map(|repo| health(&app, repo))
        .buffered(REPOS_AT_ONCE)
        .try_collect()
        .await?;
    visitor.show(home::page(
        &visitor.context,
        &Overview {
            repos,
            active,
            recent,
            queue,
        },
    ))
}

pub(super) async fn health(app: &App, repo: Repo) -> Result<RepoHealth> {
    let branches = analysis::branches(app, &repo).await?;
    Ok(RepoHealth {
        name: repo.name,
        default_branch: repo.default_branch,
        branches,
    })
}
