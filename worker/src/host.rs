//! This machine, as the jobs that run on it share it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use futures::future::join_all;
use tokio::sync::{OnceCell, watch};
use weft_pipelines::{Cpu, catalog};
use weft_protocol::{Gpu, Machine, Toolkit};

use crate::config::HostConfig;
use crate::container::Engine;
use crate::detect::{Device, Inventory, Reading, capacity};
use crate::files::{Layout, Storage};
use crate::health::{self, Health, Sickness};
use crate::job::Slots;
use crate::keeper::{Keeper, Launch};
use crate::sandbox::Sandbox;
use crate::{blocking, files, fixed_path, keeper};

/// A driver frees a process's memory a little after the process has gone.
const MEMORY_SETTLES: Duration = Duration::from_secs(5);

/// The tag of a runner that offers MIG slices.
pub(crate) const MIG_TAG: &str = "mig";

pub(crate) struct Host {
    pub config: HostConfig,
    pub data_dir: PathBuf,
    pub inventory: Inventory,
    pub engine: Option<Engine>,
    pub sandbox: Option<Sandbox>,
    pub storage: Arc<Storage>,
    pub slots: Slots,
    /// The worker's variables that jobs inherit.
    pub inherited: Vec<(String, String)>,
    /// Its watchers hear only of what changes the machine's offer.
    pub condition: watch::Sender<Condition>,
    /// Whether a job on the host can have a mount namespace. It is tried when first needed.
    can_mount: OnceCell<bool>,
    cpu: Cpu,
    cpus: Option<u32>,
    pub memory_mib: Option<u64>,
    _lock: File,
}

#[derive(Debug, thiserror::Error)]
#[error("another worker uses {}; give each its own --data-dir", .0.display())]
pub(crate) struct FolderInUse(PathBuf);

#[derive(Default)]
pub(crate) struct Condition {
    pub health: Health,
    /// Why there is no room for a job.
    pub disk_full: Option<String>,
}

impl Host {
    /// Takes the data folder, sweeps what an earlier worker left, and looks at the machine.
    pub(crate) async fn open(config: HostConfig, data_dir: &Path) -> anyhow::Result<Self> {
        let config = config.for_this_system()?;
        let cpu = std::env::consts::ARCH
            .parse()
            .ok()
            .context("a worker needs an x64 or arm64 CPU")?;
        let unusable = || {
            format!(
                "cannot use {} as the data folder; choose another --data-dir",
                data_dir.display()
            )
        };
        let data_dir = Layout(data_dir).create().with_context(unusable)?;
        let lock = File::create(data_dir.join("lock")).with_context(unusable)?;
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => anyhow::bail!(FolderInUse(data_dir)),
            locked => locked.with_context(unusable)?,
        }

        let folder = data_dir.clone();
        let strays = blocking(move || keeper::kill_strays(&folder));
        let ((), mut inventory, engine) = tokio::join!(
            strays,
            Inventory::take(&config),
            Engine::find(config.containers, &data_dir)
        );
        let storage = Arc::new(Storage::new(&data_dir, &config));
        for slot in fs::read_dir(Layout(&data_dir).slots())? {
            storage.discard(&slot?.path());
        }
        let sandbox = Sandbox::find(&config, &inventory.toolkits, &data_dir).await;
        inventory.problems.extend(
            engine
                .as_ref()
                .err()
                .into_iter()
                .chain(sandbox.as_ref().err())
                .cloned(),
        );

        let host = Self {
            engine: engine.ok().flatten(),
            sandbox: sandbox.ok().flatten(),
            slots: Slots::new(Layout(&data_dir).slots()),
            inherited: crate::job::inherited(&config.pass_env),
            condition: watch::Sender::default(),
            can_mount: OnceCell::new(),
            cpus: config.cpus.or_else(capacity::cpus),
            memory_mib: config
                .memory_mib
                .or_else(|| capacity::memory_mib(&config.system_root)),
            _lock: lock,
            config,
            data_dir,
            inventory,
            storage,
            cpu,
        };
        host.probe(&host.inventory.devices).await;
        host.check_disk().await;
        Ok(host)
    }

    /// What it offers now, with the default number of slots and its own tags.
    pub(crate) fn machine(&self) -> Machine {
        let condition = self.condition.borrow();
        let gpus = self.inventory.devices.iter().map(|device| {
            let quarantine = condition
                .health
                .quarantine(&device.gpu.id)
                .map(|sickness| sickness.why.clone());
            Gpu {
                quarantine,
                ..device.gpu.clone()
            }
        });
        let gpus: Vec<Gpu> = gpus.collect();
        let products = gpus
            .iter()
            .filter_map(|gpu| gpu.product.as_deref())
            .flat_map(catalog::product_tags);
        let tags: BTreeSet<String> = products
            .chain(gpus.iter().any(Gpu::is_slice).then(|| MIG_TAG.to_owned()))
            .chain([std::env::consts::OS, self.cpu.as_str()].map(String::from))
            .collect();
        let toolkits = self.inventory.toolkits.iter();
        Machine {
            engine: weft_protocol::Engine::Host,
            os: std::env::consts::OS.to_owned(),
            cpu: self.cpu,
            tags: tags.into_iter().collect(),
            slots: gpus.len().max(1) as u32,
            gpus,
            max_gpus_per_job: None,
            cpus: self.cpus,
            memory_mib: self.memory_mib,
            toolkits: toolkits
                .map(|kit| Toolkit {
                    vendor: kit.vendor,
                    version: kit.version.clone(),
                })
                .collect(),
            declared: self.inventory.declared,
            containers: self.engine.is_some(),
            image_options: self.config.image_options.clone(),
            sandbox: self.sandbox.is_some(),
            paused: condition.disk_full.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            protocol: weft_protocol::worker::PROTOCOL,
        }
    }

    /// Whether a job with no container or sandbox can see its workspace at the fixed path now.
    pub(crate) async fn offers_fixed_path(&self) -> bool {
        let trial = async || {
            let launch = Launch {
                argv: ["/bin/sh", "-c", ":"].map(String::from).into(),
                folder: self.data_dir.clone(),
                at_fixed_path: true,
                ..Launch::default()
            };
            Keeper::succeeds(&self.config.program, launch).await
        };
        fixed_path::prepare() && matches!(self.can_mount.get_or_try_init(trial).await, Ok(true))
    }

    /// Reads the GPUs, and quarantines or releases them.
    pub(crate) async fn probe(&self, devices: &[Device]) {
        join_all(devices.iter().map(|device| self.probe_one(device))).await;
    }

    async fn probe_one(&self, device: &Device) {
        let was_in_use = self.condition.borrow().health.is_in_use(&device.gpu.id);
        let mut reading = self.inventory.read(device).await;
        // Its job may have ended while the driver answered.
        reading.memory_mib.take_if(|_| was_in_use);
        self.record(&device.gpu.id, &reading);
    }

    /// The probe after a job, which gives its memory time to be freed.
    pub(crate) async fn release(&self, devices: &[Device]) {
        join_all(devices.iter().map(|device| self.release_one(device))).await;
    }

    async fn release_one(&self, device: &Device) {
        let (mut reading, deadline) = (
            self.inventory.read(device).await,
            Instant::now() + MEMORY_SETTLES,
        );
        while health::is_occupied(&reading) && Instant::now() < deadline {
            tokio::time::sleep(MEMORY_SETTLES / 20).await;
            reading = self.inventory.read(device).await;
        }
        self.set_in_use(std::slice::from_ref(device), false);
        self.record(&device.gpu.id, &reading);
    }

    fn record(&self, gpu: &str, reading: &Reading) {
        if self
            .condition
            .send_if_modified(|condition| condition.health.record(gpu, reading))
        {
            match self.condition.borrow().health.quarantine(gpu) {
                Some(sickness) => tracing::warn!(gpu, "quarantined a GPU: {}", sickness.why),
                None => tracing::info!(gpu, "a GPU is healthy again"),
            }
        }
    }

    pub(crate) fn set_in_use(&self, devices: &[Device], in_use: bool) {
        self.condition.send_if_modified(|condition| {
            devices
                .iter()
                .for_each(|device| condition.health.set_in_use(&device.gpu.id, in_use));
            false
        });
    }

    /// The quarantined ones among `devices`, by id.
    pub(crate) fn sick(&self, devices: &[Device]) -> Vec<(String, Sickness)> {
        let condition = self.condition.borrow();
        let ids = devices.iter().map(|device| &device.gpu.id);
        ids.filter_map(|id| Some((id.clone(), condition.health.quarantine(id)?.clone())))
            .collect()
    }

    /// Makes room if the disk is short of it, and pauses the worker if that was not enough.
    pub(crate) async fn check_disk(&self) {
        let mut full = self.storage.shortage();
        if full.is_some() {
            self.prune().await;
            full = self.storage.shortage();
        }
        self.condition.send_if_modified(|condition| {
            match (&condition.disk_full, &full) {
                (None, Some(why)) => tracing::warn!("taking no jobs: {why}"),
                (Some(_), None) => tracing::info!("the disk has room again"),
                _ => return false,
            }
            condition.disk_full = full;
            true
        });
    }

    pub(crate) async fn prune(&self) {
        let storage = Arc::clone(&self.storage);
        blocking(move || storage.prune()).await;
    }

    /// Probes the GPUs and watches the disk, for as long as it is polled.
    pub(crate) async fn watch_over(&self) -> std::convert::Infallible {
        async fn every<F: Future<Output = ()>>(period: Duration, duty: impl Fn() -> F) {
            loop {
                tokio::time::sleep(period).await;
                duty().await;
            }
        }
        self.prune().await;
        tokio::join!(
            every(self.config.probe_every, || self
                .probe(&self.inventory.devices)),
            every(Duration::from_secs(2), || self.check_disk()),
            every(Duration::from_secs(60), || async {
                self.slots.close_idle()
            }),
            every(files::PRUNE_EVERY, || self.prune()),
        );
        std::future::pending().await
    }
}
