//! Waiting for a run, with its progress on standard error.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use weft_protocol::{Client, ClientError, PickReport, Run, RunId};

use crate::exit::Failure;
use crate::output::{self, Text};
use crate::platform::Interrupts;

/// How long a server may be away before a wait is given up.
const PATIENCE: Duration = Duration::from_secs(10 * 60);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// The server answers sooner if the run ends.
const REFRESH_SECS: u32 = 1;

/// The run, once it has ended.
pub(crate) async fn wait(client: &Client, id: RunId) -> Result<Run, Failure> {
    let mut progress = Progress::new();
    detachable(id, async {
        loop {
            let head = patiently(|| client.run_summary(id, REFRESH_SECS)).await?;
            if !head.status.is_finished() {
                progress.update(&format!("Run {id}: {}", head.summary));
                continue;
            }
            let run = patiently(|| client.run(id)).await?;
            // Someone may have retried it in between.
            if run.head.status.is_finished() {
                return Ok(run);
            }
        }
    })
    .await
}

/// The validation of a run, once it has its verdict.
pub(crate) async fn wait_for_pick(client: &Client, id: RunId) -> Result<PickReport, Failure> {
    let (mut progress, mut pause) = (Progress::new(), FIRST_PAUSE);
    detachable(id, async {
        loop {
            let report = patiently(|| client.pick_of_run(id)).await?;
            let report =
                report.ok_or_else(|| Failure::usage(format!("run {id} validates no picks")))?;
            if report.finished {
                return Ok(report);
            }
            progress.update(&format!("Run {id}: {}", report.summary));
            tokio::time::sleep(pause).await;
            pause = (pause + FIRST_PAUSE / 10).min(Duration::from_secs(REFRESH_SECS.into()));
        }
    })
    .await
}

/// Lets Ctrl-C end a wait, and says how to take it up again.
async fn detachable<T>(
    run: RunId,
    wait: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let mut interrupts = Interrupts::listen()?;
    tokio::select! {
        outcome = wait => outcome,
        () = interrupts.next() => {
            Err(anyhow::anyhow!("stopped waiting, but run {run} carries on; see `weft show {run} --wait`").into())
        }
    }
}

/// Repeats a request for as long as a restart of the server might take.
pub(crate) async fn patiently<T, F>(mut request: impl FnMut() -> F) -> Result<T, ClientError>
where
    F: Future<Output = Result<T, ClientError>>,
{
    let (deadline, mut pause) = (Instant::now() + PATIENCE, FIRST_PAUSE);
    loop {
        match request().await {
            Err(error) if error.is_transient() && Instant::now() < deadline => {
                if pause == FIRST_PAUSE {
                    output::note(format_args!("{}; trying again", Text(&error.to_string())));
                }
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
            outcome => return outcome,
        }
    }
}

/// On a terminal, one line that changes. Elsewhere, a line for each change.
pub(crate) struct Progress {
    spinner: ProgressBar,
    shown: String,
    lines_elsewhere: bool,
}

impl Progress {
    pub(crate) fn new() -> Self {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        if let Ok(style) = ProgressStyle::with_template("{spinner} {elapsed:>4} {wide_msg}") {
            spinner.set_style(style);
        }
        Self {
            spinner,
            shown: String::new(),
            lines_elsewhere: true,
        }
    }

    /// Shows nothing off a terminal.
    pub(crate) fn on_terminal() -> Self {
        Self {
            lines_elsewhere: false,
            ..Self::new()
        }
    }

    pub(crate) fn update(&mut self, text: &str) {
        if text == self.shown {
            return;
        }
        if self.spinner.is_hidden() && self.lines_elsewhere {
            output::note(Text(text));
        } else {
            self.spinner.set_message(Text(text).to_string());
            self.spinner.enable_steady_tick(Duration::from_millis(120));
        }
        text.clone_into(&mut self.shown);
    }
}
