//! The decision to keep a pick that the default branch has reverted.

use itertools::Itertools;
use weft_git::pick::PickSpec;
use weft_protocol::{AcceptPick, Acceptance, FollowedUp, Release, RepoId};

use super::{board, readiness};
use crate::audit;
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, text};
use crate::repos::Repo;
use crate::services::Services;

const MAX_REASON: usize = 1000;

/// Accepts the pick in spite of the reverts that it has now. A later revert asks for a new decision.
pub(crate) async fn accept(
    services: &Services,
    actor: &str,
    repo: &Repo,
    request: &AcceptPick,
) -> Result<Release> {
    let reason = text::line("the reason", &request.reason, MAX_REASON)?;
    let spec: PickSpec = request.pick.trim().parse()?;
    spec.require_repository(Some(repo.name.as_str()))?;
    let mut board = board(services, repo, &request.branch).await?;
    let branch = &board.branch;
    if board.tag.is_some() {
        return Err(Error::BadRequest(format!(
            "{branch} is a tag; accept the pick on its branch"
        )));
    }
    let is_meant = |it: &&FollowedUp| match &spec {
        PickSpec::PullRequest { number, .. } => it.pick.pr == Some(*number),
        PickSpec::Commit(id) => {
            id.starts_with(it.pick.commit.short()) && it.pick.commit.as_str().starts_with(id)
        }
    };
    let meant = board.followed_up.iter().filter(is_meant);
    let (sources, reverts): (Vec<String>, Vec<String>) = meant
        .clone()
        .flat_map(|it| it.reverts().map(|revert| (&it.pick.commit, &revert.commit)))
        .map(|(source, revert)| (source.to_string(), revert.to_string()))
        .unzip();
    if reverts.is_empty() {
        return Err(Error::BadRequest(format!(
            "{spec} is not a pick on {branch} that {} has reverted; `weft release {branch}` lists those",
            repo.default_branch
        )));
    }
    let mut tx = services.begin().await?;
    sqlx::query!(
        "insert into accepted_picks select $1, $2, source, revert, $5, $6, $7
         from unnest($3::text[], $4::text[]) as accepted (source, revert)
         on conflict (repo_id, branch, source, revert) do update set actor = $5, reason = $6, at = $7",
        repo.id.0,
        branch,
        &sources,
        &reverts,
        actor,
        reason,
        tx.now
    )
    .execute(&mut *tx)
    .await?;
    let names = meant.flat_map(FollowedUp::reverts).join(", ");
    let detail = format!("{spec} stays on {branch} in spite of {names}: {reason}");
    audit::record(&mut tx, actor, Some(repo.id), "pick.accept", &detail).await?;
    tx.commit().await?;
    add_acceptances(services, repo.id, branch, &mut board.followed_up).await?;
    let mirror = services.mirrors.open(repo).await?;
    readiness::decide(&mirror, board).await
}

/// Marks as accepted each pick of which every revert is.
pub(super) async fn add_acceptances(
    platform: &Platform,
    repo: RepoId,
    branch: &str,
    picks: &mut [FollowedUp],
) -> Result<()> {
    if picks.is_empty() {
        return Ok(());
    }
    let rows = sqlx::query!(
        "select source, revert, actor, reason from accepted_picks where repo_id = $1 and branch = $2",
        repo.0,
        branch
    );
    let rows = rows.fetch_all(&platform.db).await?;
    for pick in picks {
        let answers = pick.reverts().map(|revert| {
            rows.iter().find(|row| {
                row.source == pick.pick.commit.as_str() && row.revert == revert.commit.as_str()
            })
        });
        let latest = answers
            .collect::<Option<Vec<_>>>()
            .and_then(|mut all| all.pop());
        pick.accepted = latest.map(|row| Acceptance {
            actor: row.actor.clone(),
            reason: row.reason.clone(),
        });
    }
    Ok(())
}
