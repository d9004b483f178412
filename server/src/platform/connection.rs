//! A connection to Postgres on which nothing waits for ever.
//!
//! After a failover, or behind a hung pooler, an open connection can go silent. sqlx would wait on it until TCP gives
//! up, which may be never, so every query here has a deadline, and so has the return to the pool.

use std::task::Poll;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgQueryResult, PgRow, PgStatement, PgTypeInfo};
use sqlx::{Describe, Either, Execute, Executor, PgConnection, Postgres, SqlStr};
use tokio::time::timeout;

/// How long Postgres may say nothing in answer to a query. It is longer than a frozen server can hold a lock.
const QUERY_LIMIT: Duration = Duration::from_secs(30);
const RETURN_LIMIT: Duration = Duration::from_secs(5);

/// A connection from a pool. Dropping it rolls back the transaction that is open on it.
#[derive(Debug)]
pub(crate) struct Connection {
    /// `None` only while it is being dropped.
    pooled: Option<PoolConnection<Postgres>>,
    in_transaction: bool,
}

pub(super) fn silence() -> sqlx::Error {
    std::io::Error::new(
        std::io::ErrorKind::TimedOut,
        "Postgres did not answer in time",
    )
    .into()
}

impl Connection {
    pub(super) fn new(pooled: PoolConnection<Postgres>) -> Self {
        Self {
            pooled: Some(pooled),
            in_transaction: false,
        }
    }

    /// Opens a transaction with `statement`.
    pub(super) async fn begin(&mut self, statement: &'static str) -> sqlx::Result<()> {
        self.in_transaction = true;
        self.execute(statement).await.map(drop)
    }

    pub(super) async fn commit(&mut self) -> sqlx::Result<()> {
        self.execute("commit").await?;
        self.in_transaction = false;
        Ok(())
    }

    fn raw(&mut self) -> sqlx::Result<&mut PgConnection> {
        self.pooled.as_deref_mut().ok_or(sqlx::Error::PoolClosed)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let (Some(pooled), Ok(runtime)) =
            (self.pooled.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(give_back(pooled, self.in_transaction));
        }
    }
}

/// Returns a connection to its pool, or else closes it, so that the pool can open another.
async fn give_back(mut pooled: PoolConnection<Postgres>, in_transaction: bool) {
    if in_transaction
        && !matches!(
            timeout(RETURN_LIMIT, pooled.execute("rollback")).await,
            Ok(Ok(_))
        )
    {
        drop(pooled.detach());
    } else if timeout(RETURN_LIMIT, pooled.return_to_pool())
        .await
        .is_err()
    {
        tracing::debug!("closed a database connection that had gone silent");
    }
}

async fn in_time<T>(answer: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    timeout(QUERY_LIMIT, answer).await.map_err(|_| silence())?
}

impl<'c> Executor<'c> for &'c mut Connection {
    type Database = Postgres;

    fn fetch_many<'e, 'q: 'e, E>(
        self,
        query: E,
    ) -> BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        let mut rows = match self.raw() {
            Ok(raw) => raw.fetch_many(query),
            Err(error) => return stream::iter([Err(error)]).boxed(),
        };
        // The timer runs only while there is nothing to read, so a large answer does not pay for one with each row.
        let mut timer = None;
        let rows = stream::poll_fn(move |context| match rows.poll_next_unpin(context) {
            Poll::Pending => {
                let timer = timer.get_or_insert_with(|| Box::pin(tokio::time::sleep(QUERY_LIMIT)));
                timer.poll_unpin(context).map(|()| Some(Err(silence())))
            }
            row => {
                timer = None;
                row
            }
        });
        rows.boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        async { in_time(self.raw()?.fetch_optional(query)).await }.boxed()
    }

    fn prepare_with<'e>(
        self,
        sql: SqlStr,
        parameters: &'e [PgTypeInfo],
    ) -> BoxFuture<'e, sqlx::Result<PgStatement>>
    where
        'c: 'e,
    {
        async { in_time(self.raw()?.prepare_with(sql, parameters)).await }.boxed()
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, sqlx::Result<Describe<Postgres>>>
    where
        'c: 'e,
    {
        async { in_time(self.raw()?.describe(sql)).await }.boxed()
    }
}
