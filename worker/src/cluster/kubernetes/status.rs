//! What a Job and its pod say of an attempt.

use itertools::Itertools;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod, PodStatus};

use super::manifest::JOB_CONTAINER;
use crate::cluster::{Native, Wait};

/// `refusal` is why the Job last failed to make its pod.
pub(super) fn of(job: &Job, pod: Option<&Pod>, refusal: Option<&str>) -> Native {
    let mut conditions = job
        .status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten());
    let ended = conditions.any(|it| {
        matches!(it.type_.as_str(), "Failed" | "FailureTarget" | "Complete") && it.status == "True"
    });
    match pod.and_then(|pod| pod.status.as_ref()) {
        Some(status)
            if ended || matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")) =>
        {
            ending(status)
        }
        Some(status) => unfinished(status),
        None if ended => Native::Ended(DELETED.to_owned()),
        None if job.spec.as_ref().and_then(|spec| spec.suspend) == Some(true) => {
            Native::queued("its Job is suspended, as Kueue keeps one until it has room")
        }
        None => match refusal.map(|why| (why, format!("Kubernetes refuses its pod ({why})"))) {
            Some((why, said)) if why.contains("exceeded quota") => Native::queued(said),
            Some((_, said)) => Native::stuck(said),
            None => Native::queued(
                "waiting for Kubernetes to make its pod, which a quota or a policy may forbid",
            ),
        },
    }
}

pub(super) fn exit_of_job(status: &PodStatus) -> Option<&ContainerStateTerminated> {
    let job = containers(status).find(|container| container.name == JOB_CONTAINER)?;
    job.state.as_ref()?.terminated.as_ref()
}

fn ending(status: &PodStatus) -> Native {
    let is_out_of_memory =
        exit_of_job(status).is_some_and(|exit| exit.reason.as_deref() == Some("OOMKilled"));
    match why_taken_away(status) {
        Some(why) => Native::Ended(why),
        // Since Kubernetes 1.28 the kernel kills all of the container's processes, so the worker cannot report it.
        None if is_out_of_memory => Native::Failed(
            "its pod ran out of memory (OOMKilled); ask for more with `memory`, or raise the template's limit".to_owned(),
        ),
        None => Native::Ended(why_exited(status)),
    }
}

const DELETED: &str = "its pod was deleted";

fn containers(status: &PodStatus) -> impl Iterator<Item = &ContainerStatus> {
    status
        .init_container_statuses
        .iter()
        .chain(&status.container_statuses)
        .flatten()
}

fn said(reason: &Option<String>, message: &Option<String>) -> String {
    let last_line = message
        .as_deref()
        .and_then(|message| message.trim().lines().last());
    reason.as_deref().into_iter().chain(last_line).join(": ")
}

fn why_taken_away(status: &PodStatus) -> Option<String> {
    let mut conditions = status.conditions.iter().flatten();
    match conditions.find(|it| it.type_ == "DisruptionTarget" && it.status == "True") {
        Some(disruption) => Some(format!(
            "its pod was taken away ({})",
            said(&disruption.reason, &disruption.message)
        )),
        None => (status.reason.is_some())
            .then(|| format!("its pod failed ({})", said(&status.reason, &status.message))),
    }
}

fn why_exited(status: &PodStatus) -> String {
    let mut exits =
        containers(status).filter_map(|container| container.state.as_ref()?.terminated.as_ref());
    match exits.find(|exit| exit.exit_code != 0) {
        Some(exit) => format!(
            "its pod exited with {} ({})",
            exit.exit_code,
            said(&exit.reason, &exit.message)
        ),
        None if status.phase.as_deref() == Some("Succeeded") => {
            "its pod ended with no result".to_owned()
        }
        None => DELETED.to_owned(),
    }
}

fn unfinished(status: &PodStatus) -> Native {
    if status.phase.as_deref() != Some("Pending") {
        return Native::Running;
    }
    if let Some(unplaced) = status
        .conditions
        .iter()
        .flatten()
        .find(|it| it.type_ == "PodScheduled" && it.status == "False")
    {
        let why = said(&unplaced.reason, &unplaced.message);
        // The scheduler counts a node as short of something only if its labels and taints suit the pod.
        let is_full = ["Insufficient", "Too many pods"]
            .iter()
            .any(|sign| why.contains(sign));
        let is_unschedulable = unplaced.reason.as_deref() == Some("Unschedulable");
        let wait = if is_unschedulable && !is_full {
            Wait::Node
        } else {
            Wait::Turn
        };
        return Native::Waiting(wait, format!("in the cluster's queue ({why})"));
    }
    let trouble = |container: &ContainerStatus| {
        let waiting = container.state.as_ref()?.waiting.as_ref()?;
        let (image, why) = (&container.image, said(&waiting.reason, &waiting.message));
        match waiting.reason.as_deref()? {
            "InvalidImageName" => Some(Native::Failed(format!(
                "{image} is not the name of an image ({why})"
            ))),
            "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" => {
                Some(Native::stuck(format!("cannot pull {image} ({why})")))
            }
            "CreateContainerConfigError" | "CreateContainerError" => {
                Some(Native::stuck(format!("its pod cannot start ({why})")))
            }
            _ => None,
        }
    };
    containers(status)
        .find_map(trouble)
        .unwrap_or_else(|| Native::queued("its pod is starting"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn native(status: serde_json::Value) -> Native {
        of(
            &Job::default(),
            Some(&serde_json::from_value(json!({"status": status})).unwrap()),
            None,
        )
    }

    #[test]
    fn running_out_of_memory_fails_the_cell_unless_the_node_evicted_it() {
        let state = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
        let mut status =
            json!({"phase": "Failed", "containerStatuses": [{"name": "job", "state": state}]});
        assert!(matches!(native(status.clone()), Native::Failed(why) if why.contains("`memory`")));
        status["reason"] = "Evicted".into();
        assert!(matches!(native(status), Native::Ended(_)));
    }

    #[test]
    fn a_full_cluster_or_quota_is_a_queue_and_a_refusal_is_not() {
        let wait = |native| match native {
            Native::Waiting(wait, _) => wait,
            other => panic!("{other:?}"),
        };
        let unplaced = |message: &str| {
            let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
            wait(native(
                json!({"phase": "Pending", "conditions": [condition]}),
            ))
        };
        assert_eq!(
            unplaced(
                "0/2 nodes are available: 1 Insufficient nvidia.com/gpu, 1 node(s) had untolerated taint"
            ),
            Wait::Turn
        );
        assert_eq!(
            unplaced("0/2 nodes are available: 2 node(s) had untolerated taint"),
            Wait::Node
        );
        let refused = |why| wait(of(&Job::default(), None, Some(why)));
        assert_eq!(
            refused("is forbidden: exceeded quota: gpus, requested: nvidia.com/gpu=1"),
            Wait::Turn
        );
        assert_eq!(
            refused("is forbidden: failed quota: all: must specify requests.cpu"),
            Wait::Mending
        );
    }

    #[test]
    fn eviction_and_preemption_are_named() {
        let evicted = json!({"phase": "Failed", "reason": "Evicted", "message": "low on memory"});
        assert_eq!(
            native(evicted),
            Native::Ended("its pod failed (Evicted: low on memory)".into())
        );
        let condition = json!({"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"});
        let preempted = json!({"phase": "Failed", "conditions": [condition]});
        assert_eq!(
            native(preempted),
            Native::Ended("its pod was taken away (PreemptionByScheduler)".into())
        );
    }
}
