//! `weft replay`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::thread;

use chrono::Utc;
use itertools::Itertools;
use serde::Serialize;
use weft_git::{PipelineFile, PlanError, PlanRequest, Repository, Sha};
use weft_pipelines::{Context, Event, Plan};

use crate::exit::{Exit, Failure};
use crate::local;
use crate::output::style::{DIM, WARN, paint};
use crate::output::{Format, Table, Text, count};

const MOST_COMMITS: i64 = 10_000;
/// Each plan has its own git processes and its own copy of a tree's include graph.
const MOST_THREADS: usize = 4;

/// Show what the pipeline would have run on the last commits, each as a pull request
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  weft replay\n  weft replay -n 500 --head origin/main --pipeline draft.yml"
)]
pub(crate) struct Args {
    /// How many commits, along first parents
    #[arg(
        short = 'n',
        long,
        alias = "commits",
        value_name = "N",
        default_value_t = 50
    )]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MOST_COMMITS))]
    limit: u16,
    /// The newest commit to replay
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// The pipeline to try [default: the working tree's, else that of --head]
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Replay {
    /// Newest first.
    commits: Vec<Commit>,
    /// For each guard that fired, on how many commits.
    guards: BTreeMap<String, usize>,
    #[serde(flatten)]
    total: Size,
}

#[derive(Serialize)]
struct Commit {
    commit: Sha,
    subject: String,
    guards: BTreeSet<String>,
    /// Why the first guarded cell runs.
    why: Option<String>,
    #[serde(flatten)]
    size: Size,
    warnings: Vec<String>,
}

/// The cells planned, against the full matrix: all that the pipeline does not rule out.
#[derive(Default, Serialize)]
struct Size {
    cells: usize,
    full_cells: usize,
    gpu_cells: usize,
    full_gpu_cells: usize,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let repository = local::repository()?;
    let head = local::revision(&repository, &args.head)?;
    let pipeline = local::pipeline_file(&repository, args.pipeline.as_deref(), &head)?;
    let history = repository.first_parents(&head, usize::from(args.limit) + 1)?;
    if history.len() < 2 {
        return Err(Failure::usage(format_args!(
            "{} has no parent, so there is no change to replay; in a shallow clone, run `git fetch --unshallow`",
            head.short()
        )));
    }
    let branch = repository
        .default_branch()?
        .map_or_else(|| "main".to_owned(), |(name, _)| name);
    let context = Context::new(Event::PullRequest, &branch, Utc::now().date_naive());
    let commits = plan_all(&repository, &history, &pipeline, &context).map_err(local::failure)?;
    args.format.show(&Replay::of(commits), Replay::report)?;
    Ok(Exit::Yes)
}

/// Plans each commit of `history` onto the next.
fn plan_all(
    repository: &Repository,
    history: &[Sha],
    pipeline: &PipelineFile,
    context: &Context,
) -> Result<Vec<Commit>, PlanError> {
    let plan_one = |[head, base]: &[Sha; 2]| {
        let subject = repository.subject(head)?;
        let request = PlanRequest {
            tested: head.clone(),
            base: Some(base.clone()),
            head: head.clone(),
            pipeline: Some(pipeline.clone()),
            fallback: None,
            context: Context {
                title: subject.clone(),
                commit: head.to_string(),
                ..context.clone()
            },
        };
        Ok(Commit::of(
            request.head.clone(),
            subject,
            weft_git::plan(repository, &request)?.plan,
        ))
    };
    let changes: Vec<_> = history.array_windows().collect();
    let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS));
    thread::scope(|scope| {
        let shares = changes.chunks(changes.len().div_ceil(threads));
        let planning: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().copied().map(plan_one).collect::<Vec<_>>()))
            .collect();
        planning
            .into_iter()
            .flat_map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    })
}

impl Commit {
    fn of(commit: Sha, subject: String, plan: Plan) -> Self {
        let spared = || plan.skipped.iter().filter(|cell| !cell.kind.is_ruled_out());
        let gpu_cells = plan.cells.iter().filter(|cell| cell.spec.gpus > 0).count();
        let size = Size {
            cells: plan.cells.len(),
            full_cells: plan.cells.len() + spared().count(),
            gpu_cells,
            full_gpu_cells: gpu_cells + spared().filter(|cell| cell.gpus > 0).count(),
        };
        let guards = plan
            .cells
            .iter()
            .filter_map(|cell| cell.guard.clone())
            .collect();
        let why = plan
            .cells
            .iter()
            .find(|cell| cell.guard.is_some())
            .map(|cell| cell.why.clone());
        Self {
            commit,
            subject,
            guards,
            why,
            size,
            warnings: plan.warnings,
        }
    }

    fn row(&self) -> [String; 5] {
        let Size {
            cells,
            full_cells,
            gpu_cells,
            full_gpu_cells,
        } = self.size;
        let guards = self.guards.iter().join(" ");
        [
            paint(DIM, self.commit.short()),
            format!("{cells}/{full_cells}"),
            format!("{gpu_cells}/{full_gpu_cells}"),
            if guards.is_empty() {
                "-".to_owned()
            } else {
                paint(WARN, Text(&guards))
            },
            Text(&self.subject).shortened(),
        ]
    }
}

impl Replay {
    fn of(commits: Vec<Commit>) -> Self {
        let (mut guards, mut total) = (BTreeMap::new(), Size::default());
        for Commit {
            size,
            guards: fired,
            ..
        } in &commits
        {
            fired
                .iter()
                .for_each(|guard| *guards.entry(guard.clone()).or_default() += 1);
            total.cells += size.cells;
            total.full_cells += size.full_cells;
            total.gpu_cells += size.gpu_cells;
            total.full_gpu_cells += size.full_gpu_cells;
        }
        Self {
            commits,
            guards,
            total,
        }
    }

    fn report(&self) -> String {
        let table = Table::of(
            ["COMMIT", "CELLS", "ON GPUS", "GUARD", "SUBJECT"],
            self.commits.iter().map(Commit::row),
            "",
        );
        let all = self.commits.len();
        let mut lines = vec![table.to_string(), format!("Over {}:", count(all, "commit"))];
        lines.extend(self.guards.iter().map(|(name, fired)| {
            format!("  guard {} fired on {}", Text(name), share(*fired, all))
        }));
        if self.guards.is_empty() {
            lines.push("  no guard fired".to_owned());
        }
        let Size {
            cells,
            full_cells,
            gpu_cells,
            full_gpu_cells,
        } = self.total;
        lines.push(format!(
            "  cells planned, against the full matrix: {}",
            share(cells, full_cells)
        ));
        lines.push(format!(
            "  cells that need a GPU: {}",
            share(gpu_cells, full_gpu_cells)
        ));
        let warned: Vec<&Commit> = self
            .commits
            .iter()
            .filter(|commit| !commit.warnings.is_empty())
            .collect();
        if let Some(first) = warned.first() {
            let (times, warning) = (count(warned.len(), "plan"), Text(&first.warnings[0]));
            lines.push(format!(
                "  warnings in {times} (--json has all), as for {}: {warning}",
                first.commit.short()
            ));
        }
        lines.join("\n")
    }
}

fn share(part: usize, whole: usize) -> String {
    match (100 * part + whole / 2).checked_div(whole) {
        Some(percent) => format!("{part} of {whole} ({percent}%)"),
        None => "none".to_owned(),
    }
}
