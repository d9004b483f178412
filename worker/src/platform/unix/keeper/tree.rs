//! Finds and ends processes on Linux.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::keeper::{REAL_WORKSPACE_VARIABLE, WORKSPACE_VARIABLE};

/// From TERM to KILL.
pub(super) const GRACE: Duration = Duration::from_secs(5);
/// Giving back many gigabytes of pinned memory takes a killed process a while.
pub(super) const DYING: Duration = Duration::from_secs(30);
pub(super) const LONGEST_NAP: Duration = Duration::from_millis(50);

/// Ends and reaps everything below this process. False if something would not die.
pub(super) fn end_descendants() -> bool {
    if reap() {
        return true;
    }
    let (start, mut nap) = (Instant::now(), Duration::from_millis(1));
    // A stopped process must be continued to see the TERM.
    signal_descendants(&[Signal::SIGTERM, Signal::SIGCONT]);
    while !reap() {
        match start.elapsed().checked_sub(GRACE) {
            Some(late) if late > DYING => return false,
            Some(_) => signal_descendants(&[Signal::SIGKILL]),
            None => {}
        }
        std::thread::sleep(nap);
        nap = (nap * 2).min(LONGEST_NAP);
    }
    true
}

/// True if no child is left.
pub(super) fn reap() -> bool {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(Errno::ECHILD) => return true,
            Ok(WaitStatus::StillAlive) => return false,
            _ => {}
        }
    }
}

fn signal_descendants(signals: &[Signal]) {
    for pid in below(vec![Pid::this()]) {
        for signal in signals {
            kill(pid, *signal).ok();
        }
    }
}

/// Kills the processes of jobs whose workspace was in `folder` and whose keeper was killed.
pub(super) fn kill_strays(folder: &Path) {
    let prefixes = [WORKSPACE_VARIABLE, REAL_WORKSPACE_VARIABLE].map(|name| format!("{name}="));
    let is_marked = |pid: &Pid| {
        let env = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        let mut workspaces = env.split(|byte| *byte == 0).filter_map(|pair| {
            prefixes
                .iter()
                .find_map(|prefix| pair.strip_prefix(prefix.as_bytes()))
        });
        workspaces.any(|workspace| Path::new(OsStr::from_bytes(workspace)).starts_with(folder))
    };
    // A stray may fork between the search and the signal.
    for _ in 0..10 {
        let marked: Vec<Pid> = processes()
            .filter(|pid| *pid != Pid::this())
            .filter(is_marked)
            .collect();
        if marked.is_empty() {
            return;
        }
        for pid in below(marked.clone()).into_iter().chain(marked) {
            kill(pid, Signal::SIGKILL).ok();
        }
        std::thread::sleep(LONGEST_NAP);
    }
}

/// Parents come before their children.
fn below(mut parents: Vec<Pid>) -> Vec<Pid> {
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    for pid in processes() {
        if let Some(parent) = fs::read(format!("/proc/{pid}/stat"))
            .ok()
            .and_then(|stat| parent_in(&stat))
        {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut found = Vec::new();
    while let Some(parent) = parents.pop() {
        let next = children.remove(&parent).unwrap_or_default();
        found.extend(&next);
        parents.extend(next);
    }
    found
}

fn processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .map(Pid::from_raw)
}

/// `PID (NAME) STATE PARENT ...`, where the name may hold anything.
fn parent_in(stat: &[u8]) -> Option<Pid> {
    let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    after_name
        .split_whitespace()
        .nth(1)?
        .parse()
        .ok()
        .map(Pid::from_raw)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_cannot_hide_behind_its_name() {
        assert_eq!(
            parent_in(b"41 (a) S 1 (\xff) S 40 41 41 0 -1"),
            Some(Pid::from_raw(40))
        );
    }
}
