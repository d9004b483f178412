//! The repositories that Weft looks after.

mod pipelines;

use weft_git::Remote;
use weft_protocol::{AddRepo, AttemptId, RepoId, RepoName};

pub(crate) use pipelines::stored_pipeline;

use crate::app::App;
use crate::database::Tx;
use crate::error::{Error, Result};
use crate::mirrors::Mirror;
use crate::tasks::Task;
use crate::{audit, github, runs, sync, text};

const MAX_URL: usize = 2000;

#[derive(Clone, Debug)]
pub(crate) struct Repo {
    pub id: RepoId,
    pub name: RepoName,
    /// `None` for a plain git remote.
    pub github_id: Option<i64>,
    pub installation_id: Option<i64>,
    pub git_url: String,
    pub default_branch: String,
    pub public: bool,
    /// False once removed. Its runs can still be read.
    pub active: bool,
    pub added_at: weft_protocol::Timestamp,
}

impl From<Repo> for weft_protocol::Repo {
    fn from(repo: Repo) -> Self {
        let git_url = Remote { url: repo.git_url, token: None }.public_url();
        let Repo { id, name, default_branch, public, .. } = repo;
        Self { id, name, git_url, default_branch, github: repo.github_id.is_some(), public }
    }
}

/// The repositories that match every key given, removed ones included.
async fn select(app: &App, id: Option<RepoId>, name: Option<&str>, github_id: Option<i64>) -> Result<Vec<Repo>> {
    let repos = sqlx::query_as!(
        Repo,
        r#"select id, name as "name: RepoName", github_id, installation_id, git_url, default_branch, public, active,
               added_at
           from repos
           where ($1::bigint is null or id = $1) and ($2::text is null or lower(name) = lower($2))
               and ($3::bigint is null or github_id = $3)
           order by lower(name)"#,
        id as _,
        name,
        github_id
    );
    Ok(repos.fetch_all(&app.db).await?)
}

pub(crate) async fn list(app: &App) -> Result<Vec<Repo>> {
    Ok(select(app, None, None, None).await?.into_iter().filter(|repo| repo.active).collect())
}

pub(crate) async fn get(app: &App, id: RepoId) -> Result<Repo> {
    select(app, Some(id), None, None).await?.pop().ok_or_else(|| Error::NotFound(format!("no repository has id {id}")))
}

/// The repository, unless it was removed.
pub(crate) async fn active(app: &App, id: RepoId) -> Result<Option<Repo>> {
    Ok(Some(get(app, id).await?).filter(|repo| repo.active))
}

pub(crate) async fn by_github_id(app: &App, id: i64) -> Result<Option<Repo>> {
    Ok(select(app, None, None, Some(id)).await?.pop())
}

pub(crate) async fn by_name(app: &App, name: &str) -> Result<Repo> {
    let repo = select(app, None, Some(name), None).await?.pop().filter(|repo| repo.active);
    repo.ok_or_else(|| Error::NotFound(format!("Weft does not know {name}; add it with `weft repo add {name}`")))
}

pub(crate) async fn of_attempt(app: &App, attempt: AttemptId) -> Result<RepoId> {
    let repo = sqlx::query_scalar!(
        "select r.repo_id from attempts a join runs r on r.id = a.run_id where a.id = $1",
        attempt.0
    );
    let repo = repo.fetch_optional(&app.db).await?;
    repo.map(RepoId).ok_or_else(|| Error::NotFound(format!("there is no attempt {attempt}")))
}

/// Where a repository lives.
pub(crate) struct Origin {
    pub name: RepoName,
    pub github_id: Option<i64>,
    pub installation_id: Option<i64>,
    pub git_url: String,
    pub default_branch: String,
    pub old_pulls: github::OldPulls,
}

impl From<github::RepositoryFacts> for Origin {
    fn from(facts: github::RepositoryFacts) -> Self {
        Self {
            name: facts.name,
            github_id: Some(facts.id),
            installation_id: facts.installation_id,
            git_url: facts.clone_url,
            default_branch: facts.default_branch,
            old_pulls: facts.old_pulls,
        }
    }
}

/// Adds a repository, or changes one. Its present branch tips start no run.
pub(crate) async fn add(app: &App, actor: &str, request: &AddRepo) -> Result<Repo> {
    let pipeline = request.pipeline.as_ref().map(pipelines::Checked::new).transpose()?;
    let known = select(app, None, Some(request.name.as_str()), None).await?.pop();
    let origin = locate(app, request, known.as_ref()).await?;

    let mut tx = app.begin().await?;
    let id = store(&mut tx, actor, &origin, request.public).await?;
    if let Some(pipeline) = pipeline {
        pipeline.store(&mut tx, actor, id).await?;
    }
    tx.commit().await?;

    let repo = get(app, id).await?;
    // Done before the reply, so that a push right after it counts as one. If it fails, reconciliation does it.
    if let Err(error) = sync::branches(app, &repo).await {
        tracing::warn!(repo = %repo.name, "cannot read the branches yet: {error:#}");
    }
    Ok(repo)
}

async fn locate(app: &App, request: &AddRepo, known: Option<&Repo>) -> Result<Origin> {
    let name = request.name.clone();
    let plain_url = known.filter(|repo| repo.github_id.is_none()).map(|repo| &repo.git_url);
    let Some(git_url) = request.git_url.as_ref().or(plain_url) else {
        let facts = github::repository(app, &name).await;
        let facts =
            facts.map_err(|error| error.downcast().unwrap_or_else(|error| Error::Upstream(format!("{error:#}"))))?;
        let missing = format!("GitHub shows Weft no {name}; check the name and Weft's access, or pass --git-url");
        return Ok(facts.ok_or(Error::NotFound(missing))?.into());
    };
    let remote = Remote { url: text::line("the git URL", git_url, MAX_URL)?.to_owned(), token: None };
    let default_branch = Mirror::default_branch_of(app, remote.clone()).await?;
    Ok(Origin {
        name,
        github_id: known.and_then(|repo| repo.github_id),
        installation_id: known.and_then(|repo| repo.installation_id),
        git_url: remote.url,
        default_branch,
        old_pulls: github::OldPulls::default(),
    })
}

/// Records a repository, following a rename by its GitHub id, and starts its upkeep.
pub(crate) async fn store(tx: &mut Tx, actor: &str, origin: &Origin, public: Option<bool>) -> Result<RepoId> {
    let name = origin.name.as_str();
    // The upsert below settles a race for the name, but one for the GitHub id would fail it.
    sqlx::query!("select from pg_advisory_xact_lock(hashtext('weft repos'))").execute(&mut **tx).await?;
    if let Some(github_id) = origin.github_id {
        github::vacate(tx, &origin.name, github_id).await?;
    }
    sqlx::query!(
        "update repos set name = $2 where github_id = $1 and not exists (select from repos where lower(name) = lower($2))",
        origin.github_id,
        name
    )
    .execute(&mut **tx)
    .await?;
    let id = sqlx::query_scalar!(
        "insert into repos (name, github_id, installation_id, git_url, default_branch, public, added_at)
         values ($1, $2, $3, $4, $5, coalesce($6, false), $7)
         on conflict (lower(name)) do update set
             name = $1, github_id = $2, installation_id = $3, git_url = $4, default_branch = $5,
             public = coalesce($6, repos.public), active = true,
             added_at = case when repos.active then repos.added_at else $7 end
         returning id",
        name,
        origin.github_id,
        origin.installation_id,
        origin.git_url,
        origin.default_branch,
        public,
        tx.now
    );
    let id = RepoId(id.fetch_one(&mut **tx).await?);
    origin.old_pulls.store(tx, id).await?;
    audit::record(tx, actor, Some(id), "repo.add", name).await?;
    start_upkeep(tx, id);
    Ok(id)
}

/// Stops testing a repository and cancels its runs. Its history stays.
pub(crate) async fn remove(app: &App, actor: &str, repo: &Repo) -> Result<()> {
    let mut tx = app.begin().await?;
    sqlx::query!(
        "with tips as (delete from branches where repo_id = $1), due as (delete from schedules where repo_id = $1)
         update repos set active = false, tips_known = false where id = $1",
        repo.id.0
    )
    .execute(&mut *tx)
    .await?;
    let unfinished =
        sqlx::query_scalar!("select id from runs where repo_id = $1 and finished_at is null order by id", repo.id.0);
    for run in unfinished.fetch_all(&mut *tx).await? {
        runs::cancel(&mut tx, run.into(), "the repository was removed").await?;
    }
    audit::record(&mut tx, actor, Some(repo.id), "repo.remove", repo.name.as_str()).await?;
    tx.commit().await
}

/// Catches up with what happened while no server ran.
pub(crate) async fn resume_upkeep(app: &App) -> Result<()> {
    let repos = list(app).await?;
    let mut tx = app.begin().await?;
    repos.iter().for_each(|repo| start_upkeep(&mut tx, repo.id));
    tx.enqueue(Task::Retention);
    tx.commit().await
}

fn start_upkeep(tx: &mut Tx, repo: RepoId) {
    tx.enqueue(Task::Reconcile { repo });
    tx.enqueue_at(Task::TidyMirror { repo }, tx.now + crate::mirrors::TIDY_EVERY);
}
