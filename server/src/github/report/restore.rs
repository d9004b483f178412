//! Finds out what GitHub shows, once the database may have gone back in time.
//!
//! Weft writes only what differs from its record of earlier writes. A restore, or a failover to a lagging replica,
//! brings back an old record, and GitHub would keep a verdict that Weft no longer has.

use std::collections::HashMap;

use serde::Deserialize;
use weft_protocol::{RepoId, Sha};

use super::checks::{Check, OnGitHub};
use crate::github::GitHub;
use crate::github::client::Client;
use crate::github::error::{GitHubError, Result};
use crate::platform::Tx;
use crate::runs;

/// Has every gate that matters verified, if Postgres has started, or the tables have been made, since the last look.
pub(in crate::github) async fn watch_database(github: &GitHub) -> Result<()> {
    let mut tx = github.begin().await?;
    let is_another = sqlx::query!(
        "insert into settings
         values ('database_identity', convert_to(extract(epoch from pg_postmaster_start_time()) || ' ' || 'runs'::regclass::oid, 'utf8'))
         on conflict (name) do update set value = excluded.value where settings.value <> excluded.value"
    );
    if is_another.execute(&mut *tx).await?.rows_affected() == 0 {
        return Ok(());
    }
    doubt_gates(&mut tx, None).await?;
    Ok(tx.commit().await?)
}

/// Has the gates that matter held against what GitHub shows, in one repository or in all. Another App than the one that
/// wrote them sees none of its own, and so writes them again.
pub(in crate::github) async fn doubt_gates(tx: &mut Tx, repo: Option<RepoId>) -> Result<()> {
    let commits = sqlx::query!(
        r#"with doubted as (
               update github_checks set unverified = true
               where not of_branch and ($1::bigint is null or repo_id = $1) and (repo_id, commit) in (
                   select repo_id, head from pulls where open
                   union select repo_id, head from merge_groups where state = 'queued')
               returning repo_id, commit)
           select distinct repo_id, commit as "commit: Sha" from doubted"#,
        repo as _
    );
    for row in commits.fetch_all(&mut **tx).await? {
        tx.enqueue(runs::Event::gate_may_fall(row.repo_id.into(), &row.commit));
    }
    Ok(())
}

/// Corrects the record of a commit's unverified checks by what GitHub shows.
pub(super) async fn verify(client: &Client<'_>, repo: RepoId, commit: &Sha) -> Result<()> {
    let names = sqlx::query_scalar!(
        "select name from github_checks where repo_id = $1 and commit = $2 and unverified",
        repo.0,
        commit.as_str()
    );
    let names = names.fetch_all(&client.github.db).await?;
    if names.is_empty() {
        return Ok(());
    }
    let shown = match latest(client, commit).await {
        // Weft may write what it may not read, so everything is written again.
        Err(GitHubError::Refused { .. }) => HashMap::new(),
        shown => shown?,
    };
    let mut has_differed = false;
    for name in &names {
        has_differed |= !Check::load(client, repo, commit, name)
            .await?
            .verify(shown.get(name))
            .await?;
    }
    if has_differed {
        sqlx::query!(
            "update github_comments set digest = null
             where repo_id = $1 and topic = 'report' and number in (select number from pulls where repo_id = $1 and head = $2)",
            repo.0,
            commit.as_str()
        )
        .execute(&client.github.db)
        .await?;
    }
    Ok(())
}

/// The newest status or check run of each name on a commit.
async fn latest(client: &Client<'_>, commit: &Sha) -> Result<HashMap<String, OnGitHub>> {
    #[derive(Deserialize)]
    struct Status {
        context: String,
        state: String,
        description: Option<String>,
    }
    #[derive(Deserialize)]
    struct CheckRun {
        id: i64,
        name: String,
        conclusion: Option<String>,
        output: Output,
    }
    #[derive(Deserialize)]
    struct Output {
        title: Option<String>,
    }
    if let Some(app) = client.app {
        let mut runs: Vec<CheckRun> = client
            .list(&format!(
                "/commits/{commit}/check-runs?filter=latest&app_id={app}&per_page=100"
            ))
            .await?;
        runs.sort_by_key(|run| run.id);
        let shown = |run: CheckRun| {
            (
                run.name,
                OnGitHub::CheckRun {
                    id: run.id,
                    conclusion: run.conclusion,
                    title: run.output.title,
                },
            )
        };
        return Ok(runs.into_iter().map(shown).collect());
    }
    let newest_first: Vec<Status> = client
        .list(&format!("/commits/{commit}/statuses?per_page=100"))
        .await?;
    let shown = |status: Status| {
        (
            status.context,
            OnGitHub::Status {
                state: status.state,
                title: status.description,
            },
        )
    };
    Ok(newest_first.into_iter().rev().map(shown).collect())
}
