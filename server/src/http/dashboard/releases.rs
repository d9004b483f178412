//! Release boards, notes and validations, and the forms that act on them.

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use weft_protocol::{AcceptPick, NotesQuery, PickId, Role};
use weft_web::pages::pick::form::PickForm;
use weft_web::pages::release::Rights;
use weft_web::{Page, links, pages};

use super::repo::InRepo;
use super::{Posted, Visitor};
use crate::http::{App, status};
use crate::picks;
use crate::platform::error::{Error, Result};
use crate::releases;
use crate::repos::{self, Repo};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/repos/{owner}/{name}/releases", get(list))
        .route("/repos/{owner}/{name}/releases/{*branch}", get(board))
        .route("/repos/{owner}/{name}/notes", get(notes))
        .route("/repos/{owner}/{name}/green", get(green))
        .route(
            "/repos/{owner}/{name}/picks",
            get(pick_form).post(start_pick),
        )
        .route("/repos/{owner}/{name}/picks/accept", post(accept))
        .route("/picks/{pick}", get(pick))
}

fn rights(visitor: &Visitor, repo: &Repo) -> Rights {
    Rights {
        is_maintainer: visitor.may(Role::Maintainer, Some(repo.id)),
        has_labels: repo.is_on_forge(),
        can_land: repo.is_reported(),
    }
}

/// Sends a page that holds a form and the cause of its failure, with that failure's status.
fn show_failure(
    visitor: &Visitor,
    error: Error,
    page: impl FnOnce(&str) -> Page,
) -> Result<Response> {
    let status = status::status(&error);
    Ok((status, visitor.show(page(&error.into_message()))?).into_response())
}

async fn list(State(app): State<App>, InRepo(visitor, repo): InRepo) -> Result<Response> {
    let list = releases::list(&app, &repo).await?;
    visitor.show(pages::release::index(&repo.name, &list))
}

async fn board(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Path((_, _, name)): Path<(String, String, String)>,
) -> Result<Response> {
    let is_member = visitor.may(Role::Viewer, Some(repo.id));
    let release = if is_member && !visitor.refreshing {
        releases::prompt_board(&app, &repo, &name).await
    } else if !is_member && let Err(unknown) = releases::require_known(&app, &repo, &name).await {
        Err(unknown)
    } else {
        releases::recent_board(&app, &repo, &name).await
    };
    // An open page that got an error would go on showing the board as it was.
    let without_board =
        |why: &str| visitor.show(pages::release::without_board(&repo.name, &name, why));
    let release = match release {
        Err(Error::BadRequest(why)) => return without_board(&why),
        Err(Error::NotFound(why)) if visitor.refreshing => return without_board(&why),
        release => release?,
    };
    let support = releases::support_table(&release.branch, &release.commit, &release.archs);
    let rights = rights(&visitor, &repo);
    visitor.show(pages::release::page(
        &visitor.context,
        &release,
        &support,
        rights,
    ))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Names {
    branch: String,
    since: String,
}

/// Like the search for a green commit, this fetches and reads much history, so it is not for strangers.
async fn notes(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Query(Names { branch, since }): Query<Names>,
) -> Result<Response> {
    visitor.require(Role::Viewer, Some(repo.id))?;
    let query = NotesQuery { branch, since };
    let names = releases::tag_names(&app, &repo).await?;
    let page =
        |notes: Option<Result<&_, &str>>| pages::release::notes(&repo.name, &query, &names, notes);
    if query.branch.is_empty() || query.since.is_empty() {
        return visitor.show(page(None));
    }
    match releases::notes(&app, &repo, &query).await {
        Ok(notes) => visitor.show(page(Some(Ok(&notes)))),
        Err(error) => show_failure(&visitor, error, |why| {
            page(Some(Err(&why.replace("--since", "the second field"))))
        }),
    }
}

async fn green(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Query(Names { branch, .. }): Query<Names>,
) -> Result<Response> {
    visitor.require(Role::Viewer, Some(repo.id))?;
    let branch = Some(branch.trim()).filter(|name| !name.is_empty());
    let branch = branch.unwrap_or(&repo.default_branch);
    let found = match visitor.refreshing {
        true => releases::green_as_known(&app, &repo, branch).await,
        false => releases::green(&app, &repo, branch).await,
    };
    match found {
        Ok(green) => visitor.show(pages::release::green(&repo.name, branch, Ok(&green))),
        Err(error) => show_failure(&visitor, error, |why| {
            pages::release::green(&repo.name, branch, Err(why))
        }),
    }
}

async fn pick(
    State(app): State<App>,
    visitor: Visitor,
    Path(id): Path<PickId>,
) -> Result<Response> {
    let found = async { repos::get(&app, picks::get(&app, id).await?.0).await };
    let repo = visitor.readable(found.await, &format!("validation {id}"))?;
    let (_, report) = picks::get(&app, id).await?;
    let may_pick = rights(&visitor, &repo).is_maintainer;
    visitor.show(pages::pick::page(
        &visitor.context,
        &repo.name,
        &report,
        may_pick,
    ))
}

async fn pick_form(
    InRepo(visitor, repo): InRepo,
    Query(form): Query<PickForm>,
) -> Result<Response> {
    visitor.require(Role::Maintainer, Some(repo.id))?;
    let rights = rights(&visitor, &repo);
    visitor.show(pages::pick::form::page(
        &visitor.context,
        &repo.name,
        &form,
        None,
        rights,
    ))
}

async fn start_pick(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Posted(form): Posted<PickForm>,
) -> Result<Response> {
    let actor = visitor.require(Role::Maintainer, Some(repo.id))?;
    let (cx, name) = (&visitor.context, &repo.name);
    let reports = match picks::start_on_branches(&app, &actor.name, &repo, &form.request()).await {
        Ok(reports) => reports,
        // The page that the form was on may need GitHub too, or be a dry run that cannot be asked for again.
        Err(error) => {
            return show_failure(&visitor, error, |cause| {
                pages::pick::form::page(cx, name, &form, Some(cause), rights(&visitor, &repo))
            });
        }
    };
    match (reports.first().and_then(|first| first.id), &reports[..]) {
        (Some(id), _) => Ok(Redirect::to(&links::pick(id)).into_response()),
        (None, [report]) => visitor.show(pages::pick::page(cx, name, report, true)),
        (None, several) => visitor.show(pages::pick::dry_runs(cx, name, &form, several)),
    }
}

async fn accept(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Posted(form): Posted<AcceptPick>,
) -> Result<Redirect> {
    let actor = visitor.require(Role::Maintainer, Some(repo.id))?;
    let board = releases::accept(&app, &actor.name, &repo, &form).await?;
    Ok(Redirect::to(&links::release(&repo.name, &board.branch)))
}
