//! Intel's GPUs, through the kernel's files, and `sycl-ls` for their names.

use std::path::{Path, PathBuf};

use weft_pipelines::{Vendor, catalog};

use super::{Device, Inventory, Probe, Problem, Reading, entries, read_text};
use crate::tool;

/// With these, Level Zero numbers whole cards in the order of the bus, as this module does.
pub(crate) const NUMBERING: [(&str, &str); 2] = [
    ("ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"),
    ("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"),
];

pub(super) async fn detect(root: &Path, found: &mut Inventory) {
    let mut renders = entries(root.join("sys/class/drm"), "renderD");
    renders.retain(|render| is_present(&render.join("device")));
    if renders.is_empty() {
        return;
    }
    renders.sort_by_key(|render| {
        render
            .join("device")
            .canonicalize()
            .ok()
            .and_then(|bus| bus.file_name().map(PathBuf::from))
    });
    let settings = NUMBERING.map(|(name, value)| format!("{name}={value}"));
    let listing = tool::ask("env", &[&settings[0], &settings[1], "sycl-ls"]).await;
    add(
        root,
        &renders,
        &listing.map(|listing| listing.stdout).unwrap_or_default(),
        found,
    );
}

pub(super) fn add(root: &Path, renders: &[PathBuf], sycl_ls: &str, found: &mut Inventory) {
    // Each GPU is listed again under OpenCL.
    let lines = sycl_ls
        .lines()
        .filter(|line| line.contains("level_zero:gpu"));
    let names: Vec<&str> = lines
        .filter_map(|line| line.split_once(", ")?.1.split(" [").next())
        .collect();
    for (number, render) in renders.iter().enumerate() {
        let card = render.join("device");
        let named = names
            .get(number)
            .filter(|_| names.len() == renders.len())
            .and_then(|name| name.rsplit_once(' '));
        let pci_id = read_text(card.join("device")).unwrap_or_default();
        let by_id = u16::from_str_radix(pci_id.trim_start_matches("0x"), 16).ok();
        let arch = by_id.and_then(|id| catalog::find_pci_id(Vendor::Intel, id));
        let Some(arch) = arch.or_else(|| catalog::find_ip_version(&named?.1.parse().ok()?)) else {
            let what = format!("the Intel GPU with the PCI id {pci_id} is not in the catalog");
            found.problems.push(Problem::new(
                what,
                "to use it, put `sycl-ls` on PATH or declare it with --gpu",
                false,
            ));
            continue;
        };
        let mut device = Device::new(Vendor::Intel, &arch.name, &number.to_string());
        device.gpu.product = named.map(|(name, _)| name.replace("(R)", "").replace("(TM)", ""));
        device.nodes = render
            .file_name()
            .map(|name| root.join("dev/dri").join(name))
            .into_iter()
            .collect();
        device.probe = Probe::Intel { card };
        found.devices.push(device);
    }
}

pub(super) fn read(card: &Path) -> Reading {
    if is_present(card) {
        Reading::default()
    } else {
        Reading::faulty("the driver no longer lists it")
    }
}

fn is_present(card: &Path) -> bool {
    read_text(card.join("vendor")).is_some_and(|vendor| vendor == "0x8086")
}
