//! `weft runs`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use weft_protocol::{PickVerdict, PullNumber, RunFilter, RunId, RunStatus, RunSummary};

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::pick::verdict_style;
use crate::output::run::{status_style, subject};
use crate::output::style::{BUSY, paint};
use crate::output::{Format, Table, Text, ago, words};

const STATUSES: [&str; 5] = [
    "awaiting_approval",
    "running",
    "passed",
    "failed",
    "cancelled",
];

/// List runs, newest first
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  weft runs 3f2a9c1\n  weft runs fix conv\n  weft runs --pr 12\n  weft runs --branch main --status failed -n 5"
)]
pub(crate) struct Args {
    /// Only those that fit every word: a commit, a pull request's number, a day, or a part of a branch or of the title
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// Only those of this commit; its first 4 digits or more will do
    #[arg(long, value_name = "SHA")]
    commit: Option<String>,
    /// Only those of this pull request
    #[arg(long, value_name = "NUMBER")]
    pr: Option<PullNumber>,
    /// Only those on, or into, this branch
    #[arg(long)]
    branch: Option<String>,
    /// Only those in this state
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(STATUSES).try_map(|word| word.parse::<RunStatus>()))]
    status: Option<RunStatus>,
    /// Only those older than this run
    #[arg(long, value_name = "RUN")]
    before: Option<RunId>,
    /// How many
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=500))]
    limit: u32,
    /// Of every repository, as it is outside a clone
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    repo: RepoChoice,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let Args {
        words,
        commit,
        pr,
        branch,
        status,
        before,
        limit,
        ..
    } = args;
    let client = args.server.client()?;
    let repo = if args.all {
        None
    } else {
        args.repo.find_on(&client).await?
    };
    let name_repos = repo.is_none();
    let runs = client
        .runs(&RunFilter {
            repo,
            pr,
            branch,
            status,
            commit,
            q: (!words.is_empty()).then(|| words.join(" ")),
            before,
            limit: Some(limit),
        })
        .await?;
    args.format.show(&runs, |runs| {
        let rows = runs.iter().map(|run| row(run, name_repos));
        Table::of(
            ["RUN", "STATUS", "OF", "COMMIT", "STARTED", "TITLE"],
            rows,
            "No such runs.",
        )
    })?;
    Ok(Exit::Yes)
}

fn row(run: &RunSummary, name_repo: bool) -> [String; 6] {
    [
        run.id.to_string(),
        status(run),
        if name_repo {
            format!("{} {}", run.repo, subject(run))
        } else {
            subject(run)
        },
        format!("{:.10}", run.commit.as_str()),
        ago(run.created_at),
        Text(&run.title).shortened(),
    ]
}

/// The run of a pick goes by the pick's verdict, because the run can pass while the picks stay untested.
fn status(run: &RunSummary) -> String {
    match run.pick_verdict {
        None => paint(status_style(run.status), words(run.status)),
        Some(PickVerdict::Applies) => paint(BUSY, words(RunStatus::Running)),
        Some(verdict) => paint(verdict_style(verdict), words(verdict)),
    }
}
