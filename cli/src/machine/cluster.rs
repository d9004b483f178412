//! The flags that choose a cluster, which `worker` and `doctor` share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use weft_protocol::Engine;
use weft_worker::{HostConfig, InvalidPools, Scheduler};

use crate::exit::Failure;

pub(crate) const BELONGS_IN_POOLS: &str =
    "a cluster's GPUs, toolkits and caps belong in the file that --pools names";

#[derive(clap::Args)]
pub(crate) struct ClusterFlags {
    /// Where jobs run: here, or in a cluster to which this process hands them
    #[arg(long, env = "WEFT_ENGINE", default_value = "host")]
    #[arg(value_parser = PossibleValuesParser::new(["host", "kubernetes", "slurm"]).try_map(|word| word.parse::<Engine>()))]
    pub engine: Engine,
    /// A cluster's pools, in YAML [default for Kubernetes: discovered from its nodes]
    #[arg(long, env = "WEFT_POOLS", value_name = "FILE")]
    pub pools: Option<PathBuf>,
    /// For Kubernetes: the image built from Weft's Dockerfile, which brings the worker into each pod
    #[arg(long, env = "WEFT_WORKER_IMAGE", value_name = "IMAGE")]
    worker_image: Option<String>,
}

impl ClusterFlags {
    /// `None` if jobs run on this machine.
    pub(crate) fn scheduler(&self, host: &HostConfig) -> Result<Option<Scheduler>, Failure> {
        match (self.engine, self.worker_image.clone()) {
            (Engine::Host, _) if self.pools.is_some() => {
                Err(Failure::usage("--pools needs --engine kubernetes or slurm"))
            }
            (Engine::Host, _) => Ok(None),
            _ if !host.gpus.is_empty() || !host.toolkits.is_empty() => {
                Err(Failure::usage(BELONGS_IN_POOLS))
            }
            (Engine::Kubernetes, None) => Err(Failure::usage(
                "--engine kubernetes needs --worker-image, the image built from Weft's Dockerfile",
            )),
            (Engine::Kubernetes, Some(worker_image)) => {
                Ok(Some(Scheduler::Kubernetes { worker_image }))
            }
            (Engine::Slurm, _) => Ok(Some(Scheduler::Slurm)),
        }
    }
}

/// A mistake in the file of pools is one of usage.
pub(crate) fn failure(error: anyhow::Error) -> Failure {
    match error.is::<InvalidPools>() {
        true => Failure::Usage(error),
        false => error.into(),
    }
}
