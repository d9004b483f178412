//! Release boards and validations, and the form that starts one.

use axum::Router;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use weft_protocol::{PickId, Role, StartPick};
use weft_web::pages::release::PickForm;
use weft_web::{links, pages};

use super::repo::InRepo;
use super::{Posted, Visitor};
use crate::http::App;
use crate::picks;
use crate::platform::error::Result;
use crate::releases;
use crate::repos;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/repos/{owner}/{name}/releases", get(list))
        .route("/repos/{owner}/{name}/releases/{*branch}", get(board))
        .route("/repos/{owner}/{name}/picks", post(start_pick))
        .route("/picks/{pick}", get(pick))
}

async fn list(State(app): State<App>, InRepo(visitor, repo): InRepo) -> Result<Response> {
    visitor.show(pages::release::index(
        &repo.name,
        &releases::branches(&app, &repo).await?,
    ))
}

async fn board(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Path((_, _, branch)): Path<(String, String, String)>,
) -> Result<Response> {
    let release = if visitor.may(Role::Viewer, Some(repo.id)) {
        releases::board(&app, &repo, &branch).await?
    } else {
        releases::recent_board(&app, &repo, &branch).await?
    };
    let support = releases::support_table(&release.branch, &release.commit, &release.archs);
    visitor.show(pages::release::page(
        &visitor.context,
        &release,
        &support,
        visitor.may(Role::Maintainer, Some(repo.id)),
    ))
}

async fn pick(
    State(app): State<App>,
    visitor: Visitor,
    Path(id): Path<PickId>,
) -> Result<Response> {
    let found = async { repos::get(&app, picks::get(&app, id).await?.0).await };
    let repo = visitor.readable(found.await, &format!("validation {id}"))?;
    let (_, report) = picks::get(&app, id).await?;
    visitor.show(pages::pick::page(&visitor.context, &repo.name, &report))
}

async fn start_pick(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Posted(form): Posted<PickForm>,
) -> Result<Response> {
    let actor = visitor.require(Role::Maintainer, Some(repo.id))?;
    let PickForm {
        onto,
        picks,
        head,
        open_pr,
        dry_run,
    } = form;
    let head = Some(head).filter(|head| !head.trim().is_empty());
    let request = StartPick {
        picks: vec![picks],
        onto,
        head,
        open_pr,
        dry_run,
        ..StartPick::default()
    };
    let report = picks::start(&app, &actor.name, &repo, &request).await?;
    match report.id {
        Some(id) => Ok(Redirect::to(&links::pick(id)).into_response()),
        None => visitor.show(pages::pick::page(&visitor.context, &repo.name, &report)),
    }
}
