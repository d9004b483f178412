//! Runs of tags.

use std::collections::HashMap;

use weft_git::Repository;
use weft_protocol::{RepoId, RunEvent, Sha};

use super::{ACTOR, SyncTask, branch};
use crate::mirrors::{Mirror, tag_ref};
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::repos::Repo;
use crate::runs::{self, Detached, Inputs, NewRun};
use crate::services::Services;

/// More new tags than this, with no event for any, are an import of old releases, which must not be published again.
const MAX_UNANNOUNCED: usize = 10;

/// The commit of each tag, as it was last acted on.
pub(super) async fn known(platform: &Platform, repo: RepoId) -> Result<HashMap<String, Sha>> {
    let known = sqlx::query!(
        r#"select name, commit as "commit: Sha" from tags where repo_id = $1"#,
        repo.0
    );
    let known = known.fetch_all(&platform.db).await?;
    Ok(known
        .into_iter()
        .map(|row| (row.name, row.commit))
        .collect())
}

/// Has each tag followed that a mirror, just fetched, has otherwise than it was `known` before that. The first time, it only
/// notes the tags.
pub(super) async fn compare(mirror: &Mirror<'_>, mut known: HashMap<String, Sha>) -> Result<()> {
    let repo = mirror.repo;
    let mut changed = mirror.with(Repository::tags).await?;
    changed.retain(|(tag, commit)| known.remove(tag).as_ref() != Some(commit));
    let mut tx = mirror.platform().begin().await?;
    let first = sqlx::query!(
        "update repos set tags_known = true where id = $1 and active and not tags_known",
        repo.id.0
    );
    let is_first = first.execute(&mut *tx).await?.rows_affected() == 1;
    if !is_first && changed.len() > MAX_UNANNOUNCED {
        tracing::warn!(repo = %repo.name, "{} tags appeared at once, so none is run; use `weft run TAG`", changed.len());
    }
    if is_first || changed.len() > MAX_UNANNOUNCED {
        let noted = changed
            .drain(..)
            .map(|(tag, commit)| (tag, commit.to_string()));
        let (tags, commits): (Vec<_>, Vec<_>) = noted.unzip();
        // A tag whose event has come is left to its task.
        sqlx::query!(
            "insert into tags select $1, * from unnest($2::text[], $3::text[]) as noted (name, commit)
             where not exists (select from tasks where key = 'tag ' || $1::bigint || ' ' || noted.name)
             on conflict (repo_id, name) do update set commit = excluded.commit",
            repo.id.0,
            &tags,
            &commits
        )
        .execute(&mut *tx)
        .await?;
    }
    for (tag, _) in changed {
        tx.enqueue(SyncTask::Tag {
            repo: repo.id,
            tag,
            actor: ACTOR.to_owned(),
        });
    }
    let deleted: Vec<String> = known.into_keys().collect();
    sqlx::query!(
        "delete from tags where repo_id = $1 and name = any($2)",
        repo.id.0,
        &deleted
    )
    .execute(&mut *tx)
    .await?;
    tx.commit().await
}

/// Fetches one tag, and starts its run if it is new or has moved, and the pipeline asks for that.
pub(super) async fn sync(services: &Services, repo: &Repo, tag: &str, actor: &str) -> Result<()> {
    let mirror = services.mirrors.open(repo).await?.impatient();
    let Some(commit) = mirror.fetch_tag(tag).await? else {
        sqlx::query!(
            "delete from tags where repo_id = $1 and name = $2",
            repo.id.0,
            tag
        )
        .execute(&services.db)
        .await?;
        return Ok(());
    };
    let is_run = is_run(&mirror, tag, &commit).await?;
    let mut tx = services.begin().await?;
    let moved = sqlx::query!(
        "insert into tags values ($1, $2, $3) on conflict (repo_id, name) do update set commit = $3 where tags.commit <> $3",
        repo.id.0,
        tag,
        commit.as_str()
    );
    if moved.execute(&mut *tx).await?.rows_affected() == 1 && is_run {
        runs::create(&mut tx, new_run(repo.id, RunEvent::Tag, tag, commit, actor)).await?;
    }
    tx.commit().await
}

/// Whether the tag's pipeline has a trigger for it. A broken one cannot say, so the default branch's speaks for it, and the
/// run shows what is broken.
pub(super) async fn is_run(mirror: &Mirror<'_>, tag: &str, commit: &Sha) -> Result<bool> {
    let pipeline = match branch::pipeline_at(mirror, &tag_ref(tag), commit).await? {
        Some(Ok(own)) => Some(own),
        Some(Err(_)) => branch::default_pipeline(mirror).await?,
        None => None,
    };
    Ok(pipeline.is_some_and(|pipeline| pipeline.runs_on_tag(tag)))
}

pub(super) fn new_run(
    repo: RepoId,
    event: RunEvent,
    tag: &str,
    commit: Sha,
    actor: &str,
) -> NewRun {
    NewRun {
        inputs: Inputs {
            detached: Some(Detached::Tag(tag.to_owned())),
            ..Inputs::default()
        },
        ..NewRun::new(repo, event, tag_ref(tag), commit, actor)
    }
}
