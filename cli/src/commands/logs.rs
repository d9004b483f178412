//! `weft logs`.

use std::num::NonZeroUsize;
use std::time::Duration;

use weft_protocol::{AttemptId, AttemptStatus, Client, LogRange, RunCell, RunId};

use crate::cell_name;
use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::{self, Text, count, words};
use crate::progress::{Progress, patiently};

const LOOK_EVERY: Duration = Duration::from_millis(500);

/// Print a cell's output, byte for byte
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  weft logs 7 build/gfx90a/rocm-6.4\n  weft logs 7 test/sm_90 -f"
)]
pub(crate) struct Args {
    /// Its number, from `weft runs`
    run: RunId,
    /// Its id, or the first parts of it
    cell: String,
    /// Wait for the cell to start, and keep printing until it ends
    #[arg(short, long)]
    follow: bool,
    /// Which attempt, counted from 1 [default: the latest]
    #[arg(long, value_name = "N")]
    attempt: Option<NonZeroUsize>,
    #[command(flatten)]
    server: Connection,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    match choose_attempt(&client, &args).await? {
        Some(attempt) if args.follow => follow(&client, args.run, attempt).await?,
        Some(attempt) => {
            let mut log = client.log(attempt, &LogRange::default()).await?;
            while let Some(chunk) = log.chunk().await?
                && output::bytes(&chunk)?
            {}
        }
        None => {}
    }
    Ok(Exit::Yes)
}

async fn choose_attempt(client: &Client, args: &Args) -> Result<Option<AttemptId>, Failure> {
    let (mut run, mut progress) = (client.run(args.run).await?, Progress::new());
    loop {
        let planned = run.head.status.is_finished() || !run.cells.is_empty();
        if planned || !args.follow {
            let RunCell {
                cell,
                status,
                attempts,
                result,
                ..
            } = cell_name::in_run(&run, &args.cell)?;
            if let Some(number) = args.attempt {
                let too_few = || {
                    Failure::usage(format!(
                        "{} has had {}",
                        cell.id,
                        count(attempts.len(), "attempt")
                    ))
                };
                return Ok(Some(attempts.get(number.get() - 1).ok_or_else(too_few)?.id));
            }
            let running = attempts
                .last()
                .filter(|attempt| attempt.status == AttemptStatus::Running);
            let standing = format!(
                "{} has no output ({}): {}",
                cell.id,
                words(status),
                cell.why
            );
            if args.follow && running.is_none() && !status.is_finished() {
                progress.update(&standing);
            } else {
                let latest = running
                    .map(|attempt| attempt.id)
                    .or(*result)
                    .or(attempts.last().map(|attempt| attempt.id));
                if latest.is_none() {
                    output::note(Text(&standing));
                }
                return Ok(latest);
            }
        }
        tokio::time::sleep(LOOK_EVERY).await;
        run = patiently(|| client.run(args.run)).await?;
    }
}

/// A stream also ends when its server stops, so the attempt's own state says when the log is whole.
async fn follow(client: &Client, run: RunId, attempt: AttemptId) -> Result<(), Failure> {
    let (mut offset, mut ended) = (0, false);
    loop {
        let range = LogRange {
            offset: Some(offset),
            length: None,
            follow: Some(!ended),
        };
        let mut log = patiently(|| client.log(attempt, &range)).await?;
        loop {
            match log.chunk().await {
                Ok(Some(chunk)) if output::bytes(&chunk)? => offset += chunk.len() as u64,
                Ok(Some(_)) => return Ok(()),
                Ok(None) if ended => return Ok(()),
                Err(error) if ended => return Err(error.into()),
                Ok(None) | Err(_) => break,
            }
        }
        let now = patiently(|| client.run(run)).await?;
        let mut attempts = now.cells.iter().flat_map(|cell| &cell.attempts);
        ended =
            !attempts.any(|other| other.id == attempt && other.status == AttemptStatus::Running);
        if !ended {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}
