//! Stands in for `weft server` on macOS and Windows.

use crate::exit::{Exit, Failure};

/// Run a server (only on Linux)
#[derive(clap::Args)]
#[command(after_help = "Example, on Linux:\n  weft server")]
pub(crate) struct Args {
    #[arg(hide = true, allow_hyphen_values = true)]
    ignored: Vec<String>,
}

pub(crate) async fn run(_: Args) -> Result<Exit, Failure> {
    Err(crate::platform::needs_linux("server"))
}
