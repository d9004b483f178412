//! The output of attempts: bytes by offset, in Postgres while they grow and in the blob store afterwards.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use weft_protocol::worker::MAX_LOG;
use weft_protocol::{AttemptId, LogRange};

use super::{Event, store};
use crate::auth::attempt_gone;
use crate::platform::Platform;
use crate::platform::Tx;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::Next;

/// A log this short costs less as a row than as a file.
const STAYS_IN_POSTGRES: i64 = 16 << 10;
const READ_AT_ONCE: i64 = 1 << 20;
const FOLLOW_PAUSE: Duration = Duration::from_millis(250);

pub(crate) fn blob_key(attempt: AttemptId) -> String {
    format!("logs/{attempt}")
}

/// Stores what is new of `bytes`, and returns the log's length. A repeat, or a write beyond the end, changes nothing.
pub(crate) async fn append(
    platform: &Platform,
    attempt: AttemptId,
    offset: u64,
    bytes: &[u8],
) -> Result<u64> {
    if offset.saturating_add(bytes.len() as u64) > MAX_LOG {
        return Err(Error::TooLarge(format!(
            "a log holds {} GiB at most",
            MAX_LOG >> 30
        )));
    }
    let length = store::append_log(&platform.db, attempt, offset.cast_signed(), bytes).await?;
    length
        .map(i64::unsigned_abs)
        .ok_or_else(|| attempt_gone(attempt))
}

/// Has a long log moved to the blob store. Call this in the transaction that ends its attempt.
pub(super) fn close(tx: &mut Tx, attempt: AttemptId, length: i64) {
    if length > STAYS_IN_POSTGRES {
        tx.enqueue(Event::LogClosed { attempt });
    }
}

/// Moves the log of an ended attempt to the blob store.
pub(crate) async fn archive(platform: &Platform, attempt: AttemptId) -> Result<Next> {
    let state = state(platform, attempt).await?;
    if !state.archived && !state.dropped {
        platform
            .blobs
            .put(
                &blob_key(attempt),
                read(platform, attempt, &LogRange::default()).await?,
            )
            .await?;
    }
    store::mark_log_archived(&platform.db, attempt).await?;
    Ok(Next::Done)
}

struct LogState {
    length: i64,
    live: bool,
    archived: bool,
    dropped: bool,
}

async fn state(platform: &Platform, attempt: AttemptId) -> Result<LogState> {
    let state = sqlx::query_as!(
        LogState,
        r#"select log_bytes as length, status = 'running' as "live!", log_archived as archived, log_dropped as dropped
           from attempts where id = $1"#,
        attempt.0
    );
    state
        .fetch_optional(&platform.db)
        .await?
        .ok_or_else(|| Error::NotFound(format!("there is no attempt {attempt}")))
}

fn expired(attempt: AttemptId) -> Error {
    Error::Gone(format!("the log of attempt {attempt} is no longer kept"))
}

type Piece = BoxStream<'static, io::Result<Bytes>>;

/// Streams a range of a log. A stream that is cut short ends with an error, so that a reader can tell it from the log's end.
pub(crate) async fn read(
    platform: &Platform,
    attempt: AttemptId,
    range: &LogRange,
) -> Result<Piece> {
    let state = state(platform, attempt).await?;
    if state.dropped {
        return Err(expired(attempt));
    }
    let within = |offset: u64| offset.min(MAX_LOG).cast_signed();
    let at = within(range.offset.unwrap_or_default());
    let end = at + within(range.length.unwrap_or(MAX_LOG));
    let end = if range.follow == Some(true) {
        end
    } else {
        end.min(state.length)
    };
    let pieces = stream::try_unfold(
        Reader {
            platform: platform.clone(),
            attempt,
            at,
            end,
        },
        |mut reader| async {
            let piece = reader
                .next()
                .await
                .map_err(|error| io::Error::other(error.into_message()))?;
            Ok::<_, io::Error>(piece.map(|piece| (piece, reader)))
        },
    );
    Ok(pieces.try_flatten().boxed())
}

struct Reader {
    platform: Platform,
    attempt: AttemptId,
    at: i64,
    end: i64,
}

impl Reader {
    async fn next(&mut self) -> Result<Option<Piece>> {
        while self.at < self.end {
            let state = state(&self.platform, self.attempt).await?;
            let end = self.end.min(state.length);
            if state.dropped {
                return Err(expired(self.attempt));
            } else if self.at >= end && !state.live {
                break;
            } else if self.at >= end {
                let paused = self
                    .platform
                    .stopping
                    .run_until_cancelled(tokio::time::sleep(FOLLOW_PAUSE))
                    .await;
                paused.ok_or_else(|| Error::Gone("the server is stopping".into()))?;
            } else if state.archived {
                let range = std::mem::replace(&mut self.at, end).unsigned_abs()..end.unsigned_abs();
                let blob = self
                    .platform
                    .blobs
                    .get(&blob_key(self.attempt), Some(range))
                    .await?;
                return blob.ok_or_else(|| expired(self.attempt)).map(Some);
            } else if let Some(bytes) = self.chunks(end.min(self.at + READ_AT_ONCE)).await? {
                self.at += bytes.len() as i64;
                return Ok(Some(stream::iter([Ok(bytes)]).boxed()));
            } else if !self::state(&self.platform, self.attempt).await?.archived {
                return Err(expired(self.attempt));
            }
        }
        Ok(None)
    }

    /// `None` if they have just moved to the blob store.
    async fn chunks(&self, end: i64) -> Result<Option<Bytes>> {
        let chunks = sqlx::query!(
            "select start, bytes from log_chunks
             where attempt_id = $1 and start < $3
                 and start >= (select max(start) from log_chunks where attempt_id = $1 and start <= $2)
             order by start",
            self.attempt.0,
            self.at,
            end
        );
        let chunks = chunks.fetch_all(&self.platform.db).await?;
        let Some(start) = chunks.first().map(|chunk| chunk.start) else {
            return Ok(None);
        };
        let bytes = Bytes::from(
            chunks
                .into_iter()
                .map(|chunk| chunk.bytes)
                .collect_vec()
                .concat(),
        );
        let wanted = (self.at - start) as usize..(end - start) as usize;
        Ok((wanted.end <= bytes.len()).then(|| bytes.slice(wanted)))
    }
}
