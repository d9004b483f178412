//! What Weft learns from the GPU code that a build makes.

use anyhow::{Context, Result, ensure};
use weft_demo::sample;
use weft_pipelines::Vendor;
use weft_protocol::{CellStatus, Run, RunEvent, RunStatus};

use crate::demo::Stage;
use crate::demo::story::{cell, tell, until};
use crate::output::Text;

pub(super) async fn proof(stage: &Stage) -> Result<()> {
    if stage.real_compilers.is_empty() {
        return tell(
            "This scene is left out: without nvcc or hipcc, there is no GPU code to read.",
        );
    }
    let (path, script) = sample::build_for_fixed_archs();
    let pull = stage
        .repo
        .open_pull("Pin the architectures", &[(path, &script)])
        .await?;
    tell(format_args!(
        "Pull request #{} has the build script ignore the cell's architecture. Every script still exits with 0.",
        pull.number()
    ))?;
    let run = stage
        .outcome(RunEvent::PullRequest, &pull.head(), RunStatus::Failed)
        .await?;
    for vendor in &stage.real_compilers {
        let build = cell(
            &run,
            if *vendor == Vendor::Nvidia {
                "build/sm_90"
            } else {
                "build/gfx1030"
            },
        )?;
        let exit_code = build.attempts.last().and_then(|attempt| attempt.exit_code);
        ensure!(
            build.status == CellStatus::Failed && exit_code == Some(0),
            "{} should have failed for its binaries: {}",
            build.cell.id,
            build.cell.why
        );
        tell(format_args!(
            "{} fails: {}.",
            build.cell.id,
            Text(&build.cell.why)
        ))?;
    }
    stage.sum_up(&run)?;
    pull.close().await
}

pub(super) async fn hopper_only(stage: &Stage) -> Result<()> {
    let pull = stage
        .repo
        .open_pull("Load in batches on Hopper", sample::HOPPER_ONLY)
        .await?;
    tell(format_args!(
        "Pull request #{} changes a kernel under `#if __CUDA_ARCH__ >= 900`. The other GPUs' builds come out the same.",
        pull.number()
    ))?;
    let run = stage
        .outcome(RunEvent::PullRequest, &pull.head(), RunStatus::Passed)
        .await?;
    ensure!(
        tested(&run) == ["sm_90"],
        "only sm_90 should be tested, and not {:?}",
        tested(&run)
    );
    stage.show(&run)?;
    if stage.real_compilers.contains(&Vendor::Nvidia) {
        let built = cell(&run, "build/sm_90")?.binaries.as_ref();
        let built = built.context("the kernels of sm_90 were not compared")?;
        ensure!(
            built.changed.len() == 1,
            "one kernel should have changed: {}",
            built.summary
        );
        // An older nvcc does not mark its spills.
        if built.summary.counts.start_to_spill > 0 {
            let is_about_spills = |reply: &String| reply.contains("to spill");
            until("the comment", async || {
                Ok(pull.replies().into_iter().find(is_about_spills))
            })
            .await?;
            tell(
                "\nThe gate is green, and Weft comments all the same: the kernel starts to spill registers.",
            )?;
        }
    } else {
        tell("\nWhat became of the kernel's registers is left out: that takes nvcc.")?;
    }

    let pull = stage
        .repo
        .open_pull("Explain axpy", sample::COMMENT_ONLY)
        .await?;
    tell(format_args!(
        "\nPull request #{} adds a comment to the same header. No test needs a GPU.",
        pull.number()
    ))?;
    let run = stage
        .outcome(RunEvent::PullRequest, &pull.head(), RunStatus::Passed)
        .await?;
    ensure!(
        tested(&run).is_empty(),
        "nothing should be tested, and not {:?}",
        tested(&run)
    );
    let test = cell(&run, "test/sm_90")?;
    tell(format_args!(
        "{} is {}.",
        test.cell.id,
        Text(&test.cell.why)
    ))?;
    stage.sum_up(&run)
}

/// The architectures on whose GPUs something ran.
fn tested(run: &Run) -> Vec<&str> {
    let ran = run
        .cells
        .iter()
        .filter(|cell| cell.cell.spec.gpus > 0 && !cell.attempts.is_empty());
    ran.filter_map(|cell| cell.cell.arch.as_deref()).collect()
}
