//! The vendors' node labels and resources: read to discover pools, and written to place pods.

use std::collections::BTreeMap;

use itertools::Itertools;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use serde_json::Value;
use weft_pipelines::{Cpu, Vendor, catalog};
use weft_protocol::Engine;

use crate::cluster::pool::{MAX_CAP, Pool, PoolGpus};
use crate::cluster::settings::PoolSettings;

const CPU: &str = "kubernetes.io/arch";
const NVIDIA_COMPUTE: [&str; 2] = [
    "nvidia.com/gpu.compute.major",
    "nvidia.com/gpu.compute.minor",
];
const NVIDIA_PRODUCT: &str = "nvidia.com/gpu.product";
const NVIDIA_DRIVER: &str = "nvidia.com/cuda.driver-version.full";
const NVIDIA_MEMORY_MIB: &str = "nvidia.com/gpu.memory";
/// No label gives AMD's architecture, so it is found from the device's id.
const AMD_DEVICE: [&str; 2] = ["amd.com/gpu.device-id", "beta.amd.com/gpu.device-id"];
const AMD_PRODUCT: &str = "amd.com/gpu.product-name";
const INTEL_PRODUCT: &str = "gpu.intel.com/product";
const RESOURCES: [(Vendor, &str); 4] = [
    (Vendor::Nvidia, "nvidia.com/gpu"),
    (Vendor::Amd, "amd.com/gpu"),
    (Vendor::Intel, "gpu.intel.com/i915"),
    (Vendor::Intel, "gpu.intel.com/xe"),
];
/// The cap of a discovered pool without GPUs, for each node.
const JOBS_PER_NODE: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::cluster) struct Placement {
    /// A node must have one of the values of each label.
    pub labels: BTreeMap<String, Vec<String>>,
    pub resource: Option<String>,
    /// For cells that name none.
    pub image: Option<String>,
    pub template: Option<Value>,
}

fn cpu_label(cpu: Cpu) -> (String, Vec<String>) {
    (
        CPU.to_owned(),
        vec![if cpu == Cpu::X64 { "amd64" } else { "arm64" }.to_owned()],
    )
}

impl Placement {
    pub(super) fn declared(
        pool: &PoolSettings,
        gpus: Option<&PoolGpus>,
        cpu: Cpu,
    ) -> Result<Self, String> {
        let mut labels: BTreeMap<_, _> = match gpus {
            Some(gpus) if pool.node_selector.is_empty() => labels_of(gpus).ok_or(format!(
                "no node label is known to mean {}; give it a `node_selector`",
                gpus.arch
            ))?,
            _ => pool
                .node_selector
                .iter()
                .map(|(label, value)| (label.clone(), vec![value.clone()]))
                .collect(),
        };
        labels.extend([cpu_label(cpu)]);
        let usual =
            gpus.and_then(|gpus| RESOURCES.iter().find(|(vendor, _)| *vendor == gpus.vendor));
        let resource = pool
            .resource
            .clone()
            .or(usual.map(|(_, name)| (*name).to_owned()));
        Ok(Self {
            labels,
            resource,
            image: pool.image.clone(),
            template: pool.template.clone(),
        })
    }
}

fn labels_of(gpus: &PoolGpus) -> Option<BTreeMap<String, Vec<String>>> {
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
        Vendor::Intel => None,
    }
}

/// One pool for each kind of GPU node, and one without GPUs for each kind of CPU.
pub(super) fn pools(nodes: &[Node]) -> Vec<Pool<Placement>> {
    let mut pools: BTreeMap<String, Pool<Placement>> = BTreeMap::new();
    for found in nodes
        .iter()
        .filter(|node| is_usable(node))
        .filter_map(pool_of)
    {
        let Some(pool) = pools.get_mut(&found.name) else {
            pools.insert(found.name.clone(), found);
            continue;
        };
        pool.cap = pool.cap.saturating_add(found.cap).min(MAX_CAP);
        pool.cpus = pool.cpus.max(found.cpus);
        pool.memory_mib = pool.memory_mib.max(found.memory_mib);
        for (label, values) in &mut pool.placement.labels {
            let more = found.placement.labels.get(label).into_iter().flatten();
            values.extend(Vec::from_iter(
                more.filter(|value| !values.contains(value)).cloned(),
            ));
        }
        if let Some((pool, node)) = pool.gpus.as_mut().zip(found.gpus) {
            pool.per_node = pool.per_node.max(node.per_node);
            // A pod may land on any of the nodes.
            pool.memory_mib = pool.memory_mib.min(node.memory_mib);
            pool.driver = pool.driver.take().into_iter().chain(node.driver).min();
        }
    }
    pools.into_values().collect()
}

fn is_usable(node: &Node) -> bool {
    let mut conditions = node
        .status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
        && node.spec.as_ref().and_then(|spec| spec.unschedulable) != Some(true)
        && node
            .labels()
            .get("kubernetes.io/os")
            .is_none_or(|os| os == "linux")
}

fn pool_of(node: &Node) -> Option<Pool<Placement>> {
    let cpu: Cpu = node.labels().get(CPU)?.parse().ok()?;
    let allocatable = node.status.as_ref()?.allocatable.as_ref()?;
    let offered = RESOURCES.into_iter().find_map(|(vendor, resource)| {
        let count = allocatable
            .get(resource)?
            .0
            .parse()
            .ok()
            .filter(|count| *count > 0)?;
        Some((vendor, resource, MAX_CAP.min(count)))
    });
    let mut placement = Placement {
        labels: [cpu_label(cpu)].into(),
        ..Placement::default()
    };
    let gpus = match offered {
        Some((vendor, resource, count)) => {
            placement.resource = Some(resource.to_owned());
            Some(gpus_of(node, vendor, count, &mut placement.labels)?)
        }
        // Its taint would keep every job off, as a control plane's does.
        None if node
            .spec
            .iter()
            .flat_map(|spec| spec.taints.iter().flatten())
            .any(|it| it.effect == "NoSchedule") =>
        {
            return None;
        }
        None => None,
    };
    let product = gpus
        .iter()
        .filter_map(|gpus| gpus.product.as_deref())
        .flat_map(catalog::product_tags)
        .next();
    let kind = gpus.as_ref().map_or("cpu", |gpus| &gpus.arch).to_owned();
    let name = [kind]
        .into_iter()
        .chain(product)
        .chain((cpu != Cpu::X64).then(|| cpu.to_string()))
        .join("-");
    let amount = |resource| quantity(&allocatable.get(resource)?.0);
    Some(Pool {
        cpus: amount("cpu").map(|cpus| cpus as u32),
        memory_mib: amount("memory").map(|bytes| bytes as u64 >> 20),
        name,
        engine: Engine::Kubernetes,
        cpu,
        cap: gpus.as_ref().map_or(JOBS_PER_NODE, |gpus| gpus.per_node),
        gpus,
        tags: Vec::new(),
        toolkits: Vec::new(),
        declared: false,
        containers: true,
        sandbox: true,
        placement,
    })
}

/// A number as Kubernetes writes one: `8`, `7910m` or `32Gi`.
fn quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = &text[number.len()..];
    let (prefix, base) = unit
        .strip_suffix('i')
        .map_or((unit, 1000_f64), |prefix| (prefix, 1024.0));
    let power = match prefix {
        "m" => -1,
        "" => 0,
        "k" | "K" => 1,
        "M" => 2,
        "G" => 3,
        "T" => 4,
        _ => return None,
    };
    Some(number.parse::<f64>().ok()? * base.powi(power))
}

/// Notes the labels that it went by in `selecting`, so that pods go to just such nodes.
fn gpus_of(
    node: &Node,
    vendor: Vendor,
    per_node: u32,
    selecting: &mut BTreeMap<String, Vec<String>>,
) -> Option<PoolGpus> {
    let mut by = |label: &str| {
        let value = node.labels().get(label)?.clone();
        selecting.insert(label.to_owned(), vec![value.clone()]);
        Some(value)
    };
    let (arch, product) = match vendor {
        Vendor::Nvidia => {
            let (_, arch) = catalog::parse(&format!(
                "{}.{}",
                by(NVIDIA_COMPUTE[0])?,
                by(NVIDIA_COMPUTE[1])?
            ))?;
            (arch, by(NVIDIA_PRODUCT))
        }
        Vendor::Amd => {
            let id = u16::from_str_radix(&AMD_DEVICE.into_iter().find_map(&mut by)?, 16).ok()?;
            (
                catalog::find_pci_id(vendor, id)?.name.clone(),
                node.labels().get(AMD_PRODUCT).cloned(),
            )
        }
        Vendor::Intel => {
            let product = by(INTEL_PRODUCT)?;
            (
                catalog::find_product(&product)?.1.name.clone(),
                Some(product),
            )
        }
    };
    let driver = node
        .labels()
        .get(NVIDIA_DRIVER)
        .and_then(|version| version.parse().ok());
    Some(PoolGpus {
        vendor,
        arch: catalog::chip(vendor, &arch),
        product,
        memory_mib: node
            .labels()
            .get(NVIDIA_MEMORY_MIB)
            .and_then(|size| size.parse().ok()),
        driver,
        per_node,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn node(resource: &str, count: u32, labels: &[(&str, &str)]) -> Node {
        let labels: BTreeMap<_, _> = labels.iter().copied().chain([(CPU, "amd64")]).collect();
        let status = json!({"allocatable": {resource: count.to_string()}, "conditions": [{"type": "Ready", "status": "True"}]});
        serde_json::from_value(json!({"metadata": {"labels": labels}, "status": status})).unwrap()
    }

    #[test]
    fn like_nodes_make_one_pool_with_their_oldest_driver() {
        let h100 = |count, driver| {
            let labels = [
                (NVIDIA_COMPUTE[0], "9"),
                (NVIDIA_COMPUTE[1], "0"),
                (NVIDIA_PRODUCT, "NVIDIA-H100-80GB-HBM3"),
                (NVIDIA_DRIVER, driver),
            ];
            node("nvidia.com/gpu", count, &labels)
        };
        let pools = pools(&[
            h100(8, "570.124"),
            h100(4, "570.26"),
            node("amd.com/gpu", 2, &[(AMD_DEVICE[1], "74a1")]),
            node("gpu.intel.com/i915", 1, &[(INTEL_PRODUCT, "Max_1550")]),
            node("nvidia.com/gpu", 1, &[]),
            node("cpu", 8, &[]),
        ]);
        let kinds: Vec<_> = pools
            .iter()
            .map(|pool| (pool.name.split('-').next().unwrap(), pool.cap))
            .collect();
        assert_eq!(
            kinds,
            [("cpu", 2), ("gfx942", 2), ("pvc", 1), ("sm_90", 12)]
        );
        let gpus = pools[3].gpus.as_ref().unwrap();
        assert_eq!(
            (gpus.per_node, gpus.driver.as_ref().unwrap().as_str()),
            (8, "570.26")
        );
    }

    #[test]
    fn a_pool_is_as_large_as_its_largest_node() {
        let sized = |cpu: &str, memory: &str| {
            let mut node = node("cpu", 1, &[]);
            let allocatable = serde_json::from_value(json!({"cpu": cpu, "memory": memory}));
            node.status.as_mut().unwrap().allocatable = allocatable.unwrap();
            node
        };
        let pools = pools(&[
            sized("15910m", "8Gi"),
            sized("8", "33554432Ki"),
            sized("?", ""),
        ]);
        assert_eq!(
            (pools[0].cpus, pools[0].memory_mib),
            (Some(15), Some(32 << 10))
        );
    }

    #[test]
    fn a_declared_pool_is_placed_by_the_catalog() {
        let gpus = |vendor, arch: &str| PoolGpus {
            vendor,
            arch: arch.into(),
            product: None,
            memory_mib: None,
            driver: None,
            per_node: 1,
        };
        let labels = |gpus| {
            Placement::declared(&PoolSettings::default(), Some(&gpus), Cpu::X64).map(|it| it.labels)
        };
        assert_eq!(
            labels(gpus(Vendor::Nvidia, "sm_120")).unwrap()[NVIDIA_COMPUTE[0]],
            ["12"]
        );
        assert!(
            labels(gpus(Vendor::Amd, "gfx942")).unwrap()[AMD_DEVICE[0]]
                .contains(&"74a1".to_owned())
        );
        assert!(
            labels(gpus(Vendor::Intel, "pvc"))
                .unwrap_err()
                .contains("node_selector")
        );
    }
}
