//! `weft worker`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use secrecy::ExposeSecret;
use weft_protocol::worker::AttemptKey;
use weft_protocol::{AttemptId, Engine};
use weft_worker::{AttemptConfig, Config, InvalidPools, LauncherConfig, Scheduler, Stop};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::interrupts::Interrupts;
use crate::logging::Logging;
use crate::machine::MachineFlags;

/// Run jobs on this machine, or hand them to Kubernetes or Slurm
#[derive(clap::Args)]
#[command(after_help = "\
The token comes from WEFT_TOKEN or WEFT_TOKEN_FILE; make one with `weft token create --role worker`.
The first Ctrl-C or TERM lets running jobs finish. The second stops them, and they run elsewhere.

Examples:
  weft worker --url https://weft.example.com
  weft worker --name builder-1 --slots 4 --tag builder --toolkit cuda=12.8:/usr/local/cuda-12.8
  weft worker --engine slurm --pools pools.yml")]
pub(crate) struct Args {
    #[command(flatten)]
    server: Connection,
    /// The runner's name [default: the host's, or the cluster engine's]
    #[arg(long, env = "WEFT_NAME")]
    name: Option<String>,
    /// Jobs at once [default: one for each GPU, and at least one]
    #[arg(long, env = "WEFT_SLOTS", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    slots: Option<u32>,
    /// A tag for `runs_on`, beside its products, system and CPU
    #[arg(
        long = "tag",
        env = "WEFT_TAG",
        value_name = "TAG",
        value_delimiter = ','
    )]
    tags: Vec<String>,
    /// Where jobs run: here, or in a cluster to which this process hands them
    #[arg(long, env = "WEFT_ENGINE", default_value = "host")]
    #[arg(value_parser = PossibleValuesParser::new(["host", "kubernetes", "slurm"]).try_map(|word| word.parse::<Engine>()))]
    engine: Engine,
    /// A cluster's pools, in YAML [default for Kubernetes: discovered from its nodes]
    #[arg(long, env = "WEFT_POOLS", value_name = "FILE")]
    pools: Option<PathBuf>,
    /// For Kubernetes: the image built from Weft's Dockerfile, which brings the worker into each pod
    #[arg(
        long,
        env = "WEFT_WORKER_IMAGE",
        value_name = "IMAGE",
        required_if_eq("engine", "kubernetes")
    )]
    worker_image: Option<String>,
    /// Run just this attempt, whose token is in WEFT_TOKEN
    #[arg(long, hide = true)]
    attempt: Option<AttemptId>,
    /// This process already runs in the attempt's image
    #[arg(long, hide = true, requires = "attempt")]
    in_image: bool,
    #[command(flatten)]
    logging: Logging,
    #[command(flatten)]
    machine: MachineFlags,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let (url, token) = args.server.credentials()?;
    let (data_dir, host) = (args.machine.data_dir("worker")?, args.machine.config()?);
    // Jobs run as this same user, who could otherwise read the token in this process's environment.
    nix::sys::prctl::set_dumpable(false)?;
    args.logging.start();
    let stop = Stop::default();
    // A cluster sends one signal, and kills soon after.
    tokio::spawn(obey(
        Interrupts::listen()?,
        stop.clone(),
        args.attempt.is_none(),
    ));
    if let Some(id) = args.attempt {
        let attempt = AttemptKey {
            id,
            token: token.expose_secret().to_owned(),
        };
        weft_worker::run_attempt(
            AttemptConfig {
                url,
                attempt,
                data_dir,
                host,
                in_image: args.in_image,
            },
            stop,
        )
        .await?;
        return Ok(Exit::Yes);
    }
    let name = match args.name {
        Some(name) => name,
        None if args.engine == Engine::Host => {
            nix::unistd::gethostname()?.to_string_lossy().into_owned()
        }
        None => args.engine.to_string(),
    };
    let tags = args
        .tags
        .iter()
        .map(|tag| tag.trim().to_owned())
        .filter(|tag| !tag.is_empty())
        .collect();
    let scheduler = match args.engine {
        Engine::Host if args.pools.is_some() => {
            return Err(Failure::usage("--pools needs --engine kubernetes or slurm"));
        }
        Engine::Host => {
            weft_worker::run(
                Config {
                    url,
                    token,
                    name,
                    data_dir,
                    slots: args.slots,
                    tags,
                    host,
                },
                stop,
            )
            .await?;
            return Ok(Exit::Yes);
        }
        _ if args.slots.is_some() || !host.gpus.is_empty() || !host.toolkits.is_empty() => {
            return Err(Failure::usage(
                "a cluster's GPUs, toolkits and caps belong in the file that --pools names",
            ));
        }
        Engine::Kubernetes => Scheduler::Kubernetes {
            worker_image: args.worker_image.unwrap_or_default(),
        },
        Engine::Slurm => Scheduler::Slurm,
    };
    match weft_worker::launch(
        LauncherConfig {
            url,
            token,
            name,
            tags,
            pools: args.pools,
            scheduler,
        },
        stop,
    )
    .await
    {
        Err(error) if error.is::<InvalidPools>() => Err(Failure::Usage(error)),
        launched => Ok(launched.map(|()| Exit::Yes)?),
    }
}

async fn obey(mut interrupts: Interrupts, stop: Stop, drain_first: bool) {
    if drain_first {
        interrupts.next().await;
        tracing::info!("finishing the running jobs; a second signal stops them");
        stop.drain();
    }
    interrupts.next().await;
    tracing::info!("stopping, and handing the running jobs back");
    stop.now();
}
