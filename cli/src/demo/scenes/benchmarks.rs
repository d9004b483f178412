//! A benchmark slows down on one architecture.

use anyhow::{Result, ensure};
use weft_demo::github::State;
use weft_demo::sample;
use weft_protocol::{CellBenchmarks, Run, RunEvent, RunStatus};

use crate::demo::Stage;
use crate::demo::story::{tell, until};
use crate::output::benchmarks;

pub(super) async fn play(stage: &Stage) -> Result<()> {
    tell(
        "A pull request doubles the tiles of the transpose. Fewer blocks now fit in Turing's shared memory. The times are the simulator's.",
    )?;
    let pull = stage
        .repo
        .open_pull("Transpose in larger tiles", sample::LARGER_TILES)
        .await?;
    let run = stage
        .outcome(RunEvent::PullRequest, &pull.head(), RunStatus::Passed)
        .await?;
    stage.gate(&pull.head(), State::Passed).await?;

    tell(
        "History only raises the suspicion. Weft runs the base and the change in turn on one GPU, and then comments:",
    )?;
    let changed = changed_on_turing(stage, &run).await?;
    tell(benchmarks::in_brief(run.head.id, &changed))?;
    let comment = async || Ok(pull.replies().concat().contains("| slower |").then_some(()));
    until("the comment on the pull request", comment).await?;

    let merged = pull.merge().await?;
    let run = stage
        .outcome(RunEvent::Push, &merged, RunStatus::Passed)
        .await?;
    changed_on_turing(stage, &run).await?;
    tell(format_args!(
        "It is merged all the same, and the chart of main shows the step: {}/repos/{}/benchmarks/history?name=transpose/4096",
        stage.url(),
        stage.name
    ))
}

/// Waits for a run's benchmarks to settle. Only the transpose may have changed, and on Turing alone.
async fn changed_on_turing(stage: &Stage, run: &Run) -> Result<Vec<CellBenchmarks>> {
    let cells = until("the comparison of the benchmarks", async || {
        let cells = CellBenchmarks::of_all(&stage.client.run(run.head.id).await?.cells);
        Ok(cells
            .iter()
            .all(|cell| cell.benchmarks.settled)
            .then_some(cells))
    });
    let changed = CellBenchmarks::only_notable(cells.await?);
    let is_as_told = |only: &CellBenchmarks| {
        let slower = only.benchmarks.slower.iter().map(|it| &it.benchmark.name);
        only.cell.as_str().starts_with("bench/sm_75") && slower.eq(["transpose/4096"])
    };
    ensure!(
        matches!(&changed[..], [only] if is_as_told(only)),
        "the comparison went astray: {changed:?}"
    );
    Ok(changed)
}
