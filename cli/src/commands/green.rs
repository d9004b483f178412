//! `weft green`.

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::release::GreenText;
use crate::output::{self, Format};

/// Print a branch's newest commit on which every required cell passed
#[derive(clap::Args)]
#[command(after_help = "\
A waived cell has not passed. With no such commit it prints nothing, shows the nearest on standard error, and exits 1.

Example:
  weft green main")]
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
    let green = client
        .green(&args.repo.on(&client).await?, &args.branch)
        .await?;
    if args.format.json {
        output::json(&green)?;
    } else {
        green.commit.iter().try_for_each(output::line)?;
        output::note(GreenText(&green).to_string().trim_end());
    }
    Ok(green.commit.map_or(Exit::No, |_| Exit::Yes))
}
