//! Signing in with GitHub.

use std::time::Duration;

use anyhow::Context;
use axum::Extension;
use axum::extract::Query;
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use octocrab::AuthState;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;
use weft_web::links;

use super::{Callback, SIGNED_IN_PATH, state};
use crate::github::GitHub;
use crate::github::client::TIMEOUT;
use crate::github::credentials::GitHubApp;
use crate::github::error::GitHubError;
use crate::github::transport::connect;
use crate::github::{SETUP_PATH, people};
use crate::http::dashboard::Visitor;
use crate::http::dashboard::session::{self, Owner};
use crate::platform::error::{Error, Result};

/// As long as GitHub's token for the person lasts.
const LIFETIME: Duration = Duration::from_secs(8 * 60 * 60);

#[derive(Deserialize)]
pub(super) struct Destination {
    next: Option<String>,
}

/// The App's client id and secret.
async fn client(github: &GitHub) -> Result<(&str, &str)> {
    let keys = GitHubApp::of(github)
        .await?
        .map(|github_app| &github_app.keys);
    let client = keys.and_then(|keys| keys.client_id.as_deref().zip(keys.client_secret.as_deref()));
    client.ok_or_else(|| {
        Error::NotFound(format!(
            "signing in with GitHub needs the App; an admin creates it at {SETUP_PATH}"
        ))
    })
}

pub(crate) async fn can_sign_in(github: &GitHub) -> bool {
    client(github).await.is_ok()
}

/// PKCE's secret. It follows from the state, so nothing is stored for a visitor who never comes back.
fn verifier(github: &GitHub, state: &str) -> String {
    github.keys.sign(&format!("verifier {state}"))
}

pub(super) async fn leave(
    Extension(github): Extension<GitHub>,
    visitor: Visitor,
    Query(asked): Query<Destination>,
) -> Result<Response> {
    let next = session::safe_next(asked.next.as_deref());
    let (client_id, _) = client(&github).await?;
    // The sign-in page gives the browser the cookie that the state is bound to.
    if visitor.context.csrf.is_none() {
        return Ok(Redirect::to(&links::sign_in(next)).into_response());
    }
    let state = state(&github, &visitor, SIGNED_IN_PATH, next)?;
    let query = [
        ("client_id", client_id),
        (
            "redirect_uri",
            &format!("{}{SIGNED_IN_PATH}", github.public_url),
        ),
        (
            "code_challenge",
            &URL_SAFE_NO_PAD.encode(Sha256::digest(verifier(&github, &state))),
        ),
        ("code_challenge_method", "S256"),
        ("state", &state),
    ];
    let url = Url::parse_with_params(
        &format!("{}/login/oauth/authorize", github.hosts.web),
        query,
    );
    Ok(Redirect::to(url.map_err(anyhow::Error::new)?.as_str()).into_response())
}

pub(super) async fn arrive(
    Extension(github): Extension<GitHub>,
    visitor: Visitor,
    Query(back): Query<Callback>,
) -> Result<Response> {
    let next = back.note(&github, &visitor, SIGNED_IN_PATH)?;
    let Some(code) = &back.code else {
        return Ok(Redirect::to(&links::sign_in(next)).into_response());
    };
    let admit = async { people::admit(&github, &redeem(&github, code, &back.state).await?).await };
    let user = admit
        .await
        .map_err(|error| Error::Upstream(format!("GitHub did not sign you in: {error:#}")))?;
    let cookie = session::start(
        &github,
        Owner::Person {
            name: user.login,
            github_id: user.id,
        },
        LIFETIME,
    )
    .await?;
    Ok((cookie, Redirect::to(next)).into_response())
}

/// Trades the code for the person's token. This goes to the web host, which answers 200 even when it refuses.
async fn redeem(github: &GitHub, code: &str, state: &str) -> anyhow::Result<String> {
    #[derive(Deserialize)]
    struct TokenReply {
        access_token: Option<String>,
        error: Option<String>,
    }
    let (client_id, client_secret) = client(github).await?;
    let request = json!({
        "client_id": client_id, "client_secret": client_secret, "code": code, "code_verifier": verifier(github, state),
        "redirect_uri": format!("{}{SIGNED_IN_PATH}", github.public_url),
    });
    let web = connect(&github.hosts.web, AuthState::None)?;
    let grant = tokio::time::timeout(
        TIMEOUT,
        web.post::<_, TokenReply>("/login/oauth/access_token", Some(&request)),
    )
    .await;
    let grant = grant
        .context("it did not answer in time")?
        .map_err(GitHubError::from)?;
    grant
        .access_token
        .with_context(|| grant.error.unwrap_or_default().replace('_', " "))
}
