//! The pages of the web host: creating and installing an App, signing in, and a plain view of a pull request.

use std::fmt::Write;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::{Value, json};

use super::model::{APP_SLUG, Caller, GitHubApp, World};
use super::serve::Request;
use super::{OWNER, keys};

/// The events that Weft uses, and the permission that each needs.
const EVENTS: [(&str, &str); 7] = [
    ("pull_request", "pull_requests"),
    ("push", "contents"),
    ("issue_comment", "issues"),
    ("merge_group", "merge_queues"),
    ("check_run", "checks"),
    ("check_suite", "checks"),
    ("repository", "metadata"),
];

type Page = Result<Response, &'static str>;

/// `None` if the request is not for a page.
pub(super) fn page(world: &mut World, request: &Request) -> Option<Response> {
    let parts: Vec<_> = request.uri.path().split('/').skip(1).collect();
    let page = match (request.method.as_str(), &parts[..]) {
        ("POST", ["settings", "apps", "new"] | ["organizations", _, "settings", "apps", "new"]) => {
            new_app(world, request)
        }
        ("GET", ["apps" | "github-apps", APP_SLUG, "installations", "new"]) => install(world),
        ("GET", ["login", "oauth", "authorize"]) => authorize(world, request),
        ("POST", ["login", "oauth", "access_token"]) => Ok(access_token(world, request)),
        ("GET", [owner, name, "pull", number]) => pull(world, &format!("{owner}/{name}"), number),
        _ => return None,
    };
    Some(page.unwrap_or_else(|problem| (StatusCode::BAD_REQUEST, problem).into_response()))
}

fn back_to(url: &str, code: &str, request: &Request) -> Response {
    let query = serde_urlencoded::to_string([
        ("code", code),
        ("state", request.param("state").unwrap_or_default()),
    ]);
    Redirect::to(&format!("{url}?{}", query.unwrap_or_default())).into_response()
}

fn new_app(world: &mut World, request: &Request) -> Page {
    let manifest = request.fields()["manifest"]
        .as_str()
        .and_then(|it| serde_json::from_str::<Value>(it).ok());
    let manifest = manifest
        .filter(|it| it["url"].is_string())
        .ok_or("The manifest needs a \"url\".")?;
    let app = GitHubApp::from_manifest(&manifest);
    if app.hook.url.contains("://localhost") {
        return Err("The hook's URL is not reachable over the public Internet.");
    }
    if manifest["name"]
        .as_str()
        .is_some_and(|name| name.chars().count() > 34)
    {
        return Err("The name is too long (maximum is 34 characters).");
    }
    let allowed = |event: &Value| {
        EVENTS
            .iter()
            .any(|(name, needs)| event == name && app.may(needs, "read"))
    };
    if !app.events.iter().all(allowed) {
        return Err("Default events are not supported by permissions.");
    }
    let code = keys::random();
    let response = back_to(
        manifest["redirect_url"]
            .as_str()
            .ok_or("The manifest has no redirect_url.")?,
        &code,
        request,
    );
    world.manifests.insert(code, manifest);
    Ok(response)
}

/// The person chooses all repositories.
fn install(world: &mut World) -> Page {
    let setup_url = world
        .app
        .as_ref()
        .ok_or("There is no such App.")?
        .setup_url
        .clone();
    (0..world.repos.len()).for_each(|repo| world.set_installed(repo, true));
    Ok(match setup_url {
        Some(url) => Redirect::to(&format!("{url}?setup_action=install")).into_response(),
        None => "Installed.".into_response(),
    })
}

fn authorize(world: &mut World, request: &Request) -> Page {
    let app = world
        .app
        .as_ref()
        .filter(|_| request.param("client_id") == Some(GitHubApp::CLIENT_ID));
    let callbacks = &app.ok_or("There is no such App.")?.callback_urls;
    let callback = request
        .param("redirect_uri")
        .filter(|uri| callbacks.contains(&json!(uri)));
    let callback = callback.ok_or("The redirect_uri is not associated with this application.")?;
    let challenge = request
        .param("code_challenge")
        .filter(|_| request.param("code_challenge_method") == Some("S256"));
    let sign_in = (
        world.visitor.clone().unwrap_or(OWNER.to_owned()),
        challenge.ok_or("PKCE needs S256.")?.to_owned(),
    );
    let code = keys::random();
    world.sign_ins.insert(code.clone(), sign_in);
    Ok(back_to(callback, &code, request))
}

/// Answers 200 even when it refuses, and with a form unless asked for JSON.
fn access_token(world: &mut World, request: &Request) -> Response {
    let fields = request.fields();
    let field = |name: &str| fields[name].as_str().unwrap_or_default();
    let sign_in = world.sign_ins.remove(field("code"));
    let known = world
        .app
        .as_ref()
        .is_some_and(|app| app.client_secret == field("client_secret"));
    let reply = match sign_in
        .filter(|(_, challenge)| *challenge == keys::pkce_challenge(field("code_verifier")))
    {
        _ if !known || field("client_id") != GitHubApp::CLIENT_ID => {
            json!({"error": "incorrect_client_credentials"})
        }
        None => json!({"error": "bad_verification_code"}),
        Some((login, _)) => {
            let token = format!("ghu_{}", keys::random());
            world.tokens.insert(token.clone(), Caller::Person(login));
            json!({"access_token": token, "expires_in": 28_800, "token_type": "bearer", "scope": ""})
        }
    };
    match request.header("accept") {
        "application/json" => Json(reply).into_response(),
        _ => serde_urlencoded::to_string(reply)
            .unwrap_or_default()
            .into_response(),
    }
}

fn pull(world: &World, name: &str, number: &str) -> Page {
    let repo = &world.repos[world
        .find_repo(name)
        .ok_or("There is no such repository.")?];
    let pull = repo
        .pulls
        .iter()
        .find(|pull| pull.number.to_string() == number)
        .ok_or("There is no such pull request.")?;
    let mut text = format!(
        "This is a stand-in for GitHub.\n\n{name}#{number}: {}\n\n",
        pull.title
    );
    let checks = || repo.checks.iter().filter(|check| check.sha == pull.head);
    for check in checks()
        .filter(|check| !checks().any(|later| later.name == check.name && later.id > check.id))
    {
        let _ = writeln!(
            text,
            "{:<20} {:<8} {}",
            check.name,
            format!("{:?}", check.state),
            check.title
        );
    }
    for comment in repo
        .comments
        .iter()
        .filter(|comment| comment.number == pull.number)
    {
        let _ = write!(text, "\n--- {} wrote:\n{}\n", comment.author, comment.body);
    }
    Ok(text.into_response())
}
