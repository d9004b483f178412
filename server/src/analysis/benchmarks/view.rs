//! What became of benchmarks, as the API shows it.

use std::collections::HashMap;

use sqlx::types::Json;
use weft_pipelines::CellId;
use weft_protocol::{Benchmarks, CellBenchmarks, CellStatus, Run, RunCell, RunId};

use super::{report, why_not_compared};
use crate::platform::Platform;
use crate::platform::error::Result;

/// The cells of a run that passed with values, in the plan's order, each with its report if it has one yet.
async fn measured(platform: &Platform, run: RunId) -> Result<Vec<(CellId, Option<Benchmarks>)>> {
    let rows = sqlx::query!(
        r#"select c.key, b.report as "report?: Json<Benchmarks>"
           from cells c left join benchmark_reports b on b.cell_id = c.id and b.attempt_id = c.attempt_id
           where c.run_id = $1 and c.planned and c.status = 'passed'
               and (b.cell_id is not null or (select true from benchmark_values where attempt_id = c.attempt_id limit 1))
           order by c.position"#,
        run.0
    );
    let rows = rows.fetch_all(&platform.db).await?.into_iter();
    let cells = rows.map(|row| (row.key.into(), row.report.map(|report| report.0)));
    Ok(cells.collect())
}

/// The cells of a run in which a benchmark has changed, or may have.
pub(crate) async fn notable_benchmarks(
    platform: &Platform,
    run: RunId,
) -> Result<Vec<CellBenchmarks>> {
    let reports = sqlx::query!(
        r#"select c.key, b.report as "report: Json<Benchmarks>" from benchmark_reports b join cells c on c.id = b.cell_id
           where b.run_id = $1 and c.planned and c.status = 'passed' and c.attempt_id = b.attempt_id
           order by c.position"#,
        run.0
    );
    let reports = reports.fetch_all(&platform.db).await?.into_iter();
    let cells = reports.map(|row| CellBenchmarks {
        cell: row.key.into(),
        benchmarks: row.report.0,
    });
    Ok(CellBenchmarks::only_notable(cells.collect()))
}

/// Gives each cell that has `benchmarks` its report, or says why it has none.
pub(in crate::analysis) async fn attach(platform: &Platform, run: &mut Run) -> Result<()> {
    let measures = |cell: &RunCell| {
        let spec = &cell.cell.spec;
        !spec.benchmark_files.is_empty() && spec.compared_with.is_none()
    };
    if !run.cells.iter().any(measures) {
        return Ok(());
    }
    let mut measured = HashMap::<_, _>::from_iter(measured(platform, run.head.id).await?);
    let head = &run.head;
    let why_not = why_not_compared(head.event, head.status, run.superseded);
    let not_compared = |why| report::settled(format!("They are not compared: {why}."));
    let not_yet = |why: &str| Benchmarks {
        why: why.to_owned(),
        ..Benchmarks::default()
    };
    for cell in run.cells.iter_mut().filter(|cell| measures(cell)) {
        cell.benchmarks = Some(match (measured.remove(&cell.cell.id), cell.status) {
            (_, status) if !status.is_finished() => not_yet("The cell has not ended."),
            (Some(Some(report)), _) => report,
            (Some(None), _) => match why_not {
                Some(why) => not_compared(why),
                None => not_yet("They are held against their history once the run has ended."),
            },
            (None, CellStatus::Passed) => not_compared("the server has no values of this cell"),
            (None, _) => not_compared("the cell did not pass"),
        });
    }
    Ok(())
}
