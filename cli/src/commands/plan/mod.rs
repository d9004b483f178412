//! `weft plan`.

mod change;

use std::collections::HashSet;

use serde_json::json;
use weft_pipelines::{CellId, Context, Names, Plan, Selector};
use weft_protocol::Unmatched;

use self::change::Change;
use crate::cell_name::{self, Named};
use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::export::System;
use crate::output::plan::{Explanation, Report, explain_skipped};
use crate::output::{self, Format, Table, Text, warning};

/// Show which cells a change would run, and why
#[derive(clap::Args)]
#[command(after_help = "Examples:
  weft plan
  weft plan --base main --head my-branch --label weft:amd
  weft plan --explain test/sm_90/cuda-12.8
  weft plan --fleet
  weft plan --format github --cells job=build")]
pub(crate) struct Args {
    #[command(flatten)]
    change: Change,
    /// Say why one cell runs or does not, and what it would run
    #[arg(long, value_name = "CELL")]
    explain: Option<String>,
    /// Show every job, reason and cell, even if that fills more than a screen
    #[arg(long, conflicts_with_all = ["explain", "system"])]
    full: bool,
    /// Print the cells for another CI system
    #[arg(long = "format", value_name = "SYSTEM", conflicts_with_all = ["explain", "json"])]
    system: Option<System>,
    /// With --format, print only the planned cells that match
    #[arg(long, alias = "only", value_name = "SELECTOR", requires = "system")]
    cells: Option<String>,
    /// Ask the server which cells none of its runners can take; exit with 1 if a required one is among them
    #[arg(long, conflicts_with_all = ["explain", "system"])]
    fleet: bool,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let (plan, context) = args.change.plan()?;
    if let Some(system) = args.system {
        let planned = plan.cells.iter().map(|cell| &cell.id);
        let names = Names::of_cells(planned.chain(plan.skipped.iter().map(|cell| &cell.id)));
        let wanted = args.cells.map(|text| Selector::for_plan(&text, &names));
        let wanted = wanted.transpose().map_err(Failure::usage)?;
        let cells = plan
            .cells
            .iter()
            .filter(|cell| wanted.as_ref().is_none_or(|wanted| wanted.matches(cell)));
        output::bytes((system.export(&plan, &cells.collect::<Vec<_>>())? + "\n").as_bytes())?;
        plan.warnings
            .iter()
            .for_each(|text| output::note(warning(text)));
    } else if let Some(id) = &args.explain {
        explain(&plan, id, args.format)?;
    } else if args.fleet {
        return against_fleet(&plan, &context, &args).await;
    } else {
        args.format.show(&plan, |plan| Report {
            plan,
            context: &context,
            is_full: args.full,
        })?;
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
    let rows = unmatched
        .iter()
        .map(|one| [one.cell.as_str(), &one.why].map(|text| Text(text).to_string()));
    let table = Table::of(
        ["NO RUNNER CAN TAKE", "WHY"],
        rows,
        "The fleet can take every cell.",
    );
    let report = Report {
        plan,
        context,
        is_full: args.full,
    }
    .to_string();
    args.format.show(
        &Checked {
            plan,
            unmatched: &unmatched,
        },
        |_| format!("{}\n\n{table}", report.trim_end()),
    )?;
    let stranded: HashSet<&CellId> = unmatched.iter().map(|one| &one.cell).collect();
    Ok(
        if plan
            .cells
            .iter()
            .any(|cell| cell.required && stranded.contains(&cell.id))
        {
            Exit::No
        } else {
            Exit::Yes
        },
    )
}

/// An id that leaves out the shard stands for the first.
fn explain(plan: &Plan, name: &str, format: Format) -> Result<(), Failure> {
    Ok(
        match cell_name::find(name, &plan.cells, |cell| &cell.id, &plan.skipped)? {
            Named::Planned(shards) => format
                .show(&json!({"cell": shards[0], "skipped": null}), |_| {
                    Explanation(shards[0], plan)
                }),
            Named::Skipped(cell) => format.show(&json!({"cell": null, "skipped": cell}), |_| {
                explain_skipped(cell)
            }),
        }?,
    )
}
