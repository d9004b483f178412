//! The API's routes for what is inside the files that jobs make: their kernels, and the digests of their artifacts.

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::worker::{ArtifactDigests, BuiltKernel, KernelId, MAX_DIGEST_BYTES};
use weft_protocol::{CellKernels, KernelQuery, Role, RunId};

use crate::analysis;
use crate::auth::{Actor, LiveAttempt};
use crate::http::App;
use crate::http::body::{self, Json};
use crate::platform::error::Result;
use crate::runs::{self, artifacts};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(upload_digests))
        .routes(routes!(name_kernels, upload_kernels))
        // The largest list of kernels, and the largest batch of them, fit this too.
        .layer(body::limit(MAX_DIGEST_BYTES))
        .routes(routes!(list_kernel_changes))
}

/// Store a digest of each of an attempt's artifacts, by its path. Needs the attempt's token.
#[utoipa::path(
    put, path = "/worker/attempts/{attempt}/digests", tag = "worker", params(("attempt" = i64, Path)),
    request_body = std::collections::BTreeMap<String, String>, responses((status = NO_CONTENT))
)]
async fn upload_digests(
    State(app): State<App>,
    attempt: LiveAttempt,
    Json(digests): Json<ArtifactDigests>,
) -> Result<StatusCode> {
    artifacts::store_digests(&app, attempt.id, &digests).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Name all the kernels that an attempt built, and learn which of them to send. Needs the attempt's token.
#[utoipa::path(
    put, path = "/worker/attempts/{attempt}/kernels", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = OK, body = Vec<KernelId>))
)]
async fn name_kernels(
    State(app): State<App>,
    attempt: LiveAttempt,
    Json(ids): Json<Vec<KernelId>>,
) -> Result<Json<Vec<KernelId>>> {
    analysis::store_kernel_set(&app, attempt.id, ids)
        .await
        .map(Json)
}

/// Add a batch of the kernels that the server lacks. Needs the attempt's token.
#[utoipa::path(
    post, path = "/worker/attempts/{attempt}/kernels", tag = "worker", params(("attempt" = i64, Path)),
    responses((status = NO_CONTENT))
)]
async fn upload_kernels(
    State(app): State<App>,
    _: LiveAttempt,
    Json(kernels): Json<Vec<BuiltKernel>>,
) -> Result<StatusCode> {
    analysis::store_kernels(&app, &kernels).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// What became of the kernels of a run's builds, once it has ended. Role: viewer.
#[utoipa::path(
    get, path = "/runs/{run}/kernels", tag = "results", params(KernelQuery),
    responses((status = OK, body = Vec<CellKernels>))
)]
async fn list_kernel_changes(
    State(app): State<App>,
    actor: Actor,
    Path(run): Path<RunId>,
    Query(query): Query<KernelQuery>,
) -> Result<Json<Vec<CellKernels>>> {
    actor.require_for_run(&app, Role::Viewer, run).await?;
    runs::until_explained(&app, run).await?;
    analysis::kernel_changes(&app, run, query.cell.as_deref())
        .await
        .map(Json)
}
