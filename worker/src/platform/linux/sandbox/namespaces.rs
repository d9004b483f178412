//! A sandbox of mount, process and IPC namespaces, with a root folder of its own.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Context;
use nix::errno::Errno;
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sched::{CloneFlags, unshare};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{ForkResult, fork, pivot_root};

use super::{Plan, give_up_privileges, run_job};
use crate::fixed_path::{FIXED_PATH, become_able_to_mount};
use crate::platform::keeper;

const NONE: Option<&str> = None;

pub(super) fn run(plan: &Plan) -> anyhow::Result<i32> {
    become_able_to_mount().context("cannot make a user namespace")?;
    unshare(CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC)
        .context("cannot make namespaces")?;
    // SAFETY: the helper has one thread, so the child may do whatever the parent could.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        return Ok(keeper::wait_for(child));
    }
    // This is now the namespace's first process: when it ends, the kernel ends all the others.
    build_root(plan).context("cannot make the job's root folder")?;
    give_up_privileges(plan)?;
    run_job(&plan.launch)
}

fn build_root(plan: &Plan) -> anyhow::Result<()> {
    let root = Root(&plan.new_root);
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)?;
    root.mount_new("tmpfs", "/", "mode=755")?;
    root.bind(&plan.temporary, Path::new("/tmp"))?;
    for path in &plan.read {
        // Such as /bin, which must stay a link for the relative links inside it to work.
        match fs::read_link(path) {
            Ok(target) if path.canonicalize()?.starts_with("/usr") => {
                symlink(target, root.prepare(path)?)?
            }
            _ => root.bind(path, path)?,
        }
    }
    root.make_read_only(&plan.read)?;
    for path in plan.write.iter().chain(&plan.devices) {
        root.bind(path, path)?;
    }
    if let Some(workspace) = &plan.at_fixed_path {
        root.bind(workspace, Path::new(FIXED_PATH))?;
    }
    // As in a container, this /dev is the job's own, and `nvcc -o /dev/null` may keep its temporary files in it.
    fs::set_permissions(
        root.holding(Path::new("/dev")),
        Permissions::from_mode(0o1777),
    )?;
    root.mount_new("proc", "/proc", "")?;
    root.mount_new("tmpfs", "/dev/shm", "mode=1777")?;
    for (name, target) in [
        ("fd", ""),
        ("stdin", "/0"),
        ("stdout", "/1"),
        ("stderr", "/2"),
    ] {
        symlink(
            format!("/proc/self/fd{target}"),
            plan.new_root.join("dev").join(name),
        )?;
    }
    std::env::set_current_dir(&plan.new_root)?;
    pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    Ok(std::env::set_current_dir("/")?)
}

struct Root<'a>(&'a Path);

impl Root<'_> {
    fn holding(&self, path: &Path) -> PathBuf {
        self.0.join(path.strip_prefix("/").unwrap_or(path))
    }

    fn prepare(&self, path: &Path) -> std::io::Result<PathBuf> {
        let inside = self.holding(path);
        fs::create_dir_all(inside.parent().unwrap_or(self.0))?;
        Ok(inside)
    }

    fn mount_new(&self, kind: &str, path: &str, options: &str) -> anyhow::Result<()> {
        let inside = self.holding(Path::new(path));
        fs::create_dir_all(&inside)?;
        let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
        mount(Some(kind), &inside, Some(kind), flags, Some(options))
            .with_context(|| format!("cannot mount {path}"))
    }

    fn bind(&self, from: &Path, to: &Path) -> anyhow::Result<()> {
        let inside = self.prepare(to)?;
        if from.is_dir() {
            fs::create_dir_all(&inside)?;
        } else if !inside.exists() {
            File::create(&inside)?;
        }
        mount(
            Some(from),
            &inside,
            NONE,
            MsFlags::MS_BIND | MsFlags::MS_REC,
            NONE,
        )
        .with_context(|| format!("cannot mount {}", from.display()))
    }

    /// Each mount has flags of its own, so those below `paths` are listed too.
    fn make_read_only(&self, paths: &[PathBuf]) -> anyhow::Result<()> {
        const KEPT: [(FsFlags, MsFlags); 2] = [
            (FsFlags::ST_NODEV, MsFlags::MS_NODEV),
            (FsFlags::ST_NOEXEC, MsFlags::MS_NOEXEC),
        ];
        let inside: Vec<PathBuf> = paths.iter().map(|path| self.holding(path)).collect();
        let table = String::from_utf8_lossy(&fs::read("/proc/self/mountinfo")?).into_owned();
        let points = table.lines().filter_map(|line| line.split(' ').nth(4));
        let points =
            points.map(|point| PathBuf::from(point.replace("\\040", " ").replace("\\134", "\\")));
        for point in points.filter(|point| inside.iter().any(|path| point.starts_with(path))) {
            let old = match statvfs(&point) {
                // The job cannot reach it either.
                Err(Errno::EACCES) => continue,
                found => found?.flags(),
            };
            let kept: MsFlags = KEPT
                .iter()
                .filter(|(flag, _)| old.contains(*flag))
                .map(|(_, flag)| *flag)
                .collect();
            let flags = kept
                | MsFlags::MS_BIND
                | MsFlags::MS_REMOUNT
                | MsFlags::MS_RDONLY
                | MsFlags::MS_NOSUID;
            mount(NONE, &point, NONE, flags, NONE)
                .with_context(|| format!("cannot protect {}", point.display()))?;
        }
        Ok(())
    }
}
