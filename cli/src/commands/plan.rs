//! `weft plan`.

use std::collections::HashSet;

use serde_json::json;
use weft_pipelines::text::nearest;
use weft_pipelines::{CellId, Context, Plan, Selector};
use weft_protocol::Unmatched;

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::export::System;
use crate::local::{LocalPlan, Source};
use crate::output::plan::{Explanation, Report, explain_skipped, warning};
use crate::output::{self, Format, Table, Text};

/// Show which cells a change would run, and why
#[derive(clap::Args)]
#[command(after_help = "Examples:
  weft plan
  weft plan --base main --head my-branch --label weft:amd
  weft plan --explain test/sm_90/cuda-12.8
  weft plan --fleet
  weft plan --format github --only job=build")]
pub(crate) struct Args {
    #[command(flatten)]
    source: Source,
    /// Say why one cell runs or does not, and what it would run
    #[arg(long, value_name = "CELL")]
    explain: Option<String>,
    /// Print the cells for another CI system
    #[arg(long = "format", value_name = "SYSTEM", conflicts_with_all = ["explain", "json"])]
    system: Option<System>,
    /// With --format, print only the planned cells that match
    #[arg(long, value_name = "SELECTOR", requires = "system")]
    only: Option<Selector>,
    /// Ask the server which cells none of its runners can take; exit with 1 if a required one is among them
    #[arg(long, conflicts_with_all = ["explain", "system"])]
    fleet: bool,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let LocalPlan { plan, context, .. } = args.source.plan()?;
    if let Some(system) = args.system {
        let cells = plan.cells.iter().filter(|cell| args.only.as_ref().is_none_or(|only| only.matches(cell)));
        output::bytes((system.export(&plan, &cells.collect::<Vec<_>>())? + "\n").as_bytes())?;
        plan.warnings.iter().for_each(|text| output::note(warning(text)));
    } else if let Some(id) = &args.explain {
        explain(&plan, id.trim(), args.format)?;
    } else if args.fleet {
        return against_fleet(&plan, &context, &args).await;
    } else {
        args.format.show(&plan, |plan| Report(plan, &context))?;
    }
    // The process is about to end, and freeing a large plan string by string would only delay that.
    std::mem::forget(plan);
    Ok(Exit::Yes)
}

async fn against_fleet(plan: &Plan, context: &Context, args: &Args) -> Result<Exit, Failure> {
    /// Keeps each request small, however large the plan.
    const CELLS_AT_ONCE: usize = 200;
    #[derive(serde::Serialize)]
    struct Checked<'a> {
        #[serde(flatten)]
        plan: &'a Plan,
        unmatched: &'a [Unmatched],
    }
    let (client, mut unmatched) = (args.server.client()?, Vec::new());
    for cells in plan.cells.chunks(CELLS_AT_ONCE) {
        unmatched.extend(client.unmatched(cells).await?);
    }
    let rows = unmatched.iter().map(|one| [one.cell.as_str(), &one.why].map(|text| Text(text).to_string()));
    let table = Table::of(["NO RUNNER CAN TAKE", "WHY"], rows, "The fleet can take every cell.");
    let report = Report(plan, context).to_string();
    args.format.show(&Checked { plan, unmatched: &unmatched }, |_| format!("{}\n\n{table}", report.trim_end()))?;
    let stranded: HashSet<&CellId> = unmatched.iter().map(|one| &one.cell).collect();
    Ok(if plan.cells.iter().any(|cell| cell.required && stranded.contains(&cell.id)) { Exit::No } else { Exit::Yes })
}

/// An id that leaves out the shard stands for the first.
fn explain(plan: &Plan, wanted: &str, format: Format) -> Result<(), Failure> {
    let is_wanted = |id: &CellId| id.as_str() == wanted || id.without_shard().as_str() == wanted;
    if let Some(cell) = plan.cells.iter().find(|cell| is_wanted(&cell.id)) {
        return Ok(format.show(&json!({"cell": cell, "skipped": null}), |_| Explanation(cell, plan))?);
    }
    if let Some(cell) = plan.skipped.iter().find(|cell| is_wanted(&cell.id)) {
        return Ok(format.show(&json!({"cell": null, "skipped": cell}), |_| explain_skipped(cell))?);
    }
    let ids =
        || plan.cells.iter().map(|cell| &cell.id).chain(plan.skipped.iter().map(|cell| &cell.id)).map(CellId::as_str);
    let help = match ids().find(|id| id.starts_with(wanted)).or_else(|| nearest(wanted, ids())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`weft plan` lists those that there are".to_owned(),
    };
    Err(Failure::usage(format_args!(
        "the pipeline has no cell `{wanted}`, once `only`, `except` and `matrix` are applied; {help}"
    )))
}
