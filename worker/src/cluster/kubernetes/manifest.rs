//! The Job of an attempt. An init container copies the worker into a volume, so the cell's image needs only a shell.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Secret;
use kube::Resource;
use kube::api::ObjectMeta;
use serde_json::{Map, Value, json};
use weft_pipelines::Resources;
use weft_protocol::AttemptId;
use weft_protocol::worker::{Assignment, AttemptKey};

use super::nodes::Placement;
use crate::cluster::pool::Pool;

pub(super) const LAUNCHER_LABEL: &str = "weft/launcher";
pub(super) const ATTEMPT_LABEL: &str = "weft/attempt";
/// Where `deploy/bundle` expects its programs to run from, and where the Dockerfile leaves them.
const MOUNT: &str = "/weft";
const BUNDLE: &str = "/usr/share/weft";
const TOKEN_KEY: &str = "token";
/// Removes a Job that no launcher came back for.
const KEEP_FINISHED_SECS: u32 = 24 * 60 * 60;

pub(super) struct Launch {
    pub prefix: String,
    pub url: String,
    pub worker_image: String,
    pub template: Option<Value>,
}

impl Launch {
    pub(super) fn name(&self, attempt: AttemptId) -> String {
        format!("{}-{attempt}", self.prefix)
    }

    pub(super) fn job(
        &self,
        pool: &Pool<Placement>,
        assignment: &Assignment,
    ) -> serde_json::Result<Job> {
        let labels =
            json!({LAUNCHER_LABEL: self.prefix, ATTEMPT_LABEL: assignment.attempt.id.to_string()});
        let annotations = json!({"weft/repo": assignment.repo, "weft/run": assignment.run.to_string(), "weft/cell": assignment.cell.id});
        let mut pod = json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": self.pod(pool, assignment)});
        for template in self.template.iter().chain(&pool.placement.template) {
            overlay(&mut pod, template);
        }
        // A template's requests are the default for a cell that asks for nothing.
        if let Some(requests) = requests(assignment.cell.spec.resources) {
            overlay(
                &mut pod,
                &json!({"spec": {"containers": [{"name": "job", "resources": {"requests": requests}}]}}),
            );
        }
        serde_json::from_value(json!({
            "metadata": {"name": self.name(assignment.attempt.id), "labels": labels, "annotations": annotations},
            // Weft does the retrying, as a new attempt.
            "spec": {"backoffLimit": 0, "ttlSecondsAfterFinished": KEEP_FINISHED_SECS, "template": pod},
        }))
    }

    fn pod(&self, pool: &Pool<Placement>, assignment: &Assignment) -> Value {
        let (spec, placement, attempt) = (
            &assignment.cell.spec,
            &pool.placement,
            assignment.attempt.id,
        );
        let token = json!({"secretKeyRef": {"name": self.name(attempt), "key": TOKEN_KEY}});
        let mut env = vec![
            json!({"name": "WEFT_URL", "value": self.url}),
            json!({"name": "WEFT_TOKEN", "valueFrom": token}),
        ];
        env.extend(
            pool.worker_env()
                .filter(|_| spec.image.is_none())
                .map(|(name, value)| json!({"name": name, "value": value})),
        );
        if spec.gpus == 0 {
            // NVIDIA's images set this to `all`, which would show the pod every GPU of its node.
            env.push(json!({"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}));
        }
        let limits: Map<_, _> = placement
            .resource
            .iter()
            .filter(|_| spec.gpus > 0)
            .map(|it| (it.clone(), spec.gpus.to_string().into()))
            .collect();
        let (exact, any_of): (Vec<_>, Vec<_>) = placement
            .labels
            .iter()
            .partition(|(_, values)| values.len() == 1);
        let any_of: Vec<_> = any_of
            .iter()
            .map(|(key, values)| json!({"key": key, "operator": "In", "values": values}))
            .collect();
        let affinity = json!({"nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": any_of}]},
        }});
        let mounts = json!([{"name": "weft", "mountPath": MOUNT}]);
        let confined = json!({"allowPrivilegeEscalation": false});
        json!({
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "nodeSelector": Map::from_iter(exact.into_iter().map(|(key, values)| (key.clone(), values.concat().into()))),
            "affinity": (!any_of.is_empty()).then_some(affinity),
            "tolerations": Vec::from_iter(placement.resource.iter().map(|key| json!({"key": key, "operator": "Exists", "effect": "NoSchedule"}))),
            "volumes": [{"name": "weft", "emptyDir": {}}],
            "initContainers": [{
                "name": "weft",
                "image": self.worker_image,
                "command": ["cp", "-R", format!("{BUNDLE}/."), MOUNT],
                "volumeMounts": mounts,
                "securityContext": confined,
            }],
            "containers": [{
                "name": "job",
                "image": spec.image.as_ref().map(|image| &image.name).or(placement.image.as_ref()).unwrap_or(&self.worker_image),
                "command": [format!("{MOUNT}/start"), "worker", "--attempt", attempt.to_string(), "--in-image", "--data-dir", format!("{MOUNT}/data")],
                "env": env,
                "resources": {"limits": limits},
                "volumeMounts": mounts,
                "securityContext": confined,
                "terminationMessagePolicy": "FallbackToLogsOnError",
            }],
        })
    }
}

fn requests(asked: Resources) -> Option<Map<String, Value>> {
    let cpu = (asked.cpus > 0).then(|| ("cpu", asked.cpus.to_string()));
    let memory = (asked.memory_mib > 0).then(|| ("memory", format!("{}Mi", asked.memory_mib)));
    let both = cpu.into_iter().chain(memory);
    let requests = Map::from_iter(both.map(|(name, amount)| (name.to_owned(), amount.into())));
    (!requests.is_empty()).then_some(requests)
}

/// The attempt's token opens the job's secrets, so it is not written in the Job, which more people may read.
pub(super) fn token(job: &Job, attempt: &AttemptKey) -> Secret {
    let owner_references = Some(Vec::from_iter(job.owner_ref(&())));
    Secret {
        metadata: ObjectMeta {
            name: job.metadata.name.clone(),
            owner_references,
            ..ObjectMeta::default()
        },
        string_data: Some([(TOKEN_KEY.to_owned(), attempt.token.clone())].into()),
        immutable: Some(true),
        ..Secret::default()
    }
}

/// Maps merge by key, and lists of named things by name. Anything else is replaced, and null removes.
fn overlay(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                match value {
                    Value::Null => drop(base.remove(key)),
                    _ => overlay(base.entry(key).or_insert(Value::Null), value),
                }
            }
        }
        (Value::Array(base), Value::Array(over))
            if over.iter().all(|item| item["name"].is_string()) && !over.is_empty() =>
        {
            for item in over {
                match base.iter_mut().find(|known| known["name"] == item["name"]) {
                    Some(known) => overlay(known, item),
                    None => base.push(item.clone()),
                }
            }
        }
        (base, over) => *base = over.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_cell_asks_for_is_requested() {
        let asked = |cpus, memory_mib| {
            requests(Resources {
                cpus,
                memory_mib,
                gpu_memory_mib: 1,
            })
            .map(Value::from)
        };
        assert_eq!(asked(0, 0), None);
        assert_eq!(asked(0, 512), Some(json!({"memory": "512Mi"})));
        assert_eq!(asked(8, 512), Some(json!({"cpu": "8", "memory": "512Mi"})));
    }

    #[test]
    fn a_template_adds_to_named_things_and_replaces_the_rest() {
        let mut pod = json!({"containers": [{"name": "job", "env": [{"name": "A"}]}], "tolerations": [1], "nodeSelector": {"a": 1, "b": 2}});
        overlay(
            &mut pod,
            &json!({"containers": [{"name": "job", "env": [{"name": "B"}]}], "tolerations": [2], "nodeSelector": {"a": null}}),
        );
        let env = [json!({"name": "A"}), json!({"name": "B"})];
        assert_eq!(
            pod,
            json!({"containers": [{"name": "job", "env": env}], "tolerations": [2], "nodeSelector": {"b": 2}})
        );
    }
}
