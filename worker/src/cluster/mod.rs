//! Hands cells to a cluster's scheduler. For each attempt a launcher submits one native job, in which the ordinary
//! worker runs just that attempt, with just that attempt's token.

#[cfg_attr(not(target_os = "linux"), path = "../platform/no_kubernetes.rs")]
mod kubernetes;
mod launcher;
mod order;
mod patience;
mod pool;
mod scalars;
mod settings;
mod shepherd;
mod slurm;
mod trials;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use secrecy::SecretString;
use sha2::{Digest, Sha256};
use weft_protocol::{AttemptId, Engine};

use self::order::Order;
use self::patience::Patience;
use self::pool::Pool;
pub use self::settings::InvalidPools;
use self::settings::Settings;
pub use self::trials::{PoolTrials, try_pools};
use crate::Stop;

#[derive(Clone, Debug)]
pub struct LauncherConfig {
    pub url: String,
    pub token: SecretString,
    /// Each pool is the runner `NAME/POOL`. One launcher at a time may have a name.
    pub name: String,
    /// For every pool.
    pub tags: Vec<String>,
    pub pools: Option<PathBuf>,
    pub scheduler: Scheduler,
}

#[derive(Clone, Debug)]
pub enum Scheduler {
    /// `worker_image` brings the worker into each pod.
    Kubernetes {
        worker_image: String,
    },
    Slurm,
}

/// Runs until it is stopped. Its jobs carry on without it, and the next launcher of that name adopts them.
pub async fn launch(config: LauncherConfig, stop: Stop) -> anyhow::Result<()> {
    let settings = Settings::read(config.pools.as_deref(), config.scheduler.engine())?;
    let url = settings.url.clone().unwrap_or_else(|| config.url.clone());
    let (prefix, patience) = (config.job_prefix(), settings.patience());
    match &config.scheduler {
        Scheduler::Kubernetes { worker_image } => {
            let cluster = kubernetes::Kubernetes::connect(settings, prefix, worker_image).await?;
            launcher::run(&config, cluster, url, patience, &stop).await
        }
        Scheduler::Slurm => {
            let cluster = slurm::Slurm::new(settings, &prefix)?;
            launcher::run(&config, cluster, url, patience, &stop).await
        }
    }
}

impl Scheduler {
    fn engine(&self) -> Engine {
        match self {
            Self::Kubernetes { .. } => Engine::Kubernetes,
            Self::Slurm => Engine::Slurm,
        }
    }
}

impl LauncherConfig {
    /// Starts the name of each of this launcher's native jobs, and of no other's.
    fn job_prefix(&self) -> String {
        format!(
            "weft-{}",
            &hex::encode(Sha256::digest(format!(
                "{} {}",
                self.url.trim_end_matches('/'),
                self.name
            )))[..8]
        )
    }
}

trait Cluster {
    /// What it needs to know of a pool to place a job there.
    type Placement: Clone;

    async fn pools(&self) -> anyhow::Result<Vec<Pool<Self::Placement>>>;

    async fn submit(&self, pool: &Pool<Self::Placement>, order: &Order) -> anyhow::Result<()>;

    /// This launcher's native jobs.
    async fn jobs(&self) -> anyhow::Result<HashMap<AttemptId, Native>>;

    /// Returns when it is time to call [`Self::jobs`] again, which has failed `failures` times in a row.
    async fn until_next_listing(&self, failures: u32);

    /// Ends and removes a job. One that is not there is no error.
    async fn remove(&self, attempt: AttemptId) -> anyhow::Result<()>;

    /// The path at which a job can leave a short report. `shared` is a folder that the launcher can read.
    fn report_path(&self, shared: &Path, job: AttemptId) -> PathBuf;

    /// What a job that has ended left there.
    fn report(&self, shared: &Path, job: AttemptId) -> Option<String>;
}

/// Where a native job stands, with the scheduler's reason.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Native {
    Waiting(Wait, String),
    Running,
    /// It cannot succeed, through the pipeline's fault.
    Failed(String),
    Ended(String),
}

/// What a job that has not started is waiting for. Each has its own [limit](Patience).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Wait {
    /// Other jobs have what it needs.
    Turn,
    /// No node could take it even if idle, though the cluster may add one.
    Node,
    /// Something is wrong, which time may or may not mend.
    Mending,
}

impl Native {
    /// The reason of a job that the cluster has not yet spoken of.
    const JUST_SUBMITTED: &str = "handed to the cluster";

    /// How a job stands in a listing that was asked for after it was submitted.
    fn among(jobs: &HashMap<AttemptId, Self>, job: AttemptId) -> Self {
        let removed = || Self::Ended("its job was removed from the cluster".to_owned());
        jobs.get(&job).cloned().unwrap_or_else(removed)
    }

    fn queued(why: impl Into<String>) -> Self {
        Self::Waiting(Wait::Turn, why.into())
    }

    fn stuck(why: impl Into<String>) -> Self {
        Self::Waiting(Wait::Mending, why.into())
    }
}
