//! `weft login`.

use secrecy::ExposeSecret;
use weft_protocol::Client;

use crate::connection::Login;
use crate::exit::{Exit, Failure};
use crate::output::{Format, Text};
use crate::settings;

/// Check a token and save it, with its server, for later commands
#[derive(clap::Args)]
#[command(after_help = "\
The token comes from standard input, or is asked for.

Examples:
  weft login https://weft.example.com
  weft login https://weft.example.com < token.txt")]
pub(crate) struct Args {
    /// The server
    #[arg(env = "WEFT_URL")]
    url: String,
    #[command(flatten)]
    format: Format,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    // A bad address is refused before anyone types a token.
    Client::new(&args.url, "".into())?;
    let token = settings::ask_secret("Token")?;
    let identity = Client::new(&args.url, token.clone())?.identity().await?;
    let path = Login::new(&args.url, token.expose_secret()).save()?;
    args.format.show(&identity, |identity| {
        format!(
            "Signed in as {} ({}). The token is in {}.",
            Text(&identity.name),
            identity.role,
            path.display()
        )
    })?;
    Ok(Exit::Yes)
}
