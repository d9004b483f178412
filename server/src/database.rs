//! Connections, and transactions that carry tasks and wake-ups with them.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use anyhow::Context;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, PgPool, Postgres, Transaction};
use weft_protocol::Timestamp;

use crate::app::App;
use crate::error::Result;
use crate::signals::Signal;
use crate::tasks::{self, Task};

/// Short enough that a webhook is refused within the ten seconds that GitHub waits.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that has rested this long is tried before use.
const STALE_AFTER: Duration = Duration::from_secs(1);
/// A server that freezes must not keep its locks from the others for long.
const BEGIN: &str = "begin; set local idle_in_transaction_session_timeout = '20s'";
/// Plans each statement once, perhaps while its tables are empty. A statement must therefore name the rows that it
/// changes with `= any(...)`: a join alone may be planned as a scan of a whole index.
const PLAN_BY_KEYS: &str = "set plan_cache_mode = force_generic_plan; set jit = off; set enable_seqscan = off;
    set enable_bitmapscan = off; set enable_hashjoin = off; set enable_mergejoin = off; set enable_material = off";

pub(crate) fn options(url: &str) -> anyhow::Result<PgConnectOptions> {
    let options: PgConnectOptions =
        url.trim().parse().context("the database URL must look like postgres://USER:PASSWORD@HOST/DATABASE")?;
    Ok(options.application_name("weft").disable_statement_logging())
}

pub(crate) async fn migrate(direct: &PgConnectOptions) -> anyhow::Result<()> {
    let mut connection = direct.connect().await.context("cannot connect to Postgres; check WEFT_DATABASE_URL")?;
    weft_migrations::MIGRATOR.run(&mut connection).await.context("cannot bring the database's schema up to date")?;
    Ok(connection.close().await?)
}

/// The pool for all else, and the one for claims and passes, which no slow page can then hold up. The second is
/// `direct`, since a pooler would hand its settings to other clients.
pub(crate) fn pools(options: PgConnectOptions, direct: PgConnectOptions, connections: u32) -> (PgPool, PgPool) {
    let by_keys = sized(connections / 4)
        .after_connect(|connection, _| Box::pin(async move { connection.execute(PLAN_BY_KEYS).await.map(drop) }));
    (sized(connections - connections / 4).connect_lazy_with(options), by_keys.connect_lazy_with(direct))
}

fn sized(connections: u32) -> PgPoolOptions {
    PgPoolOptions::new()
        .max_connections(connections.max(2))
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .test_before_acquire(false)
        .after_release(|connection, _| {
            // Or each would keep room for the largest statement that it has ever sent.
            connection.shrink_buffers();
            Box::pin(async { Ok(true) })
        })
        .before_acquire(|connection, rest| {
            Box::pin(async move {
                if rest.idle_for > STALE_AFTER {
                    connection.ping().await?;
                }
                Ok(true)
            })
        })
}

/// A transaction. Query it through `&mut *tx`.
pub(crate) struct Tx {
    inner: Transaction<'static, Postgres>,
    tasks: Vec<(Task, Timestamp)>,
    signals: Vec<Signal>,
    pub app: App,
    /// When it began.
    pub now: Timestamp,
}

impl Tx {
    pub(crate) async fn begin(app: &App, pool: &PgPool) -> Result<Self> {
        let inner = pool.begin_with(BEGIN).await?;
        Ok(Self { inner, tasks: Vec::new(), signals: Vec::new(), app: app.clone(), now: app.clock.now() })
    }

    /// Commits `task` together with this transaction's changes.
    pub(crate) fn enqueue(&mut self, task: Task) {
        self.enqueue_at(task, self.now);
    }

    pub(crate) fn enqueue_at(&mut self, task: Task, due: Timestamp) {
        self.signal(Signal::Tasks(task.lane()));
        self.tasks.push((task, due));
    }

    /// Wakes those who wait for `signal`, once this has committed.
    pub(crate) fn signal(&mut self, signal: Signal) {
        if !self.signals.contains(&signal) {
            self.signals.push(signal);
        }
    }

    pub(crate) async fn commit(mut self) -> Result<()> {
        tasks::store(&mut self.inner, self.tasks, self.now).await?;
        self.inner.commit().await?;
        self.signals.into_iter().for_each(|signal| self.app.signals.send(signal));
        Ok(())
    }
}

impl Deref for Tx {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        &self.inner
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut PgConnection {
        &mut self.inner
    }
}
