//! The values of benchmarks, and what a change did to them. They inform, and never decide a verdict.
//!
//! Once a run has ended, `screen` holds each cell's values against its history. A cell that differs gets a comparison: a
//! child run on the base, in which one runner runs both jobs in turn. A step on a branch is bisected by more of those. All
//! that is known is in the child runs, so whenever one ends, `advance` reads them again.

mod advance;
mod comparisons;
mod history;
mod markdown;
mod releases;
mod report;
mod screen;
mod search;
mod store;
mod view;

use serde::{Deserialize, Serialize};
use weft_protocol::{RepoId, RunEvent, RunId, RunStatus};

pub(crate) use history::{MAX_BENCHMARK_NAMES, benchmark_history, find_benchmarks};
pub(crate) use markdown::{add_benchmark_changes, figures_in_markdown};
pub(crate) use releases::benchmarks_between;
pub(crate) use store::{attempt_benchmarks, drop_benchmarks, store_benchmarks, store_rounds};
pub(super) use view::attach;
pub(crate) use view::notable_benchmarks;

use super::TRIES;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::{Lane, Next, Place, Task, Try};

/// The tasks of this module.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub(crate) enum BenchmarkTask {
    /// Takes in what a run's cells and its comparisons have measured, and starts the next comparisons.
    CompareBenchmarks { repo: RepoId, run: RunId },
}

impl Task for BenchmarkTask {
    fn place(&self) -> Place {
        let Self::CompareBenchmarks { repo, run } = self;
        Place::new(Lane::Work, *repo, format!("benchmarks {run}"))
    }
}

impl BenchmarkTask {
    pub(crate) async fn perform(self, platform: &Platform, history: Try) -> Result<Next> {
        let Self::CompareBenchmarks { run, .. } = self;
        match advance::advance(platform, run).await {
            Err(error)
                if history.failures + 1 >= TRIES && !matches!(error, Error::Unavailable(_)) =>
            {
                let why = error.into_message();
                tracing::error!(run = run.0, "a run's benchmarks were not compared: {why}");
                advance::give_up(platform, run).await?;
            }
            outcome => outcome?,
        }
        Ok(Next::Done)
    }
}

/// Has the benchmarks of a run looked at, when it ends or goes on again, or those of the run that it makes a comparison for.
pub(crate) async fn review_benchmarks(platform: &Platform, id: RunId) -> Result<()> {
    let wanted = sqlx::query!(
        r#"select repo_id, coalesce(parent_id, id) as "run!" from runs r
           where id = $1 and (inputs ? 'comparisons' or parent_id is null and exists (
               select from cells c
               where c.run_id = r.id and (select true from benchmark_values where attempt_id = c.attempt_id limit 1))
               or exists (select from benchmark_reports where run_id = r.id))"#,
        id.0
    );
    if let Some(wanted) = wanted.fetch_optional(&platform.db).await? {
        let (repo, run) = (wanted.repo_id.into(), wanted.run.into());
        let task = BenchmarkTask::CompareBenchmarks { repo, run };
        platform.enqueue(task).await?;
    }
    Ok(())
}

/// Why no cell of such a run is held against its history.
fn why_not_compared(
    event: RunEvent,
    status: RunStatus,
    is_superseded: bool,
) -> Option<&'static str> {
    match event {
        RunEvent::MergeGroup => Some("a merge group only keeps its values"),
        RunEvent::Tag => Some("a tag only keeps its values, for `weft release --since`"),
        RunEvent::Baseline | RunEvent::Bisect => Some("this run only helps to explain another"),
        _ if is_superseded => Some("a newer run has taken this one's place"),
        _ if status == RunStatus::Cancelled => Some("the run was cancelled"),
        _ => None,
    }
}
