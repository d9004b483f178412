//! Fills a job's workspace before its scripts, and takes its results from there afterwards.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use weft_protocol::worker::{Outcome, Verdict};

use super::{Done, Execution, Fault, Origin, Slot, Wanted};
use crate::blocking;
use crate::files::caches::{self, Cache};
use crate::files::checkout::{self, CheckedOut};
use crate::files::inputs::Inputs;
use crate::files::overwrites::Overwrites;
use crate::files::{self, Lease, artifacts};
use crate::report::{self, Excuses};

pub(super) struct Workspace {
    pub folder: PathBuf,
    /// About what its needs left there.
    pub warnings: Vec<String>,
    /// `None` with `checkout: false`: the folder is then an empty one in the slot.
    lease: Option<Lease>,
    caches: Vec<Cache>,
    /// They are listed only for a job with caches.
    inputs: Inputs,
}

impl Workspace {
    pub(super) async fn prepare(
        run: &Execution<'_, impl Origin>,
        slot: &Slot,
    ) -> Result<Self, Fault> {
        let job = run.job;
        let (lease, checked_out) = Self::check_out(run).await?.unzip();
        let folder = match &lease {
            Some(lease) => checkout::files_in(&lease.folder),
            None => slot.work_folder()?,
        };
        let overwrites = unpack_needs(run, slot, &folder).await?;
        let mut workspace = Self {
            folder,
            warnings: overwrites.warnings(),
            lease,
            caches: caches::of(&run.host.storage, &job.repo, &job.cache_scope, &job.cell),
            inputs: Inputs::default(),
        };
        if workspace.caches.is_empty() && job.needs.is_empty() {
            return Ok(workspace);
        }
        let aside = slot.folder.join("caches");
        let cell = job.cell.clone();
        // Caches come last, so that a failed download loses none.
        blocking(move || {
            workspace.restore_caches(checked_out.unwrap_or_default(), &overwrites, &aside)?;
            report::discard_stale(&cell, &workspace.folder);
            Ok(workspace)
        })
        .await
    }

    async fn check_out(
        run: &Execution<'_, impl Origin>,
    ) -> Result<Option<(Lease, CheckedOut)>, Fault> {
        let job = run.job;
        let storage = &run.host.storage;
        let Some(options) = job.cell.spec.checkout else {
            return Ok(None);
        };
        let lease = storage.workspace(&job.repo, job.fork.then_some(job.cache_scope.as_str()))?;
        let was_used = checkout::stores_in(&lease.folder).exists();
        let check_out = || checkout::check_out(&lease.folder, &job.commit, options, run.origin);
        let checked_out = match check_out().await {
            // An earlier job or a crash may have spoiled it.
            Err(Fault::Runner(why)) if was_used => {
                tracing::warn!("starting a workspace afresh: {why}");
                storage.discard(&lease.folder);
                files::make_folder(&lease.folder, job.fork)?;
                check_out().await?
            }
            first => first?,
        };
        Ok(Some((lease, checked_out)))
    }

    fn restore_caches(
        &mut self,
        mut checked_out: CheckedOut,
        overwrites: &Overwrites,
        aside: &Path,
    ) -> Result<(), Fault> {
        if self.caches.is_empty() {
            return Ok(());
        }
        for name in overwrites
            .written()
            .filter_map(|path| path.strip_prefix(&self.folder).ok())
        {
            checked_out.versions.remove(name);
        }
        self.inputs = Inputs::read(&self.folder, &checked_out.versions)?;
        let has_dated = caches::restore(&self.caches, &self.folder, &mut self.inputs, aside)?;
        match &self.lease {
            Some(lease) if has_dated => checked_out.note_new_times(&lease.folder),
            _ => Ok(()),
        }
    }

    /// Notes how the files stand as the job starts. Call it after anything that touches them, as a sandbox does.
    pub(super) async fn note_start(&mut self) {
        if !self.caches.is_empty() {
            let mut inputs = std::mem::take(&mut self.inputs);
            let folder = self.folder.clone();
            self.inputs = blocking(move || {
                inputs.stamp_again(&folder);
                inputs
            })
            .await;
        }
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
        job: Arc<report::Job>,
        excuses: Excuses,
        mut outcome: Outcome,
    ) -> Done {
        outcome.warnings.clone_from(&self.warnings);
        let spec = &job.cell.spec;
        let leaves_nothing = [&spec.reports, &spec.artifacts, &spec.cache]
            .iter()
            .all(|paths| paths.is_empty());
        if outcome.verdict == Verdict::Passed && leaves_nothing {
            return outcome.into();
        }
        let storage = Arc::clone(&run.host.storage);
        let archive = slot.folder.join("artifacts");
        blocking(move || {
            let workspace = &self.folder;
            let report::Examined { outcome, tests } = report::examine(&job, excuses, outcome);
            let passed = outcome.verdict == Verdict::Passed;
            // What a failed job made helps to find out why it failed.
            let packed = match outcome.verdict {
                Verdict::Errored | Verdict::HandedBack => Ok(false),
                _ => artifacts::pack(
                    workspace,
                    &job.cell.spec.artifacts,
                    job.reach,
                    passed,
                    &archive,
                ),
            };
            let record = self.inputs.record(workspace);
            let saved = self
                .caches
                .iter()
                .try_for_each(|cache| cache.save(&storage, workspace, &record));
            let mut done = Done {
                outcome,
                tests,
                artifacts: matches!(packed, Ok(true)).then_some(archive),
            };
            if passed && let Err(fault) = packed.and(saved) {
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

/// Unpacks the artifacts of the job's needs into `folder`, one over the other.
async fn unpack_needs(
    run: &Execution<'_, impl Origin>,
    slot: &Slot,
    folder: &Path,
) -> Result<Overwrites, Fault> {
    let mut overwrites = Overwrites::default();
    for need in &run.job.needs {
        let archive = slot.folder.join("download");
        let folder = folder.to_owned();
        run.origin
            .fetch(&Wanted::Artifacts(need.clone()), &archive)
            .await?;
        overwrites.begin(need.clone());
        let unpacked = blocking(move || {
            artifacts::unpack(&archive, &folder, &mut overwrites)?;
            fs::remove_file(archive).map(|()| overwrites)
        });
        overwrites = unpacked.await.map_err(|error| {
            Fault::Runner(format!("cannot unpack the artifacts of {need}: {error}"))
        })?;
    }
    Ok(overwrites)
}
