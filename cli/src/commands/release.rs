//! `weft release`.

use weft_protocol::{AcceptPick, NotesQuery};

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::release::Board;
use crate::output::{self, Format, Lines};

/// Show whether a release branch or a tag is ready to ship, and why; or write its notes
#[derive(clap::Args)]
#[command(after_help = "\
Exits 0 only if every required cell passed or was waived, no blocker is outstanding, and every pick that the default branch \
has reverted is accepted. Exits 3 if GitHub does not say what the blockers are. With --since, it exits 0 once it has printed the notes.

Examples:
  weft release rel-1.23
  weft release rel-1.23 --accept 25391 --reason 'The fault is in code that 1.23 lacks'
  weft release v1.23.1 --since v1.23.0 > RELEASE_NOTES.md")]
pub(crate) struct Args {
    /// The branch or the tag, which the server fetches first
    #[arg(value_name = "REF")]
    branch: String,
    /// Print the notes in Markdown: what has changed since this branch or tag, which cannot be a commit's id
    #[arg(long, value_name = "REF", conflicts_with = "accept")]
    since: Option<String>,
    /// Keep this pick although the default branch has reverted it
    #[arg(long, value_name = "PICK", requires = "reason")]
    accept: Option<String>,
    /// Why the pick can stay
    #[arg(long, requires = "accept")]
    reason: Option<String>,
    #[command(flatten)]
    repo: RepoChoice,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    let (repo, branch) = (args.repo.on(&client).await?, args.branch);
    if let Some(since) = args.since {
        let notes = client
            .release_notes(&repo, &NotesQuery { branch, since })
            .await?;
        args.format.show(&notes, |notes| Lines(&notes.markdown))?;
        notes
            .warnings
            .iter()
            .for_each(|it| output::note(output::warning(it)));
        return Ok(Exit::Yes);
    }
    let release = match args.accept.zip(args.reason) {
        Some((pick, reason)) => {
            let accept = AcceptPick {
                branch,
                pick,
                reason,
            };
            client.accept_pick(&repo, &accept).await?
        }
        None => client.release(&repo, &branch).await?,
    };
    args.format.show(&release, Board)?;
    Ok(match release.blockers_unknown {
        Some(_) => Exit::Inconclusive,
        None if release.ready => Exit::Yes,
        None => Exit::No,
    })
}
