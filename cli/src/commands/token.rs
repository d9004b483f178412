//! `weft token`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use weft_protocol::{CreateToken, Role, Token, TokenId};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::{self, Format, Table, Text, ago};

/// Create, list or revoke tokens
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  weft token create --role worker\n  weft token list")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it, this once
    #[command(
        after_help = "Example:\n  weft token create --role worker --name h100-rack > worker.token"
    )]
    Create {
        /// A viewer reads; a maintainer also starts, retries, approves and waives; an admin also changes settings
        #[arg(long, ignore_case = true)]
        #[arg(value_parser = PossibleValuesParser::new(["admin", "maintainer", "viewer", "worker"]).try_map(|role| role.parse::<Role>()))]
        role: Role,
        /// What lists and the audit log call it
        #[arg(long)]
        name: Option<String>,
        /// Let its workers run the code of forks
        #[arg(long)]
        forks: bool,
    },
    /// List the tokens
    #[command(after_help = "Example:\n  weft token list")]
    List,
    /// Revoke a token. Jobs on runners that used it run again elsewhere
    #[command(after_help = "Example:\n  weft token revoke 4")]
    Revoke {
        /// From `weft token list`
        id: TokenId,
    },
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    match args.action {
        Action::Create { role, name, forks } => {
            args.format.show(
                &client
                    .create_token(&CreateToken { role, name, forks })
                    .await?,
                |made| &made.token,
            )?;
        }
        Action::List => args
            .format
            .show(&client.tokens().await?, |tokens| table(tokens))?,
        Action::Revoke { id } => {
            client.revoke_token(id).await?;
            output::note(format_args!("Revoked token {id}."));
        }
    }
    Ok(Exit::Yes)
}

fn table(tokens: &[Token]) -> Table<5> {
    let rows = tokens.iter().map(|token| {
        let role = format!(
            "{}{}",
            token.role,
            if token.forks { ", for forks" } else { "" }
        );
        let revoked = token.revoked_at.map(ago).unwrap_or_default();
        [
            token.id.to_string(),
            Text(&token.name).to_string(),
            role,
            ago(token.created_at),
            revoked,
        ]
    });
    Table::of(
        ["ID", "NAME", "ROLE", "CREATED", "REVOKED"],
        rows,
        "No tokens.",
    )
}
