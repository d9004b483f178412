//! The `weft` binary: arguments, terminal output and exit codes.

#![cfg_attr(
    not(target_os = "linux"),
    expect(
        dead_code,
        reason = "only the server and the demo use some of the code"
    )
)]

mod cell_name;
mod commands;
mod connection;
#[cfg(target_os = "linux")]
mod demo;
mod exit;
mod export;
mod local;
mod logging;
mod machine;
mod output;
mod platform;
mod progress;
mod settings;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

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
    platform::with_room_on_stack(run)
}

fn run() -> ExitCode {
    let Cli { command } = settings::parse(commands::with_grouped_help(Cli::command()));
    platform::choose_tls_provider();
    if matches!(command, commands::Command::Server(_)) {
        platform::tune_allocator();
    }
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
