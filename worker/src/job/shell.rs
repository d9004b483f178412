//! Gives a person a shell in place of a job's scripts. It has this process's own input and output, so no keeper, log or
//! timeout stands between.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::Stdio;

use tokio::process::Command;
use weft_protocol::worker::{Outcome, Verdict};

use super::workspace::Workspace;
use super::{Execution, Fault, Origin};
use crate::keeper::{self, Launch};
use crate::{blocking, platform};

/// Where the shell reads its commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Input {
    Terminal,
    Stream,
}

impl Input {
    pub(crate) fn of_this_process() -> Self {
        match io::stdin().is_terminal() {
            true => Self::Terminal,
            false => Self::Stream,
        }
    }

    /// Says what kind of terminal there is.
    pub(super) fn variable(self) -> Option<(String, String)> {
        let kind = std::env::var("TERM")
            .ok()
            .filter(|_| self == Self::Terminal)?;
        Some(("TERM".to_owned(), kind))
    }
}

pub(super) fn command() -> Vec<String> {
    platform::INTERACTIVE_SHELL
        .iter()
        .copied()
        .map(String::from)
        .collect()
}

impl<O: Origin> Execution<'_, O> {
    /// The outcome has the shell's exit code. It is handed back, since there is nothing to judge.
    pub(super) async fn run_shell(
        &self,
        launch: &Launch,
        workspace: &Workspace,
        started: Option<PathBuf>,
    ) -> Result<Outcome, Fault> {
        let mut shell = Command::from(launch.attached_command()?).spawn()?;
        let exited = self.stop.run_until_cancelled(shell.wait()).await;
        if exited.is_none() {
            if let Some(remote) = &launch.remote {
                let mut remove = Command::from(launch.command_for(&remote.kill)?);
                remove.stdout(Stdio::null()).status().await.ok();
            }
            shell.kill().await.ok();
        }
        let folder = workspace.folder.clone();
        blocking(move || keeper::kill_strays(&folder)).await;
        let status = exited.ok_or(Fault::Stopped)??;
        if started.is_some_and(|mark| mark.symlink_metadata().is_err()) {
            return Err(Fault::Runner("its container did not start".to_owned()));
        }
        Ok(Outcome {
            exit_code: platform::exit_code(status),
            ..Outcome::new(Verdict::HandedBack, None)
        })
    }
}
