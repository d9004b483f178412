//! What scenes are written with: telling, waiting, and checking that things went as told.

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use weft_demo::github::State;
use weft_protocol::{LogRange, Run, RunCell, RunEvent, RunFilter, RunStatus};

use super::Stage;
use crate::output::run::Report;
use crate::output::style::{DIM, paint};
use crate::output::{self, Lines};
use crate::progress::Progress;

/// Far more than any step takes, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(180);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Prints a part of a scene.
pub(super) fn tell(text: impl Display) -> Result<()> {
    let indented = |line: &str| {
        if line.is_empty() {
            "\n".to_owned()
        } else {
            format!("  {line}\n")
        }
    };
    Ok(output::print(
        text.to_string().lines().map(indented).collect::<String>(),
    )?)
}

/// Probes until `what` has happened.
pub(super) async fn until<T>(
    what: &str,
    mut probe: impl AsyncFnMut() -> Result<Option<T>>,
) -> Result<T> {
    let probing = async {
        loop {
            match probe().await? {
                Some(found) => return Ok(found),
                None => tokio::time::sleep(LOOK_EVERY).await,
            }
        }
    };
    let outcome = tokio::time::timeout(PATIENCE, probing).await;
    outcome.with_context(|| format!("waited {} s for {what}", PATIENCE.as_secs()))?
}

/// The first cell whose id starts with `start`. The rest of an id depends on the toolkits installed.
pub(super) fn cell<'a>(run: &'a Run, start: &str) -> Result<&'a RunCell> {
    let found = run
        .cells
        .iter()
        .find(|cell| cell.cell.id.as_str().starts_with(start));
    found.with_context(|| format!("run {} has no cell {start}", run.head.id))
}

impl Stage {
    pub(super) async fn outcome(
        &self,
        event: RunEvent,
        commit: &str,
        expected: RunStatus,
    ) -> Result<Run> {
        self.outcome_on("main", event, commit, expected).await
    }

    /// The run that `event` starts on `commit`, once it has come as far as it will. It must stand at `expected`.
    pub(super) async fn outcome_on(
        &self,
        branch: &str,
        event: RunEvent,
        commit: &str,
        expected: RunStatus,
    ) -> Result<Run> {
        let filter = RunFilter {
            branch: Some(branch.to_owned()),
            ..RunFilter::default()
        };
        let mut progress = Progress::on_terminal();
        let what = format!("the {event} run of {commit}");
        let id = until(&what, async || {
            let runs = self.client.runs(&filter).await?;
            let run = runs
                .into_iter()
                .find(|run| run.event == event && run.commit.as_str() == commit);
            run.iter()
                .for_each(|run| progress.update(&format!("Run {}: {}", run.id, run.summary)));
            Ok(run
                .filter(|run| run.status != RunStatus::Running)
                .map(|run| run.id))
        });
        let run = self.client.run(id.await?).await?;
        drop(progress);
        if run.head.status != expected {
            let failed = run
                .cells
                .iter()
                .find(|cell| cell.status.is_script_failure());
            let log = if let Some(cell) = failed {
                self.log(cell).await?
            } else {
                String::new()
            };
            bail!(
                "run {} should have been {expected}\n{}{log}",
                run.head.id,
                console::strip_ansi_codes(&Report(&run).to_string())
            );
        }
        Ok(run)
    }

    /// Waits for GitHub to show `expected` on `commit`, and tells what it says.
    pub(super) async fn gate(&self, commit: &str, expected: State) -> Result<()> {
        let shown = async || {
            Ok(self
                .repo
                .gate(commit)
                .filter(|gate| gate.state == expected || gate.state != State::Pending))
        };
        let gate = until("the gate on GitHub", shown).await?;
        ensure!(
            gate.state == expected,
            "the gate is {:?}, and should be {expected:?}",
            gate.state
        );
        tell(format_args!(
            "GitHub shows the check `weft` as {}: {}",
            format!("{expected:?}").to_lowercase(),
            Lines(&gate.title)
        ))
    }

    pub(super) async fn log(&self, cell: &RunCell) -> Result<String> {
        let attempt = cell
            .result
            .with_context(|| format!("{} has not run", cell.cell.id))?;
        Ok(self
            .client
            .log(attempt, &LogRange::default())
            .await?
            .text()
            .await?)
    }

    /// Tells a run's summary sentence, and where to see the rest.
    pub(super) fn sum_up(&self, run: &Run) -> Result<()> {
        tell(format_args!(
            "{}  {}",
            Lines(&run.head.summary),
            self.link(run)
        ))
    }

    /// Tells all that `weft show` would.
    pub(super) fn show(&self, run: &Run) -> Result<()> {
        tell(format_args!("\n{}{}", Report(run), self.link(run)))
    }

    fn link(&self, run: &Run) -> String {
        paint(DIM, format!("{}/runs/{}", self.url(), run.head.id))
    }
}
