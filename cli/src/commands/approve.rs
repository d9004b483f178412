//! `weft approve`.

use weft_protocol::RunId;

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::Format;

/// Let a fork's commit run: this commit, and no later one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  weft approve 7")]
pub(crate) struct Args {
    /// Its number, from `weft runs`
    run: RunId,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let run = args.server.client()?.approve(args.run).await?;
    args.format.show(&run, |run| {
        format!("Approved {} for run {}.", run.commit, run.id)
    })?;
    Ok(Exit::Yes)
}
