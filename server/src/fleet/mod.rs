//! The runners: who they are, and whether they take jobs.

mod capacity;

use std::collections::HashMap;

use sqlx::types::Json;
use weft_protocol::worker::{Heartbeat, HeartbeatReply, Phase, Verdict};
use weft_protocol::{Engine, Gpu, Machine, Runner, RunnerId, RunnerJob, RunnerState, TokenId};

pub(crate) use capacity::Capacity;

use crate::app::App;
use crate::auth::{self, WorkerToken};
use crate::error::{Error, Result};
use crate::signals::Signal;
use crate::{attempts, audit, text};

const MAX_NAME: usize = 100;
const MAX_GPUS: usize = 4096;
const MAX_TAGS: usize = 256;

pub(crate) fn check(machine: &Machine) -> Result<()> {
    let lists = [machine.tags.len(), machine.toolkits.len(), machine.image_options.len()];
    if lists.iter().any(|length| *length > MAX_TAGS) {
        return Err(Error::BadRequest(format!("a runner has {MAX_TAGS} tags, toolkits or image options at most")));
    }
    check_gpus(&machine.gpus)
}

/// For any list of one runner's GPUs.
pub(crate) fn check_gpus<T>(gpus: &[T]) -> Result<()> {
    if gpus.len() > MAX_GPUS {
        return Err(Error::BadRequest(format!("a runner has {MAX_GPUS} GPUs at most")));
    }
    Ok(())
}

pub(crate) async fn heartbeat(app: &App, token: &WorkerToken, beat: &Heartbeat) -> Result<HeartbeatReply> {
    let name = text::line("a runner's name", &beat.name, MAX_NAME)?;
    text::line("a runner's instance", &beat.instance, MAX_NAME)?;
    check(&beat.machine)?;
    let (runner, resumes) = match register(app, token, name, beat).await? {
        Some(known) => known,
        None => {
            take_over(app, token, name, &beat.instance).await?;
            register(app, token, name, beat).await?.ok_or_else(|| name_in_use(name))?
        }
    };
    let mut live = Vec::new();
    match beat.phase {
        Phase::Working => {}
        Phase::Starting => live = attempts::live(app, runner).await?,
        Phase::Stopped => {
            app.signals.send(Signal::Runner(runner));
            // A cluster's jobs go on without their launcher.
            if beat.machine.engine == Engine::Host {
                attempts::end_all(app, runner, Verdict::HandedBack, &format!("the runner {name} was stopped")).await?;
            }
        }
    }
    let live = live.into_iter().map(|attempt| auth::attempt_key(app, attempt)).collect();
    Ok(HeartbeatReply { runner, lease_ms: app.config.lease_ms(), resumes, live })
}

/// `None` if the name belongs to another instance.
async fn register(app: &App, token: &WorkerToken, name: &str, beat: &Heartbeat) -> Result<Option<(RunnerId, i64)>> {
    let runner = sqlx::query!(
        "insert into runners (name, instance, token_id, machine, stopped, seen_at) values ($1, $2, $3, $4, $5, $6)
         on conflict (name) do update set token_id = $3, machine = $4, stopped = $5, seen_at = $6
             where runners.instance = $2
         returning id, resumes",
        name,
        beat.instance,
        token.id.0,
        Json(&beat.machine) as _,
        beat.phase == Phase::Stopped,
        app.clock.now()
    );
    Ok(runner.fetch_optional(&app.db).await?.map(|runner| (runner.id.into(), runner.resumes)))
}

fn name_in_use(name: &str) -> Error {
    Error::Conflict(format!("another worker named {name} is online; stop it, or choose another --name"))
}

/// Gives the name of an offline runner to a new instance.
async fn take_over(app: &App, token: &WorkerToken, name: &str, instance: &str) -> Result<()> {
    let old = sqlx::query!(
        "select id, instance, token_id from runners where name = $1 and (stopped or seen_at < $2)",
        name,
        app.clock.now() - app.config.lease
    );
    let old = old.fetch_optional(&app.db).await?.ok_or_else(|| name_in_use(name))?;
    // Its attempts' tokens open secrets, so they do not pass to a stranger with the name.
    if old.token_id != token.id.0 {
        attempts::end_all(app, old.id.into(), Verdict::Errored, &format!("the runner {name} was replaced")).await?;
    }
    sqlx::query!("update runners set instance = $3 where id = $1 and instance = $2", old.id, old.instance, instance)
        .execute(&app.db)
        .await?;
    Ok(())
}

/// Takes a revoked token's runners out of service. Their jobs run again elsewhere.
pub(crate) async fn disown(app: &App, token: TokenId) -> Result<()> {
    let runners = sqlx::query!("update runners set stopped = true where token_id = $1 returning id, name", token.0);
    for runner in runners.fetch_all(&app.db).await? {
        app.signals.send(Signal::Runner(runner.id.into()));
        let why = format!("the token of the runner {} was revoked", runner.name);
        attempts::end_all(app, runner.id.into(), Verdict::HandedBack, &why).await?;
    }
    Ok(())
}

/// Drains a runner, or resumes it, which also lifts its quarantines.
pub(crate) async fn set_draining(app: &App, actor: &str, name: &str, draining: bool) -> Result<()> {
    let (name, mut tx) = (name.trim(), app.begin().await?);
    let runner = sqlx::query_scalar!(
        "update runners set draining = $2, resumes = resumes + (not $2)::int where name = $1 returning id",
        name,
        draining
    );
    let unknown =
        || Error::NotFound(format!("there is no runner {:?}; see `weft runners`", text::clip(name, MAX_NAME)));
    let runner = runner.fetch_optional(&mut *tx).await?.ok_or_else(unknown)?;
    tx.signal(Signal::Runner(runner.into()));
    audit::record(&mut tx, actor, None, if draining { "runner.drain" } else { "runner.resume" }, name).await?;
    tx.commit().await
}

pub(crate) async fn list(app: &App) -> Result<Vec<Runner>> {
    let live = sqlx::query!(
        r#"select a.id, a.runner_id, a.run_id, a.gpus as "gpus: Json<Vec<Gpu>>",
               (select key from cells where id = a.cell_id) as "cell!"
           from attempts a where a.status = 'running' order by a.cell_id"#
    );
    let mut jobs: HashMap<_, Vec<_>> = HashMap::new();
    for row in live.fetch_all(&app.db).await? {
        let gpus = row.gpus.0.into_iter().map(|gpu| gpu.id).collect();
        let job = RunnerJob { attempt: row.id.into(), run: row.run_id.into(), cell: row.cell.into(), gpus };
        jobs.entry(RunnerId(row.runner_id)).or_default().push(job);
    }
    let runners = Capacity::read(app).await?.0.into_iter().map(|member| {
        let jobs = jobs.remove(&member.id).unwrap_or_default();
        let state = member.unavailable().unwrap_or(if jobs.is_empty() { RunnerState::Idle } else { RunnerState::Busy });
        Runner {
            name: member.name,
            state,
            forks: member.forks,
            machine: member.machine.0,
            jobs,
            seen_at: member.seen_at,
        }
    });
    Ok(runners.collect())
}
