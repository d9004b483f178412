//! This server's copies of the repositories. They are disposable: whatever a mirror lacks is fetched from the remote
//! or, for a commit that only Weft made, from the blob store.

mod tidy;

use std::io::{Seek, Write};
use std::path::PathBuf;

use futures::TryStreamExt;
use tokio::sync::Semaphore;
use tokio_util::io::{ReaderStream, StreamReader, SyncIoBridge};
use weft_git::{Remote, Repository};
use weft_protocol::{RepoId, Sha};

pub(crate) use tidy::{TIDY_EVERY, note_submodule_use, submodules_of, tidy};

use crate::app::App;
use crate::error::{Error, Result};
use crate::github;
use crate::repos::Repo;

/// Bounds the git processes, and the memory of the scans, that a burst of events can start.
const WORK_AT_ONCE: usize = 8;

pub(crate) struct Mirrors {
    folder: PathBuf,
    working: Semaphore,
}

impl Mirrors {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, working: Semaphore::new(WORK_AT_ONCE) }
    }

    fn path_of(&self, repo: RepoId) -> PathBuf {
        self.folder.join(format!("{repo}.git"))
    }
}

pub(crate) struct Mirror<'a> {
    pub app: &'a App,
    repo: &'a Repo,
    pub git: Repository,
}

pub(crate) fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// Fetches a commit, and keeps it from being collected.
pub(crate) fn commit_refspec(commit: &Sha) -> String {
    format!("{commit}:{}", Repository::pin_ref(commit))
}

pub(crate) fn branch_refspec(branch: &str) -> String {
    format!("{0}:{0}", branch_ref(branch))
}

pub(crate) fn pull_refspec(number: impl std::fmt::Display) -> String {
    format!("refs/pull/{number}/head:refs/pull/{number}/head")
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}

impl<'a> Mirror<'a> {
    pub(crate) async fn open(app: &'a App, repo: &'a Repo) -> Result<Self> {
        let path = app.mirrors.path_of(repo.id);
        Ok(Self { app, repo, git: blocking(|| Repository::open_or_init_bare(path)).await?? })
    }

    /// Asks a remote that is not yet a repository of ours for its default branch.
    pub(crate) async fn default_branch_of(app: &App, remote: Remote) -> Result<String> {
        let (path, url) = (app.mirrors.folder.join("empty.git"), remote.public_url());
        let branch = blocking(move || Repository::open_or_init_bare(path)?.remote_default_branch(&remote)).await?;
        let branch = branch.map_err(|error| Error::Upstream(format!("cannot read {url}: {error}")))?;
        branch.ok_or_else(|| Error::BadRequest(format!("{url} has no default branch; push one, and point HEAD at it")))
    }

    /// Does local git work off the async threads.
    pub(crate) async fn with<T, E>(&self, work: impl FnOnce(&Repository) -> Result<T, E> + Send + 'static) -> Result<T>
    where
        T: Send + 'static,
        E: Into<Error> + Send + 'static,
    {
        let (_permit, git) = (self.app.mirrors.working.acquire().await, self.git.clone());
        blocking(move || work(&git)).await?.map_err(Into::into)
    }

    pub(crate) async fn remote(&self) -> Result<Remote> {
        let token = match self.repo.github_id {
            Some(_) => github::git_token(self.app, self.repo).await.map_err(|error| self.unreachable(error))?,
            None => None,
        };
        Ok(Remote { url: self.repo.git_url.clone(), token })
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::Upstream(format!("cannot fetch {}: {cause:#}", self.repo.name))
    }

    /// Fails with `NotFound` if the remote lacks one of `refspecs`, and with `Upstream` if it does not answer.
    pub(crate) async fn fetch(&self, refspecs: Vec<String>) -> Result<()> {
        // A second fetch would download the same objects, and fight over refs.
        let turn = self.app.turns.take(self.app.mirrors.path_of(self.repo.id)).await;
        let (git, remote) = (self.git.clone(), self.remote().await?);
        let fetched = blocking(move || {
            let _turn = turn;
            git.fetch(&remote, &refspecs)
        });
        fetched.await?.map_err(|error| match error {
            weft_git::Error::NotOnRemote(_) => Error::NotFound(format!("{}: {error}", self.repo.name)),
            _ => {
                github::forget_token(self.app, self.repo);
                self.unreachable(error)
            }
        })
    }

    pub(crate) async fn resolve(&self, revision: String) -> Result<Option<Sha>> {
        self.with(move |git| git.resolve(&revision)).await
    }

    /// Fetches every branch, and gives their tips.
    pub(crate) async fn fetch_branches(&self) -> Result<Vec<(String, Sha)>> {
        self.fetch(vec![branch_refspec("*")]).await?;
        self.with(Repository::branches).await
    }

    /// Fetches a branch and gives its tip, or `None` if the remote has no such branch.
    pub(crate) async fn fetch_branch(&self, branch: &str) -> Result<Option<Sha>> {
        if !is_branch_name(branch) {
            return Ok(None);
        }
        match self.fetch(vec![branch_refspec(branch)]).await {
            Ok(()) => self.resolve(branch_ref(branch)).await,
            Err(Error::NotFound(_)) => Ok(None),
            // `a/b` cannot be fetched while a deleted branch `a` is still here, which fetching them all prunes.
            Err(_) => Ok(self.fetch_branches().await?.into_iter().find(|(name, _)| name == branch).map(|(_, tip)| tip)),
        }
    }

    /// [`Self::fetch_branch`], for a branch that a person named.
    pub(crate) async fn fetch_named_branch(&self, branch: &str) -> Result<Sha> {
        let missing = || Error::NotFound(format!("{} has no branch {branch:?}; push it first", self.repo.name));
        self.fetch_branch(branch).await?.ok_or_else(missing)
    }

    /// Makes sure that `commit` is here, wherever it has to come from.
    pub(crate) async fn ensure(&self, commit: &Sha) -> Result<()> {
        if self.resolve(commit.to_string()).await?.is_some() {
            return Ok(());
        }
        let base = sqlx::query_scalar!(
            r#"select base as "base: Sha" from made_commits where repo_id = $1 and commit = $2"#,
            self.repo.id.0,
            commit.as_str()
        );
        let Some(base) = base.fetch_optional(&self.app.db).await? else {
            return match self.fetch(vec![commit_refspec(commit)]).await {
                // Some servers give out only what a ref points at.
                Err(Error::NotFound(missing)) => {
                    self.fetch_branches().await?;
                    self.resolve(commit.to_string()).await?.map(drop).ok_or(Error::NotFound(missing))
                }
                fetched => fetched,
            };
        };
        Box::pin(self.ensure(&base)).await?;
        let pack = self.app.blobs.get(&pack_key(self.repo.id, commit), None).await?;
        let pack = pack.ok_or_else(|| Error::NotFound(format!("the commit {commit} is no longer kept")))?;
        let (pack, commit) = (SyncIoBridge::new(StreamReader::new(pack)), commit.clone());
        self.with(move |git| git.read_pack(pack).and_then(|()| git.pin(&commit))).await
    }

    /// Saves a commit that no remote has, with all that it adds to `base`, so that any server can serve it.
    pub(crate) async fn keep(&self, commit: &Sha, base: &Sha) -> Result<()> {
        let (made, excluded, folder) = (commit.clone(), [base.clone()], self.app.mirrors.folder.clone());
        let pack = self.with(move |git| -> Result<_> {
            let mut pack = tempfile::tempfile_in(folder)?;
            git.write_pack(&made, &excluded, &mut pack)?;
            pack.flush().and_then(|()| pack.rewind())?;
            Ok(pack)
        });
        let pack = ReaderStream::with_capacity(tokio::fs::File::from_std(pack.await?), 1 << 16);
        self.app.blobs.put(&pack_key(self.repo.id, commit), pack.into_stream()).await?;
        sqlx::query!(
            "insert into made_commits values ($1, $2, $3, $4) on conflict (repo_id, commit) do update set kept_at = $4",
            self.repo.id.0,
            commit.as_str(),
            base.as_str(),
            self.app.clock.now()
        )
        .execute(&self.app.db)
        .await?;
        Ok(())
    }
}

pub(crate) fn pack_key(repo: RepoId, commit: &Sha) -> String {
    format!("commits/{repo}/{commit}.pack")
}

/// Whether git would take `name` as a branch, and as nothing more.
fn is_branch_name(name: &str) -> bool {
    let sound = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.len() <= 255
        && name.split('/').all(sound)
        && !name.ends_with('.')
        && !name.contains("..")
        && !name.contains("@{")
        && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
}

#[cfg(test)]
mod tests {
    use super::is_branch_name;

    #[test]
    fn a_branch_name_cannot_be_a_refspec_or_a_revision() {
        assert!(is_branch_name("release/1.2+é"));
        for bad in ["", "*", "a:refs/heads/main", "main~1", "a..b", "a b", "a/", "main@{1}", "a\nb"] {
            assert!(!is_branch_name(bad), "{bad:?}");
        }
    }
}
