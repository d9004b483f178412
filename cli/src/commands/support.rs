//! `weft support`.

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::{Format, Lines};

/// Print a Markdown table of the hardware and toolkits that a release was tested with
#[derive(clap::Args)]
#[command(after_help = "Example:\n  weft support rel-1.23 >> RELEASE_NOTES.md")]
pub(crate) struct Args {
    /// The branch or the tag, which the server fetches first
    #[arg(value_name = "REF")]
    branch: String,
    #[command(flatten)]
    repo: RepoChoice,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    let support = client
        .support(&args.repo.on(&client).await?, &args.branch)
        .await?;
    args.format
        .show(&support, |support| Lines(&support.markdown))?;
    Ok(Exit::Yes)
}
