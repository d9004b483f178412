//! `weft show`.

use weft_protocol::RunId;

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::Format;
use crate::output::run::{Report, cell_table};
use crate::progress;

/// Show a run: what happened, on which architectures, and why
#[derive(clap::Args)]
#[command(after_help = "\
Exits 0 if the run passed, 1 if it failed, and 3 if it was cancelled or has not ended.

Examples:
  weft show 7 --wait
  weft show 7 --cells")]
pub(crate) struct Args {
    run: RunId,
    /// Wait for it to end
    #[arg(long)]
    wait: bool,
    /// List every cell with its reason, skipped ones too
    #[arg(long)]
    cells: bool,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    let mut run = client.run(args.run).await?;
    if args.wait && !run.head.status.is_finished() {
        run = progress::wait(&client, args.run).await?;
    }
    args.format.show(&run, |run| {
        if args.cells { format!("{}\n{}", Report(run), cell_table(run)) } else { Report(run).to_string() }
    })?;
    Ok(run.head.status.into())
}
