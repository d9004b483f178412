//! `weft pick`.

mod local;

use itertools::Itertools;
use weft_git::Repository;
use weft_git::pick::{PickError, PickSpec};
use weft_protocol::{Client, PickReport, StartPick, StartPicks};

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::pick::PickText;
use crate::output::{self, Format, Text};
use crate::progress;

/// Find out whether pull requests are safe to put on a release branch
#[derive(clap::Args)]
#[command(after_help = "\
Exits 0 if the picks apply (a dry run) or pass, 1 for a conflict or a regression, and 3 if a result was flaky or missing, \
or the picks could not be tested. With several branches, the worst counts.

Examples:
  weft pick 25391 25611 --onto rel-1.23 --dry-run
  weft pick --label release:1.23 --except 25400 --onto rel-1.23 --open-pr
  weft pick 25391 --onto rel-1.23 --onto rel-1.22
  weft pick 25391 --revert --onto rel-1.23 --open-pr
  weft pick 25391 25611 --onto rel-1.23 --checkout round-1
  weft pick 25391 25611 --onto rel-1.23 --head round-1")]
pub(crate) struct Args {
    /// Pull requests, by number or URL, or commits; they apply in the order in which they were merged
    #[arg(value_name = "PICK", required_unless_present = "labels")]
    picks: Vec<String>,
    /// The release branch; repeat it for several
    #[arg(long, value_name = "BRANCH", required = true)]
    onto: Vec<String>,
    /// The branch that the picks were merged into [default: the default branch]
    #[arg(long, value_name = "BRANCH")]
    from: Option<String>,
    /// Also pick the merged pull requests with this label
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// Leave this pull request out of the labels
    #[arg(long, value_name = "PICK", requires = "labels")]
    except: Vec<String>,
    /// Take the picks back off the branch
    #[arg(long, conflicts_with_all = ["labels", "head", "checkout"])]
    revert: bool,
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
    fn request(&self, onto: &str) -> StartPick {
        StartPick {
            picks: self.picks.clone(),
            labels: self.labels.clone(),
            except: self.except.clone(),
            revert: self.revert,
            onto: onto.to_owned(),
            from: self.from.clone(),
            head: self.head.clone(),
            open_pr: self.open_pr,
            dry_run: self.dry_run,
        }
    }
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let specs = PickSpec::parse_all(&args.picks).map_err(refusal)?;
    if args.onto.len() > 1 && (args.checkout.is_some() || args.head.is_some()) {
        return Err(Failure::usage(
            "a branch made by hand fits one release branch; give --onto once with --checkout or --head",
        ));
    }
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
    let (first, others) = args
        .onto
        .split_first()
        .ok_or_else(|| Failure::usage("name a branch with --onto"))?;
    let mut reports = send(&client, &args, args.request(first), others).await?;
    for report in &mut reports {
        if let Some(run) = report.run.filter(|_| !args.no_wait) {
            output::note(format_args!(
                "{} Validating on {} in run {run}; Ctrl-C detaches.",
                Text(&report.summary),
                Text(&report.onto)
            ));
            *report = progress::wait_for_pick(&client, run).await?;
        }
    }
    conclude(&args, &reports)
}

async fn send(
    client: &Client,
    args: &Args,
    batch: StartPick,
    also_onto: &[String],
) -> Result<Vec<PickReport>, Failure> {
    let repo = args.repo.on(client).await?;
    // An older server would overlook `revert` and `except` on the route for one branch. It refuses the other route.
    if also_onto.is_empty() && !batch.revert && batch.except.is_empty() {
        return Ok(vec![client.start_pick(&repo, &batch).await?]);
    }
    let also_onto = also_onto.to_vec();
    Ok(client
        .start_picks(&repo, &StartPicks { batch, also_onto })
        .await?)
}

/// Prints the report of each branch. As JSON, several make a list.
fn conclude(args: &Args, reports: &[PickReport]) -> Result<Exit, Failure> {
    match reports {
        [report] if args.onto.len() == 1 => args.format.show(report, PickText)?,
        _ => args
            .format
            .show(&reports, |reports| reports.iter().map(PickText).join("\n"))?,
    }
    let exits = reports
        .iter()
        .filter(|report| report.finished)
        .map(Exit::from);
    let exits = exits.collect_vec();
    let worst = [Exit::No, Exit::Inconclusive]
        .into_iter()
        .find(|exit| exits.contains(exit));
    Ok(worst.unwrap_or(Exit::Yes))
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
