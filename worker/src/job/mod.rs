//! The executor: runs one cell on this machine, from an empty slot to an outcome.

mod comparison;
mod env;
mod image;
mod launch;
mod log;
mod mask;
mod outputs;
pub(crate) mod pauses;
pub(crate) mod script;
mod search_paths;
pub(crate) mod shell;
mod slot;
mod split;
pub(crate) mod steps;
mod supervise;
mod workspace;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use weft_model::benchmarks::{Measurement, rounds::Rounds};
use weft_pipelines::{Cell, CellId};
use weft_protocol::caches::{CacheOffer, CacheSearch};
use weft_protocol::split::{ItemList, Share, ShareResults};
use weft_protocol::worker::{BuiltKernel, KernelId, Outcome, Verdict};
use weft_protocol::{Sha, TestResult};

pub(crate) use self::env::inherited;
use self::launch::Phase;
pub(crate) use self::log::{Log, LogReader};
pub(crate) use self::slot::{Slot, Slots};
use self::split::Listed;
use self::steps::Steps;
use self::supervise::Record;
use self::workspace::Workspace;
use crate::detect::{Device, InstalledToolkit};
use crate::files::artifacts::Packed;
use crate::files::outgoing::Outgoing;
use crate::health::Sickness;
use crate::host::Host;
use crate::report::{self, Excuses, Reach};

/// How long a cluster's job waits to hear that it was stopped, once its scripts have ended. Every job that passes pays the
/// first in GPU time.
const SIGNAL_AFTER_PASS: Duration = Duration::from_millis(300);
const SIGNAL_AFTER_FAILURE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Job {
    pub cell: Cell,
    /// Names the repository in file names.
    pub repo: String,
    pub commit: Sha,
    pub gpus: Vec<Device>,
    /// A cluster chose the GPUs, and may stop the job at any time.
    pub placed: bool,
    /// A stop after this is the cluster's time limit, and not a pre-emption.
    pub time_runs_out: Option<Instant>,
    /// A person gets a shell in place of its scripts.
    pub shell: Option<shell::Input>,
    pub env: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, String>,
    /// It runs a fork's code, which must be confined.
    pub fork: bool,
    /// How far the links among its reports and artifacts may lead.
    pub reach: Reach,
    pub cache_scope: String,
    /// Those that left artifacts.
    pub needs: Vec<CellId>,
}

/// The base that a run's variables name.
pub(crate) fn base_in(env: &BTreeMap<String, String>) -> Option<Sha> {
    env.get("WEFT_BASE")?.parse().ok()
}

/// What a job needs from elsewhere.
pub(crate) enum Wanted {
    /// A pack of the commit, or of the submodule at `path`.
    Snapshot {
        path: String,
        have: Vec<Sha>,
    },
    Lfs {
        path: String,
    },
    /// A bundle of the commit's ancestors and tags.
    History {
        have: Vec<Sha>,
    },
    Artifacts(CellId),
    /// A cache that [`Origin::find_caches`] offered.
    Cache {
        name: String,
        workspace: String,
    },
}

/// The server, or for a local run the user's clone.
pub(crate) trait Origin: Sync {
    fn fetch(&self, wanted: &Wanted, to: &Path) -> impl Future<Output = Result<(), Fault>> + Send;

    /// `None` if it stores no caches.
    fn find_caches(
        &self,
        search: &CacheSearch,
    ) -> impl Future<Output = Result<Option<CacheOffer>, Fault>> + Send;

    /// Which of the items that its `split` has listed the cell is to run.
    fn share(
        &self,
        cell: &Cell,
        list: &ItemList,
    ) -> impl Future<Output = Result<Share, Fault>> + Send {
        async { Ok(split::even_share(cell, list)) }
    }
}

/// Why a job did not come to its script's own end.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Fault {
    /// It would happen on any runner.
    Job(String),
    Runner(String),
    Stopped,
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Runner(format!("the runner failed: {error}"))
    }
}

impl From<weft_git::Error> for Fault {
    fn from(error: weft_git::Error) -> Self {
        Self::Runner(format!("the checkout failed: {error}"))
    }
}

impl Fault {
    pub(crate) fn outcome(self) -> Outcome {
        match self {
            Self::Job(why) => Outcome::new(Verdict::Failed, Some(why)),
            Self::Runner(why) => Outcome::new(Verdict::Errored, Some(why)),
            Self::Stopped => Outcome::new(
                Verdict::HandedBack,
                Some("its worker was stopped".to_owned()),
            ),
        }
    }
}

pub(crate) struct Done {
    pub outcome: Outcome,
    pub tests: Vec<TestResult>,
    /// For a job with `split`.
    pub share: Option<ShareResults>,
    /// Their archive is in the slot.
    pub artifacts: Option<Packed>,
    /// Those of its `binaries`.
    pub kernels: Option<BTreeMap<KernelId, BuiltKernel>>,
    /// Those of its `benchmarks`.
    pub benchmarks: Vec<Measurement>,
    /// For a comparison of benchmarks.
    pub rounds: Option<Rounds>,
    /// Those that the blob store should get.
    pub caches: Vec<Outgoing>,
}

impl Done {
    fn has_passed(&self) -> bool {
        self.outcome.verdict == Verdict::Passed
    }

    /// The result of a step that follows the scripts. If that has failed, a job that had passed fails with it.
    pub(crate) fn or_fail<T>(&mut self, step: Result<T, Fault>) -> Option<T> {
        match step {
            Ok(result) => return Some(result),
            Err(fault) if self.has_passed() => {
                Outcome {
                    verdict: self.outcome.verdict,
                    why: self.outcome.why,
                    ..
                } = fault.outcome();
            }
            Err(_) => {}
        }
        None
    }
}

impl From<Outcome> for Done {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            tests: Vec::new(),
            share: None,
            artifacts: None,
            kernels: None,
            benchmarks: Vec::new(),
            rounds: None,
            caches: Vec::new(),
        }
    }
}

/// One job with all that it runs with.
pub(crate) struct Execution<'a, O> {
    pub host: &'a Host,
    pub job: &'a Job,
    pub origin: &'a O,
    /// Ends the job early. The execution itself is never dropped halfway, so nothing is left at work in its folders.
    pub stop: &'a CancellationToken,
}

impl<O: Origin> Execution<'_, O> {
    pub(crate) async fn run(&self, slot: &mut Slot, log: Log) -> Done {
        let (host, gpus) = (self.host, &self.job.gpus);
        host.probe(gpus).await;
        if let Some((gpu, Sickness { why, .. })) = host.sick(gpus).first() {
            return Fault::Runner(format!("GPU {gpu} was quarantined before the job: {why}"))
                .outcome()
                .into();
        }
        let mut done = self
            .run_on_healthy_gpus(slot, log)
            .await
            .unwrap_or_else(|fault| fault.outcome().into());
        if self.job.placed && self.is_stopped_soon_after(done.outcome.verdict).await {
            done = Fault::Stopped.outcome().into();
        }
        // Handed back, the cell would meet the same limit again and again.
        if done.outcome.verdict == Verdict::HandedBack
            && self
                .job
                .time_runs_out
                .is_some_and(|end| Instant::now() >= end)
        {
            let why = "its Slurm job ran out of time; raise `--time` in the pool's `options`";
            done.outcome = Fault::Runner(why.to_owned()).outcome();
        }
        if let Some(full) = (done.outcome.verdict == Verdict::Failed)
            .then(|| host.storage.exhausted())
            .flatten()
        {
            done.outcome = Fault::Runner(full).outcome();
        }
        done.outcome.toolkit = self.toolkit().map(|toolkit| toolkit.version.clone());
        if self.job.placed && !gpus.is_empty() {
            done.outcome.gpus = Some(gpus.iter().map(|device| device.gpu.clone()).collect());
            done.outcome.declared = Some(host.inventory.declared);
        }
        done
    }

    /// Runs the job with no server. `show` gets its output, masked as a server would.
    pub(crate) async fn run_showing(
        &self,
        slot: &mut Slot,
        mut show: impl FnMut(&[u8]),
    ) -> std::io::Result<Done> {
        let secrets = self.job.secrets.values();
        let (log, mut reader) = Log::new(&slot.folder, self.host.config.max_log, secrets)?;
        let follow = async {
            let mut offset = 0;
            while let Ok(Some(bytes)) = reader.read(offset).await {
                offset += bytes.len() as u64;
                show(&bytes);
            }
        };
        Ok(tokio::join!(self.run(slot, log), follow).0)
    }

    /// A cluster that takes its node back may signal the job's processes before the worker. The script's exit, whatever its
    /// code, then says nothing of the commit.
    async fn is_stopped_soon_after(&self, verdict: Verdict) -> bool {
        let patience = match verdict {
            Verdict::HandedBack => return false,
            Verdict::Passed => SIGNAL_AFTER_PASS,
            _ => SIGNAL_AFTER_FAILURE,
        };
        tokio::time::timeout(patience, self.stop.cancelled())
            .await
            .is_ok()
    }

    async fn run_on_healthy_gpus(&self, slot: &mut Slot, mut log: Log) -> Result<Done, Fault> {
        let (host, job) = (self.host, self.job);
        let mut workspace = Workspace::prepare(self, slot).await?;
        for warning in &workspace.warnings {
            log.write(format!("weft: warning: {warning}\n").as_bytes());
        }
        for note in &workspace.notes {
            log.write(format!("{}{note}\n", report::NOTE).as_bytes());
        }
        let mut judged = Arc::new(report::Job {
            cell: job.cell.clone(),
            workspace: workspace.folder.clone(),
            seen_as: workspace.seen_as.clone(),
            log: log.path(),
            secrets: job.secrets.values().cloned().collect(),
            reach: job.reach,
            started: crate::files::now(),
        });
        let mut excuses = Excuses::default();
        host.set_in_use(&job.gpus, true);
        let mut steps = Steps::of(&job.cell.spec);
        let began = Instant::now();
        let listed = match job.cell.spec.split {
            Some(_) => self
                .list(&mut workspace, slot, &mut log, &judged)
                .await
                .map(Some),
            None => Ok(None),
        };
        let (dealt, early_end) = match listed {
            Ok(None) => (None, None),
            Ok(Some(Listed::Dealt(dealt))) => (Some(dealt), None),
            Ok(Some(Listed::Ended(outcome))) => (None, Some(*outcome)),
            Err(fault) => (None, Some(fault.outcome())),
        };
        let mut outcome = if let Some(outcome) = early_end {
            judged = Arc::new(split::without_results(&judged));
            outcome
        } else {
            let record = Record {
                phase: Phase::Scripts(dealt.as_ref().map(|dealt| &dealt.share.items[..])),
                spent: began.elapsed(),
                log: &mut log,
                steps: &mut steps,
                judged: &judged,
                excuses: &mut excuses,
            };
            let ended = self.run_scripts(&mut workspace, slot, record).await;
            ended.unwrap_or_else(Fault::outcome)
        };
        drop(log);
        host.release(&job.gpus).await;
        blame_sick_gpus(&mut outcome, &host.sick(&job.gpus));
        let mut done = workspace
            .collect(self, slot, judged, (excuses, dealt), outcome)
            .await;
        steps.name_in(&mut done.outcome);
        if done.has_passed() {
            let read = outputs::read(&self.output_file(slot), &job.secrets);
            done.outcome.outputs = done.or_fail(read).unwrap_or_default();
        }
        Ok(done)
    }

    /// The newest of the runner's that is the one asked for, unless the job brings its own.
    fn toolkit(&self) -> Option<&InstalledToolkit> {
        let cell = &self.job.cell;
        let fits = |toolkit: &&InstalledToolkit| {
            Some(toolkit.vendor) == cell.vendor
                && cell
                    .toolkit
                    .as_ref()
                    .is_none_or(|asked| toolkit.version.starts_with(asked))
        };
        let best = self
            .host
            .inventory
            .toolkits
            .iter()
            .filter(fits)
            .max_by_key(|toolkit| &toolkit.version);
        best.filter(|_| !cell.spec.own_toolkit && cell.spec.image.is_none())
    }
}

/// A pass on a card that broke meanwhile proves nothing either: tests often skip when they find no GPU.
fn blame_sick_gpus(outcome: &mut Outcome, sick: &[(String, Sickness)]) {
    let spoils = |(_, sickness): &&(String, Sickness)| {
        !sickness.only_occupied || outcome.verdict != Verdict::Passed
    };
    if let Some((gpu, Sickness { why, .. })) = sick
        .iter()
        .find(spoils)
        .filter(|_| outcome.verdict != Verdict::HandedBack)
    {
        outcome.verdict = Verdict::Errored;
        outcome.why = Some(format!("GPU {gpu} was quarantined during the job: {why}"));
    }
    // The job's own processes are gone, so whatever still holds memory is somebody else's.
    outcome.sickened = sick
        .iter()
        .filter(|(_, sickness)| !sickness.only_occupied)
        .map(|(gpu, _)| gpu.clone())
        .collect();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(verdict: Verdict, only_occupied: bool) -> Verdict {
        let mut outcome = Outcome::new(verdict, None);
        blame_sick_gpus(
            &mut outcome,
            &[(
                "0".to_owned(),
                Sickness {
                    why: "sick".to_owned(),
                    only_occupied,
                },
            )],
        );
        outcome.verdict
    }

    #[test]
    fn a_broken_card_spoils_any_result_and_an_occupied_one_only_a_failure() {
        assert_eq!(after(Verdict::Passed, false), Verdict::Errored);
        assert_eq!(after(Verdict::TimedOut, false), Verdict::Errored);
        assert_eq!(after(Verdict::Passed, true), Verdict::Passed);
        assert_eq!(after(Verdict::Failed, true), Verdict::Errored);
        assert_eq!(after(Verdict::HandedBack, false), Verdict::HandedBack);
    }
}
