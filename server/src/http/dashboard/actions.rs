//! Retry, cancel, approve and waive, from a run's or a cell's page.

use axum::extract::{Path, State};
use axum::response::Redirect;
use serde::Deserialize;
use weft_pipelines::Selector;
use weft_protocol::{Role, RunId};
use weft_web::links;

use super::form::optional;
use super::{Posted, Visitor, session};
use crate::audit::Requester;
use crate::http::App;
use crate::platform::error::{Error, Result};
use crate::runs;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Form {
    cells: String,
    reason: String,
    next: Option<String>,
}

impl Form {
    fn selector(&self) -> Result<Option<Selector>> {
        optional("selector", &self.cells)
    }

    fn back(&self, run: RunId) -> Redirect {
        Redirect::to(session::safe_next(Some(
            self.next.as_deref().unwrap_or(&links::run(run)),
        )))
    }
}

/// The visitor, if they may act on `run`.
async fn maintainer<'a>(app: &App, visitor: &'a Visitor, run: RunId) -> Result<Requester<'a>> {
    let repo = visitor.repo_of(app, run).await?;
    Ok((&visitor.require(Role::Maintainer, Some(repo.id))?.name).into())
}

pub(super) async fn retry(
    State(app): State<App>,
    visitor: Visitor,
    Path(run): Path<RunId>,
    Posted(form): Posted<Form>,
) -> Result<Redirect> {
    runs::retry(
        &app,
        maintainer(&app, &visitor, run).await?,
        run,
        form.selector()?.as_ref(),
    )
    .await?;
    Ok(form.back(run))
}

pub(super) async fn cancel(
    State(app): State<App>,
    visitor: Visitor,
    Path(run): Path<RunId>,
    Posted(form): Posted<Form>,
) -> Result<Redirect> {
    runs::cancel_by(&app, maintainer(&app, &visitor, run).await?, run).await?;
    Ok(form.back(run))
}

pub(super) async fn approve(
    State(app): State<App>,
    visitor: Visitor,
    Path(run): Path<RunId>,
    Posted(form): Posted<Form>,
) -> Result<Redirect> {
    runs::approve(&app, maintainer(&app, &visitor, run).await?, run).await?;
    Ok(form.back(run))
}

pub(super) async fn waive(
    State(app): State<App>,
    visitor: Visitor,
    Path(run): Path<RunId>,
    Posted(form): Posted<Form>,
) -> Result<Redirect> {
    let actor = maintainer(&app, &visitor, run).await?;
    let cells = form
        .selector()?
        .ok_or_else(|| Error::BadRequest("name the cells to waive with a selector".into()))?;
    runs::waive(&app, actor, run, &cells, &form.reason).await?;
    Ok(form.back(run))
}
