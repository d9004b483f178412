//! Chooses a cell's GPUs where no server has: in a local run, and among those that a cluster gave.

use itertools::Itertools;
use weft_pipelines::{Cell, catalog};

use crate::detect::Device;

/// `None` if there are too few that suit it.
pub(crate) fn choose<'a>(
    cell: &Cell,
    devices: impl Iterator<Item = &'a Device>,
) -> Option<Vec<Device>> {
    let spec = &cell.spec;
    // A declared back end that names no vendor finds its devices by itself.
    if spec.gpus == 0 || (cell.vendor.is_none() && spec.gpu_vendors.is_empty()) {
        return Some(Vec::new());
    }
    let suitable = devices.filter(|device| suits(cell, device)).collect_vec();
    let names_archs = cell.vendor.is_some() && !cell.archs.is_empty();
    // A cell that takes any GPU builds for the one that it gets, so its GPUs are all of one kind.
    suitable.iter().find_map(|first| {
        let alike = suitable
            .iter()
            .filter(|other| names_archs || other.gpu.arch == first.gpu.arch);
        let chosen = alike
            .take(spec.gpus as usize)
            .map(|device| (*device).clone())
            .collect_vec();
        (chosen.len() == spec.gpus as usize).then_some(chosen)
    })
}

fn suits(cell: &Cell, Device { gpu, .. }: &Device) -> bool {
    let is_of_its_kind = match cell.vendor {
        Some(vendor) => {
            let runs = |arch: &String| catalog::runs_on(vendor, arch, &gpu.arch);
            vendor == gpu.vendor && (cell.archs.is_empty() || cell.archs.iter().any(runs))
        }
        None => cell.spec.gpu_vendors.contains(&gpu.vendor),
    };
    is_of_its_kind
        && (cell.spec.gpus == 1 || !gpu.is_slice())
        && gpu
            .memory_mib
            .is_none_or(|has| has >= cell.spec.resources.gpu_memory_mib)
}

/// The kind of GPU that a cell takes: `sm_90`, or `nvidia or amd`.
pub(crate) fn kind(cell: &Cell) -> String {
    match cell.vendor {
        Some(vendor) if cell.archs.is_empty() => vendor.to_string(),
        Some(vendor) => cell
            .archs
            .iter()
            .map(|arch| catalog::chip(vendor, arch))
            .unique()
            .join(" or "),
        None => cell.spec.gpu_vendors.iter().join(" or "),
    }
}

/// Follows the name of its GPUs, and is empty if it asks for no memory.
pub(crate) fn with_memory(cell: &Cell) -> String {
    match cell.spec.resources.gpu_memory_mib {
        0 => String::new(),
        size => format!(" with {size} MiB"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use weft_pipelines::Vendor;

    use super::*;

    fn chosen(mut cell: Value) -> Option<String> {
        let rest = json!({"id": "test", "job": "test", "required": true, "needs": [], "why": ""});
        cell.as_object_mut()
            .unwrap()
            .extend(rest.as_object().unwrap().clone());
        let mut devices = [
            Device::new(Vendor::Nvidia, "sm_75", "a"),
            Device::new(Vendor::Amd, "gfx942", "b"),
            Device::new(Vendor::Nvidia, "sm_90", "c"),
            Device::new(Vendor::Nvidia, "sm_90", "d"),
        ];
        devices[0].gpu.memory_mib = Some(16_000);
        let chosen = choose(&serde_json::from_value(cell).unwrap(), devices.iter())?;
        Some(chosen.into_iter().map(|device| device.visible_as).collect())
    }

    #[test]
    fn a_cell_gets_like_gpus_of_its_architecture_or_its_vendors() {
        for (cell, expected) in [
            (
                json!({"gpus": 1, "vendor": "nvidia", "archs": ["sm_90a"]}),
                Some("c"),
            ),
            (json!({"gpus": 1, "vendor": "nvidia"}), Some("a")),
            (json!({"gpus": 2, "vendor": "nvidia"}), Some("cd")),
            (json!({"gpus": 3, "vendor": "nvidia"}), None),
            (
                json!({"gpus": 1, "vendor": "nvidia", "resources": {"gpu_memory_mib": 40_000}}),
                Some("c"),
            ),
            (
                json!({"gpus": 1, "backend": "vulkan", "gpu_vendors": ["intel", "amd"]}),
                Some("b"),
            ),
            (json!({"gpus": 1, "backend": "musa"}), Some("")),
        ] {
            assert_eq!(chosen(cell.clone()).as_deref(), expected, "{cell}");
        }
    }
}
