//! A repository's branches, tests and workarounds.

use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::request::Parts;
use axum::response::Response;
use serde::Deserialize;
use weft_protocol::{Role, TestPage, TestQuery};
use weft_web::pages;

use super::{Visitor, home};
use crate::analysis;
use crate::http::App;
use crate::platform::error::{Error, Result};
use crate::repos::Repo;

/// A visitor, and the repository that the address names, which they may read.
pub(super) struct InRepo(pub Visitor, pub Repo);

#[derive(Deserialize)]
struct RepoPath {
    owner: String,
    name: String,
}

impl FromRequestParts<App> for InRepo {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let visitor = Visitor::from_request_parts(parts, app).await?;
        let path = Path::<RepoPath>::from_request_parts(parts, app).await;
        let path = path.map_err(|_| {
            Error::BadRequest("the address holds a name that is not text; check the link".into())
        })?;
        let repo = visitor
            .repo(app, &format!("{}/{}", path.owner, path.name))
            .await?;
        Ok(Self(visitor, repo))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct RepoQuery {
    name: String,
    branch: String,
}

impl RepoQuery {
    fn branch(&self) -> Option<&str> {
        Some(self.branch.trim()).filter(|branch| !branch.is_empty())
    }

    fn test(&self) -> TestQuery {
        TestQuery {
            name: self.name.clone(),
            branch: self.branch().map(str::to_owned),
        }
    }
}

pub(super) async fn branches(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
) -> Result<Response> {
    let may_start = visitor.may(Role::Maintainer, Some(repo.id));
    visitor.show(pages::branch::index(
        &visitor.context,
        &home::health(&app, repo).await?,
        may_start,
    ))
}

pub(super) async fn heat_map(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Path((_, _, branch)): Path<(String, String, String)>,
) -> Result<Response> {
    let map = analysis::heat_map(&app, &repo, Some(&branch)).await?;
    let may_start = visitor.may(Role::Maintainer, Some(repo.id));
    visitor.show(pages::branch::heat_map(
        &visitor.context,
        &repo.name,
        &map,
        may_start,
    ))
}

pub(super) async fn find_tests(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Query(choice): Query<RepoQuery>,
    Query(page): Query<TestPage>,
) -> Result<Response> {
    let query = choice.test();
    visitor.show(pages::test_history::search(
        &repo.name,
        &query,
        &analysis::find_tests(&app, &repo, &query, &page).await?,
    ))
}

pub(super) async fn test_history(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Query(choice): Query<RepoQuery>,
) -> Result<Response> {
    let query = choice.test();
    let history = analysis::test_history(&app, &repo, &query).await;
    visitor.show_found(history, |history| {
        pages::test_history::page(&visitor.context, &repo.name, &query, history)
    })
}

pub(super) async fn flaky_tests(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
) -> Result<Response> {
    visitor.show(pages::flaky::page(
        &visitor.context,
        &repo.name,
        &analysis::flaky_tests(&app, &repo).await?,
        visitor.may(Role::Maintainer, Some(repo.id)),
    ))
}

pub(super) async fn workarounds(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Query(choice): Query<RepoQuery>,
) -> Result<Response> {
    let branch = choice.branch().unwrap_or(&repo.default_branch);
    let workarounds = analysis::workarounds(&app, &repo, Some(branch)).await;
    visitor.show_found(workarounds, |found| {
        pages::workarounds::page(
            &visitor.context,
            &repo.name,
            branch,
            found.map(Vec::as_slice),
        )
    })
}
