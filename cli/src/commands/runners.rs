//! `weft runners`.

use std::collections::BTreeMap;

use weft_protocol::{ArchQueue, Runner, RunnerName, RunnerState};

use crate::connection::Connection;
use crate::exit::{Exit, Failure};
use crate::output::style::{BUSY, DIM, GOOD, WARN, paint};
use crate::output::{self, Format, Table, Text, ago, declared};

/// List the runners, or take one out of service and back
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  weft runners\n  weft runners queue\n  weft runners drain h100-1"
)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    server: Connection,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the cells that wait for a runner now, by architecture, with the worst first
    #[command(after_help = "Example:\n  weft runners queue")]
    Queue,
    /// Let a runner finish its jobs, and give it no more
    #[command(after_help = "Example:\n  weft runners drain h100-1")]
    Drain {
        /// From `weft runners`
        name: String,
    },
    /// Give a runner jobs again, and release its quarantined GPUs
    #[command(after_help = "Example:\n  weft runners resume h100-1")]
    Resume {
        /// From `weft runners`
        name: String,
    },
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let client = args.server.client()?;
    match args.action {
        None => args
            .format
            .show(&client.runners().await?, |runners| report(runners))?,
        Some(Action::Queue) => args.format.show(&client.queue().await?, |queues| {
            let headings = ["WAITING FOR", "CELLS", "OLDEST QUEUED", "RUNNERS"];
            Table::of(
                headings,
                queues.iter().map(queue_row),
                "No cell is waiting for a runner.",
            )
        })?,
        Some(Action::Drain { name }) => {
            client
                .drain_runner(&RunnerName { name: name.clone() })
                .await?;
            output::note(format_args!(
                "{} finishes its jobs, and gets no more.",
                Text(&name)
            ));
        }
        Some(Action::Resume { name }) => {
            client
                .resume_runner(&RunnerName { name: name.clone() })
                .await?;
            output::note(format_args!("{} gets jobs again.", Text(&name)));
        }
    }
    Ok(Exit::Yes)
}

fn report(runners: &[Runner]) -> String {
    let headings = ["RUNNER", "STATE", "JOBS", "GPUS", "TOOLKITS", "TAGS"];
    let if_empty = "No runners yet. Make a token with `weft token create --role worker`, and start `weft worker`.";
    let troubles: String = runners
        .iter()
        .flat_map(troubles)
        .map(|trouble| format!("\n{}", Text(&trouble)))
        .collect();
    format!(
        "{}{troubles}",
        Table::of(headings, runners.iter().map(row), if_empty)
    )
}

fn queue_row(queue: &ArchQueue) -> [String; 4] {
    let runners = match &queue.why {
        Some(why) => paint(
            WARN,
            format!("none for {} of them: {}", queue.stranded, Text(why)),
        ),
        None => format!("{}{}", queue.runners, declared(queue.declared)),
    };
    [
        Text(&queue.name()).to_string(),
        queue.cells.to_string(),
        ago(queue.oldest),
        runners,
    ]
}

fn row(runner: &Runner) -> [String; 6] {
    let machine = &runner.machine;
    let state = match runner.state {
        _ if runner.is_idle_without_healthy_gpu() => paint(WARN, "no healthy GPU"),
        RunnerState::Idle => paint(GOOD, runner.state),
        RunnerState::Busy => paint(BUSY, runner.state),
        RunnerState::Draining | RunnerState::Paused => paint(WARN, runner.state),
        RunnerState::Offline => paint(DIM, format!("offline, seen {}", ago(runner.seen_at))),
    };
    let mut archs = BTreeMap::<&str, usize>::new();
    machine
        .gpus
        .iter()
        .for_each(|gpu| *archs.entry(&gpu.arch).or_default() += 1);
    let gpus = archs
        .iter()
        .map(|(arch, number)| format!("{number}× {arch}"))
        .collect();
    let toolkits = machine
        .toolkits
        .iter()
        .map(|kit| format!("{}-{}", kit.vendor.toolkit_name(), kit.version))
        .collect();
    let list = |items: Vec<String>| {
        if items.is_empty() {
            "-".to_owned()
        } else {
            format!("{}{}", Text(&items.join(", ")), declared(machine.declared))
        }
    };
    let name = format!(
        "{}{}",
        Text(&runner.name),
        if runner.forks { " (forks)" } else { "" }
    );
    let jobs = format!("{}/{}", runner.jobs.len(), machine.slots);
    [
        name,
        state,
        jobs,
        list(gpus),
        list(toolkits),
        Text(&machine.tags.join(", ")).to_string(),
    ]
}

fn troubles(runner: &Runner) -> impl Iterator<Item = String> {
    let paused = runner
        .machine
        .paused
        .iter()
        .map(|why| format!("{} is paused: {why}", runner.name));
    let sick = runner.machine.gpus.iter().filter_map(|gpu| {
        Some(format!(
            "GPU {} of {} is quarantined: {}",
            gpu.id,
            runner.name,
            gpu.quarantine.as_ref()?
        ))
    });
    let offline = runner
        .offline_cause
        .map(|cause| format!("{} is offline: {}", runner.name, cause.in_words()));
    offline.into_iter().chain(paused).chain(sick)
}
