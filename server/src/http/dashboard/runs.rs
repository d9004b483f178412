//! The list of runs, and one run.

use axum::extract::{Path, Query, State};
use axum::response::Response;
use serde::Deserialize;
use weft_protocol::{ExportQuery, KernelQuery, Role, RunFilter, RunId};
use weft_web::pages;

use super::Visitor;
use super::form::optional;
use crate::analysis;
use crate::http::App;
use crate::http::files;
use crate::picks;
use crate::platform::error::Result;
use crate::runs;

const PAGE: u32 = 30;

/// As a form sends it: a field that was left alone is there, and empty.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ListForm {
    repo: String,
    pr: String,
    branch: String,
    status: String,
    before: String,
}

pub(super) async fn list(
    State(app): State<App>,
    visitor: Visitor,
    Query(form): Query<ListForm>,
) -> Result<Response> {
    let repos = visitor.repos(&app).await?;
    let filter = RunFilter {
        repo: match form.repo.trim() {
            "" => None,
            name => Some(visitor.repo(&app, name).await?.name),
        },
        pr: optional("pull request", &form.pr)?,
        branch: optional("branch", &form.branch)?,
        status: optional("status", &form.status)?,
        before: optional("run", &form.before)?,
        limit: None,
    };
    let visible =
        (!visitor.may(Role::Viewer, None)).then(|| repos.iter().map(|repo| repo.id.0).collect());
    let mut runs = runs::list(
        &app,
        &RunFilter {
            limit: Some(PAGE + 1),
            ..filter.clone()
        },
        visible,
    )
    .await?;
    let older = runs.len() > PAGE as usize;
    runs.truncate(PAGE as usize);
    let names: Vec<_> = repos.into_iter().map(|repo| repo.name).collect();
    visitor.show(pages::runs::page(
        &visitor.context,
        &filter,
        &names,
        &runs,
        older,
    ))
}

#[derive(Deserialize)]
pub(super) struct CellFilter {
    #[serde(default)]
    cells: String,
}

pub(super) async fn show(
    State(app): State<App>,
    visitor: Visitor,
    Path(id): Path<RunId>,
    Query(filter): Query<CellFilter>,
) -> Result<Response> {
    let repo = visitor.repo_of(&app, id).await?;
    let may_act = visitor.may(Role::Maintainer, Some(repo.id));
    runs::until_explained(&app, id).await?;
    let run = analysis::run(&app, id).await?;
    let pick = picks::of_run(&app, id).await?;
    visitor.show(pages::run::page(
        &visitor.context,
        &run,
        pick.as_ref(),
        &filter.cells,
        may_act,
    ))
}

pub(super) async fn kernels(
    State(app): State<App>,
    visitor: Visitor,
    Path(id): Path<RunId>,
    Query(query): Query<KernelQuery>,
) -> Result<Response> {
    visitor.repo_of(&app, id).await?;
    runs::until_explained(&app, id).await?;
    let builds = analysis::kernel_changes(&app, id, query.cell.as_deref()).await?;
    visitor.show(pages::kernels::page(
        &runs::summary(&app, id).await?,
        &builds,
    ))
}

pub(super) async fn export(
    State(app): State<App>,
    visitor: Visitor,
    Path(id): Path<RunId>,
    Query(query): Query<ExportQuery>,
) -> Result<Response> {
    visitor.repo_of(&app, id).await?;
    files::export(&app, id, &query).await
}
