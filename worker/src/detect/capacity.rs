//! The CPUs and the memory that this process, and so its jobs, may use.

use std::fs;
use std::path::Path;

use crate::platform;

/// The standard library heeds both the process's affinity and its cgroup's quota.
pub(crate) fn cpus() -> Option<u32> {
    std::thread::available_parallelism()
        .ok()?
        .get()
        .try_into()
        .ok()
}

/// The machine's, or the lowest limit of this process's cgroup and those above it.
pub(crate) fn memory_mib(root: &Path) -> Option<u64> {
    if !platform::has_linux_features() {
        return platform::memory_mib();
    }
    let facts = fs::read_to_string(root.join("proc/meminfo")).ok()?;
    let total = facts
        .lines()
        .find_map(|line| line.strip_prefix("MemTotal:"))?;
    let total_kib: u64 = total.split_whitespace().next()?.parse().ok()?;
    let groups = fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let limits = groups.lines().filter_map(|line| lowest_limit(root, line));
    Some(limits.fold(total_kib >> 10, |least, bytes| least.min(bytes >> 20)))
}

/// Reads `ID:CONTROLLERS:PATH`, where version 2 of cgroups names no controllers.
fn lowest_limit(root: &Path, membership: &str) -> Option<u64> {
    let (controllers, group) = membership.split_once(':')?.1.split_once(":/")?;
    let (top, file) = match controllers {
        "" => ("sys/fs/cgroup", "memory.max"),
        "memory" => ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
        _ => return None,
    };
    let limit = |group: &Path| {
        let text = fs::read_to_string(root.join(top).join(group).join(file)).ok()?;
        text.trim().parse().ok()
    };
    Path::new(group).ancestors().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_the_machines_or_the_lowest_limit_above_this_process() {
        let root = tempfile::tempdir().unwrap();
        let after = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
            memory_mib(root.path())
        };
        assert_eq!(after("proc/self/cgroup", "4:memory:/pod\n0::/a/b\n"), None);
        assert_eq!(
            after("proc/meminfo", "MemTotal:   8388608 kB\n"),
            Some(8192)
        );
        assert_eq!(after("sys/fs/cgroup/a/b/memory.max", "max\n"), Some(8192));
        assert_eq!(
            after("sys/fs/cgroup/a/memory.max", "2147483648\n"),
            Some(2048)
        );
        assert_eq!(
            after("sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824\n"),
            Some(1024)
        );
    }
}
