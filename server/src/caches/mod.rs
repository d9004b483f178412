//! Jobs' caches in the blob store. The server streams each archive, and never opens one.

mod access;
mod eviction;

use std::collections::BTreeMap;
use std::io;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use sha2::{Digest, Sha256};
use weft_protocol::caches::{CacheOffer, CacheSearch, CacheUpload, StoredCache};

pub(crate) use self::access::Access;
pub(crate) use self::eviction::sweep;
use crate::platform::error::{Error, Result};
use crate::platform::{Platform, keys};

const MAX_PATH: usize = 4096;
const MAX_VERSION: usize = 64;

struct Stored {
    id: i64,
    key: String,
    scope: String,
    version: String,
    blob: String,
    bytes: i64,
    sha256: Vec<u8>,
}

/// The caches that an attempt should start from.
pub(crate) async fn find(
    platform: &Platform,
    access: &Access,
    search: &CacheSearch,
) -> Result<CacheOffer> {
    if search.names.len() > access.caches {
        return Err(Error::BadRequest(
            "that is more caches than the cell has".to_owned(),
        ));
    }
    let names: BTreeMap<String, &String> = search
        .names
        .iter()
        .map(|name| (access.key(name), name))
        .collect();
    let keys: Vec<String> = names.keys().cloned().collect();
    let found = best(platform, access, &keys, &search.workspace).await?;
    let found = found.into_iter().filter_map(|stored| {
        let offered = StoredCache {
            scope: stored.scope,
            version: stored.version,
            bytes: stored.bytes.unsigned_abs(),
        };
        Some((names.get(&stored.key)?.to_string(), offered))
    });
    let max_bytes = platform.settings.cache_size;
    Ok(CacheOffer {
        scope: access.own.clone(),
        private: access.is_private,
        may_store: access.may_store && max_bytes > 0,
        max_bytes,
        found: found.collect(),
    })
}

/// For each key, the newest cache that fits the workspace, in the nearest scope that has one. It counts as used.
async fn best(
    platform: &Platform,
    access: &Access,
    keys: &[String],
    workspace: &str,
) -> Result<Vec<Stored>> {
    if platform.settings.cache_size == 0 {
        return Ok(Vec::new());
    }
    let best = sqlx::query_as!(
        Stored,
        r#"with best as (
               select distinct on (key) * from caches
               where repo_id = $1 and key = any($2) and scope = any($3) and bytes is not null
                   and (workspace is null or workspace = $4)
               order by key, array_position($3, scope), run_id desc, id desc),
           used as (
               update caches set used_at = $5
               where id in (select id from caches where id in (select id from best) for no key update skip locked))
           select id as "id!", key as "key!", scope as "scope!", version as "version!", blob as "blob!",
               bytes as "bytes!", sha256 as "sha256!"
           from best"#,
        access.repo.0,
        keys,
        &access.readable(),
        workspace,
        platform.clock.now()
    );
    Ok(best.fetch_all(&platform.db).await?)
}

/// The archive that an attempt should start from, and its size. One that is lost or damaged is forgotten, so that the
/// next job to pass stores another.
pub(crate) async fn download(
    platform: &Platform,
    access: &Access,
    name: &str,
    workspace: &str,
) -> Result<(BoxStream<'static, io::Result<Bytes>>, i64)> {
    let found = best(platform, access, &[access.key(name)], workspace).await?;
    let lost = || Error::NotFound("the blob store no longer has it".to_owned());
    let stored = found.into_iter().next().ok_or_else(lost)?;
    let Some(content) = platform.blobs.get(&stored.blob, None).await? else {
        eviction::remove(platform, stored.id, &stored.blob).await?;
        return Err(lost());
    };
    let bytes = stored.bytes;
    let check = Check {
        platform: platform.clone(),
        stored,
        hash: Sha256::new(),
        sent: 0,
    };
    let checked = stream::try_unfold((content, check), async |(mut content, mut check)| {
        let chunk = content.try_next().await?;
        check.pass(chunk.as_deref()).await;
        Ok(chunk.map(|chunk| (chunk, (content, check))))
    });
    Ok((checked.boxed(), bytes))
}

/// Compares an archive on its way out with the one that came in. The worker finds any damage for itself.
struct Check {
    platform: Platform,
    stored: Stored,
    hash: Sha256,
    sent: i64,
}

impl Check {
    /// Takes the next chunk, or `None` at the end. Nobody may ask for more once the announced size has been sent.
    async fn pass(&mut self, chunk: Option<&[u8]>) {
        let Stored { id, blob, .. } = &self.stored;
        if let Some(chunk) = chunk {
            self.hash.update(chunk);
            self.sent += chunk.len() as i64;
        }
        let is_over = chunk.is_none() || self.sent >= self.stored.bytes;
        if is_over && self.hash.clone().finalize()[..] != self.stored.sha256 {
            tracing::warn!("{blob} is damaged in the blob store, so it is removed");
            if let Err(error) = eviction::remove(&self.platform, *id, blob).await {
                tracing::warn!("cannot remove {blob}: {error}");
            }
        }
    }
}

/// Stores a cache in the attempt's own scope, and makes room for it.
pub(crate) async fn upload(
    platform: &Platform,
    access: &Access,
    name: &str,
    about: &CacheUpload,
    archive: impl Stream<Item = Result<Bytes>> + Send,
) -> Result<()> {
    if !access.may_store {
        return Err(Error::Forbidden(
            "a run of a tag or of an earlier commit stores no cache".to_owned(),
        ));
    }
    if about.version.len() > MAX_VERSION
        || about.workspace.as_ref().map_or(0, String::len) > MAX_PATH
    {
        return Err(Error::BadRequest(format!(
            "`version` has {MAX_VERSION} bytes at most, and `workspace` {MAX_PATH}"
        )));
    }
    let blob = format!("caches/{}/{}", access.repo, &keys::random_token()?[..24]);
    let id = sqlx::query_scalar!(
        "insert into caches (repo_id, key, scope, pr, workspace, version, run_id, blob, used_at)
         values ($1, $2, $3, $4, $5, $6, $7, $8, $9) returning id",
        access.repo.0,
        access.key(name),
        access.own,
        access.pr.map(|pr| pr.0),
        about.workspace,
        about.version,
        access.run.0,
        blob,
        platform.clock.now()
    );
    let id = id.fetch_one(&platform.db).await?;

    let (limit, mut hash, mut received) = (platform.settings.cache_size, Sha256::new(), 0);
    let archive = archive.map(|chunk| {
        let chunk = chunk?;
        received += chunk.len() as u64;
        if received > limit {
            return Err(Error::TooLarge(format!(
                "a stored cache has {limit} bytes at most; see the server's --cache-size"
            )));
        }
        hash.update(&chunk);
        Ok(chunk)
    });
    let stored = platform.blobs.put(&blob, archive.map_err(io::Error::other));
    let bytes = stored.await?.cast_signed();
    let completed = sqlx::query!(
        "update caches set bytes = $2, sha256 = $3, used_at = $4 where id = $1",
        id,
        bytes,
        &hash.finalize()[..],
        platform.clock.now()
    );
    if completed.execute(&platform.db).await?.rows_affected() == 0 {
        platform.blobs.delete(&blob).await?;
        return Err(Error::TooSlow("the upload took too long".to_owned()));
    }
    eviction::make_room(platform, access.repo).await
}
