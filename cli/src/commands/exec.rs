//! `weft exec`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use chrono::Utc;
use serde::Serialize;
use weft_git::{PlanRequest, Repository, Sha};
use weft_pipelines::{Cell, CellId, Context, Event, Plan, Selector};
use weft_protocol::worker::Verdict;
use weft_protocol::{CellStatus, Diagnosis, TestCounts, TestOutcome};
use weft_worker::{LocalResult, LocalRun, LocalSource, Stop};

use crate::cell_name::{self, Named};
use crate::exit::{Exit, Failure};
use crate::interrupts::Interrupts;
use crate::local;
use crate::machine::MachineFlags;
use crate::output::style::{BAD, BOLD, GOOD, paint};
use crate::output::{self, Format, Text, declared, warning, words};

/// Run a cell and its needs on this machine, as a worker would, with no server
#[derive(clap::Args)]
#[command(after_help = "\
It runs in a clean copy of the working tree, which stays as it is. A secret comes from the variable of its name.

Examples:
  weft exec test/sm_90/cuda-12.8
  weft exec build/gfx942/rocm-6.4 --artifacts-into out")]
pub(crate) struct Args {
    /// Its id, or the first parts of it
    cell: String,
    /// The commit to run [default: the working tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// A file that stands for the pipeline
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    /// The branch to plan for [default: the default branch]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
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
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let repository = local::repository()?;
    let (commit, branch, mut plan) = plan_everything(&args, &repository)?;
    let wanted: BTreeSet<CellId> =
        match cell_name::find(&args.cell, &plan.cells, |cell| &cell.id, &plan.skipped)? {
            Named::Planned(shards) => shards.into_iter().map(|shard| shard.id.clone()).collect(),
            Named::Skipped(cell) => {
                return Err(Failure::usage(format_args!(
                    "{} cannot run: {}",
                    cell.id, cell.why
                )));
            }
        };
    plan.keep(|cell| wanted.contains(&cell.id));

    let env = [
        ("EVENT", "manual"),
        ("BRANCH", &branch),
        ("COMMIT", commit.as_str()),
        ("PR", ""),
        ("PR_TITLE", ""),
    ];
    let env = env
        .map(|(name, value)| (format!("WEFT_{name}"), value.to_owned()))
        .into();
    let (data_dir, source) = (
        args.machine.data_dir("exec")?,
        LocalSource {
            repository,
            commit: commit.clone(),
            env,
        },
    );
    let mut here = LocalRun::open(args.machine.config()?, &data_dir, source).await?;
    if let Some((cell, lack)) = plan
        .cells
        .iter()
        .find_map(|cell| Some((&cell.id, here.lack(cell)?)))
    {
        return Err(anyhow::anyhow!(
            "{cell} needs {lack}, and this machine lacks that; see `weft doctor`"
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
    for cell in &plan.cells {
        let failed_need = report
            .cells
            .iter()
            .find(|ran| cell.needs.contains(&ran.id) && ran.status != CellStatus::Passed);
        let ran = match failed_need {
            Some(need) => Ran::without_result(
                cell,
                CellStatus::Blocked,
                Some(format!("{} did not pass", need.id)),
            ),
            None => run_cell(&mut here, cell, &stop, args.format).await?,
        };
        report.cells.push(ran);
    }
    if let Some(folder) = &args.artifacts_into {
        here.unpack_artifacts(plan.cells.iter().map(|cell| &cell.id), folder)?;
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

/// Every cell that can run at all, whichever triggers select it.
fn plan_everything(args: &Args, repository: &Repository) -> Result<(Sha, String, Plan), Failure> {
    let head = match &args.head {
        Some(head) => local::revision(repository, head)?,
        None => local::present_state(repository)?,
    };
    let default = repository.default_branch()?;
    let default_branch = default.as_ref().map_or("main", |(name, _)| name).to_owned();
    let branch = args
        .branch
        .clone()
        .unwrap_or_else(|| default_branch.clone());
    let context = Context {
        default_branch,
        commit: head.to_string(),
        requested: vec!["job=*".parse::<Selector>()?],
        ..Context::new(Event::Manual, &branch, Utc::now().date_naive())
    };
    let pipeline = args
        .pipeline
        .as_deref()
        .map(local::read_pipeline)
        .transpose()?;
    let fallback = default
        .map(|(_, tip)| repository.read_pipeline(&tip))
        .transpose()?
        .flatten();
    let request = PlanRequest {
        tested: head.clone(),
        base: None,
        head: head.clone(),
        pipeline,
        fallback,
        context,
    };
    Ok((
        head,
        branch,
        weft_git::plan(repository, &request)
            .map_err(local::failure)?
            .plan,
    ))
}

async fn run_cell(
    here: &mut LocalRun,
    cell: &Cell,
    stop: &Stop,
    format: Format,
) -> Result<Ran, Failure> {
    output::note(paint(BOLD, format!("Running {}", Text(cell.id.as_str()))));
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
    let show = |bytes: &[u8]| match format.json {
        true => drop(std::io::Write::write_all(&mut std::io::stderr(), bytes)),
        false => drop(output::bytes(bytes)),
    };
    let mut retries = 0..cell.spec.retries;
    loop {
        let LocalResult { outcome, tests } = here.run(cell, secrets.clone(), stop, show).await?;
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
        format!(
            "\n{} {status}{}{detail}",
            Text(ran.id.as_str()),
            declared(report.declared)
        )
    };
    report.cells.iter().map(line).collect()
}
