//! Like nodes of a cluster, offered to the server as one runner.

use std::collections::BTreeSet;

use itertools::Itertools;
use weft_pipelines::{Cpu, Vendor, Version, catalog};
use weft_protocol::worker::{ANY_SHM_SIZE, GPU_CELLS_ONLY};
use weft_protocol::{Engine, Gpu, Machine, Toolkit};

use crate::InstalledToolkit;
use crate::host::MIG_TAG;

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
    /// Whether a pool with GPUs takes cells without. `None` until [`keep_gpus_for_gpu_cells`] decides.
    pub cpu_cells: Option<bool>,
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

/// Where neither its own `cpu_cells` nor the file's says, a pool with GPUs takes no cells without if a pool without GPUs can take them all.
/// Such a cell would hold or start a GPU node, and some sites refuse it there.
pub(super) fn keep_gpus_for_gpu_cells<P>(pools: &mut [Pool<P>], cpu_cells: Option<bool>) {
    let is_needed = |pool: &Pool<P>| !pools.iter().any(|other| other.can_stand_in_for(pool));
    let defaults = pools.iter().map(is_needed).collect_vec();
    for (pool, default) in pools.iter_mut().zip(defaults) {
        pool.cpu_cells.get_or_insert(cpu_cells.unwrap_or(default));
    }
}

impl<P> Pool<P> {
    /// Whether it has no GPUs, and all else that `other` offers to a cell without any, apart from the size of its nodes.
    fn can_stand_in_for(&self, other: &Self) -> bool {
        let has_toolkit = |wanted: &InstalledToolkit| {
            let mut own = self.toolkits.iter();
            own.any(|own| own.vendor == wanted.vendor && own.version.starts_with(&wanted.version))
        };
        let has_tag = |tag: &String| {
            self.tags.contains(tag) || tag == MIG_TAG || !catalog::product_tags(tag).is_empty()
        };
        self.gpus.is_none()
            && self.cpu == other.cpu
            && self.containers >= other.containers
            && self.sandbox >= other.sandbox
            && other.toolkits.iter().all(has_toolkit)
            && other.tags.iter().all(has_tag)
    }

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
        let is_for_gpu_cells = self.gpus.is_some() && self.cpu_cells == Some(false);
        let own = ["linux", self.cpu.as_str(), self.engine.as_str()].map(String::from);
        let tags: BTreeSet<_> = products
            .chain(own)
            .chain(is_for_gpu_cells.then(|| GPU_CELLS_ONLY.to_owned()))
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
            // A pod's /dev/shm is as large as its memory.
            image_options: Vec::from_iter(
                (self.engine == Engine::Kubernetes).then(|| ANY_SHM_SIZE.to_owned()),
            ),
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
