//! `weft artifacts`.

mod checksums;
mod choice;

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use weft_protocol::{AttemptId, Client, RunId};

use crate::connection::{Connection, RepoChoice};
use crate::exit::{Exit, Failure};
use crate::output::{self, Text};
use checksums::Checksums;

/// Download the artifacts of one cell or of many, with their modes, links and checksums
#[derive(clap::Args)]
#[command(after_help = "\
One cell's artifacts are unpacked in the folder itself. With a selector or a glob, each cell gets a folder in it, and the \
command exits 1 if one of them has not passed. SHA256SUMS lists every file.

Examples:
  weft artifacts 7 build/sm_90/cuda-12.8 --into /tmp/build
  weft artifacts 7 'job=build amd'
  weft artifacts v1.23.0 'wheel/*' --into dist")]
pub(crate) struct Args {
    /// A run's number, from `weft runs`; or a tag or a branch, for the results on its release board
    run: String,
    /// A cell's id or the first parts of it, a glob of ids, or a selector
    #[arg(value_name = "CELLS")]
    cell: String,
    /// The folder to unpack them in
    #[arg(long, value_name = "FOLDER", default_value = "artifacts")]
    into: PathBuf,
    #[command(flatten)]
    repo: RepoChoice,
    #[command(flatten)]
    server: Connection,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    let wanted = match args.run.parse::<RunId>() {
        Ok(run) => choice::in_run(&client.run(run).await?, &args.cell)?,
        Err(_) => {
            let board = client
                .release(&args.repo.on(&client).await?, &args.run)
                .await?;
            choice::on_board(&client, &board, &args.cell).await?
        }
    };
    let (mut checksums, mut exit) = (Checksums::default(), Exit::Yes);
    for cell in &wanted {
        let id = Text(cell.id.as_str());
        let folder = args.into.join(&cell.folder);
        let problem = match &cell.attempt {
            Err(why) => why.clone(),
            Ok(attempt) => {
                match unpack(&client, *attempt, &args.into, &cell.folder, &mut checksums).await {
                    Ok(()) => {
                        let folder = folder.components().as_path().display();
                        output::note(format_args!("The artifacts of {id} are in {folder}."));
                        continue;
                    }
                    // One cell's artifacts that are no longer kept do not stand in the way of the others'.
                    Err(Failure::Usage(error)) if wanted.len() > 1 => error.to_string(),
                    Err(failure) => return Err(failure),
                }
            }
        };
        output::note(output::warning(&format!(
            "{} is left out: {problem}",
            cell.id
        )));
        exit = Exit::No;
    }
    if let Some(file) = checksums.write(&args.into)? {
        output::note(format_args!("The checksums are in {}.", file.display()));
    }
    Ok(exit)
}

/// Unpacks an attempt's artifacts in `folder` of `top`, and notes their checksums.
async fn unpack(
    client: &Client,
    attempt: AttemptId,
    top: &Path,
    folder: &Path,
    checksums: &mut Checksums,
) -> Result<(), Failure> {
    let mut download = client.artifacts(attempt).await?;
    let into = top.join(folder);
    let name = into.display();

    // Nothing is unpacked until all has arrived.
    std::fs::create_dir_all(&into).with_context(|| format!("cannot make {name}"))?;
    let mut archive =
        tempfile::tempfile_in(&into).with_context(|| format!("cannot write in {name}"))?;
    while let Some(chunk) = download.chunk().await.context("the download broke off")? {
        archive.write_all(&chunk)?;
    }
    archive.rewind()?;
    let unpacked = weft_worker::unpack_download(zstd::Decoder::new(&archive)?, &into);
    unpacked.with_context(|| format!("cannot unpack in {name}"))?;
    archive.rewind()?;
    Ok(checksums.add(folder, zstd::Decoder::new(&archive)?)?)
}
