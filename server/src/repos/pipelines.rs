//! Pipelines stored on the server, for commits that hold none.

use weft_git::PipelineFile;
use weft_pipelines::Pipeline;
use weft_pipelines::glob::Globs;
use weft_protocol::{RepoId, StoredPipeline};

use crate::audit;
use crate::platform::Platform;
use crate::platform::Tx;
use crate::platform::error::{Error, Result};
use crate::platform::text;

const MAX_GLOB: usize = 255;
/// In messages, in place of a file's name.
const NAME: &str = "stored pipeline";

/// A pipeline that parses, with a sound pattern of the branches that it is for.
pub(crate) struct CheckedPipeline<'a> {
    branches: &'a str,
    content: &'a [u8],
}

impl<'a> CheckedPipeline<'a> {
    pub(crate) fn new(pipeline: &'a StoredPipeline) -> Result<Self> {
        let branches = text::line(
            "the branch pattern",
            pipeline.branches.as_deref().unwrap_or("**"),
            MAX_GLOB,
        )?;
        let content = pipeline.content.as_bytes();
        Globs::new([branches]).map_err(|error| Error::BadRequest(error.to_string()))?;
        Pipeline::check_alone(NAME, content)
            .map_err(|error| Error::BadRequest(error.to_string()))?;
        Ok(Self { branches, content })
    }

    pub(crate) async fn store(self, tx: &mut Tx, actor: &str, repo: RepoId) -> Result<()> {
        sqlx::query!(
            "insert into stored_pipelines values ($1, $2, $3, $4)
             on conflict (repo_id, branches) do update set content = $3, stored_at = $4",
            repo.0,
            self.branches,
            self.content,
            tx.now
        )
        .execute(&mut **tx)
        .await?;
        audit::record(tx, actor, Some(repo), "pipeline.store", self.branches).await
    }
}

/// The pipeline stored for `branch`: of those that match it, the one with the most specific pattern.
pub(crate) async fn stored_pipeline(
    platform: &Platform,
    repo: RepoId,
    branch: &str,
) -> Result<Option<PipelineFile>> {
    let patterns = sqlx::query_scalar!(
        "select branches from stored_pipelines where repo_id = $1
         order by length(replace(branches, '*', '')) desc, stored_at desc",
        repo.0
    );
    let applies =
        |pattern: &String| Globs::new([pattern.as_str()]).is_ok_and(|globs| globs.matches(branch));
    let Some(pattern) = patterns
        .fetch_all(&platform.db)
        .await?
        .into_iter()
        .find(applies)
    else {
        return Ok(None);
    };
    let content = sqlx::query_scalar!(
        "select content from stored_pipelines where repo_id = $1 and branches = $2",
        repo.0,
        pattern
    );
    let content = content.fetch_one(&platform.db).await?;
    Ok(Some(PipelineFile::new(NAME, content)))
}
