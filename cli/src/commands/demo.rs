//! `weft demo`.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use crate::demo::{Compilers, Stage, scenes};
use crate::exit::{Exit, Failure};
use crate::logging;
use crate::output::style::{BAD, BOLD, GOOD, paint};
use crate::output::{self, Lines};
use crate::platform::Interrupts;

const USUAL_PORT: u16 = 8080;

/// Play a story on the whole system, with a stand-in GitHub and simulated GPUs
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  weft demo\n  weft demo --once --host-compiler")]
pub(crate) struct Args {
    /// Exit after the story, with 0 only if it went as told
    #[arg(long)]
    once: bool,
    /// Use only the host's C compiler, even if nvcc or hipcc is installed
    #[arg(long)]
    host_compiler: bool,
    /// The dashboard's address [default: 127.0.0.1:8080, or any free port]
    #[arg(long, value_name = "HOST:PORT", value_parser = crate::values::address)]
    listen: Option<SocketAddr>,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    logging::start_quietly();
    let mut interrupts = Interrupts::listen()?;
    let compilers = Compilers::find(args.host_compiler).await?;
    output::line(format_args!(
        "Starting a server, its Postgres, a stand-in GitHub and runners.\n{compilers}"
    ))?;
    let listen = args.listen.unwrap_or_else(|| any_address(args.once));
    // Not interruptible: a start that is let finish can be undone in full.
    let stage = Stage::start(listen, &compilers).await?;
    let outcome = tokio::select! {
        outcome = perform(&stage, args.once) => outcome,
        () = interrupts.next() => Ok(if args.once { Exit::Inconclusive } else { Exit::Yes }),
    };
    output::note("Stopping, and removing the demo's folder.");
    stage.strike().await;
    outcome
}

async fn perform(stage: &Stage, once: bool) -> Result<Exit, Failure> {
    output::line(format_args!(
        "\n{} {}",
        paint(BOLD, "Dashboard:"),
        stage.sign_in_url()
    ))?;
    let played = scenes::play(stage).await;
    match &played {
        Ok(()) => output::line(format_args!("\n{}", paint(GOOD, "The story went as told.")))?,
        Err(error) => {
            output::note(format_args!(
                "\n{} {}",
                paint(BAD, "The story went wrong:"),
                Lines(&format!("{error:#}"))
            ));
        }
    }
    if once {
        return Ok(if played.is_ok() { Exit::Yes } else { Exit::No });
    }
    output::line(format_args!(
        "\n{} {}\nFrom another terminal:\n  {}\n  weft runs\n  weft runners\nCtrl-C stops it all, and leaves nothing behind.",
        paint(BOLD, "Dashboard:"),
        stage.sign_in_url(),
        stage.exports()
    ))?;
    std::future::pending().await
}

fn any_address(once: bool) -> SocketAddr {
    let usual = SocketAddr::from((Ipv4Addr::LOCALHOST, USUAL_PORT));
    if !once && TcpListener::bind(usual).is_ok() {
        usual
    } else {
        (Ipv4Addr::LOCALHOST, 0).into()
    }
}
