//! Finds this machine's GPUs and toolkits, and reads how its GPUs are doing.

mod amd;
mod anonymity;
mod apple;
pub(crate) mod capacity;
mod capture;
mod intel;
mod nvidia;
mod nvml;
#[cfg(test)]
mod properties;
mod smi;
mod system;
#[cfg(test)]
mod tests;
mod toolkits;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;
use weft_pipelines::{Vendor, Version};
use weft_protocol::Gpu;

pub use self::capture::Capture;
pub(crate) use self::intel::NUMBERING as INTEL_NUMBERING;
use self::system::System;
pub(crate) use self::toolkits::compiler;
use crate::config::HostConfig;
use crate::{blocking, platform, tool};

/// Something that keeps this machine from running some jobs.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub what: String,
    pub fix: String,
    /// Something is broken, and not merely absent.
    pub serious: bool,
}

impl Problem {
    pub(crate) fn new(what: impl Into<String>, fix: &str, serious: bool) -> Self {
        Self {
            what: what.into(),
            fix: fix.to_owned(),
            serious,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct InstalledToolkit {
    pub vendor: Vendor,
    pub version: Version,
    /// The folder that holds its `bin`.
    pub root: Option<PathBuf>,
}

impl InstalledToolkit {
    /// The folders outside its own whose libraries its programs load.
    pub(crate) fn companion_libraries(&self) -> Vec<PathBuf> {
        toolkits::companion_libraries(&System::at(Path::new("/")), self)
    }
}

/// The toolkits that are installed on this machine.
pub async fn toolkits() -> Vec<InstalledToolkit> {
    toolkits::find(&System::at(Path::new("/")), &mut Vec::new()).await
}

#[derive(Clone, Debug)]
pub(crate) struct Device {
    pub gpu: Gpu,
    /// Its name in the vendor's visibility variable.
    pub visible_as: String,
    /// The device files that a confined job needs for it.
    pub nodes: Vec<PathBuf>,
    pub is_tegra: bool,
    /// The driver's figure for its memory in use includes what others may rightly hold: its card's other slices or
    /// partitions, the operating system, or a neighbour on a shared GPU.
    pub shares_memory: bool,
    pub probe: Probe,
}

/// Where a GPU's health is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Probe {
    /// Nowhere: it counts as healthy.
    None,
    /// A MIG slice is as healthy as its card.
    Nvidia {
        uuid: String,
    },
    /// So is a partition.
    Amd {
        node: PathBuf,
        card: PathBuf,
    },
    Intel {
        card: PathBuf,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reading {
    /// It is gone, or has had a fatal error.
    pub fault: Option<String>,
    /// Uncorrected memory errors since its last reset.
    pub ecc_errors: u64,
    /// Used and total.
    pub memory_mib: Option<(u64, u64)>,
}

impl Reading {
    pub(crate) fn faulty(why: impl Into<String>) -> Self {
        Self {
            fault: Some(why.into()),
            ..Self::default()
        }
    }
}

impl Device {
    pub(crate) fn new(vendor: Vendor, arch: &str, visible_as: &str) -> Self {
        let (id, arch) = (format!("{vendor}{visible_as}"), arch.to_owned());
        let gpu = Gpu {
            id,
            vendor,
            arch,
            product: None,
            memory_mib: None,
            driver: None,
            quarantine: None,
        };
        Self {
            gpu,
            visible_as: visible_as.to_owned(),
            nodes: Vec::new(),
            is_tegra: false,
            shares_memory: false,
            probe: Probe::None,
        }
    }

    pub(crate) fn nodes_of(devices: &[Self]) -> Vec<PathBuf> {
        let mut nodes: Vec<PathBuf> = devices
            .iter()
            .flat_map(|device| device.nodes.clone())
            .collect();
        nodes.sort();
        nodes.dedup();
        nodes
    }

    /// As its vendor counts it. For a MIG slice, its card's.
    pub(crate) fn number(&self) -> &str {
        let id = self.gpu.id.trim_start_matches(self.gpu.vendor.as_str());
        id.split(':').next().unwrap_or(id)
    }

    /// Whether a list in the vendor's visibility variable names it or its card, by number or by the start of a UUID.
    fn is_named_in(&self, list: &str) -> bool {
        let id = self.gpu.id.trim_start_matches(self.gpu.vendor.as_str());
        let card = match &self.probe {
            Probe::Nvidia { uuid } => uuid,
            _ => &self.visible_as,
        };
        list.split(',').map(str::trim).any(|entry| {
            let is_uuid = entry.contains('-') && !entry.starts_with('-');
            [id, self.number()].contains(&entry)
                || is_uuid && (self.visible_as.starts_with(entry) || card.starts_with(entry))
        })
    }
}

pub(crate) fn visibility_variable(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Nvidia => "CUDA_VISIBLE_DEVICES",
        Vendor::Amd => "ROCR_VISIBLE_DEVICES",
        Vendor::Intel => "ZE_AFFINITY_MASK",
        // A Mac has one GPU, and Metal reads no such variable. This one only tells a job that the GPU is its own.
        Vendor::Apple => "WEFT_APPLE_GPU",
    }
}

pub(crate) struct Inventory {
    pub devices: Vec<Device>,
    pub toolkits: Vec<InstalledToolkit>,
    pub declared: bool,
    pub problems: Vec<Problem>,
    /// The device files of every AMD GPU that ROCm can see, even those that the worker was told to leave alone.
    pub amd_nodes: Vec<PathBuf>,
    /// Some NVIDIA card has MIG on, so CUDA does not number the cards as NVML does.
    pub has_mig: bool,
    system: System,
}

impl Inventory {
    fn empty(system: System) -> Self {
        Self {
            devices: Vec::new(),
            toolkits: Vec::new(),
            declared: false,
            problems: Vec::new(),
            amd_nodes: Vec::new(),
            has_mig: false,
            system,
        }
    }

    pub(crate) async fn take(config: &HostConfig) -> Self {
        let system = System::at(&config.system_root);
        if !config.gpus.is_empty() || !config.toolkits.is_empty() {
            return Self::declared(system, config);
        }
        let mut found = Self::detect(system).await;
        for device in &mut found.devices {
            device.shares_memory |= config.shared_gpus;
        }
        found
    }

    async fn detect(system: System) -> Self {
        let mut found = Self::empty(system.clone());
        found.toolkits = toolkits::find(&system, &mut found.problems).await;
        nvidia::detect(&system, &mut found).await;
        amd::detect(&system, &mut found);
        intel::detect(&system, &mut found).await;
        apple::detect(&system, &mut found).await;
        for vendor in Vendor::ON_LINUX {
            found.obey_visibility_variable(vendor);
        }
        found
    }

    /// So a worker can be given some of a machine's GPUs, as any other program can.
    fn obey_visibility_variable(&mut self, vendor: Vendor) {
        let variable = visibility_variable(vendor);
        let Some(list) = self.system.variable(variable) else {
            return;
        };
        let is_left_out =
            |device: &mut Device| device.gpu.vendor == vendor && !device.is_named_in(&list);
        let left_out = (self.devices.extract_if(.., is_left_out))
            .map(|device| device.gpu.id)
            .join(", ");
        if !left_out.is_empty() {
            self.problems.push(Problem::new(
                format!("{variable}={list} leaves out {left_out}"),
                "to offer every GPU, unset that variable",
                false,
            ));
        }
    }

    fn declared(system: System, config: &HostConfig) -> Self {
        let devices = config.gpus.iter().enumerate().map(|(position, gpu)| {
            let number = config.gpus[..position]
                .iter()
                .filter(|earlier| earlier.vendor == gpu.vendor)
                .count();
            let mut device = Device::new(gpu.vendor, &gpu.arch, &number.to_string());
            device.gpu.id = position.to_string();
            device.gpu.memory_mib = gpu.memory_mib;
            device.nodes = match gpu.vendor {
                Vendor::Nvidia => nvidia::nodes(&system, None),
                Vendor::Amd => vec!["/dev/kfd".into(), "/dev/dri".into()],
                Vendor::Intel => vec!["/dev/dri".into()],
                Vendor::Apple => Vec::new(),
            };
            device
        });
        let toolkits = config
            .toolkits
            .iter()
            .map(|toolkit| toolkit.0.clone())
            .collect();
        Self {
            devices: devices.collect(),
            toolkits,
            declared: true,
            ..Self::empty(system)
        }
    }

    pub(crate) async fn read(&self, device: &Device) -> Reading {
        let (system, nodes) = (self.system.clone(), device.nodes.clone());
        let reading = async {
            let mut reading = match device.probe.clone() {
                Probe::None => Reading::default(),
                Probe::Nvidia { uuid } => nvidia::read(&system, &uuid, &device.gpu.id).await,
                Probe::Amd { node, card } => {
                    blocking(move || amd::read(&system, &node, &card, &nodes)).await
                }
                Probe::Intel { card } => {
                    blocking(move || intel::read(&system, &card, &nodes)).await
                }
            };
            reading.memory_mib.take_if(|_| device.shares_memory);
            reading
        };
        let hung = |_| {
            Reading::faulty(format!(
                "its driver did not answer within {} s",
                tool::PATIENCE.as_secs()
            ))
        };
        tokio::time::timeout(tool::PATIENCE, reading)
            .await
            .unwrap_or_else(hung)
    }
}

/// Why the first of these device files that cannot be opened cannot.
fn closed_node(system: &System, nodes: &[PathBuf]) -> Option<String> {
    nodes.iter().find_map(|node| {
        let error = system.try_opening(node).err()?;
        let advice = match error {
            system::ACCESS_DENIED => "; the worker's user needs the `render` group",
            _ => "",
        };
        Some(format!(
            "{}: {}{advice}",
            node.display(),
            platform::describe_error(error)
        ))
    })
}

/// Whether the PCI bus holds a display controller or an accelerator of this vendor, with a driver or without.
fn is_on_bus(system: &System, vendor_id: &str) -> bool {
    let devices = system.entries(system.path("sys/bus/pci/devices"), "");
    devices.iter().any(|device| {
        (system.text(device.join("vendor"))).is_some_and(|id| id == vendor_id)
            && (system.text(device.join("class")))
                .is_some_and(|class| class.starts_with("0x03") || class.starts_with("0x12"))
    })
}
