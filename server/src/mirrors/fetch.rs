//! Fetches from a repository's remote.

use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use weft_git::{Remote, Repository, is_branch_name};
use weft_protocol::Sha;

use super::{Mirror, blocking};
use crate::platform::error::{Error, Result};

/// An impatient fetch does not wait behind one that has lasted this long.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub(crate) fn branch_refspec(branch: &str) -> String {
    format!("{0}:{0}", branch_ref(branch))
}

pub(crate) fn tag_ref(tag: &str) -> String {
    format!("refs/tags/{tag}")
}

fn tag_refspec(tag: &str) -> String {
    format!("{0}:{0}", tag_ref(tag))
}

/// Fetches a commit, and keeps it from being collected.
pub(crate) fn commit_refspec(commit: &Sha) -> String {
    format!("{commit}:{}", Repository::pin_ref(commit))
}

impl Mirror<'_> {
    /// The repository's address, with its credentials.
    pub(crate) async fn remote(&self) -> Result<Remote> {
        let token = match self.repo.is_on_forge() {
            true => self
                .mirrors
                .forge
                .git_token(self.repo)
                .await
                .map_err(|error| self.unreachable(error))?,
            false => None,
        };
        Ok(Remote {
            url: self.repo.git_url.clone(),
            token,
        })
    }

    /// Whether the forge says that anybody may read the repository at `git_url`.
    pub(crate) async fn is_public(&self, git_url: &str) -> bool {
        self.repo.is_on_forge()
            && matches!(
                self.mirrors.forge.is_public(self.repo, git_url).await,
                Ok(true)
            )
    }

    /// Fetches `refspecs`. Returns false, having fetched nothing, if the remote lacks one of them.
    pub(crate) async fn fetch(&self, refspecs: Vec<String>) -> Result<bool> {
        let mut fetched = self.fetch_once(refspecs.clone()).await?;
        let can_try_again = match &fetched {
            // Fetching every branch and tag drops those that the remote has deleted.
            Err(weft_git::Error::RefInTheWay(_)) => self
                .fetch_once(vec![branch_refspec("*"), tag_refspec("*")])
                .await?
                .is_ok(),
            Err(weft_git::Error::Failed { .. }) => self.repair().await?,
            _ => false,
        };
        if can_try_again {
            fetched = self.fetch_once(refspecs).await?;
        }
        match fetched {
            Ok(()) => Ok(true),
            Err(weft_git::Error::NotOnRemote(_)) => Ok(false),
            Err(error) => {
                if self.repo.is_on_forge() && matches!(error, weft_git::Error::Refused(_)) {
                    self.mirrors.forge.git_was_refused(self.repo);
                }
                Err(self.unreachable(error))
            }
        }
    }

    async fn fetch_once(&self, refspecs: Vec<String>) -> Result<weft_git::Result<()>> {
        let turn = self.take_turn().await?;
        self.notes(|notes| notes.fetch_began = Some(self.platform().clock.instant()));
        let remote = self.remote().await?;
        let git = self.git.clone();
        blocking(move || {
            let _turn = turn;
            git.fetch(&remote, &refspecs)
        })
        .await
    }

    /// Waits for the fetches before this one. Two at once would download the same objects, and fight over refs.
    async fn take_turn(&self) -> Result<OwnedMutexGuard<()>> {
        let platform = self.platform();
        let turn = platform.turns.take(self.mirrors.path_of(self.repo.id));
        let one_hangs = async {
            loop {
                let began = self
                    .notes(|notes| notes.fetch_began)
                    .unwrap_or_else(|| platform.clock.instant());
                platform.clock.sleep_until(began + PATIENCE).await;
                // The turn may be passing to a fetch that has not noted its start yet.
                tokio::time::sleep(Duration::from_millis(50)).await;
                if self.notes(|notes| notes.fetch_began) == Some(began) {
                    return;
                }
            }
        };
        tokio::select! {
            biased;
            turn = turn => Ok(turn),
            () = one_hangs, if !self.is_patient => Err(self.unreachable("its git remote has yet to finish an earlier fetch")),
        }
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::Upstream(format!("cannot fetch {}: {cause:#}", self.repo.name))
    }

    /// Fetches every branch, and gives their tips.
    pub(crate) async fn fetch_branches(&self) -> Result<Vec<(String, Sha)>> {
        self.fetch(vec![branch_refspec("*")]).await?;
        self.with(Repository::branches).await
    }

    /// Fetches every branch and every tag.
    pub(crate) async fn fetch_branches_and_tags(&self) -> Result<()> {
        self.fetch(vec![branch_refspec("*"), tag_refspec("*")])
            .await
            .map(drop)
    }

    /// Fetches a tag and gives its commit, or `None` if the remote has no such tag of a commit.
    pub(crate) async fn fetch_tag(&self, tag: &str) -> Result<Option<Sha>> {
        if !is_branch_name(tag) || !self.fetch(vec![tag_refspec(tag)]).await? {
            return Ok(None);
        }
        self.resolve(tag_ref(tag)).await
    }

    /// Makes the mirror's tags those that the remote has now. All who wait behind one fetch share the next.
    pub(crate) async fn refresh_tags(&self) -> Result<()> {
        let platform = self.platform();
        let asked = platform.clock.instant();
        let _turn = platform.turns.take(format!("tags {}", self.repo.id)).await;
        if self.notes(|notes| notes.tags_fetched) > Some(asked) {
            return Ok(());
        }
        let began = platform.clock.instant();
        self.fetch(vec![tag_refspec("*")]).await?;
        self.notes(|notes| notes.tags_fetched = Some(began));
        Ok(())
    }

    /// Fetches a branch and gives its tip, or `None` if the remote has no such branch.
    pub(crate) async fn fetch_branch(&self, branch: &str) -> Result<Option<Sha>> {
        if !is_branch_name(branch) || !self.fetch(vec![branch_refspec(branch)]).await? {
            return Ok(None);
        }
        self.resolve(branch_ref(branch)).await
    }

    /// [`Self::fetch_branch`], for a branch that must be there.
    pub(crate) async fn fetch_named_branch(&self, branch: &str) -> Result<Sha> {
        let missing = || {
            Error::NotFound(format!(
                "{} has no branch {branch:?}; push it first",
                self.repo.name
            ))
        };
        self.fetch_branch(branch).await?.ok_or_else(missing)
    }
}
