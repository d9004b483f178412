//! What a Job and its pod say of an attempt.

use itertools::Itertools;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodStatus};

use crate::cluster::Native;

pub(super) fn of(job: &Job, pod: Option<&Pod>) -> Native {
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
            Native::Ended(why_ended(status))
        }
        Some(status) => unfinished(status),
        None if ended => Native::Ended(DELETED.to_owned()),
        None => Native::Queued(
            "waiting for Kubernetes to make its pod, which a quota or a policy may forbid"
                .to_owned(),
        ),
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

fn why_ended(status: &PodStatus) -> String {
    let mut conditions = status.conditions.iter().flatten();
    if let Some(disruption) =
        conditions.find(|it| it.type_ == "DisruptionTarget" && it.status == "True")
    {
        return format!(
            "its pod was taken away ({})",
            said(&disruption.reason, &disruption.message)
        );
    }
    if status.reason.is_some() {
        return format!("its pod failed ({})", said(&status.reason, &status.message));
    }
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
        return Native::Queued(format!(
            "in the cluster's queue ({})",
            said(&unplaced.reason, &unplaced.message)
        ));
    }
    let trouble = |container: &ContainerStatus| {
        let waiting = container.state.as_ref()?.waiting.as_ref()?;
        let (image, why) = (&container.image, said(&waiting.reason, &waiting.message));
        match waiting.reason.as_deref()? {
            "InvalidImageName" => Some(Native::Invalid(format!(
                "{image} is not the name of an image ({why})"
            ))),
            "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" => {
                Some(Native::Stuck(format!("cannot pull {image} ({why})")))
            }
            "CreateContainerConfigError" | "CreateContainerError" => {
                Some(Native::Stuck(format!("its pod cannot start ({why})")))
            }
            _ => None,
        }
    };
    containers(status)
        .find_map(trouble)
        .unwrap_or_else(|| Native::Queued("its pod is starting".to_owned()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn native(status: serde_json::Value) -> Native {
        of(
            &Job::default(),
            Some(&serde_json::from_value(json!({"status": status})).unwrap()),
        )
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
