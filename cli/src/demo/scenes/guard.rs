//! The main job: the AMD guard stops a change that only NVIDIA can compile.

use anyhow::{Context, Result, ensure};
use weft_demo::github::State;
use weft_demo::sample;
use weft_pipelines::Vendor;
use weft_protocol::{CellStatus, RunEvent, RunStatus};

use crate::demo::Stage;
use crate::demo::story::{cell, tell, until};
use crate::output::Text;

pub(super) async fn play(stage: &Stage) -> Result<()> {
    let pull = stage
        .repo
        .open_pull("Use __dp4a for int8 dot products", sample::NVIDIA_ONLY)
        .await?;
    tell(format_args!(
        "Pull request #{} changes include/dot.h, which a CUDA kernel includes.",
        pull.number()
    ))?;
    let run = stage
        .outcome(RunEvent::PullRequest, &pull.head(), RunStatus::Failed)
        .await?;
    for cell in &run.cells {
        let (id, amd) = (&cell.cell.id, cell.cell.vendor == Some(Vendor::Amd));
        ensure!(
            cell.status
                == if amd {
                    CellStatus::Failed
                } else {
                    CellStatus::Passed
                },
            "{id} is {}",
            cell.status
        );
        ensure!(
            !amd || cell.cell.guard.is_some(),
            "{id} ran, and not for the guard"
        );
    }
    stage.show(&run)?;
    let build = cell(&run, "build/gfx90a")?;
    let log = stage.log(build).await?;
    let error = log
        .lines()
        .find(|line| line.contains("error") && line.contains("__dp4a"));
    let error =
        error.with_context(|| format!("the AMD build failed for another reason:\n{log}"))?;
    tell(format_args!(
        "\nThe pipeline did not ask for AMD. {}",
        Text(&build.why_planned)
    ))?;
    tell(format_args!("The compiler said: {}", Text(error)))?;
    stage.gate(&pull.head(), State::Failed).await?;
    let annotated = async || {
        Ok(stage
            .repo
            .check(&pull.head(), "weft / gfx90a")
            .and_then(|mut it| it.annotations.pop()))
    };
    let note = until("the error on the diff", annotated).await?;
    let path = note["path"].as_str().unwrap_or_default();
    tell(format_args!(
        "The check `weft / gfx90a` marks line {} of {} in the diff.",
        note["start_line"],
        Text(path)
    ))?;

    tell("\nA second push keeps the plain loop for other vendors.")?;
    let fixed = pull
        .push("Keep the loop where __dp4a is missing", sample::PORTABLE)
        .await?;
    stage.sum_up(
        &stage
            .outcome(RunEvent::PullRequest, &fixed, RunStatus::Passed)
            .await?,
    )?;
    stage.gate(&fixed, State::Passed).await?;

    tell("\nIt is merged, and main tests it on AMD too.")?;
    stage.sum_up(
        &stage
            .outcome(RunEvent::Push, &pull.merge().await?, RunStatus::Passed)
            .await?,
    )
}
