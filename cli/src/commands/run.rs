//! `weft run`.

use weft_protocol::{Client, RunId, StartRun};

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::run::Report;
use crate::output::{self, Format};
use crate::progress;
use crate::values::name_and_value;

/// Run the pipeline on a branch, a tag or a commit, and wait for the result
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  weft run main\n  weft run rel-1.23 --cells 'amd job=test' --no-wait\n  weft run v1.4.0\n  weft run nightly\n  weft run main --input channel=rc"
)]
pub(crate) struct Args {
    /// A branch, a tag, a schedule or a commit, looked for in that order
    #[arg(required_unless_present = "schedule")]
    name: Option<String>,
    /// Run the branch as this schedule does
    #[arg(long, value_name = "NAME")]
    schedule: Option<String>,
    /// A value for one of the pipeline's `triggers.manual.inputs`; may be repeated
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = name_and_value)]
    inputs: Vec<(String, String)>,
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
            branch: args.name.unwrap_or_default(),
            cells: args.cells,
            schedule: args.schedule,
            inputs: args.inputs.into_iter().collect(),
        })
        .await?
        .id;
    output::note(format_args!("In the dashboard: {}", page_of(&client, id)));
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

/// The address of a run's page, without any user name and password that the server's address has.
fn page_of(client: &Client, run: RunId) -> String {
    let server = client.server();
    let origin = server.origin().ascii_serialization();
    format!("{origin}{}/runs/{run}", server.path().trim_end_matches('/'))
}
