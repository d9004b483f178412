//! Serves an attempt its source. It can name only paths in its own commit, never a commit, an address or an object.

mod address;
mod lfs;
mod submodules;

use std::fs::File;
use std::io::Seek;

use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use tokio_util::io::ReaderStream;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use weft_protocol::worker::{LfsQuery, MAX_HAVE, SourceQuery};
use weft_protocol::{AttemptId, Sha};

use crate::app::App;
use crate::auth::LiveAttempt;
use crate::error::{Error, Result};
use crate::mirrors::Mirror;
use crate::repos;

pub(crate) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(source)).routes(routes!(lfs_file))
}

/// A git pack of an attempt's commit, or of one of its submodules, without history. Needs the attempt's token.
#[utoipa::path(get, path = "/worker/attempts/{attempt}/source", tag = "worker",
    params(("attempt" = AttemptId, Path), SourceQuery),
    responses((status = 200, description = "The pack", content_type = "application/octet-stream")))]
async fn source(State(app): State<App>, attempt: LiveAttempt, Query(query): Query<SourceQuery>) -> Result<Response> {
    let have = query.have.split(',').filter(|id| !id.is_empty()).map(str::parse).collect::<Result<Vec<Sha>, _>>();
    let have = have.map_err(|error| Error::BadRequest(error.to_string()))?;
    if have.len() > MAX_HAVE {
        return Err(Error::BadRequest(format!("`have` takes {MAX_HAVE} commits at most")));
    }
    let repo = repos::get(&app, attempt.repo).await?;
    let mirror = Mirror::open(&app, &repo).await?;
    let place = submodules::locate(&mirror, &repo, &attempt, &query.path).await?;
    if !place.path.is_empty() {
        return Err(Error::NotFound(format!("{} has no submodule at {}", attempt.commit.short(), query.path)));
    }
    // Written out first, so that a failure is an answer and a slow worker holds up no git.
    let pack = mirror.with(move |_| -> Result<File> {
        let mut pack = tempfile::tempfile_in(place.git.git_dir())?;
        place.git.write_snapshot(&place.commit, &have, &mut pack)?;
        pack.rewind()?;
        Ok(pack)
    });
    download(pack.await?)
}

/// The content of an LFS file in an attempt's commit. Needs the attempt's token.
#[utoipa::path(get, path = "/worker/attempts/{attempt}/source/lfs", tag = "worker",
    params(("attempt" = AttemptId, Path), LfsQuery),
    responses((status = 200, description = "The file", content_type = "application/octet-stream")))]
async fn lfs_file(State(app): State<App>, attempt: LiveAttempt, Query(query): Query<LfsQuery>) -> Result<Response> {
    let repo = repos::get(&app, attempt.repo).await?;
    let mirror = Mirror::open(&app, &repo).await?;
    let place = submodules::locate(&mirror, &repo, &attempt, &query.path).await?;
    let file = place.clone();
    let pointer = mirror.with(move |_| file.git.lfs_pointer(&file.commit, &file.path)).await?;
    let pointer = pointer.ok_or_else(|| Error::NotFound(format!("{} is not an LFS file", query.path)))?;
    let kept = place.git.lfs_object(&pointer);
    // Every cell of a run asks at once, and one download is enough.
    let _turn = app.turns.take(&kept).await;
    if !kept.exists() {
        let remote = match place.remote {
            Some(remote) => remote,
            None => mirror.remote().await?,
        };
        lfs::fetch(&remote, &pointer, &kept).await.map_err(|error| error.about(&query.path))?;
    }
    let file = File::open(kept)?;
    // Tidying goes by this.
    file.set_modified(app.clock.now().into())?;
    download(file)
}

fn download(file: File) -> Result<Response> {
    let headers =
        [(CONTENT_TYPE, "application/octet-stream".into()), (CONTENT_LENGTH, file.metadata()?.len().to_string())];
    let body = Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 18));
    Ok((headers, body).into_response())
}
