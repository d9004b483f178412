//! `weft export`.

use weft_protocol::{ExportFormat, ExportQuery, ExportRows, RunId};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output;

/// Print a run's test results as CSV or JSON
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  weft export 7 > tests.csv\n  weft export 7 --cells --json")]
pub(crate) struct Args {
    run: RunId,
    /// One row for each cell, not for each test
    #[arg(long)]
    cells: bool,
    #[command(flatten)]
    format: output::Format,
    #[command(flatten)]
    server: Connection,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let query = ExportQuery {
        format: Some(if args.format.json { ExportFormat::Json } else { ExportFormat::Csv }),
        rows: Some(if args.cells { ExportRows::Cells } else { ExportRows::Tests }),
    };
    let mut export = args.server.client()?.export(args.run, &query).await?;
    while let Some(chunk) = export.chunk().await?
        && output::bytes(&chunk)?
    {}
    Ok(Exit::Yes)
}
