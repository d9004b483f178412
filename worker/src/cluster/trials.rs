//! `weft doctor --run` for a cluster: submits one job to each pool, as a launcher would, and reads its report.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use tokio::time::Instant;
use weft_pipelines::Spec;
use weft_protocol::{AttemptId, Engine};

use super::patience::WaitTimer;
use super::{Cluster, Native, Order, Patience, Pool, Scheduler, Settings, kubernetes, slurm};
use crate::trial::{self, Request};
use crate::{Place, Step, Trial, TrialSettings};

pub struct PoolTrials {
    pub scheduler: Scheduler,
    pub pools: Option<PathBuf>,
    /// The server, if the jobs are to show that they reach it.
    pub url: Option<String>,
    /// For Slurm, a folder that the nodes share with this machine.
    pub shared: PathBuf,
    /// How long each job may wait to start.
    pub wait: Duration,
    pub settings: TrialSettings,
}

/// Needs no token, and is safe beside a running launcher.
pub async fn try_pools(mut config: PoolTrials) -> anyhow::Result<Vec<Trial>> {
    let settings = Settings::read(config.pools.as_deref(), config.scheduler.engine())?;
    config.url = settings.url.clone().or(config.url);
    let patience = Patience {
        queue: config.wait,
        queue_setting: "--max-wait",
        ..settings.patience()
    };
    // No launcher has this prefix, so none takes these jobs for its own orphans.
    let prefix = format!("weft-doctor-{:08x}", fastrand::u32(..));
    match &config.scheduler {
        Scheduler::Kubernetes { worker_image } => {
            let cluster = kubernetes::Kubernetes::connect(settings, prefix, worker_image).await?;
            try_each(&cluster, &config, &config.shared, patience).await
        }
        Scheduler::Slurm => {
            let cluster = slurm::Slurm::new(settings, &prefix)?;
            let shared = std::fs::create_dir_all(&config.shared)
                .and_then(|()| tempfile::tempdir_in(std::path::absolute(&config.shared)?))
                .with_context(|| {
                    format!(
                        "cannot write to {}; choose another --data-dir",
                        config.shared.display()
                    )
                })?;
            try_each(&cluster, &config, shared.path(), patience).await
        }
    }
}

/// One pool's job, until its trials are known.
struct Submitted<'a, P> {
    pool: &'a Pool<P>,
    id: AttemptId,
    timer: WaitTimer,
    trials: Option<Vec<Trial>>,
}

impl<P> Submitted<'_, P> {
    fn fail(&mut self, why: String) {
        self.trials = Some(vec![Trial::failed(
            places(self.pool)[0],
            Step::Schedule,
            None,
            why,
        )]);
    }
}

async fn try_each<C: Cluster>(
    cluster: &C,
    config: &PoolTrials,
    shared: &Path,
    patience: Patience,
) -> anyhow::Result<Vec<Trial>> {
    let pools = cluster.pools().await?;
    anyhow::ensure!(
        !pools.is_empty(),
        "no node gives a pool; declare some with --pools"
    );
    let mut jobs = Vec::new();
    for (pool, id) in pools.iter().zip((1..).map(AttemptId)) {
        let mut job = Submitted {
            pool,
            id,
            timer: WaitTimer::new(patience),
            trials: None,
        };
        let order = order(pool, id, config, cluster.report_path(shared, id))?;
        if let Err(error) = cluster.submit(pool, &order).await {
            job.fail(format!("the cluster did not take its job: {error:#}"));
        }
        jobs.push(job);
    }
    let following = follow(cluster, &mut jobs, shared);
    let followed = config
        .settings
        .stop
        .at_once
        .run_until_cancelled(following)
        .await;
    for job in &jobs {
        if let Err(error) = cluster.remove(job.id).await {
            tracing::warn!(
                "cannot remove the job of the pool {}: {error:#}",
                job.pool.name
            );
        }
    }
    followed.context("the trials were stopped")??;
    let named = jobs.into_iter().flat_map(|job| {
        let trials = job.trials.into_iter().flatten();
        trials.map(|trial| Trial {
            pool: Some(job.pool.name.clone()),
            ..trial
        })
    });
    Ok(named.collect())
}

async fn follow<C: Cluster>(
    cluster: &C,
    jobs: &mut [Submitted<'_, C::Placement>],
    shared: &Path,
) -> anyhow::Result<()> {
    while jobs.iter().any(|job| job.trials.is_none()) {
        cluster.until_next_listing(0).await;
        let listing = cluster.jobs().await?;
        for job in jobs.iter_mut().filter(|job| job.trials.is_none()) {
            let native = Native::among(&listing, job.id);
            if let Some(why) = job.timer.check(&native, Instant::now()) {
                job.fail(why);
                cluster.remove(job.id).await?;
            } else if let Native::Ended(why) | Native::Failed(why) = native {
                let report = cluster.report(shared, job.id);
                match report.and_then(|report| serde_json::from_str(&report).ok()) {
                    Some(trials) => job.trials = Some(trials),
                    None if job.pool.engine == Engine::Slurm => {
                        job.fail(format!("{why}; it must also be able to write in --data-dir, where it left no report"));
                    }
                    None => job.fail(why),
                }
            }
        }
    }
    Ok(())
}

/// Where the pool says that it can run a job.
fn places<P>(pool: &Pool<P>) -> Vec<Place> {
    if pool.engine == Engine::Kubernetes {
        return vec![Place::Pod];
    }
    let offered = [
        (Place::Host, true),
        (Place::Sandbox, pool.sandbox),
        (Place::Container, pool.containers),
    ];
    offered
        .into_iter()
        .filter_map(|(place, is_offered)| is_offered.then_some(place))
        .collect()
}

fn order<P>(
    pool: &Pool<P>,
    id: AttemptId,
    config: &PoolTrials,
    report: PathBuf,
) -> anyhow::Result<Order> {
    let request = Request {
        gpu: pool
            .gpus
            .as_ref()
            .map(|gpus| (gpus.vendor, gpus.arch.clone())),
        places: places(pool),
        image: config.settings.image.clone(),
        url: config.url.clone(),
        report,
    };
    Ok(Order {
        id,
        spec: Spec {
            gpus: pool.gpus.is_some().into(),
            image: request.image.as_deref().map(trial::image_named),
            timeout_secs: trial::TIMEOUT_SECS,
            ..Spec::default()
        },
        arguments: vec![
            "doctor".to_owned(),
            "--for-launcher".to_owned(),
            serde_json::to_string(&request)?,
        ],
        url: None,
        token: None,
        annotations: [("weft/cell", "doctor".to_owned())].into(),
    })
}
