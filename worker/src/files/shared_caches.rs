//! Chooses between a runner's copy of a cache and the blob store's, and decides what goes to the blob store afterwards.
//!
//! No trouble with the blob store fails a job. It starts from the runner's copy or cold, and its log says so.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weft_pipelines::{Cell, Version};
use weft_protocol::caches::{CacheOffer, CacheSearch, StoredCache};

use super::cache_archive::{self, Survey};
use super::caches::{self, Cache, LINEAGE};
use super::inputs::{BuiltFrom, Inputs};
use super::outgoing::Outgoing;
use super::{Place, Storage, name_for, remove, system, text};
use crate::blocking;
use crate::job::{Fault, Job, Origin, Wanted};

/// What an archive may hold beyond the size limit, for the record of what the cache was built from.
const NOTES_BYTES: u64 = 256 << 20;

/// A job's caches.
#[derive(Default)]
pub(crate) struct Caches {
    local: Vec<Cache>,
    /// What the server calls each of them.
    names: Vec<String>,
    /// `None` where there is no blob store to be had.
    offer: Option<CacheOffer>,
}

/// How a copy of a cache stands to those in the blob store.
#[derive(Serialize, Deserialize)]
struct Lineage {
    /// That of the job which left it.
    scope: String,
    version: String,
    /// The version that the blob store had when that job started.
    follows: Option<String>,
}

impl Lineage {
    /// Whether the copy is the stored cache, or is what a job in `scope` has since made of that.
    fn is_as_fresh_as(&self, stored: &StoredCache, scope: &str) -> bool {
        self.version == stored.version
            || (self.scope == scope && self.follows.as_ref() == Some(&stored.version))
    }
}

/// What a job's caches leave to be done.
#[derive(Default)]
pub(crate) struct PutAway {
    pub outgoing: Vec<Outgoing>,
    pub warnings: Vec<String>,
}

impl Caches {
    /// Brings the best copy of each of the job's caches into the folder `aside`. `notes` gets lines for the job's log.
    pub(crate) async fn gather(
        job: &Job,
        toolkit: Option<&Version>,
        (storage, origin): (&Arc<Storage>, &impl Origin),
        place: Place<'_>,
        aside: &Path,
        notes: &mut Vec<String>,
    ) -> Result<Self, Fault> {
        let search = CacheSearch {
            names: names_of(&job.cell, toolkit),
            workspace: text(place.seen_as),
        };
        let mut offer = match origin.find_caches(&search).await {
            Ok(offer) => offer,
            Err(Fault::Stopped) => return Err(Fault::Stopped),
            Err(Fault::Job(why) | Fault::Runner(why)) => {
                notes.push(format!("no stored cache is used: {why}"));
                None
            }
        };
        // A copy that may come to a fork must never have met a secret, so only the server can say that a job has none.
        let scope = match &offer {
            Some(offer) if !offer.private => format!("{} without secrets", job.cache_scope),
            _ => job.cache_scope.clone(),
        };
        let mut local = caches::of(storage, &job.repo, &scope, &job.cell);
        let [folder, seen_as, to] = [place.folder, place.seen_as, aside].map(Path::to_owned);
        let shared = Arc::clone(storage);
        let mut local = blocking(move || {
            let place = Place {
                folder: &folder,
                seen_as: &seen_as,
            };
            caches::take(&mut local, &shared, place, &to).map(|()| local)
        })
        .await?;

        if let Some(offer) = &mut offer {
            for (number, (cache, name)) in local.iter_mut().zip(&search.names).enumerate() {
                let wanted = Wanted::Cache {
                    name: name.clone(),
                    workspace: search.workspace.clone(),
                };
                let Some(stored) = offer.found.get(name) else {
                    continue;
                };
                let lineage = cache.content.as_deref().and_then(lineage_in);
                if lineage.is_some_and(|it| it.is_as_fresh_as(stored, &offer.scope)) {
                    continue;
                }
                let to = aside.join(format!("stored-{number}"));
                let fetched = match stored.bytes > storage.max_cache() {
                    true => Err("it is larger than this runner's --max-cache".to_owned()),
                    false => download(origin, &wanted, &to, offer.max_bytes).await,
                };
                notes.push(match fetched {
                    Ok(()) => {
                        if let Some(stale) = cache.content.replace(to) {
                            storage.discard(&stale);
                        }
                        format!("the cache {} comes from {}", cache.path, stored.scope)
                    }
                    Err(why) => {
                        storage.discard(&to);
                        let note = failure_note(cache, stored, &why);
                        offer.found.remove(name);
                        note
                    }
                });
            }
        }
        Ok(Self {
            local,
            names: search.names,
            offer,
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.local.is_empty()
    }

    /// Moves them into the workspace, and dates the `inputs` for them. Returns whether any input's time was changed.
    pub(crate) fn restore(&self, workspace: &Path, inputs: &mut Inputs) -> Result<bool, Fault> {
        caches::restore(&self.local, workspace, inputs)
    }

    /// Puts them away with the record of what they were built from. Only those of a job that `has_passed` go to the blob
    /// store: one that was cut short may have left half a file, which would then fail jobs on every runner.
    pub(crate) fn put_away(
        &self,
        storage: &Arc<Storage>,
        place: Place,
        record: &BuiltFrom,
        has_passed: bool,
    ) -> Result<PutAway, Fault> {
        let (mut left, mut fault) = (PutAway::default(), None);
        for (cache, name) in self.local.iter().zip(&self.names) {
            let folder = match cache.locate(place.folder) {
                Ok(folder) if folder.is_dir() => folder,
                other => {
                    fault = fault.or(other.err());
                    continue;
                }
            };
            let mut keep = || -> io::Result<()> {
                let news = self.note_lineage(name, &folder)?;
                caches::write_notes(&folder, place, record)?;
                match news.filter(|_| has_passed) {
                    Some((survey, limit)) if survey.bytes > limit => left.warnings.push(format!(
                        "the cache {} stays on its runner: it has {} bytes, and the server's --cache-size is {limit}",
                        cache.path, survey.bytes
                    )),
                    Some((survey, _)) => {
                        let about = (name.clone(), survey.version);
                        if let Some(outgoing) = Outgoing::take(storage, cache, &folder, place, about)? {
                            left.outgoing.push(outgoing);
                            return Ok(());
                        }
                    }
                    None => {}
                }
                cache.keep(storage, &folder)
            };
            if let Err(error) = keep() {
                tracing::warn!(cache = cache.path, "cannot keep a cache: {error}");
            }
        }
        fault.map_or(Ok(left), Err)
    }

    /// Notes a cache's lineage in it. If the blob store wants it, gives its survey and the size limit.
    fn note_lineage(&self, name: &str, folder: &Path) -> io::Result<Option<(Survey, u64)>> {
        caches::remove_notes(folder)?;
        let Some(offer) = &self.offer else {
            return Ok(None);
        };
        // One with a folder that cannot be read is still of use on this runner.
        let Ok(survey) = cache_archive::survey(folder) else {
            return Ok(None);
        };
        let lineage = Lineage {
            scope: offer.scope.clone(),
            version: survey.version.clone(),
            follows: offer.found.get(name).map(|stored| stored.version.clone()),
        };
        caches::write_note(folder, LINEAGE, &lineage)?;
        let is_news = survey.bytes > 0 && lineage.follows != Some(lineage.version);
        Ok((is_news && offer.may_store).then_some((survey, offer.max_bytes)))
    }
}

/// What the server calls each of a cell's caches. What all jobs on one runner have in common counts here too.
fn names_of(cell: &Cell, toolkit: Option<&Version>) -> Vec<String> {
    let toolkit = toolkit.map(Version::to_string).unwrap_or_default();
    let release = match cell.spec.image {
        Some(_) => "",
        None => system::RELEASE.as_str(),
    };
    let machine = [system::PROCESSOR.as_str(), release, &toolkit];
    let name =
        |parts: &Vec<String>| name_for(machine.into_iter().chain(parts.iter().map(String::as_str)));
    caches::identities(cell).iter().map(name).collect()
}

fn lineage_in(content: &Path) -> Option<Lineage> {
    caches::read_note(content, LINEAGE)
}

/// Fetches a stored cache into the new folder `to`, or says why it cannot.
async fn download(
    origin: &impl Origin,
    wanted: &Wanted,
    to: &Path,
    limit: u64,
) -> Result<(), String> {
    let (archive, to) = (to.with_extension("tar.zst"), to.to_owned());
    match origin.fetch(wanted, &archive).await {
        Ok(()) => {}
        Err(Fault::Job(why) | Fault::Runner(why)) => {
            remove(&archive).ok();
            return Err(why);
        }
        Err(Fault::Stopped) => return Err("the job was stopped".to_owned()),
    }
    let unpacked = blocking(move || {
        let unpacked = cache_archive::unpack(&archive, &to, limit.saturating_add(NOTES_BYTES));
        unpacked.and(fs::remove_file(archive))
    });
    unpacked
        .await
        .map_err(|error| format!("it cannot be unpacked: {error}"))
}

fn failure_note(cache: &Cache, stored: &StoredCache, why: &str) -> String {
    let instead = match cache.content {
        Some(_) => "from this runner's copy",
        None => "cold",
    };
    format!(
        "the cache {} starts {instead}, since that of {} cannot be used: {why}",
        cache.path, stored.scope
    )
}
