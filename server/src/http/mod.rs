//! The API and the dashboard. Handlers check roles, and leave the rest to the modules below.

mod api;
pub(crate) mod body;
pub(crate) mod connections;
pub(crate) mod dashboard;
mod extract;
mod files;
mod metrics;
mod status;
mod subjects;

use std::ops::Deref;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use tower_http::catch_panic::CatchPanicLayer;
use utoipa_axum::router::OpenApiRouter;

use crate::dispatch::Dispatcher;
use crate::platform::error::Result;
use crate::services::Services;

/// What every handler shares. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct App {
    services: Services,
    dispatcher: Arc<Dispatcher>,
    seen_tokens: Arc<extract::SeenTokens>,
    gauges: Arc<metrics::RecentGauges>,
}

impl Deref for App {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.services
    }
}

/// The routes that the forge adds.
pub(crate) struct ForgeRoutes {
    /// Below `/api/v1`.
    pub api: OpenApiRouter<App>,
    /// Within the dashboard.
    pub pages: Router<App>,
    pub webhooks: Router<App>,
}

/// All that a server answers.
pub(crate) fn router(
    services: Services,
    dispatcher: Arc<Dispatcher>,
    forge: ForgeRoutes,
) -> Router {
    let app = App {
        services,
        dispatcher,
        seen_tokens: Arc::default(),
        gauges: Arc::default(),
    };
    Router::new()
        .route("/healthz", get(|| async { "ok\n" }))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics::show))
        .merge(api::routes(forge.api))
        .merge(forge.webhooks)
        .merge(dashboard::routes(&app, forge.pages))
        .layer(CatchPanicLayer::new())
        .with_state(app)
}

async fn ready(State(app): State<App>) -> Result<&'static str> {
    sqlx::query!("select 1 as one").fetch_one(&app.db).await?;
    Ok("ok\n")
}
