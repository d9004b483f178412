//! Reads the bodies of requests, each within a size and a time, and all together within a fixed amount of memory.

use std::ops::Deref;
use std::time::Duration;

use anyhow::Context;
use axum::Extension;
use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::platform::error::{Error, Result};
use crate::platform::text;

/// A body of up to this size never waits for room.
const SMALL: usize = 256 << 10;
/// What larger ones share. No limit may be above it.
const ROOM: usize = 64 << 20;
const LONGEST_READ: Duration = Duration::from_secs(60);
const LONGEST_DRAIN: Duration = Duration::from_secs(3);
/// Once parsed, a value of two bytes may take a hundred.
const MAX_JSON_VALUES: usize = 1_000_000;

static FOR_TOKENS: Semaphore = Semaphore::const_new(ROOM);
/// Apart, so that strangers cannot hold up workers.
static FOR_ANYONE: Semaphore = Semaphore::const_new(ROOM);

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    what: &'static str,
    bytes: usize,
    time: Duration,
    room: &'static Semaphore,
}

/// A layer that limits the bodies of API routes. The innermost counts.
pub(crate) fn limit(bytes: usize) -> Extension<Limit> {
    Extension(Limit {
        room: &FOR_TOKENS,
        ..Limit::for_anyone("this request", bytes)
    })
}

/// Passes over the rest of a refused body for a while. A sender that is cut off sees a broken pipe, and not the answer.
pub(crate) fn drain(mut chunks: BodyDataStream) {
    let rest = async move { while let Some(Ok(_)) = chunks.next().await {} };
    tokio::spawn(tokio::time::timeout(LONGEST_DRAIN, rest));
}

impl Limit {
    /// A limit for a body that is read before its sender is known.
    pub(crate) const fn for_anyone(what: &'static str, bytes: usize) -> Self {
        Self {
            what,
            bytes,
            time: LONGEST_READ,
            room: &FOR_ANYONE,
        }
    }

    pub(crate) async fn read(self, body: Body) -> Result<Received> {
        let announced = body
            .size_hint()
            .exact()
            .map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        let mut chunks = body.into_data_stream();
        let read = tokio::time::timeout(
            self.time,
            self.collect(&mut chunks, announced.unwrap_or(self.bytes)),
        )
        .await;
        if matches!(read, Ok(Err(Error::TooLarge(_)))) {
            drain(chunks);
        }
        let late = || {
            format!(
                "{} must arrive within {} s; send it again",
                self.what,
                self.time.as_secs()
            )
        };
        read.unwrap_or_else(|_| Err(Error::TooSlow(late())))
    }

    async fn collect(self, chunks: &mut BodyDataStream, longest: usize) -> Result<Received> {
        if longest > self.bytes {
            return Err(self.exceeded());
        }
        let mut bytes = Vec::new();
        let mut room = None;
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(broke_off)?;
            let length = bytes.len() + chunk.len();
            if length > longest {
                return Err(self.exceeded());
            }
            // All that it may need is taken at once, or two half-read bodies could wait for each other.
            if length > SMALL && room.is_none() {
                let wanted = u32::try_from(longest).context("a limit is too high")?;
                room = Some(
                    self.room
                        .acquire_many(wanted)
                        .await
                        .context("the room for bodies was closed")?,
                );
                bytes.reserve_exact(longest - bytes.len());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(Received { bytes, _room: room })
    }

    fn exceeded(self) -> Error {
        let (size, unit) = if self.bytes < 1 << 20 {
            (self.bytes >> 10, "KiB")
        } else {
            (self.bytes >> 20, "MiB")
        };
        Error::TooLarge(format!("{} may hold at most {size} {unit}", self.what))
    }
}

pub(crate) fn broke_off(cause: axum::Error) -> Error {
    Error::BadRequest(format!("the body broke off: {cause}"))
}

/// A whole body. As an extractor, it goes by the route's [`limit`].
pub(crate) struct Received {
    bytes: Vec<u8>,
    _room: Option<SemaphorePermit<'static>>,
}

impl Deref for Received {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl<S: Sync> FromRequest<S> for Received {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let limit = *request
            .extensions()
            .get::<Limit>()
            .context("a route reads a body without a limit")?;
        limit.read(request.into_body()).await
    }
}

/// As [`axum::Json`], within the route's [`limit`], and whatever the content type says.
pub(crate) struct Json<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Json<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let body = Received::from_request(request, state).await?;
        if has_more_values(&body, MAX_JSON_VALUES) {
            return Err(Error::TooLarge(format!(
                "this request may hold at most {MAX_JSON_VALUES} JSON values"
            )));
        }
        match axum::Json::from_bytes(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body)) {
            Ok(axum::Json(value)) => Ok(Self(value)),
            Err(rejection) => Err(Error::BadRequest(text::clip(&rejection.body_text(), 1000))),
        }
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

/// Whether lists and objects hold more than `most` values, an empty one counting as holding one.
fn has_more_values(json: &[u8], most: usize) -> bool {
    let mut in_text = false;
    let mut escaped = false;
    let mut starts_value = |byte: u8| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_text = !in_text,
            b',' | b'[' | b'{' => return !in_text,
            _ => {}
        }
        false
    };
    json.len() > most
        && json
            .iter()
            .filter(|byte| starts_value(**byte))
            .nth(most)
            .is_some()
}

#[cfg(test)]
mod tests {
    use std::io;

    use futures::{FutureExt, stream};

    use super::*;

    #[test]
    fn values_are_counted_outside_texts_only() {
        let json = br#"{"a,[{\",": [1, "\\", 3], "b": null}"#;
        assert_eq!(
            [4, 5].map(|most| has_more_values(json, most)),
            [true, false]
        );
    }

    #[tokio::test]
    async fn a_large_body_waits_for_room_and_a_small_one_does_not() {
        static FOR_ONE: Semaphore = Semaphore::const_new(3 * SMALL);
        let limit = Limit {
            room: &FOR_ONE,
            ..Limit::for_anyone("a body", 2 * SMALL)
        };
        let first = limit.read(vec![1; 2 * SMALL].into()).await.unwrap();
        let mut second = limit.read(vec![2; 2 * SMALL].into()).boxed();
        assert!((&mut second).now_or_never().is_none());
        assert_eq!(
            limit.read(vec![3; SMALL].into()).await.unwrap().len(),
            SMALL
        );
        drop(first);
        assert!(*second.await.unwrap() == [2; 2 * SMALL]);
    }

    #[tokio::test]
    async fn a_body_that_stalls_gives_its_room_back() {
        static FOR_ONE: Semaphore = Semaphore::const_new(2 * SMALL);
        let limit = Limit {
            what: "a body",
            bytes: 2 * SMALL,
            time: Duration::from_millis(10),
            room: &FOR_ONE,
        };
        let stalled = stream::iter([io::Result::Ok(vec![0; SMALL + 1])]).chain(stream::pending());
        assert!(matches!(
            limit.read(Body::from_stream(stalled)).await,
            Err(Error::TooSlow(_))
        ));
        assert_eq!(FOR_ONE.available_permits(), 2 * SMALL);
    }
}
