//! A repository in which no pipeline is in use is dormant: Weft neither mirrors nor polls it. An App is often installed
//! on all of an organization's repositories, and most of those will never have one. An event that brings a pipeline
//! wakes it.

use weft_protocol::RepoId;

use crate::platform::Tx;
use crate::platform::error::Result;

/// Records whether the default branch holds a pipeline.
pub(crate) async fn note_pipeline(tx: &mut Tx, repo: RepoId, has_pipeline: bool) -> Result<()> {
    sqlx::query!(
        "update repos set has_pipeline = $2 where id = $1 and has_pipeline <> $2",
        repo.0,
        has_pipeline
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Ends a repository's dormancy, and says whether it was dormant.
pub(crate) async fn end(tx: &mut Tx, repo: RepoId) -> Result<bool> {
    let woken = sqlx::query!(
        "update repos set dormant = false where id = $1 and dormant",
        repo.0
    );
    Ok(woken.execute(&mut **tx).await?.rows_affected() == 1)
}

/// Makes a repository dormant if nothing uses a pipeline: not its default branch, a stored one, another branch that has
/// been run, an open pull request, or a run under way. Says whether it is dormant now.
pub(crate) async fn begin_if_unused(tx: &mut Tx, repo: RepoId) -> Result<bool> {
    let dormant = sqlx::query!(
        "update repos p set dormant = true, tips_known = false, tags_known = false
         where id = $1 and not has_pipeline and github_id is not null
             and not exists (select from stored_pipelines where repo_id = $1)
             and not exists (select from runs where repo_id = $1 and finished_at is null)
             and not exists (select from pulls join runs r on r.id = pulls.run_id
                             where pulls.repo_id = $1 and open and r.plan is not null)
             and not exists (select from branches b join runs r on r.repo_id = $1 and r.branch = b.name
                             where b.repo_id = $1 and b.name <> p.default_branch and r.plan is not null)",
        repo.0
    );
    let is_dormant = dormant.execute(&mut **tx).await?.rows_affected() == 1;
    if is_dormant {
        sqlx::query!(
            "with tips as (delete from branches where repo_id = $1) delete from schedules where repo_id = $1",
            repo.0
        )
        .execute(&mut **tx)
        .await?;
    }
    Ok(is_dormant)
}
