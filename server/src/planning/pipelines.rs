//! Which pipeline a commit follows: its own, else one stored for its branch, else that of the default branch.

use weft_git::PipelineFile;
use weft_protocol::Sha;

use crate::mirrors::Mirror;
use crate::platform::error::Result;
use crate::repos;

/// Where to take the tip of the default branch from.
pub(crate) enum DefaultTip {
    Fetched,
    /// This one, which spares a fetch.
    Known(Sha),
}

/// The pipeline that a run of `commit` on `branch` would follow. The commit must be in the mirror.
pub(crate) async fn pipeline_for(
    mirror: &Mirror<'_>,
    branch: &str,
    commit: &Sha,
    tip: DefaultTip,
) -> Result<Option<PipelineFile>> {
    if let Some(own) = pipeline_in(mirror, commit.clone()).await? {
        return Ok(Some(own));
    }
    match repos::stored_pipeline(mirror.platform(), mirror.repo.id, branch).await? {
        None if branch != mirror.repo.default_branch => default_pipeline(mirror, tip).await,
        None => Ok(None),
        Some(stored) => {
            let commit = commit.clone();
            mirror
                .with(move |git| git.with_includes(stored, &commit).map(Some))
                .await
        }
    }
}

pub(super) async fn default_pipeline(
    mirror: &Mirror<'_>,
    tip: DefaultTip,
) -> Result<Option<PipelineFile>> {
    let tip = match tip {
        DefaultTip::Known(tip) if mirror.obtain(&tip).await? => Some(tip),
        _ => mirror.fetch_branch(&mirror.repo.default_branch).await?,
    };
    match tip {
        Some(tip) => pipeline_in(mirror, tip).await,
        None => Ok(None),
    }
}

/// The pipeline that `commit` itself holds.
pub(crate) async fn pipeline_in(mirror: &Mirror<'_>, commit: Sha) -> Result<Option<PipelineFile>> {
    mirror.with(move |git| git.read_pipeline(&commit)).await
}

/// The pipeline that `commit` follows on `branch`, if it has a valid one.
pub(crate) async fn valid_pipeline(
    mirror: &Mirror<'_>,
    branch: &str,
    commit: &Sha,
) -> Result<Option<weft_pipelines::Pipeline>> {
    let file = pipeline_for(mirror, branch, commit, DefaultTip::Fetched).await?;
    Ok(file.and_then(|file| file.parse().ok()))
}
