//! Which nodes a pool's pods may go to.

use k8s_openapi::api::core::v1::{Taint, Toleration};
use serde_json::Value;
use weft_pipelines::Cpu;

use super::labels::{self, Selector};
use crate::cluster::pool::PoolGpus;
use crate::cluster::settings::PoolSettings;

pub(super) const CPU_LABEL: &str = "kubernetes.io/arch";

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::cluster) struct Placement {
    pub labels: Selector,
    pub resource: Option<String>,
    /// For cells that name none.
    pub image: Option<String>,
    pub template: Option<Value>,
}

pub(super) fn cpu_label(cpu: Cpu) -> (String, Vec<String>) {
    let value = if cpu == Cpu::X64 { "amd64" } else { "arm64" };
    (CPU_LABEL.to_owned(), vec![value.to_owned()])
}

impl Placement {
    pub(super) fn declared(
        pool: &PoolSettings,
        gpus: Option<&PoolGpus>,
        cpu: Cpu,
    ) -> Result<Self, String> {
        let mut labels: Selector = match gpus {
            Some(gpus) if pool.node_selector.is_empty() => {
                labels::selector_for(gpus).ok_or(format!(
                    "no node label is known to mean {}; give it a `node_selector`",
                    gpus.arch
                ))?
            }
            _ => pool
                .node_selector
                .iter()
                .map(|(label, value)| (label.clone(), vec![value.clone()]))
                .collect(),
        };
        labels.extend([cpu_label(cpu)]);
        let usual = gpus.map(|gpus| labels::usual_resource(gpus.vendor).to_owned());
        Ok(Self {
            labels,
            resource: pool.resource.clone().or(usual),
            image: pool.image.clone(),
            template: pool.template.clone(),
        })
    }

    /// Those of its pods, unless a template has its own: for a taint named after its resource, or after its vendor's usual one.
    pub(super) fn tolerations(&self) -> Vec<Toleration> {
        let own = self.resource.as_deref();
        let usual = own.and_then(labels::vendor_of).map(labels::usual_resource);
        let keys = own
            .into_iter()
            .chain(usual.filter(|usual| own != Some(usual)));
        keys.map(|key| Toleration {
            key: Some(key.to_owned()),
            operator: Some("Exists".to_owned()),
            effect: Some("NoSchedule".to_owned()),
            ..Toleration::default()
        })
        .collect()
    }

    /// The first of a node's taints that would keep its pods off.
    pub(super) fn barring_taint<'a>(
        &self,
        taints: &'a [Taint],
        template: Option<&Value>,
    ) -> Option<&'a Taint> {
        let tolerations = match template.and_then(|template| template.pointer("/spec/tolerations"))
        {
            Some(given) => serde_json::from_value(given.clone()).unwrap_or_default(),
            None => self.tolerations(),
        };
        taints.iter().find(|taint| {
            taint.effect != "PreferNoSchedule" && !tolerations.iter().any(|it| tolerates(it, taint))
        })
    }
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    let is_any_or =
        |field: &Option<String>, wanted: &str| ["", wanted].contains(&text(field).as_str());
    is_any_or(&toleration.key, &taint.key)
        && is_any_or(&toleration.effect, &taint.effect)
        && (text(&toleration.operator) == "Exists" || text(&toleration.value) == text(&taint.value))
}

#[cfg(test)]
mod tests {
    use weft_pipelines::Vendor;

    use super::*;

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
            labels(gpus(Vendor::Nvidia, "sm_120")).unwrap()["nvidia.com/gpu.compute.major"],
            ["12"]
        );
        assert!(
            labels(gpus(Vendor::Amd, "gfx942")).unwrap()["amd.com/gpu.device-id"]
                .contains(&"74b9".to_owned())
        );
        assert!(
            labels(gpus(Vendor::Intel, "pvc"))
                .unwrap_err()
                .contains("node_selector")
        );
    }
}
