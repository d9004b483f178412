//! The keeper process itself. It has one thread, so that a job costs as few wake-ups as it can.

use std::io;
use std::os::fd::AsFd;
use std::process::Stdio;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{Channel, Ending, Launch, Order, portable, tree};
use crate::platform;

const KILLED: i32 = 128 + nix::libc::SIGKILL;

pub(crate) fn serve() -> anyhow::Result<i32> {
    if platform::has_linux_features() {
        platform::extras::adopt_orphans()?;
    }
    // Without a terminal, a job that prompts fails at once instead of hanging.
    nix::unistd::setsid()?;
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(obey())?;
    Ok(0)
}

/// Returns once the worker has gone, or has no more use for this keeper.
async fn obey() -> io::Result<()> {
    let mut worker = Channel::new(io::stdin().as_fd().try_clone_to_owned()?.into())?;
    let mut exits = signal(SignalKind::child())?;
    // A cluster may send TERM to every process of its job, and the keeper must outlast that to end the script. QUIT is
    // ignored in a worker that a shell started with `&`. A job gets the default for a signal that has a handler here.
    let _unheeded = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::quit())?,
    );
    while let Ok(Some(order)) = worker.receive().await {
        // Any other order is about a job that is already over.
        let Order::Start(launch) = order else {
            continue;
        };
        let ending = keep(&launch, &mut worker, &mut exits).await;
        if worker.send(&ending).await.is_err() || matches!(ending, Ending::Stuck) {
            break;
        }
    }
    Ok(())
}

async fn keep(launch: &Launch, worker: &mut Channel, exits: &mut Signal) -> Ending {
    // Some programs leave their output non-blocking, which would make the next job's writes fail.
    fcntl(io::stdout(), FcntlArg::F_SETFL(OFlag::empty())).ok();
    let leader = match launch.command().and_then(|mut command| command.spawn()) {
        Ok(child) => Pid::from_raw(child.id().cast_signed()),
        Err(error) => return Ending::NotStarted(error.to_string()),
    };
    let exited = tokio::select! {
        code = exit_of(leader, exits) => Some(code),
        _ = worker.receive::<Order>() => None,
    };
    let code = exited.unwrap_or(KILLED);
    if let Some(remote) = launch.remote.as_ref().filter(|_| code > 128) {
        let quietly = |argv| {
            launch
                .command_for(argv)?
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
        };
        if exited.is_none() && quietly(&remote.terminate).is_ok() {
            tokio::time::timeout(tree::GRACE, exit_of(leader, exits))
                .await
                .ok();
        }
        quietly(&remote.kill).and_then(|mut kill| kill.wait()).ok();
    }
    let are_gone = match platform::has_linux_features() {
        true => tree::end_descendants(),
        false => portable::end_job(&launch.folder),
    };
    if are_gone {
        Ending::Exited(code)
    } else {
        Ending::Stuck
    }
}

async fn exit_of(child: Pid, exits: &mut Signal) -> i32 {
    loop {
        if let Some(code) = reap_until(child, WaitPidFlag::WNOHANG) {
            return code;
        }
        exits.recv().await;
    }
}

/// Waits for one child, and reaps the orphans that end meanwhile.
pub(crate) fn wait_for(child: Pid) -> i32 {
    reap_until(child, WaitPidFlag::empty()).unwrap_or(KILLED)
}

/// The child's exit code, as a shell gives it. `None` if it is still running and `flags` say not to wait.
fn reap_until(child: Pid, flags: WaitPidFlag) -> Option<i32> {
    loop {
        match waitpid(None, Some(flags)) {
            Ok(WaitStatus::Exited(pid, code)) if pid == child => return Some(code),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == child => {
                return Some(128 + signal as i32);
            }
            Ok(WaitStatus::StillAlive) => return None,
            Err(Errno::ECHILD) => return Some(KILLED),
            _ => {}
        }
    }
}
