//! A run's results as a file. CSV and JSON have the same rows and columns.

use std::collections::HashMap;

use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use serde::Serializer;
use serde_json::{Value, json};
use weft_protocol::{
    Attempt, AttemptId, ExportFormat, ExportQuery, ExportRows, Run, RunCell, RunId,
};

use crate::platform::Platform;
use crate::platform::error::Result;

const ROWS_AT_ONCE: usize = 1000;
const SHARED: [&str; 7] = ["run", "commit", "cell", "job", "vendor", "arch", "toolkit"];
const OF_TESTS: [&str; 7] = [
    "attempt",
    "runner",
    "declared",
    "test",
    "outcome",
    "duration_ms",
    "message",
];
const OF_CELLS: [&str; 14] = [
    "required",
    "status",
    "finding",
    "why",
    "attempts",
    "runner",
    "declared",
    "duration_ms",
    "tests_passed",
    "tests_failed",
    "tests_skipped",
    "expected_failures",
    "evidence",
    "culprit",
];

type Row = Vec<Value>;
/// The columns `runner` and `declared` of each attempt.
type Runners = HashMap<AttemptId, [Value; 2]>;

/// A file that is made as it is read.
pub(crate) struct Export {
    pub name: String,
    pub content_type: &'static str,
    pub content: BoxStream<'static, Result<Vec<u8>>>,
}

pub(crate) async fn export(platform: &Platform, id: RunId, query: &ExportQuery) -> Result<Export> {
    let format = query.format.unwrap_or(ExportFormat::Csv);
    let rows = query.rows.unwrap_or(ExportRows::Tests);
    let run = super::run(platform, id).await?;
    let runners = runners(platform, &run).await?;
    let (own, batches) = match rows {
        ExportRows::Cells => {
            let rows = cell_rows(&run, &runners);
            (&OF_CELLS[..], stream::iter([Ok(rows)]).boxed())
        }
        ExportRows::Tests => {
            let platform = platform.clone();
            let rows = stream::iter(attempts(&run, &runners))
                .then(move |(start, attempt)| test_rows(platform.clone(), start, attempt));
            (&OF_TESTS[..], rows.try_flatten().boxed())
        }
    };
    let mut writer = Writer {
        format,
        columns: [&SHARED[..], own].concat(),
        rows: 0,
    };
    let (kind, start, end) = match format {
        ExportFormat::Csv => (
            "text/csv; charset=utf-8",
            writer.columns.join(",") + "\n",
            "",
        ),
        ExportFormat::Json => ("application/json", "[".to_owned(), "\n]\n"),
    };
    let middle = batches.map(move |rows| writer.write(&rows?));
    let body = stream::iter([Ok(start.into_bytes())])
        .chain(middle)
        .chain(stream::iter([Ok(end.into())]));
    Ok(Export {
        name: format!("weft-run-{id}-{rows}.{format}"),
        content_type: kind,
        content: body.boxed(),
    })
}

/// The attempt whose pass a cell reuses.
fn reused_attempt(cell: &RunCell) -> Option<AttemptId> {
    cell.reused_from.and(cell.result)
}

/// A cell's attempts, after the one whose pass it reuses.
fn attempts_of(cell: &RunCell) -> impl Iterator<Item = AttemptId> {
    let own = cell.attempts.iter().map(|attempt| attempt.id);
    reused_attempt(cell).into_iter().chain(own)
}

async fn runners(platform: &Platform, run: &Run) -> Result<Runners> {
    let attempts = run.cells.iter().flat_map(attempts_of);
    let attempts: Vec<i64> = attempts.map(|id| id.0).collect();
    let rows = sqlx::query!(
        "select a.id, r.name, a.declared from attempts a join runners r on r.id = a.runner_id where a.id = any($1)",
        &attempts
    );
    let rows = rows.fetch_all(&platform.db).await?.into_iter();
    let runners = rows.map(|row| (AttemptId(row.id), [json!(row.name), json!(row.declared)]));
    Ok(runners.collect())
}

fn shared(run: &Run, RunCell { cell, .. }: &RunCell) -> Row {
    let id = json!(run.head.id);
    let commit = json!(run.head.commit);
    vec![
        id,
        commit,
        json!(cell.id),
        json!(cell.job),
        json!(cell.vendor),
        json!(cell.arch),
        json!(cell.toolkit),
    ]
}

/// One row for each cell of the run. Skipped cells are rows too, so that a reader can tell "not
/// run" from "not in the pipeline".
fn cell_rows(run: &Run, runners: &Runners) -> Vec<Row> {
    let planned = run.cells.iter().map(|cell| {
        let last = cell.attempts.last();
        let tests = cell.tests;
        let length = |attempt: &Attempt| {
            Some((attempt.finished_at? - attempt.started_at).num_milliseconds())
        };
        let mut row = shared(run, cell);
        row.extend([
            json!(cell.cell.required),
            json!(cell.status),
            json!(cell.finding),
            json!(cell.cell.why),
        ]);
        row.push(json!(cell.attempts.len()));
        let result = reused_attempt(cell).or(last.map(|attempt| attempt.id));
        let runner = result.and_then(|id| runners.get(&id));
        row.extend(runner.cloned().unwrap_or_default());
        row.push(json!(last.and_then(length)));
        let counts = tests.map(|tests| {
            [
                tests.passed,
                tests.failed,
                tests.skipped,
                tests.expected_failures,
            ]
            .map(Value::from)
        });
        row.extend(counts.unwrap_or_default());
        row.push(json!(cell.evidence.as_ref().map(|evidence| &evidence.why)));
        row.push(json!(
            cell.bisection
                .as_ref()
                .and_then(|bisection| bisection.culprit.as_ref())
                .map(|culprit| &culprit.commit)
        ));
        row
    });
    let skipped = run.notes.skipped.iter().map(|skipped| {
        let mut row = vec![
            json!(run.head.id),
            json!(run.head.commit),
            json!(skipped.id),
            json!(skipped.job),
            json!(skipped.vendor),
        ];
        row.extend([
            json!(skipped.arch),
            json!(skipped.toolkit),
            json!(false),
            json!("skipped"),
            Value::Null,
            json!(skipped.why),
        ]);
        row.resize(SHARED.len() + OF_CELLS.len(), Value::Null);
        row
    });
    planned.chain(skipped).collect()
}

/// Every attempt of every cell, with the first columns of its rows.
fn attempts(run: &Run, runners: &Runners) -> Vec<(Row, AttemptId)> {
    let mut attempts = Vec::new();
    for cell in &run.cells {
        for (id, number) in attempts_of(cell).zip(1_u32..) {
            let mut start = shared(run, cell);
            start.push(json!(number));
            start.extend(runners.get(&id).cloned().unwrap_or_default());
            attempts.push((start, id));
        }
    }
    attempts
}

async fn test_rows(
    platform: Platform,
    start: Row,
    attempt: AttemptId,
) -> Result<impl Stream<Item = Result<Vec<Row>>>> {
    // Only the ids are held at once: an attempt can have a million tests.
    let ids = sqlx::query_scalar!(
        r#"select test_id from test_results where attempt_id = $1
           order by (select name collate "C" from tests where id = test_id)"#,
        attempt.0
    );
    let ids: Vec<i64> = ids
        .fetch(&mut platform.db.acquire().await?)
        .try_collect()
        .await?;
    Ok(stream::iter(ids)
        .chunks(ROWS_AT_ONCE)
        .then(move |ids| some_tests(platform.clone(), start.clone(), attempt, ids)))
}

async fn some_tests(
    platform: Platform,
    start: Row,
    attempt: AttemptId,
    ids: Vec<i64>,
) -> Result<Vec<Row>> {
    let tests = sqlx::query!(
        "select (select name from tests where id = test_id) as name, outcome, duration_ms, message
         from unnest($2::bigint[]) with ordinality wanted (id, place),
             lateral (select * from test_results where attempt_id = $1 and test_id = wanted.id limit 1) result
         order by place",
        attempt.0,
        &ids
    );
    let rows = tests
        .fetch_all(&platform.db)
        .await?
        .into_iter()
        .map(|test| {
            let own = [
                json!(test.name),
                json!(test.outcome),
                json!(test.duration_ms),
                json!(test.message),
            ];
            start.iter().cloned().chain(own).collect()
        });
    Ok(rows.collect())
}

struct Writer {
    format: ExportFormat,
    columns: Vec<&'static str>,
    rows: usize,
}

impl Writer {
    fn write(&mut self, rows: &[Row]) -> Result<Vec<u8>> {
        if self.format == ExportFormat::Csv {
            let mut csv = csv::Writer::from_writer(Vec::new());
            for row in rows {
                csv.write_record(row.iter().map(field))
                    .map_err(anyhow::Error::from)?;
            }
            return Ok(csv.into_inner().map_err(csv::IntoInnerError::into_error)?);
        }
        let mut json = Vec::new();
        for row in rows {
            json.extend(if self.rows == 0 { "\n" } else { ",\n" }.bytes());
            serde_json::Serializer::new(&mut json).collect_map(self.columns.iter().zip(row))?;
            self.rows += 1;
        }
        Ok(json)
    }
}

/// A value as the text of a CSV field. Text that starts like a formula is marked as text, or a
/// spreadsheet would run it.
fn field(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
