//! `weft exec`.

mod choice;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use weft_git::Sha;
use weft_pipelines::{Cell, CellId};
use weft_protocol::worker::Verdict;
use weft_protocol::{CellStatus, Diagnosis, TestCounts, TestOutcome};
use weft_worker::{Lack, LocalResult, LocalRun, LocalSource, Stop};

use self::choice::{Choice, Chosen};
use crate::exit::{Exit, Failure};
use crate::local;
use crate::machine::MachineFlags;
use crate::output::style::{BAD, BOLD, GOOD, paint};
use crate::output::{self, Format, Text, declared, warning, words};
use crate::platform::Interrupts;

/// Run a cell and its needs on this machine, as a worker would, with no server
#[derive(clap::Args)]
#[command(after_help = "\
It runs in a clean copy of the working tree, which stays as it is. A secret comes from the variable of its name.

Examples:
  weft exec test/sm_90/cuda-12.8
  weft exec build/gfx942/rocm-6.4 --artifacts-into out
  weft exec test/sm_90/cuda-12.8 --shell")]
pub(crate) struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Run its needs, and then open a shell in place of its scripts
    #[arg(long, conflicts_with = "json")]
    shell: bool,
    /// Unpack the cells' artifacts in this folder
    #[arg(long, alias = "artifacts", value_name = "FOLDER")]
    artifacts_into: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    machine: MachineFlags,
}

#[derive(Serialize)]
struct Report {
    commit: Sha,
    /// The GPUs and toolkits were declared, not detected.
    declared: bool,
    cells: Vec<Ran>,
}

#[derive(Serialize)]
struct Ran {
    id: CellId,
    status: CellStatus,
    why: Option<String>,
    exit_code: Option<i32>,
    tests: TestCounts,
    failed_tests: Vec<String>,
    diagnosis: Option<Diagnosis>,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    outputs: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    benchmarks: Vec<weft_protocol::Measurement>,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let repository = local::repository()?;
    let Chosen {
        commit,
        env,
        cells,
        named,
    } = args.choice.choose(&repository)?;
    if args.shell && named > 1 {
        return Err(Failure::usage(format_args!(
            "that cell has {named} shards; for --shell, name one of them"
        )));
    }
    let (data_dir, source) = (
        args.machine.data_dir("exec")?,
        LocalSource {
            repository,
            commit: commit.clone(),
            env,
        },
    );
    let mut here = LocalRun::open(args.machine.config()?, &data_dir, source).await?;
    if let Some((cell, lack)) = cells
        .iter()
        .find_map(|cell| Some((&cell.id, here.lack(cell)?)))
    {
        let (lack, declare) = match &lack {
            Lack::Gpus(gpus) => (
                gpus.as_str(),
                ", or give `--gpu ARCH` to declare a GPU that is not detected",
            ),
            Lack::ContainerEngine => ("Docker or Podman", ""),
        };
        return Err(anyhow::anyhow!(
            "{cell} needs {lack}, and this machine lacks that; see `weft doctor`{declare}"
        )
        .into());
    }
    let (stop, mut interrupts) = (Stop::default(), Interrupts::listen()?);
    let stopper = stop.clone();
    tokio::spawn(async move {
        interrupts.next().await;
        stopper.now();
    });

    let mut report = Report {
        commit,
        declared: here.is_declared(),
        cells: Vec::new(),
    };
    let mut shell_exit = None;
    for (number, cell) in (1..).zip(&cells) {
        let blocks = |ran: &&Ran| {
            cell.needs.contains(&ran.id) && ran.status != CellStatus::Passed && !cell.spec.always
        };
        let failed_need = report.cells.iter().find(blocks);
        let ran = match failed_need {
            Some(need) => Ran::without_result(
                cell,
                CellStatus::Blocked,
                Some(format!("{} did not pass", need.id)),
            ),
            None if args.shell && number == cells.len() => {
                shell_exit = Some(open_shell(&mut here, cell, &stop).await?);
                break;
            }
            None => run_cell(&mut here, cell, &stop, args.format).await?,
        };
        report.cells.push(ran);
    }
    if let Some(folder) = &args.artifacts_into {
        here.unpack_artifacts(cells.iter().map(|cell| &cell.id), folder)?;
    }
    if let Some(exit) = shell_exit {
        return Ok(exit);
    }
    match args.format.json {
        true => output::json(&report)?,
        false => output::note(summary(&report)),
    }
    let any = |test: fn(CellStatus) -> bool| report.cells.iter().any(|ran| test(ran.status));
    Ok(
        match (
            any(CellStatus::is_script_failure),
            any(|status| status != CellStatus::Passed),
        ) {
            (true, _) => Exit::No,
            (false, true) => Exit::Inconclusive,
            (false, false) => Exit::Yes,
        },
    )
}

/// The cell's secrets that are set here. It warns of the others, and of a missing toolkit.
fn prepare(here: &LocalRun, cell: &Cell) -> BTreeMap<String, String> {
    if let Some(toolkit) = here.missing_toolkit(cell) {
        output::note(warning(&format!(
            "{toolkit} is not installed, so the job gets what is on PATH; see --toolkit"
        )));
    }
    let mut secrets = BTreeMap::new();
    for name in &cell.spec.secrets {
        match std::env::var(name) {
            Ok(value) => drop(secrets.insert(name.clone(), value)),
            Err(_) => output::note(warning(&format!("the secret {name} is not set here"))),
        }
    }
    secrets
}

async fn open_shell(here: &mut LocalRun, cell: &Cell, stop: &Stop) -> Result<Exit, Failure> {
    let greeting = format!("A shell in {}; `exit` leaves it", Text(cell.id.as_str()));
    output::note(paint(BOLD, greeting));
    let secrets = prepare(here, cell);
    let code = here.shell(cell, secrets, stop, show_beside_result).await?;
    Ok(Exit::Code(code.try_into().unwrap_or(u8::MAX)))
}

fn show_beside_result(bytes: &[u8]) {
    std::io::Write::write_all(&mut std::io::stderr(), bytes).ok();
}

async fn run_cell(
    here: &mut LocalRun,
    cell: &Cell,
    stop: &Stop,
    format: Format,
) -> Result<Ran, Failure> {
    output::note(paint(BOLD, format!("Running {}", Text(cell.id.as_str()))));
    let secrets = prepare(here, cell);
    let show = |bytes: &[u8]| match format.json {
        true => show_beside_result(bytes),
        false => drop(output::bytes(bytes)),
    };
    let mut retries = 0..cell.spec.retries;
    loop {
        let LocalResult {
            outcome,
            tests,
            benchmarks,
        } = here.run(cell, secrets.clone(), stop, show).await?;
        let status = match outcome.verdict {
            Verdict::Failed if retries.next().is_some() => {
                output::note(warning("it failed, and runs again"));
                continue;
            }
            Verdict::Passed => CellStatus::Passed,
            Verdict::Failed => CellStatus::Failed,
            Verdict::TimedOut => CellStatus::TimedOut,
            Verdict::Errored => CellStatus::Errored,
            Verdict::HandedBack => {
                return Ok(Ran::without_result(cell, CellStatus::Cancelled, None));
            }
        };
        let failed = tests
            .iter()
            .filter(|test| test.outcome == TestOutcome::Failed);
        return Ok(Ran {
            exit_code: outcome.exit_code,
            tests: tests.iter().map(|test| test.outcome).collect(),
            failed_tests: failed.map(|test| test.name.clone()).collect(),
            diagnosis: outcome.diagnosis,
            warnings: outcome.warnings,
            outputs: outcome.outputs,
            benchmarks,
            ..Ran::without_result(cell, status, outcome.why)
        });
    }
}

impl Ran {
    fn without_result(cell: &Cell, status: CellStatus, why: Option<String>) -> Self {
        let (id, tests) = (cell.id.clone(), TestCounts::default());
        Self {
            id,
            status,
            why,
            exit_code: None,
            tests,
            failed_tests: Vec::new(),
            diagnosis: None,
            warnings: Vec::new(),
            outputs: BTreeMap::new(),
            benchmarks: Vec::new(),
        }
    }
}

fn summary(report: &Report) -> String {
    let line = |ran: &Ran| {
        let status = paint(
            if ran.status == CellStatus::Passed {
                GOOD
            } else {
                BAD
            },
            words(ran.status),
        );
        let tests = Some(ran.tests)
            .filter(|tests| *tests != TestCounts::default())
            .map(|tests| tests.to_string());
        let detail = ran
            .why
            .clone()
            .or(tests)
            .map(|detail| format!(": {}", Text(&detail)))
            .unwrap_or_default();
        let warnings = ran
            .warnings
            .iter()
            .map(|text| format!("\n    {}", warning(text)));
        let warnings: String = warnings.collect();
        let values = match &ran.benchmarks[..] {
            [] => String::new(),
            values => format!(
                "\n{}",
                output::benchmarks::values(values).to_string().trim_end()
            ),
        };
        format!(
            "\n{} {status}{}{detail}{warnings}{values}",
            Text(ran.id.as_str()),
            declared(report.declared)
        )
    };
    report.cells.iter().map(line).collect()
}
