//! `/metrics`, for Prometheus. Gauges are read from the database, so every server gives the same ones; counters are
//! each server's own.

use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use prometheus_client::registry::Registry;
use tokio::sync::Mutex;

use weft_protocol::{RunnerState, Timestamp};

use crate::fleet;
use crate::http::App;
use crate::platform::error::Result;
use crate::platform::metrics::{Gauges, gauge};
use crate::platform::tasks::Lane;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// The route needs no token, so asking often must cost the database nothing.
const GAUGES_LAST: Duration = Duration::from_secs(1);

/// The gauges as they were last read, and when that was.
#[derive(Default)]
pub(super) struct RecentGauges(Mutex<Option<(Instant, DatabaseGauges)>>);

#[derive(Clone, Default)]
struct DatabaseGauges {
    queue_depth: Gauges,
    queue_age: Gauges,
    runners: Gauges,
    quarantined: Gauges,
    tasks: Gauges,
    task_lag: Gauges,
}

fn set(family: &Gauges, label: &'static str, value: &str, number: f64) {
    gauge(family, label, value).set(number);
}

pub(crate) async fn show(State(app): State<App>) -> Result<impl IntoResponse> {
    let mut recent = app.gauges.0.lock().await;
    let now = app.clock.instant();
    let stored = match &*recent {
        Some((read_at, stored)) if now < *read_at + GAUGES_LAST => stored.clone(),
        _ => recent.insert((now, read(&app).await?)).1.clone(),
    };
    drop(recent);

    let mut registry = Registry::with_prefix("weft");
    registry.register(
        "queue_depth",
        "Cells that wait for a runner",
        stored.queue_depth,
    );
    registry.register(
        "queue_age_seconds",
        "How long the oldest of them has waited",
        stored.queue_age,
    );
    registry.register("runners", "Runners seen in the last week", stored.runners);
    registry.register(
        "quarantined_gpus",
        "GPUs that get no jobs, on runners that are online",
        stored.quarantined,
    );
    registry.register("tasks", "Tasks that are due or failing", stored.tasks);
    registry.register(
        "task_lag_seconds",
        "How late the latest of them is",
        stored.task_lag,
    );
    registry.register(
        "attempts",
        "Attempts whose end this server recorded",
        app.counters.attempts.clone(),
    );
    registry.register(
        "github_quota_remaining",
        "Requests that GitHub still allows",
        app.counters.forge_quota.clone(),
    );
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(anyhow::Error::new)?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text))
}

async fn read(app: &App) -> Result<DatabaseGauges> {
    let stored = DatabaseGauges::default();
    let now = app.clock.now();
    let age = |since: Timestamp| (now - since).as_seconds_f64().max(0.0);
    for runner in fleet::list(app).await? {
        gauge(&stored.runners, "state", runner.state.as_str()).inc();
        if runner.state == RunnerState::Offline {
            continue;
        }
        for gpu in &runner.machine.gpus {
            gauge(&stored.quarantined, "arch", &gpu.arch)
                .inc_by(u8::from(gpu.quarantine.is_some()).into());
            set(&stored.queue_depth, "arch", &gpu.arch, 0.0);
            set(&stored.queue_age, "arch", &gpu.arch, 0.0);
        }
    }
    let queues = sqlx::query!(
        r#"select coalesce(requirement->'gpus'->>'chip', 'cpu') as "arch!", count(*) as "depth!", min(since) as "since!"
           from ready group by 1"#
    );
    for queue in queues.fetch_all(&app.db).await? {
        set(&stored.queue_depth, "arch", &queue.arch, queue.depth as f64);
        set(&stored.queue_age, "arch", &queue.arch, age(queue.since));
    }
    // A webhook or a write to GitHub is late from the moment it was stored, even while it waits to be tried again.
    let lanes = sqlx::query!(
        r#"select lane, count(*) as "count!",
               min(case when lane in ('inbox', 'outbox') then created_at else due_at end) as "since!"
           from tasks where due_at <= $1 or failures > 0 or lane in ('inbox', 'outbox') group by lane"#,
        now
    );
    let lanes = lanes.fetch_all(&app.db).await?;
    for lane in Lane::ALL.map(Lane::as_str) {
        let late = lanes.iter().find(|row| row.lane == lane);
        set(
            &stored.tasks,
            "lane",
            lane,
            late.map_or(0.0, |late| late.count as f64),
        );
        set(
            &stored.task_lag,
            "lane",
            lane,
            late.map_or(0.0, |late| age(late.since)),
        );
    }
    Ok(stored)
}
