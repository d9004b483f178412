//! What a worker and a keeper say to each other. A keeper starts jobs, one at a time, and ends all that each one started;
//! [`crate::platform`] has one for each system.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::platform;
pub(crate) use crate::platform::keeper::{Keeper, kill_strays, serve};

/// Makes this program the keeper.
pub(crate) const FLAG: &str = "--keeper";
/// Names a job's workspace, and so marks its processes.
pub(crate) const WORKSPACE_VARIABLE: &str = "WEFT_WORKSPACE";
/// Does both for a job that sees its workspace at the fixed path.
pub(crate) const REAL_WORKSPACE_VARIABLE: &str = "WEFT_WORKSPACE_ON_RUNNER";

/// A command, with the whole of its environment.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub folder: PathBuf,
    /// The command sees `folder` at the [fixed path](crate::fixed_path), and starts there.
    pub at_fixed_path: bool,
    pub remote: Option<RemoteControl>,
}

/// Commands that end processes which are not below the keeper, because a container engine started them.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RemoteControl {
    pub terminate: Vec<String>,
    pub kill: Vec<String>,
}

/// Sent once the job and all that it started are gone.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Ending {
    /// As a shell reports it: 128 more than the number of a fatal signal.
    Exited(i32),
    NotStarted(String),
    /// Some process outlasted SIGKILL, as one does that waits for a hung GPU.
    Stuck,
}

pub(crate) enum Event<'a> {
    Output(&'a [u8]),
    Ended(Ending),
}

impl Keeper {
    /// Whether a command runs and exits with 0.
    pub(crate) async fn succeeds(program: &Path, launch: Launch) -> io::Result<bool> {
        let mut keeper = Self::spawn(program)?;
        keeper.start(launch).await?;
        loop {
            if let Event::Ended(ending) = keeper.next().await? {
                return Ok(matches!(ending, Ending::Exited(0)));
            }
        }
    }
}

impl Launch {
    /// The command, with no input and in a process group of its own.
    pub(crate) fn command(&self) -> io::Result<std::process::Command> {
        self.attached_command().map(detached)
    }

    /// The command, with this process's input and terminal.
    pub(crate) fn attached_command(&self) -> io::Result<std::process::Command> {
        let mut command = self.find(&self.argv)?;
        if self.at_fixed_path {
            platform::start_at_fixed_path(&mut command, &self.folder);
        }
        Ok(command)
    }

    /// Another command, with the same variables and folder.
    pub(crate) fn command_for(&self, argv: &[String]) -> io::Result<std::process::Command> {
        self.find(argv).map(detached)
    }

    fn find(&self, argv: &[String]) -> io::Result<std::process::Command> {
        let (name, args) = argv
            .split_first()
            .ok_or_else(|| io::Error::other("the command is empty"))?;
        let program = which::which_in(name, self.env.get("PATH"), &self.folder).map_err(|_| {
            io::Error::new(
                io::ErrorKind::NotFound,
                format!("`{name}` is not on the job's PATH"),
            )
        })?;
        let mut command = std::process::Command::new(program);
        platform::set_name(&mut command, name);
        command
            .args(args)
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.folder);
        Ok(command)
    }
}

fn detached(mut command: std::process::Command) -> std::process::Command {
    platform::detach(command.stdin(std::process::Stdio::null()));
    command
}
