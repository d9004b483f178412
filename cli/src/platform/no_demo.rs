//! Stands in for `weft demo` on macOS and Windows.

use crate::exit::{Exit, Failure};

/// Play a story on the whole system (only on Linux)
#[derive(clap::Args)]
#[command(after_help = "Example, on Linux:\n  weft demo")]
pub(crate) struct Args {
    #[arg(hide = true, allow_hyphen_values = true)]
    ignored: Vec<String>,
}

pub(crate) async fn run(_: Args) -> Result<Exit, Failure> {
    Err(crate::platform::needs_linux("demo"))
}
