//! Runs of tags.

use std::collections::HashMap;

use weft_git::{Repository, is_branch_name};
use weft_model::Cancellation;
use weft_protocol::{RepoId, RunEvent, RunId, Sha};

use super::{ACTOR, Event, branch};
use crate::mirrors::{Mirror, tag_ref};
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::repos::Repo;
use crate::runs::{self, Command, Detached, Inputs, NewRun};
use crate::services::Services;

/// More new tags than this, with no event for any, are an import of old releases, which must not be published again.
const MAX_UNANNOUNCED: usize = 10;

/// How a tag's commit came to be known.
#[derive(Clone, Copy)]
enum Source<'a> {
    /// An event named the tag, which has just been fetched.
    Event { actor: &'a str },
    /// All tags were fetched a while ago, when this one was on record at `before`.
    Comparison { before: Option<&'a Sha> },
}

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

/// Follows each tag that a mirror, just fetched, has otherwise than it was `known` before that. The first time, it only
/// notes the tags.
pub(super) async fn compare(mirror: &Mirror<'_>, mut known: HashMap<String, Sha>) -> Result<()> {
    let repo = mirror.repo;
    let mut changed = mirror.with(Repository::tags).await?;
    changed.retain(|(tag, _)| is_branch_name(tag));
    let before = known.clone();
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
    tx.commit().await?;
    let source = |tag: &str| Source::Comparison {
        before: before.get(tag),
    };
    for deleted in known.keys() {
        follow(mirror, deleted, None, source(deleted)).await?;
    }
    // One by one and oldest first, since deploys keep the order of their runs.
    let in_order = mirror.with(move |git| -> weft_git::Result<Vec<_>> {
        let dated = changed
            .into_iter()
            .map(|(tag, commit)| Ok((git.commit_time(&commit)?, tag, commit)));
        let mut dated = dated.collect::<weft_git::Result<Vec<_>>>()?;
        dated.sort_by_key(|(time, ..)| *time);
        Ok(dated)
    });
    for (_, tag, commit) in in_order.await? {
        follow(mirror, &tag, Some(commit), source(&tag)).await?;
    }
    Ok(())
}

/// Fetches one tag, and follows it.
pub(super) async fn sync(services: &Services, repo: &Repo, tag: &str, actor: &str) -> Result<()> {
    let mirror = services.mirrors.open(repo).await?.impatient();
    follow(
        &mirror,
        tag,
        mirror.fetch_tag(tag).await?,
        Source::Event { actor },
    )
    .await
}

/// Acts on a tag that is now at `commit`, or gone. It runs if it is new or has moved, and the pipeline asks for that.
async fn follow(
    mirror: &Mirror<'_>,
    tag: &str,
    commit: Option<Sha>,
    source: Source<'_>,
) -> Result<()> {
    let repo = mirror.repo.id;
    let is_run = match &commit {
        Some(commit) => is_run(mirror, tag, commit).await?,
        None => false,
    };
    let mut tx = mirror.platform().begin().await?;
    let actor = match source {
        Source::Event { actor } => actor,
        Source::Comparison { before } => {
            let recorded = sqlx::query_scalar!(
                r#"select commit as "commit: Sha" from tags where repo_id = $1 and name = $2 for update"#,
                repo.0,
                tag
            );
            // An event has moved the tag since. Setting it back would publish the older commit.
            if recorded.fetch_optional(&mut *tx).await?.as_ref() != before {
                return Ok(());
            }
            ACTOR
        }
    };
    let change = match &commit {
        Some(commit) => sqlx::query!(
            "insert into tags values ($1, $2, $3) on conflict (repo_id, name) do update set commit = $3 where tags.commit <> $3",
            repo.0,
            tag,
            commit.as_str()
        ),
        None => sqlx::query!(
            "delete from tags where repo_id = $1 and name = $2",
            repo.0,
            tag
        ),
    };
    if change.execute(&mut *tx).await?.rows_affected() == 0 {
        return Ok(());
    }
    // A release that has begun to be published is better finished.
    let outdated = sqlx::query_scalar!(
        r#"select id as "id: RunId" from runs r
           where repo_id = $1 and branch = $2 and event = 'tag' and (finished_at is null or unreachable)
               and commit is distinct from $3
               and not exists (select from cells where run_id = r.id and deploy and attempt_id is not null)
           order by id"#,
        repo.0,
        tag_ref(tag),
        commit.as_ref().map(Sha::as_str)
    );
    for run in outdated.fetch_all(&mut *tx).await? {
        runs::apply(&mut tx, run, Command::Supersede(Cancellation::TagWithdrawn)).await?;
    }
    if commit.is_some() {
        let tag = tag.to_owned();
        tx.enqueue(Event::TagPlaced { repo, tag });
    }
    if let Some(commit) = commit.filter(|_| is_run) {
        runs::create(&mut tx, new_run(repo, RunEvent::Tag, tag, commit, actor)).await?;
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
