//! Makes pools of a cluster's nodes, and says why any GPU node is left out.

use std::collections::BTreeSet;

use itertools::Itertools;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use serde_json::Value;
use weft_pipelines::{Cpu, Vendor, catalog};
use weft_protocol::Engine;

use super::labels::{self, Described};
use super::placement::{CPU_LABEL, Placement, cpu_label};
use crate::cluster::pool::{MAX_CAP, Pool};
use crate::host::MIG_TAG;

/// The cap of a discovered pool without GPUs, for each node.
const JOBS_PER_NODE: u32 = 2;

#[derive(Default)]
pub(super) struct Discovery {
    /// One for each kind of GPU, and one without GPUs for each kind of CPU.
    pub pools: Vec<Pool<Placement>>,
    /// A sentence for each node whose GPUs are in no pool.
    pub remarks: BTreeSet<String>,
}

/// A resource that counts GPUs, and how many a node has of it.
type Offered<'a> = (Vendor, &'a str, u32);

/// `template` is the one for every pod, which may tolerate more taints.
pub(super) fn discover(nodes: &[&Node], template: Option<&Value>) -> Discovery {
    let mut found = Discovery::default();
    for node in nodes {
        let mut remark = |why: &str| {
            let name = node.name_any();
            found
                .remarks
                .insert(format!("the GPUs of the node {name} are in no pool: {why}"));
        };
        let (offered, mut pools) = (offered_by(node), Vec::new());
        for offered in &offered {
            match pool_of(node, Some(*offered), template) {
                Ok(pool) => pools.push(pool),
                Err(why) => remark(&why),
            }
        }
        if offered.is_empty() {
            if labels::tell_of_gpus(node.labels()) {
                remark("it offers none as a resource; check its device plugin");
            }
            pools.extend(pool_of(node, None, template));
        }
        pools
            .into_iter()
            .for_each(|pool| add(&mut found.pools, pool));
    }
    name_apart(&mut found.pools);
    found
}

fn offered_by(node: &Node) -> Vec<Offered<'_>> {
    let resources = node
        .status
        .iter()
        .flat_map(|status| status.allocatable.iter().flatten());
    resources
        .filter_map(|(resource, amount)| {
            let count = quantity(&amount.0).filter(|count| *count >= 1.0)? as u32;
            Some((
                labels::vendor_of(resource)?,
                resource.as_str(),
                count.min(MAX_CAP),
            ))
        })
        .collect()
}

/// What one pod template can reach: pools that are alike in this are one.
fn kind(pool: &Pool<Placement>) -> impl Ord + use<> {
    let labels = pool.placement.labels.keys().cloned().collect_vec();
    (pool.name.clone(), pool.placement.resource.clone(), labels)
}

fn add(pools: &mut Vec<Pool<Placement>>, found: Pool<Placement>) {
    let Some(pool) = pools
        .iter_mut()
        .find(|pool| pool.name == found.name && kind(pool) == kind(&found))
    else {
        return pools.push(found);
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

/// Numbers the pools that would share a name, such as those of one card under two resources.
fn name_apart(pools: &mut [Pool<Placement>]) {
    pools.sort_by_cached_key(kind);
    for alike in pools.chunk_by_mut(|a, b| a.name == b.name) {
        for (pool, number) in alike.iter_mut().zip(1..).skip(1) {
            pool.name += &format!("-{number}");
        }
    }
}

/// The node's CPU, or why it can take no pod at all.
fn usable_cpu(node: &Node) -> Result<Cpu, &'static str> {
    let mut conditions = node
        .status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten());
    if !conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True") {
        return Err("it is not ready");
    }
    if node.spec.as_ref().and_then(|spec| spec.unschedulable) == Some(true) {
        return Err("it is cordoned");
    }
    let is_linux = node
        .labels()
        .get("kubernetes.io/os")
        .is_none_or(|os| os == "linux");
    let cpu = node
        .labels()
        .get(CPU_LABEL)
        .and_then(|cpu| cpu.parse().ok());
    cpu.filter(|_| is_linux)
        .ok_or("it is not Linux on x64 or arm64")
}

/// The pool of this node alone.
fn pool_of(
    node: &Node,
    offered: Option<Offered>,
    template: Option<&Value>,
) -> Result<Pool<Placement>, String> {
    let cpu = usable_cpu(node)?;
    let described = offered.map(|(vendor, resource, count)| {
        labels::describe(node.labels(), vendor, resource, count)
            .map_err(|why| format!("{why}; declare its pool in --pools, with a `node_selector`"))
    });
    let (gpus, part, mut labels) = match described.transpose()? {
        Some(Described {
            gpus,
            part,
            selector,
        }) => (Some(gpus), part, selector),
        None => Default::default(),
    };
    labels.extend([cpu_label(cpu)]);
    let placement = Placement {
        labels,
        resource: offered.map(|(_, resource, _)| resource.to_owned()),
        ..Placement::default()
    };
    let taints = node.spec.as_ref().and_then(|spec| spec.taints.as_deref());
    if let Some(taint) = placement.barring_taint(taints.unwrap_or_default(), template) {
        return Err(format!(
            "it has the taint {}; add that to `tolerations` in the pools file's `template`",
            taint.key
        ));
    }
    let product = gpus
        .iter()
        .filter_map(|gpus| gpus.product.as_deref())
        .flat_map(catalog::product_tags)
        .next();
    let is_mig = part.as_ref().is_some_and(|part| part.starts_with("mig-"));
    let name = [gpus.as_ref().map_or("cpu", |gpus| &gpus.arch).to_owned()]
        .into_iter()
        .chain(product)
        .chain(part)
        .chain((cpu != Cpu::X64).then(|| cpu.to_string()))
        .join("-");
    let amount = |resource| quantity(&node.status.as_ref()?.allocatable.as_ref()?.get(resource)?.0);
    Ok(Pool {
        cpus: amount("cpu").map(|cpus| cpus as u32),
        memory_mib: amount("memory").map(|bytes| bytes as u64 >> 20),
        name,
        engine: Engine::Kubernetes,
        cpu,
        cap: offered.map_or(JOBS_PER_NODE, |(.., count)| count),
        gpus,
        tags: Vec::from_iter(is_mig.then(|| MIG_TAG.to_owned())),
        toolkits: Vec::new(),
        declared: false,
        containers: true,
        sandbox: true,
        cpu_cells: None,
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn node(resource: &str, count: u32, mut labels: Value) -> Node {
        labels[CPU_LABEL] = "amd64".into();
        let status = json!({"allocatable": {resource: count.to_string()}, "conditions": [{"type": "Ready", "status": "True"}]});
        serde_json::from_value(
            json!({"metadata": {"name": "n", "labels": labels}, "status": status}),
        )
        .unwrap()
    }

    fn nvidia(major: &str, product: &str) -> Value {
        json!({"nvidia.com/gpu.compute.major": major, "nvidia.com/gpu.compute.minor": "0", "nvidia.com/gpu.product": product})
    }

    fn pools(nodes: &[Node]) -> Vec<Pool<Placement>> {
        let found = discover(&Vec::from_iter(nodes), None);
        assert_eq!(found.remarks, BTreeSet::new());
        found.pools
    }

    /// Each pool's name, its cap, and the most GPUs of one cell.
    fn outline(nodes: &[Node]) -> Vec<String> {
        let per_cell = |pool: &Pool<_>| pool.gpus.as_ref().map_or(0, |gpus| gpus.per_node);
        let line = |pool: &Pool<_>| format!("{} {} {}", pool.name, pool.cap, per_cell(pool));
        pools(nodes).iter().map(line).collect()
    }

    #[test]
    fn like_nodes_make_one_pool_with_their_oldest_driver() {
        let h100 = |count, driver: &str| {
            let mut labels = nvidia("9", "NVIDIA-H100-80GB-HBM3");
            labels["nvidia.com/cuda.driver-version.full"] = driver.into();
            node("nvidia.com/gpu", count, labels)
        };
        let nodes = [h100(8, "570.124"), h100(4, "570.26")];
        assert_eq!(outline(&nodes), ["sm_90-h100 12 8"]);
        assert_eq!(
            pools(&nodes)[0].gpus.as_ref().unwrap().driver,
            "570.26".parse().ok()
        );
    }

    #[test]
    fn each_vendors_labels_and_those_of_gke_give_a_pool() {
        let nodes = [
            node("amd.com/gpu", 8, json!({"amd.com/gpu.device-id": "74b9"})),
            node(
                "amd.com/gpu",
                2,
                json!({"beta.amd.com/gpu.device-id": "74a1"}),
            ),
            node(
                "amd.com/cpx_nps4",
                64,
                json!({"amd.com/gpu.device-id": "75b3"}),
            ),
            node("amd.com/gpu", 1, json!({"amd.com/gpu.device-id": "7448"})),
            node(
                "gpu.intel.com/i915",
                1,
                json!({"gpu.intel.com/product": "Max_1550"}),
            ),
            node(
                "gpu.intel.com/xe",
                2,
                json!({"gpu.intel.com/device-id.0300-e211.present": "true"}),
            ),
            node(
                "nvidia.com/gpu",
                4,
                json!({"cloud.google.com/gke-accelerator": "nvidia-tesla-t4"}),
            ),
            node("cpu", 8, json!({})),
        ];
        let expected = [
            "bmg_g21 2 2",
            "cpu 2 0",
            "gfx1100 1 1",
            "gfx942 8 8",
            "gfx942-2 2 2",
            "gfx950-cpx_nps4 64 64",
            "pvc-max1550 1 1",
            "sm_75-t4 4 4",
        ];
        assert_eq!(outline(&nodes), expected);
    }

    #[test]
    fn slices_and_shares_have_pools_of_their_own_with_one_gpu_for_a_cell() {
        let a100 = |resource, count, ending: &str| {
            node(
                resource,
                count,
                nvidia("8", &format!("NVIDIA-A100-SXM4-40GB{ending}")),
            )
        };
        let nodes = [
            a100("nvidia.com/gpu", 8, ""),
            a100("nvidia.com/gpu", 56, "-MIG-1g.5gb"),
            a100("nvidia.com/mig-3g.20gb", 16, ""),
            a100("nvidia.com/gpu", 32, "-SHARED"),
        ];
        let expected = [
            "sm_80-a100 8 8",
            "sm_80-a100-mig-1g.5gb 56 1",
            "sm_80-a100-mig-3g.20gb 16 1",
            "sm_80-a100-shared 32 1",
        ];
        assert_eq!(outline(&nodes), expected);
        let tags = Vec::from_iter(pools(&nodes).into_iter().map(|pool| pool.tags.concat()));
        assert_eq!(tags, ["", "mig", "mig", ""]);
    }

    #[test]
    fn no_gpu_node_is_left_out_without_a_reason() {
        let with_spec = |spec| Node {
            spec: serde_json::from_value(spec).unwrap(),
            ..node("nvidia.com/gpu", 1, nvidia("9", "H100"))
        };
        let tainted =
            with_spec(json!({"taints": [{"key": "sku", "value": "gpu", "effect": "NoSchedule"}]}));
        for (node, reason) in [
            (
                node("amd.com/gpu", 1, json!({"amd.com/gpu.device-id": "ffff"})),
                "the device id ffff is not in the catalog",
            ),
            (
                node("nvidia.com/gpu", 1, json!({})),
                "GPU Feature Discovery",
            ),
            (
                node("gpu.intel.com/xe", 1, json!({})),
                "gpu.intel.com/product",
            ),
            (
                node("nvidia.com/gpu", 0, nvidia("9", "H100")),
                "check its device plugin",
            ),
            (with_spec(json!({"unschedulable": true})), "it is cordoned"),
            (tainted.clone(), "the taint sku"),
        ] {
            let found = discover(&[&node], None);
            assert!(found.pools.iter().all(|pool| pool.gpus.is_none()));
            assert!(
                found.remarks.first().unwrap().contains(reason),
                "{:?}",
                found.remarks
            );
        }
        let template = json!({"spec": {"tolerations": [{"key": "sku", "value": "gpu"}]}});
        assert_eq!(discover(&[&tainted], Some(&template)).pools.len(), 1);
    }

    #[test]
    fn a_pool_is_as_large_as_its_largest_node() {
        let sized = |cpu: &str, memory: &str| {
            let mut node = node("cpu", 1, json!({}));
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
}
