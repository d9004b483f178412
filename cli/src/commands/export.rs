//! `weft export`.

use weft_protocol::{ExportFormat, ExportQuery, ExportRows, RunId};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output;

/// Print a run's test results as CSV or JSON
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  weft export 7 > tests.csv\n  weft export 7 --rows cells --json"
)]
pub(crate) struct Args {
    /// Its number, from `weft runs`
    run: RunId,
    /// What each row stands for
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    rows: Rows,
    /// The earlier spelling of `--rows cells`
    #[arg(long, hide = true, conflicts_with = "rows")]
    cells: bool,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: output::Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Rows {
    #[default]
    Tests,
    Cells,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let query = ExportQuery {
        format: Some(if args.format.json {
            ExportFormat::Json
        } else {
            ExportFormat::Csv
        }),
        rows: Some(if args.cells || args.rows == Rows::Cells {
            ExportRows::Cells
        } else {
            ExportRows::Tests
        }),
    };
    let mut export = args.server.client()?.export(args.run, &query).await?;
    while let Some(chunk) = export.chunk().await?
        && output::bytes(&chunk)?
    {}
    Ok(Exit::Yes)
}
