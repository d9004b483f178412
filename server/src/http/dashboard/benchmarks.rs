//! The pages of a repository's benchmarks.

use axum::Router;
use axum::extract::{Query, State};
use axum::response::Response;
use axum::routing::get;
use weft_protocol::BenchmarkQuery;
use weft_web::pages;

use super::repo::InRepo;
use crate::analysis::{self, MAX_BENCHMARK_NAMES};
use crate::http::App;
use crate::platform::error::Result;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/repos/{owner}/{name}/benchmarks", get(find))
        .route("/repos/{owner}/{name}/benchmarks/history", get(history))
}

async fn find(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Query(query): Query<BenchmarkQuery>,
) -> Result<Response> {
    let names = analysis::find_benchmarks(&app, &repo, &query).await?;
    let is_cut_short = names.len() >= MAX_BENCHMARK_NAMES;
    visitor.show(pages::benchmarks::search(
        &repo.name,
        &query,
        &names,
        is_cut_short,
    ))
}

async fn history(
    State(app): State<App>,
    InRepo(visitor, repo): InRepo,
    Query(query): Query<BenchmarkQuery>,
) -> Result<Response> {
    let history = analysis::benchmark_history(&app, &repo, &query).await;
    visitor.show_found(history, |history| {
        pages::benchmarks::page(&repo.name, &query, history)
    })
}
