//! AMD's GPUs, through the kernel driver's files. ROCm need not be installed.

use std::collections::HashMap;
use std::path::Path;

use nix::unistd::{AccessFlags, access};
use weft_pipelines::{Vendor, catalog};

use super::{Device, Inventory, Probe, Problem, Reading, entries, is_on_bus, read_text};

type Properties = HashMap<String, u64>;

pub(super) fn detect(root: &Path, found: &mut Inventory) {
    let topology = root.join("sys/class/kfd/kfd/topology/nodes");
    if !topology.exists() && is_on_bus(root, "0x1002") {
        let fix =
            "load the amdgpu driver (`modprobe amdgpu`), unless that GPU only drives a display";
        found
            .problems
            .push(Problem::new("an AMD GPU has no compute driver", fix, false));
    }
    // A node that a cgroup hides cannot be read, and one without SIMDs is a CPU. ROCm counts neither.
    let nodes = entries(topology, "")
        .into_iter()
        .filter_map(|node| Some((properties(&node)?, node)));
    let nodes: Vec<_> = nodes
        .filter(|(node, _)| node.get("simd_count").is_some_and(|count| *count > 0))
        .collect();
    for (number, (node, folder)) in nodes.iter().enumerate() {
        let Some(arch) = arch(node) else {
            let what = format!("the kernel does not give the architecture of AMD GPU {number}");
            found.problems.push(Problem::new(
                what,
                "upgrade the kernel, or declare the GPU with --gpu",
                true,
            ));
            continue;
        };
        let mut device = Device::new(Vendor::Amd, &arch, &number.to_string());
        // Numbers shift when a card is lost. But partitions of one card share an id, and some cards have none.
        let is_own = |id: &&u64| {
            nodes
                .iter()
                .filter(|(other, _)| other.get("unique_id") == Some(id))
                .count()
                == 1
        };
        if let Some(id) = node.get("unique_id").filter(|id| **id != 0).filter(is_own) {
            device.visible_as = format!("GPU-{id:016x}");
        }
        let render = format!("renderD{}", node.get("drm_render_minor").unwrap_or(&0));
        let (card, kfd) = (
            root.join("sys/class/drm").join(&render).join("device"),
            root.join("dev/kfd"),
        );
        device.gpu.product = read_text(card.join("product_name")).filter(|name| !name.is_empty());
        device.gpu.memory_mib = memory_mib(folder);
        device.nodes = vec![kfd.clone(), root.join("dev/dri").join(render)];
        device.probe = Probe::Amd {
            node: folder.clone(),
            card,
            kfd,
        };
        found.devices.push(device);
    }
}

pub(super) fn read(node: &Path, card: &Path, kfd: &Path) -> Reading {
    if properties(node).is_none() {
        return Reading::faulty("the driver no longer lists it");
    }
    if let Err(error) = access(kfd, AccessFlags::R_OK | AccessFlags::W_OK) {
        return Reading::faulty(format!(
            "/dev/kfd: {}; the worker's user needs the `render` group",
            error.desc()
        ));
    }
    let mib = |name| Some(read_text(card.join(name))?.parse::<u64>().ok()? >> 20);
    let counters = entries(card.join("ras"), "")
        .into_iter()
        .filter(|file| file.to_string_lossy().ends_with("_err_count"));
    let uncorrected = |file| {
        read_text(file)?
            .lines()
            .find_map(|line| line.strip_prefix("ue:")?.trim().parse().ok())
    };
    Reading {
        fault: None,
        ecc_errors: counters
            .filter_map(uncorrected)
            .fold(0, u64::saturating_add),
        memory_mib: mib("mem_info_vram_used").zip(mib("mem_info_vram_total")),
    }
}

fn properties(folder: &Path) -> Option<Properties> {
    let pair = |line: &str| {
        line.split_once(' ')
            .and_then(|(key, value)| Some((key.into(), value.trim().parse().ok()?)))
    };
    Some(
        read_text(folder.join("properties"))?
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

fn memory_mib(node: &Path) -> Option<u64> {
    let banks = entries(node.join("mem_banks"), "")
        .into_iter()
        .filter_map(|bank| properties(&bank));
    let on_card = banks.filter(|bank| matches!(bank.get("heap_type"), Some(1 | 2)));
    on_card
        .filter_map(|bank| Some(bank.get("size_in_bytes")? >> 20))
        .reduce(u64::saturating_add)
}
