//! Runs of branches: pushes and manual runs.

use std::collections::HashMap;

use weft_pipelines::{Pipeline, Selector};
use weft_protocol::{RepoId, RunEvent, RunId, Sha};

use super::groups;
use crate::app::App;
use crate::database::Tx;
use crate::error::Result;
use crate::github;
use crate::mirrors::Mirror;
use crate::repos::{self, Repo};
use crate::runs::{self, Inputs, NewRun};
use crate::tasks::{Next, Task};

/// Looks for pushes to every branch. The first time, it only notes the tips.
pub(crate) async fn branches(app: &App, repo: &Repo) -> Result<()> {
    let read_at = app.clock.now();
    let mut tips = Mirror::open(app, repo).await?.fetch_branches().await?;
    let mut tx = app.begin().await?;
    let queued = tips.extract_if(.., |(name, _)| github::queue_target(name).is_some()).collect();
    if repo.github_id.is_some() {
        groups::compare(&mut tx, repo.id, queued, read_at).await?;
    }
    let first =
        sqlx::query!("update repos set tips_known = true where id = $1 and active and not tips_known", repo.id.0);
    if first.execute(&mut *tx).await?.rows_affected() == 1 {
        let (names, commits): (Vec<_>, Vec<_>) = tips.into_iter().map(|(name, tip)| (name, tip.to_string())).unzip();
        sqlx::query!(
            "insert into branches select $1, * from unnest($2::text[], $3::text[]) on conflict do nothing",
            repo.id.0,
            &names,
            &commits
        )
        .execute(&mut *tx)
        .await?;
    } else {
        let known = sqlx::query!("select name, commit from branches where repo_id = $1", repo.id.0);
        let mut known: HashMap<_, _> =
            known.fetch_all(&mut *tx).await?.into_iter().map(|it| (it.name, it.commit)).collect();
        tips.retain(|(name, tip)| known.remove(name).as_deref() != Some(tip.as_str()));
        for branch in tips.into_iter().map(|(name, _)| name).chain(known.into_keys()) {
            tx.enqueue(Task::SyncBranch { repo: repo.id, branch, actor: "weft".to_owned() });
        }
    }
    tx.enqueue(Task::FireSchedules { repo: repo.id });
    tx.commit().await
}

pub(crate) async fn branch(app: &App, repo: RepoId, branch: &str, actor: &str) -> anyhow::Result<Next> {
    let Some(repo) = repos::active(app, repo).await? else { return Ok(Next::Done) };
    let Some(tip) = Mirror::open(app, &repo).await?.fetch_branch(branch).await? else {
        let mut tx = app.begin().await?;
        sqlx::query!("delete from branches where repo_id = $1 and name = $2", repo.id.0, branch)
            .execute(&mut *tx)
            .await?;
        supersede_unstarted(&mut tx, repo.id, branch, "the branch was deleted").await?;
        tx.commit().await?;
        return Ok(Next::Done);
    };
    let tested = is_tested(app, &repo, branch, &tip).await?;

    let mut tx = app.begin().await?;
    let moved = sqlx::query_scalar!(
        r#"insert into branches values ($1, $2, $3)
           on conflict (repo_id, name) do update set commit = $3 where branches.commit <> $3
           returning (select commit from branches where repo_id = $1 and name = $2) as "before: Sha""#,
        repo.id.0,
        branch,
        tip.as_str()
    );
    let Some(before) = moved.fetch_optional(&mut *tx).await? else { return Ok(Next::Done) };
    if tested {
        let why = format!("{} was pushed before it started", tip.short());
        let base = supersede_unstarted(&mut tx, repo.id, branch, &why).await?.unwrap_or(before);
        runs::create(&mut tx, NewRun { base, ..NewRun::new(repo.id, RunEvent::Push, branch, tip, actor) }).await?;
    }
    if branch == repo.default_branch {
        tx.enqueue(Task::FireSchedules { repo: repo.id });
    }
    tx.commit().await?;
    Ok(Next::Done)
}

async fn is_tested(app: &App, repo: &Repo, branch: &str, tip: &Sha) -> Result<bool> {
    let Some(file) = runs::pipeline_for(app, repo, branch, tip).await? else { return Ok(false) };
    if let Ok(pipeline) = Pipeline::parse(&file.name, &file.bytes) {
        return Ok(pipeline.runs_on_push(branch, &repo.default_branch));
    }
    // A broken pipeline cannot say, so its failure shows where people are used to seeing runs.
    let before = sqlx::query_scalar!(
        "select id from runs where repo_id = $1 and branch = $2 and event = 'push' limit 1",
        repo.id.0,
        branch
    );
    Ok(branch == repo.default_branch || before.fetch_optional(&app.db).await?.is_some())
}

/// A push's run that has begun is left to finish, or a busy branch would never get a baseline. Returns the base of the
/// oldest one that has not, since the next run must cover its change too.
async fn supersede_unstarted(tx: &mut Tx, repo: RepoId, branch: &str, why: &str) -> Result<Option<Option<Sha>>> {
    let unstarted = sqlx::query!(
        r#"select id, base as "base: Sha" from runs r
           where repo_id = $1 and finished_at is null and branch = $2 and event = 'push'
               and not exists (select from attempts where run_id = r.id)
           order by id"#,
        repo.0,
        branch
    );
    let unstarted = unstarted.fetch_all(&mut **tx).await?;
    for run in &unstarted {
        runs::supersede(tx, run.id.into(), why).await?;
    }
    Ok(unstarted.into_iter().next().map(|run| run.base))
}

/// Fetches a branch, and starts a run of its tip.
pub(crate) async fn manual(
    app: &App,
    actor: &str,
    repo: &Repo,
    branch: &str,
    cells: Option<Selector>,
) -> Result<RunId> {
    let branch = branch.trim();
    let branch = branch.strip_prefix("refs/heads/").unwrap_or(branch);
    let tip = Mirror::open(app, repo).await?.fetch_named_branch(branch).await?;
    let inputs = Inputs { cells, ..Inputs::default() };
    let mut tx = app.begin().await?;
    let run =
        runs::create(&mut tx, NewRun { inputs, ..NewRun::new(repo.id, RunEvent::Manual, branch, tip, actor) }).await?;
    tx.commit().await?;
    Ok(run)
}
