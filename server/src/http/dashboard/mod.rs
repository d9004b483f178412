//! The dashboard's routes. A handler checks who may look, reads, and hands the result to a page of `weft_web`.

mod actions;
mod admin;
mod badge;
mod benchmarks;
mod cell;
mod failure;
mod fleet;
mod form;
mod frame;
mod home;
mod log;
mod quarantine;
mod releases;
mod repo;
mod runs;
pub(crate) mod session;
mod sign_in;
mod start_run;
mod visitor;

use axum::extract::Path;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router, middleware};
use weft_web::assets;

use form::Posted;
pub(crate) use frame::POLICY;
pub(crate) use visitor::Visitor;

use crate::http::App;
use crate::platform::error::{Error, Result};

pub(super) fn routes(app: &App, forge: Router<App>) -> Router<App> {
    let pages = Router::new()
        .route("/", get(home::show))
        .route("/login", get(sign_in::show).post(sign_in::sign_in))
        .route("/logout", post(sign_in::sign_out))
        .route("/runs", get(runs::list))
        .route("/runs/{run}", get(runs::show))
        .route("/runs/{run}/export", get(runs::export))
        .route("/runs/{run}/kernels", get(runs::kernels))
        .route("/runs/{run}/retry", post(actions::retry))
        .route("/runs/{run}/front", post(actions::move_to_front))
        .route("/runs/{run}/cancel", post(actions::cancel))
        .route("/runs/{run}/approve", post(actions::approve))
        .route("/runs/{run}/waive", post(actions::waive))
        .route("/runs/{run}/cells/{*cell}", get(cell::show))
        .route("/attempts/{attempt}/lines", get(cell::lines))
        .route("/attempts/{attempt}/log", get(cell::raw_log))
        .route("/attempts/{attempt}/artifacts", get(cell::artifacts))
        .route("/repos/{owner}/{name}", get(repo::branches))
        .route(
            "/repos/{owner}/{name}/branches/{*branch}",
            get(repo::heat_map),
        )
        .route(
            "/repos/{owner}/{name}/run",
            get(start_run::show).post(start_run::start),
        )
        .route("/repos/{owner}/{name}/tests", get(repo::find_tests))
        .route(
            "/repos/{owner}/{name}/tests/history",
            get(repo::test_history),
        )
        .route("/repos/{owner}/{name}/flaky", get(repo::flaky_tests))
        .route("/repos/{owner}/{name}/workarounds", get(repo::workarounds))
        .route("/fleet", get(fleet::show))
        .merge(quarantine::routes())
        .merge(releases::routes())
        .merge(admin::routes())
        .merge(badge::routes())
        .merge(benchmarks::routes())
        .merge(forge)
        .fallback(async || Error::NotFound("there is no page at this address".into()))
        .layer(Extension(log::Indexes::default()));
    let frame = (app.clone(), pages.clone().with_state(app.clone()));
    pages
        .layer(middleware::from_fn_with_state(frame, frame::around))
        // Outside the layers, so that even the page that reports a database outage has its styles.
        .route("/assets/{version}/{name}", get(asset))
}

async fn asset(Path((version, name)): Path<(String, String)>) -> Result<Response> {
    let asset =
        assets::find(&name).ok_or_else(|| Error::NotFound("there is no such asset".into()))?;
    // During an upgrade, a page from one server may ask another for a version that it does not have.
    let keep = if version == assets::version() {
        "public, max-age=31536000, immutable"
    } else {
        "no-store"
    };
    let headers = [
        (CONTENT_TYPE, asset.content_type),
        (CACHE_CONTROL, keep),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, asset.body).into_response())
}
