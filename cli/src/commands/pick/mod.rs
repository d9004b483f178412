//! `weft pick`.

mod local;

use weft_git::Repository;
use weft_git::pick::{PickError, PickSpec};
use weft_protocol::StartPick;

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::pick::PickText;
use crate::output::{self, Format, Text};
use crate::progress;

/// Find out whether pull requests are safe to put on a release branch
#[derive(clap::Args)]
#[command(after_help = "\
Exits 0 if the picks apply (a dry run) or pass, 1 for a conflict or a regression, and 3 if a result was flaky or missing.

Examples:
  weft pick 25391 25611 --onto rel-1.23 --dry-run
  weft pick --label release:1.23 --onto rel-1.23 --open-pr
  weft pick 25391 25611 --onto rel-1.23 --checkout round-1
  weft pick 25391 25611 --onto rel-1.23 --head round-1")]
pub(crate) struct Args {
    /// Pull requests, by number or URL, or commits; they apply in the order in which they were merged
    #[arg(value_name = "PICK", required_unless_present = "labels")]
    picks: Vec<String>,
    /// The release branch
    #[arg(long, value_name = "BRANCH")]
    onto: String,
    /// The branch that the picks were merged into [default: the default branch]
    #[arg(long, value_name = "BRANCH")]
    from: Option<String>,
    /// Also pick the merged pull requests with this label
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// Only apply and diagnose, in this clone (outside one, on the server), touching no ref, index or file
    #[arg(long, conflicts_with_all = ["checkout", "open_pr", "no_wait"])]
    dry_run: bool,
    /// Make a local branch of the picks, stopping at a conflict as git does
    #[arg(long, value_name = "NAME", conflicts_with_all = ["head", "open_pr", "no_wait"])]
    checkout: Option<String>,
    /// Validate this branch, in which the picks were resolved by hand
    #[arg(long, value_name = "BRANCH")]
    head: Option<String>,
    /// Push the picks and open a pull request with the results, or update the one that is open
    #[arg(long)]
    open_pr: bool,
    /// Return once the validation has started
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    repo: RepoChoice,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

impl Args {
    fn request(&self) -> StartPick {
        StartPick {
            picks: self.picks.clone(),
            labels: self.labels.clone(),
            onto: self.onto.clone(),
            from: self.from.clone(),
            head: self.head.clone(),
            open_pr: self.open_pr,
            dry_run: self.dry_run,
        }
    }
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let specs = PickSpec::parse_all(&args.picks).map_err(refusal)?;
    if args.dry_run || args.checkout.is_some() {
        match Repository::discover(".") {
            Err(weft_git::Error::NotARepository(_))
                if args.dry_run && args.server.client().is_ok() => {}
            clone => {
                return local::run(&args, &clone.map_err(|error| refusal(error.into()))?, specs)
                    .await;
            }
        }
    }
    let client = args.server.client()?;
    let mut report = client
        .start_pick(&args.repo.on(&client).await?, &args.request())
        .await?;
    if let Some(run) = report.run.filter(|_| !args.no_wait) {
        output::note(format_args!(
            "{} Validating in run {run}; Ctrl-C detaches.",
            Text(&report.summary)
        ));
        report = progress::wait_for_pick(&client, run).await?;
    }
    args.format.show(&report, PickText)?;
    Ok(if report.finished {
        Exit::from(&report)
    } else {
        Exit::Yes
    })
}

fn refusal(error: PickError) -> Failure {
    use weft_git::Error::{NotARepository, NotInstalled, TooOld, Unrelated};
    match error {
        PickError::Git(NotARepository(_) | NotInstalled | TooOld { .. } | Unrelated(..)) => {
            Failure::usage(error)
        }
        PickError::Git(error) => error.into(),
        refusal => Failure::usage(refusal),
    }
}
