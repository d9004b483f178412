//! Linux and macOS.

mod files;
pub(crate) mod keeper;
mod pause_pipes;

use std::collections::BTreeMap;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};

pub(crate) use files::*;
use nix::unistd::{Uid, User};
pub(crate) use pause_pipes::PausePipes;
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use super::fixed_path;
pub(crate) use crate::job::script as scripts;

/// Separates the folders in `PATH`.
pub(crate) const PATH_SEPARATOR: &str = ":";
/// The variables that jobs inherit on this system, beside those that they do on all. These choose Apple's toolchain.
pub(crate) const USUAL_VARIABLES: &str = "DEVELOPER_DIR SDKROOT";
/// Without its development package there is only the name with a version.
pub(crate) const NVML_LIBRARY: &str = "libnvidia-ml.so.1";
/// One of these must be on `PATH` for a job that names no `shell`.
pub(crate) const DEFAULT_SHELLS: &[&str] = &["bash"];
/// Whether a job that names no `shell` is in PowerShell's language.
pub(crate) const SPEAKS_POWERSHELL: bool = false;
/// The shell that `weft exec --shell` starts. A user's start-up files would change the variables that the job gets.
pub(crate) const INTERACTIVE_SHELL: &[&str] = &[
    "/bin/sh",
    "-c",
    "export PS1='[$WEFT_CELL] $ '; if command -v bash >/dev/null; then exec bash --norc; else exec sh; fi",
];

/// This machine's name.
pub fn host_name() -> std::io::Result<String> {
    Ok(nix::unistd::gethostname()?.to_string_lossy().into_owned())
}

pub(crate) fn user_name() -> Option<String> {
    Some(User::from_uid(Uid::effective()).ok()??.name)
}

pub(crate) fn is_root() -> bool {
    Uid::effective().is_root()
}

/// The machine's memory, where `/proc` does not tell.
pub(crate) fn memory_mib() -> Option<u64> {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    Some(System::new_with_specifics(memory).ok()?.total_memory() >> 20)
}

/// The processor's model, where `/proc` does not tell.
pub(crate) fn processor() -> Option<String> {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()))
            .ok()?;
    Some(system.cpus().first()?.brand().to_owned())
}

/// The system's release, where `/etc/os-release` does not tell.
pub(crate) fn release() -> Option<String> {
    System::os_version().ok()
}

/// Keeps the Ctrl-C that drains a worker from reaching the command.
pub(crate) fn detach(command: &mut Command) {
    command.process_group(0);
}

/// Has the program see this as its own name.
pub(crate) fn set_name(command: &mut Command, name: &str) {
    command.arg0(name);
}

pub(crate) fn start_at_fixed_path(command: &mut Command, workspace: &Path) {
    let workspace = workspace.to_owned();
    // SAFETY: the child only makes system calls and allocates, which the C library keeps safe across a fork.
    unsafe { command.pre_exec(move || fixed_path::enter(&workspace)) };
}

/// As a shell reports it: 128 more than the number of a fatal signal.
pub(crate) fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code().or(status.signal().map(|signal| 128 + signal))
}

/// One spelling for all the names that mean the same variable.
pub(crate) fn variable_name(name: &str) -> String {
    name.to_owned()
}

/// Corrects a job's variables, which are made for Unix.
pub(crate) fn adapt_variables(_: &mut BTreeMap<String, String>) {}
