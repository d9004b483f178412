//! Pull requests for which nothing runs, and which get an answer all the same.

use anyhow::{Result, ensure};
use weft_demo::github::{NewPull, OUTSIDER, State};
use weft_protocol::{RunEvent, RunStatus};

use crate::demo::Stage;
use crate::demo::story::{tell, until};

pub(super) async fn play(stage: &Stage) -> Result<()> {
    let docs = stage
        .repo
        .open_pull(
            "Explain the CUDA requirements",
            &[("docs/cuda.md", "# CUDA\n")],
        )
        .await?;
    tell(format_args!(
        "Pull request #{} changes only documentation.",
        docs.number()
    ))?;
    let run = stage
        .outcome(RunEvent::PullRequest, &docs.head(), RunStatus::Passed)
        .await?;
    ensure!(
        run.cells.is_empty(),
        "{} cells ran for documentation",
        run.cells.len()
    );
    stage.gate(&docs.head(), State::Passed).await?;

    let from_fork = NewPull {
        title: "Try smaller blocks",
        fork: true,
        ..NewPull::default()
    };
    let fork = stage
        .repo
        .open(
            from_fork,
            &[("src/tuning.h", "#pragma once\n\n#define BLOCK_THREADS 64\n")],
        )
        .await?;
    tell(format_args!(
        "Pull request #{} comes from a fork. Its author comments `/weft approve`.",
        fork.number()
    ))?;
    let comment = fork
        .comment(OUTSIDER, &format!("/weft approve {}", fork.head()))
        .await?;
    let reaction = until("Weft's answer", async || Ok(fork.reactions(comment).pop())).await?;
    ensure!(reaction == "-1", "Weft reacted with {reaction}");
    tell("Weft refuses: that takes write access. The run waits for you, in the dashboard.")?;
    stage.sum_up(
        &stage
            .outcome(
                RunEvent::PullRequest,
                &fork.head(),
                RunStatus::AwaitingApproval,
            )
            .await?,
    )
}
