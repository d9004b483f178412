//! The picture of how a branch stands, for a README.

use axum::Router;
use axum::extract::{Query, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde::Deserialize;
use weft_pipelines::Os;
use weft_pipelines::catalog;
use weft_web::pages;

use super::repo::InRepo;
use crate::analysis::BranchCells;
use crate::http::App;
use crate::platform::error::Result;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/repos/{owner}/{name}/badge.svg", get(show))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    branch: String,
    arch: String,
    os: String,
}

async fn show(
    State(app): State<App>,
    InRepo(_, repo): InRepo,
    Query(choice): Query<Choice>,
) -> Result<Response> {
    let branch = match choice.branch.trim() {
        "" => &repo.default_branch,
        branch => branch,
    };
    let arch = Some(choice.arch.trim()).filter(|arch| !arch.is_empty());
    let arch = arch.map(|arch| catalog::parse(arch).map_or(arch.to_owned(), |(_, name)| name));
    let arch = match choice.os.trim() {
        "" => arch,
        os => arch.map(|arch| Os::new(os).heading(&arch)),
    };
    let cells = BranchCells::read(&mut app.db.acquire().await?, repo.id, branch).await?;
    let standing = cells.standing(arch.as_deref());
    let svg = pages::badge::svg(
        arch.as_deref(),
        standing.map(|it| it.health),
        standing.is_some_and(|it| it.declared),
    );
    // GitHub's proxy for images would otherwise keep an old state.
    Ok((
        [(CONTENT_TYPE, "image/svg+xml"), (CACHE_CONTROL, "no-cache")],
        svg,
    )
        .into_response())
}
