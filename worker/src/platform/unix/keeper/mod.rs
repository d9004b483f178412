//! The keeper: a small process that starts jobs, one at a time, and ends all that each one started.
//!
//! On Linux it is a subreaper, so whatever a job starts stays below it, even after `setsid` or a double fork. One `waitpid`
//! then shows that nothing is left, and no privilege or cgroup is needed. It outlives a worker that is killed just long
//! enough to end the job. Orders and replies are lines of JSON on its standard input, which is a socket.

mod channel;
mod portable;
mod serve;
mod tree;

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use channel::Channel;
use serde::{Deserialize, Serialize};
pub(crate) use serve::serve;
#[cfg(target_os = "linux")]
pub(crate) use serve::wait_for;
use tokio::net::unix::pipe;

use crate::keeper::{Ending, Event, FLAG, Launch};
use crate::platform;

const READ_SIZE: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
enum Order {
    Start(Launch),
    End,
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
        command.arg0("weft").arg(FLAG).current_dir("/");
        command.env_clear().envs(platform::helper_variables());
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

/// Kills the processes of jobs whose workspace was in `folder` and whose keeper was killed.
pub(crate) fn kill_strays(folder: &Path) {
    match platform::has_linux_features() {
        true => tree::kill_strays(folder),
        false => portable::kill_strays(folder),
    }
}
