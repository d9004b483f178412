//! Creates the App from a manifest, and shows how it is doing.

use axum::Extension;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use http::Method;
use http::header::CONTENT_SECURITY_POLICY;
use octocrab::AuthState;
use serde::Deserialize;
use serde_json::{Value, json};
use url::{Host, Url};
use weft_protocol::Role;
use weft_web::pages::github_setup as page;

use super::{CREATED_PATH, Callback, SIGNED_IN_PATH, state};
use crate::audit;
use crate::github::GitHub;
use crate::github::account::Account;
use crate::github::client::Client;
use crate::github::credentials::{AppKeys, GitHubApp, STORED_APP};
use crate::github::doctor;
use crate::github::model::Registration;
use crate::github::permissions::{
    EVENTS, FOR_MEMBERS, FOR_PICKS, FOR_WORKFLOWS, NEEDED, Permission,
};
use crate::github::tasks::GitHubTask;
use crate::github::transport::connect;
use crate::github::{SETUP_PATH, WEBHOOK_PATH};
use crate::http::App;
use crate::http::dashboard::{POLICY, Visitor};
use crate::platform::error::{Error, Result};

const MAX_NAME_CHARS: usize = 34;
const MAX_LOGIN_CHARS: usize = 39;

#[derive(Deserialize)]
pub(super) struct Choices {
    /// Present once the form has been sent. Empty for the person's own account.
    organization: Option<String>,
    picks: Option<String>,
    workflows: Option<String>,
    members: Option<String>,
    /// GitHub adds it on the way back from an installation.
    setup_action: Option<String>,
}

pub(super) async fn show(
    State(app): State<App>,
    Extension(github): Extension<GitHub>,
    visitor: Visitor,
    Query(choices): Query<Choices>,
) -> Result<Response> {
    visitor.require(Role::Admin, None)?;
    if !matches!(GitHubApp::of(&github).await, Ok(None)) {
        if choices.setup_action.is_some() {
            github.enqueue(GitHubTask::Installations).await?;
        }
        return visitor.show(page::health(
            &visitor.context,
            &doctor::examine(&github, &app).await?,
        ));
    }
    let Some(organization) = choices.organization.as_deref().map(str::trim) else {
        return visitor.show(page::choose(
            &github.public_url,
            is_local(&github.public_url),
        ));
    };
    let is_login = organization
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !is_login || organization.len() > MAX_LOGIN_CHARS {
        return Err(Error::BadRequest(
            "write the organization as in its address on GitHub, such as `acme`".into(),
        ));
    }
    let web = &github.hosts.web;
    let owner = if organization.is_empty() {
        String::new()
    } else {
        format!("/organizations/{organization}")
    };
    let action = format!(
        "{web}{owner}/settings/apps/new?state={}",
        state(&github, &visitor, CREATED_PATH, "")?
    );
    let permissions = permissions(&choices);
    let listed: Vec<_> = permissions
        .iter()
        .map(|permission| [permission.name, permission.level, permission.purpose])
        .collect();
    let page = page::confirm(
        &action,
        &manifest(&github.public_url, &permissions).to_string(),
        &listed,
    );
    let policy = format!(
        "{POLICY} {}",
        Url::parse(web)
            .map_err(anyhow::Error::new)?
            .origin()
            .ascii_serialization()
    );
    Ok(([(CONTENT_SECURITY_POLICY, policy)], visitor.show(page)?).into_response())
}

/// Whether GitHub could never deliver a webhook to `url`.
fn is_local(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        host => host == Some(Host::Domain("localhost")),
    })
}

fn permissions(choices: &Choices) -> Vec<Permission> {
    let pushes = choices.picks.is_some() || choices.workflows.is_some();
    let needed = NEEDED.map(|permission| {
        if pushes && permission.name == FOR_PICKS.name {
            FOR_PICKS
        } else {
            permission
        }
    });
    needed
        .into_iter()
        .chain(choices.workflows.as_ref().map(|_| FOR_WORKFLOWS))
        .chain(choices.members.as_ref().map(|_| FOR_MEMBERS))
        .collect()
}

fn manifest(site: &str, permissions: &[Permission]) -> Value {
    // A name must be unique on GitHub, whose page lets the person change it.
    let host = Url::parse(site)
        .ok()
        .and_then(|url| url.host_str().map(str::to_owned))
        .unwrap_or_default();
    json!({
        "name": format!("Weft at {host}").chars().take(MAX_NAME_CHARS).collect::<String>(),
        "description": "Tests each pull request on the GPU architectures that it can affect.",
        "url": site,
        "public": false,
        "hook_attributes": {"url": format!("{site}{WEBHOOK_PATH}")},
        "redirect_url": format!("{site}{CREATED_PATH}"),
        "callback_urls": [format!("{site}{SIGNED_IN_PATH}")],
        "setup_url": format!("{site}{SETUP_PATH}"),
        "default_permissions": permissions.iter().map(|permission| (permission.name, permission.level)).collect::<Value>(),
        "default_events": EVENTS,
    })
}

/// Trades GitHub's code for the new App's credentials, and sends the person on to install it.
pub(super) async fn created(
    Extension(github): Extension<GitHub>,
    visitor: Visitor,
    Query(back): Query<Callback>,
) -> Result<Response> {
    let actor = visitor.require(Role::Admin, None)?;
    back.note(&github, &visitor, CREATED_PATH)?;
    let code = back
        .code
        .filter(|code| !code.is_empty() && code.chars().all(|c| c.is_ascii_alphanumeric()));
    let code = code.ok_or_else(|| {
        Error::BadRequest(format!("GitHub sent no code; start again at {SETUP_PATH}"))
    })?;
    let exists =
        || Error::Conflict("this server has an App already; delete the new one on GitHub".into());
    if GitHubApp::of(&github).await?.is_some() {
        return Err(exists());
    }
    let client = Client::new(
        &github,
        Account::new(connect(&github.hosts.api, AuthState::None)?, None),
    );
    let convert = async {
        let reply = client
            .send(
                Method::POST,
                &format!("/app-manifests/{code}/conversions"),
                None,
            )
            .await?;
        anyhow::Ok((reply.json::<AppKeys>()?, reply.json::<Registration>()?))
    };
    let failed = |error| {
        Error::Upstream(format!(
            "cannot get the App's credentials ({error:#}); reload to try again"
        ))
    };
    let (keys, registration) = convert.await.map_err(failed)?;

    let sealed = github.keys.seal(STORED_APP, &serde_json::to_vec(&keys)?)?;
    let mut tx = github.begin().await?;
    let store = sqlx::query!(
        "insert into settings values ($1, $2) on conflict do nothing",
        STORED_APP,
        sealed
    );
    if store.execute(&mut *tx).await?.rows_affected() == 0 {
        return Err(exists());
    }
    audit::record(
        &mut tx,
        &actor.name,
        None,
        "app.create",
        &format!("{} (id {})", registration.slug, keys.id),
    )
    .await?;
    tx.enqueue(GitHubTask::Installations);
    tx.commit().await?;
    Ok(Redirect::to(&format!("{}/installations/new", registration.html_url)).into_response())
}
