//! This server's copies of the repositories. They are disposable: whatever a mirror lacks is fetched from the remote
//! or, for a commit that only Weft made, from the blob store, and a mirror that is damaged is made afresh.

mod commits;
mod fetch;
mod repair;
mod tidy;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use weft_git::{Remote, Repository};
use weft_model::reuse::RUN_VARIABLES;
use weft_protocol::{RepoId, Sha};

pub(crate) use commits::drop_made_commit;
pub(crate) use fetch::{branch_ref, branch_refspec, commit_refspec, tag_ref};
pub(crate) use tidy::{TIDY_EVERY, TidyMirror, note_submodule_use, submodules_of, tidy};

use crate::forge::Forge;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};
use crate::repos::Repo;

/// Bounds the git processes, and the memory of the scans, that a burst of events can start.
const WORK_AT_ONCE: usize = 8;

pub(crate) struct Mirrors {
    platform: Platform,
    forge: Arc<dyn Forge>,
    folder: PathBuf,
    working: Semaphore,
    notes: Mutex<HashMap<RepoId, Notes>>,
}

/// What this server remembers of one mirror.
#[derive(Clone, Default)]
struct Notes {
    /// When its latest fetch began.
    fetch_began: Option<Instant>,
    /// When the latest fetch of its tags that succeeded began.
    tags_fetched: Option<Instant>,
    /// When it was last checked for damage, and had none.
    found_sound: Option<Instant>,
    /// The last tree that was searched for the run's variables, and those that it names.
    named_variables: Option<(Sha, BTreeSet<String>)>,
}

/// One repository's mirror.
pub(crate) struct Mirror<'a> {
    mirrors: &'a Mirrors,
    pub repo: &'a Repo,
    pub git: Repository,
    /// Whether it waits for an earlier fetch, however long that takes.
    is_patient: bool,
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}

impl Mirrors {
    pub(crate) fn new(platform: Platform, forge: Arc<dyn Forge>, folder: PathBuf) -> Self {
        Self {
            platform,
            forge,
            folder,
            working: Semaphore::new(WORK_AT_ONCE),
            notes: Mutex::default(),
        }
    }

    /// Opens a repository's mirror, and makes it if need be.
    pub(crate) async fn open<'a>(&'a self, repo: &'a Repo) -> Result<Mirror<'a>> {
        let path = self.path_of(repo.id);
        let git = blocking(|| Repository::open_or_init_bare(path)).await??;
        Ok(Mirror {
            mirrors: self,
            repo,
            git,
            is_patient: true,
        })
    }

    /// Asks a remote that is not yet a repository of ours for its default branch.
    pub(crate) async fn default_branch_of(&self, remote: Remote) -> Result<String> {
        let path = self.folder.join("empty.git");
        let url = remote.public_url();
        let branch =
            blocking(move || Repository::open_or_init_bare(path)?.remote_default_branch(&remote))
                .await?;
        let branch =
            branch.map_err(|error| Error::Upstream(format!("cannot read {url}: {error}")))?;
        branch.ok_or_else(|| {
            Error::BadRequest(format!(
                "{url} has no default branch; push one, and point HEAD at it"
            ))
        })
    }

    fn path_of(&self, repo: RepoId) -> PathBuf {
        self.folder.join(format!("{repo}.git"))
    }
}

impl Mirror<'_> {
    /// Makes its fetches fail, and not wait, behind one that seems to hang. That is for tasks, which try again anyway,
    /// and would otherwise use up their lane's workers.
    pub(crate) fn impatient(self) -> Self {
        Self {
            is_patient: false,
            ..self
        }
    }

    pub(crate) fn platform(&self) -> &Platform {
        &self.mirrors.platform
    }

    /// Does local git work off the async threads. If that fails for damage, the mirror is made afresh for the next try.
    pub(crate) async fn with<T, E>(
        &self,
        work: impl FnOnce(&Repository) -> Result<T, E> + Send + 'static,
    ) -> Result<T>
    where
        T: Send + 'static,
        E: Into<Error> + Send + 'static,
    {
        let _permit = self.mirrors.working.acquire().await;
        let git = self.git.clone();
        match blocking(move || work(&git)).await?.map_err(Into::into) {
            Err(Error::Internal(_)) if self.repair().await? => Err(Error::Storage(format!(
                "the server's copy of {} was damaged, and is being fetched again",
                self.repo.name
            ))),
            outcome => outcome,
        }
    }

    pub(crate) async fn resolve(&self, revision: String) -> Result<Option<Sha>> {
        self.with(move |git| git.resolve(&revision)).await
    }

    /// The run's variables that a file of `tree` names. A diff against the last tree mostly spares the search.
    pub(crate) async fn named_variables(&self, tree: &Sha) -> Result<BTreeSet<String>> {
        let known = self.notes(|notes| notes.named_variables.clone());
        let searched = tree.clone();
        let named = self.with(move |git| match known {
            Some((old, named))
                if matches!(
                    git.changes_words(&old, &searched, &RUN_VARIABLES),
                    Ok(false)
                ) =>
            {
                Ok(named)
            }
            _ => git.words_in(&searched, &RUN_VARIABLES),
        });
        let named = named.await?;
        self.notes(|notes| notes.named_variables = Some((tree.clone(), named.clone())));
        Ok(named)
    }

    fn notes<T>(&self, use_notes: impl FnOnce(&mut Notes) -> T) -> T {
        use_notes(self.mirrors.notes.lock().entry(self.repo.id).or_default())
    }
}
