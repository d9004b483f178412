//! A test that fails and then passes on the same code.

use anyhow::{Result, ensure};
use weft_demo::sample;
use weft_protocol::{Finding, RunEvent, RunStatus};

use crate::demo::Stage;
use crate::demo::story::{cell, tell};

pub(super) async fn play(stage: &Stage) -> Result<()> {
    tell(
        "The simulated A100 is late with one copy. The test passes on its retry, and is put on record as flaky.",
    )?;
    std::fs::write(stage.faults.join("sm_80"), "")?;
    let commit = stage
        .repo
        .push("main", "Launch larger blocks", sample::LARGER_BLOCKS)
        .await?;
    let run = stage
        .outcome(RunEvent::Push, &commit, RunStatus::Passed)
        .await?;
    let finding = cell(&run, "test/sm_80")?.finding;
    ensure!(
        finding == Some(Finding::Flaky),
        "the finding on sm_80 is {finding:?}"
    );
    stage.sum_up(&run)
}
