//! What a worker owes its jobs and its machine.

mod confinement;
mod doctor;
mod exec;
mod given;
mod health;
mod heartbeats;
mod history;
mod images;
mod lifecycle;
mod nvml;
mod outputs;
mod podman;
mod shell;
mod source;
mod steps;
mod toolchains;
mod visibility;

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use weft_protocol::{AttemptStatus, Run, RunStatus, Runner};

pub(crate) use self::confinement::{approved_fork, fork_token};
pub(crate) use self::doctor::STAND_IN_NVCC;
pub(crate) use self::visibility::amd_machine;
use crate::harness::{Weft, cell};

/// Spares a worker its look at the container engines and sandboxes.
const PLAIN: &str = "--containers none --sandbox none";

/// Whether a process of a job still holds the lock that it took with `flock`.
fn is_held(lock: &Path) -> bool {
    File::open(lock).is_ok_and(|file| file.try_lock().is_err())
}

pub(crate) fn write(path: impl AsRef<Path>, text: &str) {
    let path = path.as_ref();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    if text.starts_with("#!") {
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn attempts<'a>(run: &'a Run, id: &str) -> Vec<(&'a str, AttemptStatus)> {
    cell(run, id)
        .attempts
        .iter()
        .map(|attempt| (attempt.runner.as_str(), attempt.status))
        .collect()
}

async fn runner(weft: &Weft, name: &str) -> Runner {
    weft.client
        .runners()
        .await
        .unwrap()
        .into_iter()
        .find(|runner| runner.name == name)
        .unwrap()
}

/// Shows every cell's reason and log if it did not.
async fn expect_passed(weft: &Weft, run: &Run) {
    if run.head.status == RunStatus::Passed {
        return;
    }
    for cell in run.cells.iter().filter(|cell| cell.result.is_some()) {
        eprintln!(
            "{}: {}\n{}",
            cell.cell.id,
            cell.cell.why,
            weft.log(run, cell.cell.id.as_str()).await
        );
    }
    panic!("the run is {}: {}", run.head.status, run.head.summary);
}
