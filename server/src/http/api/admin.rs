//! Repositories, secrets, tokens and the audit log.

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::{
    AddRepo, AuditEntry, CreateToken, CreatedToken, Identity, Repo, Role, Secret, SecretValue,
    Token, TokenId,
};

use crate::audit;
use crate::auth::{Actor, tokens};
use crate::http::App;
use crate::http::body::Json;
use crate::http::extract::AnyToken;
use crate::platform::error::Result;
use crate::repos;
use crate::repos::secrets;
use crate::{dispatch, sync};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(identity))
        .routes(routes!(list_repos, add_repo))
        .routes(routes!(remove_repo))
        .routes(routes!(list_secrets))
        .routes(routes!(set_secret, remove_secret))
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(audit_log))
}

/// Whose token this is. Any role.
#[utoipa::path(get, path = "/identity", tag = "tokens", responses((status = OK, body = Identity)))]
async fn identity(AnyToken(token): AnyToken) -> Json<Identity> {
    Json(Identity {
        name: token.name,
        role: token.role,
    })
}

/// The repositories. Role: viewer.
#[utoipa::path(get, path = "/repos", tag = "repositories", responses((status = OK, body = Vec<Repo>)))]
async fn list_repos(State(app): State<App>, actor: Actor) -> Result<Json<Vec<Repo>>> {
    let repos = repos::list(&app)
        .await?
        .into_iter()
        .filter(|repo| actor.may(Role::Viewer, Some(repo.id)));
    Ok(Json(repos.map(Repo::from).collect()))
}

/// Add a repository, or change one. Role: admin.
#[utoipa::path(post, path = "/repos", tag = "repositories", responses((status = OK, body = Repo)))]
async fn add_repo(
    State(app): State<App>,
    actor: Actor,
    Json(request): Json<AddRepo>,
) -> Result<Json<Repo>> {
    actor.require(Role::Admin, None)?;
    Ok(Json(
        sync::add_repo(&app, &actor.name, &request).await?.into(),
    ))
}

/// Stop testing a repository. Its history stays. Role: admin.
#[utoipa::path(delete, path = "/repos/{owner}/{name}", tag = "repositories", responses((status = NO_CONTENT)))]
async fn remove_repo(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
) -> Result<StatusCode> {
    actor.require(Role::Admin, None)?;
    sync::remove_repo(
        &app,
        &actor.name,
        &repos::by_name(&app, &format!("{owner}/{name}")).await?,
    )
    .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The names of a repository's secrets. Role: maintainer.
#[utoipa::path(get, path = "/repos/{owner}/{name}/secrets", tag = "secrets", responses((status = OK, body = Vec<Secret>)))]
async fn list_secrets(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name)): Path<(String, String)>,
) -> Result<Json<Vec<Secret>>> {
    Ok(Json(
        secrets::list(
            &app,
            actor.repo(&app, Role::Maintainer, &owner, &name).await?.id,
        )
        .await?,
    ))
}

/// Set a secret. Role: maintainer.
#[utoipa::path(put, path = "/repos/{owner}/{name}/secrets/{secret}", tag = "secrets", responses((status = NO_CONTENT)))]
async fn set_secret(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name, secret)): Path<(String, String, String)>,
    Json(SecretValue { value }): Json<SecretValue>,
) -> Result<StatusCode> {
    let repo = actor.repo(&app, Role::Maintainer, &owner, &name).await?;
    secrets::set(&app, &actor.name, repo.id, &secret, &value).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove a secret. Role: maintainer.
#[utoipa::path(delete, path = "/repos/{owner}/{name}/secrets/{secret}", tag = "secrets", responses((status = NO_CONTENT)))]
async fn remove_secret(
    State(app): State<App>,
    actor: Actor,
    Path((owner, name, secret)): Path<(String, String, String)>,
) -> Result<StatusCode> {
    let repo = actor.repo(&app, Role::Maintainer, &owner, &name).await?;
    secrets::remove(&app, &actor.name, repo.id, &secret).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The tokens, revoked ones too. Role: admin.
#[utoipa::path(get, path = "/tokens", tag = "tokens", responses((status = OK, body = Vec<Token>)))]
async fn list_tokens(State(app): State<App>, actor: Actor) -> Result<Json<Vec<Token>>> {
    actor.require(Role::Admin, None)?;
    Ok(Json(tokens::list(&app).await?))
}

/// Make a token. Role: admin.
#[utoipa::path(post, path = "/tokens", tag = "tokens", responses((status = OK, body = CreatedToken)))]
async fn create_token(
    State(app): State<App>,
    actor: Actor,
    Json(request): Json<CreateToken>,
) -> Result<Json<CreatedToken>> {
    actor.require(Role::Admin, None)?;
    Ok(Json(tokens::create(&app, &actor.name, &request).await?))
}

/// Revoke a token. Role: admin.
#[utoipa::path(delete, path = "/tokens/{token}", tag = "tokens", responses((status = NO_CONTENT)))]
async fn revoke_token(
    State(app): State<App>,
    actor: Actor,
    Path(token): Path<TokenId>,
) -> Result<StatusCode> {
    actor.require(Role::Admin, None)?;
    tokens::revoke(&app, &actor.name, token).await?;
    dispatch::disown(&app, token).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AuditPage {
    /// Only entries older than this one.
    before: Option<i64>,
}

/// Up to 500 entries of the audit log, newest first. Role: admin.
#[utoipa::path(get, path = "/audit", tag = "audit", params(AuditPage), responses((status = OK, body = Vec<AuditEntry>)))]
async fn audit_log(
    State(app): State<App>,
    actor: Actor,
    Query(page): Query<AuditPage>,
) -> Result<Json<Vec<AuditEntry>>> {
    actor.require(Role::Admin, None)?;
    Ok(Json(audit::list(&app, page.before).await?))
}
