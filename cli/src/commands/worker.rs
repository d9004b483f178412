//! `weft worker`.

use std::time::Duration;

use secrecy::ExposeSecret;
use weft_protocol::worker::AttemptKey;
use weft_protocol::{AttemptId, Engine};
use weft_worker::{AttemptConfig, Config, LauncherConfig, Stop};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::logging::Logging;
use crate::machine::MachineFlags;
use crate::machine::cluster::{self, ClusterFlags};
use crate::platform::Interrupts;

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
    #[command(flatten)]
    cluster: ClusterFlags,
    /// Run just this attempt, whose token is in WEFT_TOKEN
    #[arg(long, hide = true)]
    attempt: Option<AttemptId>,
    /// This process already runs in the attempt's image
    #[arg(long, hide = true, requires = "attempt")]
    in_image: bool,
    /// The seconds after which the cluster stops the attempt's job
    #[arg(long, hide = true, env = "WEFT_CLUSTER_TIME_LIMIT")]
    cluster_time_limit: Option<u64>,
    #[command(flatten)]
    logging: Logging,
    #[command(flatten)]
    machine: MachineFlags,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let (url, token) = args.server.credentials()?;
    let (data_dir, host) = (args.machine.data_dir("worker")?, args.machine.config()?);
    weft_worker::hide_from_jobs()?;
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
                time_limit: args.cluster_time_limit.map(Duration::from_secs),
            },
            stop,
        )
        .await?;
        return Ok(Exit::Yes);
    }
    let name = match args.name {
        Some(name) => name,
        None if args.cluster.engine == Engine::Host => weft_worker::host_name()?,
        None => args.cluster.engine.to_string(),
    };
    let tags = args
        .tags
        .iter()
        .map(|tag| tag.trim().to_owned())
        .filter(|tag| !tag.is_empty())
        .collect();
    let Some(scheduler) = args.cluster.scheduler(&host)? else {
        let config = Config {
            url,
            token,
            name,
            data_dir,
            slots: args.slots,
            tags,
            host,
        };
        weft_worker::run(config, stop).await?;
        return Ok(Exit::Yes);
    };
    if args.slots.is_some() {
        return Err(Failure::usage(cluster::BELONGS_IN_POOLS));
    }
    let config = LauncherConfig {
        url,
        token,
        name,
        tags,
        pools: args.cluster.pools,
        scheduler,
    };
    let launched = weft_worker::launch(config, stop).await;
    launched.map(|()| Exit::Yes).map_err(cluster::failure)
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
