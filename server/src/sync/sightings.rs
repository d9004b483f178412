//! The open pull requests as they were last seen, so that reconciliation can tell which have changed.
//!
//! Those that were open when their repository was added are only noted. They run once they change, or once another
//! pull request has their head, whose gate they would otherwise share.

use std::collections::{HashMap, HashSet};

use chrono::SubsecRound;
use weft_protocol::{PullNumber, RepoId};

use super::SyncTask;
use crate::forge::Pull;
use crate::platform::error::Result;
use crate::platform::tasks::Track;
use crate::platform::{Platform, Tx, text};
use crate::repos::Repo;

/// Stands for all that can change a pull request's plan.
fn digest(pull: &Pull) -> String {
    let description = &pull.description;
    text::digest(&serde_json::json!([
        pull.head,
        pull.target,
        description.title,
        description.labels,
        description.draft
    ]))
}

/// Notes a pull request that has been acted on.
pub(super) async fn note(tx: &mut Tx, repo: RepoId, pull: &Pull) -> Result<()> {
    if pull.open {
        note_open(tx, repo, &[pull]).await
    } else {
        forget(tx, repo, pull.number).await
    }
}

pub(super) async fn note_open(tx: &mut Tx, repo: RepoId, pulls: &[&Pull]) -> Result<()> {
    let rows =
        pulls.iter().map(|pull| serde_json::json!({"number": pull.number, "digest": digest(pull), "head": pull.head}));
    sqlx::query!(
        "insert into github_pulls (repo_id, number, digest, head)
         select distinct on (number) $1::bigint, number, digest, head
         from jsonb_to_recordset($2) as seen (number bigint, digest text, head text) order by number
         on conflict (repo_id, number) do update set digest = excluded.digest, head = excluded.head",
        repo.0,
        serde_json::Value::from_iter(rows)
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub(super) async fn forget(tx: &mut Tx, repo: RepoId, number: PullNumber) -> Result<()> {
    sqlx::query!(
        "delete from github_pulls where repo_id = $1 and number = $2",
        repo.0,
        number.0
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Has every pull request read that differs from how it was last seen, given all that are `open` now.
pub(super) async fn compare(platform: &Platform, repo: &Repo, open: &[Pull]) -> Result<()> {
    let mut tx = platform.begin().await?;
    let seen = sqlx::query!(
        r#"select number as "number: PullNumber", digest, seen.head, coalesce(pulls.open and pulls.run_id is not null, false) as "has_run!"
           from github_pulls seen left join pulls using (repo_id, number) where repo_id = $1"#,
        repo.id.0
    );
    let mut seen: HashMap<_, _> = seen
        .fetch_all(&mut *tx)
        .await?
        .into_iter()
        .map(|row| (row.number, row))
        .collect();
    let heads_with_runs: HashSet<String> = seen
        .values()
        .filter(|row| row.has_run)
        .filter_map(|row| row.head.clone())
        .collect();
    let mut unchanged = Vec::new();
    for pull in open {
        let before = seen.remove(&pull.number);
        let has_run = before.as_ref().is_some_and(|row| row.has_run);
        let is_unchanged = match &before {
            Some(row) => row.digest == digest(pull),
            None => pull.updated_at < repo.added_at.trunc_subsecs(0),
        };
        if !is_unchanged || (!has_run && heads_with_runs.contains(pull.head.as_str())) {
            let track = if has_run {
                Track::Urgent
            } else {
                Track::Ordinary
            };
            tx.enqueue(SyncTask::Pull {
                repo: repo.id,
                number: pull.number,
                track,
            });
        } else if before.is_none_or(|row| row.head.is_none()) {
            unchanged.push(pull);
        }
    }
    note_open(&mut tx, repo.id, &unchanged).await?;
    for number in seen.into_keys() {
        tx.enqueue(SyncTask::pull(repo.id, number));
    }
    tx.commit().await
}
