//! The labels and resources by which the vendors' plugins, and GKE, describe a node's GPUs.

use std::collections::BTreeMap;

use weft_pipelines::{Vendor, catalog};

use crate::cluster::pool::PoolGpus;

const NVIDIA_COMPUTE: [&str; 2] = [
    "nvidia.com/gpu.compute.major",
    "nvidia.com/gpu.compute.minor",
];
const NVIDIA_PRODUCT: &str = "nvidia.com/gpu.product";
const NVIDIA_DRIVER: &str = "nvidia.com/cuda.driver-version.full";
const NVIDIA_SHARING: &str = "nvidia.com/gpu.sharing-strategy";
const GKE_PRODUCT: &str = "cloud.google.com/gke-accelerator";
const GKE_PARTITION: &str = "cloud.google.com/gke-gpu-partition-size";
const GKE_SHARING: &str = "cloud.google.com/gke-gpu-sharing-strategy";
/// No label gives AMD's architecture, so it is found from the device's id.
const AMD_DEVICE: [&str; 2] = ["amd.com/gpu.device-id", "beta.amd.com/gpu.device-id"];
const AMD_PRODUCT: &str = "amd.com/gpu.product-name";
/// Only Flex and Max cards have it.
const INTEL_PRODUCT: &str = "gpu.intel.com/product";
/// Followed by `CLASS-ID.present`.
const INTEL_DEVICE: &str = "gpu.intel.com/device-id.";

/// A node must have one of the values of each label, and must lack a label that has none.
pub(super) type Selector = BTreeMap<String, Vec<String>>;
type Labels = BTreeMap<String, String>;

/// The resource of a whole card, which also names the taint of its nodes.
pub(super) fn usual_resource(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Nvidia => "nvidia.com/gpu",
        Vendor::Amd => "amd.com/gpu",
        Vendor::Intel => "gpu.intel.com/i915",
        // No device plugin offers it, so a pod that asks for it says that no node has one.
        Vendor::Apple => "apple.com/gpu",
    }
}

/// Whose GPUs a resource counts: whole, shared, as MIG slices, or as AMD's partitions such as `amd.com/cpx_nps4`.
pub(super) fn vendor_of(resource: &str) -> Option<Vendor> {
    match resource.split_once('/')? {
        ("nvidia.com", "gpu" | "gpu.shared") => Some(Vendor::Nvidia),
        ("nvidia.com", name) if name.starts_with("mig-") => Some(Vendor::Nvidia),
        ("amd.com", name) if name == "gpu" || name.contains("px_nps") => Some(Vendor::Amd),
        ("gpu.intel.com", "i915" | "xe") => Some(Vendor::Intel),
        _ => None,
    }
}

/// Whether a node's labels say that it has a GPU for computing.
pub(super) fn tell_of_gpus(labels: &Labels) -> bool {
    let signs = [
        NVIDIA_PRODUCT,
        "nvidia.com/gpu.present",
        GKE_PRODUCT,
        INTEL_PRODUCT,
    ];
    signs
        .into_iter()
        .chain(AMD_DEVICE)
        .any(|label| labels.contains_key(label))
}

/// The labels of the nodes that have such GPUs, if any are known to mean that.
pub(super) fn selector_for(gpus: &PoolGpus) -> Option<Selector> {
    match gpus.vendor {
        Vendor::Nvidia => {
            let number: u32 = gpus.arch.strip_prefix("sm_")?.parse().ok()?;
            let parts = [number / 10, number % 10].map(|part| vec![part.to_string()]);
            Some(
                NVIDIA_COMPUTE
                    .map(String::from)
                    .into_iter()
                    .zip(parts)
                    .collect(),
            )
        }
        Vendor::Amd => {
            let ids: Vec<_> = catalog::find(&gpus.arch)?
                .pci_ids
                .iter()
                .map(|id| format!("{id:04x}"))
                .collect();
            (!ids.is_empty()).then(|| [(AMD_DEVICE[0].to_owned(), ids)].into())
        }
        Vendor::Intel | Vendor::Apple => None,
    }
}

/// What one resource of one node counts.
pub(super) struct Described {
    pub gpus: PoolGpus,
    /// What tells them from whole cards, such as `mig-1g.5gb` or `shared`.
    pub part: Option<String>,
    /// The labels that it went by, so that pods go to just such nodes.
    pub selector: Selector,
}

/// Fails with what the labels lack.
pub(super) fn describe(
    labels: &Labels,
    vendor: Vendor,
    resource: &str,
    count: u32,
) -> Result<Described, String> {
    let mut reader = Reader {
        labels,
        selector: Selector::new(),
    };
    let (arch, product) = match vendor {
        Vendor::Nvidia => reader.nvidia()?,
        Vendor::Amd => reader.amd()?,
        Vendor::Intel => reader.intel()?,
        Vendor::Apple => return Err("Kubernetes has no Apple GPUs".to_owned()),
    };
    let part = match vendor {
        Vendor::Nvidia => reader.nvidia_part(resource, product.as_deref().unwrap_or_default()),
        Vendor::Amd => (resource
            .strip_prefix("amd.com/")
            .filter(|name| *name != "gpu"))
        .map(str::to_owned),
        Vendor::Intel | Vendor::Apple => None,
    };
    let of_nvidia = |label: &str| labels.get(label).filter(|_| vendor == Vendor::Nvidia);
    let memory = format!("{}.memory", resource.trim_end_matches(".shared"));
    let gpus = PoolGpus {
        vendor,
        arch: catalog::chip(vendor, &arch),
        product,
        memory_mib: of_nvidia(&memory).and_then(|size| size.parse().ok()),
        driver: of_nvidia(NVIDIA_DRIVER).and_then(|version| version.parse().ok()),
        // A program can use only one MIG slice, and two shares may be of the same card.
        per_node: if vendor == Vendor::Nvidia && part.is_some() {
            1
        } else {
            count
        },
    };
    Ok(Described {
        gpus,
        part,
        selector: reader.selector,
    })
}

/// An architecture, and perhaps a product.
type Identity = Result<(String, Option<String>), String>;

struct Reader<'a> {
    labels: &'a Labels,
    selector: Selector,
}

impl Reader<'_> {
    /// A label's value, by which pods are then placed too.
    fn select(&mut self, label: &str) -> Option<String> {
        let value = self.labels.get(label)?.clone();
        self.selector.insert(label.to_owned(), vec![value.clone()]);
        Some(value)
    }

    fn by_product(product: String) -> Identity {
        let (_, arch) = catalog::find_product(&product)
            .ok_or(format!("the product {product} is not in the catalog"))?;
        Ok((arch.name.clone(), Some(product)))
    }

    fn nvidia(&mut self) -> Identity {
        if let [Some(major), Some(minor)] = NVIDIA_COMPUTE.map(|label| self.select(label)) {
            let (_, arch) = catalog::parse(&format!("{major}.{minor}"))
                .ok_or(format!("{major}.{minor} is no compute capability"))?;
            return Ok((arch, self.select(NVIDIA_PRODUCT)));
        }
        let lack = || {
            format!(
                "it lacks the label {}, which GPU Feature Discovery sets",
                NVIDIA_COMPUTE[0]
            )
        };
        Self::by_product(self.select(GKE_PRODUCT).ok_or_else(lack)?)
    }

    fn nvidia_part(&mut self, resource: &str, product: &str) -> Option<String> {
        if self.selector.contains_key(GKE_PRODUCT) {
            // GKE gives whole, split and shared cards the same product, so the absence of these labels counts too.
            for label in [GKE_PARTITION, GKE_SHARING] {
                let value = Vec::from_iter(self.labels.get(label).cloned());
                self.selector.insert(label.to_owned(), value);
            }
        }
        let (resource, is_renamed) = resource
            .strip_suffix(".shared")
            .map_or((resource, false), |it| (it, true));
        let profile = (resource.strip_prefix("nvidia.com/mig-"))
            .or_else(|| Some(product.split_once("-MIG-")?.1.trim_end_matches("-SHARED")))
            .or(self.labels.get(GKE_PARTITION).map(String::as_str));
        let is_shared = is_renamed
            || product.ends_with("-SHARED")
            || self.labels.contains_key(GKE_SHARING)
            || self
                .labels
                .get(NVIDIA_SHARING)
                .is_some_and(|it| it == "mps")
                && self.select(NVIDIA_SHARING).is_some();
        match (profile, is_shared) {
            (Some(profile), true) => Some(format!("mig-{profile}-shared")),
            (Some(profile), false) => Some(format!("mig-{profile}")),
            (None, _) => is_shared.then(|| "shared".to_owned()),
        }
    }

    fn amd(&mut self) -> Identity {
        let lack = || {
            format!(
                "it lacks the label {}, which AMD's node labeller sets",
                AMD_DEVICE[0]
            )
        };
        let id = AMD_DEVICE
            .into_iter()
            .find_map(|label| self.select(label))
            .ok_or_else(lack)?;
        Ok((
            arch_of(Vendor::Amd, &id)?,
            self.labels.get(AMD_PRODUCT).cloned(),
        ))
    }

    fn intel(&mut self) -> Identity {
        if let Some(product) = self.select(INTEL_PRODUCT) {
            return Self::by_product(product);
        }
        let labels = self.labels;
        let devices = labels.keys().filter_map(|label| {
            let (_, id) = label
                .strip_prefix(INTEL_DEVICE)?
                .strip_suffix(".present")?
                .split_once('-')?;
            Some((label, id))
        });
        match Vec::from_iter(devices).as_slice() {
            [] => Err(format!(
                "it lacks the label {INTEL_PRODUCT}, and any that starts with {INTEL_DEVICE}"
            )),
            [(label, id)] => {
                self.select(label);
                Ok((arch_of(Vendor::Intel, id)?, None))
            }
            _ => Err(
                "it has several kinds of Intel GPU, and a pod cannot choose among them".to_owned(),
            ),
        }
    }
}

fn arch_of(vendor: Vendor, pci_id: &str) -> Result<String, String> {
    let id = u16::from_str_radix(pci_id.trim_start_matches("0x"), 16).ok();
    let arch = id.and_then(|id| catalog::find_pci_id(vendor, id));
    Ok(arch
        .ok_or(format!("the device id {pci_id} is not in the catalog"))?
        .name
        .clone())
}
