//! Intel's GPUs, through the kernel's files, and `sycl-ls` for their names.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use weft_pipelines::{Vendor, catalog};

use super::{
    Device, InstalledToolkit, Inventory, Probe, Problem, Reading, System, closed_node, is_on_bus,
    toolkits, visibility_variable,
};
use crate::{files, tool};

/// With these, Level Zero numbers whole cards in the order of the bus, as this module does.
pub(crate) const NUMBERING: [(&str, &str); 2] = [
    ("ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"),
    ("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"),
];
const VENDOR_ID: &str = "0x8086";
/// How the PCI ids of Gen8 to Gen11 start, from devices_base.inl in release 24.35 of intel/compute-runtime. Later releases
/// do not support them.
const LEGACY_IDS: [u8; 14] = [
    0x0a, 0x16, 0x19, 0x1a, 0x31, 0x3e, 0x45, 0x4e, 0x59, 0x5a, 0x8a, 0x98, 0x99, 0x9b,
];

struct Card {
    /// Its files in sysfs.
    folder: PathBuf,
    render_file: PathBuf,
    /// As the kernel writes it: `0x56a0`.
    pci_id: String,
}

impl Card {
    fn id(&self) -> Option<u16> {
        u16::from_str_radix(self.pci_id.trim_start_matches("0x"), 16).ok()
    }

    /// Ids below 0x1000 that are not in the catalog are of still older chips.
    fn is_legacy(&self) -> bool {
        self.id().is_some_and(|id| {
            catalog::find_pci_id(Vendor::Intel, id).is_none()
                && (id < 0x1000 || LEGACY_IDS.contains(&id.to_be_bytes()[0]))
        })
    }
}

pub(super) async fn detect(system: &System, found: &mut Inventory) {
    let (all, mut cards) = (cards_in_bus_order(system), Vec::new());
    if all.is_empty() && is_on_bus(system, VENDOR_ID) {
        let fix = "load the i915 or xe driver, unless that GPU only drives a display";
        found
            .problems
            .push(Problem::new("an Intel GPU has no driver", fix, false));
    }
    // Level Zero numbers only the cards that it can open, so a pod's one card is its first.
    for card in all {
        match closed_node(system, std::slice::from_ref(&card.render_file)) {
            None => cards.push(card),
            Some(why) => found.problems.push(Problem::new(
                format!(
                    "the Intel GPU with the PCI id {} is left out: {why}",
                    card.pci_id
                ),
                "to offer it, let the worker open that file",
                false,
            )),
        }
    }
    if cards.is_empty() {
        return;
    }
    let listing = sycl_ls(system, &found.toolkits).await.unwrap_or_default();
    let names = names_in(&listing);
    // Nor does it number a legacy card, unless the legacy runtime is installed and so lists every one.
    if names.len() != cards.len() {
        let legacy = cards.extract_if(.., |card| card.is_legacy());
        found.problems.extend(legacy.map(|card| {
            Problem::new(
                format!(
                    "the Intel GPU with the PCI id {} is too old for oneAPI",
                    card.pci_id
                ),
                "nothing needs mending; it gets no jobs",
                false,
            )
        }));
    }
    let are_named = names.len() == cards.len();
    for (number, card) in cards.into_iter().enumerate() {
        add(
            number,
            card,
            names.get(number).copied().filter(|_| are_named),
            found,
        );
    }
}

fn cards_in_bus_order(system: &System) -> Vec<Card> {
    let renders = system.entries(system.path("sys/class/drm"), "renderD");
    let card = |render: PathBuf| {
        let folder = Some(render.join("device")).filter(|folder| is_present(system, folder))?;
        Some(Card {
            render_file: system.path("dev/dri").join(render.file_name()?),
            pci_id: system.text(folder.join("device")).unwrap_or_default(),
            folder,
        })
    };
    let address = |card: &Card| Some(system.real_path(&card.folder)?.file_name()?.to_owned());
    let cards = renders.into_iter().filter_map(card);
    cards.sorted_by_cached_key(address).collect()
}

/// Runs the newest toolkit's `sycl-ls`, or else the one on PATH, so that it lists every card that can be opened.
async fn sycl_ls(system: &System, toolkits: &[InstalledToolkit]) -> Option<String> {
    let mut env: tool::Env = tool::public_env().collect();
    env.remove(visibility_variable(Vendor::Intel));
    env.remove("ONEAPI_DEVICE_SELECTOR");
    env.extend(NUMBERING.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let mut program = PathBuf::from("sycl-ls");
    if let Some(toolkit) = toolkits.iter().rfind(|it| it.vendor == Vendor::Intel)
        && let Some(root) = &toolkit.root
        && system.exists(root.join("bin/sycl-ls"))
    {
        program = root.join("bin/sycl-ls");
        let own = [root.join("lib")].into_iter();
        let folders = own.chain(toolkits::companion_libraries(system, toolkit));
        let rest = env.remove("LD_LIBRARY_PATH").filter(|it| !it.is_empty());
        let path = folders.map(|it| files::text(&it)).chain(rest).join(":");
        env.insert("LD_LIBRARY_PATH".to_owned(), path);
    }
    Some(system.ask_with(env, &program, &[]).await?.stdout)
}

/// Each GPU's name, which ends with its IP version.
fn names_in(sycl_ls: &str) -> Vec<&str> {
    // Each GPU is listed again under OpenCL.
    sycl_ls
        .lines()
        .filter(|line| line.contains("level_zero:gpu"))
        .filter_map(|line| line.split_once(", ")?.1.split(" [").next())
        .collect()
}

fn add(number: usize, card: Card, name: Option<&str>, found: &mut Inventory) {
    let named = name.and_then(|name| name.rsplit_once(' '));
    let by_id = card
        .id()
        .and_then(|id| catalog::find_pci_id(Vendor::Intel, id));
    let Some(arch) = by_id.or_else(|| catalog::find_ip_version(&named?.1.parse().ok()?)) else {
        return found.problems.push(Problem::new(
            format!(
                "the Intel GPU with the PCI id {} is not in the catalog",
                card.pci_id
            ),
            "to use it, put `sycl-ls` on PATH or declare it with --gpu",
            false,
        ));
    };
    let mut device = Device::new(Vendor::Intel, &arch.name, &number.to_string());
    device.gpu.product = named.map(|(name, _)| name.replace("(R)", "").replace("(TM)", ""));
    device.nodes = vec![card.render_file];
    device.probe = Probe::Intel { card: card.folder };
    found.devices.push(device);
}

pub(super) fn read(system: &System, card: &Path, files: &[PathBuf]) -> Reading {
    if !is_present(system, card) {
        return Reading::faulty("the driver no longer lists it");
    }
    closed_node(system, files)
        .map(Reading::faulty)
        .unwrap_or_default()
}

fn is_present(system: &System, card: &Path) -> bool {
    (system.text(card.join("vendor"))).is_some_and(|vendor| vendor == VENDOR_ID)
}
