//! `weft waive`.

use weft_protocol::{RunId, Waive};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::Format;
use crate::output::run::changed;

/// Let a commit's gate pass without some required cells, on record
#[derive(clap::Args)]
#[command(after_help = "Example:\n  weft waive 7 gfx942 --reason 'the MI300 rack is being moved'")]
pub(crate) struct Args {
    /// Its number, from `weft runs`
    run: RunId,
    /// The cells to lift; they are shown as waived, never as tested
    selector: String,
    /// Why, for the audit log and for reviewers
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let waived = args
        .server
        .client()?
        .waive(
            args.run,
            &Waive {
                cells: args.selector,
                reason: args.reason,
            },
        )
        .await?;
    args.format
        .show(&waived, |waived| changed("Waived", waived))?;
    Ok(Exit::Yes)
}
