//! Decides which stored caches go.

use std::time::Duration;

use weft_protocol::RepoId;

use super::access::BRANCH_SCOPE;
use crate::platform::Platform;
use crate::platform::error::Result;

const KEPT_UNUSED: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// An upload that has lasted this long has broken off.
const LONGEST_UPLOAD: Duration = Duration::from_secs(2 * 60 * 60);

/// Removes the caches that have long been unused, those of closed pull requests, and what broken uploads left.
pub(crate) async fn sweep(platform: &Platform) -> Result<()> {
    let now = platform.clock.now();
    let old = sqlx::query!(
        "select id, blob from caches c
         where used_at < $1 or (bytes is null and used_at < $2)
             or exists (select from pulls p where p.repo_id = c.repo_id and p.number = c.pr and not p.open)",
        now - KEPT_UNUSED,
        now - LONGEST_UPLOAD
    );
    for cache in old.fetch_all(&platform.db).await? {
        remove(platform, cache.id, &cache.blob).await?;
    }
    let repos = sqlx::query_scalar!("select distinct repo_id from caches");
    for repo in repos.fetch_all(&platform.db).await? {
        make_room(platform, RepoId(repo)).await?;
    }
    Ok(())
}

/// Removes a repository's caches that newer ones have replaced, and then the least recently used beyond its quota. The
/// default branch's go last, since every run can start from them.
pub(super) async fn make_room(platform: &Platform, repo: RepoId) -> Result<()> {
    let spare = sqlx::query!(
        r#"with stored as (
               select *, exists (
                   select from caches newer
                   where (newer.repo_id, newer.key, newer.scope) = (c.repo_id, c.key, c.scope)
                       and newer.bytes is not null and (newer.workspace is null or newer.workspace = c.workspace)
                       and (newer.run_id, newer.id) > (c.run_id, c.id)) as is_replaced
               from caches c where repo_id = $1 and bytes is not null)
           select id as "id!", blob as "blob!" from (
               select id, blob, is_replaced, sum(bytes) filter (where not is_replaced) over (
                   order by scope = (select $2 || default_branch from repos where id = $1) desc, used_at desc, id desc)
                   as total
               from stored) ranked
           where is_replaced or total > $3::bigint"#,
        repo.0,
        BRANCH_SCOPE,
        i64::try_from(platform.settings.cache_quota).unwrap_or(i64::MAX)
    );
    for cache in spare.fetch_all(&platform.db).await? {
        remove(platform, cache.id, &cache.blob).await?;
    }
    Ok(())
}

/// The blob goes before the row that names it, so that none is left behind.
pub(super) async fn remove(platform: &Platform, id: i64, blob: &str) -> Result<()> {
    platform.blobs.delete(blob).await?;
    sqlx::query!("delete from caches where id = $1", id)
        .execute(&platform.db)
        .await?;
    Ok(())
}
