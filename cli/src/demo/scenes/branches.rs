//! Pushes to branches, which later runs are compared with.

use anyhow::{Context, Result, ensure};
use weft_protocol::{RunEvent, RunStatus};

use crate::demo::Stage;
use crate::demo::story::{cell, tell};

pub(super) const RELEASE_BRANCH: &str = "rel-1.0";

pub(super) async fn first_push(stage: &Stage) -> Result<()> {
    tell(
        "A push to main runs the whole matrix. A recorded workaround excuses one test, on gfx90a alone.",
    )?;
    let commit = stage
        .repo
        .push(
            "main",
            "Start a changelog",
            &[("CHANGES.md", "# Changes\n")],
        )
        .await?;
    let run = stage
        .outcome(RunEvent::Push, &commit, RunStatus::Passed)
        .await?;
    let excused = cell(&run, "test/gfx90a")?
        .tests
        .map(|tests| tests.expected_failures);
    ensure!(
        excused == Some(1),
        "gfx90a should have one expected failure, and has {excused:?}"
    );
    stage.show(&run)
}

pub(super) async fn release(stage: &Stage) -> Result<()> {
    tell(format_args!(
        "{RELEASE_BRANCH} starts from main. What has passed on the same tree does not run again."
    ))?;
    stage.repo.create_branch(RELEASE_BRANCH, "main").await?;
    let tip = stage
        .repo
        .tip(RELEASE_BRANCH)
        .context("the branch was not made")?;
    stage.sum_up(
        &stage
            .outcome_on(RELEASE_BRANCH, RunEvent::Push, &tip, RunStatus::Passed)
            .await?,
    )
}
