//! `weft doctor --run`: compiles and runs a small kernel on each GPU, as an ordinary job of the executor.

mod advice;
mod in_cluster;
mod script;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;
use weft_pipelines::{Cell, Image, Vendor};
use weft_protocol::Sha;
use weft_protocol::caches::{CacheOffer, CacheSearch};
use weft_protocol::worker::Verdict;

pub(crate) use self::in_cluster::Request;
pub use self::in_cluster::try_in_cluster_job;
use self::script::Progress;
use crate::detect::{Device, compiler};
use crate::host::Host;
use crate::job::{Execution, Fault, Job, Origin, Wanted};
use crate::report::Reach;
use crate::{Stop, platform};

/// Long enough to pull an image with a toolkit.
pub(crate) const TIMEOUT_SECS: u64 = 15 * 60;
/// The end of a trial's output, which is all that is read.
const MAX_OUTPUT: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct TrialSettings {
    /// One with the vendor's compiler. Without it no container is tried.
    pub image: Option<String>,
    pub stop: Stop,
}

/// One job on one GPU in one place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub pool: Option<String>,
    /// Its id and architecture. Where there is no GPU, a trial shows only that a job starts.
    pub gpu: Option<String>,
    /// The GPU was declared, not detected.
    pub declared: bool,
    pub place: Place,
    pub result: TrialResult,
    /// The step that failed, or the first that was not tried.
    pub step: Option<Step>,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Place {
    Host,
    /// As a fork's job with no image.
    Sandbox,
    Container,
    Pod,
}

/// In the order in which they are taken. Only a cluster's trial has the first two.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Step {
    /// The cluster runs a job that has the pool's GPU.
    Schedule,
    /// That job reaches the server.
    Connect,
    Start,
    /// The job opens the GPU's device files.
    Open,
    Compile,
    Run,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialResult {
    Passed,
    Failed,
    NotTried,
}

impl Trial {
    pub(crate) fn failed(place: Place, step: Step, vendor: Option<Vendor>, why: String) -> Self {
        Self {
            result: TrialResult::Failed,
            step: Some(step),
            fix: Some(advice::fix(step, place, vendor, &why).to_owned()),
            ..Self::passed(place, why)
        }
    }

    fn passed(place: Place, detail: impl Into<String>) -> Self {
        Self {
            pool: None,
            gpu: None,
            declared: false,
            place,
            result: TrialResult::Passed,
            step: None,
            detail: detail.into(),
            fix: None,
        }
    }

    fn not_tried(place: Place, step: Step, why: impl Into<String>, fix: &str) -> Self {
        Self {
            result: TrialResult::NotTried,
            step: Some(step),
            fix: Some(fix.to_owned()),
            ..Self::passed(place, why)
        }
    }
}

/// One trial after another, for each GPU in each place.
pub(crate) async fn try_machine(
    host: &Host,
    settings: &TrialSettings,
) -> anyhow::Result<Vec<Trial>> {
    let devices = &host.inventory.devices;
    let mut trials = Vec::new();
    for device in devices
        .iter()
        .map(Some)
        .chain(devices.is_empty().then_some(None))
    {
        for place in [Place::Host, Place::Sandbox, Place::Container] {
            let kind = device.map(|device| (device.gpu.vendor, device.gpu.arch.as_str()));
            let mut job = job_in(place, kind, settings.image.as_deref())?;
            job.gpus.extend(device.cloned());
            trials.push(run(host, job, place, &settings.stop).await?);
        }
    }
    Ok(trials)
}

/// A job with one GPU of that kind, or with none. It has neither its GPU nor its script yet.
fn job_in(place: Place, gpu: Option<(Vendor, &str)>, image: Option<&str>) -> anyhow::Result<Job> {
    let cell = json!({"id": "doctor", "job": "doctor", "required": true, "needs": [], "why": ""});
    let mut cell: Cell = serde_json::from_value(cell)?;
    cell.vendor = gpu.map(|(vendor, _)| vendor);
    cell.archs.extend(gpu.map(|(_, arch)| arch.to_owned()));
    cell.spec.gpus = gpu.is_some().into();
    cell.spec.checkout = None;
    std::env::consts::OS.clone_into(&mut cell.spec.os);
    cell.spec.timeout_secs = TIMEOUT_SECS;
    cell.spec.image = image
        .filter(|_| matches!(place, Place::Container | Place::Pod))
        .map(image_named);
    let fork = place == Place::Sandbox;
    Ok(Job {
        reach: Reach::of(&cell, fork),
        cell,
        repo: "doctor".to_owned(),
        commit: "0".repeat(40).parse::<Sha>()?,
        gpus: Vec::new(),
        placed: false,
        time_runs_out: None,
        shell: None,
        env: BTreeMap::new(),
        secrets: BTreeMap::new(),
        fork,
        cache_scope: "doctor".to_owned(),
        needs: Vec::new(),
    })
}

pub(crate) fn image_named(name: &str) -> Image {
    Image {
        name: name.to_owned(),
        options: Vec::new(),
        is_artifact: false,
    }
}

async fn run(host: &Host, mut job: Job, place: Place, stop: &Stop) -> anyhow::Result<Trial> {
    let device = job.gpus.first().cloned();
    job.cell.spec.run = vec![
        device
            .as_ref()
            .map_or("exit 0".to_owned(), |it| script_for(host, it)),
    ];
    let trial = match obstacle(host, &job, place) {
        Some((why, fix)) => Trial::not_tried(place, Step::Start, why, fix),
        None => execute(host, &job, place, stop).await?,
    };
    Ok(Trial {
        gpu: device.map(|device| format!("{} ({})", device.gpu.id, device.gpu.arch)),
        declared: host.inventory.declared && !job.gpus.is_empty(),
        ..trial
    })
}

fn script_for(host: &Host, Device { gpu, nodes, .. }: &Device) -> String {
    if platform::SPEAKS_POWERSHELL {
        return script::in_powershell(gpu.vendor, &gpu.arch);
    }
    // Which files CUDA needs differs between drivers, and those of a declared GPU are not known.
    let are_known = gpu.vendor != Vendor::Nvidia && !host.inventory.declared;
    script::for_gpu(gpu.vendor, &gpu.arch, if are_known { nodes } else { &[] })
}

/// Why a job cannot be tried in a place, and how to change that.
fn obstacle(host: &Host, job: &Job, place: Place) -> Option<(&'static str, &'static str)> {
    match place {
        _ if job.cell.vendor == Some(Vendor::Apple) => Some((
            "Weft has no trial kernel for Apple's GPU",
            "run one of your own jobs there, with `weft exec`",
        )),
        Place::Sandbox if host.sandbox.is_none() => Some((
            "there is no sandbox",
            "only forks' jobs need one; see --sandbox",
        )),
        Place::Container if host.engine.is_none() => Some((
            "there is no container engine",
            "only jobs with an `image` need one; see --containers",
        )),
        Place::Container if job.cell.spec.image.is_none() => Some((
            "no image was named",
            "give --image one that your jobs use, with the GPU's compiler",
        )),
        _ => None,
    }
}

async fn execute(host: &Host, job: &Job, place: Place, stop: &Stop) -> anyhow::Result<Trial> {
    let execution = Execution {
        host,
        job,
        origin: &NoOrigin,
        stop: &stop.at_once,
    };
    let (mut slot, mut output) = (host.slots.take(job.fork)?, Vec::new());
    let keep = |bytes: &[u8]| {
        output.extend_from_slice(bytes);
        output.drain(..output.len().saturating_sub(MAX_OUTPUT));
    };
    let outcome = execution.run_showing(&mut slot, keep).await?.outcome;
    host.slots.give_back(slot, &host.storage).await;
    anyhow::ensure!(
        outcome.verdict != Verdict::HandedBack,
        "the trials were stopped"
    );
    let progress = script::progress(&outcome, &String::from_utf8_lossy(&output));
    Ok(match (job.cell.vendor, progress) {
        (None, _) if outcome.verdict == Verdict::Passed => {
            Trial::passed(place, "a job ran, with no GPU and so no kernel")
        }
        (Some(vendor), Progress::NoCompiler) => {
            let fix = match place {
                Place::Container | Place::Pod => "give --image one that has it".to_owned(),
                _ => format!(
                    "install {}, or name its folder with --toolkit",
                    vendor.toolkit_title()
                ),
            };
            let why = format!(
                "a job starts, but has no {}, so no kernel was compiled or run",
                compiler(vendor)
            );
            Trial::not_tried(place, Step::Compile, why, &fix)
        }
        (vendor, Progress::Failed(step, why)) => Trial::failed(place, step, vendor, why),
        _ => Trial::passed(place, "a kernel was compiled, and gave the right result"),
    })
}

/// A trial's job has no checkout, needs or caches.
struct NoOrigin;

impl Origin for NoOrigin {
    async fn fetch(&self, _: &Wanted, _: &Path) -> Result<(), Fault> {
        Err(Fault::Runner("a trial has nothing to fetch".to_owned()))
    }

    async fn find_caches(&self, _: &CacheSearch) -> Result<Option<CacheOffer>, Fault> {
        Ok(None)
    }
}
