//! `weft artifacts`.

use std::io::{Seek, Write};
use std::path::PathBuf;

use anyhow::Context;
use weft_protocol::RunId;

use crate::cell_name;
use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::{self, Text};

/// Download a cell's artifacts, with their modes and links
#[derive(clap::Args)]
#[command(after_help = "Example:\n  weft artifacts 7 build/sm_90/cuda-12.8 --into /tmp/build")]
pub(crate) struct Args {
    /// Its number, from `weft runs`
    run: RunId,
    /// Its id, or the first parts of it
    cell: String,
    /// The folder to unpack them in
    #[arg(long, value_name = "FOLDER", default_value = "artifacts")]
    into: PathBuf,
    #[command(flatten)]
    server: Connection,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    let run = client.run(args.run).await?;
    let cell = cell_name::in_run(&run, &args.cell)?;
    let (id, folder) = (&cell.cell.id, args.into.display());
    let attempt = cell
        .result
        .ok_or_else(|| Failure::usage(format!("{id} has not run: {}", cell.cell.why)))?;
    let mut download = client.artifacts(attempt).await?;

    // Nothing is unpacked until all has arrived.
    std::fs::create_dir_all(&args.into).with_context(|| format!("cannot make {folder}"))?;
    let mut archive =
        tempfile::tempfile_in(&args.into).with_context(|| format!("cannot write in {folder}"))?;
    while let Some(chunk) = download.chunk().await.context("the download broke off")? {
        archive.write_all(&chunk)?;
    }
    archive.rewind()?;
    let unpacked = tar::Archive::new(zstd::Decoder::new(archive)?).unpack(&args.into);
    unpacked.with_context(|| format!("cannot unpack in {folder}"))?;
    output::note(format_args!(
        "The artifacts of {} are in {folder}.",
        Text(id.as_str())
    ));
    Ok(Exit::Yes)
}
