//! Starts the scheduled runs that the default branch's pipeline asks for.

use weft_pipelines::{Pipeline, Schedule};
use weft_protocol::{RunEvent, Timestamp};

use super::{ACTOR, branch};
use crate::planning::{self, DefaultTip};
use crate::platform::error::Result;
use crate::services::Services;

use crate::platform::tasks::Next;
use crate::repos::Repo;
use crate::runs::{self, Inputs, NewRun};

/// Starts the runs that are due. Each due time fires once, and those that passed while no server ran fire as one.
pub(super) async fn fire_due(services: &Services, repo: &Repo) -> Result<Next> {
    let Some(pipeline) = default_pipeline(services, repo).await? else {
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

async fn default_pipeline(services: &Services, repo: &Repo) -> Result<Option<Pipeline>> {
    let mirror = services.mirrors.open(repo).await?;
    let Some(tip) = branch::known_tip(services, repo.id, &repo.default_branch).await? else {
        return Ok(None);
    };
    mirror.ensure(&tip).await?;
    let file =
        planning::pipeline_for(&mirror, &repo.default_branch, &tip, DefaultTip::Fetched).await?;
    Ok(file.and_then(|file| file.parse().ok()))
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
    };
    for (branch, tip) in tips.into_iter().filter(|(branch, _)| applies(branch)) {
        let inputs = Inputs {
            schedule: Some(schedule.name.clone()),
            ..Inputs::default()
        };
        let run = NewRun::new(repo.id, RunEvent::Schedule, branch, tip, ACTOR);
        runs::create(
            &mut tx,
            NewRun {
                title: schedule.name.clone(),
                inputs,
                ..run
            },
        )
        .await?;
    }
    tx.commit().await
}
