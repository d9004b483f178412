//! Adds and removes repositories, and keeps up their upkeep.

use weft_git::Remote;
use weft_model::Cancellation;
use weft_protocol::{AddRepo, RepoId};

use super::{SyncTask, branch, sightings};
use crate::audit;
use crate::forge::Pull;
use crate::mirrors::{TIDY_EVERY, TidyMirror};
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, Tx, text};
use crate::repos::{self, CheckedPipeline, Origin, Repo};
use crate::runs::{self, Command};
use crate::services::Services;

const MAX_URL: usize = 2000;

/// Adds a repository, or changes one. Its present branch tips and pull requests start no run.
pub(crate) async fn add_repo(services: &Services, actor: &str, request: &AddRepo) -> Result<Repo> {
    let pipeline = request
        .pipeline
        .as_ref()
        .map(CheckedPipeline::new)
        .transpose()?;
    let (origin, open_pulls) = locate(services, request).await?;

    let mut tx = services.begin().await?;
    let id = register_repo(&mut tx, actor, &origin, &open_pulls, request.public).await?;
    if let Some(pipeline) = pipeline {
        pipeline.store(&mut tx, actor, id).await?;
    }
    tx.commit().await?;

    let repo = repos::get(services, id).await?;
    // Done before the reply, so that a push right after it counts as one. If it fails, reconciliation does it.
    if let Err(error) = branch::compare_all(services, &repo).await {
        tracing::warn!(repo = %repo.name, "cannot read the branches yet: {error:#}");
    }
    Ok(repo)
}

async fn locate(services: &Services, request: &AddRepo) -> Result<(Origin, Vec<Pull>)> {
    let name = request.name.clone();
    let known = repos::ever_named(services, name.as_str()).await?;
    let plain_url = known
        .as_ref()
        .filter(|repo| !repo.is_on_forge())
        .map(|repo| &repo.git_url);
    let Some(git_url) = request.git_url.as_ref().or(plain_url) else {
        let missing = || {
            Error::NotFound(format!(
                "GitHub shows Weft no {name}; check the name and Weft's access, or pass --git-url"
            ))
        };
        return services
            .forge
            .find_repository(&name)
            .await?
            .ok_or_else(missing);
    };
    let remote = Remote {
        url: text::line("the git URL", git_url, MAX_URL)?.to_owned(),
        token: None,
    };
    let origin = Origin {
        name,
        github_id: known.as_ref().and_then(|repo| repo.github_id),
        installation_id: known.as_ref().and_then(|repo| repo.installation_id),
        default_branch: services.mirrors.default_branch_of(remote.clone()).await?,
        git_url: remote.url,
    };
    Ok((origin, Vec::new()))
}

/// Records a repository, and starts its upkeep. If that adds it, its `open_pulls` are noted, and do not run yet.
pub(crate) async fn register_repo(
    tx: &mut Tx,
    actor: &str,
    origin: &Origin,
    open_pulls: &[Pull],
    public: Option<bool>,
) -> Result<RepoId> {
    let (id, is_added) = repos::store(tx, actor, origin, public).await?;
    if is_added {
        sightings::note_open(tx, id, &Vec::from_iter(open_pulls)).await?;
    }
    start_upkeep(tx, id);
    Ok(id)
}

/// Stops testing a repository and cancels its runs. Its history stays.
pub(crate) async fn remove_repo(platform: &Platform, actor: &str, repo: &Repo) -> Result<()> {
    let mut tx = platform.begin().await?;
    repos::deactivate(&mut tx, repo.id).await?;
    sqlx::query!(
        "with tips as (delete from branches where repo_id = $1), events as (delete from pull_events where repo_id = $1)
         delete from schedules where repo_id = $1",
        repo.id.0
    )
    .execute(&mut *tx)
    .await?;
    let unfinished = sqlx::query_scalar!(
        "select id from runs where repo_id = $1 and (finished_at is null or unreachable) order by id",
        repo.id.0
    );
    for run in unfinished.fetch_all(&mut *tx).await? {
        runs::apply(
            &mut tx,
            run.into(),
            Command::Cancel(Cancellation::RepositoryRemoved),
        )
        .await?;
    }
    audit::record(
        &mut tx,
        actor,
        Some(repo.id),
        "repo.remove",
        repo.name.as_str(),
    )
    .await?;
    tx.commit().await
}

/// Has every repository catch up with what happened while no server ran.
pub(crate) async fn resume_upkeep(platform: &Platform) -> Result<()> {
    let repos = repos::list(platform).await?;
    let mut tx = platform.begin().await?;
    for repo in repos {
        start_upkeep(&mut tx, repo.id);
    }
    tx.commit().await
}

fn start_upkeep(tx: &mut Tx, repo: RepoId) {
    tx.enqueue(SyncTask::Reconcile { repo });
    tx.enqueue_at(TidyMirror::TidyMirror { repo }, tx.now + TIDY_EVERY);
}
