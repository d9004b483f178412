//! Finds the keys of a template that no pod has. They are dropped from the Job, so the cluster never gets to refuse them.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde_json::Value;

use crate::cluster::settings::Settings;

/// One warning for each such key in the pools file.
pub(super) fn warnings(settings: &Settings) -> Vec<String> {
    let mut templates = vec![("template".to_owned(), &settings.template)];
    for (name, pool) in &settings.pools {
        templates.push((format!("pools.{name}.template"), &pool.template));
    }
    let mut dropped = Vec::new();
    for (path, template) in templates {
        let Some(template) = template else { continue };
        let written = without_nulls(template);
        // A value of the wrong type is reported when a Job is made.
        let kept = serde_json::from_value::<PodTemplateSpec>(written.clone());
        if let Ok(kept) = kept.and_then(serde_json::to_value) {
            note_dropped(&path, &written, &kept, &mut dropped);
        }
    }
    let warning = |key: &String| {
        format!(
            "the pools file's `{key}` is ignored, since Weft knows no such setting of a pod; check its spelling and its indentation"
        )
    };
    dropped.iter().map(warning).collect()
}

/// A `null` only removes an earlier value.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(map) => {
            let entries = map.iter().filter(|(_, value)| !value.is_null());
            let entries = entries.map(|(key, value)| (key.clone(), without_nulls(value)));
            Value::Object(entries.collect())
        }
        Value::Array(items) => Value::Array(items.iter().map(without_nulls).collect()),
        other => other.clone(),
    }
}

/// Adds to `dropped` the path of each key that `written` has and `kept` lacks.
fn note_dropped(path: &str, written: &Value, kept: &Value, dropped: &mut Vec<String>) {
    match written {
        Value::Object(map) => {
            for (key, value) in map {
                let path = format!("{path}.{key}");
                match kept.get(key) {
                    Some(kept) => note_dropped(&path, value, kept, dropped),
                    None => dropped.push(path),
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                note_dropped(&format!("{path}[{index}]"), item, &kept[index], dropped);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use weft_protocol::Engine;

    use super::*;

    #[test]
    fn only_keys_that_no_pod_has_are_named() {
        let text = "
template:
  metadata: {labels: {team: ci, earlier: null}}
  spec: {containers: [{name: job, resources: {request: {cpu: '8'}, limits: {memory: 32Gi}}}]}
pools:
  a: {cap: 1, template: {runtimeClassName: nvidia}}
  b: {cap: 1, template: {spec: {runtimeClassName: nvidia, affinity: null}}}
";
        let settings = Settings::parse("pools.yml", text, Engine::Kubernetes).unwrap();
        let found = warnings(&settings);
        assert_eq!(
            Vec::from_iter(found.iter().filter_map(|it| it.split('`').nth(1))),
            [
                "template.spec.containers[0].resources.request",
                "pools.a.template.runtimeClassName"
            ]
        );
    }
}
