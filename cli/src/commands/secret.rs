//! `weft secret`.

use secrecy::ExposeSecret;
use weft_protocol::SecretValue;

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::{self, Format, Table, Text, ago};
use crate::settings;

/// Set, list or remove a repository's secrets
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  weft secret set HUB_KEY < key.txt\n  weft secret list")]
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
    /// Set a secret from standard input. Only jobs that name it get it, and never those of a fork
    #[command(after_help = "Example:\n  weft secret set HUB_KEY < key.txt")]
    Set {
        /// The variable that jobs see it as
        name: String,
    },
    /// List the names of the secrets
    #[command(after_help = "Example:\n  weft secret list --repo acme/kernels")]
    List,
    /// Remove a secret
    #[command(after_help = "Example:\n  weft secret remove HUB_KEY")]
    Remove {
        /// From `weft secret list`
        name: String,
    },
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    let repo = args.repo.on(&client).await?;
    match args.action {
        Action::Set { name } => {
            let value = settings::ask_secret("Value")?.expose_secret().to_owned();
            client
                .set_secret(&repo, &name, &SecretValue { value })
                .await?;
            output::note(format_args!("Set {} for {repo}.", Text(&name)));
        }
        Action::List => args.format.show(&client.secrets(&repo).await?, |secrets| {
            let rows = secrets
                .iter()
                .map(|secret| [Text(&secret.name).to_string(), ago(secret.updated_at)]);
            Table::of(
                ["NAME", "SET"],
                rows,
                "No secrets. Set one with `weft secret set NAME`.",
            )
        })?,
        Action::Remove { name } => {
            client.remove_secret(&repo, &name).await?;
            output::note(format_args!("Removed {} from {repo}.", Text(&name)));
        }
    }
    Ok(Exit::Yes)
}
