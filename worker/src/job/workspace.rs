//! Fills a job's workspace before its scripts, and takes its results from there afterwards.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use weft_protocol::worker::{Outcome, Verdict};

use super::{Done, Execution, Fault, Origin, Slot, Wanted};
use crate::files::caches::{self, Cache};
use crate::files::{self, Lease, artifacts, checkout};
use crate::{blocking, report};

pub(super) struct Workspace {
    pub folder: PathBuf,
    /// `None` with `checkout: false`: the folder is then an empty one in the slot.
    lease: Option<Lease>,
    caches: Vec<Cache>,
}

impl Workspace {
    pub(super) async fn prepare(
        run: &Execution<'_, impl Origin>,
        slot: &Slot,
    ) -> Result<Self, Fault> {
        let job = run.job;
        let lease = Self::check_out(run).await?;
        let folder = lease.as_ref().map_or_else(
            || slot.work_folder(),
            |lease| Ok(checkout::files_in(&lease.folder)),
        )?;
        for need in &job.needs {
            let (archive, folder) = (slot.folder.join("download"), folder.clone());
            run.origin
                .fetch(&Wanted::Artifacts(need.clone()), &archive)
                .await?;
            let unpacked = blocking(move || {
                artifacts::unpack(&archive, &folder).and_then(|()| fs::remove_file(archive))
            });
            unpacked.await.map_err(|error| {
                Fault::Runner(format!("cannot unpack the artifacts of {need}: {error}"))
            })?;
        }
        // Last, so that a failed download loses no cache. A cache replaces nothing that is already there.
        let mut caches = caches::of(&run.host.storage, &job.repo, &job.cache_scope, &job.cell);
        if !caches.is_empty() || !job.needs.is_empty() {
            let (folder, aside, cell) =
                (folder.clone(), slot.folder.join("cache"), job.cell.clone());
            let restored = blocking(move || {
                caches
                    .iter()
                    .try_for_each(|cache| cache.restore(&folder, &aside))?;
                report::discard_stale(&cell, &folder);
                Ok::<_, Fault>(caches)
            });
            caches = restored.await?;
        }
        Ok(Self {
            folder,
            lease,
            caches,
        })
    }

    async fn check_out(run: &Execution<'_, impl Origin>) -> Result<Option<Lease>, Fault> {
        let (job, storage) = (run.job, &run.host.storage);
        let Some(options) = job.cell.spec.checkout else {
            return Ok(None);
        };
        let lease = storage.workspace(&job.repo, job.fork.then_some(job.cache_scope.as_str()))?;
        let was_used = checkout::stores_in(&lease.folder).exists();
        let check_out = || checkout::check_out(&lease.folder, &job.commit, options, run.origin);
        match check_out().await {
            // An earlier job or a crash may have spoiled it.
            Err(Fault::Runner(why)) if was_used => {
                tracing::warn!("starting a workspace afresh: {why}");
                storage.discard(&lease.folder);
                files::make_folder(&lease.folder, job.fork)?;
                check_out().await?;
            }
            first => first?,
        }
        Ok(Some(lease))
    }

    /// What a confined job must be able to read for git to work in its checkout.
    pub(super) fn borrowed(&self) -> Vec<PathBuf> {
        self.lease
            .iter()
            .map(|lease| checkout::stores_in(&lease.folder))
            .collect()
    }

    /// Reads the reports, packs the artifacts and puts the caches away, in that order: a cache may hold the others.
    pub(super) async fn collect(
        self,
        run: &Execution<'_, impl Origin>,
        slot: &Slot,
        outcome: Outcome,
        log: PathBuf,
    ) -> Done {
        let spec = &run.job.cell.spec;
        if outcome.verdict == Verdict::Passed
            && [&spec.reports, &spec.artifacts, &spec.cache]
                .iter()
                .all(|paths| paths.is_empty())
        {
            return outcome.into();
        }
        let (cell, storage, archive) = (
            run.job.cell.clone(),
            Arc::clone(&run.host.storage),
            slot.folder.join("artifacts"),
        );
        let secrets: Vec<String> = run.job.secrets.values().cloned().collect();
        blocking(move || {
            let workspace = &self.folder;
            let job = report::Job {
                cell: &cell,
                workspace,
                seen_as: workspace,
                log: &log,
                secrets: &secrets,
            };
            let report::Examined { outcome, tests } = report::examine(&job, outcome);
            let passed = outcome.verdict == Verdict::Passed;
            // What a failed job made helps to find out why it failed.
            let packed = match outcome.verdict {
                Verdict::Errored | Verdict::HandedBack => Ok(false),
                _ => artifacts::pack(workspace, &cell.spec.artifacts, passed, &archive),
            };
            let saved = self
                .caches
                .iter()
                .try_for_each(|cache| cache.save(&storage, workspace));
            let mut done = Done {
                outcome,
                tests,
                artifacts: matches!(packed, Ok(true)).then_some(archive),
            };
            if let Some(fault) = packed.and(saved).err().filter(|_| passed) {
                let Outcome { verdict, why, .. } = fault.outcome();
                done.outcome = Outcome {
                    verdict,
                    why,
                    ..done.outcome
                };
            }
            done
        })
        .await
    }
}
