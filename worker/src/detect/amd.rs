//! AMD's GPUs, through the kernel driver's files. ROCm need not be installed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use weft_pipelines::{Vendor, catalog};

use super::system::{NOT_FOUND, NOT_PERMITTED};
use super::{Device, Inventory, Probe, Problem, Reading, System, closed_node, is_on_bus};

type Properties = HashMap<String, u64>;

/// The low bits of a PCI address. The driver puts a partition's number there.
const FUNCTION_BITS: u64 = 0b111;

/// A GPU in the driver's topology: a whole card, or one partition.
struct Node {
    folder: PathBuf,
    properties: Properties,
}

impl Node {
    fn get(&self, key: &str) -> Option<u64> {
        self.properties.get(key).copied()
    }

    fn render_name(&self) -> String {
        format!("renderD{}", self.get("drm_render_minor").unwrap_or(0))
    }

    fn render_file(&self, system: &System) -> PathBuf {
        system.path("dev/dri").join(self.render_name())
    }

    fn drm_device(&self, system: &System) -> PathBuf {
        system.path(&format!("sys/class/drm/{}/device", self.render_name()))
    }

    /// The card's PCI domain, and its bus and device.
    fn card_address(&self) -> Option<(u64, u64)> {
        let location = self.get("location_id")? & !FUNCTION_BITS;
        Some((self.get("domain").unwrap_or(0), location))
    }

    /// The folder of its card's files. Only a card's first partition has them under its own DRM device, and a cgroup may
    /// hide that partition.
    fn card(&self, system: &System, all: &[Node]) -> PathBuf {
        let own = self.drm_device(system);
        let Some((domain, location)) = self.card_address() else {
            return own;
        };
        let (bus, slot) = (location >> 8, location >> 3 & 0x1f);
        let on_bus = format!("sys/bus/pci/devices/{domain:04x}:{bus:02x}:{slot:02x}.0");
        let siblings = all
            .iter()
            .filter(|it| it.card_address() == self.card_address());
        [own.clone(), system.path(&on_bus)]
            .into_iter()
            .chain(siblings.map(|sibling| sibling.drm_device(system)))
            .find(|folder| {
                let mut files = ["vendor", "mem_info_vram_total", "ras"].into_iter();
                files.any(|name| system.exists(folder.join(name)))
            })
            .unwrap_or(own)
    }

    fn is_partition(&self, system: &System, card: &Path, all: &[Node]) -> bool {
        let mode = system.text(card.join("current_compute_partition"));
        let siblings = all
            .iter()
            .filter(|it| it.card_address() == self.card_address());
        mode.is_some_and(|mode| mode != "SPX")
            || self.card_address().is_some() && siblings.count() > 1
    }
}

pub(super) fn detect(system: &System, found: &mut Inventory) {
    let topology = system.path("sys/class/kfd/kfd/topology/nodes");
    if !system.exists(&topology) && is_on_bus(system, "0x1002") {
        let fix =
            "load the amdgpu driver (`modprobe amdgpu`), unless that GPU only drives a display";
        found
            .problems
            .push(Problem::new("an AMD GPU has no compute driver", fix, false));
    }
    let (mut all, mut withheld) = (Vec::new(), Vec::new());
    for folder in system.entries(topology, "") {
        match properties(system, &folder) {
            Some(properties) => all.push(Node { folder, properties }),
            // A cgroup hides it.
            None => withheld.push(folder),
        }
    }
    // A node without SIMDs is a CPU.
    all.retain(|node| node.get("simd_count").is_some_and(|count| count > 0));
    // ROCm does not count a GPU whose render node is absent or refused by a cgroup. Any other error stops it.
    let (counted, absent): (Vec<_>, Vec<_>) = all.iter().partition(|node| {
        let opened = system.try_opening(&node.render_file(system));
        !matches!(opened, Err(NOT_FOUND | NOT_PERMITTED))
    });
    withheld.extend(absent.iter().map(|node| node.render_file(system)));
    if !withheld.is_empty() {
        let names = withheld.iter().map(|path| path.display()).join(", ");
        found.problems.push(Problem::new(
            format!("some AMD GPUs are left out, as this process cannot open {names}"),
            "to offer them, give their device files to its container or its cgroup",
            false,
        ));
    }
    for (number, node) in counted.into_iter().enumerate() {
        found.amd_nodes.push(node.render_file(system));
        match device(system, number, node, &all) {
            Some(device) => found.devices.push(device),
            None => found.problems.push(Problem::new(
                format!("the kernel does not give the architecture of AMD GPU {number}"),
                "upgrade the kernel, or declare the GPU with --gpu",
                true,
            )),
        }
    }
}

/// `None` if its architecture is not known.
fn device(system: &System, number: usize, node: &Node, all: &[Node]) -> Option<Device> {
    let mut device = Device::new(Vendor::Amd, &arch(&node.properties)?, &number.to_string());
    let card = node.card(system, all);
    device.shares_memory = node.is_partition(system, &card, all);
    // Numbers shift when a card is lost. But partitions of one card share an id, and some cards have none.
    let is_own = |id: &u64| {
        let holders = all.iter().filter(|it| it.get("unique_id") == Some(*id));
        *id != 0 && holders.count() == 1
    };
    if let Some(id) = node.get("unique_id").filter(is_own) {
        device.visible_as = format!("GPU-{id:016x}");
    }
    device.gpu.product = (system.text(card.join("product_name"))).filter(|name| !name.is_empty());
    device.gpu.memory_mib = memory_mib(system, &node.folder);
    device.nodes = vec![system.path("dev/kfd"), node.render_file(system)];
    device.probe = Probe::Amd {
        node: node.folder.clone(),
        card,
    };
    Some(device)
}

pub(super) fn read(system: &System, node: &Path, card: &Path, files: &[PathBuf]) -> Reading {
    if properties(system, node).is_none() {
        return Reading::faulty("the driver no longer lists it");
    }
    if let Some(why) = closed_node(system, files) {
        return Reading::faulty(why);
    }
    let mib = |name| Some(system.text(card.join(name))?.parse::<u64>().ok()? >> 20);
    // A kernel that gathers errors through ACA, as on MI300, makes the second kind of file in place of the first.
    let is_counter = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with("_err_count") || name.starts_with("aca_")
    };
    let uncorrected = |file| {
        system
            .text(file)?
            .lines()
            .find_map(|line| line.strip_prefix("ue:")?.trim().parse().ok())
    };
    let files = system.entries(card.join("ras"), "").into_iter();
    Reading {
        fault: None,
        ecc_errors: files
            .filter(is_counter)
            .filter_map(uncorrected)
            .fold(0, u64::saturating_add),
        memory_mib: mib("mem_info_vram_used").zip(mib("mem_info_vram_total")),
    }
}

fn properties(system: &System, folder: &Path) -> Option<Properties> {
    let pair = |line: &str| {
        line.split_once(' ')
            .and_then(|(key, value)| Some((key.into(), value.trim().parse().ok()?)))
    };
    Some(
        system
            .text(folder.join("properties"))?
            .lines()
            .filter_map(pair)
            .collect(),
    )
}

fn arch(node: &Properties) -> Option<String> {
    match node.get("gfx_target_version") {
        Some(&version @ 1..) => Some(format!(
            "gfx{}{:x}{:x}",
            version / 10_000,
            version / 100 % 100,
            version % 100
        )),
        _ => Some(
            catalog::find_pci_id(Vendor::Amd, (*node.get("device_id")?).try_into().ok()?)?
                .name
                .clone(),
        ),
    }
}

fn memory_mib(system: &System, node: &Path) -> Option<u64> {
    let banks = system
        .entries(node.join("mem_banks"), "")
        .into_iter()
        .filter_map(|bank| properties(system, &bank));
    let on_card = banks.filter(|bank| matches!(bank.get("heap_type"), Some(1 | 2)));
    on_card
        .filter_map(|bank| Some(bank.get("size_in_bytes")? >> 20))
        .reduce(u64::saturating_add)
}
