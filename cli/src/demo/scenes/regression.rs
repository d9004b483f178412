//! A failure on a branch is announced, and traced to its commit.

use anyhow::{Result, ensure};
use weft_demo::chat::Chat;
use weft_demo::github::Pull;
use weft_demo::sample;
use weft_protocol::{AddReceiver, BisectionStatus, RunEvent, RunStatus};

use crate::demo::Stage;
use crate::demo::story::{cell, tell, until};
use crate::output::Text;

pub(super) async fn play(stage: &Stage) -> Result<()> {
    let chat = Chat::start().await?;
    let receiver = AddReceiver {
        url: chat.url().to_owned(),
        events: Vec::new(),
        repo: None,
    };
    let receiver = stage.client.add_receiver(&receiver).await?.receiver;
    tell(
        "A pull request is merged untested, between two other commits. Only the last of the three is run.",
    )?;
    let repo = &stage.repo;
    let (pull, culprit, tip) = merge_three(stage).await?;
    let run = stage
        .outcome(RunEvent::Push, &tip, RunStatus::Failed)
        .await?;
    stage.sum_up(&run)?;
    hear(&chat, "branch_broken").await?;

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

    hear(&chat, "culprit_found").await?;
    let comment = until("the comment on the pull request", async || {
        Ok(pull
            .replies()
            .into_iter()
            .find(|reply| reply.contains("weft exec")))
    });
    let comment = comment.await?;
    let heading = comment.lines().find_map(|line| line.strip_prefix("### "));
    tell(format_args!(
        "#{} gets a comment with the failure, and how to reproduce it: \"{}\".",
        pull.number(),
        Text(heading.unwrap_or_default())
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
    )?;
    hear(&chat, "branch_fixed").await?;
    Ok(stage.client.remove_receiver(receiver.id).await?)
}

/// Puts three commits on `main` before Weft hears of any. Gives the pull request that breaks it, its commit, and the tip.
async fn merge_three(stage: &Stage) -> Result<(Pull, String, String)> {
    let repo = &stage.repo;
    stage.github.faults(|faults| faults.hold_deliveries = true);
    repo.push(
        "main",
        "Describe the launch settings",
        &[("docs/launch.md", "# Launch settings\n")],
    )
    .await?;
    let pull = repo
        .open_pull("Keep more threads resident", sample::TURING_REGRESSION)
        .await?;
    let culprit = pull.merge().await?;
    let tip = repo
        .push(
            "main",
            "Describe occupancy",
            &[("docs/occupancy.md", "# Occupancy\n")],
        )
        .await?;
    stage.github.release_deliveries().await;
    Ok((pull, culprit, tip))
}

async fn hear(chat: &Chat, event: &str) -> Result<()> {
    let text = until(&format!("the notice {event}"), async || {
        Ok(chat.texts(event).pop())
    })
    .await?;
    tell(format_args!("The team's chat hears: {}", Text(&text)))
}
