//! The keeper: a small process that starts jobs, one at a time, and ends all that each one started.
//!
//! It is a subreaper, so whatever a job starts stays below it, even after `setsid` or a double fork. One `waitpid`
//! then shows that nothing is left, and no privilege or cgroup is needed. It outlives a worker that is killed just long
//! enough to end the job. Orders and replies are lines of JSON on its standard input, which is a socket.

mod channel;
mod serve;
mod tree;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::net::unix::pipe;

use crate::fixed_path;
use channel::Channel;
pub(crate) use serve::{serve, wait_for};
pub(crate) use tree::{REAL_WORKSPACE_VARIABLE, WORKSPACE_VARIABLE, kill_strays};

pub(crate) const FLAG: &str = "--keeper";
pub(crate) const OWN_PROGRAM: &str = "/proc/self/exe";
const READ_SIZE: usize = 1 << 16;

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

#[derive(Serialize, Deserialize)]
enum Order {
    Start(Launch),
    End,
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

/// The worker's end of a keeper. Dropping it ends the job, and then the keeper.
pub(crate) struct Keeper {
    process: tokio::process::Child,
    control: Channel,
    output: pipe::Receiver,
    buffer: Vec<u8>,
    ending: Option<Ending>,
}

impl Keeper {
    pub(crate) fn spawn(program: &Path) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let (output, writer) = io::pipe()?;
        let mut command = tokio::process::Command::new(program);
        command.arg0("weft").arg(FLAG).env_clear().current_dir("/");
        let process = command
            .stdin(OwnedFd::from(theirs))
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        Ok(Self {
            process,
            control: Channel::new(ours)?,
            output: pipe::Receiver::from_owned_fd(output.into())?,
            buffer: vec![0; READ_SIZE],
            ending: None,
        })
    }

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

    pub(crate) fn is_alive(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }

    pub(crate) async fn start(&mut self, launch: Launch) -> io::Result<()> {
        self.control.send(&Order::Start(launch)).await
    }

    /// Asks for the job to be ended. [`Self::next`] tells when it has.
    pub(crate) async fn end(&mut self) -> io::Result<()> {
        self.control.send(&Order::End).await
    }

    /// All of a job's output comes before its end. Safe to cancel.
    pub(crate) async fn next(&mut self) -> io::Result<Event<'_>> {
        while self.ending.is_none() {
            tokio::select! {
                ending = self.control.receive() => {
                    let killed = || io::Error::other("the process that kept the job was killed");
                    self.ending = Some(ending?.ok_or_else(killed)?);
                }
                ready = self.output.readable() => match ready.and_then(|()| self.output.try_read(&mut self.buffer)) {
                    Ok(0) => {}
                    Ok(length) => return Ok(Event::Output(&self.buffer[..length])),
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    Err(error) => return Err(error),
                },
            }
        }
        // Every writer is gone, so what the pipe holds now is all. Tokio may not have noticed it yet.
        match nix::unistd::read(&self.output, &mut self.buffer) {
            Ok(length @ 1..) => Ok(Event::Output(&self.buffer[..length])),
            _ => Ok(Event::Ended(self.ending.take().unwrap_or(Ending::Stuck))),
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
            let folder = self.folder.clone();
            // SAFETY: the child only makes system calls and allocates, which the C library keeps safe across a fork.
            unsafe { command.pre_exec(move || fixed_path::enter(&folder)) };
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
        command
            .arg0(name)
            .args(args)
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.folder);
        Ok(command)
    }
}

fn detached(mut command: std::process::Command) -> std::process::Command {
    command.stdin(std::process::Stdio::null()).process_group(0);
    command
}
