//! The Job of an attempt. An init container copies the worker into a volume, so the cell's image needs only a shell.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Secret;
use kube::Resource;
use kube::api::ObjectMeta;
use serde_json::{Map, Value, json};
use weft_pipelines::Resources;
use weft_protocol::AttemptId;

use super::placement::Placement;
use crate::cluster::Order;
use crate::cluster::pool::Pool;

pub(super) const LAUNCHER_LABEL: &str = "weft/launcher";
pub(super) const ATTEMPT_LABEL: &str = "weft/attempt";
/// Where `deploy/bundle` expects its programs to run from, and where the Dockerfile leaves them.
const MOUNT: &str = "/weft";
const BUNDLE: &str = "/usr/share/weft";
const SHARED_MEMORY: &str = "/dev/shm";
pub(super) const JOB_CONTAINER: &str = "job";
const TOKEN_KEY: &str = "token";
/// Removes a Job that no launcher came back for.
const KEEP_FINISHED_SECS: u32 = 24 * 60 * 60;

pub(super) struct Launch {
    pub prefix: String,
    pub worker_image: String,
    pub template: Option<Value>,
}

impl Launch {
    pub(super) fn name(&self, attempt: AttemptId) -> String {
        format!("{}-{attempt}", self.prefix)
    }

    pub(super) fn job(&self, pool: &Pool<Placement>, order: &Order) -> serde_json::Result<Job> {
        let mut pod = json!({"spec": self.pod(pool, order)});
        for template in self.template.iter().chain(&pool.placement.template) {
            overlay(&mut pod, template);
        }
        let labels = json!({LAUNCHER_LABEL: self.prefix, ATTEMPT_LABEL: order.id.to_string()});
        overlay(
            &mut pod,
            &json!({"metadata": {"labels": labels, "annotations": order.annotations}}),
        );
        // A template's requests are the default for a cell that asks for nothing.
        if let Some(requests) = requests(order.spec.resources) {
            overlay(
                &mut pod,
                &json!({"spec": {"containers": [{"name": JOB_CONTAINER, "resources": {"requests": requests}}]}}),
            );
        }
        size_init_container(&mut pod);
        add_shared_memory(&mut pod);
        // Kueue, and other such controllers, look for their labels on the Job.
        let (labels, annotations) = (&pod["metadata"]["labels"], &pod["metadata"]["annotations"]);
        serde_json::from_value(json!({
            "metadata": {"name": self.name(order.id), "labels": labels, "annotations": annotations},
            // Weft does the retrying, as a new attempt.
            "spec": {"backoffLimit": 0, "ttlSecondsAfterFinished": KEEP_FINISHED_SECS, "template": pod},
        }))
    }

    fn pod(&self, pool: &Pool<Placement>, order: &Order) -> Value {
        let (spec, placement) = (&order.spec, &pool.placement);
        let token = json!({"secretKeyRef": {"name": self.name(order.id), "key": TOKEN_KEY}});
        let mut env = Vec::from_iter(
            order
                .url
                .iter()
                .map(|url| json!({"name": "WEFT_URL", "value": url})),
        );
        env.extend(
            order
                .token
                .iter()
                .map(|_| json!({"name": "WEFT_TOKEN", "valueFrom": token})),
        );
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
            .map(|(key, values)| match values.is_empty() {
                true => json!({"key": key, "operator": "DoesNotExist"}),
                false => json!({"key": key, "operator": "In", "values": values}),
            })
            .collect();
        let affinity = json!({"nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": any_of}]},
        }});
        let mut command = vec![format!("{MOUNT}/start")];
        command.extend(order.arguments.iter().cloned());
        command.extend([
            "--in-image".to_owned(),
            "--data-dir".to_owned(),
            format!("{MOUNT}/data"),
        ]);
        let mounts = json!([{"name": "weft", "mountPath": MOUNT}]);
        let confined = json!({"allowPrivilegeEscalation": false});
        json!({
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "nodeSelector": Map::from_iter(exact.into_iter().map(|(key, values)| (key.clone(), values.concat().into()))),
            "affinity": (!any_of.is_empty()).then_some(affinity),
            "tolerations": placement.tolerations(),
            "volumes": [{"name": "weft", "emptyDir": {}}],
            "initContainers": [{
                "name": "weft",
                "image": self.worker_image,
                "command": ["cp", "-R", format!("{BUNDLE}/."), MOUNT],
                "volumeMounts": mounts,
                "securityContext": confined,
            }],
            "containers": [{
                "name": JOB_CONTAINER,
                "image": spec.image.as_ref().map(|image| &image.name).or(placement.image.as_ref()).unwrap_or(&self.worker_image),
                "command": command,
                "env": env,
                "resources": {"limits": limits},
                "volumeMounts": mounts,
                "securityContext": confined,
                "terminationMessagePolicy": "FallbackToLogsOnError",
            }],
        })
    }
}

fn container<'a>(pod: &'a Value, list: &str, name: &str) -> &'a Value {
    let mut containers = pod["spec"][list].as_array().into_iter().flatten();
    containers
        .find(|it| it["name"] == name)
        .unwrap_or(&Value::Null)
}

/// Gives the init container the job's CPUs and memory, where a template gives it none, since a quota refuses a pod in which
/// any container lacks them. That costs nothing, as the two never run at once. A job that asks for nothing still gets a
/// small request, without which its pod would be the first to be evicted.
fn size_init_container(pod: &mut Value) {
    let job = &container(pod, "containers", JOB_CONTAINER)["resources"];
    let init = container(pod, "initContainers", "weft");
    if init.is_null() {
        return;
    }
    let mut resources = json!({"requests": {}, "limits": {}});
    for (name, least) in [("cpu", "100m"), ("memory", "128Mi")] {
        let is_sized =
            |it: &Value| !(it["requests"][name].is_null() && it["limits"][name].is_null());
        if is_sized(&init["resources"]) {
            continue;
        }
        for kind in ["requests", "limits"] {
            resources[kind][name] = job[kind][name].clone();
        }
        if !is_sized(job) {
            resources["requests"][name] = least.into();
        }
    }
    let sized = json!({"name": "weft", "resources": {"requests": {}, "limits": {}}});
    // The maps must exist first, so that a null in them removes a key and is not copied.
    overlay(pod, &json!({"spec": {"initContainers": [sized]}}));
    overlay(
        pod,
        &json!({"spec": {"initContainers": [{"name": "weft", "resources": resources}]}}),
    );
}

/// A pod's own `/dev/shm` has 64 MiB, which is too little for NCCL and for PyTorch's data loaders. A template may have
/// seen to that already.
fn add_shared_memory(pod: &mut Value) {
    let mounts = container(pod, "containers", JOB_CONTAINER)["volumeMounts"].as_array();
    let is_there = |mount: &Value| {
        mount["mountPath"]
            .as_str()
            .is_some_and(|path| path.trim_end_matches('/') == SHARED_MEMORY)
    };
    if pod["spec"]["hostIPC"] == true || mounts.into_iter().flatten().any(is_there) {
        return;
    }
    let mount = json!({"name": "weft-shm", "mountPath": SHARED_MEMORY});
    let spec = json!({
        "volumes": [{"name": "weft-shm", "emptyDir": {"medium": "Memory"}}],
        "containers": [{"name": JOB_CONTAINER, "volumeMounts": [mount]}],
    });
    overlay(pod, &json!({"spec": spec}));
}

fn requests(asked: Resources) -> Option<Map<String, Value>> {
    let cpu = (asked.cpus > 0).then(|| ("cpu", asked.cpus.to_string()));
    let memory = (asked.memory_mib > 0).then(|| ("memory", format!("{}Mi", asked.memory_mib)));
    let both = cpu.into_iter().chain(memory);
    let requests = Map::from_iter(both.map(|(name, amount)| (name.to_owned(), amount.into())));
    (!requests.is_empty()).then_some(requests)
}

/// The attempt's token opens the job's secrets, so it is not written in the Job, which more people may read.
pub(super) fn token(job: &Job, token: &str) -> Secret {
    let owner_references = Some(Vec::from_iter(job.owner_ref(&())));
    Secret {
        metadata: ObjectMeta {
            name: job.metadata.name.clone(),
            owner_references,
            ..ObjectMeta::default()
        },
        string_data: Some([(TOKEN_KEY.to_owned(), token.to_owned())].into()),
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
    use weft_protocol::Engine;

    use super::*;
    use crate::cluster::Settings;

    fn job(template: &str) -> Value {
        let text = format!("{template}\npools: {{a: {{arch: sm_90, cap: 1}}}}");
        let settings = Settings::parse("pools.yml", &text, Engine::Kubernetes).unwrap();
        let pools = settings
            .pools(Engine::Kubernetes, Placement::declared)
            .unwrap();
        let launch = Launch {
            prefix: "weft-0".to_owned(),
            worker_image: "weft".to_owned(),
            template: settings.template,
        };
        let order = Order {
            id: AttemptId(7),
            spec: weft_pipelines::Spec::default(),
            arguments: Vec::new(),
            url: None,
            token: None,
            annotations: [("weft/cell", "test".to_owned())].into(),
        };
        json!(launch.job(&pools[0], &order).unwrap())
    }

    #[test]
    fn a_templates_labels_reach_the_job_and_cannot_replace_wefts() {
        let job = job(
            "template: {metadata: {labels: {kueue.x-k8s.io/queue-name: ci, weft/attempt: '1'}, annotations: {a: b}}}",
        );
        let labels = json!({"kueue.x-k8s.io/queue-name": "ci", "weft/attempt": "7", "weft/launcher": "weft-0"});
        assert_eq!(job["metadata"]["labels"], labels);
        assert_eq!(
            job["metadata"]["annotations"],
            json!({"a": "b", "weft/cell": "test"})
        );
    }

    #[test]
    fn the_init_container_asks_for_what_the_job_does_or_else_for_a_little() {
        let resources = |template| {
            job(template)["spec"]["template"]["spec"]["initContainers"][0]["resources"].clone()
        };
        assert_eq!(
            resources("")["requests"],
            json!({"cpu": "100m", "memory": "128Mi"})
        );
        let sized = "template: {spec: {containers: [{name: job, resources: {requests: {cpu: '8'}, limits: {memory: 32Gi}}}]}}";
        assert_eq!(
            resources(sized),
            json!({"requests": {"cpu": "8"}, "limits": {"memory": "32Gi"}})
        );
        let own = "template: {spec: {initContainers: [{name: weft, resources: {limits: {cpu: 50m, memory: 1Gi}}}]}}";
        assert_eq!(resources(own)["requests"], json!({}));
    }

    #[test]
    fn a_pod_has_one_volume_of_shared_memory() {
        let mounts = |template| {
            let mounts =
                job(template)["spec"]["template"]["spec"]["containers"][0]["volumeMounts"].clone();
            Vec::from_iter(
                mounts
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|mount| mount["name"].clone()),
            )
        };
        assert_eq!(mounts(""), ["weft", "weft-shm"]);
        let own = "template: {spec: {containers: [{name: job, volumeMounts: [{name: shm, mountPath: /dev/shm}]}]}}";
        assert_eq!(mounts(own), ["weft", "shm"]);
    }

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
