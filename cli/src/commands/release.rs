//! `weft release`.

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::Format;
use crate::output::release::Board;

/// Show whether a release branch is ready to ship, and why
#[derive(clap::Args)]
#[command(after_help = "\
Exits 0 only if every required cell passed on the tip or was waived, and no blocker is outstanding.

Example:
  weft release rel-1.23")]
pub(crate) struct Args {
    /// The branch, which the server fetches first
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
    let release = client
        .release(&args.repo.on(&client).await?, &args.branch)
        .await?;
    args.format.show(&release, Board)?;
    Ok(if release.ready { Exit::Yes } else { Exit::No })
}
