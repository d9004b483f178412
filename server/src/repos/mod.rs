//! The repositories that Weft looks after.

pub(crate) mod dormancy;
mod pipelines;
pub(crate) mod secrets;
mod settings;

use sqlx::types::Json;
use weft_git::Remote;
use weft_protocol::{AttemptId, RepoId, RepoName, Timestamp};

pub(crate) use pipelines::{CheckedPipeline, stored_pipeline};
pub(crate) use settings::{Settings, StoredRule, note_privacy};

use crate::audit;
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, Tx};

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
    pub added_at: Timestamp,
    /// Nothing is written to the forge.
    pub quiet: bool,
    pub auto_approve: Json<Vec<StoredRule>>,
    /// Its default branch holds a pipeline, as far as Weft knows.
    pub has_pipeline: bool,
    /// See [`dormancy`].
    pub dormant: bool,
    /// `None` until the forge has said.
    pub private_on_forge: Option<bool>,
}

impl Repo {
    /// Whether it has pull requests, which a plain git remote has not.
    pub(crate) fn is_on_forge(&self) -> bool {
        self.github_id.is_some()
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin {
            name: self.name.clone(),
            github_id: self.github_id,
            installation_id: self.installation_id,
            git_url: self.git_url.clone(),
            default_branch: self.default_branch.clone(),
        }
    }

    /// Whether Weft writes its checks and comments.
    pub(crate) fn is_reported(&self) -> bool {
        self.is_on_forge() && !self.quiet
    }

    /// Refuses to write to a repository that is on a quiet trial.
    pub(crate) fn require_writable(&self) -> Result<()> {
        match self.quiet {
            false => Ok(()),
            true => Err(Error::Declined(format!(
                "Weft writes nothing to {0} while it is quiet; end that with `weft repo add {0} --no-quiet`",
                self.name
            ))),
        }
    }
}

impl From<Repo> for weft_protocol::Repo {
    fn from(repo: Repo) -> Self {
        let git_url = Remote {
            url: repo.git_url,
            token: None,
        }
        .public_url();
        let Repo {
            id,
            name,
            default_branch,
            public,
            ..
        } = repo;
        Self {
            id,
            name,
            git_url,
            default_branch,
            github: repo.github_id.is_some(),
            public,
            quiet: repo.quiet,
            dormant: repo.dormant,
            auto_approve: repo
                .auto_approve
                .0
                .into_iter()
                .map(|stored| stored.rule)
                .collect(),
        }
    }
}

/// The repositories that match every key given, removed ones included.
async fn select(
    platform: &Platform,
    id: Option<RepoId>,
    name: Option<&str>,
    github_id: Option<i64>,
) -> Result<Vec<Repo>> {
    let repos = sqlx::query_as!(
        Repo,
        r#"select id, name as "name: RepoName", github_id, installation_id, git_url, default_branch, public, active,
               added_at, quiet, auto_approve as "auto_approve: Json<Vec<StoredRule>>", has_pipeline, dormant, private_on_forge
           from repos
           where ($1::bigint is null or id = $1) and ($2::text is null or lower(name) = lower($2))
               and ($3::bigint is null or github_id = $3)
           order by lower(name)"#,
        id as _,
        name,
        github_id
    );
    Ok(repos.fetch_all(&platform.db).await?)
}

pub(crate) async fn list(platform: &Platform) -> Result<Vec<Repo>> {
    Ok(select(platform, None, None, None)
        .await?
        .into_iter()
        .filter(|repo| repo.active)
        .collect())
}

pub(crate) async fn get(platform: &Platform, id: RepoId) -> Result<Repo> {
    select(platform, Some(id), None, None)
        .await?
        .pop()
        .ok_or_else(|| Error::NotFound(format!("no repository has id {id}")))
}

/// The repository, unless it was removed.
pub(crate) async fn active(platform: &Platform, id: RepoId) -> Result<Option<Repo>> {
    Ok(Some(get(platform, id).await?).filter(|repo| repo.active))
}

pub(crate) async fn by_github_id(platform: &Platform, id: i64) -> Result<Option<Repo>> {
    Ok(select(platform, None, None, Some(id)).await?.pop())
}

/// The repository of that name, even if it was removed.
pub(crate) async fn ever_named(platform: &Platform, name: &str) -> Result<Option<Repo>> {
    Ok(select(platform, None, Some(name), None).await?.pop())
}

pub(crate) async fn by_name(platform: &Platform, name: &str) -> Result<Repo> {
    let repo = ever_named(platform, name).await?.filter(|repo| repo.active);
    repo.ok_or_else(|| {
        Error::NotFound(format!(
            "Weft does not know {name}; add it with `weft repo add {name}`"
        ))
    })
}

pub(crate) async fn of_attempt(platform: &Platform, attempt: AttemptId) -> Result<RepoId> {
    let repo = sqlx::query_scalar!(
        "select r.repo_id from attempts a join runs r on r.id = a.run_id where a.id = $1",
        attempt.0
    );
    let repo = repo.fetch_optional(&platform.db).await?;
    repo.map(RepoId)
        .ok_or_else(|| Error::NotFound(format!("there is no attempt {attempt}")))
}

/// Where a repository lives.
pub(crate) struct Origin {
    pub name: RepoName,
    pub github_id: Option<i64>,
    pub installation_id: Option<i64>,
    pub git_url: String,
    pub default_branch: String,
}

/// Records a repository, following a rename by its id on the forge. Also says whether that added it, or added it again.
pub(crate) async fn store(tx: &mut Tx, actor: &str, origin: &Origin) -> Result<(RepoId, bool)> {
    let name = origin.name.as_str();
    // The upsert below settles a race for the name, but one for the GitHub id would fail it.
    sqlx::query!("select from pg_advisory_xact_lock(hashtext('weft repos'))")
        .execute(&mut **tx)
        .await?;
    if let Some(github_id) = origin.github_id {
        free_name(tx, &origin.name, github_id).await?;
    }
    sqlx::query!(
        "update repos set name = $2 where github_id = $1 and not exists (select from repos where lower(name) = lower($2))",
        origin.github_id,
        name
    )
    .execute(&mut **tx)
    .await?;
    let stored = sqlx::query!(
        r#"insert into repos (name, github_id, installation_id, git_url, default_branch, public, added_at)
         values ($1, $2, $3, $4, $5, false, $6)
         on conflict (lower(name)) do update set
             name = $1, github_id = $2, installation_id = $3, git_url = $4, default_branch = $5,
             active = true, added_at = case when repos.active then repos.added_at else $6 end
         returning id, added_at = $6 as "is_added!""#,
        name,
        origin.github_id,
        origin.installation_id,
        origin.git_url,
        origin.default_branch,
        tx.now
    );
    let stored = stored.fetch_one(&mut **tx).await?;
    audit::record(tx, actor, Some(stored.id.into()), "repo.add", name).await?;
    Ok((stored.id.into(), stored.is_added))
}

/// Marks a repository as removed.
pub(crate) async fn deactivate(tx: &mut Tx, repo: RepoId) -> Result<()> {
    sqlx::query!(
        "update repos set active = false, tips_known = false, tags_known = false where id = $1",
        repo.0
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Moves aside another repository that is stored under `name`, so that the name's new holder, `github_id`, inherits
/// neither its secrets nor its history. A plain remote of that name is left to become the GitHub one, if that is new.
pub(crate) async fn free_name(tx: &mut Tx, name: &RepoName, github_id: i64) -> sqlx::Result<()> {
    sqlx::query!(
        "update repos set name = split_part(name, '/', 1) || '/' || left(split_part(name, '/', 2), 70) || '.former-' || id
         where lower(name) = lower($1) and github_id is distinct from $2
             and (github_id is not null or exists (select from repos where github_id = $2))",
        name.as_str(),
        github_id
    )
    .execute(&mut **tx)
    .await
    .map(drop)
}

/// Follows a repository that was renamed, or has another default branch or installation.
pub(crate) async fn move_to(tx: &mut Tx, repo: RepoId, origin: &Origin) -> Result<()> {
    sqlx::query!(
        "update repos set name = $2, default_branch = $3, installation_id = $4, git_url = $5 where id = $1",
        repo.0,
        origin.name.as_str(),
        origin.default_branch,
        origin.installation_id,
        origin.git_url
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
