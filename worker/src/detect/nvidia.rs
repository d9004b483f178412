//! NVIDIA's GPUs: through NVML, else `nvidia-smi`, else a Jetson's device tree.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use weft_pipelines::{Vendor, Version, catalog};

use super::{Device, Inventory, Probe, Problem, Reading, System, is_on_bus, smi};

/// Products whose memory the operating system manages, for when NVML cannot be asked.
const NUMA_PRODUCTS: [&str; 3] = ["GH200", "GB200", "GB300"];

/// One physical GPU, as either source describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Card {
    pub index: u32,
    pub uuid: Option<String>,
    pub name: String,
    pub capability: Option<(u32, u32)>,
    pub memory_mib: Option<u64>,
    pub driver: Option<Version>,
    /// The N of /dev/nvidiaN.
    pub minor: Option<u32>,
    /// With MIG on, these are scheduled in its place.
    pub slices: Option<Vec<Slice>>,
    /// The operating system manages its memory, and keeps pages after their process has ended.
    pub is_numa_node: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Slice {
    pub uuid: String,
    pub memory_mib: Option<u64>,
}

/// How a card is doing, as either source describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Status {
    /// What the source said in place of an answer, or of a defect.
    pub error: Option<String>,
    /// The last Xid since this GPU's last status that is not [harmless](is_harmless).
    pub xid: Option<u64>,
    /// What the driver says must be done before the card is used again, such as `Reset`.
    pub recovery_action: Option<String>,
    /// It is wired to NVSwitches, and Fabric Manager has not registered it.
    pub lacks_fabric: bool,
    pub ecc_errors: u64,
    /// Used and total.
    pub memory_mib: Option<(u64, u64)>,
}

impl Status {
    pub(super) fn failed(error: impl Into<String>) -> Self {
        Self {
            error: Some(error.into()),
            ..Self::default()
        }
    }

    pub(super) fn reading(self) -> Reading {
        let xid = self.xid.map(|xid| format!("Xid {xid}: {}", meaning(xid)));
        let recovery = (self.recovery_action).map(|action| {
            format!("its driver asks for the recovery action `{action}`; stop the worker first")
        });
        let fabric = self.lacks_fabric.then(|| {
            "its NVLink fabric is not ready, so CUDA fails with error 802; start nvidia-fabricmanager".to_owned()
        });
        Reading {
            fault: xid.or(self.error).or(recovery).or(fabric),
            ecc_errors: self.ecc_errors,
            memory_mib: self.memory_mib,
        }
    }
}

/// Whether an Xid can come from a sound card. The first six are what a buggy program causes, by the list of NVIDIA's
/// Kubernetes device plugin. 63 and 92 report corrected memory errors, and 154 a recovery action, which is read by itself.
pub(super) fn is_harmless(xid: u64) -> bool {
    matches!(xid, 13 | 31 | 43 | 45 | 68 | 109 | 63 | 92 | 154)
}

fn meaning(xid: u64) -> &'static str {
    match xid {
        48 | 94 | 95 | 140 => "an uncorrectable memory error",
        64 => "a bad memory page could not be retired",
        62 | 119 | 120 | 143 => "its firmware stopped",
        74 | 144..=150 => "an NVLink error",
        79 => "it has fallen off the bus",
        _ => "the driver reported a critical error",
    }
}

/// `reader` is the id of the card, or of one of its slices.
pub(super) async fn read(system: &System, uuid: &str, reader: &str) -> Reading {
    if let Some(status) = system.nvml_status(uuid, reader).await {
        return status.reading();
    }
    match smi::status(system, uuid).await {
        // A busy machine can fail to run a program once, and that must not end a job.
        Status { error: Some(_), .. } => smi::status(system, uuid).await.reading(),
        status => status.reading(),
    }
}

pub(super) async fn detect(system: &System, found: &mut Inventory) {
    // On a Jetson, NVML answers few questions.
    if system.is_whole_machine()
        && tegra_arch(system).is_none()
        && let Some(cards) = system.nvml_cards().await
    {
        return add(system, cards, found);
    }
    let fix = "install or reload NVIDIA's driver (after an upgrade, reboot), until `nvidia-smi` lists every GPU";
    match (smi::cards(system).await, tegra_arch(system)) {
        (Some((cards, complaint)), tegra) if !cards.is_empty() || tegra.is_none() => {
            // Images of CPU machines often hold the tool as well.
            let serious = !cards.is_empty() || is_on_bus(system, "0x10de");
            found.problems.extend(
                complaint
                    .map(|said| Problem::new(format!("nvidia-smi says: {said}"), fix, serious)),
            );
            add(system, cards, found);
        }
        (_, Some(_)) => {
            let name = system
                .text(system.path("proc/device-tree/model"))
                .unwrap_or_default()
                .replace('\0', "");
            add(
                system,
                vec![Card {
                    name,
                    ..Card::default()
                }],
                found,
            );
        }
        _ if is_on_bus(system, "0x10de") => {
            found
                .problems
                .push(Problem::new("an NVIDIA GPU has no driver", fix, true))
        }
        _ => {}
    }
}

pub(super) fn add(system: &System, cards: Vec<Card>, found: &mut Inventory) {
    found.has_mig = cards.iter().any(|card| card.slices.is_some());
    for card in cards {
        let arch = card
            .capability
            .map(|(major, minor)| format!("sm_{major}{minor}"));
        let arch = arch.or_else(|| tegra_arch(system).map(str::to_owned));
        let Some(arch) = arch.or_else(|| Some(catalog::find_product(&card.name)?.1.name.clone()))
        else {
            let what = format!(
                "the driver does not give the architecture of GPU {} ({})",
                card.index, card.name
            );
            found.problems.push(Problem::new(
                what,
                "upgrade the driver, or declare the GPU with --gpu",
                true,
            ));
            continue;
        };
        let chip = catalog::chip(Vendor::Nvidia, &arch);
        // Thor has a discrete card's name and UUID, and a board may hold a discrete card besides.
        let is_tegra = card.uuid.is_none()
            || card.name.contains("(nvgpu)")
            || tegra_arch(system) == Some(&chip);
        let mut device = Device::new(Vendor::Nvidia, &chip, &card.index.to_string());
        device.nodes = nodes(system, card.minor);
        device.gpu.product = Some(card.name.clone());
        device.gpu.memory_mib = card
            .memory_mib
            .or_else(|| system_memory_mib(system).filter(|_| is_tegra));
        device.is_tegra = is_tegra;
        device.shares_memory = card.slices.is_some()
            || card.is_numa_node
            || NUMA_PRODUCTS.iter().any(|name| card.name.contains(name));
        // A Jetson's driver is numbered apart from the others, and its GPU cannot leave the board.
        if let Some(uuid) = card.uuid.filter(|_| !is_tegra) {
            device.gpu.driver = card.driver;
            device.visible_as.clone_from(&uuid);
            device.probe = Probe::Nvidia { uuid };
        }
        let Some(slices) = card.slices else {
            found.devices.push(device);
            continue;
        };
        if slices.is_empty() {
            let what = format!("GPU {} has MIG on, and no slices", card.index);
            found.problems.push(Problem::new(
                what,
                "make some with `nvidia-smi mig -cgi`, or turn MIG off",
                true,
            ));
        }
        for (number, slice) in slices.into_iter().enumerate() {
            let mut part = Device {
                visible_as: slice.uuid,
                ..device.clone()
            };
            part.gpu.id = format!("{}:{number}", device.gpu.id);
            part.gpu.memory_mib = slice.memory_mib;
            found.devices.push(part);
        }
    }
}

/// The driver's device files, less those of other cards where this one's is known.
pub(super) fn nodes(system: &System, minor: Option<u32>) -> Vec<PathBuf> {
    let all = ["nvidia", "nvhost", "nvgpu", "nvmap"]
        .into_iter()
        .flat_map(|prefix| system.entries(system.path("dev"), prefix));
    let minor_of = |node: &Path| {
        node.file_name()?
            .to_str()?
            .strip_prefix("nvidia")?
            .parse::<u32>()
            .ok()
    };
    all.filter(|node| {
        minor
            .zip(minor_of(node))
            .is_none_or(|(own, other)| own == other)
    })
    .collect()
}

fn tegra_arch(system: &System) -> Option<&'static str> {
    const CHIPS: [(&str, &str); 5] = [
        ("210", "sm_53"),
        ("186", "sm_62"),
        ("194", "sm_72"),
        ("234", "sm_87"),
        ("264", "sm_110"),
    ];
    let compatible = system.text(system.path("proc/device-tree/compatible"))?;
    CHIPS
        .iter()
        .find(|(chip, _)| compatible.contains(&format!("nvidia,tegra{chip}")))
        .map(|(_, arch)| *arch)
}

fn system_memory_mib(system: &System) -> Option<u64> {
    let info = system.text(system.path("proc/meminfo"))?;
    let kib: u64 = info
        .strip_prefix("MemTotal:")?
        .split_whitespace()
        .next()?
        .parse()
        .ok()?;
    Some(kib >> 10)
}
