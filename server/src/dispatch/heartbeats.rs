//! Stores the heartbeats that say nothing new, in batches. Nearly all are such, and a large fleet sends thousands a second.

use serde::Serialize;
use sqlx::types::Json;
use weft_protocol::worker::Heartbeat;
use weft_protocol::{Machine, RunnerId, TokenId};

use super::Dispatcher;
use crate::platform::Platform;
use crate::platform::error::Result;

/// What a working runner says of itself.
#[derive(Clone, Serialize)]
pub(super) struct Beat {
    name: String,
    instance: String,
    token: TokenId,
    machine: Machine,
}

/// A runner whose heartbeat has been stored.
#[derive(Clone, Copy)]
pub(super) struct Registered {
    pub id: RunnerId,
    /// How often it has been resumed.
    pub resumes: i64,
}

/// Keeps a runner online, if its token is valid and all else that is stored of it is still true.
pub(super) async fn store_if_unchanged(
    dispatcher: &Dispatcher,
    token: TokenId,
    name: &str,
    beat: &Heartbeat,
) -> Result<Option<Registered>> {
    let beat = Beat {
        name: name.to_owned(),
        instance: beat.instance.clone(),
        token,
        machine: beat.machine.clone(),
    };
    let platform = dispatcher.platform.clone();
    let store = move |beats| store_all(platform.clone(), beats);
    dispatcher.beats.ask(beat, store).await
}

async fn store_all(platform: Platform, beats: Vec<Beat>) -> Result<Vec<Option<Registered>>> {
    // A locked runner is passed over, since to wait for it while holding others could deadlock.
    let rows = sqlx::query!(
        r#"with found as (
               select beat.place, known.id, known.resumes
               from rows from (jsonb_to_recordset($1) as (name text, instance text, token bigint, machine jsonb))
                       with ordinality beat (name, instance, token, machine, place)
                   left join lateral (
                       select id, resumes from runners
                       where name = beat.name and not stopped
                           and (instance, token_id, machine) = (beat.instance, beat.token, beat.machine)
                           and (select revoked_at is null from tokens where id = beat.token)
                       for no key update skip locked) known on true),
           seen as (update runners set seen_at = $2 where id = any(array(select id from found)))
           select id as "id?: RunnerId", resumes as "resumes?" from found order by place"#,
        Json(beats) as _,
        platform.clock.now()
    );
    let rows = rows.fetch_all(&platform.dispatch_db).await?.into_iter();
    let registered = rows.map(|row| {
        Some(Registered {
            id: row.id?,
            resumes: row.resumes?,
        })
    });
    Ok(registered.collect())
}
