//! Sends notices to the addresses that admins have added. `announce` decides what there is to tell.

pub(crate) mod conditions;
mod delivery;
mod message;
pub(crate) mod receivers;

use sqlx::types::Json;
use weft_protocol::{NoticeEvent, ReceiverId, RepoId};

pub(crate) use delivery::DeliverNotices;
pub(crate) use message::{Message, quoted, quoted_list};

use crate::platform::error::Result;
use crate::platform::{Platform, Tx};

/// Has `message` sent to all who want it, once this transaction has committed.
pub(crate) async fn publish(tx: &mut Tx, message: Message) -> Result<()> {
    let repo = message.repo_id();
    let notice = message.into_notice(tx.now)?;
    let receivers = sqlx::query_scalar!(
        r#"insert into notices (receiver_id, notice, created_at)
           select id, $3, $4 from receivers
           where (events = '{}' or $1 = any(events)) and (repo_id is null or repo_id = $2) for key share
           returning receiver_id as "receiver: ReceiverId""#,
        notice.event.as_str(),
        repo as _,
        Json(&notice) as _,
        tx.now
    );
    for receiver in receivers.fetch_all(&mut **tx).await? {
        tx.enqueue(DeliverNotices::DeliverNotices { receiver });
    }
    Ok(())
}

/// Whether anybody wants to hear of `event`, so that it is worth finding out.
pub(crate) async fn is_wanted(
    platform: &Platform,
    event: NoticeEvent,
    repo: Option<RepoId>,
) -> Result<bool> {
    let receiver = sqlx::query_scalar!(
        "select id from receivers where (events = '{}' or $1 = any(events)) and (repo_id is null or repo_id = $2) limit 1",
        event.as_str(),
        repo as _
    );
    Ok(receiver.fetch_optional(&platform.db).await?.is_some())
}
