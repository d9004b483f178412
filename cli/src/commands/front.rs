//! `weft front`.

use weft_protocol::RunId;

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::Format;

/// Move a run to the front of the queue; no running cell is stopped for it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  weft front 7")]
pub(crate) struct Args {
    /// Its number, from `weft runs`
    run: RunId,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let run = args.server.client()?.move_to_front(args.run).await?;
    args.format.show(&run, |run| {
        format!("Run {} is at the front of the queue until it ends.", run.id)
    })?;
    Ok(Exit::Yes)
}
