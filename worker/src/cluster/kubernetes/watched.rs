//! A copy of some of the cluster's objects, which a watch keeps up to date.
//!
//! A role that may list them and not watch them, as those of earlier releases, gets a listing every few seconds.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::{Api, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::plain;

/// The API server ends each watch after this long, and the next goes on from where it ended.
pub(super) const WATCH_SECS: u32 = 120;
const PAGE: u32 = 500;
const LIST_WITHOUT_WATCH: Duration = Duration::from_secs(10);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(super) trait Object:
    Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static
{
}

impl<K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static>
    Object for K
{
}

/// By name; or why they are not known now.
type Objects<K> = Result<BTreeMap<String, K>, String>;

pub(super) struct Watched<K> {
    objects: Arc<Mutex<Objects<K>>>,
    _task: AbortOnDropHandle<()>,
}

struct Watcher<K> {
    api: Api<K>,
    selection: ListParams,
    objects: Arc<Mutex<Objects<K>>>,
    changes: Arc<Notify>,
}

impl<K: Object> Watched<K> {
    /// Returns once the objects have been listed. `changes` hears of each change from then on.
    pub(super) async fn start(
        api: Api<K>,
        selection: ListParams,
        changes: &Arc<Notify>,
    ) -> anyhow::Result<Self> {
        let watcher = Watcher {
            api,
            selection,
            objects: Arc::new(Mutex::new(Ok(BTreeMap::new()))),
            changes: Arc::clone(changes),
        };
        let version = watcher.list().await.map_err(plain)?;
        Ok(Self {
            objects: Arc::clone(&watcher.objects),
            _task: AbortOnDropHandle::new(tokio::spawn(watcher.keep_up(version))),
        })
    }

    /// Fails while the API server does not answer.
    pub(super) fn read<T>(&self, look: impl FnOnce(Vec<&K>) -> T) -> anyhow::Result<T> {
        match &*self.objects.lock() {
            Ok(objects) => Ok(look(objects.values().collect())),
            Err(why) => anyhow::bail!("cannot list {}: {why}", K::plural(&())),
        }
    }
}

impl<K: Object> Watcher<K> {
    async fn keep_up(self, mut version: String) {
        let mut has_warned = false;
        loop {
            let mut pause = match self.watch(version).await {
                kube::Error::Api(status) if status.code == 403 => {
                    if !std::mem::replace(&mut has_warned, true) {
                        let kind = K::plural(&());
                        tracing::warn!(
                            "listing {kind} again and again; add `watch` to the launcher's role, as in deploy/kubernetes/launcher.yaml"
                        );
                    }
                    LIST_WITHOUT_WATCH
                }
                _ => SHORTEST_PAUSE,
            };
            version = loop {
                sleep(pause).await;
                match self.list().await {
                    Ok(version) => break version,
                    Err(error) => self.replace(Err(format!("{:#}", plain(error)))),
                }
                pause = (pause * 2).min(LONGEST_PAUSE);
            };
        }
    }

    /// Gives the version from which to watch.
    async fn list(&self) -> kube::Result<String> {
        let (mut objects, mut asking) = (BTreeMap::new(), self.selection.clone().limit(PAGE));
        loop {
            let page = self.api.list(&asking).await?;
            objects.extend(page.items.into_iter().map(by_name));
            asking.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if asking.continue_token.is_none() {
                self.replace(Ok(objects));
                return Ok(page.metadata.resource_version.unwrap_or_default());
            }
        }
    }

    /// Applies changes until something goes wrong, after which the objects must be listed again.
    async fn watch(&self, mut version: String) -> kube::Error {
        let selection = WatchParams {
            label_selector: self.selection.label_selector.clone(),
            field_selector: self.selection.field_selector.clone(),
            ..WatchParams::default().timeout(WATCH_SECS)
        };
        loop {
            let began = Instant::now();
            if let Err(error) = self.watch_once(&selection, &mut version).await {
                return error;
            }
            // A proxy might end every watch at once.
            sleep_until(began + SHORTEST_PAUSE).await;
        }
    }

    async fn watch_once(&self, selection: &WatchParams, version: &mut String) -> kube::Result<()> {
        let from = version.clone();
        let mut events = pin!(self.api.watch(selection, &from).await?);
        while let Some(event) = events.try_next().await? {
            let (object, exists) = match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => (object, true),
                WatchEvent::Deleted(object) => (object, false),
                WatchEvent::Bookmark(mark) => {
                    *version = mark.metadata.resource_version;
                    continue;
                }
                WatchEvent::Error(status) => return Err(kube::Error::Api(status)),
            };
            *version = object.resource_version().unwrap_or_default();
            if let Ok(objects) = &mut *self.objects.lock() {
                let (name, object) = by_name(object);
                match exists {
                    true => objects.insert(name, object),
                    false => objects.remove(&name),
                };
            }
            self.changes.notify_one();
        }
        Ok(())
    }

    fn replace(&self, objects: Objects<K>) {
        *self.objects.lock() = objects;
        self.changes.notify_one();
    }
}

/// Leaves out the record of who wrote each field, which is most of an object's size.
fn by_name<K: Object>(mut object: K) -> (String, K) {
    object.meta_mut().managed_fields = None;
    (object.name_any(), object)
}
