//! The page of quarantined tests, and its forms.

use axum::Router;
use axum::extract::{Query, State};
use axum::response::{Redirect, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use weft_protocol::{AddQuarantine, RemoveQuarantine, Role};
use weft_web::links;
use weft_web::pages::quarantine::{Suggestion, page};

use super::repo::InRepo;
use super::{Posted, form};
use crate::http::App;
use crate::platform::error::Result;
use crate::quarantine;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/repos/{owner}/{name}/quarantine", get(show).post(add))
        .route("/repos/{owner}/{name}/quarantine/remove", post(remove))
}

async fn show(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Query(suggestion): Query<Suggestion>,
) -> Result<Response> {
    let reports = quarantine::reports(&app, &repo).await?;
    let may_act = visitor.may(Role::Maintainer, Some(repo.id));
    visitor.show(page(
        &visitor.context,
        &repo.name,
        &reports,
        &suggestion,
        may_act,
    ))
}

#[derive(Deserialize)]
struct AddForm {
    test: String,
    cells: String,
    reason: String,
    #[serde(default)]
    until: String,
}

async fn add(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Posted(sent): Posted<AddForm>,
) -> Result<Redirect> {
    let actor = visitor.require(Role::Maintainer, Some(repo.id))?;
    let asked = AddQuarantine {
        until: form::optional("day", &sent.until)?,
        test: sent.test,
        cells: sent.cells,
        reason: sent.reason,
    };
    quarantine::add(&app, (&actor.name).into(), &repo, &asked).await?;
    Ok(Redirect::to(&links::quarantine(&repo.name)))
}

async fn remove(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Posted(which): Posted<RemoveQuarantine>,
) -> Result<Redirect> {
    let actor = visitor.require(Role::Maintainer, Some(repo.id))?;
    quarantine::remove(&app, (&actor.name).into(), &repo, &which).await?;
    Ok(Redirect::to(&links::quarantine(&repo.name)))
}
