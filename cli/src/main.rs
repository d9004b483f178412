//! The `weft` binary: arguments, terminal output and exit codes.

mod cell_name;
mod commands;
mod connection;
mod demo;
mod exit;
mod export;
mod interrupts;
mod local;
mod logging;
mod machine;
mod output;
mod progress;
mod settings;
mod values;

use std::process::ExitCode;

use clap::Parser;

/// A CI matrix orchestrator for GPU codebases
#[derive(Parser)]
#[command(
    name = "weft",
    version,
    max_term_width = 120,
    after_help = "\
Exit codes: 0 yes, 1 no, 2 bad usage or a bad pipeline, 3 could not find out.

Examples:
  weft demo      the whole system on this machine
  weft init      write a pipeline for this repository
  weft plan      see what your change would run"
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    weft_worker::serve_if_helper();
    let command = settings::parse::<Cli>().command;
    // An error only means that a provider is there already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    // A worker mostly waits for its jobs. A thread for each core of a large machine would only cost memory and wake-ups.
    let mut runtime = match command {
        commands::Command::Worker(_) => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    exit::conclude(
        runtime
            .enable_all()
            .build()
            .map_err(Into::into)
            .and_then(|runtime| {
                let outcome = runtime.block_on(command.run());
                // Dropping the runtime would wait for any blocking call in flight, such as a long fetch.
                runtime.shutdown_background();
                outcome
            }),
    )
}
