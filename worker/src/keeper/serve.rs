//! The keeper process itself.

use std::fs::File;
use std::io::{self, BufRead, Write};
use std::os::fd::AsFd;
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::prctl;
use nix::sys::wait::{WaitStatus, wait};
use nix::unistd::Pid;

use super::{Ending, Launch, Order, tree};

enum Event {
    Order(Order),
    /// The worker has gone, or has no more use for this keeper.
    Closed,
    Exited(i32),
}

pub(crate) fn serve() -> anyhow::Result<i32> {
    prctl::set_child_subreaper(true)?;
    prctl::set_name(c"weft-keeper")?;
    // Without a terminal, a job that prompts fails at once instead of hanging.
    nix::unistd::setsid()?;
    let mut replies = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (sender, events) = mpsc::channel();
    let orders = sender.clone();
    thread::spawn(move || {
        let lines = io::stdin().lock().lines().map_while(Result::ok);
        for order in lines.map_while(|line| serde_json::from_str(&line).ok()) {
            orders.send(Event::Order(order)).ok();
        }
        orders.send(Event::Closed).ok();
    });
    loop {
        match events.recv()? {
            Event::Order(Order::Start(launch)) => {
                let ending = keep(&launch, &sender, &events);
                let told = replies.write_all((serde_json::to_string(&ending)? + "\n").as_bytes());
                if told.is_err() || matches!(ending, Ending::Stuck) {
                    return Ok(0);
                }
            }
            Event::Closed => return Ok(0),
            // About a job that is already over.
            Event::Order(Order::End) | Event::Exited(_) => {}
        }
    }
}

fn keep(launch: &Launch, sender: &Sender<Event>, events: &Receiver<Event>) -> Ending {
    // Some programs leave their output non-blocking, which would make the next job's writes fail.
    fcntl(io::stdout(), FcntlArg::F_SETFL(OFlag::empty())).ok();
    let leader = match launch.command().and_then(|mut command| command.spawn()) {
        Ok(child) => Pid::from_raw(child.id().cast_signed()),
        Err(error) => return Ending::NotStarted(error.to_string()),
    };
    let sender = sender.clone();
    let waiter = thread::spawn(move || sender.send(Event::Exited(wait_for(leader))).ok());
    let code = match events.recv() {
        Ok(Event::Exited(code)) => code,
        _ => KILLED,
    };
    if let Some(remote) = launch.remote.as_ref().filter(|_| code > 128) {
        let quietly = |argv| launch.command_for(argv)?.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        if !waiter.is_finished() && quietly(&remote.terminate).is_ok() {
            events.recv_timeout(tree::GRACE).ok();
        }
        quietly(&remote.kill).and_then(|mut kill| kill.wait()).ok();
    }
    if !tree::end_descendants() {
        return Ending::Stuck;
    }
    waiter.join().ok();
    Ending::Exited(code)
}

const KILLED: i32 = 128 + nix::libc::SIGKILL;

/// Waits for one child, and reaps the orphans that end meanwhile.
pub(crate) fn wait_for(child: Pid) -> i32 {
    loop {
        match wait() {
            Ok(status) if status.pid() == Some(child) => return exit_code(status),
            Err(Errno::ECHILD) => return KILLED,
            _ => {}
        }
    }
}

fn exit_code(status: WaitStatus) -> i32 {
    match status {
        WaitStatus::Exited(_, code) => code,
        WaitStatus::Signaled(_, signal, _) => 128 + signal as i32,
        _ => KILLED,
    }
}
