//! The `weft` binary: arguments, terminal output and exit codes.

mod commands;
mod exit;

use std::process::ExitCode;

use clap::Parser;

/// A CI matrix orchestrator for GPU codebases
#[derive(Parser)]
#[command(name = "weft", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Completions(commands::completions::Args),
}

#[tokio::main]
async fn main() -> ExitCode {
    exit::conclude(match Cli::parse().command {
        Command::Completions(args) => commands::completions::run(args).await,
    })
}
