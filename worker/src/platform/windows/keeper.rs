//! The keeper on Windows: a job object for each job, and in it a helper process that runs the job's scripts.
//!
//! The helper starts nothing until it has read its order, which is sent only once it is in the job object. So no process
//! of the job is ever outside.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};

use super::job_object::JobObject;
use super::scripts;
use crate::keeper::{Ending, Event, FLAG, Launch};
use crate::{blocking, platform};

const READ_SIZE: usize = 1 << 16;
/// Giving back many gigabytes of pinned memory takes a killed process a while.
const DYING: Duration = Duration::from_secs(30);
/// How long the output may stay open once the job is gone, since a service may have been handed it.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

/// Dropping it ends the job.
pub(crate) struct Keeper {
    program: PathBuf,
    running: Option<Running>,
    chunk: Vec<u8>,
}

struct Running {
    job: Arc<JobObject>,
    output: mpsc::Receiver<Vec<u8>>,
    ended: oneshot::Receiver<io::Result<Ending>>,
    ending: Option<Ending>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.job.terminate().ok();
    }
}

impl Keeper {
    pub(crate) fn spawn(program: &Path) -> io::Result<Self> {
        Ok(Self {
            program: program.to_owned(),
            running: None,
            chunk: Vec::new(),
        })
    }

    pub(crate) fn is_alive(&mut self) -> bool {
        true
    }

    pub(crate) async fn start(&mut self, launch: Launch) -> io::Result<()> {
        let program = self.program.clone();
        self.running = Some(blocking(move || Running::start(&program, &launch)).await?);
        Ok(())
    }

    /// Ends the job at once, since Windows has no signal that asks. [`Self::next`] tells when it has gone.
    pub(crate) async fn end(&mut self) -> io::Result<()> {
        self.running
            .as_ref()
            .map_or(Ok(()), |running| running.job.terminate())
    }

    /// All of a job's output comes before its end. Safe to cancel.
    pub(crate) async fn next(&mut self) -> io::Result<Event<'_>> {
        let running = self
            .running
            .as_mut()
            .ok_or_else(|| io::Error::other("no job is running"))?;
        while running.ending.is_none() {
            tokio::select! {
                ending = &mut running.ended => running.ending = Some(ending.map_err(io::Error::other)??),
                Some(chunk) = running.output.recv() => {
                    self.chunk = chunk;
                    return Ok(Event::Output(&self.chunk));
                }
            }
        }
        if let Ok(Some(chunk)) = tokio::time::timeout(LAST_OUTPUT, running.output.recv()).await {
            self.chunk = chunk;
            return Ok(Event::Output(&self.chunk));
        }
        let ending = running.ending.take().unwrap_or(Ending::Stuck);
        self.running = None;
        Ok(Event::Ended(ending))
    }
}

impl Running {
    fn start(program: &Path, launch: &Launch) -> io::Result<Self> {
        let job = Arc::new(JobObject::new()?);
        let ((input, mut order), (mut reader, writer)) = (io::pipe()?, io::pipe()?);
        let mut command = Command::new(program);
        command
            .arg(FLAG)
            .env_clear()
            .envs(platform::helper_variables());
        platform::detach(
            command
                .stdin(input)
                .stdout(writer.try_clone()?)
                .stderr(writer),
        );
        let helper = command.spawn()?;
        // It holds the helper's ends of the pipes.
        drop(command);
        job.add(&helper)?;
        order.write_all(&serde_json::to_vec(launch)?)?;
        drop(order);

        // Such a pipe can be read only by blocking.
        let (sender, output) = mpsc::channel(4);
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; READ_SIZE];
            while let Ok(length @ 1..) = reader.read(&mut buffer)
                && sender.blocking_send(buffer[..length].to_vec()).is_ok()
            {}
        })?;
        let ((sender, ended), watched) = (oneshot::channel(), Arc::clone(&job));
        std::thread::Builder::new()
            .spawn(move || sender.send(wait_until_gone(helper, &watched)))?;
        Ok(Self {
            job,
            output,
            ended,
            ending: None,
        })
    }
}

/// Waits for the scripts, and ends what they left running.
fn wait_until_gone(mut helper: Child, job: &JobObject) -> io::Result<Ending> {
    let code = helper.wait()?.code().unwrap_or(1);
    job.terminate()?;
    let start = Instant::now();
    while !job.is_empty()? {
        if start.elapsed() > DYING {
            return Ok(Ending::Stuck);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(Ending::Exited(code))
}

/// The helper process: runs the one [`Launch`] on its standard input, and gives its exit code.
pub(crate) fn serve() -> anyhow::Result<i32> {
    let launch: Launch = serde_json::from_reader(io::BufReader::new(io::stdin()))?;
    scripts::run(&launch)
}

/// A job object leaves none.
pub(crate) fn kill_strays(_: &Path) {}
