//! `weft cancel`.

use weft_protocol::{RunId, RunStatus};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::Format;

/// Cancel a run, and end its jobs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  weft cancel 7")]
pub(crate) struct Args {
    /// Its number, from `weft runs`
    run: RunId,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let run = args.server.client()?.cancel(args.run).await?;
    args.format.show(&run, |run| match run.status {
        RunStatus::Cancelled => format!("Cancelled run {}.", run.id),
        status => format!("Run {} had already {status}, and stays so.", run.id),
    })?;
    Ok(Exit::Yes)
}
