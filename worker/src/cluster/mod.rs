//! Hands cells to a cluster's scheduler. For each attempt a launcher submits one native job, in which the ordinary
//! worker runs just that attempt, with just that attempt's token.

mod kubernetes;
mod launcher;
mod pool;
mod scalars;
mod settings;
mod shepherd;
mod slurm;

use std::collections::HashMap;
use std::path::PathBuf;

use secrecy::SecretString;
use sha2::{Digest, Sha256};
use weft_protocol::AttemptId;
use weft_protocol::worker::Assignment;

use self::pool::Pool;
pub use self::settings::InvalidPools;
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
    match &config.scheduler {
        Scheduler::Kubernetes { worker_image } => {
            launcher::run(
                &config,
                kubernetes::Kubernetes::connect(&config, worker_image).await?,
                &stop,
            )
            .await
        }
        Scheduler::Slurm => launcher::run(&config, slurm::Slurm::new(&config)?, &stop).await,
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

    async fn submit(
        &self,
        pool: &Pool<Self::Placement>,
        assignment: &Assignment,
    ) -> anyhow::Result<()>;

    /// This launcher's native jobs.
    async fn jobs(&self) -> anyhow::Result<HashMap<AttemptId, Native>>;

    /// Ends and removes a job. One that is not there is no error.
    async fn remove(&self, attempt: AttemptId) -> anyhow::Result<()>;
}

/// Where a native job stands, with the scheduler's reason.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Native {
    Queued(String),
    /// It has its place and cannot start, which time may or may not mend.
    Stuck(String),
    /// It never will start, through the pipeline's fault.
    Invalid(String),
    Running,
    Ended(String),
}
