//! The list of runs, and one run.

use axum::extract::{Path, Query, State};
use axum::response::Response;
use serde::Deserialize;
use weft_protocol::{ExportQuery, KernelQuery, Role, RunFilter, RunId};
use weft_web::pages;
use weft_web::pages::run::RunRepo;
use weft_web::pages::runs::Found;

use super::Visitor;
use super::form::optional;
use crate::analysis;
use crate::http::App;
use crate::http::files;
use crate::picks;
use crate::platform::error::{Error, Result};
use crate::runs;

const PAGE: u32 = 30;

/// As a form sends it: a field that was left alone is there, and empty.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ListForm {
    repo: String,
    pr: String,
    branch: String,
    commit: String,
    q: String,
    status: String,
    before: String,
}

pub(super) async fn list(
    State(app): State<App>,
    visitor: Visitor,
    Query(form): Query<ListForm>,
) -> Result<Response> {
    let repos = visitor.repos(&app).await?;
    let repo = match form.repo.trim() {
        "" => None,
        name => Some(visitor.repo(&app, name).await?),
    };
    let may_start = repo
        .as_ref()
        .is_some_and(|repo| visitor.may(Role::Maintainer, Some(repo.id)));
    let unknown_status = |_| {
        Error::BadRequest(
            "no run has that `status`; choose one from the list on the page of runs".into(),
        )
    };
    let filter = RunFilter {
        repo: repo.map(|repo| repo.name),
        pr: optional("pull request", &form.pr)?,
        branch: optional("branch", &form.branch)?,
        commit: optional("commit", &form.commit)?,
        q: optional("search", &form.q)?,
        status: optional("status", &form.status).map_err(unknown_status)?,
        before: optional("run", &form.before)?,
        limit: None,
    };
    let visible =
        (!visitor.may(Role::Viewer, None)).then(|| repos.iter().map(|repo| repo.id.0).collect());
    let one_more = RunFilter {
        limit: Some(PAGE + 1),
        ..filter.clone()
    };
    let found = runs::list(&app, &one_more, visible).await.map(|mut runs| {
        let has_older = runs.len() > PAGE as usize;
        runs.truncate(PAGE as usize);
        Found { runs, has_older }
    });
    let names: Vec<_> = repos.into_iter().map(|repo| repo.name).collect();
    visitor.show_found(found, |found| {
        pages::runs::page(&visitor.context, &filter, &names, found, may_start)
    })
}

/// The repository of `run`, if the visitor may read it.
pub(super) async fn repo_of(app: &App, visitor: &Visitor, run: RunId) -> Result<RunRepo> {
    let repo = visitor.repo_of(app, run).await?;
    Ok(RunRepo {
        may_act: visitor.may(Role::Maintainer, Some(repo.id)),
        web_url: repo.is_on_forge().then(|| app.forge.web_url(&repo)),
        default_branch: repo.default_branch,
    })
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
    let repo = repo_of(&app, &visitor, id).await?;
    runs::until_explained(&app, id).await?;
    let mut run = analysis::run(&app, id).await?;
    runs::add_forecast(&app, &mut run).await?;
    let pick = picks::of_run(&app, id).await?;
    visitor.show(pages::run::page(
        &visitor.context,
        &run,
        pick.as_ref(),
        &filter.cells,
        &repo,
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
