//! The thread that is Postgres's parent. Linux sends a parent's death signal when the *thread* that started a process
//! ends, so this one lives as long as Postgres should. It also starts Postgres again should that die.

use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Context;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Durability;
use super::cluster::Cluster;

const LOOK_EVERY: Duration = Duration::from_millis(500);

pub(super) struct Supervisor {
    exited: Arc<AtomicBool>,
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Supervisor {
    pub(super) async fn start(
        cluster: Cluster,
        programs: PathBuf,
        durability: Durability,
    ) -> anyhow::Result<Self> {
        // Both end all sessions at once. SIGINT also writes a checkpoint, which spares the next start a recovery.
        let signal = if durability == Durability::Durable {
            Signal::SIGINT
        } else {
            Signal::SIGQUIT
        };
        let mut command = cluster.server_command(&programs, durability)?;
        end_with_parent(&mut command, signal);

        let exited = Arc::new(AtomicBool::new(false));
        let (stop, stopped) = mpsc::channel();
        let (report, started) = tokio::sync::oneshot::channel();
        let seen = exited.clone();
        let thread = std::thread::Builder::new()
            .name("postgres".into())
            .spawn(move || {
                match command.spawn() {
                    Err(error) => {
                        let _ = report.send(Err(error));
                    }
                    Ok(child) => {
                        let _ = report.send(Ok(()));
                        end(keep_running(&mut command, child, &stopped, &seen), signal);
                    }
                }
                drop(cluster);
            })?;
        let supervisor = Self {
            exited,
            stop,
            thread: Some(thread),
        };
        started.await?.context("cannot run postgres")?;
        Ok(supervisor)
    }

    pub(super) fn has_seen_an_exit(&self) -> bool {
        self.exited.load(Ordering::Relaxed)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Returns the latest child when told to stop.
fn keep_running(
    command: &mut Command,
    mut child: Child,
    stop: &Receiver<()>,
    exited: &AtomicBool,
) -> Child {
    let mut ended = None;
    while stop.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
        // The pause between seeing an exit and acting on it lets a start that failed be given up quietly.
        if let Some(status) = ended.take() {
            tracing::error!("the private Postgres ended ({status}); starting it again");
            match command.spawn() {
                Ok(next) => child = next,
                Err(error) => tracing::error!("cannot run postgres: {error}"),
            }
        } else if let Ok(Some(status)) = child.try_wait() {
            ended = Some(status);
            exited.store(true, Ordering::Relaxed);
        }
    }
    child
}

fn end(mut child: Child, signal: Signal) {
    if let (Ok(None), Ok(pid)) = (child.try_wait(), child.id().try_into()) {
        let _ = kill(Pid::from_raw(pid), signal);
        let _ = child.wait();
    }
}

fn end_with_parent(command: &mut Command, signal: Signal) {
    use std::os::unix::process::CommandExt;

    let parent = Pid::this();
    let arm = move || {
        nix::sys::prctl::set_pdeathsig(signal)?;
        if Pid::parent() == parent {
            Ok(())
        } else {
            Err(nix::errno::Errno::ESRCH.into())
        }
    };
    // SAFETY: the closure makes only async-signal-safe calls. It runs after the change of user, which would disarm it.
    unsafe { command.pre_exec(arm) };
}
