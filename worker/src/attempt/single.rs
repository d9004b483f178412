//! Runs exactly one attempt, as the job of a cluster does. The cluster has chosen the machine and the GPUs.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Context;
use weft_protocol::Client;
use weft_protocol::worker::AttemptKey;

use super::{Link, job_of};
use crate::job::Fault;
use crate::{ContainerChoice, HostConfig, SandboxChoice, Stop, placed};

#[derive(Clone, Debug)]
pub struct AttemptConfig {
    pub url: String,
    pub attempt: AttemptKey,
    /// For this attempt alone.
    pub data_dir: PathBuf,
    pub host: HostConfig,
    /// This process already runs in the cell's image, which supplies the toolkit and confines a fork.
    pub in_image: bool,
    /// After this long the cluster stops the job.
    pub time_limit: Option<Duration>,
}

/// Returns once the server has the outcome, or no longer wants it. An error means that the attempt did not start.
pub async fn run_attempt(config: AttemptConfig, stop: Stop) -> anyhow::Result<()> {
    let AttemptConfig {
        url,
        attempt: key,
        data_dir,
        mut host,
        in_image,
        time_limit,
    } = config;
    // The cluster's clock started earlier, before the node's prolog.
    let time_runs_out = time_limit.and_then(|limit| Instant::now().checked_add(limit - limit / 10));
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
        super::decline(&client, &key, &Fault::Stopped.outcome()).await;
        return Ok(());
    };

    if in_image || assignment.cell.spec.image.is_none() {
        host.containers = ContainerChoice::None;
    }
    if in_image || !assignment.fork {
        host.sandbox = SandboxChoice::None;
    }
    let host = placed::open_host(host, &data_dir).await?;
    let mut job = job_of(&host, &assignment);
    job.time_runs_out = time_runs_out;
    if let Err(why) = placed::place(&mut job, &host, in_image) {
        link.finish(&Fault::Runner(why).outcome()).await;
        return Ok(());
    }
    tokio::select! {
        () = super::run(&host, &client, &assignment, &job, &stop) => Ok(()),
        never = host.watch_over() => match never {},
    }
}
