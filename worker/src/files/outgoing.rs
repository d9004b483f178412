//! Caches on their way to the blob store. They are packed and sent after their job, which has given up its slot and GPUs.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use weft_protocol::caches::CacheUpload;

use super::caches::Cache;
use super::storage::touch;
use super::{Place, Storage, cache_archive, relocation, remove, text};

/// On a slow line, more would only fill the disk.
const MAX_OUTGOING: u32 = 16;
/// How long a job waits for a cache that is being packed. It then goes on as if another job had it.
const PATIENCE: Duration = Duration::from_secs(10);

/// All of a runner's outgoing caches.
pub(crate) struct Outbox {
    room: Arc<Semaphore>,
    /// Where those that are being packed are usually kept, less the part that names a workspace.
    packing: Mutex<Vec<PathBuf>>,
    packed: Condvar,
}

impl Default for Outbox {
    fn default() -> Self {
        Self {
            room: Arc::new(Semaphore::new(MAX_OUTGOING as usize)),
            packing: Mutex::default(),
            packed: Condvar::new(),
        }
    }
}

impl Outbox {
    /// Returns once none is left. Meanwhile no more are taken.
    pub(crate) async fn until_empty(&self) {
        drop(self.room.acquire_many(MAX_OUTGOING).await);
    }

    /// Blocks for a while if any of the caches that are kept at these places is being packed.
    pub(super) fn wait_for<'a>(&self, places: impl Iterator<Item = &'a Path> + Clone) {
        let is_wanted = |away: &PathBuf| places.clone().any(|place| place == away);
        let is_any_away = |away: &mut Vec<PathBuf>| away.iter().any(is_wanted);
        self.packed
            .wait_while_for(&mut self.packing.lock(), is_any_away, PATIENCE);
    }
}

/// A cache that is out of every job's reach, so that it cannot change while it is packed. Dropping this gives it back.
pub(crate) struct Outgoing {
    storage: Arc<Storage>,
    kept_at: PathBuf,
    folder: PathBuf,
    /// The path at which its job saw the workspace.
    workspace: String,
    name: String,
    version: String,
    room: Option<OwnedSemaphorePermit>,
}

/// A cache's archive. Dropping this removes it.
pub(crate) struct PackedCache {
    pub archive: PathBuf,
    pub name: String,
    pub about: CacheUpload,
    _room: Option<OwnedSemaphorePermit>,
}

impl Outgoing {
    /// Moves the cache that is in `folder` out of the workspace, unless too many are on their way already.
    pub(super) fn take(
        storage: &Arc<Storage>,
        cache: &Cache,
        folder: &Path,
        place: Place,
        (name, version): (String, String),
    ) -> io::Result<Option<Self>> {
        let Ok(room) = Arc::clone(&storage.outbox.room).try_acquire_owned() else {
            tracing::warn!(
                cache = cache.path,
                "too many caches are being stored, so this one is not"
            );
            return Ok(None);
        };
        let aside = storage
            .passing_folder()?
            .join(format!("{:016x}", fastrand::u64(..)));
        super::rename(folder, &aside)?;
        let packing = &storage.outbox.packing;
        packing.lock().push(cache.kept_at.with_extension(""));
        storage.discard(&cache.kept_at);
        Ok(Some(Self {
            storage: Arc::clone(storage),
            kept_at: cache.kept_at.clone(),
            folder: aside,
            workspace: text(place.seen_as),
            name,
            version,
            room: Some(room),
        }))
    }

    /// Blocks.
    pub(crate) fn pack(mut self, stop: &CancellationToken) -> io::Result<PackedCache> {
        let is_tied = relocation::is_tied_to(&self.folder, &self.workspace);
        let packed = PackedCache {
            archive: self.folder.with_extension("tar.zst"),
            name: self.name.clone(),
            about: CacheUpload {
                version: self.version.clone(),
                workspace: is_tied.then(|| self.workspace.clone()),
            },
            _room: self.room.take(),
        };
        cache_archive::pack(&self.folder, &packed.archive, stop).map(|()| packed)
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        // This fails if a later job has left its own there, which is the fresher.
        match fs::rename(&self.folder, &self.kept_at) {
            Ok(()) => touch(&self.kept_at),
            Err(_) => self.storage.discard(&self.folder),
        }
        let (outbox, place) = (&self.storage.outbox, self.kept_at.with_extension(""));
        let mut packing = outbox.packing.lock();
        if let Some(index) = packing.iter().position(|away| *away == place) {
            packing.swap_remove(index);
        }
        outbox.packed.notify_all();
    }
}

impl Drop for PackedCache {
    fn drop(&mut self) {
        remove(&self.archive).ok();
    }
}
