//! A cell's page, and what its attempts left: logs and artifacts.

use axum::Extension;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Response};
use serde::Deserialize;
use weft_pipelines::CellId;
use weft_protocol::{AttemptId, LogRange, RunCell, RunId, TestFilter};
use weft_web::log::{self as viewer, Log};
use weft_web::pages::cell::{self, Output};

use super::Visitor;
use super::log::{Indexes, StoredLog};
use crate::analysis;
use crate::http::App;
use crate::http::files;
use crate::platform::error::{Error, Result};
use crate::repos;
use crate::runs;
use crate::runs::artifacts;
use crate::runs::logs;

/// A page does not wait for more of a log than this to be read for the first time.
const MAX_UNREAD: u64 = 8 << 20;
/// A browser shows a raw log of up to this size, and saves a larger one.
const MAX_SHOWN_RAW: u64 = 16 << 20;
const NOTABLE_TESTS: u32 = 25;

#[derive(Deserialize)]
pub(super) struct CellQuery {
    attempt: Option<AttemptId>,
    /// Lists all tests, from this one on.
    tests: Option<u32>,
}

pub(super) async fn show(
    State(app): State<App>,
    Extension(indexes): Extension<Indexes>,
    visitor: Visitor,
    Path((run, id)): Path<(RunId, CellId)>,
    Query(choice): Query<CellQuery>,
    Query(log_query): Query<viewer::Query>,
) -> Result<Response> {
    let repo = super::runs::repo_of(&app, &visitor, run).await?;
    runs::until_explained(&app, run).await?;
    let mut run = runs::around_cell(&app, run, &id).await?;
    analysis::attach(&app, &mut run).await?;
    runs::add_queue_places(&app, &mut run).await?;
    let Some(planned) = run.cells.iter().find(|cell| cell.cell.id == id) else {
        let skipped = run.notes.skipped.iter().find(|cell| cell.id == id);
        let skipped = skipped
            .ok_or_else(|| Error::NotFound(format!("run {} has no cell {id}", run.head.id)))?;
        return visitor.show(cell::skipped(&run.head, skipped, &repo));
    };
    let output = match chosen_attempt(planned, choice.attempt)? {
        Some(attempt) => {
            let filter = match choice.tests {
                Some(offset) => TestFilter {
                    offset: Some(offset),
                    ..TestFilter::default()
                },
                None => TestFilter {
                    notable: Some(true),
                    limit: Some(NOTABLE_TESTS),
                    offset: None,
                },
            };
            let tests = analysis::attempt_tests(&app, attempt, &filter).await?;
            let stored = StoredLog::find(&app, &indexes, attempt).await?;
            let is_default = log_query == viewer::Query::default();
            let log_query = if is_default {
                at_first_error(planned, attempt)
            } else {
                log_query
            };
            let log = if visitor.refreshing || (is_default && stored.unread() > MAX_UNREAD) {
                Log::Deferred
            } else {
                stored
                    .window(&log_query)
                    .await
                    .map_or_else(|error| Log::Unavailable(error.into_message()), Log::Read)
            };
            Some(Output {
                attempt,
                log_query,
                log,
                tests,
                tests_offset: choice.tests,
                benchmarks: analysis::attempt_benchmarks(&app, attempt).await?,
            })
        }
        None => None,
    };
    let pipeline = runs::stored_pipeline(&app, run.head.id).await?;
    visitor.show(cell::page(
        &visitor.context,
        &run,
        planned,
        output.as_ref(),
        &repo,
        pipeline.as_deref(),
    ))
}

/// The attempt that the page shows. It must be one of the cell's own, since the right to read it
/// came from the cell's run.
fn chosen_attempt(cell: &RunCell, asked: Option<AttemptId>) -> Result<Option<AttemptId>> {
    match asked {
        None => Ok(cell
            .result
            .or(cell.attempts.last().map(|attempt| attempt.id))),
        Some(id)
            if cell.result == asked || cell.attempts.iter().any(|attempt| attempt.id == id) =>
        {
            Ok(asked)
        }
        Some(id) => Err(Error::NotFound(format!(
            "{} has no attempt {id}",
            cell.cell.id
        ))),
    }
}

fn at_first_error(cell: &RunCell, attempt: AttemptId) -> viewer::Query {
    let diagnosis = cell
        .attempts
        .iter()
        .find(|own| own.id == attempt)
        .and_then(|own| own.diagnosis.as_ref());
    viewer::Query {
        line: diagnosis.map(|diagnosis| diagnosis.log_line),
        ..viewer::Query::default()
    }
}

async fn require_read(app: &App, visitor: &Visitor, attempt: AttemptId) -> Result<()> {
    let found = async { repos::get(app, repos::of_attempt(app, attempt).await?).await };
    visitor
        .readable(found.await, &format!("attempt {attempt}"))
        .map(drop)
}

pub(super) async fn lines(
    State(app): State<App>,
    Extension(indexes): Extension<Indexes>,
    visitor: Visitor,
    Path(attempt): Path<AttemptId>,
    Query(query): Query<viewer::Query>,
) -> Result<Html<String>> {
    require_read(&app, &visitor, attempt).await?;
    let window = StoredLog::find(&app, &indexes, attempt)
        .await?
        .window(&query)
        .await?;
    Ok(Html(viewer::fragment(attempt, &query, &window)))
}

pub(super) async fn raw_log(
    State(app): State<App>,
    Extension(indexes): Extension<Indexes>,
    visitor: Visitor,
    Path(attempt): Path<AttemptId>,
) -> Result<Response> {
    require_read(&app, &visitor, attempt).await?;
    let size = StoredLog::find(&app, &indexes, attempt).await?.size;
    let how = if size > MAX_SHOWN_RAW {
        "attachment"
    } else {
        "inline"
    };
    let headers = [
        (CONTENT_TYPE, "text/plain; charset=utf-8".to_owned()),
        (
            CONTENT_DISPOSITION,
            format!("{how}; filename=\"attempt-{attempt}.log\""),
        ),
    ];
    Ok((
        headers,
        Body::from_stream(logs::read(&app, attempt, &LogRange::default()).await?),
    )
        .into_response())
}

pub(super) async fn artifacts(
    State(app): State<App>,
    visitor: Visitor,
    Path(attempt): Path<AttemptId>,
) -> Result<Response> {
    require_read(&app, &visitor, attempt).await?;
    artifacts::download(&app, attempt).await.map(files::archive)
}
