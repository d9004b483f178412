//! `weft show`.

use std::time::Duration;

use weft_protocol::{CellBenchmarks, Client, KernelQuery, PickReport, Run, RunEvent, RunId};

use crate::cell_name::{self, Named};
use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::pick::PickText;
use crate::output::run::{Report, cell_table};
use crate::output::{Format, benchmarks, kernels};
use crate::progress;

/// How long the server gets to start a comparison, or to take in one that has ended.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// Show a run: what happened, on which architectures, and why
#[derive(clap::Args)]
#[command(after_help = "\
Exits 0 if the run passed, 1 if it failed, and 3 if it was cancelled, could not fetch its source or has not ended.
The run of a pick exits as `weft pick` does.

Examples:
  weft show 7 --wait
  weft show 7 --list
  weft show 7 --kernels
  weft show 7 --benchmarks --wait
  weft show 7 --benchmarks bench/sm_90")]
pub(crate) struct Args {
    /// Its number, from `weft runs`
    run: RunId,
    /// Wait for it to end
    #[arg(long)]
    wait: bool,
    /// List every cell with its reason, skipped ones too
    #[arg(long, alias = "cells")]
    list: bool,
    /// List only what became of the kernels: of every build, or of this cell
    #[arg(long, value_name = "CELL", num_args = 0..=1, conflicts_with = "list")]
    kernels: Option<Option<String>>,
    /// List only what became of the benchmarks, or the values of this cell. --wait also waits for their comparisons
    #[arg(long, value_name = "CELL", num_args = 0..=1, conflicts_with_all = ["list", "kernels"])]
    benchmarks: Option<Option<String>>,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    let shown = Shown::of(&client, client.run(args.run).await?, args.wait).await?;
    if let Some(cell) = args.kernels.clone() {
        let builds = client.kernels(args.run, &KernelQuery { cell }).await?;
        args.format.show(&builds, |builds| match builds.as_slice() {
            [] => "No kernels were compared. That happens when a run ends, for each cell that passed with `binaries`.\n".to_owned(),
            builds => kernels::of_cells(args.run, builds).trim_start().to_owned(),
        })?;
        return Ok(shown.exit());
    }
    match &args.benchmarks {
        Some(Some(cell)) => show_values(&client, &args, &shown.run, cell).await?,
        Some(None) => return show_comparisons(&client, &args, shown).await,
        None => args.format.show(&shown, |shown| shown.text(args.list))?,
    }
    Ok(shown.exit())
}

async fn show_comparisons(client: &Client, args: &Args, mut shown: Shown) -> Result<Exit, Failure> {
    loop {
        let cells = CellBenchmarks::of_all(&shown.run.cells);
        if !args.wait || cells.iter().all(|cell| cell.benchmarks.settled) {
            args.format
                .show(&cells, |cells| benchmarks::in_full(cells))?;
            return Ok(shown.exit());
        }
        let mut open = cells.iter().filter(|cell| !cell.benchmarks.settled);
        if let Some(comparison) = open.find_map(|cell| cell.benchmarks.confirmation) {
            progress::wait(client, comparison).await?;
        }
        tokio::time::sleep(LOOK_AGAIN).await;
        shown = Shown::of(client, progress::wait(client, args.run).await?, true).await?;
    }
}

/// Those of each of the cell's shards.
async fn show_values(client: &Client, args: &Args, run: &Run, name: &str) -> Result<(), Failure> {
    let mut values = Vec::new();
    if let Named::Planned(shards) =
        cell_name::find(name, &run.cells, |cell| &cell.cell.id, &run.notes.skipped)?
    {
        for attempt in shards.iter().filter_map(|shard| shard.result) {
            values.extend(client.benchmarks(attempt).await?);
        }
    }
    args.format
        .show(&values, |values| benchmarks::values(values).to_string())?;
    Ok(())
}

/// A run, with its validation if it tests picks or a pull request into a release branch.
#[derive(serde::Serialize)]
pub(super) struct Shown {
    #[serde(flatten)]
    run: Run,
    #[serde(skip_serializing_if = "Option::is_none")]
    pick: Option<PickReport>,
}

impl Shown {
    /// With `wait`, it waits for the run's end, and then for the validation's verdict.
    pub(super) async fn of(client: &Client, mut run: Run, wait: bool) -> Result<Self, Failure> {
        let id = run.head.id;
        if wait && !run.head.status.is_finished() {
            run = progress::wait(client, id).await?;
        }
        let mut pick = if run.head.event == RunEvent::Pick || run.head.pr.is_some() {
            client.pick_of_run(id).await?
        } else {
            None
        };
        if wait && pick.as_ref().is_some_and(|pick| !pick.finished) {
            pick = Some(progress::wait_for_pick(client, id).await?);
            run = client.run(id).await?;
        }
        Ok(Self { run, pick })
    }

    /// The run of a pick goes by the verdict, because the run can pass while the picks stay untested.
    pub(super) fn exit(&self) -> Exit {
        match &self.pick {
            Some(pick) if self.run.head.event == RunEvent::Pick => Exit::from(pick),
            _ => Exit::from(&self.run),
        }
    }

    /// `list` adds a row for every cell.
    pub(super) fn text(&self, list: bool) -> String {
        let cells = if list {
            format!("\n{}", cell_table(&self.run))
        } else {
            String::new()
        };
        let pick = self.pick.clone().map(|mut pick| {
            // The run's report has listed its kernels and its benchmarks.
            pick.comparison.kernels.clear();
            pick.comparison.benchmarks.clear();
            format!("\n{}", PickText(&pick))
        });
        format!("{}{cells}{}", Report(&self.run), pick.unwrap_or_default())
    }
}
