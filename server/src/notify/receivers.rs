//! The addresses that notices go to. An incoming webhook's address is its password, so it is stored encrypted, and only
//! its host is ever shown or logged.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use url::Url;
use weft_protocol::{AddReceiver, AddedReceiver, NoticeEvent, Receiver, ReceiverId, RepoName};

use super::{Message, delivery};
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, keys, text};
use crate::{audit, repos};

const MAX_URL: usize = 2000;
/// Fewer than the tasks that run at once, so that those which hang never hold up another.
const MAX_RECEIVERS: i64 = 30;
const PURPOSE: &str = "receiver";

/// The secret part of a receiver.
#[derive(Serialize, Deserialize)]
pub(super) struct Destination {
    pub url: String,
    pub secret: String,
}

fn not_found(id: ReceiverId) -> Error {
    Error::NotFound(format!("there is no receiver {id}; see `weft notify list`"))
}

pub(crate) async fn list(platform: &Platform) -> Result<Vec<Receiver>> {
    let receivers = sqlx::query_as!(
        Receiver,
        r#"select r.id, host, events as "events: Vec<NoticeEvent>", p.name as "repo?: RepoName", created_at, delivered_at,
               problem, (select count(*) from notices where receiver_id = r.id) as "waiting!"
           from receivers r left join repos p on p.id = r.repo_id order by r.id"#
    );
    Ok(receivers.fetch_all(&platform.db).await?)
}

async fn get(platform: &Platform, id: ReceiverId) -> Result<Receiver> {
    let mut all = list(platform).await?.into_iter();
    all.find(|receiver| receiver.id == id)
        .ok_or_else(|| not_found(id))
}

/// The address, and its host with any port.
fn parse(address: &str) -> Result<(Url, String)> {
    let url = Url::parse(text::line("the address", address, MAX_URL)?)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        Error::BadRequest(
            "write the address in full, like https://chat.example.com/hooks/KEY".into(),
        )
    })?;
    let host = url[url::Position::BeforeHost..url::Position::AfterPort].to_owned();
    Ok((url, host))
}

pub(crate) async fn add(
    platform: &Platform,
    actor: &str,
    request: &AddReceiver,
) -> Result<AddedReceiver> {
    let (url, host) = parse(&request.url)?;
    if !request
        .events
        .iter()
        .all(|event| NoticeEvent::OFFERED.contains(event))
    {
        return Err(Error::BadRequest(format!(
            "the events are {}",
            NoticeEvent::OFFERED.iter().join(", ")
        )));
    }
    let repo = match &request.repo {
        Some(name) => Some(repos::by_name(platform, name.as_str()).await?.id),
        None => None,
    };
    let of_fleet = [NoticeEvent::GpuQuarantined, NoticeEvent::QueueUnserved];
    if let Some(event) = request.events.iter().find(|event| of_fleet.contains(event))
        && repo.is_some()
    {
        return Err(Error::BadRequest(format!(
            "{event} is about the fleet, and no repository; leave it or --repo out"
        )));
    }
    let destination = Destination {
        url: url.into(),
        secret: keys::random_token()?,
    };
    let events = request
        .events
        .iter()
        .sorted()
        .dedup()
        .map(|event| event.to_string());
    let mut tx = platform.begin().await?;
    let id = sqlx::query_scalar!(
        r#"insert into receivers (sealed, host, events, repo_id, created_at)
           select $1, $2, $3, $4, $5 where (select count(*) from receivers) < $6 returning id as "id: ReceiverId""#,
        platform
            .keys
            .seal(PURPOSE, &serde_json::to_vec(&destination)?)?,
        host,
        &events.collect_vec(),
        repo as _,
        tx.now,
        MAX_RECEIVERS
    );
    let id = id.fetch_optional(&mut *tx).await?.ok_or_else(|| {
        Error::Conflict(format!(
            "a server has {MAX_RECEIVERS} receivers at most; use `weft notify remove` first"
        ))
    })?;
    audit::record(
        &mut tx,
        actor,
        repo,
        "notify.add",
        &format!("receiver {id}, {host}"),
    )
    .await?;
    tx.commit().await?;
    Ok(AddedReceiver {
        receiver: get(platform, id).await?,
        secret: destination.secret,
    })
}

/// Removes a receiver, with the notices that were still to be sent to it.
pub(crate) async fn remove(platform: &Platform, actor: &str, id: ReceiverId) -> Result<()> {
    let mut tx = platform.begin().await?;
    let host = sqlx::query_scalar!("delete from receivers where id = $1 returning host", id.0);
    let host = host
        .fetch_optional(&mut *tx)
        .await?
        .ok_or_else(|| not_found(id))?;
    audit::record(
        &mut tx,
        actor,
        None,
        "notify.remove",
        &format!("receiver {id}, {host}"),
    )
    .await?;
    tx.commit().await
}

/// Sends a receiver a notice now, ahead of any that wait. Its `problem` then says how that went.
pub(crate) async fn test(platform: &Platform, id: ReceiverId) -> Result<Receiver> {
    let message = Message::new(NoticeEvent::Test, "Weft can send notices here.".to_owned())
        .link("dashboard", platform.public_url.clone());
    delivery::attempt(platform, id, &message.into_notice(platform.clock.now())?).await?;
    get(platform, id).await
}

/// `None` if the receiver has been removed.
pub(super) async fn destination(
    platform: &Platform,
    id: ReceiverId,
) -> Result<Option<anyhow::Result<Destination>>> {
    let sealed = sqlx::query_scalar!("select sealed from receivers where id = $1", id.0);
    let open = |sealed: Vec<u8>| {
        Ok(serde_json::from_slice(
            &platform.keys.open(PURPOSE, &sealed)?,
        )?)
    };
    Ok(sealed.fetch_optional(&platform.db).await?.map(open))
}
