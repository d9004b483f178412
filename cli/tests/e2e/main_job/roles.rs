//! Every route of the API, as its own description lists them, with every role.

use reqwest::Method;
use serde_json::{Value, json};
use weft_protocol::Role;
use weft_protocol::worker::Verdict;

use super::CHECK;
use crate::harness::*;

/// The least value that `schema` allows, so that a request gets as far as the check of its role.
fn example(api: &Value, name: &str, schema: &Value) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        let name = if reference.ends_with("/RepoName") { "repo" } else { name };
        return example(
            api,
            name,
            api.pointer(&reference[1..]).unwrap_or_else(|| panic!("{reference} is not described")),
        );
    }
    match schema["type"].as_str() {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        Some("object") => {
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            required.map(|name| (name, example(api, name, &schema["properties"][name]))).collect()
        }
        Some("array") => json!([]),
        Some("integer") => json!(1),
        Some("boolean") => json!(false),
        _ if name == "repo" => json!(REPO),
        _ => json!("all"),
    }
}

fn allowed(description: &str) -> &'static [Role] {
    let says = |words: &str| description.contains(words);
    match () {
        () if says("Role: admin") => &[Role::Admin],
        () if says("Role: maintainer") => &[Role::Admin, Role::Maintainer],
        () if says("Role: viewer") => &[Role::Admin, Role::Maintainer, Role::Viewer],
        () if says("Role: worker") => &[Role::Worker],
        () if says("Any role") => &[Role::Admin, Role::Maintainer, Role::Viewer, Role::Worker],
        () if says("attempt's token") => &[],
        () => panic!("this does not say who may use it: {description}"),
    }
}

fn fill(path: &str) -> String {
    let part = |part| match part {
        "{owner}" => "acme",
        "{name}" => "kernels",
        "{token}" => "999",
        blank if str::starts_with(blank, '{') => "1",
        part => part,
    };
    path.split('/').map(part).collect::<Vec<_>>().join("/")
}

#[tokio::test]
async fn every_route_lets_in_just_the_roles_that_it_names() {
    let weft = Weft::start(CHECK).await;
    weft.start_run("main").await;
    weft.puppet("box").await.play(Verdict::Failed).await;
    let mut tokens = vec![(None, String::new()), (None, "weft_unknown".to_owned())];
    for role in [Role::Worker, Role::Viewer, Role::Maintainer, Role::Admin] {
        tokens.push((Some(role), weft.token(role).await));
    }
    let (http, base) = (weft.http(), format!("{}/api/v1", weft.url));
    let api: Value = http.get(format!("{base}/openapi.json")).send().await.unwrap().json().await.unwrap();
    let paths = api["paths"].as_object().unwrap().iter();
    let mut routes: Vec<_> =
        paths.flat_map(|(path, item)| item.as_object().unwrap().iter().map(move |it| (path, it))).collect();
    // The repository must be there until the end.
    routes.sort_by_key(|(path, (method, _))| (*method == "delete", std::cmp::Reverse(path.len())));
    assert!(routes.len() > 30);

    let mut wrong = Vec::new();
    for (path, (method, operation)) in routes {
        let allowed = allowed(&format!("{method} {path}: {} {}", operation["summary"], operation["description"]));
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        let needed = parameters.filter(|it| it["in"] == "query" && it["required"] == true);
        let query: Vec<_> =
            needed.map(|it| (&it["name"], example(&api, it["name"].as_str().unwrap(), &it["schema"]))).collect();
        let body = example(&api, "", &operation["requestBody"]["content"]["application/json"]["schema"]);
        for (role, token) in &tokens {
            let request = http.request(
                Method::from_bytes(method.to_uppercase().as_bytes()).unwrap(),
                format!("{base}{}", fill(path)),
            );
            let request = if token.is_empty() { request } else { request.bearer_auth(token) };
            let status = request.query(&query).json(&body).send().await.unwrap().status();
            let may = role.is_some_and(|role| allowed.contains(&role));
            if matches!(status.as_u16(), 401 | 403) == may || status == 500 {
                wrong.push(format!("{method} {path} as {role:?}: {status}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
