//! `weft quarantine`.

use chrono::NaiveDate;
use weft_protocol::{AddQuarantine, QuarantineReport, RemoveQuarantine};

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::{Format, Table, Text};

/// Excuse a test's failures for a while, with no pull request
#[derive(clap::Args)]
#[command(after_help = "\
The test still runs, on every branch. A cell that has failed already needs `weft retry`.

Examples:
  weft quarantine add ops.conv_3x3 --cells sm_80 --reason 'Fails one time in ten; see #1146'
  weft quarantine list")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    repo: RepoChoice,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Quarantine a test in some cells, or renew its quarantine
    #[command(
        after_help = "Example:\n  weft quarantine add 'conv.asm_*' --cells gfx90a --reason 'Driver bug'"
    )]
    Add {
        /// Its name, as `weft show` gives it; * and ? are wildcards
        test: String,
        /// The cells in which it may fail, such as sm_80, 'amd job=test' or all
        #[arg(long, value_name = "SELECTOR")]
        cells: String,
        /// Why, for the audit log and the release board
        #[arg(long, value_name = "TEXT")]
        reason: String,
        /// Its last day, in UTC [default: in 14 days]
        #[arg(long, value_name = "DATE", value_parser = day)]
        until: Option<NaiveDate>,
    },
    /// List the quarantined tests, and say which quarantines can go
    #[command(after_help = "Example:\n  weft quarantine list --repo acme/kernels")]
    List,
    /// End a test's quarantine
    #[command(after_help = "Example:\n  weft quarantine remove ops.conv_3x3")]
    Remove {
        /// From `weft quarantine list`
        test: String,
        /// Only its quarantine with this selector [default: all of them]
        #[arg(long, value_name = "SELECTOR")]
        cells: Option<String>,
    },
}

fn day(text: &str) -> Result<NaiveDate, &'static str> {
    text.trim().parse().map_err(|_| "write a day as YYYY-MM-DD")
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    let repo = args.repo.on(&client).await?;
    match args.action {
        Action::Add {
            test,
            cells,
            reason,
            until,
        } => {
            let add = AddQuarantine {
                test,
                cells,
                reason,
                until,
            };
            args.format
                .show(&client.add_quarantine(&repo, &add).await?, |added| {
                    format!(
                        "{} A cell that has failed already needs `weft retry`.\n",
                        Text(&added.as_added())
                    )
                })?;
        }
        Action::List => args
            .format
            .show(&client.quarantines(&repo).await?, |reports| {
                let headings = ["TEST", "CELLS", "UNTIL", "BY", "REASON", "STATUS", "WHY"];
                Table::of(headings, reports.iter().map(row), "No test is quarantined.")
            })?,
        Action::Remove { test, cells } => {
            let removed = client
                .remove_quarantine(&repo, &RemoveQuarantine { test, cells })
                .await?;
            args.format.show(&removed, |removed| {
                String::from_iter(
                    removed
                        .iter()
                        .map(|it| format!("{}\n", Text(&it.as_removed()))),
                )
            })?;
        }
    }
    Ok(Exit::Yes)
}

fn row(
    QuarantineReport {
        quarantine,
        status,
        why,
        ..
    }: &QuarantineReport,
) -> [String; 7] {
    let until = quarantine.until.to_string();
    [
        &*quarantine.test,
        &quarantine.cells,
        &until,
        &quarantine.added_by,
        &quarantine.reason,
        status.as_str(),
        why,
    ]
    .map(|text| Text(text).to_string())
}
