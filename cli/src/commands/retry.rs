//! `weft retry`.

use weft_protocol::{Retry, RunId};

use super::show::Shown;
use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::run::changed;
use crate::output::{self, Format, Text};
use crate::progress;

/// Run cells again, on the same merge
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  weft retry 7\n  weft retry 7 --cells gfx90a --wait\n  weft retry 7 --cells 'amd status=failed'"
)]
pub(crate) struct Args {
    /// Its number, from `weft runs`
    run: RunId,
    /// Which cells; a waived one among others needs its id or `status=waived` [default: those that did not pass; if all passed, all]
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
    for sentence in retried.about_waivers() {
        output::note(Text(&sentence));
    }
    if !args.wait {
        args.format
            .show(&retried, |retried| match retried.cells[..] {
                [] => format!("Planning run {} again.", retried.run),
                _ => changed("Retrying", retried),
            })?;
        return Ok(Exit::Yes);
    }
    let run = progress::wait(&client, retried.run).await?;
    let shown = Shown::of(&client, run, true).await?;
    args.format.show(&shown, |shown| shown.text(false))?;
    Ok(shown.exit())
}
