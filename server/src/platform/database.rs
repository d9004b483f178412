//! The pools of connections to Postgres.

use std::time::Duration;

use anyhow::Context;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use sqlx::postgres::{
    PgConnectOptions, PgPoolOptions, PgQueryResult, PgRow, PgStatement, PgTypeInfo,
};
use sqlx::{
    ConnectOptions, Connection as _, Describe, Either, Execute, Executor, PgPool, Postgres, SqlStr,
};

use super::connection::{Connection, silence};

/// Short enough that a webhook is refused within the ten seconds that GitHub waits.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that has rested this long is tried before use.
const STALE_AFTER: Duration = Duration::from_secs(1);
/// One that does not answer that within this time is replaced.
const PING_LIMIT: Duration = Duration::from_secs(1);
/// Plans each statement once, perhaps while its tables are empty. A statement must therefore name the rows that it
/// changes with `= any(...)`: a join alone may be planned as a scan of a whole index.
const PLAN_BY_KEYS: &str = "set plan_cache_mode = force_generic_plan; set jit = off; set enable_seqscan = off;
    set enable_bitmapscan = off; set enable_hashjoin = off; set enable_mergejoin = off; set enable_material = off";

pub(crate) fn options(url: &str) -> anyhow::Result<PgConnectOptions> {
    let options: PgConnectOptions = url
        .trim()
        .parse()
        .context("the database URL must look like postgres://USER:PASSWORD@HOST/DATABASE")?;
    Ok(options.application_name("weft").disable_statement_logging())
}

pub(crate) async fn migrate(direct: &PgConnectOptions) -> anyhow::Result<()> {
    let mut connection = direct
        .connect()
        .await
        .context("cannot connect to Postgres; check WEFT_DATABASE_URL")?;
    let migrated = weft_migrations::MIGRATOR.run(&mut connection).await;
    migrated
        .context("cannot bring the database's schema up to date")
        .map_err(advise_on_pooler)?;
    Ok(connection.close().await?)
}

/// Adds the fix to an error that comes from a pooler which mixes up the prepared statements of its clients.
pub(super) fn advise_on_pooler(error: anyhow::Error) -> anyhow::Error {
    const STATEMENT_EXISTS_OR_IS_MISSING: [&str; 2] = ["42P05", "26000"];
    let mut causes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<sqlx::Error>());
    let is_from_pooler = |cause: &sqlx::Error| {
        let code = cause.as_database_error().and_then(|cause| cause.code());
        code.is_some_and(|code| STATEMENT_EXISTS_OR_IS_MISSING.contains(&&*code))
    };
    if !causes.any(is_from_pooler) {
        return error;
    }
    error.context(
        "the database URL seems to name a pooler in transaction mode; that needs PgBouncer 1.21 or newer with \
         `max_prepared_statements = 500`, and WEFT_DATABASE_DIRECT_URL naming Postgres itself",
    )
}

/// A pool of [`Connection`]s. A query on it takes one for just that query.
#[derive(Clone, Debug)]
pub(crate) struct Database(PgPool);

/// The pool for all else, and the one for claims and passes, which no slow page can then hold up. The second is
/// `direct`, since a pooler would hand its settings to other clients.
pub(crate) fn pools(
    options: PgConnectOptions,
    direct: PgConnectOptions,
    connections: u32,
) -> (Database, Database) {
    let general = sized(connections - connections / 4).connect_lazy_with(options);
    let by_keys = sized(connections / 4)
        .after_connect(|connection, _| {
            Box::pin(async move { connection.execute(PLAN_BY_KEYS).await.map(drop) })
        })
        .connect_lazy_with(direct);
    (Database(general), Database(by_keys))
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
                    tokio::time::timeout(PING_LIMIT, connection.ping())
                        .await
                        .map_err(|_| silence())??;
                }
                Ok(true)
            })
        })
}

impl Database {
    pub(crate) async fn acquire(&self) -> sqlx::Result<Connection> {
        self.0.acquire().await.map(Connection::new)
    }

    /// A connection on which every query sees the database as the first one did.
    pub(crate) async fn snapshot(&self) -> sqlx::Result<Connection> {
        let mut connection = self.acquire().await?;
        connection
            .begin("begin isolation level repeatable read read only")
            .await?;
        Ok(connection)
    }

    pub(crate) async fn close(&self) {
        self.0.close().await;
    }
}

impl<'c> Executor<'c> for &'c Database {
    type Database = Postgres;

    /// Reads the whole answer before it gives the first row. To stream a large one, acquire a connection.
    fn fetch_many<'e, 'q: 'e, E>(
        self,
        query: E,
    ) -> BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        let rows = async {
            self.acquire()
                .await?
                .fetch_many(query)
                .try_collect::<Vec<_>>()
                .await
        };
        rows.map_ok(|rows| stream::iter(rows).map(Ok))
            .try_flatten_stream()
            .boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        async { self.acquire().await?.fetch_optional(query).await }.boxed()
    }

    fn prepare_with<'e>(
        self,
        sql: SqlStr,
        parameters: &'e [PgTypeInfo],
    ) -> BoxFuture<'e, sqlx::Result<PgStatement>>
    where
        'c: 'e,
    {
        async { self.acquire().await?.prepare_with(sql, parameters).await }.boxed()
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, sqlx::Result<Describe<Postgres>>>
    where
        'c: 'e,
    {
        async { self.acquire().await?.describe(sql).await }.boxed()
    }
}
