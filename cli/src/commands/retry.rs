//! `weft retry`.

use weft_protocol::{Retry, RunId};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::Format;
use crate::output::run::{Report, changed};
use crate::progress;

/// Run cells again, on the same merge
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  weft retry 7\n  weft retry 7 --cells gfx90a --wait")]
pub(crate) struct Args {
    run: RunId,
    /// Which cells [default: all that did not pass]
    #[arg(long, value_name = "SELECTOR")]
    cells: Option<String>,
    /// Wait for the result, and show it
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    let retried = client.retry(args.run, &Retry { cells: args.cells }).await?;
    if !args.wait {
        args.format.show(&retried, |retried| changed("Retrying", retried))?;
        return Ok(Exit::Yes);
    }
    let run = progress::wait(&client, retried.run).await?;
    args.format.show(&run, Report)?;
    Ok(run.head.status.into())
}
