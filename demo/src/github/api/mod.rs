//! The REST API: faults and credentials first, then the route.

mod apps;
mod checks;
mod pulls;
#[cfg(test)]
mod tests;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::stream;
use serde_json::{Value, json};

use super::RateLimit;
use super::faults::Service;
use super::git::Git;
use super::model::{Caller, Exchange, World, id_of};
use super::serve::{Request, bad_gateway};

const API_VERSION: &str = "2022-11-28";

struct Reply {
    status: u16,
    body: Value,
    headers: Vec<(&'static str, String)>,
}

/// A refusal is the `Err`, so that `?` gives it.
type Answer = Result<Reply, Reply>;

impl Reply {
    fn new(status: u16, body: Value) -> Self {
        Self {
            status,
            body,
            headers: Vec::new(),
        }
    }

    fn error(status: u16, message: &str) -> Self {
        Self::new(
            status,
            json!({"message": message, "documentation_url": "https://docs.github.com/rest"}),
        )
    }

    fn not_found() -> Self {
        Self::error(404, "Not Found")
    }

    fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// Puts a page's items under `key`.
    fn wrapped(mut self, key: &str) -> Self {
        self.body =
            json!({"total_count": self.body.as_array().map_or(0, Vec::len), key: self.body});
        self
    }
}

fn ok(body: Value) -> Answer {
    Ok(Reply::new(200, body))
}

/// Refuses with 422 unless `sound`.
fn require(sound: bool, problem: &str) -> Result<(), Reply> {
    let mut reply = Reply::error(422, "Validation Failed");
    reply.body["errors"] = json!([{"code": "custom", "message": problem}]);
    if sound { Ok(()) } else { Err(reply) }
}

/// One request, by a known caller.
struct Call<'a> {
    world: &'a mut World,
    request: &'a Request,
    caller: Caller,
    body: &'a Value,
}

pub(super) fn answer(world: &mut World, request: &Request) -> Response {
    let Some(path) = request.uri.path().strip_prefix(world.api_path) else {
        return (StatusCode::NOT_FOUND, "This is not the API.").into_response();
    };
    if world.faults.endless_replies {
        let spaces = std::iter::repeat(Bytes::from_static(&[b' '; 4096]));
        return Body::from_stream(stream::iter(spaces.map(std::io::Result::Ok))).into_response();
    }
    let mut exchange = Exchange {
        method: request.method.to_string(),
        path: path.to_owned(),
        query: request.query.clone(),
        request: request.fields(),
        status: 502,
        reply: Value::Null,
    };
    let (Ok(mut reply) | Err(mut reply)) = admit(world, request).and_then(|caller| {
        Call {
            world: &mut *world,
            request,
            caller,
            body: &exchange.request,
        }
        .route(path)
    });
    let write = format!("{path} {}", exchange.request);
    if world.faults.lose_replies
        && exchange.is_write()
        && reply.status < 300
        && world.writes_seen.insert(write)
    {
        reply = Reply::new(502, Value::Null);
    }
    if request.method == "GET" && reply.status == 200 {
        // It holds only for the token that it was given to.
        let etag = format!(
            "W/\"{:x}\"",
            id_of(&format!(
                "{} {}",
                request.header("authorization"),
                reply.body
            ))
        );
        if request.header("if-none-match") == etag {
            reply = Reply::new(304, Value::Null);
        }
        reply = reply.with("etag", etag);
    }
    let is_counted = reply.status != 304 && spends_quota(world, request);
    world.quota_spent += u32::from(is_counted);
    let remaining = quota_left(world, request).unwrap_or(4000);
    (exchange.status, exchange.reply) = (reply.status, reply.body.clone());
    world.exchanges.push(exchange);

    let status = StatusCode::from_u16(reply.status).unwrap_or_default();
    let mut response = if reply.status == 502 {
        bad_gateway()
    } else if matches!(reply.status, 204 | 304) {
        status.into_response()
    } else {
        (status, Json(reply.body)).into_response()
    };
    let quota = [
        ("x-ratelimit-limit", 5000),
        ("x-ratelimit-remaining", remaining.into()),
        ("x-ratelimit-reset", in_secs(3600)),
    ];
    for (name, value) in quota
        .map(|(name, value)| (name, value.to_string()))
        .into_iter()
        .chain(reply.headers)
    {
        if let Ok(value) = HeaderValue::try_from(value) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}

fn token_of(request: &Request) -> &str {
    request
        .header("authorization")
        .split_once(' ')
        .unwrap_or_default()
        .1
}

/// The App itself and people have quotas of their own.
fn spends_quota(world: &World, request: &Request) -> bool {
    matches!(
        world.caller(token_of(request)),
        Some(Caller::PersonalToken | Caller::Installation(_))
    )
}

fn quota_left(world: &World, request: &Request) -> Option<u32> {
    let end = world
        .faults
        .quota_ends_at
        .filter(|_| spends_quota(world, request))?;
    Some(end.saturating_sub(world.quota_spent))
}

fn in_secs(seconds: u32) -> i64 {
    chrono::Utc::now().timestamp() + i64::from(seconds)
}

fn admit(world: &mut World, request: &Request) -> Result<Caller, Reply> {
    if world.faults.outage {
        return Err(Reply::new(502, Value::Null));
    }
    if request.header("user-agent").is_empty() {
        return Err(Reply::error(
            403,
            "Please make sure your request has a User-Agent header",
        ));
    }
    if request.header("x-github-api-version") != API_VERSION {
        return Err(Reply::error(
            400,
            "The stand-in speaks only API version 2022-11-28",
        ));
    }
    let token = token_of(request);
    let bad_credentials = || Reply::error(401, "Bad credentials");
    let caller = world.caller(token).ok_or_else(bad_credentials)?;
    if world.is_too_new(token, Service::Api) {
        return Err(bad_credentials());
    }
    let secondary = || {
        Reply::error(
            403,
            "You have exceeded a secondary rate limit. Please wait a few minutes.",
        )
    };
    let spent = (quota_left(world, request) == Some(0)).then_some(RateLimit::Primary {
        resets_in_secs: 3600,
    });
    Err(match world.faults.rate_limit.or(spent) {
        None => return Ok(caller),
        Some(RateLimit::Secondary {
            retry_after_secs: None,
        }) => secondary(),
        Some(RateLimit::Secondary {
            retry_after_secs: Some(seconds),
        }) => secondary().with("retry-after", seconds),
        Some(RateLimit::Primary { resets_in_secs }) => Reply::error(403, "API rate limit exceeded")
            .with("x-ratelimit-remaining", 0)
            .with("x-ratelimit-reset", in_secs(resets_in_secs)),
    })
}

impl Call<'_> {
    fn route(&mut self, path: &str) -> Answer {
        let parts: Vec<_> = path.split('/').skip(1).collect();
        let (repo, rest) = match &parts[..] {
            ["repos", owner, name, rest @ ..] => {
                let name = format!("{owner}/{name}");
                let repo = self.world.find_repo(&name).ok_or_else(Reply::not_found)?;
                if !self.world.repos[repo].name.eq_ignore_ascii_case(&name) {
                    return Err(self.moved(repo, rest));
                }
                (repo, rest)
            }
            ["repositories", id, rest @ ..] => {
                let repo = self
                    .world
                    .repos
                    .iter()
                    .position(|repo| repo.id.to_string() == *id && !repo.deleted);
                (repo.ok_or_else(Reply::not_found)?, rest)
            }
            _ => return self.account_route(&parts),
        };
        if rest == ["installation"] {
            return self.installation_of(repo);
        }
        if !self.world.can_see(&self.caller, repo) {
            return Err(Reply::not_found());
        }
        self.repo_route(repo, rest)
    }

    fn repo_route(&mut self, repo: usize, path: &[&str]) -> Answer {
        match (self.request.method.as_str(), path) {
            ("GET", []) => {
                let repo = &self.world.repos[repo];
                let mut body = self.world.repository(repo);
                if self.caller == Caller::PersonalToken {
                    body["permissions"] = apps::permissions(repo.granted(self.caller.login()));
                }
                ok(body)
            }
            ("GET", ["collaborators", login, "permission"]) => {
                let repo = &self.world.repos[repo];
                let level = Some(repo.granted(login))
                    .filter(|level| *level != "none" || repo.private)
                    .unwrap_or("read");
                let mut user = self.world.user(login);
                user["role_name"] = json!(level);
                ok(json!({"permission": level, "role_name": level, "user": user}))
            }
            ("GET", ["contents", path]) => {
                self.needs("contents", "read")?;
                let revision = self.request.param("ref").unwrap_or("HEAD");
                let (sha, size) = Git::of(&self.world.dir, repo)
                    .find_file(revision, path)
                    .ok_or_else(Reply::not_found)?;
                ok(self.world.file(path, &sha, size))
            }
            ("GET", ["pulls", ..]) if self.world.repos[repo].pulls_are_off => {
                Err(Reply::not_found())
            }
            ("POST", ["statuses", sha]) => self.create_status(repo, sha),
            ("POST", ["check-runs"]) => self.create_check(repo),
            ("PATCH", ["check-runs", id]) => self.update_check(repo, id),
            ("GET", ["commits", sha, "statuses"]) => self.list_statuses(repo, sha),
            ("GET", ["commits", sha, "check-runs"]) => self.list_checks(repo, sha),
            _ => self.pull_route(repo, path),
        }
    }

    fn moved(&self, repo: usize, rest: &[&str]) -> Reply {
        let path: String = rest.iter().map(|part| format!("/{part}")).collect();
        let query = self
            .request
            .uri
            .query()
            .map(|query| format!("?{query}"))
            .unwrap_or_default();
        let url = format!(
            "{}/repositories/{}{path}{query}",
            self.world.api(),
            self.world.repos[repo].id
        );
        Reply::error(
            if self.request.method == "GET" {
                301
            } else {
                307
            },
            "Moved Permanently",
        )
        .with("location", url)
    }

    /// Refuses an installation that lacks the permission.
    fn needs(&self, permission: &str, level: &str) -> Result<(), Reply> {
        let app = self
            .world
            .app
            .as_ref()
            .filter(|_| matches!(self.caller, Caller::Installation(_)));
        if app.is_none_or(|app| app.may(permission, level)) {
            return Ok(());
        }
        let refusal = Reply::error(403, "Resource not accessible by integration");
        Err(refusal.with(
            "x-accepted-github-permissions",
            format!("{permission}={level}"),
        ))
    }

    fn page(&self, items: impl IntoIterator<Item = Value>) -> Reply {
        self.page_by("page", items)
    }

    /// `marker` is the parameter that says where a page starts.
    fn page_by(&self, marker: &str, items: impl IntoIterator<Item = Value>) -> Reply {
        let number = |name: &str| {
            self.request
                .param(name)
                .and_then(|value| value.parse::<usize>().ok())
        };
        let faults = &self.world.faults;
        let size = number("per_page")
            .unwrap_or(30)
            .min(faults.page_size.unwrap_or(100))
            .max(1);
        let page = number(marker).unwrap_or(1).max(1);
        let mut items = items
            .into_iter()
            .take(faults.truncate_lists.unwrap_or(usize::MAX))
            .skip((page - 1) * size);
        let reply = Reply::new(200, items.by_ref().take(size).collect());
        if items.next().is_none() {
            return reply;
        }
        let link = |page: usize, relation: &str| {
            let mut query = self.request.query.clone();
            query.insert(marker.to_owned(), page.to_string());
            let query = serde_urlencoded::to_string(query).unwrap_or_default();
            format!(
                "<{}{}?{query}>; rel=\"{relation}\"",
                self.world.web,
                self.request.uri.path()
            )
        };
        reply.with(
            "link",
            format!("{}, {}", link(1, "first"), link(page + 1, "next")),
        )
    }
}
