//! Runners, what they offer, and what cells ask of them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use weft_model::words;
use weft_pipelines::{CellId, Cpu, Vendor, Version};

use crate::{AttemptId, RunId};

words! {
    /// Where a runner's jobs start.
    Engine { Host, Kubernetes, Slurm }

    RunnerState {
        Idle,
        Busy,
        /// Finishes its jobs and takes no more.
        Draining,
        /// Takes no jobs, for a reason of its own.
        Paused,
        Offline,
    }

    OfflineCause {
        /// Its worker said that it was stopping.
        Stopped,
        /// Its token was revoked.
        Revoked,
        /// Its worker went silent. A cause that a later release adds is also read as this.
        #[serde(other)]
        Lost,
    }
}

impl OfflineCause {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Stopped => "the worker was stopped",
            Self::Revoked => "the token was revoked",
            Self::Lost => "the worker went silent",
        }
    }
}

/// What a runner offers: one machine, or one pool of a cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Machine {
    pub engine: Engine,
    pub os: String,
    pub cpu: Cpu,
    pub tags: Vec<String>,
    /// Jobs at once.
    pub slots: u32,
    pub gpus: Vec<Gpu>,
    /// For a pool, the GPUs of one node.
    pub max_gpus_per_job: Option<u32>,
    /// Its CPUs, if they are known. For a pool, those of its largest node.
    #[serde(default)]
    pub cpus: Option<u32>,
    /// Its memory, likewise.
    #[serde(default)]
    pub memory_mib: Option<u64>,
    pub toolkits: Vec<Toolkit>,
    /// The GPUs and toolkits were declared, not detected.
    pub declared: bool,
    /// It can run a job's `image`.
    pub containers: bool,
    /// The container options that a job may ask for.
    pub image_options: Vec<String>,
    /// It can confine a fork's job that has no `image`.
    pub sandbox: bool,
    /// Why it takes no jobs now.
    pub paused: Option<String>,
    /// Of the worker.
    pub version: String,
    /// The worker's [`crate::worker::PROTOCOL`]. It gets no cell with a key that it would not obey.
    #[serde(default)]
    pub protocol: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Gpu {
    /// Unique on its runner.
    pub id: String,
    pub vendor: Vendor,
    /// The chip, without a suffix: `sm_90`, `gfx90a`.
    pub arch: String,
    pub product: Option<String>,
    pub memory_mib: Option<u64>,
    /// Unknown counts as new enough.
    pub driver: Option<Version>,
    /// Why it gets no jobs.
    pub quarantine: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Toolkit {
    pub vendor: Vendor,
    pub version: Version,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Runner {
    pub name: String,
    pub state: RunnerState,
    /// Why it is offline, if it is.
    #[serde(default)]
    pub offline_cause: Option<OfflineCause>,
    /// Its token lets it run the code of forks.
    pub forks: bool,
    #[serde(flatten)]
    pub machine: Machine,
    pub jobs: Vec<RunnerJob>,
    pub seen_at: DateTime<Utc>,
}

impl Runner {
    /// Whether it has nothing to do, and could take no cell that needs a GPU, since all of its GPUs are quarantined.
    pub fn is_idle_without_healthy_gpu(&self) -> bool {
        let gpus = &self.machine.gpus;
        self.state == RunnerState::Idle
            && !gpus.is_empty()
            && gpus.iter().all(|gpu| gpu.quarantine.is_some())
    }
}

/// The cells that are ready to start now, and wait for one kind of GPU, or for a runner of any kind.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ArchQueue {
    /// None for the cells that need no GPU.
    pub vendor: Option<Vendor>,
    /// None for those, and for the cells that any GPU of the vendor will do for.
    pub arch: Option<String>,
    pub cells: u32,
    /// When the cell that has waited longest was queued.
    pub oldest: DateTime<Utc>,
    pub mean_wait_secs: f64,
    /// The runners in service that could take one of the cells.
    pub runners: u32,
    /// The hardware of one of those was declared, not detected.
    pub declared: bool,
    /// How many of the cells no runner in service could take.
    pub stranded: u32,
    /// Why none could take the oldest of those.
    pub why: Option<String>,
}

impl ArchQueue {
    /// What its cells wait for: `sm_90`, "Any AMD GPU" or "No GPU".
    pub fn name(&self) -> String {
        match (&self.arch, self.vendor) {
            (Some(arch), _) => arch.clone(),
            (None, Some(vendor)) => format!("Any {} GPU", vendor.title()),
            (None, None) => "No GPU".to_owned(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunnerJob {
    pub attempt: AttemptId,
    pub run: RunId,
    pub cell: CellId,
    pub gpus: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunnerName {
    pub name: String,
}

/// A cell that no runner could take.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Unmatched {
    pub cell: CellId,
    pub why: String,
}
