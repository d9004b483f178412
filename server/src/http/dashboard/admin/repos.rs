//! Adds repositories, and changes their settings and secrets.

use axum::extract::State;
use axum::response::{Redirect, Response};
use itertools::Itertools;
use serde::Deserialize;
use weft_protocol::{AddRepo, ApprovalRule};
use weft_web::pages::admin::repos as page;

use super::{Admin, NoFields};
use crate::http::App;
use crate::http::dashboard::Posted;
use crate::http::dashboard::repo::InRepo;
use crate::platform::error::{Error, Result};
use crate::repos::{self, Repo, Settings, secrets};
use crate::sync;

pub(super) async fn list(State(app): State<App>, admin: Admin) -> Result<Response> {
    let repos = repos::list(&app)
        .await?
        .into_iter()
        .map_into()
        .collect_vec();
    admin
        .visitor
        .show(page::index(&admin.visitor.context, &repos))
}

pub(super) async fn show(
    State(app): State<App>,
    admin: Admin,
    InRepo(_, repo): InRepo,
) -> Result<Response> {
    let secrets = secrets::list(&app, repo.id).await?;
    admin.visitor.show(page::settings(
        &admin.visitor.context,
        &app.public_url,
        &repo.into(),
        &secrets,
    ))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Form {
    name: String,
    public: Option<String>,
    quiet: Option<String>,
    auto_approve: String,
}

fn back(repo: &Repo) -> Redirect {
    Redirect::to(&page::address(&repo.name))
}

pub(super) async fn add(
    State(app): State<App>,
    admin: Admin,
    Posted(form): Posted<Form>,
) -> Result<Redirect> {
    let request = AddRepo {
        quiet: form.quiet.map(|_| true),
        ..AddRepo::new(form.name.parse().map_err(Error::BadRequest)?)
    };
    Ok(back(&sync::add_repo(&app, &admin.name, &request).await?))
}

/// Changes only what differs, so that the audit log says what was done.
pub(super) async fn change(
    State(app): State<App>,
    admin: Admin,
    InRepo(_, repo): InRepo,
    Posted(form): Posted<Form>,
) -> Result<Redirect> {
    let words = form
        .auto_approve
        .split([',', ' '])
        .filter(|word| !word.trim().is_empty());
    let rules: Vec<ApprovalRule> = words
        .map(str::parse)
        .try_collect()
        .map_err(Error::BadRequest)?;
    let settings = Settings {
        public: Some(form.public.is_some()).filter(|public| *public != repo.public),
        quiet: Some(form.quiet.is_some()).filter(|quiet| *quiet != repo.quiet),
        auto_approve: match rules
            .iter()
            .eq(repo.auto_approve.iter().map(|stored| &stored.rule))
        {
            true => None,
            false => Some(sync::resolve_rules(&app, &repo.origin(), &rules).await?),
        },
    };
    store(&app, &admin, &repo, &settings).await
}

pub(super) async fn make_public(
    State(app): State<App>,
    admin: Admin,
    InRepo(_, repo): InRepo,
    _: Posted<NoFields>,
) -> Result<Redirect> {
    let settings = Settings {
        public: Some(true),
        ..Settings::default()
    };
    store(&app, &admin, &repo, &settings).await
}

async fn store(app: &App, admin: &Admin, repo: &Repo, settings: &Settings) -> Result<Redirect> {
    let mut tx = app.begin().await?;
    sync::change_settings(&mut tx, &admin.name, repo.id, settings).await?;
    tx.commit().await?;
    Ok(back(repo))
}

#[derive(Deserialize)]
pub(super) struct SecretForm {
    name: String,
    #[serde(default)]
    value: String,
}

pub(super) async fn set_secret(
    State(app): State<App>,
    admin: Admin,
    InRepo(_, repo): InRepo,
    Posted(form): Posted<SecretForm>,
) -> Result<Redirect> {
    // A browser sends every line end as CRLF, and a key that was copied often brings one along.
    let value = form.value.replace("\r\n", "\n");
    let value = value
        .strip_suffix('\n')
        .filter(|line| !line.contains('\n'))
        .unwrap_or(&value);
    secrets::set(&app, &admin.name, repo.id, form.name.trim(), value).await?;
    Ok(back(&repo))
}

pub(super) async fn remove_secret(
    State(app): State<App>,
    admin: Admin,
    InRepo(_, repo): InRepo,
    Posted(form): Posted<SecretForm>,
) -> Result<Redirect> {
    secrets::remove(&app, &admin.name, repo.id, &form.name).await?;
    Ok(back(&repo))
}
