//! Pushes to branches, which later runs are compared with.

use anyhow::{Context, Result, ensure};
use weft_protocol::{RunEvent, RunStatus};

use crate::demo::Stage;
use crate::demo::story::{cell, tell};

pub(super) const RELEASE_BRANCH: &str = "rel-1.0";
pub(super) const CANDIDATE_TAG: &str = "v1.0.0-rc1";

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
    let green = stage.client.green(&stage.name, "main").await?;
    let commit = green.commit.as_ref().with_context(|| green.summary())?;
    tell(format_args!(
        "$ weft green main\n{}\n{RELEASE_BRANCH} starts there. What has passed on the same tree does not run again.",
        green.summary()
    ))?;
    stage
        .repo
        .create_branch(RELEASE_BRANCH, commit.as_str())
        .await?;
    stage.sum_up(
        &stage
            .outcome_on(
                RELEASE_BRANCH,
                RunEvent::Push,
                commit.as_str(),
                RunStatus::Passed,
            )
            .await?,
    )?;
    stage.repo.tag(CANDIDATE_TAG, RELEASE_BRANCH).await?;
    tell(format_args!("It is tagged {CANDIDATE_TAG}."))
}
