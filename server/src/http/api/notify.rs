//! The receivers of notifications.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::{AddReceiver, AddedReceiver, Receiver, ReceiverId, Role};

use crate::auth::Actor;
use crate::http::App;
use crate::http::body::Json;
use crate::notify::receivers;
use crate::platform::error::Result;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_receivers, add_receiver))
        .routes(routes!(remove_receiver))
        .routes(routes!(test_receiver))
}

/// The addresses that notices are sent to, by their hosts. Role: admin.
#[utoipa::path(get, path = "/notifications", tag = "notifications", responses((status = OK, body = Vec<Receiver>)))]
async fn list_receivers(State(app): State<App>, actor: Actor) -> Result<Json<Vec<Receiver>>> {
    actor.require(Role::Admin, None)?;
    Ok(Json(receivers::list(&app).await?))
}

/// Add an address. Role: admin.
#[utoipa::path(post, path = "/notifications", tag = "notifications", responses((status = OK, body = AddedReceiver)))]
async fn add_receiver(
    State(app): State<App>,
    actor: Actor,
    Json(request): Json<AddReceiver>,
) -> Result<Json<AddedReceiver>> {
    actor.require(Role::Admin, None)?;
    Ok(Json(receivers::add(&app, &actor.name, &request).await?))
}

/// Remove an address, with the notices that wait for it. Role: admin.
#[utoipa::path(delete, path = "/notifications/{receiver}", tag = "notifications", responses((status = NO_CONTENT)))]
async fn remove_receiver(
    State(app): State<App>,
    actor: Actor,
    Path(receiver): Path<ReceiverId>,
) -> Result<StatusCode> {
    actor.require(Role::Admin, None)?;
    receivers::remove(&app, &actor.name, receiver).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a notice now. The reply's `problem` is null if it arrived. Role: admin.
#[utoipa::path(post, path = "/notifications/{receiver}/test", tag = "notifications", responses((status = OK, body = Receiver)))]
async fn test_receiver(
    State(app): State<App>,
    actor: Actor,
    Path(receiver): Path<ReceiverId>,
) -> Result<Json<Receiver>> {
    actor.require(Role::Admin, None)?;
    Ok(Json(receivers::test(&app, receiver).await?))
}
