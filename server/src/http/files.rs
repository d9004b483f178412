//! Replies that are streamed, because they can be very large.

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use weft_model::CellRow;
use weft_protocol::{ExportQuery, RunCell, RunId};

use crate::analysis;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};
use crate::runs::{self, artifacts::Archive};

const CELLS_AT_ONCE: usize = 200;

pub(super) fn archive(archive: Archive) -> Response {
    let headers = [
        (CONTENT_TYPE, "application/zstd".to_owned()),
        (CONTENT_LENGTH, archive.bytes.to_string()),
        (
            CONTENT_DISPOSITION,
            format!(
                "attachment; filename=\"artifacts-{}.tar.zst\"",
                archive.attempt
            ),
        ),
    ];
    (headers, Body::from_stream(archive.content)).into_response()
}

pub(super) async fn export(
    platform: &Platform,
    run: RunId,
    query: &ExportQuery,
) -> Result<Response> {
    runs::until_explained(platform, run).await?;
    let export = analysis::export(platform, run, query).await?;
    let headers = [
        (CONTENT_TYPE, export.content_type.to_owned()),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename=\"{}\"", export.name),
        ),
    ];
    Ok((
        headers,
        Body::from_stream(export.content.map_err(Error::into_message)),
    )
        .into_response())
}

/// A whole run as JSON. Its cells' scripts may come to over 100 MB, so only a few of them are in memory at a time.
pub(super) async fn run_json(platform: &Platform, id: RunId) -> Result<Response> {
    let (mut run, rows) = runs::outline(platform, id).await?;
    analysis::attach(platform, &mut run).await?;
    runs::add_forecast(platform, &mut run).await?;
    let cells = std::mem::take(&mut run.cells);
    let mut rest = serde_json::to_value(run)?;
    rest.as_object_mut()
        .and_then(|fields| fields.remove("cells"));
    // The other fields, as an object, go on from the list of cells.
    let end = rest.to_string().replacen('{', "],", 1);

    let platform = platform.clone();
    let pages = stream::iter(rows.into_iter().zip(cells))
        .chunks(CELLS_AT_ONCE)
        .enumerate();
    let pages = pages.then(move |(number, page)| cells_json(platform.clone(), page, number == 0));
    let json = stream::iter([Ok(r#"{"cells":["#.to_owned())])
        .chain(pages)
        .chain(stream::iter([Ok(end)]));
    Ok((
        [(CONTENT_TYPE, "application/json")],
        Body::from_stream(json.map_err(Error::into_message)),
    )
        .into_response())
}

/// Some cells in full, as items of a JSON list.
async fn cells_json(
    platform: Platform,
    cells: Vec<(CellRow, RunCell)>,
    are_first: bool,
) -> Result<String> {
    let mut specs =
        runs::specs(&platform, &cells.iter().map(|(row, _)| *row).collect_vec()).await?;
    let mut json = String::new();
    for (row, mut cell) in cells {
        if let Some(spec) = specs.remove(&row) {
            cell.cell.spec = spec;
        }
        if !are_first || !json.is_empty() {
            json.push(',');
        }
        json += &serde_json::to_string(&cell)?;
    }
    Ok(json)
}
