//! Runs exactly one attempt, as the job of a cluster does. The cluster has chosen the machine and the GPUs.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use weft_protocol::Client;
use weft_protocol::worker::AttemptKey;

use super::{Link, job_of};
use crate::host::Host;
use crate::job::Fault;
use crate::report::Reach;
use crate::{ContainerChoice, HostConfig, SandboxChoice, Stop, gpu_choice};

#[derive(Clone, Debug)]
pub struct AttemptConfig {
    pub url: String,
    pub attempt: AttemptKey,
    /// For this attempt alone.
    pub data_dir: PathBuf,
    pub host: HostConfig,
    /// This process already runs in the cell's image, which supplies the toolkit and confines a fork.
    pub in_image: bool,
}

/// Returns once the server has the outcome, or no longer wants it. An error means that the attempt did not start.
pub async fn run_attempt(config: AttemptConfig, stop: Stop) -> anyhow::Result<()> {
    let AttemptConfig {
        url,
        attempt: key,
        data_dir,
        mut host,
        in_image,
    } = config;
    let client = Client::new(&url, key.token.as_str().into())?;
    let link = Link {
        client: &client,
        key: &key,
        pulse: Duration::from_secs(2),
        needs: &[],
        stop: &stop.at_once,
    };
    let asked = stop
        .at_once
        .run_until_cancelled(link.persist(|| client.assignment(&key)))
        .await;
    let Some(assignment) = asked
        .transpose()
        .with_context(|| format!("cannot start {key:?}"))?
    else {
        return Ok(());
    };

    // The cluster made this environment for the job.
    host.pass_env.push("*".to_owned());
    if in_image || assignment.cell.spec.image.is_none() {
        host.containers = ContainerChoice::None;
    }
    if in_image || !assignment.fork {
        host.sandbox = SandboxChoice::None;
    }
    // A pool names its toolkits, which must not keep the GPUs that the cluster gave from being found.
    let toolkits = if host.gpus.is_empty() {
        std::mem::take(&mut host.toolkits)
    } else {
        Vec::new()
    };
    let mut host = Host::open(host, &data_dir).await?;
    host.inventory
        .toolkits
        .extend(toolkits.into_iter().map(|toolkit| toolkit.0));
    let mut job = job_of(&host, &assignment);
    let spec = &mut job.cell.spec;
    let Some(gpus) = gpu_choice::choose(&assignment.cell, host.inventory.devices.iter()) else {
        let found = Vec::from_iter(
            host.inventory
                .devices
                .iter()
                .map(|device| device.gpu.arch.as_str()),
        );
        let found = if found.is_empty() {
            "no GPU".to_owned()
        } else {
            found.join(", ")
        };
        let why = format!(
            "it needs {} of {}{}, and the cluster gave it {found}",
            spec.gpus,
            gpu_choice::kind(&assignment.cell),
            gpu_choice::with_memory(&assignment.cell)
        );
        link.finish(&Fault::Runner(why).outcome()).await;
        return Ok(());
    };
    (job.gpus, job.placed) = (gpus, true);
    if in_image {
        // Many small images have no bash.
        spec.shell = spec
            .shell
            .take()
            .or_else(|| which::which("bash").is_err().then(|| "sh".to_owned()));
        spec.own_toolkit |= spec.image.take().is_some();
        job.fork = false;
        // The worker sees the same files as the job here.
        job.reach = Reach::of(&job.cell, assignment.fork);
    }
    tokio::select! {
        () = super::run(&host, &client, &assignment, &job, &stop) => Ok(()),
        never = host.watch_over() => match never {},
    }
}
