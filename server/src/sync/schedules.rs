//! Starts the scheduled runs that the default branch's pipeline asks for.

use weft_pipelines::Schedule;
use weft_protocol::{RepoId, RunEvent, Sha, Timestamp};

use super::{ACTOR, branch};
use crate::platform::error::Result;
use crate::services::Services;

use crate::platform::tasks::Next;
use crate::repos::Repo;
use crate::runs::{self, Inputs, NewRun};

/// Starts the runs that are due. Each due time fires once, and those that passed while no server ran fire as one.
pub(super) async fn fire_due(services: &Services, repo: &Repo) -> Result<Next> {
    let Some(pipeline) = branch::default_pipeline(&services.mirrors.open(repo).await?).await?
    else {
        return Ok(Next::Done);
    };
    let names: Vec<_> = pipeline
        .schedules()
        .iter()
        .map(|schedule| schedule.name.clone())
        .collect();
    // A new schedule counts from now.
    sqlx::query!(
        "with gone as (delete from schedules where repo_id = $1 and name <> all($2))
         insert into schedules select $1, unnest($2::text[]), $3 on conflict do nothing",
        repo.id.0,
        &names,
        services.clock.now()
    )
    .execute(&services.db)
    .await?;

    let mut soonest = None;
    for row in sqlx::query!(
        "select name, due_at from schedules where repo_id = $1",
        repo.id.0
    )
    .fetch_all(&services.db)
    .await?
    {
        let Some(schedule) = pipeline
            .schedules()
            .iter()
            .find(|schedule| schedule.name == row.name)
        else {
            continue;
        };
        let now = services.clock.now();
        let mut next = schedule.next_after(row.due_at);
        if next.is_some_and(|due| due <= now) {
            fire(services, repo, schedule, row.due_at, now).await?;
            next = schedule.next_after(now);
        }
        soonest = soonest.into_iter().chain(next).min();
    }
    Ok(soonest.map_or(Next::Done, Next::At))
}

async fn fire(
    services: &Services,
    repo: &Repo,
    schedule: &Schedule,
    last: Timestamp,
    now: Timestamp,
) -> Result<()> {
    let tips = services.mirrors.open(repo).await?.fetch_branches().await?;
    let mut tx = services.begin().await?;
    let ours = sqlx::query!(
        "update schedules set due_at = $4 where repo_id = $1 and name = $2 and due_at = $3",
        repo.id.0,
        schedule.name,
        last,
        now
    );
    if ours.execute(&mut *tx).await?.rows_affected() == 0 {
        return Ok(());
    }
    let applies = |name: &str| {
        schedule.applies_to(name, &repo.default_branch)
            && services.forge.queue_entry(name).is_none()
            && !services.forge.is_untrusted_branch(name)
    };
    for (branch, tip) in tips.into_iter().filter(|(branch, _)| applies(branch)) {
        runs::create(
            &mut tx,
            new_run(repo.id, &schedule.name, branch, tip, ACTOR),
        )
        .await?;
    }
    tx.commit().await
}

pub(super) fn new_run(
    repo: RepoId,
    schedule: &str,
    branch: String,
    tip: Sha,
    actor: &str,
) -> NewRun {
    NewRun {
        title: schedule.to_owned(),
        inputs: Inputs {
            schedule: Some(schedule.to_owned()),
            ..Inputs::default()
        },
        ..NewRun::new(repo, RunEvent::Schedule, branch, tip, actor)
    }
}
