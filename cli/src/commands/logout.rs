//! `weft logout`.

use anyhow::Context;

use crate::connection::Login;
use crate::exit::{Exit, Failure};
use crate::output;

/// Forget the saved server and token
#[derive(clap::Args)]
#[command(after_help = "Example:\n  weft logout")]
pub(crate) struct Args {}

pub(crate) async fn run(_: Args) -> Result<Exit, Failure> {
    if let Some(path) = Login::saved_at() {
        std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        output::note("Signed out. The token itself works until an admin revokes it.");
    } else {
        output::note("No login is saved.");
    }
    Ok(Exit::Yes)
}
