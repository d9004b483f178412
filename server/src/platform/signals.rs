//! Wake-ups, within a server and between servers. They are hints: whoever waits for one also polls.

use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::Executor;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::sync::{Notify, broadcast};
use tokio::time::timeout;
use weft_protocol::{RunId, RunnerId};

use crate::platform::Platform;
use crate::platform::tasks::Lane;

const CHANNEL: &str = "weft";
/// Transactions that notify commit under one lock for all of Postgres, so signals go apart from them, in batches.
const RELAY_PAUSE: Duration = Duration::from_millis(20);
/// Keeps a batch under NOTIFY's limit of 8000 bytes.
const RELAY_BATCH: usize = 200;
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
/// A listener that has heard nothing for this long checks its connection, and waits as long again for the answer.
const QUIET: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Signal {
    /// Cells were queued.
    Ready,
    Tasks(Lane),
    /// It has ended, and has its findings.
    RunEnded(RunId),
    /// It was drained, resumed, revoked or stopped, or has an attempt that it has not heard of, so its open claim is out of date.
    Runner(RunnerId),
}

pub(crate) struct Signals {
    server: u64,
    local: broadcast::Sender<Signal>,
    unsent: Mutex<BTreeSet<Signal>>,
    unsent_grew: Notify,
}

/// Hears the signals sent after it was made. Make it before reading the state that it waits on.
pub(crate) struct Subscription(broadcast::Receiver<Signal>);

impl Subscription {
    /// The next signal, or `None` if some were missed.
    pub(crate) async fn next(&mut self) -> Option<Signal> {
        self.0.recv().await.ok()
    }

    /// Returns once `wanted` was sent, or may have been.
    pub(crate) async fn wait_for(&mut self, wanted: Signal) {
        while self.next().await.is_some_and(|signal| signal != wanted) {}
    }
}

impl Signals {
    pub(crate) fn new() -> Self {
        let local = broadcast::Sender::new(1024);
        Self {
            server: fastrand::u64(..),
            local,
            unsent: Mutex::default(),
            unsent_grew: Notify::new(),
        }
    }

    pub(crate) fn subscribe(&self) -> Subscription {
        Subscription(self.local.subscribe())
    }

    pub(crate) fn send(&self, signal: Signal) {
        self.send_here(signal);
        // The server that stores a task is awake to run it.
        if !matches!(signal, Signal::Tasks(_)) {
            self.unsent.lock().insert(signal);
            self.unsent_grew.notify_one();
        }
    }

    fn send_here(&self, signal: Signal) {
        // An error only means that nobody is listening.
        let _ = self.local.send(signal);
    }
}

/// Tells the other servers what happened here.
pub(crate) async fn relay(platform: Platform) {
    let signals = &platform.signals;
    loop {
        signals.unsent_grew.notified().await;
        let unsent = Vec::from_iter(std::mem::take(&mut *signals.unsent.lock()));
        for batch in unsent.chunks(RELAY_BATCH) {
            let message = serde_json::json!((signals.server, batch)).to_string();
            if let Err(error) = sqlx::query!("select pg_notify($1, $2)", CHANNEL, message)
                .execute(&platform.db)
                .await
            {
                tracing::debug!("cannot wake the other servers: {error}");
            }
        }
        tokio::time::sleep(RELAY_PAUSE).await;
    }
}

/// Hears what happened on the other servers.
pub(crate) async fn listen(platform: Platform, direct: PgConnectOptions) {
    loop {
        // A pool for each try, since a connection that went silent never comes back to its own.
        let pool = PgPoolOptions::new()
            .max_connections(1)
            .connect_lazy_with(direct.clone());
        if let Err(error) = listen_until_cut(&platform.signals, &pool).await {
            tracing::debug!("cannot hear the other servers: {error}");
        }
        tokio::time::sleep(RECONNECT_PAUSE).await;
    }
}

async fn listen_until_cut(signals: &Signals, pool: &sqlx::PgPool) -> anyhow::Result<()> {
    let mut listener = PgListener::connect_with(pool).await?;
    timeout(QUIET, listener.listen(CHANNEL)).await??;
    signals.send_here(Signal::Ready);
    loop {
        let Ok(heard) = timeout(QUIET, listener.try_recv()).await else {
            timeout(QUIET, listener.execute("select 1")).await??;
            continue;
        };
        let Some(notification) = heard? else {
            return Ok(());
        };
        if let Ok((server, batch)) =
            serde_json::from_str::<(u64, Vec<Signal>)>(notification.payload())
            && server != signals.server
        {
            batch
                .into_iter()
                .for_each(|signal| signals.send_here(signal));
        }
    }
}
