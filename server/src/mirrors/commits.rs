//! Brings single commits into a mirror, and keeps those that only Weft has: merges and picks.

use std::io::{Seek, Write};

use futures::TryStreamExt;
use tokio_util::io::{ReaderStream, StreamReader, SyncIoBridge};
use weft_git::Merge;
use weft_protocol::{RepoId, Sha};

use super::{Mirror, commit_refspec};
use crate::platform::Platform;
use crate::platform::error::{Error, Result};

fn pack_key(repo: RepoId, commit: &Sha) -> String {
    format!("commits/{repo}/{commit}.pack")
}

/// Forgets a commit that Weft made. The blob goes before the row that names it, so that none is left behind.
pub(crate) async fn drop_made_commit(
    platform: &Platform,
    repo: RepoId,
    commit: &Sha,
) -> Result<()> {
    platform.blobs.delete(&pack_key(repo, commit)).await?;
    sqlx::query!(
        "delete from made_commits where repo_id = $1 and commit = $2",
        repo.0,
        commit.as_str()
    )
    .execute(&platform.db)
    .await?;
    Ok(())
}

impl Mirror<'_> {
    /// [`Self::obtain`], for a commit that must be there.
    pub(crate) async fn ensure(&self, commit: &Sha) -> Result<()> {
        if self.obtain(commit).await? {
            Ok(())
        } else {
            Err(self.lacks(commit))
        }
    }

    pub(crate) fn lacks(&self, commit: &Sha) -> Error {
        Error::NotFound(format!(
            "{} does not have the commit {}",
            self.repo.name,
            commit.short()
        ))
    }

    /// Brings a commit here, from wherever it is. Returns false if it is nowhere.
    pub(crate) async fn obtain(&self, commit: &Sha) -> Result<bool> {
        if self.has(commit).await? {
            return Ok(true);
        }
        let base = sqlx::query_scalar!(
            r#"select base as "base: Sha" from made_commits where repo_id = $1 and commit = $2"#,
            self.repo.id.0,
            commit.as_str()
        );
        if let Some(base) = base.fetch_optional(&self.platform().db).await?
            && self.unpack(commit, &base).await?
        {
            return Ok(true);
        }
        if self.fetch(vec![commit_refspec(commit)]).await? {
            return Ok(true);
        }
        // Some servers give out only what a ref points at.
        self.fetch_branches().await?;
        self.has(commit).await
    }

    /// [`Self::obtain`], for the commit that a run tests. If that is the merge of `head` into `base` and is lost, it
    /// is made again: a merge depends on nothing but those two.
    pub(crate) async fn obtain_tested(
        &self,
        tested: &Sha,
        base: Option<&Sha>,
        head: &Sha,
    ) -> Result<bool> {
        if self.obtain(tested).await? {
            return Ok(true);
        }
        let Some(base) = base else { return Ok(false) };
        if tested == head || !self.obtain(base).await? || !self.obtain(head).await? {
            return Ok(false);
        }
        let parents = (base.clone(), head.clone());
        match self
            .with(move |git| git.merge(&parents.0, &parents.1))
            .await?
        {
            Merge::Clean { commit, .. } if commit == *tested => {
                self.keep(tested, base).await.map(|()| true)
            }
            _ => Ok(false),
        }
    }

    async fn has(&self, commit: &Sha) -> Result<bool> {
        Ok(self.resolve(commit.to_string()).await?.is_some())
    }

    /// Reads a commit that Weft made from the blob store. Returns false if that has lost it.
    async fn unpack(&self, commit: &Sha, base: &Sha) -> Result<bool> {
        if !Box::pin(self.obtain(base)).await? {
            return Ok(false);
        }
        let Some(pack) = self
            .platform()
            .blobs
            .get(&pack_key(self.repo.id, commit), None)
            .await?
        else {
            return Ok(false);
        };
        let pack = SyncIoBridge::new(StreamReader::new(pack));
        let commit = commit.clone();
        self.with(move |git| git.read_pack(pack).and_then(|()| git.pin(&commit)))
            .await?;
        Ok(true)
    }

    /// Saves a commit that no remote has, with all that it adds to `base`, so that any server can serve it.
    pub(crate) async fn keep(&self, commit: &Sha, base: &Sha) -> Result<()> {
        let platform = self.platform();
        let made = commit.clone();
        let excluded = [base.clone()];
        let folder = self.mirrors.folder.clone();
        let pack = self.with(move |git| -> Result<_> {
            let mut pack = tempfile::tempfile_in(folder)?;
            git.write_pack(&made, &excluded, &mut pack)?;
            pack.flush().and_then(|()| pack.rewind())?;
            Ok(pack)
        });
        let pack = ReaderStream::with_capacity(tokio::fs::File::from_std(pack.await?), 1 << 16);
        platform
            .blobs
            .put(&pack_key(self.repo.id, commit), pack.into_stream())
            .await?;
        sqlx::query!(
            "insert into made_commits values ($1, $2, $3, $4) on conflict (repo_id, commit) do update set kept_at = $4",
            self.repo.id.0,
            commit.as_str(),
            base.as_str(),
            platform.clock.now()
        )
        .execute(&platform.db)
        .await?;
        Ok(())
    }
}
