//! Runs of pushes to branches.

use std::collections::HashMap;

use weft_git::Repository;
use weft_model::Cancellation;
use weft_pipelines::{Diagnostics, Pipeline};
use weft_protocol::{PullNumber, RepoId, RunEvent, Sha};

use super::{SyncTask, admission, groups, repositories, tags};
use crate::analysis;
use crate::mirrors::{Mirror, TidyMirror};
use crate::planning::{self, DefaultTip};
use crate::platform::error::Result;
use crate::platform::tasks::Track;
use crate::platform::{Platform, Tx};
use crate::repos::{Repo, dormancy};
use crate::runs::{self, Command, NewRun};
use crate::services::Services;

/// Fetches every branch and tag at once, and has each that moved followed. The first time, it only notes the tips.
pub(super) async fn compare_all(services: &Services, repo: &Repo) -> Result<()> {
    // Read before the fetch, so that a push which is acted on meanwhile is not undone.
    let known = sqlx::query!(
        r#"select name, commit as "commit: Sha" from branches where repo_id = $1"#,
        repo.id.0
    );
    let mut known: HashMap<_, _> = known
        .fetch_all(&services.db)
        .await?
        .into_iter()
        .map(|row| (row.name, row.commit))
        .collect();
    let known_tags = tags::known(services, repo.id).await?;
    let read_at = services.clock.now();
    let mirror = services.mirrors.open(repo).await?;
    mirror.fetch_branches_and_tags().await?;
    tags::compare(&mirror, known_tags).await?;
    let mut tips = Vec::new();
    let mut queued = HashMap::new();
    for (name, tip) in mirror.with(Repository::branches).await? {
        match services.forge.queue_entry(&name) {
            Some(entry) => queued.extend([(tip, entry)]),
            None => tips.push((name, tip)),
        }
    }

    let default_tip = tips.iter().find(|(name, _)| *name == repo.default_branch);
    let has_pipeline = match default_tip {
        Some((_, tip)) => planning::pipeline_in(&mirror, tip.clone()).await?.is_some(),
        None => false,
    };
    let is_still =
        known.is_empty() || default_tip.map(|(_, tip)| tip) == known.get(&repo.default_branch);

    let mut tx = services.begin().await?;
    // A push that deletes the pipeline is followed first, since it breaks the branch.
    if has_pipeline || is_still {
        dormancy::note_pipeline(&mut tx, repo.id, has_pipeline).await?;
    }
    let has_moves =
        !known.is_empty() && tips.iter().any(|(name, tip)| known.get(name) != Some(tip));
    if !has_pipeline && !has_moves && dormancy::begin_if_unused(&mut tx, repo.id).await? {
        tx.enqueue(TidyMirror::TidyMirror { repo: repo.id });
        return tx.commit().await;
    }
    let first = sqlx::query!(
        "update repos set tips_known = true where id = $1 and active and not tips_known",
        repo.id.0
    );
    if first.execute(&mut *tx).await?.rows_affected() == 1 {
        note_tips(&mut tx, repo.id, tips).await?;
    } else {
        for (branch, tip) in tips {
            let from = known.remove(&branch);
            if from.as_ref() != Some(&tip) {
                tx.enqueue(SyncTask::BranchMoved {
                    repo: repo.id,
                    branch,
                    from,
                    to: Some(tip),
                });
            }
        }
        for (branch, tip) in known {
            tx.enqueue(SyncTask::BranchMoved {
                repo: repo.id,
                branch,
                from: Some(tip),
                to: None,
            });
        }
    }
    tx.enqueue(SyncTask::FireSchedules { repo: repo.id });
    tx.commit().await?;
    if repo.is_on_forge() {
        groups::compare(services, &mirror, queued, read_at).await?;
    }
    Ok(())
}

async fn note_tips(tx: &mut Tx, repo: RepoId, tips: Vec<(String, Sha)>) -> Result<()> {
    let (names, commits): (Vec<_>, Vec<_>) = tips
        .into_iter()
        .map(|(name, tip)| (name, tip.to_string()))
        .unzip();
    sqlx::query!(
        "insert into branches select $1, * from unnest($2::text[], $3::text[]) on conflict do nothing",
        repo.0,
        &names,
        &commits
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The tip of a branch that was last acted on.
pub(crate) async fn known_tip(
    platform: &Platform,
    repo: RepoId,
    branch: &str,
) -> Result<Option<Sha>> {
    let tip = sqlx::query_scalar!(
        r#"select commit as "commit: Sha" from branches where repo_id = $1 and name = $2"#,
        repo.0,
        branch
    );
    Ok(tip.fetch_optional(&platform.db).await?)
}

/// Fetches one branch, and follows it.
pub(super) async fn sync(
    services: &Services,
    repo: &Repo,
    branch: &str,
    actor: &str,
) -> Result<()> {
    if repo.dormant && !admission::finds_pipeline(services, repo, branch, None).await? {
        return Ok(());
    }
    loop {
        let from = known_tip(services, repo.id, branch).await?;
        let to = services
            .mirrors
            .open(repo)
            .await?
            .impatient()
            .fetch_branch(branch)
            .await?;
        follow(services, repo, branch, from, to.clone(), actor).await?;
        // Otherwise reconciliation has moved it meanwhile, perhaps to an older tip.
        if known_tip(services, repo.id, branch).await? == to {
            break;
        }
    }
    // Only now, since the first reconciliation notes the tips without running them.
    if repo.dormant {
        let mut tx = services.begin().await?;
        repositories::wake(&mut tx, repo.id).await?;
        tx.commit().await?;
    }
    Ok(())
}

/// Acts on a branch's move or deletion, unless its known tip is no longer `from`.
pub(super) async fn follow(
    services: &Services,
    repo: &Repo,
    branch: &str,
    from: Option<Sha>,
    to: Option<Sha>,
    actor: &str,
) -> Result<()> {
    let Some(tip) = to else {
        return follow_deletion(services, repo.id, branch, from.as_ref()).await;
    };
    let mirror = services.mirrors.open(repo).await?.impatient();
    if from.as_ref() == Some(&tip) || !mirror.obtain(&tip).await? {
        return Ok(());
    }
    let pipeline = pipeline_at(&mirror, branch, &tip).await?;
    let is_default = branch == repo.default_branch;
    let is_tested = match &pipeline {
        // Its pull request is run instead, as a fork's is.
        _ if repo.is_on_forge() && !is_default && services.forge.is_untrusted_branch(branch) => {
            false
        }
        Some(Ok(pipeline)) if pipeline.runs_on_push(branch, &repo.default_branch) => true,
        // The branch may have been cut before `releases.branches` named it.
        Some(Ok(pipeline)) => {
            pipeline.runs_on_push_to_releases()
                && default_pipeline(&mirror)
                    .await?
                    .is_some_and(|default| default.is_release_branch(branch))
        }
        // A broken pipeline cannot say, so its failure shows where people are used to seeing runs.
        Some(Err(_)) => is_default || has_had_push_run(&mirror, branch).await?,
        // The push has deleted it, which breaks the branch.
        None if is_default => holds_pipeline(&mirror, from.as_ref()).await?,
        None => false,
    };
    let has_own_pipeline =
        is_default && !repo.has_pipeline && holds_pipeline(&mirror, Some(&tip)).await?;
    let spared = match pipeline {
        Some(Ok(pipeline)) if !pipeline.has_deploy_jobs() => Spared::Deploying,
        _ => Spared::DeployingOrUnplanned,
    };

    let mut tx = services.begin().await?;
    if has_own_pipeline {
        dormancy::note_pipeline(&mut tx, repo.id, true).await?;
    }
    let moved = sqlx::query!(
        "insert into branches values ($1, $2, $3, (select max(id) from runs))
         on conflict (repo_id, name) do update set commit = $3, moved_after_run = excluded.moved_after_run
             where branches.commit = $4",
        repo.id.0,
        branch,
        tip.as_str(),
        from.as_ref().map(Sha::as_str)
    );
    if moved.execute(&mut *tx).await?.rows_affected() == 0 {
        return Ok(());
    }
    groups::note_tip(&mut tx, repo.id, branch, &tip).await?;
    if is_tested {
        let why = Cancellation::PushedBeforeStart(tip.clone());
        let base = supersede_unstarted(&mut tx, repo.id, branch, why, spared)
            .await?
            .unwrap_or(from);
        runs::create(
            &mut tx,
            NewRun {
                base,
                ..NewRun::new(repo.id, RunEvent::Push, branch, tip, actor)
            },
        )
        .await?;
    }
    if is_default {
        tx.enqueue(SyncTask::FireSchedules { repo: repo.id });
    }
    tx.commit().await
}

async fn holds_pipeline(mirror: &Mirror<'_>, commit: Option<&Sha>) -> Result<bool> {
    Ok(match commit {
        Some(commit) if mirror.obtain(commit).await? => {
            planning::pipeline_in(mirror, commit.clone())
                .await?
                .is_some()
        }
        _ => false,
    })
}

async fn follow_deletion(
    platform: &Platform,
    repo: RepoId,
    branch: &str,
    from: Option<&Sha>,
) -> Result<()> {
    let mut tx = platform.begin().await?;
    let deleted = sqlx::query!(
        "delete from branches where repo_id = $1 and name = $2 and commit = $3",
        repo.0,
        branch,
        from.map(Sha::as_str)
    );
    if deleted.execute(&mut *tx).await?.rows_affected() == 1 {
        analysis::forget_standing(&mut tx, repo, branch).await?;
        supersede_unstarted(
            &mut tx,
            repo,
            branch,
            Cancellation::BranchDeleted,
            Spared::None,
        )
        .await?;
    }
    // The forge moves its pull requests to another base, and may send no event for that.
    let based_on_it = sqlx::query_scalar!(
        r#"select number as "number: PullNumber" from pulls where repo_id = $1 and base_branch = $2 and open"#,
        repo.0,
        branch
    );
    for number in based_on_it.fetch_all(&mut *tx).await? {
        tx.enqueue(SyncTask::Pull {
            repo,
            number,
            track: Track::Urgent,
        });
    }
    tx.commit().await
}

/// The pipeline that a run of `commit` on `branch` would follow, if there is one.
pub(super) async fn pipeline_at(
    mirror: &Mirror<'_>,
    branch: &str,
    commit: &Sha,
) -> Result<Option<Result<Pipeline, Diagnostics>>> {
    let repo = mirror.repo;
    let default_tip = known_tip(mirror.platform(), repo.id, &repo.default_branch).await?;
    let default_tip = default_tip.map_or(DefaultTip::Fetched, DefaultTip::Known);
    let file = planning::pipeline_for(mirror, branch, commit, default_tip).await?;
    Ok(file.map(|file| file.parse()))
}

/// The pipeline at the default branch's known tip, if it has a valid one.
pub(super) async fn default_pipeline(mirror: &Mirror<'_>) -> Result<Option<Pipeline>> {
    let repo = mirror.repo;
    let Some(tip) = known_tip(mirror.platform(), repo.id, &repo.default_branch).await? else {
        return Ok(None);
    };
    mirror.ensure(&tip).await?;
    Ok(pipeline_at(mirror, &repo.default_branch, &tip)
        .await?
        .and_then(Result::ok))
}

async fn has_had_push_run(mirror: &Mirror<'_>, branch: &str) -> Result<bool> {
    let run = sqlx::query_scalar!(
        "select id from runs where repo_id = $1 and branch = $2 and event = 'push' limit 1",
        mirror.repo.id.0,
        branch
    );
    Ok(run.fetch_optional(&mirror.platform().db).await?.is_some())
}

/// The runs that go on although a newer push has come before they began. Each push that deploys gets its turn.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spared {
    None,
    Deploying,
    DeployingOrUnplanned,
}

/// Supersedes the runs of pushes to a branch that have not begun. One that has is left to finish, or a busy branch
/// would never get a baseline. Returns the base of the oldest, since the next run must cover its change too.
async fn supersede_unstarted(
    tx: &mut Tx,
    repo: RepoId,
    branch: &str,
    why: Cancellation,
    spared: Spared,
) -> Result<Option<Option<Sha>>> {
    let unstarted = sqlx::query!(
        r#"select id, base as "base: Sha", plan is null as "is_unplanned!",
               exists (select from cells where run_id = r.id and planned and deploy) as "deploys!"
           from runs r
           where repo_id = $1 and (finished_at is null or unreachable) and branch = $2 and event = 'push'
               and not exists (select from attempts where run_id = r.id)
           order by id"#,
        repo.0,
        branch
    );
    let mut unstarted = unstarted.fetch_all(&mut **tx).await?;
    unstarted.retain(|run| match spared {
        Spared::None => true,
        Spared::Deploying => !run.deploys,
        Spared::DeployingOrUnplanned => !run.deploys && !run.is_unplanned,
    });
    for run in &unstarted {
        runs::apply(tx, run.id.into(), Command::Supersede(why.clone())).await?;
    }
    Ok(unstarted.into_iter().next().map(|run| run.base))
}
