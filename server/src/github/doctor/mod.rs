//! Tests the connection to GitHub from end to end, for `weft doctor --github` and the set-up page.

mod repository;

use axum::Extension;
use axum::Json;
use axum::extract::State;
use futures::future::join_all;
use itertools::Itertools;
use serde_json::{Map, Value};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::{GitHubHealth, HealthCheck, Role, Severity};

use super::client::Client;
use super::credentials::{self, GitHubApp};
use super::deliveries::Delivery;
use super::model::{Registration, User};
use super::permissions::{EVENTS, FOR_PICKS, NEEDED};
use super::{SETUP_PATH, WEBHOOK_PATH, installations};
use crate::auth::Actor;
use crate::github::GitHub;
use crate::http::App;
use crate::platform::error::Result;
use crate::platform::text::{count, list};
use crate::repos;
use crate::services::Services;

/// Each costs a few requests.
const MAX_REPOS_TRIED: usize = 20;

pub(crate) fn api_routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(github_health))
}

/// Test the credentials, the permissions and the latest webhooks. Role: admin.
#[utoipa::path(get, path = "/github/health", tag = "repositories", responses((status = OK, body = GitHubHealth)))]
async fn github_health(
    State(app): State<App>,
    Extension(github): Extension<GitHub>,
    actor: Actor,
) -> Result<Json<GitHubHealth>> {
    actor.require(Role::Admin, None)?;
    Ok(Json(examine(&github, &app).await?))
}

#[derive(Default)]
struct Findings(Vec<HealthCheck>);

impl Findings {
    fn note(&mut self, subject: &str, severity: Severity, detail: impl Into<String>) {
        self.0.push(HealthCheck {
            subject: subject.to_owned(),
            severity,
            detail: detail.into(),
            could_be_public: None,
        });
    }
}

pub(super) async fn examine(github: &GitHub, services: &Services) -> Result<GitHubHealth> {
    let mut findings = Findings::default();
    let mut install_url = None;
    let github_app = GitHubApp::of(github).await;
    let token = github.token_account();
    match &github_app {
        Ok(Some(github_app)) => match examine_app(github, github_app, &mut findings).await {
            Ok(url) => install_url = Some(url),
            Err(error) => findings.note(
                "credentials",
                Severity::Problem,
                format!("the App: {error:#}"),
            ),
        },
        Ok(None) if token.is_some() => {}
        Ok(None) => {
            let advice = format!(
                "none; create the App at {}{SETUP_PATH}, or set WEFT_GITHUB_TOKEN",
                github.public_url
            );
            findings.note("credentials", Severity::Problem, advice);
        }
        Err(error) => findings.note("credentials", Severity::Problem, format!("{error:#}")),
    }
    if let Some(token) = token {
        match Client::new(github, token).get::<User>("/user").await {
            Ok(user) => findings.note(
                "credentials",
                Severity::Good,
                format!("the token is {}'s", user.login),
            ),
            Err(error) => findings.note(
                "credentials",
                Severity::Problem,
                format!("WEFT_GITHUB_TOKEN: {error:#}"),
            ),
        }
    }
    if credentials::webhook_secrets(github)
        .await
        .is_ok_and(|secrets| secrets.is_empty())
    {
        findings.note(
            "webhooks",
            Severity::Problem,
            "all are refused until WEFT_WEBHOOK_SECRET is set",
        );
    } else if matches!(github_app, Ok(None)) {
        examine_received(github, &mut findings).await?;
    }
    let repos = repos::list(github).await?;
    // Those that are tested come first.
    let tried = repos
        .iter()
        .filter(|repo| repo.is_on_forge())
        .sorted_by_key(|repo| repo.dormant)
        .take(MAX_REPOS_TRIED);
    let examined = join_all(tried.map(|repo| repository::examine(github, services, repo))).await;
    findings.0.extend(examined.into_iter().flat_map(|it| it.0));
    Ok(GitHubHealth {
        api_url: github.hosts.api.clone(),
        install_url,
        checks: findings.0,
    })
}

fn lacking(granted: &Map<String, Value>) -> Vec<String> {
    let lacking = NEEDED
        .iter()
        .filter(|permission| !permission.is_in(granted));
    lacking
        .map(|permission| {
            format!(
                "{}: {} (to {})",
                permission.name, permission.level, permission.purpose
            )
        })
        .collect()
}

/// Checks the App's settings, and gives the page on which it is installed.
async fn examine_app(
    github: &GitHub,
    github_app: &GitHubApp,
    findings: &mut Findings,
) -> anyhow::Result<String> {
    let client = github_app.client(github);
    let registration: Registration = client.get("/app").await?;
    let install_url = format!("{}/installations/new", registration.html_url);
    findings.note(
        "credentials",
        Severity::Good,
        format!(
            "the App is {} (id {})",
            registration.slug, github_app.keys.id
        ),
    );

    let missing = lacking(&registration.permissions);
    if !missing.is_empty() {
        findings.note(
            "permissions",
            Severity::Problem,
            format!("in the App's settings, add {}", list(&missing, 9)),
        );
    } else if FOR_PICKS.is_in(&registration.permissions) {
        findings.note("permissions", Severity::Good, "all that Weft needs");
    } else {
        findings.note(
            "permissions",
            Severity::Good,
            "all but `contents: write`, which only `weft pick --open-pr` needs",
        );
    }
    // An App that writes checks gets their events unasked.
    let unheard = EVENTS.iter().filter(|event| {
        !event.starts_with("check_")
            && !registration
                .events
                .iter()
                .any(|subscribed| subscribed == *event)
    });
    match Vec::from_iter(unheard) {
        unheard if unheard.is_empty() => {
            findings.note("events", Severity::Good, "all that Weft needs")
        }
        unheard => findings.note(
            "events",
            Severity::Problem,
            format!("in the App's settings, subscribe to {}", list(&unheard, 9)),
        ),
    }

    let installations = installations::list(github, github_app).await?;
    if installations.is_empty() {
        findings.note(
            "installations",
            Severity::Problem,
            format!("none; install the App at {install_url}"),
        );
    }
    for installation in installations {
        let owner = installation
            .account
            .as_ref()
            .and_then(|account| account["login"].as_str())
            .unwrap_or("an enterprise");
        let (severity, detail) = match lacking(&installation.permissions) {
            _ if installation.suspended_at.is_some() => {
                (Severity::Warning, format!("{owner} has suspended the App"))
            }
            missing if missing.is_empty() => (Severity::Good, format!("installed by {owner}")),
            missing => (
                Severity::Problem,
                format!("{owner} has yet to grant {}", list(&missing, 9)),
            ),
        };
        findings.note("installations", severity, detail);
    }

    let hook = client.get::<Value>("/app/hook/config").await?;
    let own = format!("{}{WEBHOOK_PATH}", github.public_url);
    if let Some(url) = hook["url"].as_str().filter(|url| *url != own) {
        findings.note(
            "webhooks",
            Severity::Warning,
            format!("GitHub sends them to {url}, and this server is at {own}"),
        );
    }
    let (severity, detail) =
        judge_deliveries(client.get("/app/hook/deliveries?per_page=100").await?);
    findings.note("webhooks", severity, detail);
    Ok(install_url)
}

/// Says whether GitHub's webhooks reach Weft, from its log of `deliveries`, newest first.
fn judge_deliveries(mut deliveries: Vec<Delivery>) -> (Severity, String) {
    // The first ping comes before Weft has been given the secret.
    deliveries.retain(|delivery| delivery.event != "ping");
    let Some(latest) = deliveries.first() else {
        return (Severity::Warning, "GitHub has sent none lately".to_owned());
    };
    let all = count(deliveries.len(), "webhook");
    let failed = deliveries
        .iter()
        .filter(|delivery| !delivery.succeeded())
        .count();
    if !latest.succeeded() {
        let advice = "check the App's webhook address and secret";
        (
            Severity::Problem,
            format!(
                "{failed} of the last {all} failed, the latest with \"{}\"; {advice}",
                latest.status
            ),
        )
    } else if failed > 0 {
        (
            Severity::Warning,
            format!("{failed} of the last {all} failed, but the latest arrived"),
        )
    } else {
        (Severity::Good, format!("the last {all} arrived"))
    }
}

/// Reports when a webhook last arrived. Only a repository's admins may read its hook's log, so a
/// token must make do with what came.
async fn examine_received(github: &GitHub, findings: &mut Findings) -> Result<()> {
    match sqlx::query_scalar!("select max(received_at) from deliveries")
        .fetch_one(&github.db)
        .await?
    {
        Some(at) => findings.note(
            "webhooks",
            Severity::Good,
            format!("the latest came at {}", at.format("%F %T UTC")),
        ),
        None => {
            let advice = format!(
                "none has come lately; give each repository a webhook to {}{WEBHOOK_PATH}",
                github.public_url
            );
            findings.note("webhooks", Severity::Warning, advice);
        }
    }
    Ok(())
}
