//! The story. Each scene acts as people would, tells what Weft made of it, and fails if that is not what it should be.
//! Each leaves `main` passing.

mod benchmarks;
mod binaries;
mod branches;
mod flaky;
mod guard;
mod picks;
mod regression;
mod tag;
mod visitors;

use anyhow::{Context, Result};

use super::Stage;
use crate::output;
use crate::output::style::{BOLD, paint};

pub(crate) async fn play(stage: &Stage) -> Result<()> {
    scene(
        "A GPU library builds and tests on NVIDIA and AMD",
        branches::first_push(stage),
    )
    .await?;
    scene("A CUDA change breaks the AMD build", guard::play(stage)).await?;
    scene(
        "A build succeeds, for the wrong GPU",
        binaries::proof(stage),
    )
    .await?;
    scene(
        "A change for Hopper is tested on Hopper alone",
        binaries::hopper_only(stage),
    )
    .await?;
    scene("A release branch is cut", branches::release(stage)).await?;
    scene("A test is flaky", flaky::play(stage)).await?;
    scene(
        "One commit among several breaks Turing",
        regression::play(stage),
    )
    .await?;
    scene(
        "A batch of cherry-picks breaks Turing on the release branch",
        picks::play(stage),
    )
    .await?;
    scene("A benchmark slows down on Turing", benchmarks::play(stage)).await?;
    scene("Changes that should use no GPU", visitors::play(stage)).await?;
    scene("The release is tagged", tag::play(stage)).await
}

async fn scene(title: &str, scene: impl Future<Output = Result<()>>) -> Result<()> {
    output::line(format_args!("\n{}", paint(BOLD, title)))?;
    Box::pin(scene).await.with_context(|| title.to_owned())
}
