//! `weft doctor`.

mod trials;

use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;
use serde_json::json;
use weft_protocol::{GitHubHealth, Gpu, Severity};
use weft_worker::{Capture, Checkup, InstalledToolkit, PoolTrials, Problem, Stop, TrialSettings};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::machine::MachineFlags;
use crate::machine::cluster::{self, ClusterFlags};
use crate::output::style::{BAD, BOLD, DIM, GOOD, WARN, paint};
use crate::output::{Format, Table, Text};
use crate::platform::Interrupts;
use crate::values::period;

/// Show what this machine offers to jobs, what is wrong with it, and how to mend that
#[derive(clap::Args)]
#[command(after_help = "\
It takes the flags of `weft worker`, and exits with 1 if something is broken.

Examples:
  weft doctor --data-dir /var/lib/weft-worker
  weft doctor --run --image my-builder:12.8
  weft doctor --run --engine slurm --pools pools.yml
  weft doctor --capture machine.json
  weft doctor --github")]
pub(crate) struct Args {
    /// Instead, have the server test its GitHub credentials, permissions and recent webhooks; for admins
    #[arg(long)]
    github: bool,
    /// Also compile and run a small kernel on each GPU: on the host, in the sandbox and in a container; or in each pool
    #[arg(long, conflicts_with = "github")]
    run: bool,
    /// The image for the container or the pod, with the GPU's compiler
    #[arg(long, requires = "run")]
    image: Option<String>,
    /// How long each pool's job may wait to start
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = period)]
    max_wait: Duration,
    /// Also save what detection read, less serial numbers and host names, for a bug report
    #[arg(long, value_name = "FILE", conflicts_with = "github")]
    capture: Option<PathBuf>,
    /// Instead, show what this release detects in such a file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["github", "run", "capture"])]
    replay: Option<PathBuf>,
    /// Run one pool's trials, inside the cluster's job
    #[arg(long, hide = true)]
    for_launcher: Option<String>,
    /// That job is a pod
    #[arg(long, hide = true, requires = "for_launcher")]
    in_image: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    machine: MachineFlags,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    if args.github {
        let health = args.server.client()?.github_health().await?;
        args.format.show(&health, github_report)?;
        return Ok(
            if health
                .checks
                .iter()
                .any(|it| it.severity == Severity::Problem)
            {
                Exit::No
            } else {
                Exit::Yes
            },
        );
    }
    if let Some(file) = &args.replay {
        let found = Capture::read(file).map_err(Failure::Usage)?.replay().await;
        let lines = found.iter().map(|line| Text(line)).join("\n");
        args.format.show(&json!({"found": found}), |_| lines)?;
        return Ok(Exit::Yes);
    }
    let (data_dir, host) = (args.machine.data_dir("worker")?, args.machine.config()?);
    if let Some(request) = &args.for_launcher {
        weft_worker::try_in_cluster_job(request, host, &data_dir, &stop_on_signal()?).await?;
        return Ok(Exit::Yes);
    }
    if let Some(file) = &args.capture {
        Capture::take(&host.system_root).await?.write(file)?;
        eprintln!(
            "Saved what detection read in {}. Look it over before you share it.",
            file.display()
        );
    }
    let stop = args.run.then(stop_on_signal).transpose()?;
    let settings = stop.map(|stop| TrialSettings {
        image: args.image,
        stop,
    });
    if let Some(settings) = &settings
        && let Some(scheduler) = args.cluster.scheduler(&host)?
    {
        let config = PoolTrials {
            scheduler,
            pools: args.cluster.pools,
            url: args.server.url(),
            shared: data_dir,
            wait: args.max_wait,
            settings: settings.clone(),
        };
        trials::log_warnings();
        let tried = weft_worker::try_pools(config)
            .await
            .map_err(cluster::failure)?;
        args.format
            .show(&json!({"trials": tried}), |_| trials::report(&tried))?;
        return Ok(if trials::any_failed(&tried) {
            Exit::No
        } else {
            Exit::Yes
        });
    }
    let checkup = weft_worker::doctor(host, &data_dir, settings.as_ref()).await?;
    args.format.show(&checkup, report)?;
    let is_broken = checkup.problems.iter().any(|problem| problem.serious)
        || trials::any_failed(&checkup.trials);
    Ok(if is_broken { Exit::No } else { Exit::Yes })
}

/// Lets Ctrl-C end the trials' jobs before it ends this process.
fn stop_on_signal() -> std::io::Result<Stop> {
    let (mut interrupts, stop) = (Interrupts::listen()?, Stop::default());
    let handle = stop.clone();
    tokio::spawn(async move {
        interrupts.next().await;
        handle.now();
    });
    Ok(stop)
}

fn github_report(health: &GitHubHealth) -> String {
    let rows = health.checks.iter().map(|check| {
        let style = match check.severity {
            Severity::Good => GOOD,
            Severity::Warning => WARN,
            Severity::Problem => BAD,
        };
        [
            Text(&check.subject).to_string(),
            paint(style, check.severity),
            Text(&check.detail).to_string(),
        ]
    });
    format!(
        "GitHub at {}\n{}",
        Text(&health.api_url),
        Table::of(["SUBJECT", "STATE", "FINDING"], rows, "")
    )
}

fn report(checkup: &Checkup) -> String {
    let machine = &checkup.machine;
    let declared = if machine.declared { " (declared)" } else { "" };
    let sections = [
        (
            "GPUs",
            machine.gpus.iter().map(|one| gpu(one) + declared).collect(),
        ),
        (
            "Toolkits",
            checkup
                .toolkits
                .iter()
                .map(|one| toolkit(one) + declared)
                .collect(),
        ),
        (
            "Containers",
            checkup.container_engine.iter().cloned().collect(),
        ),
        ("Sandbox", checkup.sandbox.iter().cloned().collect()),
        ("Tags", vec![machine.tags.join(", ")]),
    ];
    let section = |(title, lines): (&str, Vec<String>)| {
        let lines: Vec<String> = lines.iter().map(|line| Text(line).to_string()).collect();
        let lines = if lines.is_empty() {
            paint(DIM, "none")
        } else {
            lines.join(&format!("\n{:12}", ""))
        };
        format!("{}{lines}\n", paint(BOLD, format!("{title:12}")))
    };
    let problems: String = checkup.problems.iter().map(problem).collect();
    let problems = if problems.is_empty() && !trials::any_failed(&checkup.trials) {
        format!("\n{}\n", paint(GOOD, "No problems found."))
    } else {
        problems
    };
    let tried =
        (!checkup.trials.is_empty()).then(|| format!("\n{}", trials::report(&checkup.trials)));
    sections.map(section).concat() + &problems + &tried.unwrap_or_default()
}

fn gpu(gpu: &Gpu) -> String {
    let facts = [
        Some(gpu.arch.clone()),
        gpu.product.clone(),
        gpu.memory_mib.map(|size| format!("{size} MiB")),
        gpu.driver
            .as_ref()
            .map(|version| format!("driver {version}")),
        gpu.quarantine.as_ref().map(|_| "quarantined".to_owned()),
    ];
    format!("{}: {}", gpu.id, facts.into_iter().flatten().join(", "))
}

fn toolkit(toolkit: &InstalledToolkit) -> String {
    let place = toolkit
        .root
        .as_ref()
        .map(|root| format!(" in {}", root.display()))
        .unwrap_or_default();
    format!(
        "{} {}{place}",
        toolkit.vendor.toolkit_title(),
        toolkit.version
    )
}

fn problem(problem: &Problem) -> String {
    let label = if problem.serious {
        paint(BAD, "error:")
    } else {
        paint(WARN, "note: ")
    };
    format!(
        "\n{label} {}\n       {}\n",
        Text(&problem.what),
        Text(&problem.fix)
    )
}
