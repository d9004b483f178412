//! Makes up for the events that never came, as cheaply as it can.

use std::time::Duration;

use chrono::TimeDelta;

use super::{SyncTask, admission, branch, repositories, sightings};
use crate::platform::error::{Error, Result};
use crate::platform::tasks::Next;
use crate::platform::{Platform, Tx};
use crate::repos::{self, Repo};
use crate::runs;
use crate::services::Services;

/// It doubles with each failure in a row, up to the ordinary period.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);
/// A repository is idle if it has no gate that could be wrong, and has had no run for this long.
const IDLE_AFTER: TimeDelta = TimeDelta::minutes(30);
const POLL_IDLE_EVERY: TimeDelta = TimeDelta::hours(24);

pub(super) async fn round(services: &Services, repo: &Repo) -> Result<Next> {
    if repo.dormant {
        return look_at_dormant(services, repo)
            .await
            .or_else(Error::unless_declined);
    }
    let mut tx = services.begin().await?;
    runs::resume_planning(&mut tx, repo.id).await?;
    tx.commit().await?;
    let pulls = match poll_forge(services, repo).await {
        // A rate limit leaves them to the next round.
        Err(Error::RateLimited(_)) => Ok(()),
        outcome => outcome,
    };
    // Read again, since the forge may have told of a new name.
    let Some(repo) = repos::active(services, repo.id).await? else {
        return Ok(Next::Done);
    };
    let outcome = branch::compare_all(services, &repo).await.and(pulls);
    let after = sqlx::query!(
        "update repos set failed_polls = case when $2 then 0 else least(failed_polls + 1, 30) end where id = $1
         returning failed_polls, dormant",
        repo.id.0,
        outcome.is_ok()
    );
    let after = after.fetch_one(&services.db).await?;
    let mut period = services.settings.reconcile;
    if let Err(error) = outcome {
        tracing::warn!(repo = %repo.name, "cannot reconcile: {error:#}");
        let doublings = after.failed_polls.unsigned_abs().saturating_sub(1);
        period = period.min(PAUSE_AFTER_FAILURE.saturating_mul(1 << doublings));
    }
    Ok(match after.dormant {
        true => Next::Done,
        false => Next::At(services.clock.now() + period),
    })
}

/// Only an event leads here: the repository was renamed, say, or has another default branch.
async fn look_at_dormant(services: &Services, repo: &Repo) -> Result<Next> {
    services.forge.catch_up(repo).await?;
    let repo = repos::get(services, repo.id).await?;
    if admission::finds_pipeline(services, &repo, &repo.default_branch, None).await? {
        let mut tx = services.begin().await?;
        repositories::wake(&mut tx, repo.id).await?;
        tx.commit().await?;
    }
    Ok(Next::Done)
}

async fn poll_forge(services: &Services, repo: &Repo) -> Result<()> {
    if !repo.is_on_forge()
        || can_skip(services, repo).await?
        || !services.forge.may_poll(repo).await?
    {
        return Ok(());
    }
    let began = services.clock.now();
    services.forge.catch_up(repo).await?;
    let repo = repos::get(services, repo.id).await?;
    sightings::compare(services, &repo, &services.forge.open_pulls(&repo).await?).await?;
    sqlx::query!(
        "update repos set polled_at = $2 where id = $1",
        repo.id.0,
        began
    )
    .execute(&services.db)
    .await?;
    Ok(())
}

/// Whether the repository is idle, and was polled lately.
///
/// A repeated request is free only while its token lasts, and an App's lasts an hour. But an App has the list of its
/// repositories, which shows when one stirs, and [`poll_soon`] is then called.
async fn can_skip(services: &Services, repo: &Repo) -> Result<bool> {
    let now = services.clock.now();
    let idle = sqlx::query_scalar!(
        "select id from repos where id = $1 and installation_id is not null and polled_at between $2 and $4 and added_at < $3
             and not exists (select from pulls where repo_id = $1 and open and run_id is not null)
             and coalesce((select created_at from runs where repo_id = $1 order by id desc limit 1) < $3, true)",
        repo.id.0,
        now - POLL_IDLE_EVERY,
        now - IDLE_AFTER,
        now
    );
    Ok(idle.fetch_optional(&services.db).await?.is_some())
}

/// Has the forge asked about a repository even if it seems idle, and at once if the last round passed it over.
pub(crate) async fn poll_soon(platform: &Platform, tx: &mut Tx, repo: &Repo) -> Result<()> {
    let polled_at = sqlx::query_scalar!(
        "update repos set polled_at = null from repos before where repos.id = $1 and before.id = $1
         returning before.polled_at",
        repo.id.0
    );
    let polled_at = polled_at.fetch_one(&mut **tx).await?;
    if !repo.dormant && polled_at.is_some_and(|at| at + platform.settings.reconcile <= tx.now) {
        tx.enqueue(SyncTask::Reconcile { repo: repo.id });
    }
    Ok(())
}
