//! Finds this machine's GPUs and toolkits, and reads how its GPUs are doing.

mod amd;
pub(crate) mod capacity;
mod intel;
mod nvidia;
mod nvml;
#[cfg(test)]
mod properties;
mod smi;
#[cfg(test)]
mod tests;
mod toolkits;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use weft_pipelines::{Vendor, Version};
use weft_protocol::Gpu;

pub(crate) use self::intel::NUMBERING as INTEL_NUMBERING;
use crate::config::HostConfig;
use crate::{blocking, tool};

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

/// The toolkits that are installed on this machine.
pub async fn toolkits() -> Vec<InstalledToolkit> {
    toolkits::find(Path::new("/")).await
}

#[derive(Clone, Debug)]
pub(crate) struct Device {
    pub gpu: Gpu,
    /// Its name in the vendor's visibility variable.
    pub visible_as: String,
    /// The device files that a confined job needs for it.
    pub nodes: Vec<PathBuf>,
    pub is_tegra: bool,
    pub probe: Probe,
}

/// Where a GPU's health is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Probe {
    /// Nowhere: it counts as healthy.
    None,
    /// A MIG slice is as healthy as its card, whose memory it shares with other jobs.
    Nvidia {
        uuid: String,
        whole_card: bool,
    },
    Amd {
        node: PathBuf,
        card: PathBuf,
        kfd: PathBuf,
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

    /// Whether a list in the vendor's visibility variable names it, by number or by the start of its UUID.
    fn is_named_in(&self, list: &str) -> bool {
        let number = self.gpu.id.trim_start_matches(self.gpu.vendor.as_str());
        let is_uuid = |entry: &str| entry.contains('-') && !entry.starts_with('-');
        list.split(',')
            .map(str::trim)
            .any(|entry| entry == number || is_uuid(entry) && self.visible_as.starts_with(entry))
    }
}

pub(crate) fn visibility_variable(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Nvidia => "CUDA_VISIBLE_DEVICES",
        Vendor::Amd => "ROCR_VISIBLE_DEVICES",
        Vendor::Intel => "ZE_AFFINITY_MASK",
    }
}

#[derive(Default)]
pub(crate) struct Inventory {
    pub devices: Vec<Device>,
    pub toolkits: Vec<InstalledToolkit>,
    pub declared: bool,
    pub problems: Vec<Problem>,
    nvml: Option<Arc<nvml::Library>>,
}

impl Inventory {
    pub(crate) async fn take(config: &HostConfig) -> Self {
        let root = &config.system_root;
        if !config.gpus.is_empty() || !config.toolkits.is_empty() {
            return Self::declared(config);
        }
        let mut found = Self {
            toolkits: toolkits::find(root).await,
            ..Self::default()
        };
        nvidia::detect(root, &mut found).await;
        amd::detect(root, &mut found);
        intel::detect(root, &mut found).await;
        // So a worker can be given some of a machine's GPUs, as any other program can.
        found.devices.retain(|device| {
            std::env::var(visibility_variable(device.gpu.vendor))
                .ok()
                .is_none_or(|list| device.is_named_in(&list))
        });
        found
    }

    fn declared(config: &HostConfig) -> Self {
        let devices = config.gpus.iter().enumerate().map(|(position, gpu)| {
            let number = config.gpus[..position]
                .iter()
                .filter(|earlier| earlier.vendor == gpu.vendor)
                .count();
            let mut device = Device::new(gpu.vendor, &gpu.arch, &number.to_string());
            device.gpu.id = position.to_string();
            device.gpu.memory_mib = gpu.memory_mib;
            device.nodes = match gpu.vendor {
                Vendor::Nvidia => nvidia::nodes(&config.system_root, None),
                Vendor::Amd => vec!["/dev/kfd".into(), "/dev/dri".into()],
                Vendor::Intel => vec!["/dev/dri".into()],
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
            ..Self::default()
        }
    }

    pub(crate) async fn read(&self, device: &Device) -> Reading {
        let (probe, nvml) = (device.probe.clone(), self.nvml.clone());
        let reading = async {
            match (probe, nvml) {
                (Probe::None, _) => Reading::default(),
                (Probe::Amd { node, card, kfd }, _) => {
                    blocking(move || amd::read(&node, &card, &kfd)).await
                }
                (Probe::Intel { card }, _) => intel::read(&card),
                (Probe::Nvidia { uuid, whole_card }, nvml) => {
                    let reading = match nvml {
                        Some(nvml) => blocking(move || nvml.read(&uuid)).await,
                        // A busy machine can fail to run a program once, and that must not end a job.
                        None => match smi::read(&uuid).await {
                            Reading { fault: Some(_), .. } => smi::read(&uuid).await,
                            sound => sound,
                        },
                    };
                    Reading {
                        memory_mib: reading.memory_mib.filter(|_| whole_card),
                        ..reading
                    }
                }
            }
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

fn read_text(path: impl AsRef<Path>) -> Option<String> {
    Some(
        String::from_utf8_lossy(&std::fs::read(path).ok()?)
            .trim_start_matches('\u{feff}')
            .trim()
            .to_owned(),
    )
}

/// The entries of `folder` whose names start with `prefix`, in order.
fn entries(folder: impl AsRef<Path>, prefix: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let named = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    let mut paths: Vec<PathBuf> = named.map(|entry| entry.path()).collect();
    // Shorter names first, so that 2 comes before 10.
    paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    paths
}

/// Whether the PCI bus holds a display controller or an accelerator of this vendor, with a driver or without.
fn is_on_bus(root: &Path, vendor_id: &str) -> bool {
    entries(root.join("sys/bus/pci/devices"), "")
        .iter()
        .any(|device| {
            read_text(device.join("vendor")).is_some_and(|id| id == vendor_id)
                && read_text(device.join("class"))
                    .is_some_and(|class| class.starts_with("0x03") || class.starts_with("0x12"))
        })
}
