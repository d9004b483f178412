//! Sound requests with one part spoilt. Each gets a described answer, and none makes the server fail.

use fastrand::Rng;
use serde_json::{Value, json};
use weft_protocol::worker::Assignment;

use super::description::Operation;
use super::roles::allowed;
use super::samples::{self, Request};
use super::stage::Stage;
use crate::harness::*;

const NUL: &str = "a\0b";

/// None is an address.
fn texts() -> Vec<String> {
    let texts = [
        "",
        " ",
        NUL,
        "two\nlines",
        "--help",
        "../x",
        "*",
        "%",
        "'\"\\",
        "\u{feff}é\u{202e}😀",
    ];
    let numbers = [
        "-1",
        "0",
        "4294967295",
        "9223372036854775807",
        "18446744073709551615",
    ];
    texts
        .into_iter()
        .chain(numbers)
        .map(str::to_owned)
        .chain(["x".repeat(10_000)])
        .collect()
}

fn values() -> Vec<Value> {
    let numbers = [
        json!(-1),
        json!(0),
        json!(0.5),
        json!(u32::MAX),
        json!(i64::MIN),
        json!(i64::MAX),
        json!(u64::MAX),
    ];
    let others = [
        json!(null),
        json!(true),
        json!([]),
        json!([null]),
        json!([NUL]),
        json!({}),
        json!({"\0": "\0"}),
    ];
    texts()
        .into_iter()
        .map(Value::from)
        .chain(numbers)
        .chain(others)
        .collect()
}

/// A NUL, and a few of the other `values`. With `WEFT_TEST_ALL_VALUES` set, all of them.
fn some<T: PartialEq<str> + Clone>(values: Vec<T>, rng: &mut Rng) -> Vec<T> {
    if std::env::var_os("WEFT_TEST_ALL_VALUES").is_some() {
        return values;
    }
    let (nul, others): (Vec<_>, Vec<_>) = values.into_iter().partition(|value| value == NUL);
    [nul, rng.choose_multiple(others, 2)].concat()
}

/// A JSON pointer to `value`, and to all that it holds.
fn places(value: &Value, pointer: String) -> Vec<String> {
    let inside: Vec<(String, &Value)> = match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| (name.clone(), field))
            .collect(),
        _ => Vec::new(),
    };
    let mut found: Vec<_> = inside
        .into_iter()
        .flat_map(|(key, it)| places(it, format!("{pointer}/{key}")))
        .collect();
    found.push(pointer);
    found
}

/// Each with a note of what was changed.
fn spoil(sample: &Request, operation: &Operation, rng: &mut Rng) -> Vec<(String, Request)> {
    let mut spoilt = Vec::new();
    let mut add = |place: &str, value: Value, change: &dyn Fn(&mut Request)| {
        let mut request = sample.clone();
        // A key that was used before would only fetch the cell that it got then.
        if let Some(key) = request.body.as_mut().and_then(|body| body.get_mut("key")) {
            *key = json!(spoilt.len().to_string());
        }
        change(&mut request);
        spoilt.push((format!("{place} = {:.40}", value.to_string()), request));
    };
    for (index, name) in operation
        .template
        .split('/')
        .skip(1)
        .enumerate()
        .filter(|(_, it)| it.starts_with('{'))
    {
        for text in some(texts(), rng) {
            add(name, json!(text), &|request| {
                request.path[index] = text.clone()
            });
        }
    }
    for name in operation.parameters("query") {
        for text in some(texts(), rng) {
            add(name, json!(text), &|request| {
                drop(request.query.insert(name.to_owned(), text.clone()))
            });
        }
    }
    let Some(body) = &sample.body else {
        return spoilt;
    };
    for place in places(body, String::new()) {
        // A null stands for a text that is not given.
        let sound = body
            .pointer(&place)
            .filter(|it| !it.is_null())
            .cloned()
            .unwrap_or(json!(""));
        let is_alike =
            |value: &Value| std::mem::discriminant(value) == std::mem::discriminant(&sound);
        let (alike, others): (Vec<_>, Vec<_>) = values().into_iter().partition(is_alike);
        for value in some(alike, rng).into_iter().chain(rng.choice(others)) {
            add(&place, value.clone(), &|request| {
                *request
                    .body
                    .as_mut()
                    .and_then(|body| body.pointer_mut(&place))
                    .unwrap() = value.clone();
            });
        }
    }
    spoilt
}

async fn try_it(stage: &mut Stage, operation: &Operation, request: &Request) -> Result<(), String> {
    let reply = stage
        .send(
            request,
            allowed(stage, operation).last().map(String::as_str),
        )
        .await;
    if reply.status == 204 && operation.template.ends_with("/finish") {
        stage.take_another().await;
    } else if operation.template.ends_with("/claim")
        && let Ok(job) = serde_json::from_slice::<Assignment>(&reply.body)
    {
        stage.hand_back(&job).await;
    }
    stage.api.judge_reply(operation, &reply)
}

/// The dashboard's addresses, each of which ends where a text can go.
fn pages(stage: &Stage) -> Vec<String> {
    let (run, repo) = (
        format!("runs/{}", stage.failed.head.id),
        format!("repos/{REPO}"),
    );
    let cell = format!("{run}/cells/test/sm_75/cuda-12.8");
    let pages = format!(
        "runs?repo= runs?pr= runs?branch= runs?status= runs?before= runs/ picks/ fleet?days= login?next=
         {run}?cells= {run}/cells/ {cell}?attempt= {cell}?tests= {cell}?line= {cell}?from= {cell}?before= {cell}?q=
         {repo}/branches/ {repo}/releases/ {repo}/tests?name= {repo}/tests/history?name= {repo}/workarounds?branch="
    );
    pages.split_whitespace().map(str::to_owned).collect()
}

#[tokio::test]
async fn no_spoilt_request_makes_the_server_fail() {
    let (mut stage, mut rng, mut faults) = (Stage::set().await, Rng::with_seed(1), Vec::new());
    let mut tried = std::collections::HashSet::new();
    for sample in samples::all(&stage) {
        let operation = stage.api.operation(&sample);
        if !tried.insert(operation.name()) {
            continue;
        }
        let mut spoilt = spoil(&sample, &operation, &mut rng);
        // A pass is recorded by other code than a failure is.
        if let Some(outcome) = sample
            .body
            .as_ref()
            .filter(|body| body["verdict"] == "failed")
        {
            let pass = json!({"verdict": "passed", "why": "it passed", "exit_code": 0, "gpus": outcome["gpus"]});
            spoilt.extend(spoil(
                &Request {
                    body: Some(pass),
                    ..sample.clone()
                },
                &operation,
                &mut rng,
            ));
        }
        for (note, request) in spoilt {
            let fault = try_it(&mut stage, &operation, &request).await.err();
            faults.extend(fault.map(|fault| format!("{sample} with {note}: {fault}")));
        }
    }

    // What was accepted must not spoil what is read afterwards.
    let held = stage.job.run;
    for request in samples::reads(&stage)
        .into_iter()
        .chain([samples::bare("GET", &format!("runs/{held}"))])
    {
        let operation = stage.api.operation(&request);
        faults.extend(
            try_it(&mut stage, &operation, &request)
                .await
                .err()
                .map(|fault| format!("{request}: {fault}")),
        );
    }
    let mut spoilt_pages = vec![String::new(), "fleet".to_owned(), format!("runs/{held}")];
    for page in pages(&stage) {
        let escape = |text: String| {
            page.clone() + &String::from_iter(url::form_urlencoded::byte_serialize(text.as_bytes()))
        };
        spoilt_pages.extend(some(texts(), &mut rng).into_iter().map(escape));
    }
    let http = stage.weft.http();
    for page in spoilt_pages {
        let reply = http
            .get(format!("{}/{page}", stage.weft.url))
            .bearer_auth(ADMIN_TOKEN)
            .send()
            .await
            .unwrap();
        let is_page = reply.headers()["content-type"]
            .as_bytes()
            .starts_with(b"text/html");
        faults.extend(
            (reply.status().is_server_error() || !is_page)
                .then(|| format!("/{page:.100}: {}", reply.status())),
        );
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
