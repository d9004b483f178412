//! Starts the scheduled runs that the default branch's pipeline asks for.

use weft_pipelines::{Pipeline, Schedule};
use weft_protocol::{RepoId, RunEvent, Timestamp};

use crate::app::App;
use crate::error::Result;
use crate::github;
use crate::mirrors::Mirror;
use crate::repos::{self, Repo};
use crate::runs::{self, Inputs, NewRun};
use crate::tasks::Next;

/// Each due time fires once. Those that passed while no server ran fire as one.
pub(crate) async fn schedules(app: &App, repo: RepoId) -> anyhow::Result<Next> {
    let Some(repo) = repos::active(app, repo).await? else { return Ok(Next::Done) };
    let Some(pipeline) = default_pipeline(app, &repo).await? else { return Ok(Next::Done) };
    let names: Vec<_> = pipeline.schedules().iter().map(|schedule| schedule.name.clone()).collect();
    // A new schedule counts from now.
    sqlx::query!(
        "with gone as (delete from schedules where repo_id = $1 and name <> all($2))
         insert into schedules select $1, unnest($2::text[]), $3 on conflict do nothing",
        repo.id.0,
        &names,
        app.clock.now()
    )
    .execute(&app.db)
    .await?;

    let mut soonest = None;
    for row in
        sqlx::query!("select name, due_at from schedules where repo_id = $1", repo.id.0).fetch_all(&app.db).await?
    {
        let Some(schedule) = pipeline.schedules().iter().find(|schedule| schedule.name == row.name) else { continue };
        let (mut next, now) = (schedule.next_after(row.due_at), app.clock.now());
        if next.is_some_and(|due| due <= now) {
            fire(app, &repo, schedule, row.due_at, now).await?;
            next = schedule.next_after(now);
        }
        soonest = soonest.into_iter().chain(next).min();
    }
    Ok(soonest.map_or(Next::Done, Next::At))
}

async fn default_pipeline(app: &App, repo: &Repo) -> Result<Option<Pipeline>> {
    let mirror = Mirror::open(app, repo).await?;
    let tip = sqlx::query_scalar!(
        r#"select commit as "commit: weft_protocol::Sha" from branches where repo_id = $1 and name = $2"#,
        repo.id.0,
        repo.default_branch
    );
    let Some(tip) = tip.fetch_optional(&app.db).await? else { return Ok(None) };
    mirror.ensure(&tip).await?;
    let file = runs::pipeline_for(app, repo, &repo.default_branch, &tip).await?;
    Ok(file.and_then(|file| Pipeline::parse(&file.name, &file.bytes).ok()))
}

async fn fire(app: &App, repo: &Repo, schedule: &Schedule, last: Timestamp, now: Timestamp) -> Result<()> {
    let tips = Mirror::open(app, repo).await?.fetch_branches().await?;
    let mut tx = app.begin().await?;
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
    let applies = |name: &str| schedule.applies_to(name, &repo.default_branch) && github::queue_target(name).is_none();
    for (branch, tip) in tips.into_iter().filter(|(branch, _)| applies(branch)) {
        let inputs = Inputs { schedule: Some(schedule.name.clone()), ..Inputs::default() };
        let run = NewRun::new(repo.id, RunEvent::Schedule, branch, tip, "weft");
        runs::create(&mut tx, NewRun { title: schedule.name.clone(), inputs, ..run }).await?;
    }
    tx.commit().await
}
