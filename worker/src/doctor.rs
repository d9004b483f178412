//! What this machine offers, what is wrong with it, and how to mend that.

use std::path::Path;

use serde::Serialize;
use weft_pipelines::{Vendor, catalog};
use weft_protocol::Machine;

use crate::config::HostConfig;
use crate::detect::{Device, InstalledToolkit, Problem};
use crate::host::Host;
use crate::platform;
use crate::trial::{Trial, TrialSettings, try_machine};

#[derive(Debug, Serialize)]
pub struct Checkup {
    pub machine: Machine,
    pub toolkits: Vec<InstalledToolkit>,
    pub container_engine: Option<String>,
    pub sandbox: Option<String>,
    pub problems: Vec<Problem>,
    /// Empty unless they were asked for.
    pub trials: Vec<Trial>,
}

/// Looks at the machine as a worker with this data folder would. It is safe beside a running worker, though
/// its `trials` use the GPUs.
pub async fn doctor(
    config: HostConfig,
    data_dir: &Path,
    trials: Option<&TrialSettings>,
) -> anyhow::Result<Checkup> {
    let nearest = std::path::absolute(data_dir)?
        .ancestors()
        .find(|folder| folder.exists())
        .map(Path::to_owned);
    let folder = nearest.and_then(|folder| {
        tempfile::Builder::new()
            .prefix(".weft-doctor-")
            .tempdir_in(folder)
            .ok()
    });
    let unwritable = folder.is_none().then(|| {
        Problem::new(
            format!("this user cannot write to {}", data_dir.display()),
            "choose another --data-dir",
            true,
        )
    });
    let folder = folder.map_or_else(tempfile::tempdir, Ok)?;
    crate::files::let_others_enter(folder.path())?;
    let host = Host::open(config, folder.path()).await?;
    let machine = host.machine();
    let git = weft_git::SnapshotStore::open(&folder.path().join("git")).err();
    let git = git.map(|error| {
        Problem::new(
            error.to_string(),
            "install git: jobs need it for their source",
            true,
        )
    });
    let trials = match trials {
        Some(settings) => try_machine(&host, settings).await?,
        None => Vec::new(),
    };
    Ok(Checkup {
        trials,
        problems: [problems(&host), unwritable.into_iter().chain(git).collect()].concat(),
        toolkits: host.inventory.toolkits.clone(),
        container_engine: host.engine.as_ref().map(|engine| engine.kind.to_string()),
        sandbox: host
            .sandbox
            .as_ref()
            .map(|sandbox| sandbox.method.to_string()),
        machine,
    })
}

pub(crate) fn problems(host: &Host) -> Vec<Problem> {
    let machine = host.machine();
    let mut problems = host.inventory.problems.clone();
    if !platform::DEFAULT_SHELLS
        .iter()
        .any(|shell| which::which(shell).is_ok())
    {
        problems.push(Problem::new(
            format!("{} is not on PATH", platform::DEFAULT_SHELLS.join(" or ")),
            "install it: it is the jobs' default shell",
            true,
        ));
    }
    problems.extend(
        machine
            .paused
            .iter()
            .map(|why| Problem::new(why, "free some space, or lower --min-free", true)),
    );
    problems.extend(machine.gpus.iter().filter_map(|gpu| {
        let what = format!("GPU {} gets no jobs: {}", gpu.id, gpu.quarantine.as_ref()?);
        Some(Problem::new(
            what,
            "end what uses it, or stop the worker and reset it; the kernel's log (`dmesg`) may say more",
            true,
        ))
    }));
    if machine.declared && machine.gpus.is_empty() {
        problems.push(Problem::new(
            "no GPU is offered, since --toolkit turns off the detection of GPUs",
            "if this machine has some, declare them with --gpu",
            false,
        ));
    }
    problems.extend(
        Vendor::ALL
            .into_iter()
            .flat_map(|vendor| toolkit_problems(&machine, vendor)),
    );
    let has_nvidia =
        !machine.declared && machine.gpus.iter().any(|gpu| gpu.vendor == Vendor::Nvidia);
    if has_nvidia && machine.containers && which::which("nvidia-ctk").is_err() {
        let fix =
            "install NVIDIA's Container Toolkit; for Podman, also run `nvidia-ctk cdi generate`";
        problems.push(Problem::new(
            "containers cannot use the NVIDIA GPUs",
            fix,
            false,
        ));
    }
    if machine.sandbox && host.inventory.devices.iter().any(lacks_memory_module) {
        let what = "forks' jobs cannot use CUDA in the sandbox: /dev/nvidia-uvm is missing";
        problems.push(Problem::new(
            what,
            "run `nvidia-modprobe -u -c 0` before the worker starts",
            false,
        ));
    }
    problems
}

/// After a boot, the first CUDA program loads that module through a setuid helper, which a sandboxed one cannot.
fn lacks_memory_module(device: &Device) -> bool {
    let has = |name: &str| device.nodes.iter().any(|node| node.ends_with(name));
    !device.is_tegra && has("nvidiactl") && !has("nvidia-uvm")
}

fn toolkit_problems(machine: &Machine, vendor: Vendor) -> Vec<Problem> {
    let Some(gpu) = machine.gpus.iter().find(|gpu| gpu.vendor == vendor) else {
        return Vec::new();
    };
    let name = vendor.toolkit_title();
    let mut toolkits = machine
        .toolkits
        .iter()
        .filter(|toolkit| toolkit.vendor == vendor)
        .peekable();
    if toolkits.peek().is_none() {
        let what = format!("there are {} GPUs, and no {name} toolkit", vendor.title());
        let fix = match machine.declared {
            true => {
                "--gpu turns off the detection of toolkits, so declare one with --toolkit, or give its jobs an `image` or `toolkit: self`"
            }
            false => "install one, or give its jobs an `image` or `toolkit: self`",
        };
        return vec![Problem::new(what, fix, false)];
    }
    let too_new = toolkits.filter_map(|toolkit| {
        let (needed, driver) = (
            catalog::min_driver(vendor, &toolkit.version)?,
            gpu.driver.as_ref()?,
        );
        let what = format!(
            "{name} {} needs driver {needed} or newer, and this is {driver}",
            toolkit.version
        );
        (*driver < needed).then(|| {
            Problem::new(
                what,
                "upgrade the driver; until then it only builds here",
                false,
            )
        })
    });
    too_new.collect()
}
