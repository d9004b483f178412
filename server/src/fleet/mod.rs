//! The runners: who they are, and whether they take jobs.

mod capacity;
mod queue;
mod requirement;
mod seats;

use std::collections::HashMap;

use sqlx::types::Json;
use weft_protocol::{Gpu, Machine, Runner, RunnerId, RunnerJob, RunnerState};

pub(crate) use capacity::Capacity;
pub(crate) use queue::queue;
#[cfg(test)]
pub(crate) use requirement::Gpus;
pub(crate) use requirement::{Class, Demand, Requirement, family_members_used};
pub(crate) use seats::SeatMap;

use crate::audit;
use crate::platform::error::{Error, Result};
use crate::platform::signals::Signal;
use crate::platform::{CLOCK_TOLERANCE, Platform, text};

pub(crate) const MAX_NAME: usize = 100;
const MAX_GPUS: usize = 4096;
const MAX_TAGS: usize = 256;

pub(crate) fn check(machine: &Machine) -> Result<()> {
    let lists = [
        machine.tags.len(),
        machine.toolkits.len(),
        machine.image_options.len(),
    ];
    if lists.iter().any(|length| *length > MAX_TAGS) {
        return Err(Error::BadRequest(format!(
            "a runner has {MAX_TAGS} tags, toolkits or image options at most"
        )));
    }
    check_gpus(&machine.gpus)
}

/// Refuses a list of one runner's GPUs that is longer than the limit.
pub(crate) fn check_gpus<T>(gpus: &[T]) -> Result<()> {
    if gpus.len() > MAX_GPUS {
        return Err(Error::BadRequest(format!(
            "a runner has {MAX_GPUS} GPUs at most"
        )));
    }
    Ok(())
}

/// Drains a runner, or resumes it, which also lifts its quarantines.
pub(crate) async fn set_draining(
    platform: &Platform,
    actor: &str,
    name: &str,
    draining: bool,
) -> Result<()> {
    let name = name.trim();
    let mut tx = platform.begin().await?;
    let runner = sqlx::query_scalar!(
        "update runners set draining = $2, resumes = resumes + (not $2)::int where name = $1 returning id",
        name,
        draining
    );
    let unknown = || {
        Error::NotFound(format!(
            "there is no runner {:?}; see `weft runners`",
            text::clip(name, MAX_NAME)
        ))
    };
    let runner = runner.fetch_optional(&mut *tx).await?.ok_or_else(unknown)?;
    tx.signal(Signal::Runner(runner.into()));
    audit::record(
        &mut tx,
        actor,
        None,
        if draining {
            "runner.drain"
        } else {
            "runner.resume"
        },
        name,
    )
    .await?;
    tx.commit().await
}

pub(crate) async fn list(platform: &Platform) -> Result<Vec<Runner>> {
    let live = sqlx::query!(
        r#"select a.id, a.runner_id, a.run_id, a.gpus as "gpus: Json<Vec<Gpu>>",
               (select key from cells where id = a.cell_id) as "cell!"
           from attempts a where a.status = 'running' order by a.cell_id"#
    );
    let mut jobs: HashMap<_, Vec<_>> = HashMap::new();
    for row in live.fetch_all(&platform.db).await? {
        let gpus = row.gpus.0.into_iter().map(|gpu| gpu.id).collect();
        let job = RunnerJob {
            attempt: row.id.into(),
            run: row.run_id.into(),
            cell: row.cell.into(),
            gpus,
        };
        jobs.entry(RunnerId(row.runner_id)).or_default().push(job);
    }
    let runners = Capacity::read(platform).await?.0.into_iter().map(|member| {
        let jobs = jobs.remove(&member.id).unwrap_or_default();
        let state = member.unavailable().unwrap_or(if jobs.is_empty() {
            RunnerState::Idle
        } else {
            RunnerState::Busy
        });
        Runner {
            offline_cause: member.offline_cause(),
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

/// Mends the heartbeats that were stored while the clock was ahead, or a lost runner would seem online that long.
pub(crate) async fn follow_clock_back(platform: &Platform) -> Result<()> {
    let now = platform.clock.now();
    sqlx::query!(
        "update runners set seen_at = $1 where seen_at > $2",
        now,
        now + CLOCK_TOLERANCE
    )
    .execute(&platform.db)
    .await?;
    Ok(())
}
