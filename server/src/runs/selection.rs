//! Finds the cells that a person asks to retry or waive, in a run that is locked.

use std::collections::BTreeSet;

use sqlx::types::Json;
use weft_model::Refusal;
use weft_model::run::NamedCells;
use weft_model::run::choice::{self, Candidate};
use weft_pipelines::text::some_of;
use weft_pipelines::{Cell, CellId, Names, Selector};
use weft_protocol::{CellStatus, Finding};

use super::store::Locked;
use super::view::BULKY_KEYS;
use crate::platform::error::{Error, Result};

/// Which cells to run again.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ToRetry<'a> {
    /// Those that a selector means, passed ones too.
    Selected(&'a str),
    /// Those that did not pass, among the ones that a selector matches if there is one.
    Unpassed(Option<&'a str>),
    /// These, unless they are waived.
    Cells(&'a [CellId]),
    /// This one, whose waiver is taken back.
    Waived(&'a CellId),
}

/// Which cells to waive.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ToWaive<'a> {
    Selected(&'a str),
    Cell(&'a CellId),
}

struct Row {
    cell: Json<Cell>,
    status: CellStatus,
    finding: Option<Finding>,
}

async fn rows(run: &mut Locked<'_>) -> Result<Vec<Row>> {
    let rows = sqlx::query_as!(
        Row,
        r#"select definition - $2::text[] - 'needs' || '{"needs": []}' as "cell!: Json<Cell>",
               status as "status: CellStatus", finding as "finding: Finding"
           from cells where run_id = $1 and planned"#,
        run.record().id.0,
        BULKY_KEYS as _
    );
    Ok(rows.fetch_all(&mut **run.tx()).await?)
}

fn candidates(rows: &[Row]) -> Vec<Candidate<'_>> {
    let candidates = rows.iter().map(|row| Candidate {
        cell: &row.cell,
        status: row.status,
        finding: row.finding,
    });
    candidates.collect()
}

fn ids(cells: &[Candidate<'_>], wanted: impl Fn(&Candidate<'_>) -> bool) -> BTreeSet<CellId> {
    let wanted = cells.iter().filter(|it| wanted(it));
    wanted.map(|it| it.cell.id.clone()).collect()
}

async fn selector(run: &mut Locked<'_>, cells: &[Candidate<'_>], text: &str) -> Result<Selector> {
    let record = run.record().clone();
    let skipped = sqlx::query_scalar!(
        r#"select jsonb_path_query_array(plan, '$.skipped[*].id') as "ids: Json<Vec<CellId>>" from runs where id = $1"#,
        record.id.0
    );
    let skipped = skipped
        .fetch_one(&mut **run.tx())
        .await?
        .unwrap_or_default();
    let names = Names::of_cells(cells.iter().map(|it| &it.cell.id).chain(skipped.iter()));
    let selector = choice::read_selector(text, &names)
        .map_err(|error| Error::BadRequest(error.to_string()))?;
    // Until then no cell has a finding, and `not finding=new` would take in the new failures too.
    let has_findings = record.head.status.is_finished() && !record.is_explaining;
    if selector.asks_for_findings(&names) && !has_findings {
        return Err(Error::Conflict(format!(
            "run {} has no findings until it has ended; wait for that, or use `status=`",
            record.id
        )));
    }
    Ok(selector)
}

/// Gives the cells to run again, and the waived cells that a selector matches and that keep their waivers.
pub(super) async fn to_retry(
    run: &mut Locked<'_>,
    asked: ToRetry<'_>,
) -> Result<(NamedCells, Vec<CellId>)> {
    let head = run.record().head.clone();
    let rows = rows(run).await?;
    let cells = candidates(&rows);
    let mut still_waived = Vec::new();
    let (selector, chosen) = match asked {
        ToRetry::Unpassed(None) => {
            let unpassed = ids(&cells, |it| it.status.did_not_pass());
            if unpassed.is_empty() && head.plan.is_some() && !head.is_stopped() {
                return Err(Error::Conflict(format!(
                    "run {} has no cell that has ended without passing",
                    head.id
                )));
            }
            (String::new(), unpassed)
        }
        ToRetry::Unpassed(Some(text)) => {
            let selector = selector(run, &cells, text).await?;
            let unpassed = ids(&cells, |it| {
                it.status.did_not_pass() && it.matches(&selector)
            });
            if unpassed.is_empty() {
                return Err(Error::Conflict(format!(
                    "`{selector}` matches no cell of run {} that has ended without passing",
                    head.id
                )));
            }
            (selector.to_string(), unpassed)
        }
        ToRetry::Selected(text) => {
            let selector = selector(run, &cells, text).await?;
            let chosen = choice::to_retry(&cells, &selector);
            let waived = ids(&cells, |it| {
                it.status == CellStatus::Waived && it.matches(&selector)
            });
            still_waived.extend(waived.difference(&chosen).cloned());
            (selector.to_string(), chosen)
        }
        ToRetry::Cells(named) => {
            if let [only] = named
                && cells
                    .iter()
                    .any(|it| it.cell.id == *only && it.status == CellStatus::Waived)
            {
                return Err(Error::Conflict(format!(
                    "{only} has been waived; take the waiver back to run it again"
                )));
            }
            let is_meant =
                |it: &Candidate<'_>| it.status != CellStatus::Waived && named.contains(&it.cell.id);
            (some_of(named), ids(&cells, is_meant))
        }
        ToRetry::Waived(id) => (
            id.to_string(),
            ids(&cells, |it| {
                it.status == CellStatus::Waived && it.cell.id == *id
            }),
        ),
    };
    // A cancelled run would go on with nothing to run, and fail for its cancelled cells.
    if chosen.is_empty() && !selector.is_empty() && head.plan.is_some() {
        return Err(Refusal::NoFinishedMatch(head.id, selector).into());
    }
    Ok((
        NamedCells {
            selector,
            ids: chosen,
        },
        still_waived,
    ))
}

pub(super) async fn to_waive(run: &mut Locked<'_>, asked: ToWaive<'_>) -> Result<NamedCells> {
    Ok(match asked {
        ToWaive::Cell(id) => NamedCells {
            selector: id.to_string(),
            ids: [id.clone()].into(),
        },
        ToWaive::Selected(text) => {
            let rows = rows(run).await?;
            let cells = candidates(&rows);
            let selector = selector(run, &cells, text).await?;
            NamedCells {
                ids: ids(&cells, |it| it.matches(&selector)),
                selector: selector.to_string(),
            }
        }
    })
}
