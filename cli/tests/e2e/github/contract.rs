//! Holds Weft and the stand-in to what GitHub publishes: its OpenAPI description, and its example payloads.
//!
//! `WEFT_TEST_GITHUB_SPECS` names a folder with both; docs/architecture.md says how to fill it.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use boon::{Compiler, Draft, SchemaIndex, Schemas};
use serde_json::{Value, json};
use weft_demo::github::{Exchange, GitHub, WEBHOOK_SECRET};

use super::*;

const COMPONENTS: &str = "urn:github:components";

static DESCRIPTION: LazyLock<Option<Value>> = LazyLock::new(|| {
    let mut description = published("api.github.com.json")?;
    description["components"]["schemas"]
        .as_object_mut()?
        .retain(|name, _| !name.starts_with("webhook-") || name.starts_with("webhook-config"));
    to_json_schema(&mut description);
    Some(description)
});

fn published(file: &str) -> Option<Value> {
    let Some(folder) = std::env::var_os("WEFT_TEST_GITHUB_SPECS") else {
        assert!(
            std::env::var_os("CI").is_none(),
            "CI must set WEFT_TEST_GITHUB_SPECS"
        );
        // `eprintln!` would be captured, and never seen.
        let _ = writeln!(
            std::io::stderr(),
            "skipped the checks against {file}: WEFT_TEST_GITHUB_SPECS is not set"
        );
        return None;
    };
    Some(serde_json::from_slice(&std::fs::read(PathBuf::from(folder).join(file)).unwrap()).unwrap())
}

/// OpenAPI 3.0 has its own word for "or null".
fn to_json_schema(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(to_json_schema),
        Value::Object(fields) => {
            fields.values_mut().for_each(to_json_schema);
            if fields.get("examples").is_some_and(Value::is_object) {
                fields.remove("examples");
            }
            if let Some(Value::String(target)) = fields.get_mut("$ref") {
                target.insert_str(0, COMPONENTS);
            }
            if fields.get("nullable") == Some(&json!(true)) {
                fields.remove("nullable");
                *value = json!({"anyOf": [{"type": "null"}, value.take()]});
            }
        }
        _ => {}
    }
}

struct Oracle {
    description: &'static Value,
    compiler: Compiler,
    schemas: Schemas,
    compiled: HashMap<String, SchemaIndex>,
}

impl Oracle {
    fn new() -> Option<Self> {
        let description = DESCRIPTION.as_ref()?;
        let mut compiler = Compiler::new();
        compiler.set_default_draft(Draft::V7);
        compiler
            .add_resource(
                COMPONENTS,
                json!({"components": {"schemas": description["components"]["schemas"]}}),
            )
            .unwrap();
        Some(Self {
            description,
            compiler,
            schemas: Schemas::new(),
            compiled: HashMap::new(),
        })
    }

    fn resolve(&self, value: &'static Value) -> &'static Value {
        let target = value["$ref"]
            .as_str()
            .and_then(|target| target.split_once('#'));
        target
            .and_then(|(_, pointer)| self.description.pointer(pointer))
            .unwrap_or(value)
    }

    /// The most specific operation that matches.
    fn operation(&self, exchange: &Exchange) -> Option<&'static Value> {
        // GitHub's own redirects lead to this form, which its description leaves out.
        let path = exchange.path.replacen("/repositories/", "/repos/owner/", 1);
        let fits = |template: &str| {
            template.matches('/').count() == path.matches('/').count()
                && template
                    .split('/')
                    .zip(path.split('/'))
                    .all(|(wanted, part)| wanted.starts_with('{') || wanted == part)
        };
        let paths = self.description["paths"]
            .as_object()?
            .iter()
            .filter(|(template, _)| fits(template));
        paths
            .min_by_key(|(template, _)| template.matches('{').count())?
            .1
            .get(exchange.method.to_lowercase())
    }

    fn validate(&mut self, name: String, schema: &Value, value: &Value) -> Result<(), String> {
        let index = *self.compiled.entry(name).or_insert_with_key(|name| {
            self.compiler.add_resource(name, schema.clone()).unwrap();
            self.compiler
                .compile(name, &mut self.schemas)
                .unwrap_or_else(|error| panic!("{name}: {error:#}"))
        });
        self.schemas
            .validate(value, index)
            .map_err(|error| format!("{error:#}"))
    }

    fn judge(&mut self, exchange: &Exchange) -> Result<(), String> {
        let operation = self
            .operation(exchange)
            .ok_or("GitHub has no such operation")?;
        let name = format!(
            "urn:github:{}",
            operation["operationId"].as_str().unwrap().replace('/', ":")
        );
        for (key, text) in &exchange.query {
            let mut known = operation["parameters"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|it| self.resolve(it));
            let schema = &known
                .find(|it| it["name"] == *key)
                .ok_or(format!("there is no parameter {key}"))?["schema"];
            let value = text
                .parse::<i64>()
                .ok()
                .filter(|_| schema["type"] == "integer")
                .map_or(json!(text), Value::from);
            self.validate(format!("{name}:{key}"), schema, &value)?;
        }
        let body = &operation["requestBody"];
        if body["required"] == true || !exchange.request.is_null() {
            let schema = &body["content"]["application/json"]["schema"];
            self.validate(format!("{name}:request"), schema, &exchange.request)?;
            let known = schema["properties"].as_object();
            let mut keys = exchange
                .request
                .as_object()
                .into_iter()
                .flat_map(|fields| fields.keys());
            if let Some(key) = keys.find(|key| known.is_some_and(|known| !known.contains_key(*key)))
            {
                return Err(format!("there is no field {key}"));
            }
        }
        // Any read can be answered so, though the description says it of only some.
        if exchange.status == 304 {
            return Ok(());
        }
        if exchange.status >= 300 {
            return self
                .validate(
                    "urn:github:error".into(),
                    &json!({"$ref": format!("{COMPONENTS}#/components/schemas/basic-error")}),
                    &exchange.reply,
                )
                .or_else(|error| {
                    if exchange.status == 502 {
                        Ok(())
                    } else {
                        Err(error)
                    }
                });
        }
        let reply = operation["responses"]
            .get(exchange.status.to_string())
            .ok_or("GitHub never gives this status")?;
        let schema = &self.resolve(reply)["content"]["application/json"]["schema"];
        self.validate(
            format!("{name}:{}", exchange.status),
            schema,
            &exchange.reply,
        )
    }
}

/// Fails the test unless every request that the stand-in got, and its every reply, is as GitHub describes.
pub(crate) fn check(github: &GitHub) {
    let Some(mut oracle) = Oracle::new() else {
        return;
    };
    for exchange in github.exchanges() {
        if let Err(fault) = oracle.judge(&exchange) {
            panic!(
                "{} {} ({}): {fault}",
                exchange.method, exchange.path, exchange.status
            );
        }
    }
}

#[test]
fn the_oracle_refuses_what_github_would() {
    let Some(mut oracle) = Oracle::new() else {
        return;
    };
    let mut judge = |path: &str, request, status| {
        let (method, path) = ("POST".to_owned(), format!("/repos/a/b/{path}"));
        oracle.judge(&Exchange {
            method,
            path,
            query: BTreeMap::new(),
            request,
            status,
            reply: json!({}),
        })
    };
    assert_eq!(
        judge("statuses/abc", json!({"state": "success"}), 422),
        Ok(())
    );
    for (path, request, status, fault) in [
        ("status/abc", json!({}), 422, "no such operation"),
        (
            "statuses/abc",
            json!({"state": "green"}),
            422,
            "value must be one of",
        ),
        (
            "statuses/abc",
            json!({"state": "success", "url": ""}),
            422,
            "no field url",
        ),
        (
            "statuses/abc",
            json!({"state": "success"}),
            201,
            "missing properties",
        ),
    ] {
        assert_says(&judge(path, request, status).unwrap_err(), &[fault]);
    }
}

#[tokio::test]
async fn the_stand_in_lists_what_a_commit_shows_as_github_does() {
    let list = async |weft: &Weft, path: String| -> Value {
        let request = weft.http().get(format!(
            "{}/repos/{REPO}/commits/{path}",
            weft.github.api_url()
        ));
        let request = request
            .header("user-agent", "test")
            .header("x-github-api-version", "2022-11-28");
        let reply = request
            .bearer_auth(weft_demo::github::TOKEN)
            .send()
            .await
            .unwrap();
        check(&weft.github);
        reply.error_for_status().unwrap().json().await.unwrap()
    };
    let weft = staffed(story(PIPELINE, Access::Token)).await;
    let head = open(&weft, FINE).await.head();
    gate_becomes(&weft, &head, State::Passed).await;
    let statuses = list(&weft, format!("{head}/statuses?per_page=100")).await;
    assert_eq!(statuses[0]["state"], "success");
    assert_eq!(
        statuses.as_array().unwrap().len(),
        weft.repo.check_history(&head).len()
    );

    let weft = with_app(MATRIX).await;
    let head = open(&weft, KERNEL).await.head();
    gate_becomes(&weft, &head, State::Passed).await;
    weft.cli("retry 1 --wait").await.expect_code(0);
    caught_up(&weft).await;
    let latest = list(&weft, format!("{head}/check-runs?filter=latest")).await;
    assert_eq!(
        latest["check_runs"].as_array().unwrap().len(),
        weft.repo.checks(&head).len()
    );
    assert!(weft.repo.checks(&head).len() < weft.repo.check_history(&head).len());
}

#[tokio::test]
async fn every_published_example_payload_is_taken() {
    let Some(events) = published("api.github.com/index.json") else {
        return;
    };
    let weft = story(PIPELINE, Access::Token).start_empty().await;
    let (mut understood, mut total) = (BTreeMap::new(), 0);
    for event in events.as_array().unwrap() {
        let name = event["name"].as_str().unwrap();
        for example in event["examples"].as_array().unwrap() {
            let (status, outcome) =
                webhooks::deliver(&weft, name, WEBHOOK_SECRET, example.to_string().into()).await;
            assert_eq!(status, 202, "{name} {}: {outcome}", example["action"]);
            total += 1;
            if !outcome.contains("no use") && !outcome.contains("before") {
                *understood.entry(name).or_insert(0) += 1;
            }
        }
    }
    println!("{total} payloads; understood: {understood:?}");
    let used = [
        "check_run",
        "check_suite",
        "installation",
        "installation_repositories",
        "merge_group",
        "pull_request",
        "push",
        "repository",
    ];
    assert_eq!(Vec::from_iter(understood.into_keys()), used);
}
