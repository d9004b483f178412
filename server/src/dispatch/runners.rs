//! Runners as they come and go, and what that means for their jobs.

use sqlx::types::Json;
use weft_protocol::worker::{Heartbeat, HeartbeatReply, Phase, Verdict};
use weft_protocol::{Engine, TokenId};

use super::Dispatcher;
use super::heartbeats::{self, Registered};
use crate::auth::{WorkerToken, tokens};
use crate::fleet::{self, MAX_NAME};
use crate::platform::error::{Error, Result};
use crate::platform::signals::Signal;
use crate::platform::{Platform, text};
use crate::runs::attempts;

/// Registers a runner, or keeps it online. It refuses a token that has been revoked.
pub(crate) async fn heartbeat(
    dispatcher: &Dispatcher,
    token: &WorkerToken,
    beat: &Heartbeat,
) -> Result<HeartbeatReply> {
    let platform = &dispatcher.platform;
    let name = text::line("a runner's name", &beat.name, MAX_NAME)?;
    text::line("a runner's instance", &beat.instance, MAX_NAME)?;
    fleet::check(&beat.machine)?;
    let unchanged = match beat.phase {
        Phase::Working => heartbeats::store_if_unchanged(dispatcher, token.id, name, beat).await?,
        Phase::Starting | Phase::Stopped => None,
    };
    let Registered {
        id: runner,
        resumes,
    } = match unchanged {
        Some(registered) => registered,
        None => register(platform, token, name, beat).await?,
    };
    let mut live = Vec::new();
    match beat.phase {
        Phase::Working => {}
        Phase::Starting => live = attempts::live(platform, runner).await?,
        Phase::Stopped => {
            platform.signals.send(Signal::Runner(runner));
            // A cluster's jobs go on without their launcher.
            if beat.machine.engine == Engine::Host {
                attempts::end_all(
                    platform,
                    runner,
                    Verdict::HandedBack,
                    &format!("the runner {name} was stopped"),
                )
                .await?;
            }
        }
    }
    let live = live.into_iter().map(|token| token.key(platform)).collect();
    Ok(HeartbeatReply {
        runner,
        lease_ms: platform.settings.lease_ms(),
        resumes,
        live,
    })
}

/// Stores the heartbeat of a runner that is new, or has changed.
async fn register(
    platform: &Platform,
    token: &WorkerToken,
    name: &str,
    beat: &Heartbeat,
) -> Result<Registered> {
    tokens::refuse_if_revoked(platform, token.id).await?;
    if let Some(registered) = store(platform, token, name, beat).await? {
        return Ok(registered);
    }
    take_over(platform, token, name, &beat.instance).await?;
    let registered = store(platform, token, name, beat).await?;
    registered.ok_or_else(|| name_in_use(name))
}

/// `None` if the name belongs to another instance.
async fn store(
    platform: &Platform,
    token: &WorkerToken,
    name: &str,
    beat: &Heartbeat,
) -> Result<Option<Registered>> {
    let runner = sqlx::query_as!(
        Registered,
        "insert into runners (name, instance, token_id, machine, stopped, seen_at) values ($1, $2, $3, $4, $5, $6)
         on conflict (name) do update set token_id = $3, machine = $4, stopped = $5, seen_at = $6
             where runners.instance = $2
         returning id, resumes",
        name,
        beat.instance,
        token.id.0,
        Json(&beat.machine) as _,
        beat.phase == Phase::Stopped,
        platform.clock.now()
    );
    Ok(runner.fetch_optional(&platform.db).await?)
}

fn name_in_use(name: &str) -> Error {
    Error::Conflict(format!(
        "another worker named {name} is online; stop it, or choose another --name"
    ))
}

/// Gives the name of an offline runner to a new instance.
async fn take_over(
    platform: &Platform,
    token: &WorkerToken,
    name: &str,
    instance: &str,
) -> Result<()> {
    let old = sqlx::query!(
        "select id, instance, token_id from runners where name = $1 and (stopped or seen_at < $2)",
        name,
        platform.clock.now() - platform.settings.lease
    );
    let old = old
        .fetch_optional(&platform.db)
        .await?
        .ok_or_else(|| name_in_use(name))?;
    // Its attempts' tokens open secrets, so they do not pass to a stranger with the name.
    if old.token_id != token.id.0 {
        attempts::end_all(
            platform,
            old.id.into(),
            Verdict::Errored,
            &format!("the runner {name} was replaced"),
        )
        .await?;
    }
    sqlx::query!(
        "update runners set instance = $3 where id = $1 and instance = $2",
        old.id,
        old.instance,
        instance
    )
    .execute(&platform.db)
    .await?;
    Ok(())
}

/// Takes a revoked token's runners out of service. Their jobs run again elsewhere.
pub(crate) async fn disown(platform: &Platform, token: TokenId) -> Result<()> {
    let runners = sqlx::query!(
        "update runners set stopped = true where token_id = $1 returning id, name",
        token.0
    );
    for runner in runners.fetch_all(&platform.db).await? {
        platform.signals.send(Signal::Runner(runner.id.into()));
        let why = format!("the token of the runner {} was revoked", runner.name);
        attempts::end_all(platform, runner.id.into(), Verdict::HandedBack, &why).await?;
    }
    Ok(())
}
