//! Finds and ends a job's processes where there is no subreaper, as on macOS.
//!
//! A process is the job's if it is in the keeper's session, if its variables name the job's workspace, or if it descends
//! from one that is. Only a daemon that leaves the session, drops its variables and loses its parent escapes.

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use nix::sys::signal::{Signal, kill};
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use super::tree::{DYING, GRACE, LONGEST_NAP, reap};
use crate::keeper::WORKSPACE_VARIABLE;

/// Ends what the keeper's job has left. False if something would not die.
pub(super) fn end_job(workspace: &Path) -> bool {
    let session = Some(Pid::from_u32(std::process::id()));
    let mut job =
        Family::of(|process| process.session_id() == session || works_in(process, workspace));
    // A stopped process must be continued to see the TERM.
    let (start, mut signals) = (Instant::now(), &[Signal::SIGTERM, Signal::SIGCONT][..]);
    while job.signal(signals) {
        signals = match start.elapsed().checked_sub(GRACE) {
            Some(late) if late > DYING => return false,
            Some(_) => &[Signal::SIGKILL],
            None => &[],
        };
        std::thread::sleep(LONGEST_NAP);
    }
    reap();
    true
}

pub(super) fn kill_strays(folder: &Path) {
    let mut strays = Family::of(|process| works_in(process, folder));
    // A stray may fork between the search and the signal.
    for _ in 0..10 {
        if !strays.signal(&[Signal::SIGKILL]) {
            return;
        }
        std::thread::sleep(LONGEST_NAP);
    }
}

fn works_in(process: &Process, folder: &Path) -> bool {
    let variables = process
        .environ()
        .iter()
        .filter_map(|pair| pair.to_str()?.split_once('='));
    variables
        .filter(|(name, _)| *name == WORKSPACE_VARIABLE)
        .any(|(_, workspace)| Path::new(workspace).starts_with(folder))
}

/// Some processes, and all that descend from them.
struct Family<F> {
    is_member: F,
    /// Those found so far, each with its start time, since ids are used again. They count after their parents have gone.
    known: HashSet<(Pid, u64)>,
}

impl<F: Fn(&Process) -> bool> Family<F> {
    fn of(is_member: F) -> Self {
        Self {
            is_member,
            known: HashSet::new(),
        }
    }

    /// Sends the signals to each that is alive, and returns whether any was.
    fn signal(&mut self, signals: &[Signal]) -> bool {
        // What cannot be listed cannot be known to have gone.
        let Ok(mut system) = System::new() else {
            return true;
        };
        let details = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let key = |process: &Process| (process.pid(), process.start_time());
        let is_other = |process: &&Process| process.pid().as_u32() != std::process::id();
        let belongs = |process: &&Process| {
            let lineage =
                std::iter::successors(Some(*process), |child| system.process(child.parent()?));
            (lineage.take(system.processes().len()).take_while(is_other))
                .any(|it| (self.is_member)(it) || self.known.contains(&key(it)))
        };
        let alive = (system.processes().values())
            .filter(|process| process.status() != ProcessStatus::Zombie);
        let found: Vec<_> = alive.filter(belongs).map(key).collect();
        for (process, _) in &found {
            for signal in signals {
                kill(
                    nix::unistd::Pid::from_raw(process.as_u32().cast_signed()),
                    *signal,
                )
                .ok();
            }
        }
        self.known.extend(&found);
        !found.is_empty()
    }
}
