//! Fills a job's workspace before its scripts, and takes its results from there afterwards.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use weft_pipelines::Checkout;
use weft_pipelines::glob::FileFilter;
use weft_pipelines::text::some_of;
use weft_protocol::worker::{Outcome, Verdict};

use super::{Done, Execution, Fault, Origin, Slot, Wanted, base_in};
use crate::blocking;
use crate::files::binaries::{self, Given};
use crate::files::checkout::{self, CheckedOut};
use crate::files::inputs::Inputs;
use crate::files::overwrites::Overwrites;
use crate::files::shared_caches::Caches;
use crate::files::{self, Lease, Place, artifacts, history, names, ration, unpacking};
use crate::fixed_path::FIXED_PATH;
use crate::report::{self, Committed, Dealt, Excuses};

pub(super) struct Workspace {
    /// A real path.
    pub folder: PathBuf,
    /// The path at which the job sees it.
    pub seen_as: PathBuf,
    /// About what its needs left there.
    pub warnings: Vec<String>,
    /// For the log, about where its history and caches came from.
    pub notes: Vec<String>,
    /// `None` for a job with no checkout, or with only copies of files. Its folder is then one in the slot.
    lease: Option<Lease>,
    has_history: bool,
    caches: Caches,
    /// They are listed only for a job with caches.
    inputs: Inputs,
    /// They are noted only for a job whose files are searched for GPU code.
    given: Given,
    committed: Committed,
}

impl Workspace {
    pub(super) async fn prepare(
        run: &Execution<'_, impl Origin>,
        slot: &Slot,
    ) -> Result<Self, Fault> {
        let job = run.job;
        let (folder, lease, checked_out) = fill_from_commit(run, slot).await?;
        let seen_as = match run.gets_fixed_path().await {
            true => FIXED_PATH.into(),
            false => folder.clone(),
        };
        let mut workspace = Self {
            folder,
            seen_as,
            warnings: Vec::new(),
            notes: Vec::from_iter(checked_out.note()),
            lease,
            has_history: false,
            caches: Caches::default(),
            inputs: Inputs::default(),
            given: Given::default(),
            committed: Committed::default(),
        };
        workspace.add_history(run).await?;
        let overwrites = workspace.unpack_needs(run, slot).await?;
        workspace.warnings = overwrites.warnings();
        let is_searched = binaries::are_searched(&job.cell);
        let spec = &job.cell.spec;
        let has_results = !spec.reports.is_empty() || !spec.benchmark_files.is_empty();
        let has_others_files = !spec.cache.is_empty() || !job.needs.is_empty();
        if !has_others_files && !is_searched && !has_results {
            return Ok(workspace);
        }
        // Caches come last, so that a failed download loses none.
        workspace.gather_caches(run, slot).await?;
        let cell = job.cell.clone();
        blocking(move || {
            let mut tracked: HashSet<PathBuf> = checked_out
                .versions
                .keys()
                .map(|name| workspace.folder.join(name))
                .collect();
            workspace.restore_caches(checked_out, &overwrites)?;
            if has_others_files {
                report::discard_stale(&cell, &workspace.folder);
            }
            // A cell without GPUs may gather its needs' reports, even from where the commit has one.
            for path in overwrites.written() {
                tracked.remove(path);
            }
            workspace.committed =
                Committed::note(&cell, &workspace.folder, |path| tracked.contains(path));
            if is_searched {
                workspace.given =
                    Given::note(tracked.into_iter().chain(overwrites.written().cloned()));
            }
            Ok(workspace)
        })
        .await
    }

    fn place(&self) -> Place<'_> {
        Place {
            folder: &self.folder,
            seen_as: &self.seen_as,
        }
    }

    async fn add_history(&mut self, run: &Execution<'_, impl Origin>) -> Result<(), Fault> {
        let checkout = run.job.cell.spec.checkout.as_ref();
        let (Some(lease), Some(Checkout { history: true, .. })) = (&self.lease, checkout) else {
            return Ok(());
        };
        let received = history::add(&lease.folder, &run.host.storage, run.origin).await?;
        self.has_history = true;
        if let Some(base) = base_in(&run.job.env).filter(|base| !received.has(base)) {
            self.notes.push(format!(
                "the base, {base}, can no longer be fetched, so the clone may lack it"
            ));
        }
        Ok(())
    }

    /// Unpacks the artifacts of the job's needs: one over the other, or with `apart`, each into a folder of its own.
    async fn unpack_needs(
        &self,
        run: &Execution<'_, impl Origin>,
        slot: &Slot,
    ) -> Result<Overwrites, Fault> {
        let spec = &run.job.cell.spec;
        let choices = &spec.need_artifacts;
        let mut overwrites = Overwrites::default();
        // For each job whose artifacts are chosen, whether any has arrived.
        let mut has_arrived: BTreeMap<&str, bool> = BTreeMap::new();
        for need in &run.job.needs {
            let choice = choices.get(need.job());
            if choice.is_some_and(Vec::is_empty) {
                continue;
            }
            let filter = choice.map(|patterns| filter_of(patterns)).transpose()?;
            let archive = slot.folder.join("download");
            run.origin
                .fetch(&Wanted::Artifacts(need.clone()), &archive)
                .await?;
            overwrites.begin(need.clone());
            let (folder, seen_as) = (self.folder.clone(), self.seen_as.clone());
            let apart = spec.needs_apart.contains(need.job()).then(|| need.clone());
            let unpacked = blocking(move || {
                let within = apart
                    .map(|need| unpacking::folder_for(&folder, &need))
                    .transpose()?;
                let [folder, seen_as] = [folder, seen_as].map(|root| match &within {
                    Some(within) => root.join(within),
                    None => root,
                });
                let place = Place {
                    folder: &folder,
                    seen_as: &seen_as,
                };
                let has_unpacked =
                    unpacking::unpack(&archive, place, filter.as_ref(), &mut overwrites)?;
                fs::remove_file(archive).map(|()| (overwrites, has_unpacked))
            });
            let has_unpacked;
            (overwrites, has_unpacked) = unpacked.await.map_err(|error| {
                let why = format!("cannot unpack the artifacts of {need}: {error}");
                if names::is_refusal(&error) || ration::is_excess(&error) {
                    Fault::Job(why)
                } else {
                    Fault::Runner(why)
                }
            })?;
            // A need that failed may have left nothing that matches.
            if choice.is_some() && !spec.always {
                *has_arrived.entry(need.job()).or_default() |= has_unpacked;
            }
        }
        // A script that loops over what it was given would pass having run nothing.
        match has_arrived
            .into_iter()
            .find(|(_, has_arrived)| !has_arrived)
        {
            Some((job, _)) => Err(Fault::Job(format!(
                "no artifact of {job} matches {}; check `artifacts` in `needs`, which follows no link",
                some_of(&choices[job])
            ))),
            None => Ok(overwrites),
        }
    }

    async fn gather_caches(
        &mut self,
        run: &Execution<'_, impl Origin>,
        slot: &Slot,
    ) -> Result<(), Fault> {
        if run.job.cell.spec.cache.is_empty() {
            return Ok(());
        }
        let toolkit = run.toolkit().map(|toolkit| &toolkit.version);
        let (from, aside) = ((&run.host.storage, run.origin), slot.folder.join("caches"));
        let place = Place {
            folder: &self.folder,
            seen_as: &self.seen_as,
        };
        self.caches =
            Caches::gather(run.job, toolkit, from, place, &aside, &mut self.notes).await?;
        Ok(())
    }

    fn restore_caches(
        &mut self,
        mut checked_out: CheckedOut,
        overwrites: &Overwrites,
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
        let has_dated = self.caches.restore(&self.folder, &mut self.inputs)?;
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
        let Some(Lease { folder, .. }) = &self.lease else {
            return Vec::new();
        };
        let history = self.has_history.then(|| history::store_in(folder));
        history
            .into_iter()
            .chain([checkout::stores_in(folder)])
            .collect()
    }

    /// Reads the reports and the binaries, packs the artifacts and puts the caches away, in that order: a cache may hold
    /// the others.
    pub(super) async fn collect(
        mut self,
        run: &Execution<'_, impl Origin>,
        slot: &Slot,
        job: Arc<report::Job>,
        (excuses, dealt): (Excuses, Option<Dealt>),
        mut outcome: Outcome,
    ) -> Done {
        outcome.warnings.clone_from(&self.warnings);
        let spec = &job.cell.spec;
        let lists = [
            &spec.reports,
            &spec.benchmark_files,
            spec.binaries(),
            &spec.artifacts,
            &spec.cache,
        ];
        if outcome.verdict == Verdict::Passed && lists.iter().all(|paths| paths.is_empty()) {
            return outcome.into();
        }
        let storage = Arc::clone(&run.host.storage);
        let archive = slot.folder.join("artifacts");
        let program = run.host.config.program.clone();
        blocking(move || {
            let report::Examined {
                outcome,
                tests,
                share,
            } = report::examine(&job, &self.committed, excuses, dealt.as_ref(), outcome);
            let mut done = Done {
                tests,
                share,
                ..outcome.into()
            };
            if done.has_passed() && binaries::are_searched(&job.cell) {
                let search = binaries::Search {
                    cell: job.cell.clone(),
                    workspace: self.folder.clone(),
                    reach: job.reach,
                    given: std::mem::take(&mut self.given),
                };
                let inspected = binaries::inspect(&program, &search);
                let inspection = done.or_fail(inspected).unwrap_or_default();
                done.outcome.warnings.extend(inspection.warnings);
                done.kernels = inspection.kernels;
            }
            if done.has_passed() && !job.cell.spec.benchmark_files.is_empty() {
                let read = report::benchmarks::read(&job).map_err(Fault::Job);
                let values = done.or_fail(read).unwrap_or_default();
                done.outcome.warnings.extend(values.warning());
                done.benchmarks = values.measurements;
            }
            // What a failed job made helps to find out why it failed.
            if !matches!(done.outcome.verdict, Verdict::Errored | Verdict::HandedBack) {
                let packed = artifacts::pack(
                    self.place(),
                    &job.cell.spec,
                    job.reach,
                    done.has_passed(),
                    &archive,
                );
                done.artifacts = done.or_fail(packed).flatten();
            }
            let record = self.inputs.record(&self.folder);
            let left = self
                .caches
                .put_away(&storage, self.place(), &record, done.has_passed());
            let left = done.or_fail(left).unwrap_or_default();
            done.outcome.warnings.extend(left.warnings);
            done.caches = left.outgoing;
            done
        })
        .await
    }
}

/// Gives the job what it gets of its commit. Returns its folder, and the lease on that if it is a checkout.
async fn fill_from_commit(
    run: &Execution<'_, impl Origin>,
    slot: &Slot,
) -> Result<(PathBuf, Option<Lease>, CheckedOut), Fault> {
    let spec = &run.job.cell.spec;
    let Some(options) = &spec.checkout else {
        return Ok((slot.work_folder()?, None, CheckedOut::default()));
    };
    let filter = spec.checkout_paths().map(filter_of).transpose()?;
    let (lease, checked_out) = check_out(run, options, filter.as_ref()).await?;
    if !spec.gets_only_files() {
        return Ok((checkout::files_in(&lease.folder), Some(lease), checked_out));
    }
    let folder = slot.work_folder()?;
    let to = folder.clone();
    let copied = blocking(move || checked_out.copy_to(&lease.folder, &to, filter.as_ref())).await?;
    match spec.checkout_paths() {
        Some(paths) if copied.versions.is_empty() => Err(Fault::Job(format!(
            "the commit has no file at {}; check `paths` in `checkout`",
            some_of(paths)
        ))),
        _ => Ok((folder, None, copied)),
    }
}

async fn check_out(
    run: &Execution<'_, impl Origin>,
    options: &Checkout,
    filter: Option<&FileFilter>,
) -> Result<(Lease, CheckedOut), Fault> {
    let job = run.job;
    let storage = &run.host.storage;
    let take = || storage.workspace(&job.repo, job.fork.then_some(job.cache_scope.as_str()));
    let check_out = async |lease: &Lease| {
        checkout::check_out(&lease.folder, &job.commit, options, filter, run.origin).await
    };
    let mut lease = take()?;
    let was_used = checkout::stores_in(&lease.folder).exists();
    let checked_out = match check_out(&lease).await {
        // An earlier job or a crash may have spoiled it.
        Err(Fault::Runner(why)) if was_used => {
            tracing::warn!("starting a workspace afresh: {why}");
            storage.discard(&lease.folder);
            // Windows cannot move a folder in which some program has a file open.
            if lease.folder.exists() {
                lease = take()?;
            }
            files::make_folder(&lease.folder, job.fork)?;
            check_out(&lease).await?
        }
        first => first?,
    };
    Ok((lease, checked_out))
}

fn filter_of(patterns: &[String]) -> Result<FileFilter, Fault> {
    FileFilter::new(patterns).map_err(|error| Fault::Job(error.to_string()))
}
