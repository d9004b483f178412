//! Shows a job its workspace at one path, whichever runner and slot it has.
//!
//! Compilers write the source's path into what they make, so two builds can be equivalent only if they ran at the same
//! one. A container and the namespace sandbox mount the workspace there. A job on the host gets a mount namespace of its
//! own, in which nothing else differs.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::SystemTime;

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{Gid, Uid};

/// Any user can make a folder here. On the runner itself it stays empty.
pub(crate) const FIXED_PATH: &str = "/var/tmp/weft-workspace";
const NONE: Option<&str> = None;

/// Makes the folder that workspaces are mounted on, and says whether it is safe to use.
pub(crate) fn prepare() -> bool {
    DirBuilder::new().mode(0o755).create(FIXED_PATH).ok();
    // Its owner could remove it, and put something else in the job's way.
    let is_trusted = |folder: fs::Metadata| {
        folder.is_dir() && [0, Uid::effective().as_raw()].contains(&folder.uid())
    };
    let is_safe = fs::symlink_metadata(FIXED_PATH).is_ok_and(is_trusted);
    if is_safe {
        // The system removes what has long lain untouched there.
        File::open(FIXED_PATH)
            .and_then(|folder| folder.set_modified(SystemTime::now()))
            .ok();
    }
    is_safe
}

/// Mounts `workspace` at the fixed path for this process and its children, and goes there. The process must have one
/// thread.
pub(crate) fn enter(workspace: &Path) -> io::Result<()> {
    become_able_to_mount()?;
    unshare(CloneFlags::CLONE_NEWNS)?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)?;
    mount(
        Some(workspace),
        FIXED_PATH,
        NONE,
        MsFlags::MS_BIND | MsFlags::MS_REC,
        NONE,
    )?;
    std::env::set_current_dir(FIXED_PATH)
}

/// Unless this process is root's, moves it into a user namespace in which it keeps its own user and group.
pub(crate) fn become_able_to_mount() -> io::Result<()> {
    let (user, group) = (Uid::effective(), Gid::effective());
    if user.is_root() {
        return Ok(());
    }
    unshare(CloneFlags::CLONE_NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}
