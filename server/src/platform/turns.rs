//! Locks by name, within one server, for work that many ask for at once and one can do for all.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

#[derive(Default)]
pub(crate) struct Turns(Mutex<HashMap<OsString, Weak<AsyncMutex<()>>>>);

impl Turns {
    /// Waits for the lock of that name. The turn lasts until what this gives is dropped.
    pub(crate) async fn take(&self, name: impl AsRef<OsStr>) -> OwnedMutexGuard<()> {
        self.lock_named(name.as_ref()).lock_owned().await
    }

    fn lock_named(&self, name: &OsStr) -> Arc<AsyncMutex<()>> {
        let mut locks = self.0.lock();
        locks.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = Arc::default();
            locks.insert(name.to_owned(), Arc::downgrade(&lock));
            lock
        })
    }
}
