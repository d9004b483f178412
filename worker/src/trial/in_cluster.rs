//! The trials that run inside a cluster's job, for one pool.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use weft_pipelines::Vendor;

use super::{Place, Step, Trial, job_in, run};
use crate::{ContainerChoice, HostConfig, SandboxChoice, Stop, placed, tool};

/// What the launcher tells the job.
#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    /// The vendor and the architecture that the pool claims.
    pub gpu: Option<(Vendor, String)>,
    pub places: Vec<Place>,
    pub image: Option<String>,
    pub url: Option<String>,
    /// Where the trials go, as JSON.
    pub report: PathBuf,
}

/// `request` is the launcher's, as JSON.
pub async fn try_in_cluster_job(
    request: &str,
    mut config: HostConfig,
    data_dir: &Path,
    stop: &Stop,
) -> anyhow::Result<()> {
    let request: Request =
        serde_json::from_str(request).context("the launcher is of another release")?;
    if !request.places.contains(&Place::Container) {
        config.containers = ContainerChoice::None;
    }
    if !request.places.contains(&Place::Sandbox) {
        config.sandbox = SandboxChoice::None;
    }
    let host = placed::open_host(config, data_dir).await?;
    let gpu = request
        .gpu
        .as_ref()
        .map(|(vendor, arch)| (*vendor, arch.as_str()));
    let mut trials = Vec::new();
    if let Some((url, place)) = request.url.as_ref().zip(request.places.first())
        && let Err(error) = connect(url).await
    {
        let why = format!("the job cannot reach {url}: {}", error.root_cause());
        trials.push(Trial::failed(*place, Step::Connect, None, why));
    }
    for &place in &request.places {
        let mut job = job_in(place, gpu, request.image.as_deref())?;
        trials.push(match placed::place(&mut job, &host, place == Place::Pod) {
            Ok(()) => run(&host, job, place, stop).await?,
            Err(why) => Trial::failed(place, Step::Schedule, None, why),
        });
    }
    std::fs::write(&request.report, serde_json::to_vec(&trials)?)
        .with_context(|| format!("cannot write {}", request.report.display()))
}

async fn connect(url: &str) -> anyhow::Result<()> {
    let client = reqwest::Client::builder().timeout(tool::PATIENCE).build()?;
    let asking = client.get(format!("{}/readyz", url.trim_end_matches('/')));
    asking.send().await?.error_for_status()?;
    Ok(())
}
