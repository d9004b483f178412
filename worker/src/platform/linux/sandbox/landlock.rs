//! A sandbox for machines that forbid namespaces. Landlock also stops the job from reading the memory and the
//! environment of any process outside it.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};
use nix::unistd::{AccessFlags, Uid, access};

use super::Plan;

/// The first version that guards against truncation.
const OLDEST: ABI = ABI::V3;
/// The first version that guards sockets.
const NEWEST: ABI = ABI::V9;

pub(super) fn confine(plan: &Plan) -> anyhow::Result<()> {
    let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if strict().handle_access(AccessFs::ResolveUnix).is_err() {
        for socket in service_sockets() {
            ensure!(
                access(&socket, AccessFlags::W_OK).is_err(),
                "a job could leave through {}",
                socket.display()
            );
        }
    }
    let [processes, shared_memory] = ["/proc", "/dev/shm"].map(Path::new);
    let read = plan.read.iter().map(PathBuf::as_path).chain([processes]);
    let write = plan
        .write
        .iter()
        .chain(&plan.devices)
        .chain([&plan.temporary])
        .map(PathBuf::as_path)
        .chain([shared_memory]);
    // CUDA does not start unless it can name its threads in /proc/PID/task, and no rule can name a future process.
    let overwrite = plan.has_nvidia_gpu.then_some(processes);
    strict()
        .handle_access(AccessFs::from_all(OLDEST))
        .ok()
        .context("the kernel lacks it, or is older than 6.2")?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(
            read,
            AccessFs::from_read(NEWEST) & !AccessFs::ResolveUnix,
        ))?
        .add_rules(path_beneath_rules(write, AccessFs::from_all(NEWEST)))?
        .add_rules(path_beneath_rules(
            overwrite,
            AccessFs::WriteFile | AccessFs::Truncate,
        ))?
        .restrict_self()?;
    Ok(())
}

/// The sockets of services that start programs for whoever connects.
fn service_sockets() -> impl Iterator<Item = PathBuf> {
    let own = PathBuf::from(format!("/run/user/{}", Uid::effective()));
    let engines = [
        "docker.sock",
        "podman/podman.sock",
        "containerd/containerd.sock",
    ];
    let personal = engines
        .into_iter()
        .chain(["bus", "systemd/private"])
        .map(move |name| own.join(name));
    engines
        .into_iter()
        .map(|name| Path::new("/run").join(name))
        .chain(personal)
}
