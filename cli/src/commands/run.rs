//! `weft run`.

use weft_protocol::StartRun;

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::Format;
use crate::output::run::Report;
use crate::progress;

/// Run the pipeline on a branch, and wait for the result
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  weft run main\n  weft run rel-1.23 --cells 'amd job=test' --no-wait"
)]
pub(crate) struct Args {
    /// The branch, which the server fetches first
    branch: String,
    /// Run only these cells, and what they need
    #[arg(long, value_name = "SELECTOR")]
    cells: Option<String>,
    /// Return once the run has started
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    repo: RepoChoice,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    let repo = args.repo.on(&client).await?;
    let id = client
        .start_run(&StartRun {
            repo,
            branch: args.branch,
            cells: args.cells,
        })
        .await?
        .id;
    if args.no_wait {
        let run = progress::patiently(|| client.run(id)).await?;
        args.format.show(&run, |_| {
            format!("Started run {id}. Follow it with `weft show {id} --wait`.")
        })?;
        return Ok(Exit::Yes);
    }
    let run = progress::wait(&client, id).await?;
    args.format.show(&run, Report)?;
    match Exit::from(&run) {
        Exit::No if run.problem.is_some() => Err(Failure::usage(format!(
            "run {id} has no plan, so nothing ran"
        ))),
        exit => Ok(exit),
    }
}
