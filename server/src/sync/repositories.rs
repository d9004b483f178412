//! Adds and removes repositories, and keeps up their upkeep.

use itertools::Itertools;
use weft_git::Remote;
use weft_model::Cancellation;
use weft_protocol::{AddRepo, ApprovalRule, RepoId, Sha};

use super::{SyncTask, branch, sightings};
use crate::audit;
use crate::forge::FoundRepo;
use crate::mirrors::{TIDY_EVERY, TidyMirror};
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, Tx, text};
use crate::repos::{self, CheckedPipeline, Origin, Repo, Settings, StoredRule, dormancy};
use crate::runs::{self, Command};
use crate::services::Services;

const MAX_URL: usize = 2000;
const MAX_RULES: usize = 200;

/// Adds a repository, or changes one. Its present branch tips and pull requests start no run.
pub(crate) async fn add_repo(services: &Services, actor: &str, request: &AddRepo) -> Result<Repo> {
    let pipeline = request
        .pipeline
        .as_ref()
        .map(CheckedPipeline::new)
        .transpose()?;
    let found = locate(services, request).await?;
    let settings = Settings {
        public: request.public,
        quiet: request.quiet,
        auto_approve: match &request.auto_approve {
            Some(rules) => Some(resolve_rules(services, &found.origin, rules).await?),
            None => None,
        },
    };

    let mut tx = services.begin().await?;
    let id = register_repo(&mut tx, actor, &found).await?;
    if let Some(pipeline) = pipeline {
        pipeline.store(&mut tx, actor, id).await?;
        wake(&mut tx, id).await?;
    }
    change_settings(&mut tx, actor, id, &settings).await?;
    tx.commit().await?;

    let repo = repos::get(services, id).await?;
    // Done before the reply, so that a push right after it counts as one. If it fails, reconciliation does it.
    if !repo.dormant
        && let Err(error) = branch::compare_all(services, &repo).await
    {
        tracing::warn!(repo = %repo.name, "cannot read the branches yet: {error:#}");
    }
    Ok(repo)
}

async fn locate(services: &Services, request: &AddRepo) -> Result<FoundRepo> {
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
    Ok(FoundRepo {
        origin,
        open_pulls: Vec::new(),
        has_pipeline: true,
        is_private: None,
    })
}

/// Finds the people that `rules` name.
pub(crate) async fn resolve_rules(
    services: &Services,
    origin: &Origin,
    rules: &[ApprovalRule],
) -> Result<Vec<StoredRule>> {
    if rules.len() > MAX_RULES {
        return Err(Error::BadRequest(format!(
            "--auto-approve takes {MAX_RULES} names at most; use `members` or `merged` for more"
        )));
    }
    if origin.github_id.is_none() && !rules.is_empty() {
        return Err(Error::BadRequest(
            "a plain git remote has no forks; leave --auto-approve out".into(),
        ));
    }
    let mut stored = Vec::new();
    for rule in rules
        .iter()
        .unique_by(|rule| rule.to_string().to_lowercase())
    {
        let unknown = || Error::BadRequest(format!("GitHub knows no {rule}; check --auto-approve"));
        let person = match rule {
            ApprovalRule::Person(login) => Some(
                services
                    .forge
                    .person_id(origin, login)
                    .await?
                    .ok_or_else(unknown)?,
            ),
            ApprovalRule::Members | ApprovalRule::Merged => None,
        };
        stored.push(StoredRule {
            rule: rule.clone(),
            person,
        });
    }
    Ok(stored)
}

/// Stores settings. If they end a quiet trial, the forge is told how everything stands.
pub(crate) async fn change_settings(
    tx: &mut Tx,
    actor: &str,
    repo: RepoId,
    settings: &Settings,
) -> Result<()> {
    settings.store(tx, actor, repo).await?;
    if settings.quiet != Some(false) {
        return Ok(());
    }
    let commits = sqlx::query!(
        r#"select head as "commit!: Sha", true as "has_gate!" from pulls where repo_id = $1 and open
           union select head, true from merge_groups where repo_id = $1 and state = 'queued'
           union select commit, false from branches b
               where repo_id = $1 and exists (select from runs where repo_id = $1 and commit = b.commit)"#,
        repo.0
    );
    for row in commits.fetch_all(&mut **tx).await? {
        tx.enqueue(match row.has_gate {
            true => runs::Event::gate_may_fall(repo, &row.commit),
            false => runs::Event::mark_changed(repo, &row.commit),
        });
    }
    Ok(())
}

/// Records a repository, and starts its upkeep unless it has no pipeline. If that adds it, its open pull requests are
/// noted, and do not run yet.
pub(crate) async fn register_repo(tx: &mut Tx, actor: &str, found: &FoundRepo) -> Result<RepoId> {
    let (id, is_added) = repos::store(tx, actor, &found.origin).await?;
    if is_added {
        sightings::note_open(tx, id, &Vec::from_iter(&found.open_pulls)).await?;
    }
    if let Some(is_private) = found.is_private {
        repos::note_privacy(tx, actor, id, is_private).await?;
    }
    dormancy::note_pipeline(tx, id, found.has_pipeline).await?;
    if !dormancy::begin_if_unused(tx, id).await? {
        dormancy::end(tx, id).await?;
        start_upkeep(tx, id);
    }
    Ok(id)
}

/// Starts the upkeep of a dormant repository, in which a pipeline has turned up.
pub(super) async fn wake(tx: &mut Tx, repo: RepoId) -> Result<()> {
    if dormancy::end(tx, repo).await? {
        start_upkeep(tx, repo);
    }
    Ok(())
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
    for repo in repos.iter().filter(|repo| !repo.dormant) {
        start_upkeep(&mut tx, repo.id);
    }
    tx.commit().await
}

fn start_upkeep(tx: &mut Tx, repo: RepoId) {
    tx.enqueue(SyncTask::Reconcile { repo });
    tx.enqueue_at(TidyMirror::TidyMirror { repo }, tx.now + TIDY_EVERY);
}
