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
    /// Its token lets it run the code of forks.
    pub forks: bool,
    #[serde(flatten)]
    pub machine: Machine,
    pub jobs: Vec<RunnerJob>,
    pub seen_at: DateTime<Utc>,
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
