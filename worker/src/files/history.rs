//! Gives a checkout its ancestors and tags. They stay with the workspace, so only what is new is fetched.

use std::fs;
use std::path::{Path, PathBuf};

use weft_git::{HistoryStore, Received};
use weft_protocol::worker::MAX_HISTORY_HAVE;

use super::{Storage, checkout};
use crate::blocking;
use crate::job::{Fault, Origin, Wanted};

/// What a checkout with history borrows its objects from.
pub(crate) fn store_in(lease: &Path) -> PathBuf {
    lease.join("history")
}

/// Adds the history to the checkout that has just been made in the leased workspace.
pub(crate) async fn add(
    lease: &Path,
    storage: &Storage,
    origin: &impl Origin,
) -> Result<Received, Fault> {
    let was_used = store_in(lease).exists();
    match try_adding(lease, origin).await? {
        // An earlier job or a crash may have spoiled it.
        Err(error) if was_used => {
            tracing::warn!("fetching a workspace's history afresh: {error}");
            storage.discard(&store_in(lease));
            Ok(try_adding(lease, origin).await??)
        }
        added => Ok(added?),
    }
}

/// The inner error is the store's. A download that fails says nothing against the store, which is dear to fill again.
async fn try_adding(
    lease: &Path,
    origin: &impl Origin,
) -> Result<weft_git::Result<Received>, Fault> {
    let (store, bundle) = (store_in(lease), lease.join("download"));
    let store = match blocking(move || HistoryStore::open(&store)).await {
        Ok(store) => store,
        Err(error) => return Ok(Err(error)),
    };
    let mut have = store.have();
    have.truncate(MAX_HISTORY_HAVE);
    origin.fetch(&Wanted::History { have }, &bundle).await?;
    let folder = checkout::files_in(lease);
    Ok(blocking(move || {
        let received = store.add(&bundle)?;
        fs::remove_file(bundle)?;
        store.lend(&received, &folder).map(|()| received)
    })
    .await)
}
