//! Windows.

mod files;
mod job_object;
pub(crate) mod keeper;
mod pause_pipes;
pub(crate) mod scripts;

use std::collections::BTreeMap;
use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

pub(crate) use files::*;
pub(crate) use pause_pipes::PausePipes;
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::keeper::WORKSPACE_VARIABLE;

/// Separates the folders in `PATH`.
pub(crate) const PATH_SEPARATOR: &str = ";";
/// The variables that jobs inherit on this system, beside those that they do on all. Programs do not start without the
/// first, and the last are those of a Visual Studio prompt.
pub(crate) const USUAL_VARIABLES: &str = "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS TEMP TMP PSMODULEPATH \
    USERNAME USERDOMAIN USERPROFILE HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA ALLUSERSPROFILE PUBLIC COMPUTERNAME \
    PROGRAMDATA PROGRAMFILES* PROGRAMW6432 COMMONPROGRAM* PROCESSOR_* NUMBER_OF_PROCESSORS CUDA_PATH_V* \
    INCLUDE LIB LIBPATH VSINSTALLDIR VCINSTALLDIR VCTOOLS* VSCMD_* VISUALSTUDIOVERSION WINDOWSSDK* UCRTVERSION";
/// The driver installs it in System32.
pub(crate) const NVML_LIBRARY: &str = "nvml.dll";
/// One of these must be on `PATH` for a job that names no `shell`. The first that is there is used.
pub(crate) const DEFAULT_SHELLS: &[&str] = &["pwsh", "powershell"];
/// Whether a job that names no `shell` is in PowerShell's language.
pub(crate) const SPEAKS_POWERSHELL: bool = true;
/// The shell that `weft exec --shell` starts. A user's profile would change the variables that the job gets.
pub(crate) const INTERACTIVE_SHELL: &[&str] = &["powershell", "-NoLogo", "-NoProfile"];

/// This machine's name.
pub fn host_name() -> io::Result<String> {
    let name = std::env::var("COMPUTERNAME");
    name.map_err(|_| io::Error::other("COMPUTERNAME is not set; give --name"))
}

pub(crate) fn user_name() -> Option<String> {
    std::env::var("USERNAME").ok()
}

pub(crate) fn is_root() -> bool {
    false
}

pub(crate) fn memory_mib() -> Option<u64> {
    let mut memory = MEMORYSTATUSEX {
        dwLength: size_of::<MEMORYSTATUSEX>() as u32,
        ..Default::default()
    };
    // SAFETY: the structure is writable, and gives its own size.
    let is_known = unsafe { GlobalMemoryStatusEx(&raw mut memory) } != 0;
    is_known.then_some(memory.ullTotalPhys >> 20)
}

/// The processor's model.
pub(crate) fn processor() -> Option<String> {
    std::env::var("PROCESSOR_IDENTIFIER").ok()
}

/// On Windows a compiler and its C library come with Visual Studio and not with the system, so this is their release.
pub(crate) fn release() -> Option<String> {
    std::env::var("VCToolsVersion").ok()
}

/// Gives the command a hidden console of its own, which the Ctrl-C that drains a worker does not reach.
pub(crate) fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

/// A program's name is always its path here.
pub(crate) fn set_name(_: &mut Command, _: &str) {}

/// No job is offered the fixed path here.
pub(crate) fn start_at_fixed_path(_: &mut Command, _: &Path) {}

/// All 32 bits, so that of a crash is negative.
pub(crate) fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code()
}

/// One spelling for all the names that mean the same variable.
pub(crate) fn variable_name(name: &str) -> String {
    name.to_uppercase()
}

/// Corrects a job's variables, which are made for Unix.
pub(crate) fn adapt_variables(env: &mut BTreeMap<String, String>) {
    // HIP has no ROCr below it here, so its own list must name the GPUs.
    if let Some(gpus) = env.remove("ROCR_VISIBLE_DEVICES")
        && let Some(list) = env.get_mut("HIP_VISIBLE_DEVICES")
    {
        *list = gpus;
    }
    // Windows' shells drop an empty variable, and the job would then see every GPU.
    for (name, list) in env.iter_mut() {
        if name.ends_with("_VISIBLE_DEVICES") && list.is_empty() {
            "-1".clone_into(list);
        }
    }
    if let Some(folder) = env.get("ROCM_PATH").cloned() {
        env.entry("HIP_PATH".to_owned()).or_insert(folder);
    }
    // Jobs would otherwise share one server of debug information, which ends with the job that started it.
    let own_name = crate::files::name_for(env.get(WORKSPACE_VARIABLE).map(String::as_str));
    env.entry("_MSPDBSRV_ENDPOINT_".to_owned())
        .or_insert(own_name);
}

/// For a system call that returns 0 when it fails.
fn succeeded(result: i32) -> io::Result<()> {
    match result {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
