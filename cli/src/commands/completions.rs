//! `weft completions`.

use clap::CommandFactory;

use crate::exit::{Exit, Failure};
use crate::output;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  weft completions bash > ~/.local/share/bash-completion/completions/weft"
)]
pub(crate) struct Args {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "weft", &mut script);
    output::print(String::from_utf8_lossy(&script))?;
    Ok(Exit::Yes)
}
