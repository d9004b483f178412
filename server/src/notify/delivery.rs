//! Sends each receiver its notices, in order. A receiver that fails delays only its own.

use std::time::Duration;

use aws_lc_rs::hmac;
use chrono::TimeDelta;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use url::Url;
use weft_protocol::{Notice, ReceiverId, client_builder};

use super::receivers::{self, Destination};
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::platform::tasks::{Lane, Next, Place, Task, Track};

const TIMEOUT: Duration = Duration::from_secs(10);
/// A notice that could not be delivered for this long is dropped. It would be news of the past.
const GIVE_UP_AFTER: TimeDelta = TimeDelta::hours(24);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub(crate) enum DeliverNotices {
    DeliverNotices { receiver: ReceiverId },
}

impl Task for DeliverNotices {
    fn place(&self) -> Place {
        let Self::DeliverNotices { receiver } = self;
        // No report to the forge runs on this track.
        Place::new(Lane::Outbox, None, format!("notices {receiver}")).on(Track::Slow)
    }
}

/// Why a notice did not arrive.
pub(super) struct Undelivered {
    why: String,
    is_transient: bool,
}

impl DeliverNotices {
    pub(crate) async fn perform(self, platform: &Platform) -> Result<Next> {
        let Self::DeliverNotices { receiver } = self;
        loop {
            sqlx::query!(
                "delete from notices where receiver_id = $1 and created_at < $2",
                receiver.0,
                platform.clock.now() - GIVE_UP_AFTER
            )
            .execute(&platform.db)
            .await?;
            let oldest = sqlx::query!(
                r#"select id, created_at, notice as "notice: Json<Notice>" from notices
                   where receiver_id = $1 order by id limit 1"#,
                receiver.0
            );
            let Some(oldest) = oldest.fetch_optional(&platform.db).await? else {
                return Ok(Next::Done);
            };
            let failure = attempt(platform, receiver, &oldest.notice).await?;
            if failure.is_some_and(|failure| failure.is_transient) {
                let now = platform.clock.now();
                let pause = ((now - oldest.created_at) / 2)
                    .clamp(TimeDelta::seconds(2), TimeDelta::minutes(10));
                return Ok(Next::At(now + pause));
            }
            sqlx::query!("delete from notices where id = $1", oldest.id)
                .execute(&platform.db)
                .await?;
        }
    }
}

/// Sends one notice, and records on the receiver how that went.
pub(super) async fn attempt(
    platform: &Platform,
    receiver: ReceiverId,
    notice: &Notice,
) -> Result<Option<Undelivered>> {
    let failure = match receivers::destination(platform, receiver).await? {
        None => return Ok(None),
        Some(Ok(destination)) => post(&destination, notice).await?,
        Some(Err(error)) => Some(Undelivered {
            why: format!("its address cannot be read: {error:#}"),
            is_transient: true,
        }),
    };
    let problem = failure.as_ref().map(|failure| failure.why.as_str());
    if let Some(problem) = problem {
        tracing::warn!(receiver = receiver.0, "a notice did not arrive: {problem}");
    }
    sqlx::query!(
        "update receivers set problem = $2, delivered_at = case when $2::text is null then $3 else delivered_at end
         where id = $1",
        receiver.0,
        problem,
        platform.clock.now()
    )
    .execute(&platform.db)
    .await?;
    Ok(failure)
}

async fn post(destination: &Destination, notice: &Notice) -> anyhow::Result<Option<Undelivered>> {
    let url = Url::parse(&destination.url)?;
    let body = serde_json::to_vec(notice)?;
    let key = hmac::Key::new(hmac::HMAC_SHA256, destination.secret.as_bytes());
    let signature = format!("sha256={}", hex::encode(hmac::sign(&key, &body)));
    let client = client_builder(url.scheme(), url.host_str())
        .redirect(reqwest::redirect::Policy::none())
        .timeout(TIMEOUT)
        .build()?;
    let request = client
        .post(url)
        .header(CONTENT_TYPE, "application/json")
        .header("x-weft-event", notice.event.as_str())
        .header("x-weft-signature-256", signature)
        .body(body);
    let transient = |why| {
        Some(Undelivered {
            why,
            is_transient: true,
        })
    };
    Ok(match request.send().await {
        Ok(reply) => judge(reply.status()),
        Err(error) if error.is_timeout() => {
            transient(format!("it did not answer within {} s", TIMEOUT.as_secs()))
        }
        Err(error) => transient(format!(
            "it cannot be reached: {}",
            anyhow::Error::new(error.without_url()).root_cause()
        )),
    })
}

/// What a receiver's answer means. Its body is not read, since that may repeat the address.
fn judge(status: StatusCode) -> Option<Undelivered> {
    let advice = match status {
        _ if status.is_success() => return None,
        _ if status.is_redirection() => {
            ", and Weft follows no redirect; add the address that it leads to"
        }
        _ => "",
    };
    Some(Undelivered {
        why: format!("it answered {status}{advice}"),
        is_transient: status.is_server_error()
            || matches!(
                status,
                StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS
            ),
    })
}
