//! What a run's cells show of whether they need their workarounds.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use sqlx::types::Json;
use weft_pipelines::{Cell, CellId, Selector, Skipped, Workaround};
use weft_protocol::{CellStatus, RunId};

use crate::platform::Connection;
use crate::platform::error::Result;

/// A workaround of the run's pipeline, with its row.
pub(super) struct Rule<'a> {
    pub id: i64,
    pub selector: &'a Selector,
    pub workaround: &'a Workaround,
}

/// What one cell showed of one workaround.
#[derive(Debug, Serialize)]
struct Trial {
    workaround: i64,
    cell: CellId,
    /// `None` if it gave no result. The workaround cannot go until it has.
    needed: Option<bool>,
    why: String,
}

struct PlannedCell {
    cell: Json<Cell>,
    status: CellStatus,
    expected_failures: Vec<String>,
    unexpected_passes: Vec<String>,
}

/// Stores the trials of a run. Returns the issues of the workarounds that it shows to be removable.
pub(super) async fn record(
    db: &mut Connection,
    run: RunId,
    rules: &[Rule<'_>],
) -> Result<Vec<String>> {
    let planned = planned_cells(db, run).await?;
    let skipped = sqlx::query_scalar!(
        r#"select plan->'skipped' as "cells: Json<Vec<Skipped>>" from runs where id = $1"#,
        run.0
    );
    let skipped = skipped.fetch_one(&mut *db).await?.unwrap_or_default();
    let mut trials = BTreeMap::new();
    let mut unconcerned = Vec::new();
    for rule in rules {
        let of_skipped = skipped.iter().filter_map(|cell| rule.left_out(cell));
        let of_planned = planned.iter().filter_map(|cell| rule.trial(cell));
        // A result outweighs the lack of one. A probe, which comes last, outweighs what its cell's own tests suggest.
        let by_weight = of_skipped
            .chain(of_planned)
            .sorted_by_key(|trial| trial.needed.is_some());
        trials.extend(by_weight.map(|trial| ((rule.id, trial.cell.clone()), trial)));
        let passed = planned
            .iter()
            .filter(|cell| rule.has_passed_with_its_tests(cell));
        unconcerned.extend(passed.map(|passed| (rule.id, &passed.cell.id)));
    }
    let ids = rules.iter().map(|rule| rule.id).collect_vec();
    // A cell that the pipeline no longer has cannot need anything, and nor can one that passes without the named tests.
    sqlx::query!(
        "delete from workaround_trials where workaround_id = any($2) and (
             cell not in (
                 select key from cells where run_id = $1 and planned
                 union all select it->>'id' from runs, jsonb_array_elements(plan->'skipped') it where runs.id = $1)
             or needed is null and (workaround_id, cell) in (
                 select (it->0)::bigint, it->>1 from jsonb_array_elements($3) it))",
        run.0,
        &ids,
        Json(unconcerned) as _
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "insert into workaround_trials as t
         select *, $1 from jsonb_to_recordset($2) it (workaround bigint, cell text, needed boolean, why text)
         on conflict (workaround_id, cell) do update set needed = excluded.needed, why = excluded.why, run_id = $1
         where t.run_id <= $1 and excluded.needed is not null or t.needed is null",
        run.0,
        Json(trials.into_values().collect_vec()) as _
    )
    .execute(&mut *db)
    .await?;
    let removable = sqlx::query_scalar!(
        "select distinct w.issue from workarounds w join workaround_trials t on t.workaround_id = w.id
         where w.id = any($2) group by w.id having bool_and(t.needed is false) and bool_or(t.run_id = $1) order by 1",
        run.0,
        &ids
    );
    Ok(removable.fetch_all(db).await?)
}

/// The probes, and before them the cells that have a workaround.
async fn planned_cells(db: &mut Connection, run: RunId) -> Result<Vec<PlannedCell>> {
    let cells = sqlx::query_as!(
        PlannedCell,
        r#"select definition as "cell: Json<Cell>", status as "status: CellStatus",
               array(select (select name from tests where id = test_id) from test_results
                     where attempt_id = c.attempt_id and outcome = 'expected_failure') as "expected_failures!",
               array(select (select name from tests where id = test_id) from test_results
                     where attempt_id = c.attempt_id and outcome = 'unexpected_pass') as "unexpected_passes!"
           from cells c
           where run_id = $1 and planned and (definition->>'probe_of' is not null or definition->'workarounds' <> '[]')
           order by definition->>'probe_of' is not null"#,
        run.0
    );
    Ok(cells.fetch_all(db).await?)
}

impl Rule<'_> {
    fn trial(&self, planned: &PlannedCell) -> Option<Trial> {
        let (cell, status) = (&planned.cell.0, planned.status);
        let has_result = status == CellStatus::Passed || status.is_script_failure();
        let without_result = |id| self.untried(id, &cell.archs, &status.as_str().replace('_', " "));
        if let Some(original) = &cell.probe_of {
            let probed = Cell {
                id: original.clone(),
                ..cell.clone()
            };
            return self.selector.matches(&probed).then(|| match status {
                CellStatus::Passed => {
                    self.tried(original, false, format!("{original} passed without it"))
                }
                _ if has_result => {
                    self.tried(original, true, format!("{original} failed without it"))
                }
                _ => without_result(original),
            });
        }
        if !self.expects_failures_in(cell) {
            return None;
        }
        let named = |tests: &[String]| {
            let named = tests
                .iter()
                .filter(|test| self.workaround.expects_failure_of(test));
            named.min().cloned().filter(|_| has_result)
        };
        let id = &cell.id;
        match (
            named(&planned.expected_failures),
            named(&planned.unexpected_passes),
        ) {
            (Some(test), _) => Some(self.tried(id, true, format!("{test} still fails in {id}"))),
            (None, Some(test)) => Some(self.tried(id, false, format!("{test} now passes in {id}"))),
            (None, None) => (status != CellStatus::Passed).then(|| without_result(id)),
        }
    }

    /// A cell that could have run, and that the plan did not choose.
    fn left_out(&self, cell: &Skipped) -> Option<Trial> {
        let applies = !cell.kind.is_ruled_out()
            && self.selector.can_judge_skipped()
            && self.selector.matches_skipped(cell);
        applies.then(|| self.untried(&cell.id, &cell.archs, "not selected"))
    }

    fn expects_failures_in(&self, cell: &Cell) -> bool {
        !self.workaround.expect_failure.is_empty() && cell.workarounds.contains(self.workaround)
    }

    /// Whether the cell has reported all that it ever will of the tests that the workaround names.
    fn has_passed_with_its_tests(&self, planned: &PlannedCell) -> bool {
        planned.status == CellStatus::Passed && self.expects_failures_in(&planned.cell)
    }

    fn tried(&self, cell: &CellId, needed: bool, why: String) -> Trial {
        Trial {
            workaround: self.id,
            cell: cell.clone(),
            needed: Some(needed),
            why,
        }
    }

    fn untried(&self, cell: &CellId, archs: &[String], state: &str) -> Trial {
        Trial {
            workaround: self.id,
            cell: cell.clone(),
            needed: None,
            why: match archs {
                [arch] => format!("on {arch} ({cell}: {state})"),
                _ => format!("in {cell} ({state})"),
            },
        }
    }
}
