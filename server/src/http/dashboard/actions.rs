//! Retry, waive, move to the front, cancel and approve, from a run's or a cell's page.

use axum::extract::{Path, State};
use axum::response::Redirect;
use serde::Deserialize;
use weft_pipelines::CellId;
use weft_protocol::{Role, RunId};
use weft_web::links;

use super::{Posted, Visitor, session};
use crate::audit::Requester;
use crate::http::App;
use crate::platform::error::{Error, Result};
use crate::runs::{self, ToRetry, ToWaive};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Form {
    /// A selector, from a run's page.
    cells: String,
    /// From that cell's page.
    cell: Option<CellId>,
    /// The retry is to take back the waiver of `cell`.
    unwaive: bool,
    reason: String,
    /// The page that it came from.
    page: Option<String>,
    /// Where to go afterwards, if not back there.
    next: Option<String>,
}

impl Form {
    fn selector(&self) -> Option<&str> {
        Some(self.cells.trim()).filter(|text| !text.is_empty())
    }

    fn back(&self, run: RunId) -> Redirect {
        let next = self.next.as_deref().or(self.page.as_deref());
        Redirect::to(session::safe_next(Some(next.unwrap_or(&links::run(run)))))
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
    let cells = match &form.cell {
        Some(cell) if form.unwaive => ToRetry::Waived(cell),
        Some(cell) => ToRetry::Cells(std::slice::from_ref(cell)),
        None => ToRetry::Unpassed(form.selector()),
    };
    runs::retry(
        &app,
        maintainer(&app, &visitor, run).await?,
        run,
        Some(cells),
    )
    .await?;
    Ok(form.back(run))
}

pub(super) async fn move_to_front(
    State(app): State<App>,
    visitor: Visitor,
    Path(run): Path<RunId>,
    Posted(form): Posted<Form>,
) -> Result<Redirect> {
    runs::move_to_front(&app, maintainer(&app, &visitor, run).await?, run).await?;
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
        .cell
        .as_ref()
        .map(ToWaive::Cell)
        .or(form.selector().map(ToWaive::Selected))
        .ok_or_else(|| Error::BadRequest("name the cells to waive with a selector".into()))?;
    runs::waive(&app, actor, run, cells, &form.reason).await?;
    Ok(form.back(run))
}
