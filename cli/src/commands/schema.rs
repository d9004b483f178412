//! `weft schema`.

use weft_pipelines::Pipeline;

use crate::exit::{Exit, Failure};
use crate::output::{self, Format};

/// Print the pipeline format's JSON Schema, for editors
#[derive(clap::Args)]
#[command(after_help = "Example:
  weft schema > .weft.schema.json

Then start .weft.yml with the line `# yaml-language-server: $schema=.weft.schema.json`.")]
pub(crate) struct Args {
    // Accepted as on every command; the schema is JSON either way.
    #[command(flatten)]
    _format: Format,
}

pub(crate) async fn run(_: Args) -> Result<Exit, Failure> {
    output::json(&Pipeline::schema())?;
    Ok(Exit::Yes)
}
