//! The overview.

use axum::extract::State;
use axum::response::Response;
use futures::{StreamExt, TryStreamExt, stream};
use weft_protocol::{RunFilter, RunStatus};
use weft_web::pages::home::{self, Overview, Queued, RepoHealth};

use super::Visitor;
use crate::analysis;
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
    let queue = queue(&app, &ids).await?;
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

/// What has waited longest comes first.
async fn queue(app: &App, repos: &[i64]) -> Result<Vec<Queued>> {
    let queue = sqlx::query_as!(
        Queued,
        r#"select case when c.gpus > 0 then c.arch end as arch, count(*) as "cells!", min(q.since) as "oldest!"
           from ready q join cells c on c.id = q.cell_id join runs r on r.id = q.run_id
           where r.repo_id = any($1) group by 1 order by 3"#,
        repos
    );
    Ok(queue.fetch_all(&app.db).await?)
}
