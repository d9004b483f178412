//! Follows a path of an attempt's commit through its submodules, fetching each into a mirror of its own.

use std::path::Path;
use std::time::SystemTime;

use sha2::{Digest, Sha256};
use weft_git::{Remote, Repository};
use weft_protocol::Sha;

use super::address;
use crate::auth::LiveAttempt;
use crate::mirrors::{
    Mirror, branch_ref, branch_refspec, commit_refspec, note_submodule_use, submodules_of,
};
use crate::platform::error::{Error, Result};
use crate::repos::Repo;

const MAX_DEPTH: usize = 8;
const MAX_PATH: usize = 4096;

/// A path in the innermost repository that holds it.
#[derive(Clone)]
pub(super) struct NestedPath {
    pub git: Repository,
    pub commit: Sha,
    pub path: String,
    /// `None` for the attempt's own repository.
    pub remote: Option<Remote>,
}

pub(super) async fn locate(
    mirror: &Mirror<'_>,
    attempt: &LiveAttempt,
    path: &str,
) -> Result<NestedPath> {
    if path.len() > MAX_PATH {
        return Err(Error::BadRequest(format!(
            "a path has {MAX_PATH} bytes at most"
        )));
    }
    let repo = mirror.repo;
    let mut place = NestedPath {
        git: mirror.git.clone(),
        commit: attempt.tested.clone(),
        path: path.into(),
        remote: None,
    };
    for _ in 0..=MAX_DEPTH {
        let outer = place.clone();
        let found = mirror
            .with(move |_| outer.git.submodule_holding(&outer.commit, &outer.path))
            .await?;
        let Some(submodule) = found else {
            return Ok(place);
        };
        let refuse = |why: &str| {
            Error::Forbidden(format!(
                "cannot fetch the submodule {}: {why}",
                submodule.path
            ))
        };

        let own = mirror.remote().await?;
        let written = submodule
            .url
            .as_deref()
            .ok_or_else(|| refuse(".gitmodules gives no url for it"))?;
        let url = address::absolute(&place.remote.as_ref().unwrap_or(&own).url, written);
        let trusted = !attempt.fork || is_on_default_branch(mirror, repo, &url).await?;
        let mut remote = address::remote(&own, &url, trusted).map_err(refuse)?;

        // What was fetched with credentials is kept apart from what anybody may read.
        let name = hex::encode(Sha256::digest(format!("{trusted} {}", remote.public_url())));
        let folder = submodules_of(&mirror.git).join(name);
        let mut fetched = fetch_in_turn(mirror, &folder, &remote, &submodule.commit).await?;
        // GitHub limits downloads without credentials. Those give away nothing that anybody may read.
        if fetched.is_err() && !trusted && mirror.is_public(&remote.url).await {
            remote = address::remote(&own, &url, true).map_err(refuse)?;
            fetched = fetch_in_turn(mirror, &folder, &remote, &submodule.commit).await?;
        }
        let git = match fetched {
            Ok(git) => git,
            Err(error) => {
                let message = format!("cannot fetch the submodule {}: {error}", submodule.path);
                return Err(match error {
                    weft_git::Error::NotOnRemote(_) => Error::NotFound(message),
                    weft_git::Error::Failed { .. } if mirror.repair().await? => {
                        Error::Storage(message)
                    }
                    _ => Error::Upstream(message),
                });
            }
        };
        let path = place.path[submodule.path.len()..]
            .trim_start_matches('/')
            .to_owned();
        place = NestedPath {
            git,
            commit: submodule.commit,
            path,
            remote: Some(remote),
        };
    }
    Err(Error::BadRequest(format!(
        "submodules nest {MAX_DEPTH} deep at most"
    )))
}

/// Whether the maintainers chose this address, and not the author of a fork.
async fn is_on_default_branch(mirror: &Mirror<'_>, repo: &Repo, url: &str) -> Result<bool> {
    let Some(tip) = mirror.resolve(branch_ref(&repo.default_branch)).await? else {
        return Ok(false);
    };
    let listed = mirror.with(move |git| git.submodule_urls(&tip)).await?;
    Ok(listed
        .values()
        .any(|written| address::absolute(&repo.git_url, written) == url))
}

/// Every cell of a run asks at once, and one download is enough.
async fn fetch_in_turn(
    mirror: &Mirror<'_>,
    folder: &Path,
    remote: &Remote,
    commit: &Sha,
) -> Result<weft_git::Result<Repository>> {
    let turn = mirror.platform().turns.take(folder).await;
    let now = mirror.platform().clock.now().into();
    let (folder, remote, commit) = (folder.to_owned(), remote.clone(), commit.clone());
    let fetched = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        fetch(&folder, &remote, &commit, now)
    });
    Ok(fetched.await?)
}

fn fetch(
    folder: &Path,
    remote: &Remote,
    commit: &Sha,
    now: SystemTime,
) -> weft_git::Result<Repository> {
    let git = Repository::open_or_init_bare(folder)?;
    note_submodule_use(folder, now)?;
    if git.resolve(&Repository::pin_ref(commit))?.is_some() {
        return Ok(git);
    }
    match git.fetch(remote, &[commit_refspec(commit)]) {
        // Some servers give out only what a ref points at.
        Err(missing @ weft_git::Error::NotOnRemote(_)) => {
            git.fetch(
                remote,
                &[branch_refspec("*"), "refs/tags/*:refs/tags/*".to_owned()],
            )?;
            git.pin(&git.resolve(commit.as_str())?.ok_or(missing)?)?;
        }
        fetched => fetched?,
    }
    Ok(git)
}
