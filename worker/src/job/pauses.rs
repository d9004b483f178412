//! Pauses a job between its scripts, so that the worker can decide whether a failing one is excused.
//!
//! All of a job's scripts run under one shell, which may be in a container or a sandbox. After each, that shell writes
//! the exit code to one named pipe, and reads the answer from another.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::script::quote;
use crate::platform::PausePipes;
use crate::report::{self, Excuses};
use crate::{blocking, files};

/// How long a failed script's last output gets to reach the log. From a container, it takes another way than the code.
const OUTPUT_DELAY: Duration = Duration::from_millis(100);
/// The job's exit code if its shell loses the worker after a script that passed.
const NO_ANSWER: i32 = 125;

pub(crate) struct Pauses {
    pub pipes: PausePipes,
}

impl Pauses {
    /// Makes the pipes in a folder that the job can use.
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        PausePipes::open(folder).map(|pipes| Self { pipes })
    }

    /// The shell code that runs `command`, and then ends the job unless the worker says to go on.
    pub(super) fn after(&self, command: &str) -> String {
        let exits = quote(&files::text(&self.pipes.exits_path));
        let answers = quote(&files::text(&self.pipes.answers_path));
        format!(
            "{{ {command}; weft_code=$?; echo $weft_code > {exits} && read weft_answer < {answers} \
             && [ \"$weft_answer\" = go ] || exit $((weft_code ? weft_code : {NO_ANSWER})); }}"
        )
    }

    /// Answers at each pause, and returns after the last one or once it has stopped the job.
    pub(super) async fn answer(
        &mut self,
        job: &Arc<report::Job>,
        excuses: &mut Excuses,
    ) -> io::Result<()> {
        for _ in 1..job.cell.spec.run.len() {
            let mut line = [0; 16];
            let length = self.pipes.read_exit(&mut line).await?;
            let exit_code = String::from_utf8_lossy(&line[..length])
                .trim()
                .parse()
                .unwrap_or(NO_ANSWER);
            if exit_code != 0 {
                tokio::time::sleep(OUTPUT_DELAY).await;
            }
            let job = Arc::clone(job);
            let mut judged = std::mem::take(excuses);
            let (goes_on, judged) =
                blocking(move || (judged.script_ended(&job, exit_code), judged)).await;
            *excuses = judged;
            self.pipes
                .write_answer(if goes_on { b"go\n" } else { b"no\n" })
                .await?;
            if !goes_on {
                break;
            }
        }
        Ok(())
    }
}
