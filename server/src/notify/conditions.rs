//! The states that hold now, so that each is announced when it begins and not each time that it is seen.

use serde::Serialize;
use serde::de::DeserializeOwned;
use weft_protocol::{NoticeEvent, Timestamp};

use crate::platform::Tx;
use crate::platform::error::Result;

/// One state that holds. `subject` tells it from the others of its event.
pub(crate) struct Condition<Detail> {
    pub subject: String,
    pub since: Timestamp,
    pub detail: Detail,
    pub is_announced: bool,
}

/// Records that a state holds, and says whether it is yet to be announced. The caller then does that.
pub(crate) async fn begin(tx: &mut Tx, event: NoticeEvent, subject: &str) -> Result<bool> {
    let begun = sqlx::query!(
        "insert into conditions as known values ($1, $2, $3, true, 'null')
         on conflict (event, subject) do update set announced = true where not known.announced",
        event.as_str(),
        subject,
        tx.now
    );
    Ok(begun.execute(&mut **tx).await?.rows_affected() == 1)
}

/// Records a state that is announced only if it lasts.
pub(crate) async fn suspect(
    tx: &mut Tx,
    event: NoticeEvent,
    subject: &str,
    detail: &impl Serialize,
) -> Result<()> {
    sqlx::query!(
        "insert into conditions values ($1, $2, $3, false, $4) on conflict do nothing",
        event.as_str(),
        subject,
        tx.now,
        serde_json::to_value(detail)?
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Records that a state no longer holds, and says whether it had been announced.
pub(crate) async fn end(tx: &mut Tx, event: NoticeEvent, subject: &str) -> Result<bool> {
    let ended = sqlx::query_scalar!(
        "delete from conditions where event = $1 and subject = $2 returning announced",
        event.as_str(),
        subject
    );
    Ok(ended.fetch_optional(&mut **tx).await? == Some(true))
}

pub(crate) async fn list<Detail: DeserializeOwned>(
    tx: &mut Tx,
    event: NoticeEvent,
) -> Result<Vec<Condition<Detail>>> {
    let rows = sqlx::query!(
        "select subject, since, announced, detail from conditions where event = $1 order by subject",
        event.as_str()
    );
    let conditions = rows.fetch_all(&mut **tx).await?.into_iter().map(|row| {
        Ok(Condition {
            subject: row.subject,
            since: row.since,
            is_announced: row.announced,
            detail: serde_json::from_value(row.detail)?,
        })
    });
    conditions.collect()
}
