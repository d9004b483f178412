//! Adds the cells that compare benchmarks to the plan of a base commit.
//!
//! Each is a copy of one of that commit's own cells, so it needs that commit's builds, which are reused or made again like
//! any others. It also names the attempt whose job it runs in turn with its own.

use sqlx::types::Json;
use weft_pipelines::{Cell, Cpu, Plan, Reuse, Skipped};
use weft_protocol::AttemptId;

use crate::fleet::Requirement;
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::runs::{Inputs, comparison_id};

pub(super) async fn add(platform: &Platform, plan: &mut Plan, inputs: &Inputs) -> Result<()> {
    for attempt in inputs.comparisons.values() {
        let change = sqlx::query!(
            r#"select c.definition as "cell: Json<Cell>", a.cpu from attempts a join cells c on c.id = a.cell_id
               where a.id = $1"#,
            attempt.0
        );
        let change = change.fetch_one(&platform.db).await?;
        match comparison(plan, *attempt, &change.cell, change.cpu.parse().ok()) {
            Ok(cell) => plan.cells.push(cell),
            Err(why) => plan.skipped.push(Skipped {
                id: comparison_id(&change.cell.id),
                ..Skipped::not_selected(change.cell.0, why)
            }),
        }
    }
    Ok(())
}

/// The cell that compares `change`, which ran on `cpu`, with the plan's own, or why there can be none.
fn comparison(
    plan: &Plan,
    attempt: AttemptId,
    change: &Cell,
    cpu: Option<Cpu>,
) -> Result<Cell, &'static str> {
    let base = plan.cells.iter().find(|cell| cell.id == change.id);
    let mut cell = base.ok_or("the base has no such cell")?.clone();
    if cell.spec.benchmark_files.is_empty() {
        return Err("the cell has no `benchmarks` on the base");
    }
    if Requirement::of(&cell, false) != Requirement::of(change, false) {
        return Err("the base and the change ask for different runners");
    }
    cell.id = comparison_id(&change.id);
    cell.why = format!("compares the benchmarks of {} with the base", change.id);
    (cell.required, cell.guard) = (true, None);
    let spec = &mut cell.spec;
    spec.compared_with = Some(attempt.0);
    spec.timeout_secs = change.spec.benchmark_budget().as_secs();
    (spec.reuse, spec.retries) = (Reuse::Never, 0);
    // The change's artifacts were built for that CPU.
    spec.cpu = spec.cpu.or(cpu.filter(|_| !change.needs.is_empty()));
    Ok(cell)
}
