//! NVIDIA's GPUs: through NVML, else `nvidia-smi`, else a Jetson's device tree.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use weft_pipelines::{Vendor, Version, catalog};

use super::{Device, Inventory, Probe, Problem, entries, is_on_bus, nvml, read_text, smi};
use crate::{blocking, tool};

/// One physical GPU, as either source describes it.
#[derive(Clone, Debug, Default, PartialEq)]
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
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Slice {
    pub uuid: String,
    pub memory_mib: Option<u64>,
}

pub(super) async fn detect(root: &Path, found: &mut Inventory) {
    // NVML describes the running system, whatever the root; and on a Jetson it answers few questions.
    if root == Path::new("/") && tegra_arch(root).is_none() {
        let opened = tokio::time::timeout(tool::PATIENCE, blocking(nvml::Library::open)).await;
        if let Ok(Some((library, cards))) = opened {
            found.nvml = Some(Arc::new(library));
            return add(root, cards, found);
        }
    }
    let fix = "install or reload NVIDIA's driver (after an upgrade, reboot), until `nvidia-smi` lists every GPU";
    match (smi::cards().await, tegra_arch(root)) {
        (Some((cards, complaint)), tegra) if !cards.is_empty() || tegra.is_none() => {
            // Images of CPU machines often hold the tool as well.
            let serious = !cards.is_empty() || is_on_bus(root, "0x10de");
            found.problems.extend(
                complaint
                    .map(|said| Problem::new(format!("nvidia-smi says: {said}"), fix, serious)),
            );
            add(root, cards, found);
        }
        (_, Some(_)) => {
            let name = read_text(root.join("proc/device-tree/model"))
                .unwrap_or_default()
                .replace('\0', "");
            add(
                root,
                vec![Card {
                    name,
                    ..Card::default()
                }],
                found,
            );
        }
        _ if is_on_bus(root, "0x10de") => {
            found
                .problems
                .push(Problem::new("an NVIDIA GPU has no driver", fix, true))
        }
        _ => {}
    }
}

pub(super) fn add(root: &Path, cards: Vec<Card>, found: &mut Inventory) {
    for card in cards {
        let is_tegra = card.uuid.is_none() || card.name.contains("(nvgpu)");
        let arch = card
            .capability
            .map(|(major, minor)| format!("sm_{major}{minor}"));
        let arch = arch.or_else(|| tegra_arch(root).map(str::to_owned));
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
        let mut device = Device::new(
            Vendor::Nvidia,
            &catalog::chip(Vendor::Nvidia, &arch),
            &card.index.to_string(),
        );
        device.nodes = nodes(root, card.minor);
        device.gpu.product = Some(card.name.clone());
        device.gpu.memory_mib = card
            .memory_mib
            .or_else(|| system_memory_mib(root).filter(|_| is_tegra));
        device.is_tegra = is_tegra;
        // A Jetson's driver is numbered apart from the others, and its GPU cannot leave the board.
        if let Some(uuid) = card.uuid.filter(|_| !is_tegra) {
            device.gpu.driver = card.driver;
            device.visible_as.clone_from(&uuid);
            device.probe = Probe::Nvidia {
                uuid,
                whole_card: card.slices.is_none(),
            };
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
pub(super) fn nodes(root: &Path, minor: Option<u32>) -> Vec<PathBuf> {
    let all = ["nvidia", "nvhost", "nvgpu", "nvmap"]
        .into_iter()
        .flat_map(|prefix| entries(root.join("dev"), prefix));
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

fn tegra_arch(root: &Path) -> Option<&'static str> {
    const CHIPS: [(&str, &str); 5] = [
        ("210", "sm_53"),
        ("186", "sm_62"),
        ("194", "sm_72"),
        ("234", "sm_87"),
        ("264", "sm_110"),
    ];
    let compatible = read_text(root.join("proc/device-tree/compatible"))?;
    CHIPS
        .iter()
        .find(|(chip, _)| compatible.contains(&format!("nvidia,tegra{chip}")))
        .map(|(_, arch)| *arch)
}

fn system_memory_mib(root: &Path) -> Option<u64> {
    let info = read_text(root.join("proc/meminfo"))?;
    let kib: u64 = info
        .strip_prefix("MemTotal:")?
        .split_whitespace()
        .next()?
        .parse()
        .ok()?;
    Some(kib >> 10)
}
