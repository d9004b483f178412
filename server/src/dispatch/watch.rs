//! Ends the attempts of lost workers, and the cells that no runner can take.
//!
//! Both count only time in which this server was in service: a worker that could not reach us is not lost.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use weft_protocol::worker::{Outcome, Verdict};
use weft_protocol::{CellStatus, RunId, Timestamp};

use super::{Class, ready};
use crate::app::App;
use crate::attempts::{self, Ender};
use crate::error::Result;
use crate::fleet::Capacity;
use crate::runs::{self, cells};

const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const ATTEMPTS_AT_ONCE: i64 = 200;

struct Watch {
    in_service_since: Timestamp,
    /// When each class last had a runner online that could take it.
    last_served: HashMap<Class, Timestamp>,
}

pub(crate) async fn watch(app: App) {
    let lease = app.config.lease;
    let pause = (lease.min(app.config.no_runner_timeout) / 6).min(LONGEST_PAUSE);
    let mut watch = Watch { in_service_since: app.clock.now(), last_served: HashMap::new() };
    loop {
        let before = Instant::now();
        app.clock.sleep(pause).await;
        let reachable = sqlx::query!("select 1 as one").fetch_one(&app.db).await.is_ok();
        // Workers renew three times a lease, so a stall of this process or the database longer than that is an outage.
        if !reachable || before.elapsed() > pause + lease / 3 {
            watch.in_service_since = app.clock.now();
        } else if let Err(error) = watch.look(&app).await {
            tracing::warn!("cannot look for lost workers: {}", error.into_message());
            watch.in_service_since = app.clock.now();
        }
    }
}

impl Watch {
    async fn look(&mut self, app: &App) -> Result<()> {
        let settled = self.in_service_since + app.config.lease <= app.clock.now();
        if settled {
            end_lost_attempts(app).await?;
        }
        let queues = ready::fronts(&app.db, &[]).await?;
        let mut last_served = std::mem::take(&mut self.last_served);
        if queues.is_empty() {
            return Ok(());
        }
        let (now, capacity) = (app.clock.now(), Capacity::read(app).await?);
        // Until runners have had a lease in which to come back, their silence says nothing.
        let capacity = if settled { capacity } else { capacity.presuming_online() };
        for queue in queues {
            let served = match capacity.lack(&queue.requirement) {
                None => now,
                Some(lack) => {
                    let served = last_served.remove(&queue.class).unwrap_or_default().max(self.in_service_since);
                    let deadline = now - app.config.no_runner_timeout;
                    if served <= deadline {
                        give_up(app, queue.class, deadline, &lack).await?;
                    }
                    served
                }
            };
            self.last_served.insert(queue.class, served);
        }
        Ok(())
    }
}

async fn end_lost_attempts(app: &App) -> Result<()> {
    let now = app.clock.now();
    let lost = sqlx::query!(
        "select a.id, r.name from attempts a join runners r on r.id = a.runner_id
         where a.status = 'running' and a.lease_until < $1 limit $2",
        now,
        ATTEMPTS_AT_ONCE
    );
    for attempt in lost.fetch_all(&app.db).await? {
        let outcome = Outcome::new(Verdict::Errored, Some(format!("the runner {} stopped answering", attempt.name)));
        attempts::end(app, attempt.id.into(), &outcome, Ender::Lease(now)).await?;
    }
    Ok(())
}

/// Ends the cells of a class that were queued before `deadline`.
async fn give_up(app: &App, class: Class, deadline: Timestamp, why: &str) -> Result<()> {
    let runs =
        sqlx::query_scalar!("select distinct run_id from ready where class = $1 and since <= $2", class.0, deadline);
    for run in runs.fetch_all(&app.db).await? {
        let mut tx = app.begin().await?;
        let run = runs::lock(&mut tx, RunId(run)).await?;
        let cells = sqlx::query_scalar!(
            "delete from ready where run_id = $1 and class = $2 and since <= $3 returning cell_id",
            run.id.0,
            class.0,
            deadline
        );
        let cells = cells.fetch_all(&mut *tx).await?;
        cells::stop(&mut tx, run.id, Some(&cells), CellStatus::NoRunner, why).await?;
        cells::advance(&mut tx, &run, None).await?;
        runs::settle(&mut tx, &run).await?;
        tx.commit().await?;
    }
    Ok(())
}
