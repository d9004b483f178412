//! Sets up the machine and the job inside a cluster's job, where the scheduler has chosen the node and the GPUs.

use std::path::Path;

use itertools::Itertools;

use crate::host::Host;
use crate::job::Job;
use crate::report::Reach;
use crate::{HostConfig, gpu_choice};

pub(crate) async fn open_host(mut config: HostConfig, data_dir: &Path) -> anyhow::Result<Host> {
    // The cluster made this environment for the job.
    config.pass_env.push("*".to_owned());
    // It may have given the same GPU to others, by time-slicing or MPS.
    config.shared_gpus = true;
    // A pool names its toolkits, which must not keep the GPUs that the cluster gave from being found.
    let toolkits = match config.gpus.is_empty() {
        true => std::mem::take(&mut config.toolkits),
        false => Vec::new(),
    };
    let mut host = Host::open(config, data_dir).await?;
    let declared = toolkits.into_iter().map(|toolkit| toolkit.0);
    host.inventory.toolkits.extend(declared);
    Ok(host)
}

/// Gives the job its GPUs, or says what the cluster gave in their place.
///
/// With `in_image`, this process already runs in the job's image, which supplies the toolkit and confines a fork.
pub(crate) fn place(job: &mut Job, host: &Host, in_image: bool) -> Result<(), String> {
    let gpus = gpu_choice::choose(&job.cell, host.inventory.devices.iter());
    job.gpus = gpus.ok_or_else(|| mismatch(job, host))?;
    job.placed = true;
    if in_image {
        let spec = &mut job.cell.spec;
        // Many small images have no bash.
        if spec.shell.is_none() && which::which("bash").is_err() {
            spec.shell = Some("sh".to_owned());
        }
        spec.own_toolkit |= spec.image.take().is_some();
        // The worker sees the same files as the job here.
        job.reach = Reach::of(&job.cell, job.fork);
        job.fork = false;
    }
    Ok(())
}

fn mismatch(job: &Job, host: &Host) -> String {
    let kind = |gpu: &weft_protocol::Gpu| match gpu.is_slice() {
        true => format!("a MIG slice of {}", gpu.arch),
        false => gpu.arch.clone(),
    };
    let found = match host.inventory.devices.as_slice() {
        [] => "no GPU".to_owned(),
        devices => devices.iter().map(|device| kind(&device.gpu)).join(", "),
    };
    let problems = host.inventory.problems.iter();
    format!(
        "it needs {} of {}{}, and the cluster gave it {found}{}",
        job.cell.spec.gpus,
        gpu_choice::kind(&job.cell),
        gpu_choice::with_memory(&job.cell),
        String::from_iter(
            problems
                .take(3)
                .map(|problem| format!("; {}", problem.what))
        )
    )
}
