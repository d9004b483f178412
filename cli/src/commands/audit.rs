//! `weft audit`.

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::{Format, Table, Text};

/// List who approved, waived and changed what, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  weft audit --json")]
pub(crate) struct Args {
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    args.format
        .show(&args.server.client()?.audit_log().await?, |entries| {
            let rows = entries.iter().map(|entry| {
                let (at, repo) = (
                    entry.at.format("%F %T").to_string(),
                    entry.repo.as_ref().map_or("", |repo| repo.as_str()),
                );
                [&at, &entry.actor, &entry.action, repo, &entry.detail]
                    .map(|text: &str| Text(text).to_string())
            });
            Table::of(
                ["TIME (UTC)", "WHO", "ACTION", "REPOSITORY", "DETAIL"],
                rows,
                "Nothing is on record yet.",
            )
        })?;
    Ok(Exit::Yes)
}
