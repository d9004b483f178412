//! Like nodes of a cluster, offered to the server as one runner.

use std::collections::BTreeSet;

use itertools::Itertools;
use weft_pipelines::{Cpu, Vendor, Version, catalog};
use weft_protocol::{Engine, Gpu, Machine, Toolkit};

use crate::InstalledToolkit;

/// As many GPUs as the server lets a runner have.
pub(super) const MAX_CAP: u32 = 4096;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pool<P> {
    pub name: String,
    pub engine: Engine,
    pub cpu: Cpu,
    pub gpus: Option<PoolGpus>,
    /// Of its largest node, where that is known.
    pub cpus: Option<u32>,
    pub memory_mib: Option<u64>,
    /// The most GPUs in use at once. It also bounds the jobs.
    pub cap: u32,
    pub tags: Vec<String>,
    pub toolkits: Vec<InstalledToolkit>,
    pub declared: bool,
    pub containers: bool,
    pub sandbox: bool,
    pub placement: P,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct PoolGpus {
    pub vendor: Vendor,
    pub arch: String,
    pub product: Option<String>,
    pub memory_mib: Option<u64>,
    pub driver: Option<Version>,
    pub per_node: u32,
}

impl<P> Pool<P> {
    /// Its GPUs are only numbers to count against the cap: the scheduler chooses the real ones.
    pub(super) fn machine(&self, more_tags: &[String], paused: Option<String>) -> Machine {
        let numbered = |gpus: &PoolGpus, number: u32| Gpu {
            id: number.to_string(),
            vendor: gpus.vendor,
            arch: gpus.arch.clone(),
            product: gpus.product.clone(),
            memory_mib: gpus.memory_mib,
            driver: gpus.driver.clone(),
            quarantine: None,
        };
        let products = self
            .gpus
            .iter()
            .filter_map(|gpus| gpus.product.as_deref())
            .flat_map(catalog::product_tags);
        let own = ["linux", self.cpu.as_str(), self.engine.as_str()].map(String::from);
        let tags: BTreeSet<_> = products
            .chain(own)
            .chain(self.tags.iter().chain(more_tags).cloned())
            .collect();
        Machine {
            engine: self.engine,
            os: "linux".to_owned(),
            cpu: self.cpu,
            tags: tags.into_iter().collect(),
            slots: self.cap,
            gpus: self
                .gpus
                .iter()
                .flat_map(|gpus| (0..self.cap).map(|number| numbered(gpus, number)))
                .collect(),
            max_gpus_per_job: self.gpus.as_ref().map(|gpus| gpus.per_node),
            cpus: self.cpus,
            memory_mib: self.memory_mib,
            toolkits: self
                .toolkits
                .iter()
                .map(|it| Toolkit {
                    vendor: it.vendor,
                    version: it.version.clone(),
                })
                .collect(),
            declared: self.declared,
            containers: self.containers,
            image_options: Vec::new(),
            sandbox: self.sandbox,
            paused,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            protocol: weft_protocol::worker::PROTOCOL,
        }
    }

    /// The variables that tell a job's worker of the pool's toolkits.
    pub(super) fn worker_env(&self) -> Option<(&'static str, String)> {
        let spelled = |toolkit: &InstalledToolkit| {
            let folder = toolkit
                .root
                .as_ref()
                .map(|root| format!(":{}", root.display()))
                .unwrap_or_default();
            format!(
                "{}={}{folder}",
                toolkit.vendor.toolkit_name(),
                toolkit.version
            )
        };
        (!self.toolkits.is_empty())
            .then(|| ("WEFT_TOOLKITS", self.toolkits.iter().map(spelled).join(",")))
    }
}
