//! Results per test, and what they mean. Findings come in a task of their own once a run has ended, so they explain a
//! verdict and never change it.

mod baseline;
mod benchmarks;
mod bisect;
mod compare;
mod export;
mod findings;
mod flaky;
mod health;
mod history;
mod kernels;
mod pattern;
mod savings;
mod standing;
mod store;
mod summary;
mod usage;
mod view;
mod workarounds;

use serde::{Deserialize, Serialize};
use weft_protocol::{RepoId, Run, RunEvent, RunId, RunStatus};

pub(crate) use baseline::runs_on;
pub(crate) use benchmarks::{
    BenchmarkTask, MAX_BENCHMARK_NAMES, add_benchmark_changes, attempt_benchmarks,
    benchmark_history, benchmarks_between, drop_benchmarks, figures_in_markdown, find_benchmarks,
    notable_benchmarks, review_benchmarks, store_benchmarks, store_rounds,
};
pub(crate) use bisect::reproduces;
pub(crate) use compare::{Change, compare};
pub(crate) use export::export;
pub(crate) use flaky::flaky_tests;
pub(crate) use health::{branches, heat_map};
pub(crate) use history::{find_tests, test_history};
pub(crate) use kernels::{
    add_kernel_changes, drop_unused_kernels, kernel_changes, store_kernel_set, store_kernels,
};
pub(crate) use standing::{BranchCells, forget_standing, record_standing};
pub(crate) use store::{keep_tests, store_tests, test_id};
pub(crate) use usage::usage;
pub(crate) use view::{attach, attempt_tests};
pub(crate) use workarounds::workarounds;

use crate::platform::Platform;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::{Lane, Next, Place, Task, Track, Try};
use crate::runs::{self, RunRecord};
use crate::services::Services;

/// After this many failures in a row, a run goes without findings.
const TRIES: u32 = 3;

/// The tasks of this module.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub(crate) enum AnalysisTask {
    /// Takes in what a run's baseline and bisect runs have shown, and starts the next ones.
    Explain {
        repo: RepoId,
        run: RunId,
    },
    DateWorkarounds {
        repo: RepoId,
        run: RunId,
    },
}

impl Task for AnalysisTask {
    fn place(&self) -> Place {
        match self {
            Self::Explain { repo, run } => {
                Place::new(Lane::Work, *repo, format!("explain {run}")).on(Track::Slow)
            }
            Self::DateWorkarounds { repo, run } => {
                Place::new(Lane::Upkeep, *repo, format!("workarounds {run}"))
            }
        }
    }
}

impl AnalysisTask {
    pub(crate) async fn perform(self, services: &Services) -> Result<Next> {
        match self {
            Self::Explain { run, .. } => {
                reconsider(services, run).await?;
                if bisect::advance(services, run).await? {
                    reconsider(services, run).await?;
                }
            }
            Self::DateWorkarounds { run, .. } => workarounds::date(services, run).await?,
        }
        Ok(Next::Done)
    }
}

/// What has been found out about a run. `wiring` says who reacts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub(crate) enum Event {
    /// Bisection has found the commit that broke a cell.
    CulpritFound { repo: RepoId, run: RunId },
    /// What is known of its benchmarks may have changed.
    BenchmarksCompared { repo: RepoId, run: RunId },
}

impl Task for Event {
    fn place(&self) -> Place {
        let (repo, key) = match self {
            Self::CulpritFound { repo, run } => (repo, format!("culprits {run}")),
            Self::BenchmarksCompared { repo, run } => (repo, format!("steps {run}")),
        };
        Place::new(Lane::Outbox, *repo, key)
    }
}

/// The outline of a run, with its tests and findings.
pub(crate) async fn run(platform: &Platform, id: RunId) -> Result<Run> {
    let (mut run, _) = runs::outline(platform, id).await?;
    attach(platform, &mut run).await?;
    Ok(run)
}

/// Gives a run that has ended its findings and its final summary, and starts the runs that would explain more.
pub(crate) async fn on_end(platform: &Platform, id: RunId, history: Try) -> Result<()> {
    review_benchmarks(platform, id).await?;
    // This can take seconds, so it is done before the run is locked. Findings matter more, and do not wait for a retry.
    if let Err(error) = kernels::record(platform, id).await {
        tracing::error!(
            run = id.0,
            "a run's kernels were not compared: {}",
            error.into_message()
        );
    }
    let explained = async {
        runs::record_times(platform, id).await?;
        explain_end(platform, id).await
    };
    match explained.await {
        Err(error) if history.failures + 1 >= TRIES && !matches!(error, Error::Unavailable(_)) => {
            tracing::error!(
                run = id.0,
                "a run goes without findings: {}",
                error.into_message()
            );
            let mut tx = platform.begin().await?;
            runs::lock(&mut tx, id).await?.set_explanation(None).await?;
            tx.commit().await
        }
        outcome => outcome,
    }
}

async fn explain_end(platform: &Platform, id: RunId) -> Result<()> {
    let mut tx = platform.begin().await?;
    let mut locked = runs::lock(&mut tx, id).await?;
    let run = locked.record().clone();
    if !run.head.status.is_finished() {
        return Ok(());
    }
    if let Some(parent) = run.parent {
        // A parent is locked before its children, so this cannot be done here.
        locked.tx().enqueue(AnalysisTask::Explain {
            repo: run.repo,
            run: parent,
        });
    }
    if !has_results(&run) {
        bisect::abandon(locked.tx(), id).await?;
        return tx.commit().await;
    }
    let explained = findings::record(&mut locked).await?;
    let mut removable = Vec::new();
    if run.event.tests_branch() {
        bisect::begin(locked.tx(), &run, &explained).await?;
        removable = workarounds::record(locked.tx(), &run).await?;
    } else if run.event == RunEvent::PullRequest && !run.head.superseded {
        baseline::start(&mut locked, &explained).await?;
    }
    savings::record(locked.tx(), &run).await?;
    let sentence = match run.head.status {
        RunStatus::Passed => summary::of_passed(locked.tx(), &run, &explained, &removable).await?,
        _ => summary::of_failed(locked.tx(), &run, &explained).await?,
    };
    locked.set_explanation(sentence).await?;
    tx.commit().await
}

/// Whether the run has ended by its cells' results.
fn has_results(run: &RunRecord) -> bool {
    run.head.plan.is_some() && matches!(run.head.status, RunStatus::Passed | RunStatus::Failed)
}

/// Judges a run's failures again, now that more is known of the commits before it.
async fn reconsider(platform: &Platform, id: RunId) -> Result<()> {
    let mut tx = platform.begin().await?;
    let mut locked = runs::lock(&mut tx, id).await?;
    let run = locked.record().clone();
    if has_results(&run) && !run.is_explaining {
        let explained = findings::record(&mut locked).await?;
        let sentence = summary::of_failed(locked.tx(), &run, &explained).await?;
        locked.set_explanation(sentence).await?;
    }
    tx.commit().await
}
