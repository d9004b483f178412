//! Ends the attempts of lost workers, and the cells that no runner can take.
//!
//! Both count only time in which this server was in service: a worker that could not reach us is not lost. A step of
//! the clock starts that count again, since every stored deadline is then off.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use chrono::TimeDelta;
use weft_protocol::Timestamp;
use weft_protocol::worker::{Outcome, Verdict};

use super::ready;
use crate::fleet::{self, Capacity, Class, Requirement};
use crate::platform::error::{Error, Result};
use crate::platform::{CLOCK_TOLERANCE, Platform, tasks};
use crate::runs;
use crate::runs::attempts::{self, EndedBy};

const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const ATTEMPTS_AT_ONCE: i64 = 200;

struct Watch {
    platform: Platform,
    in_service_since: Timestamp,
    /// When each class last had a runner online that could take it.
    last_served: HashMap<Class, Timestamp>,
    /// The latest time of day that was read, and the instant at which it was.
    last_reading: (Timestamp, Instant),
}

pub(crate) async fn watch(platform: Platform) {
    let lease = platform.settings.lease;
    let pause = (lease.min(platform.settings.no_runner_timeout) / 6).min(LONGEST_PAUSE);
    let now = platform.clock.now();
    let last_reading = (now, platform.clock.instant());
    let mut watch = Watch {
        platform: platform.clone(),
        in_service_since: now,
        last_served: HashMap::new(),
        last_reading,
    };
    loop {
        let before = Instant::now();
        platform.clock.sleep(pause).await;
        let reachable = follow_clock_back(&platform).await.is_ok();
        // Workers renew three times a lease, so a stall of this process or the database longer than that is an outage.
        if !reachable || before.elapsed() > pause + lease / 3 {
            watch.start_afresh();
        } else if let Err(error) = watch.look().await {
            tracing::warn!("cannot look for lost workers: {}", error.into_message());
            watch.start_afresh();
        }
    }
}

/// What the cells that could start now ask of a runner, once for each class.
pub(crate) async fn waiting_requirements(platform: &Platform) -> Result<Vec<Requirement>> {
    let queues = ready::fronts(&platform.db, &[], platform.clock.now()).await?;
    Ok(queues.into_iter().map(|queue| queue.requirement).collect())
}

/// Mends what was stored while a clock was ahead, on this server or another, in this process or an earlier one.
async fn follow_clock_back(platform: &Platform) -> Result<()> {
    tasks::follow_clock_back(&platform.db, platform.clock.now(), CLOCK_TOLERANCE).await?;
    attempts::follow_clock_back(platform).await?;
    fleet::follow_clock_back(platform).await
}

impl Watch {
    fn start_afresh(&mut self) {
        self.in_service_since = self.platform.clock.now();
        self.last_served.clear();
    }

    /// The time of day. If the clock has been stepped since the last reading, the time in service starts again.
    fn now(&mut self) -> Timestamp {
        let clock = &self.platform.clock;
        let reading = (clock.now(), clock.instant());
        let (last_time, last_instant) = std::mem::replace(&mut self.last_reading, reading);
        let passed = TimeDelta::from_std(reading.1.saturating_duration_since(last_instant))
            .unwrap_or(TimeDelta::MAX);
        if (reading.0 - last_time - passed).abs() > TimeDelta::seconds(1) {
            tracing::warn!("the clock has been stepped, so no worker counts as lost for one lease");
            self.start_afresh();
        }
        reading.0
    }

    async fn look(&mut self) -> Result<()> {
        let platform = self.platform.clone();
        let now = self.now();
        // Until runners have had a lease in which to come back, their silence says nothing.
        let trusts_silence = self.in_service_since + platform.settings.lease <= now;
        if trusts_silence {
            end_lost_attempts(&platform, now).await?;
        }
        let queues = ready::fronts(&platform.db, &[], now).await?;
        let mut last_served = std::mem::take(&mut self.last_served);
        if queues.is_empty() {
            return Ok(());
        }
        let capacity = Capacity::read_at(&platform, now).await?;
        let capacity = if trusts_silence {
            capacity
        } else {
            capacity.presuming_online()
        };
        let deadline = now - platform.settings.no_runner_timeout;
        for queue in queues {
            let served = match capacity.serves(&queue.requirement) {
                true => now,
                false => last_served
                    .remove(&queue.class)
                    .unwrap_or_default()
                    .max(self.in_service_since),
            };
            if served <= deadline
                && let Some(lack) = capacity.lack(&queue.requirement)
            {
                runs::give_up_on_runners(&platform, queue.class, deadline, &lack).await?;
            }
            self.last_served.insert(queue.class, served);
            // Going through a large fleet takes a while, and must not keep the thread from claims.
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}

async fn end_lost_attempts(platform: &Platform, now: Timestamp) -> Result<()> {
    let lost = sqlx::query!(
        "select a.id, r.name from attempts a join runners r on r.id = a.runner_id
         where a.status = 'running' and a.lease_until < $1 order by random() limit $2",
        now,
        ATTEMPTS_AT_ONCE
    );
    let lost = lost.fetch_all(&platform.db).await?;
    if lost.is_empty() {
        return Ok(());
    }
    let fleet = &Capacity::read(platform).await?;
    let by = EndedBy::Lease { at: now, fleet };
    for attempt in lost {
        let outcome = Outcome::new(
            Verdict::Errored,
            Some(format!("the runner {} stopped answering", attempt.name)),
        );
        match attempts::end(platform, attempt.id.into(), &outcome, by).await {
            Err(error @ Error::Unavailable(_)) => return Err(error),
            // Trouble with one run must not keep the lost attempts of others waiting.
            Err(error) => tracing::warn!(
                attempt = attempt.id,
                "cannot end a lost attempt: {}",
                error.into_message()
            ),
            Ok(_) => {}
        }
    }
    Ok(())
}
