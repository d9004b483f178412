//! What every other module stands on: the database, the task queue, the clock, blobs and keys. It knows no feature.

pub(crate) mod batch;
pub(crate) mod blobs;
mod clock;
mod connection;
pub(crate) mod database;
pub(crate) mod error;
pub(crate) mod keys;
pub(crate) mod metrics;
pub(crate) mod postgres;
pub(crate) mod signals;
pub(crate) mod tasks;
pub(crate) mod text;
mod transaction;
pub(crate) mod turns;

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use weft_protocol::RunId;

pub use clock::Clock;
pub(crate) use connection::Connection;
pub(crate) use database::Database;
pub(crate) use transaction::Tx;

use self::error::Result;

/// A stored time that is further ahead than this was taken from a clock that has since been set back.
pub(crate) const CLOCK_TOLERANCE: chrono::TimeDelta = chrono::TimeDelta::seconds(5);

/// A handle on what a server's modules share. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Platform(Arc<Parts>);

pub(crate) struct Parts {
    pub settings: Settings,
    /// The address in links, without a trailing slash.
    pub public_url: String,
    pub db: Database,
    /// For the few statements that every job needs. They must all go by keys.
    pub dispatch_db: Database,
    pub clock: Clock,
    pub blobs: blobs::Blobs,
    pub signals: signals::Signals,
    pub turns: turns::Turns,
    pub keys: keys::Keys,
    pub counters: metrics::Counters,
    /// Long polls and streams end when this fires, so that a shutdown need not wait for them.
    pub stopping: CancellationToken,
}

/// The periods and limits that a server was started with.
pub(crate) struct Settings {
    pub lease: Duration,
    pub no_runner_timeout: Duration,
    pub reconcile: Duration,
    pub keep_logs: Duration,
    pub keep_tests: Duration,
    pub cache_size: u64,
    pub cache_quota: u64,
}

impl Settings {
    pub(crate) fn lease_ms(&self) -> u64 {
        u64::try_from(self.lease.as_millis()).unwrap_or(u64::MAX)
    }
}

impl Platform {
    pub(crate) fn new(parts: Parts) -> Self {
        Self(Arc::new(parts))
    }

    pub(crate) async fn begin(&self) -> Result<Tx> {
        Tx::begin(self, &self.db).await
    }

    /// Stores a task that goes with no other change.
    pub(crate) async fn enqueue(&self, task: impl tasks::Task) -> Result<()> {
        let mut tx = self.begin().await?;
        tx.enqueue(task);
        tx.commit().await
    }

    pub(crate) fn run_url(&self, run: RunId) -> String {
        format!("{}/runs/{run}", self.public_url)
    }
}

impl Deref for Platform {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}
