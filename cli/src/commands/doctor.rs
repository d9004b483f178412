//! `weft doctor`.

use itertools::Itertools;
use weft_protocol::{GitHubHealth, Gpu, Severity};
use weft_worker::{Checkup, InstalledToolkit, Problem};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::machine::MachineFlags;
use crate::output::style::{BAD, BOLD, DIM, GOOD, WARN, paint};
use crate::output::{Format, Table, Text};

/// Show what this machine offers to jobs, what is wrong with it, and how to mend that
#[derive(clap::Args)]
#[command(after_help = "\
It takes the flags of `weft worker`, and exits with 1 if something is broken.

Examples:
  weft doctor --data-dir /var/lib/weft-worker
  weft doctor --github")]
pub(crate) struct Args {
    /// Instead, have the server test its GitHub credentials, permissions and recent webhooks; for admins
    #[arg(long)]
    github: bool,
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
    let data_dir = args.machine.data_dir("worker")?;
    let checkup = weft_worker::doctor(args.machine.config()?, &data_dir).await?;
    args.format.show(&checkup, report)?;
    Ok(if checkup.problems.iter().any(|problem| problem.serious) {
        Exit::No
    } else {
        Exit::Yes
    })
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
    let problems = if problems.is_empty() {
        format!("\n{}", paint(GOOD, "No problems found."))
    } else {
        problems
    };
    sections.map(section).concat() + &problems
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
