//! A release manager validates a batch, drops its culprit, and lands the rest.

use anyhow::{Context, Result, ensure};
use weft_demo::github::{Files, State};
use weft_demo::sample;
use weft_protocol::{PickReport, PickVerdict, RunEvent, RunStatus, StartPick};

use super::branches::RELEASE_BRANCH;
use crate::demo::Stage;
use crate::demo::story::{tell, until};
use crate::output::pick::PickText;
use crate::output::release::Board;
use crate::progress::Progress;

const LABEL: &str = "release:1.0";
const CULPRIT: usize = 1;
const BATCH: [(&str, Files); 4] = [
    (
        "Explain the memory limits",
        &[("docs/memory.md", "# Memory limits\n")],
    ),
    (
        "Raise occupancy for large batches",
        sample::TURING_REGRESSION,
    ),
    ("Explain streams", &[("docs/streams.md", "# Streams\n")]),
    (
        "List the known problems",
        &[("docs/problems.md", "# Known problems\n")],
    ),
];

pub(super) async fn play(stage: &Stage) -> Result<()> {
    tell(format_args!(
        "Four pull requests are merged with the label {LABEL}. One is reverted soon after."
    ))?;
    let mut pulls = Vec::new();
    for (title, files) in BATCH {
        let pull = stage.repo.open_pull(title, files).await?;
        pull.label(LABEL).await?;
        pull.merge().await?;
        pulls.push(pull);
        if pulls.len() == CULPRIT + 1 {
            let title = format!("Revert \"{title} (#{})\"", pulls[CULPRIT].number());
            stage
                .repo
                .open_pull(&title, sample::TURING_REVERT)
                .await?
                .merge()
                .await?;
        }
    }

    tell(format_args!(
        "$ weft pick --label {LABEL} --onto {RELEASE_BRANCH}"
    ))?;
    let report = validate(stage, false, PickVerdict::Regression).await?;
    tell(format_args!("\n{}\n", PickText(&report)))?;
    let blamed = report.comparison.regressions.iter().map(|it| {
        (
            it.cell.as_str().contains("sm_75"),
            it.culprit.as_ref().and_then(|it| it.pr),
        )
    });
    let culprit = pulls[CULPRIT].number().unsigned_abs();
    ensure!(
        blamed.eq([(true, Some(culprit))]),
        "only Turing should regress, and through #{culprit}"
    );

    tell(format_args!(
        "#{culprit} loses its label, and the rest are validated again with --open-pr."
    ))?;
    pulls[CULPRIT].unlabel(LABEL).await?;
    let opened = validate(stage, true, PickVerdict::Passed)
        .await?
        .pull_request
        .context("no pull request was opened")?;
    let pull = stage.repo.pull(opened.number.0);
    tell(format_args!(
        "Weft opens #{}, \"{}\". What has passed does not run again.",
        opened.number,
        pull.title()
    ))?;
    stage.gate(&pull.head(), State::Passed).await?;
    stage
        .outcome_on(
            RELEASE_BRANCH,
            RunEvent::Push,
            &pull.merge().await?,
            RunStatus::Passed,
        )
        .await?;

    tell(format_args!(
        "It is merged.\n$ weft release {RELEASE_BRANCH}"
    ))?;
    let release = stage.client.release(&stage.name, RELEASE_BRANCH).await?;
    ensure!(
        release.ready && release.unpicked.is_empty(),
        "it should be ready:\n{}",
        Board(&release)
    );
    tell(format_args!(
        "\n{}{}/repos/{}/releases/{RELEASE_BRANCH}",
        Board(&release),
        stage.url(),
        stage.name
    ))
}

async fn validate(stage: &Stage, open_pr: bool, expected: PickVerdict) -> Result<PickReport> {
    let request = StartPick {
        labels: vec![LABEL.into()],
        onto: RELEASE_BRANCH.into(),
        open_pr,
        ..StartPick::default()
    };
    let run = stage
        .client
        .start_pick(&stage.name, &request)
        .await?
        .run
        .context("the picks should apply")?;
    let mut progress = Progress::on_terminal();
    let report = until("the verdict on the picks", async || {
        let report = stage.client.pick_of_run(run).await?;
        report
            .iter()
            .for_each(|report| progress.update(&report.summary));
        Ok(report.filter(|report| report.finished))
    });
    let report = report.await?;
    ensure!(
        report.verdict == expected,
        "the verdict should be {expected}:\n{}",
        PickText(&report)
    );
    Ok(report)
}
