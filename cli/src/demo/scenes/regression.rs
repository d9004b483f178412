//! A failure on a branch is traced to its commit.

use anyhow::{Result, ensure};
use weft_demo::sample;
use weft_protocol::{BisectionStatus, RunEvent, RunStatus};

use crate::demo::Stage;
use crate::demo::story::{cell, tell, until};
use crate::output::Text;

const SIDE_BRANCH: &str = "tuning";

pub(super) async fn play(stage: &Stage) -> Result<()> {
    tell("Three commits reach main in one push, so only the last is tested.")?;
    let repo = &stage.repo;
    repo.push(
        SIDE_BRANCH,
        "Describe the launch settings",
        &[("docs/launch.md", "# Launch settings\n")],
    )
    .await?;
    let culprit = repo
        .push(
            SIDE_BRANCH,
            "Keep more threads resident",
            sample::TURING_REGRESSION,
        )
        .await?;
    let tip = repo
        .push(
            SIDE_BRANCH,
            "Describe occupancy",
            &[("docs/occupancy.md", "# Occupancy\n")],
        )
        .await?;
    repo.create_branch("main", &tip).await?;
    let run = stage
        .outcome(RunEvent::Push, &tip, RunStatus::Failed)
        .await?;
    stage.sum_up(&run)?;

    let search = until("the search for the commit", async || {
        let search = cell(&stage.client.run(run.head.id).await?, "test/sm_75")?
            .bisection
            .clone();
        Ok(search.filter(|search| search.status != BisectionStatus::Running))
    });
    let search = search.await?;
    ensure!(
        search
            .culprit
            .is_some_and(|found| found.commit.as_str() == culprit),
        "the search went astray: {}",
        search.why
    );
    tell(format_args!(
        "Weft bisects that one cell. {}",
        Text(&search.why)
    ))?;

    tell("The commit is reverted.")?;
    let revert = repo
        .push(
            "main",
            "Revert \"Keep more threads resident\"",
            sample::TURING_REVERT,
        )
        .await?;
    stage.sum_up(
        &stage
            .outcome(RunEvent::Push, &revert, RunStatus::Passed)
            .await?,
    )
}
