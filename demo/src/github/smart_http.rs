//! Git over HTTP, served by git's own `http-backend`.

use anyhow::{Context, Result};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::faults::Service;
use super::model::{Caller, World};
use super::serve::{Request, bad_gateway};
use super::{Site, git};

struct Access {
    repo: usize,
    caller: Caller,
    may_change_workflows: bool,
}

pub(super) async fn serve(site: &Site, request: &Request, name: &str, path: &str) -> Response {
    site.world().git_requests += 1;
    // It cannot fail while `site` holds the sender.
    let _ = site.git_hangs.subscribe().wait_for(|hangs| !hangs).await;
    let access = admit(&mut site.world(), request, name);
    match access {
        Ok(access) => match backend(site, request, &access, path).await {
            Ok(response) => response,
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}")).into_response(),
        },
        Err(StatusCode::BAD_GATEWAY) => bad_gateway(),
        Err(status @ StatusCode::SERVICE_UNAVAILABLE) => status.into_response(),
        Err(status @ StatusCode::NOT_FOUND) => (status, "Repository not found.").into_response(),
        Err(status) => (status, [("www-authenticate", "Basic realm=\"GitHub\"")]).into_response(),
    }
}

fn admit(world: &mut World, request: &Request, name: &str) -> Result<Access, StatusCode> {
    if world.faults.outage {
        return Err(StatusCode::BAD_GATEWAY);
    }
    if world.faults.git_outage {
        return Err(StatusCode::SERVICE_UNAVAILABLE);
    }
    let basic = request
        .header("authorization")
        .split_once(' ')
        .and_then(|(_, it)| STANDARD.decode(it).ok());
    let basic = String::from_utf8(basic.unwrap_or_default()).unwrap_or_default();
    let token = basic.split_once(':').unwrap_or_default().1;
    let caller = world.caller(token).ok_or(StatusCode::UNAUTHORIZED)?;
    if world.is_too_new(token, Service::Git) {
        return Err(StatusCode::NOT_FOUND);
    }
    if caller == Caller::Anonymous && world.faults.throttle_anonymous_git {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let pushing = request.uri.to_string().contains("git-receive-pack");
    let repo = world
        .find_repo(name)
        .filter(|repo| world.can_see(&caller, *repo));
    if caller == Caller::Anonymous && (pushing || repo.is_none()) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let repo = repo.ok_or(StatusCode::NOT_FOUND)?;
    let app = world
        .app
        .as_ref()
        .filter(|_| matches!(caller, Caller::Installation(_)));
    if app.is_some_and(|app| !app.may("contents", if pushing { "write" } else { "read" })) {
        return Err(StatusCode::FORBIDDEN);
    }
    Ok(Access {
        repo,
        caller,
        may_change_workflows: app.is_none_or(|app| app.may("workflows", "write")),
    })
}

async fn backend(site: &Site, request: &Request, access: &Access, path: &str) -> Result<Response> {
    let repository = site.git(access.repo);
    let mut command = repository.command();
    command.args([
        "-c",
        "uploadpack.allowFilter=true",
        "-c",
        "uploadpack.allowAnySHA1InWant=true",
    ]);
    command.args(["-c", "receive.hideRefs=refs/pull", "http-backend"]);
    command
        .env_remove("GIT_DIR")
        .env("GIT_PROJECT_ROOT", &repository.0)
        .envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("GIT_PROTOCOL", request.header("git-protocol")),
            ("PATH_INFO", &format!("/{path}")),
            ("QUERY_STRING", request.uri.query().unwrap_or_default()),
            ("REQUEST_METHOD", request.method.as_str()),
            ("REMOTE_USER", access.caller.login()),
            ("CONTENT_TYPE", request.header("content-type")),
            ("CONTENT_LENGTH", &request.body.len().to_string()),
            ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
            (
                "MAY_CHANGE_WORKFLOWS",
                if access.may_change_workflows { "1" } else { "" },
            ),
        ]);
    // A refusal of git's own is a line in a reply that is otherwise sound, though git then exits with an error.
    let mut output = git::exchange(&mut command, &request.body).await?.stdout;
    if path == "git-receive-pack" {
        site.scan(access.repo, access.caller.login()).await?;
    }
    let end = output
        .windows(4)
        .position(|bytes| bytes == b"\r\n\r\n")
        .context("git sent no headers")?;
    let body = output.split_off(end + 4);
    let mut response = Response::builder();
    for (name, value) in String::from_utf8(output)?
        .lines()
        .filter_map(|line| line.split_once(": "))
    {
        response = match name {
            "Status" => response.status(value.split(' ').next().unwrap_or_default()),
            _ => response.header(name, value),
        };
    }
    Ok(response.body(body.into())?)
}
